"""What `build` returns, prints and writes into the card."""

from typing import NotRequired, TypedDict


class SplitSummary(TypedDict):
    rows: int
    digest: NotRequired[str]  # of a split of crops
    photos: int
    designs: list[str]
    boxes: dict[str, int]  # by class


class LeftOutFile(TypedDict):
    name: str
    reason: str
    detail: str


class BuildSummary(TypedDict):
    out: str
    name: str
    kind: str
    split_seed: int
    offsets: bool
    classes: list[str]
    files: int
    photos: int
    good_boards: int
    boxes: int
    designs: int
    templates: int
    configs: dict[str, dict[str, SplitSummary]]  # by config, then by split
    skipped_configs: dict[str, str]  # each with the reason
    left_out: list[LeftOutFile]
    notes: list[str]
