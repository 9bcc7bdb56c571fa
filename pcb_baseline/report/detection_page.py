"""The report on one detector, or on two."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcb_baseline.report.close_ups import CALLED, DRAWN, Box, CloseUp, cut_close_ups
from pcb_baseline.report.page import write_page
from pcb_baseline.results import detection_wording
from pcb_baseline.results.detected import DetectorComparison, DetectorScores
from pcb_boards.records import Sample
from pcb_precision.boxes import OTHER, BoxSet, Truth, find_overlaps, to_corners
from pcb_precision.line_figures import Calls, lies_on

MAX_PICTURES = 100  # of misses, and of false calls
MAX_CURVES = 24
_SIDE = 224


class ErrorPicture(NamedTuple):
    photo: str
    label: str
    remark: str
    jpeg: bytes | None


class ErrorPictures(NamedTuple):
    misses: list[ErrorPicture]
    false_calls: list[ErrorPicture]


class _Error(NamedTuple):
    photo: int
    label: int
    remark: str
    boxes: list[tuple[Box, str]]


def write_detection_report(
    path: str | Path,
    runs: Sequence[DetectorScores],
    errors: Sequence[ErrorPictures],
    comparison: DetectorComparison | None,
    settings: Mapping[str, object],
) -> None:
    per_class = runs[0]["per_class"]
    weakest = sorted(range(len(per_class)), key=lambda place: per_class[place]["ap50"])[:MAX_CURVES]
    values = {"runs": runs, "errors": errors, "comparison": comparison, "curves": sorted(weakest)}
    write_page(path, "detection.html", words=detection_wording, settings=settings, **values)


def error_pictures(samples: Sequence[Sample], truth: Truth, called: BoxSet, calls: Calls) -> ErrorPictures:
    """The misses that the detector was farthest from finding, and its most confident false calls."""
    drawn, found = to_corners(truth.defects.xywh), to_corners(called.xywh)
    pairs = find_overlaps(called, truth.defects)
    pairs = pairs.where(lies_on(pairs))
    pairs = pairs.where(np.argsort(called.score[pairs.called], kind="stable"))
    surest_box = dict(zip(pairs.drawn.tolist(), pairs.called.tolist(), strict=True))
    defect_under = dict(zip(pairs.called.tolist(), pairs.drawn.tolist(), strict=True))

    def miss(defect: int) -> _Error:
        box = surest_box.get(defect)
        remark = "no box" if box is None else f"best box {called.score[box]:.2f}"
        boxes: list[tuple[Box, str]] = [(drawn[defect], DRAWN), *([] if box is None else [(found[box], CALLED)])]
        return _Error(truth.defects.photo[defect], truth.defects.label[defect], remark, boxes)

    def false_call(box: int) -> _Error:
        defect = defect_under.get(box)
        remark = f"{called.score[box]:.2f}" + ("" if defect is None else ", a second box")
        boxes: list[tuple[Box, str]] = [(found[box], CALLED), *([] if defect is None else [(drawn[defect], DRAWN)])]
        return _Error(called.photo[box], called.label[box], remark, boxes)

    missed = sorted(calls.missed.tolist(), key=lambda at: called.score[surest_box[at]] if at in surest_box else -np.inf)
    false = calls.false[np.argsort(-called.score[calls.false], kind="stable")].tolist()
    misses = list(map(miss, missed[:MAX_PICTURES]))
    errors, names = [*misses, *map(false_call, false[:MAX_PICTURES])], [*map(str, truth.classes), OTHER]
    jpegs = cut_close_ups([CloseUp(samples[error.photo].image, error.boxes) for error in errors], _SIDE)
    pictures = [
        ErrorPicture(samples[error.photo].name, names[error.label], error.remark, jpeg)
        for error, jpeg in zip(errors, jpegs, strict=True)
    ]
    return ErrorPictures(pictures[: len(misses)], pictures[len(misses) :])
