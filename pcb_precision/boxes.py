"""The boxes of many photos as flat arrays, and which of them overlap."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .tally import Label

OTHER = "other"  # a call that names no class: it stops a board, and is in no class's AP
_PAIRS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class BoxSet:
    photo: np.ndarray  # each box's place among the photos
    xywh: np.ndarray  # N x 4, in pixels. COCO's form, so that an IoU on a threshold is rounded as pycocotools does
    label: np.ndarray  # a place among the classes; one past the last is OTHER
    score: np.ndarray

    def __len__(self) -> int:
        return len(self.photo)

    def take(self, rows: np.ndarray) -> BoxSet:
        return BoxSet(self.photo[rows], self.xywh[rows], self.label[rows], self.score[rows])


@dataclass(frozen=True)
class Truth:
    """What was drawn on a split's photos."""

    classes: Sequence[Label]
    defects: BoxSet
    crowds: BoxSet  # areas where a box is neither right nor wrong
    sizes: np.ndarray  # photos x 2: width and height, or NaN
    designs: Sequence[str | None]
    originals: Sequence[Hashable]  # equal for copies of one photo, which are resampled together

    @property
    def photos(self) -> int:
        return len(self.sizes)


class Overlaps(NamedTuple):
    """Pairs of a called box and a drawn one that touch, in the order of the first, then of the second."""

    called: np.ndarray
    drawn: np.ndarray
    iou: np.ndarray
    inside: np.ndarray  # the share of the called box that lies in the drawn one
    centred: np.ndarray  # whether its middle does

    def where(self, chosen: np.ndarray) -> Overlaps:
        return Overlaps(*(column[chosen] for column in self))


def from_corners(corners: np.ndarray) -> np.ndarray:
    start, end = corners[:, :2], corners[:, 2:]
    return np.hstack([start, end - start])


def from_centres(cxcywh: np.ndarray) -> np.ndarray:
    return np.hstack([cxcywh[:, :2] - cxcywh[:, 2:] / 2, cxcywh[:, 2:]])


def to_corners(xywh: np.ndarray) -> np.ndarray:
    start, size = xywh[:, :2], xywh[:, 2:]
    return np.hstack([start, start + size])


def find_overlaps(called: BoxSet, drawn: BoxSet) -> Overlaps:
    """Within each photo, whatever the classes."""
    by_photo = np.argsort(drawn.photo, kind="stable")
    in_photo = np.bincount(drawn.photo, minlength=called.photo.max(initial=0) + 1)
    firsts, counts = (in_photo.cumsum() - in_photo)[called.photo], in_photo[called.photo]
    ours, theirs = (np.ascontiguousarray(to_corners(each).T) for each in (called.xywh, drawn.xywh[by_photo]))
    cuts = np.searchsorted(counts.cumsum(), np.arange(_PAIRS_AT_ONCE, counts.sum(), _PAIRS_AT_ONCE))
    touching = []
    for rows in np.split(np.arange(len(called)), cuts):
        a = np.repeat(rows, counts[rows])
        b = np.arange(len(a)) + np.repeat(firsts[rows] - counts[rows].cumsum() + counts[rows], counts[rows])
        for axis in (0, 1):
            near = np.flatnonzero((ours[axis][a] <= theirs[axis + 2][b]) & (theirs[axis][b] <= ours[axis + 2][a]))
            a, b = a[near], b[near]
        touching.append((a, b))
    a, b = map(np.concatenate, zip(*touching, strict=True))
    (start, end), (their_start, their_end) = np.split(ours[:, a], 2), np.split(theirs[:, b], 2)
    shared = (np.minimum(end, their_end) - np.maximum(start, their_start)).prod(axis=0)
    b = by_photo[b]
    area, their_area = called.xywh[a, 2] * called.xywh[a, 3], drawn.xywh[b, 2] * drawn.xywh[b, 3]
    middle = (start + end) / 2
    return Overlaps(
        a,
        b,
        shared / np.maximum(area + their_area - shared, 1e-12),
        shared / np.maximum(area, 1e-12),
        ((their_start <= middle) & (middle <= their_end)).all(axis=0),
    )


def pair_off(pairs: Overlaps, *, best_first: bool = True) -> Overlaps:
    """One to one: by falling IoU, or in the order of the boxes."""
    order = np.argsort(-pairs.iou, kind="stable") if best_first else np.arange(len(pairs.iou))
    calls, defects, kept = set(), set(), []
    for row, call, defect in zip(order.tolist(), *(side[order].tolist() for side in pairs[:2]), strict=True):
        if call not in calls and defect not in defects:
            calls.add(call)
            defects.add(defect)
            kept.append(row)
    return pairs.where(np.array(kept, int))
