"""The results of `score` for detectors. They are plain dicts."""

from typing import TypedDict

from pcb_precision.result_types import MapScores, PairedMap


class PhotoSplit(TypedDict):
    """The whole photos that a score was taken on. Two scores compare when their digests are equal."""

    name: str
    kind: str
    config: str
    split: str
    split_seed: int
    digest: str
    photos: int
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
