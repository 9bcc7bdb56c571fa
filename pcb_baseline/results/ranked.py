"""The result of `score` for many runs. It is a plain dict."""

from typing import Literal, TypedDict

from pcb_baseline.results.classified import DataSplit, Scores
from pcb_baseline.results.detected import DetectorScores, PhotoSplit
from pcb_precision.result_types import Standing


class RankedModel(Standing):
    name: str
    runs: list[str]  # the `file` of each of its seeds
    beside: dict[str, float]  # the means of other measures, by their titles


class Ranking(TypedDict):
    format_version: int
    measure: Literal["AP_c", "mAP50-95"]
    data: DataSplit | PhotoSplit | None
    ranking: list[RankedModel]  # best first
    runs: list[Scores] | list[DetectorScores]  # in the order given
    notes: list[str]  # what must be known before quoting the table
