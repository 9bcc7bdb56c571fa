"""The results of `score` for detectors. They are plain dicts."""

from pcb_baseline.results.classified import ScoredSplit
from pcb_precision.result_types import MapScores, PairedMap


class PhotoSplit(ScoredSplit):
    defects: int


class DetectorScores(MapScores):
    format_version: int
    data: PhotoSplit
    file: str
    not_inspected: int  # photos that `inspect` gave up on
    notes: list[str]  # how the file was read, where that was not the usual way


class DetectorComparison(PairedMap):
    format_version: int
    data: PhotoSplit
    a: DetectorScores
    b: DetectorScores
