"""Refuse boxes that are evidently in another convention, which would score near 0 without a word."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .boxes import BoxSet, Overlaps, Truth, find_overlaps, from_centres, from_corners, pair_off, to_corners

CORNERS, COCO, CENTRES = "x0, y0, x1, y1", "x, y, width, height", "centre x, centre y, width, height"
AS_XYWH: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    CORNERS: from_corners,
    COCO: np.asarray,
    CENTRES: from_centres,
}

_MAX_COORDINATE = 1e9
_INPUT_SIDES = (224, 256, 320, 416, 512, 608, 640, 800, 1024, 1280)  # that detectors resize photos to
_PHOTOS_TRIED = 100
_ENOUGH = 5  # boxes, to call a pattern evident


def checked_overlaps(called: BoxSet, truth: Truth, form: str, *, by_id: bool) -> Overlaps:
    """With the defects. `form` is how the boxes were written, and `by_id` whether their classes were ids."""
    check_numbers(called, form)
    pairs = find_overlaps(called, truth.defects)
    _check_convention(called, truth, pairs, form)
    if by_id:
        _check_class_order(called, truth, pairs)
    return pairs


def check_numbers(boxes: BoxSet, form: str, whose: str = "the boxes") -> None:
    """`form` is how the boxes were read."""
    if not (np.abs(boxes.xywh) < _MAX_COORDINATE).all() or not np.isfinite(boxes.score).all():
        raise ValueError(f"{whose} have a coordinate or confidence that is missing, infinite or far too large")
    if len(inverted := np.flatnonzero((boxes.xywh[:, 2] < 0) | (boxes.xywh[:, 3] < 0))):
        first = ", ".join(f"{number:g}" for number in _as_given(boxes.xywh[inverted[:1]], form)[0])
        raise ValueError(
            f"{len(inverted):,} of {whose} end before they start, such as [{first}]; they are read as {form}"
            + (f", and may be {COCO}" if form == CORNERS else "")
        )


def _check_convention(called: BoxSet, truth: Truth, pairs: Overlaps, form: str) -> None:
    """A poor detector passes. Boxes are refused if they cannot be in pixels, or fit far better when read otherwise."""
    if not len(called):
        return
    wanted = f"they must be {form}, on the photo at its full size"
    given, sizes = _as_given(called.xywh, form), truth.sizes[called.photo]
    if 0 < np.abs(given).max() <= 2 < to_corners(truth.defects.xywh).max(initial=0) / 4:
        raise ValueError(f"the boxes seem to be fractions of the photo's size; they must be {form}, in pixels")
    if 2 * _defects_hit(pairs) < min(len(called), len(truth.defects)) and (better := _better(called, truth, form)):
        raise ValueError(f"the boxes seem to be {better}; {wanted}")
    if len(called) < _ENOUGH:
        return
    overflows = (to_corners(called.xywh)[:, 2:] > 1.05 * sizes).any(axis=1)
    if form != CORNERS and (given[:, 2:] >= given[:, :2]).all() and overflows.mean() > 0.25:
        raise ValueError(f"the boxes seem to be {CORNERS}: {overflows.sum():,} run out of their photo; {wanted}")
    if (outside := (called.xywh[:, :2] >= sizes).any(axis=1)).mean() > 0.5:
        raise ValueError(f"{outside.sum():,} of the {len(called):,} boxes lie outside their photo; {wanted}")


def _check_class_order(called: BoxSet, truth: Truth, pairs: Overlaps) -> None:
    """For classes that came as ids: refuse them if two or more steadily stand for other classes."""
    pairs = pairs.where(pairs.iou >= 0.5)
    pairs = pairs.where(np.argsort(-called.score[pairs.called], kind="stable"))
    pairs = pairs.where(np.unique(pairs.drawn, return_index=True)[1])  # each defect's most confident box
    said, actual = called.label[pairs.called], truth.defects.label[pairs.drawn]
    meant = {}
    for label in np.unique(said[said < len(truth.classes)]).tolist():
        votes = np.bincount(actual[said == label])
        if votes.max() >= max(_ENOUGH, 0.8 * votes.sum()):
            meant[label] = int(votes.argmax())
    moved = {label: other for label, other in meant.items() if label != other}
    if len(moved) > 1 and len(set(meant.values())) == len(meant):
        cases = [f"{truth.classes[label]} lies on {truth.classes[other]}" for label, other in moved.items()]
        raise ValueError(
            f"the class ids seem to be in another order: what is read as {', '.join(cases[:6])}; "
            "give class names, or give labels= with the names of ids 0, 1, ..."
        )


def _defects_hit(pairs: Overlaps, iou: float = 0.5) -> int:
    return int(np.count_nonzero(np.bincount(pairs.drawn[pairs.iou >= iou])))


def _as_given(xywh: np.ndarray, form: str) -> np.ndarray:
    if form == CENTRES:
        return np.hstack([xywh[:, :2] + xywh[:, 2:] / 2, xywh[:, 2:]])
    return to_corners(xywh) if form == CORNERS else xywh


def _better(called: BoxSet, truth: Truth, form: str) -> str | None:
    """Another reading, if it puts many of the boxes on defects and this one puts few."""
    photos = np.intersect1d(called.photo, truth.defects.photo)
    photos = photos[:: len(photos) // _PHOTOS_TRIED + 1]
    called, defects = (boxes.take(np.isin(boxes.photo, photos)) for boxes in (called, truth.defects))
    as_read = _defects_hit(find_overlaps(called, defects))
    fits = {}
    for name, xywh in _other_readings(called, truth.sizes[called.photo], form):
        pairs = find_overlaps(replace(called, xywh=xywh), defects)
        pairs = pair_off(pairs.where(pairs.iou >= 0.5))
        hit = len(pairs.iou)
        is_no_chance = hit >= _ENOUGH or (pairs.iou > 0.9).any()
        if is_no_chance and hit >= max(3 * as_read, 0.25 * min(len(called), len(defects))):
            fits[pairs.iou.sum()] = f"{name}: read so, they lie on {hit:,} of {len(defects):,} defects, not {as_read:,}"
    return fits[max(fits)] if fits else None


def _other_readings(called: BoxSet, sizes: np.ndarray, form: str) -> Iterator[tuple[str, np.ndarray]]:
    xywh, given = called.xywh, _as_given(called.xywh, form)
    if form == CENTRES:
        later = np.column_stack([(given / np.tile(sizes, 2))[:, 1:], called.score])
        yield "written after their confidence", from_centres(later * np.tile(sizes, 2))
    yield from ((name, read(given)) for name, read in AS_XYWH.items() if name != form)
    yield "y before x", xywh[:, [1, 0, 3, 2]]
    yield "x0, x1, y0, y1", from_corners(given[:, [0, 2, 1, 3]])
    yield "in percent of the photo's size", xywh * np.tile(sizes, 2) / 100
    longest = sizes.max(axis=1, keepdims=True)
    for side in _INPUT_SIDES:
        yield f"on photos resized to {side} x {side}", xywh * np.tile(sizes, 2) / side
        yield f"on photos resized to a longer side of {side}", xywh * longest / side
        yield (
            f"on photos resized and padded to {side} x {side}",
            xywh * longest / side - np.hstack([(longest - sizes) / 2, 0 * sizes]),
        )
    for factor in (0.25, 0.5, 2):
        yield f"on photos resized by {factor}", xywh / factor
