"""The results of `learn` and `inspect`. They are plain dicts, and stored as JSON."""

from typing import Literal, NotRequired, TypedDict

from pcb_baseline.results.classified import Overlap
from pcb_precision.detection import DetectionScores, DrawnBox
from pcb_precision.result_types import CountResult, MeanAp


class Place(TypedDict):
    image: str
    box: list[int]


class LeftOutPhoto(TypedDict):
    image: str
    reason: str


class VerdictSummary(TypedDict):
    photos: int
    other_photos: int  # of other designs, and left aside
    rejected: int
    still_called: list[Place]
    defects: int  # confirmed or missed
    still_missed: list[Place]
    look_alikes: list[Place]  # defects that look like rejected calls, which are therefore not dismissed by their look


class ReferenceSummary(TypedDict):
    name: str
    photos: list[str]  # that it was learned from
    left_out: list[LeftOutPhoto]
    disputed: list[Place]  # where two good photos differ, so that either look is let pass
    board: Place
    copper: Literal["light", "dark"] | None  # None: the board does not show it
    copper_is_assumed: bool  # a scan that does not show it has black copper, by convention
    compares: Literal["pixels", "pixels and patches"]
    smallest_defect: int | None  # a diameter in the photos' pixels. None: even the largest planted ones were missed
    false_calls_per_board: float | None  # None: one photo cannot tell
    out: NotRequired[str]
    model: NotRequired[str]
    verdicts: NotRequired[VerdictSummary]


class DefectResult(TypedDict):
    box: list[int]
    label: str
    confidence: float
    score: float
    page: NotRequired[int]
    is_false: NotRequired[bool]  # against a source's annotations


class PhotoResult(TypedDict):
    image: str
    status: Literal["pass", "fail", "error"]
    reason: str | None
    defects: list[DefectResult] | None
    score: float | None
    designs: list[str]
    missed: NotRequired[list[DrawnBox]]
    false_calls: NotRequired[int]


class InspectedData(TypedDict):
    name: str
    kind: str
    config: str
    split: str
    split_seed: int
    photos: int


class InspectionScores(DetectionScores):
    format_version: int
    data: InspectedData
    model: str | None
    sensitivity: float
    overlap: Overlap
    mean_average_precision: MeanAp | None  # None without defects
    not_inspected: int
    without_template: int
    views: CountResult
    regions: CountResult
    photos: list[PhotoResult]
