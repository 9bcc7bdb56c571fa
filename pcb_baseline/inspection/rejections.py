"""What an operator rejected, and the spots that are dismissed for being the same.

Nothing is dismissed for its place alone, or for a likeness on the whole. All of a spot must be accounted for, so a
defect under, beside or in place of a harmless thing is still called.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from pcb_baseline.inspection.comparison import Comparison
from pcb_baseline.inspection.cutouts import FRINGE, FRINGE_SHARE, Cutout, cut_out
from pcb_baseline.inspection.geometry import blur, disc, grow, middle, patches_of, touch, union, window
from pcb_baseline.inspection.spots import Spot
from pcb_baseline.inspection.template import Template

_COLOUR_WITHIN, _NOISE = 0.2, 5  # of a pixel's change, and grey levels more
_HEIGHT_WITHIN, _THICKNESS_WITHIN = 0.2, 0.1
_LEAST_OPACITY = 0.3
_SMALLEST_DEFECT = 4  # working pixels that lie together
_MOST_UNEXPLAINED = 0.15  # of a spot's pixels, in specks smaller than that
_KIN = 0.4  # of a spot's pixels: a rejection that explains as many is of its kind
_LARGER = 1.5  # than its kin may a spot be, in length and width
_OWN_LARGER = 1.1  # the same for one of the board's own materials, where size is what makes a defect
_SEVERAL = 3  # places or photos
_PLACE, _AROUND = 6, 20  # working pixels
_MOST_POINTS = 96  # of one rejection
_MOST_PAIRS = 1 << 18  # of points, at a time
_MOST_PIXELS = 4000  # a larger spot is never dismissed by its look
_PROBES = 24  # points of a spot, by which its kin are found
_AT_A_TIME = 8  # rejections


class Rejection(NamedTuple):
    cutout: Cutout
    photo: int  # the same for those of one photo
    elsewhere: bool = True  # False if a confirmed defect looks the same: it then holds only for this very picture


@dataclass(frozen=True)
class Rejections:
    each: Sequence[Rejection]

    def sift(self, spots: list[Spot], comparison: Comparison, strength: np.ndarray, template: Template) -> list[Spot]:
        """The spots that were not dismissed."""
        dismissed: list[Spot] = []
        kept: list[Spot] = []
        for spot in sorted(spots, key=lambda spot: -spot.strength):
            is_dismissed = spot.evidence > 1 and (
                _is_fringe(spot, dismissed, strength) or self.grounds(cut_out(spot, comparison, strength, template))
            )
            (dismissed if is_dismissed else kept).append(spot)
        return kept

    def grounds(self, cutout: Cutout) -> list[int]:
        """The rejections by which a spot is dismissed; none if it stands."""
        for index, (rejected, *_) in enumerate(self.each):
            if is_the_same_picture(cutout, rejected):
                return [index]
        return self._by_look(cutout)

    def _by_look(self, cutout: Cutout) -> list[int]:
        if not 0 < len(cutout.points) <= _MOST_PIXELS or (cutout.changes_connectivity and cutout.is_of_tracks):
            return []
        is_own = cutout.is_of_the_board
        usable = [index for index in self._samples if is_own or not self.each[index].cutout.is_of_the_board]
        if not usable:
            return []
        shares = _explained(_some(cutout.points, _PROBES), [self._samples[index] for index in usable]).mean(axis=0)
        kin = {index: self.each[index] for index, share in zip(usable, shares, strict=True) if share >= _KIN}
        grounds = _enough_of(kin, cutout)
        likeliest_first = [self._samples[usable[place]] for place in np.argsort(-shares, kind="stable")]
        return grounds if grounds and _is_all_explained(cutout, likeliest_first) else []

    @cached_property
    def _samples(self) -> dict[int, np.ndarray]:
        """Of each rejection that holds elsewhere."""
        return {
            index: _some(cutout.points, _MOST_POINTS)
            for index, (cutout, _, elsewhere) in enumerate(self.each)
            if elsewhere and len(cutout.points)
        }


def _some(points: np.ndarray, most: int) -> np.ndarray:
    return points[np.random.default_rng(0).permutation(len(points))[:most]]


def _enough_of(kin: dict[int, Rejection], cutout: Cutout) -> list[int]:
    """Those of a spot's kin that show it to be harmless where it lies."""
    around = {index: each for index, each in kin.items() if _lie_within(_AROUND, each.cutout, cutout)}
    kin = {index: each for index, each in kin.items() if _is_within(cutout, each.cutout, _LARGER)}
    varies_here = len({each.photo for each in around.values()}) >= _SEVERAL  # as a serial number or a glint does
    if varies_here and not cutout.is_of_tracks and not kin.keys().isdisjoint(around):
        return list(around)
    if cutout.may_be_a_bridge:
        return []
    if not cutout.is_of_the_board:
        return list(kin)
    namesakes = {
        index: each.cutout
        for index, each in kin.items()
        if each.cutout.label == cutout.label and _is_within(cutout, each.cutout, _OWN_LARGER)
    }
    here = [index for index, each in namesakes.items() if _lie_within(_PLACE, each, cutout)]
    return here or (list(namesakes) if _count_places(list(namesakes.values())) >= _SEVERAL else [])


