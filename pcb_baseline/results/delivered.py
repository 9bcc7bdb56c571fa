"""The results of `predict`, `export` and `publish`. They are plain dicts."""

from typing import TypedDict


class Labelled(TypedDict):
    image: str
    label: str
    confidence: float


class Exported(TypedDict):
    file: str
    labels: list[str]
    input_size: int
    largest_difference: float  # between a probability of the file's and the torch model's


class SentFile(TypedDict):
    path: str
    bytes: int


class Publication(TypedDict):
    repo_id: str
    repo_type: str
    private: bool
    dry_run: bool
    url: str | None
    files: list[SentFile]
    left_out: list[str]
    deleted: list[str]
