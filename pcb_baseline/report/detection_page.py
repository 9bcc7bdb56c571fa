"""The report on one detector, or on two."""

import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from pcb_baseline.report.page import write_page
from pcb_baseline.results import detection_wording
from pcb_baseline.results.detected import DetectorComparison, DetectorScores
from pcb_boards.crops import crop
from pcb_boards.images import read_image
from pcb_boards.records import Sample
from pcb_boards.workers import map_photos
from pcb_precision.boxes import OTHER, BoxSet, Truth, find_overlaps, to_corners
from pcb_precision.line_figures import Calls, lies_on

MAX_PICTURES = 18  # of misses, and of false calls
MAX_CURVES = 24
_SIDE = 224
_CONTEXT = 3  # a picture's side, in sides of its box
_LEAST_SPAN = 64  # pixels of the photo
_DRAWN, _CALLED = (0, 225, 255), (255, 40, 220)  # colours that boards do not have


class ErrorPicture(NamedTuple):
    photo: str
    label: str
    remark: str
    jpeg: bytes


class ErrorPictures(NamedTuple):
    misses: list[ErrorPicture]
    false_calls: list[ErrorPicture]


class _Error(NamedTuple):
    photo: int
    label: int
    remark: str
    boxes: list[tuple[np.ndarray, tuple[int, int, int]]]  # corners and colour; the picture is around the first


def write_detection_report(
    path: str | Path,
    runs: Sequence[DetectorScores],
    errors: Sequence[ErrorPictures],
    comparison: DetectorComparison | None,
) -> None:
    per_class = runs[0]["per_class"]
    weakest = sorted(range(len(per_class)), key=lambda place: per_class[place]["ap50"])[:MAX_CURVES]
    values = {"runs": runs, "errors": errors, "comparison": comparison, "curves": sorted(weakest)}
    write_page(path, "detection.html", words=detection_wording, **values)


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
        boxes = [(drawn[defect], _DRAWN), *([] if box is None else [(found[box], _CALLED)])]
        return _Error(truth.defects.photo[defect], truth.defects.label[defect], remark, boxes)

    def false_call(box: int) -> _Error:
        defect = defect_under.get(box)
        remark = f"{called.score[box]:.2f}" + ("" if defect is None else ", a second box")
        boxes = [(found[box], _CALLED), *([] if defect is None else [(drawn[defect], _DRAWN)])]
        return _Error(called.photo[box], called.label[box], remark, boxes)

    missed = sorted(calls.missed.tolist(), key=lambda at: called.score[surest_box[at]] if at in surest_box else -np.inf)
    false = calls.false[np.argsort(-called.score[calls.false], kind="stable")].tolist()
    misses = list(map(miss, missed[:MAX_PICTURES]))
    pictures = _pictures([*misses, *map(false_call, false[:MAX_PICTURES])], samples, [*map(str, truth.classes), OTHER])
    return ErrorPictures(pictures[: len(misses)], pictures[len(misses) :])


def _pictures(errors: list[_Error], samples: Sequence[Sample], names: list[str]) -> list[ErrorPicture]:
    in_photo = defaultdict(list)
    for place, error in enumerate(errors):
        in_photo[error.photo].append(place)

    def cut(photo: int) -> dict[int, bytes]:
        pixels = read_image(samples[photo].image)
        return {place: _marked_crop(pixels, errors[place]) for place in in_photo[photo]}

    jpegs = {place: jpeg for each in map_photos(cut, list(in_photo)) for place, jpeg in each.items()}
    return [
        ErrorPicture(samples[error.photo].name, names[error.label], error.remark, jpegs[place])
        for place, error in enumerate(errors)
    ]


def _marked_crop(pixels: np.ndarray, error: _Error) -> bytes:
    size, (start, end) = np.array(pixels.shape[1::-1]), np.split(error.boxes[0][0], 2)
    span = round(min(max(_CONTEXT * (end - start).max(), _LEAST_SPAN), size.max()))
    corner = ((start + end - span) / 2).clip(np.minimum(size - span, 0), np.maximum(size - span, 0)).round()
    picture = Image.fromarray(crop(pixels, [*corner, *(corner + span)], _SIDE))
    for box, colour in error.boxes:
        edges = ((box - np.tile(corner, 2)) * _SIDE / span).clip(-_SIDE, 2 * _SIDE)
        ImageDraw.Draw(picture).rectangle(edges.tolist(), outline=colour, width=3)
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=85, subsampling=0)
    return encoded.getvalue()