def _is_within(cutout: Cutout, rejected: Cutout, factor: float) -> bool:
    return (
        cutout.length <= factor * rejected.length
        and cutout.width <= factor * rejected.width
        and cutout.area <= factor**2 * rejected.area
    )


def _is_fringe(spot: Spot, dismissed: list[Spot], strength: np.ndarray) -> bool:
    if not spot.shape or not any(touch(grow(each.core, FRINGE), spot.core) for each in dismissed):
        return False
    around = grow(spot.core, FRINGE)
    own = window(around, strength)
    is_clear = (
        (own >= 0.8 * spot.strength) & (own <= spot.strength) & (own > FRINGE_SHARE * cv2.dilate(own, disc(FRINGE)))
    )
    return not is_clear.any()


def _lie_within(distance: float, first: Cutout, second: Cutout) -> bool:
    return math.dist(middle(first.core), middle(second.core)) <= distance


def _count_places(cutouts: list[Cutout]) -> int:
    return sum(not any(_lie_within(_PLACE, each, other) for other in cutouts[:at]) for at, each in enumerate(cutouts))


def _is_all_explained(cutout: Cutout, samples: list[np.ndarray]) -> bool:
    is_left = np.ones(len(cutout.points), bool)
    for start in range(0, len(samples), _AT_A_TIME):
        is_left[is_left] = ~_explained(cutout.points[is_left], samples[start : start + _AT_A_TIME]).any(axis=1)
        left = np.zeros_like(cutout.pixels)
        left[cutout.pixels] = is_left
        largest = np.bincount(patches_of(left).ravel())[1:].max(initial=0)
        if largest < _SMALLEST_DEFECT and is_left.mean() <= _MOST_UNEXPLAINED:
            return True
    return False


def _explained(points: np.ndarray, samples: list[np.ndarray]) -> np.ndarray:
    """Points x samples: whether the point is like one of the sample's, as that would look on the point's ground.

    What lies on the board lets a share of the ground through, so on another ground its colour moves by that share.
    """
    theirs, starts = np.vstack(samples), np.cumsum([0, *map(len, samples[:-1])])
    found = []
    for ours in np.array_split(points, -(-len(points) * len(theirs) // _MOST_PAIRS)):
        alike = np.abs(ours[:, 6:7] - theirs[:, 6]) < _HEIGHT_WITHIN
        alike &= np.abs(ours[:, 7:8] - theirs[:, 7]) < _THICKNESS_WITHIN
        rows, columns = np.nonzero(alike)
        new, old = np.split(ours[rows, :6] - theirs[columns, :6], 2, axis=1)
        through = (np.vecdot(new, old) / (np.vecdot(old, old) + 1)).clip(0, 1 - _LEAST_OPACITY * ours[rows, 6])
        off = new - through[:, None] * old
        within = _NOISE + _COLOUR_WITHIN * np.linalg.norm(ours[:, :3] - ours[:, 3:6], axis=1)
        alike[rows, columns] = np.vecdot(off, off) < within[rows] ** 2
        found.append(np.logical_or.reduceat(alike, starts, axis=1))
    return np.vstack(found)


def is_the_same_picture(cutout: Cutout, rejected: Cutout) -> bool:
    """Whether the spot would not be called on a good board that had the rejected change."""
    is_covered = touch(rejected.core, cutout.core) and union(rejected.box, cutout.core) == rejected.box
    if not is_covered or cutout.changes_connectivity > rejected.changes_connectivity:
        return False
    change = rejected.photo.astype(np.float32) - rejected.template
    move = np.c_[np.eye(2), np.subtract(rejected.box[:2], cutout.box[:2])]
    change = cv2.warpAffine(change, move, cutout.photo.shape[1::-1], flags=cv2.INTER_NEAREST)
    photo, template = cutout.photo.astype(np.float32), cutout.template.astype(np.float32)
    before, after = (_beyond_a_pixel(photo, each)[cutout.differs] for each in (template, template + change))
    leeway = _COLOUR_WITHIN * cv2.dilate(np.linalg.norm(blur(change, 1), axis=2), disc(2))[cutout.differs]
    return bool(
        (after < np.hypot(before.max(initial=0) / cutout.strength[cutout.differs].max(initial=2), leeway)).all()
    )


def _beyond_a_pixel(photo: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """How far two pictures differ if edges may be out by a pixel. Each is sought in the other."""
    low, high = ([change(each, disc(1)) for each in (photo, expected)] for change in (cv2.erode, cv2.dilate))
    above = np.maximum(photo - high[1], low[0] - expected).clip(0)
    below = np.maximum(low[1] - photo, expected - high[0]).clip(0)
    return np.linalg.norm(blur(above - below, 1), axis=2)
