"""What an operator rejected, and the spots that are dismissed for being the same.

Nothing is dismissed for its place alone, or for a likeness on the whole. All of a spot must be accounted for, so a
defect under, beside or in place of a harmless thing is still called.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pcb_baseline.inspection.comparison import Comparison
from pcb_baseline.inspection.cutouts import Cutout, cut_out
from pcb_baseline.inspection.geometry import grow, longer_side, middle, patches_of, touch
from pcb_baseline.inspection.resemblance import covering, explained, is_the_same_picture
from pcb_baseline.inspection.spots import GAP, MOST_SPOTS, Spot, join
from pcb_baseline.inspection.template import Template
from pcb_baseline.inspection.thresholds import HEADROOM

_SMALLEST_DEFECT = 4  # working pixels that lie together
_MOST_UNEXPLAINED = 0.15  # of a spot's pixels, in specks smaller than that
_KIN = 0.4  # of a spot's pixels: a rejection that explains as many is of its kind
_LARGER = 1.5  # than its kin may a spot be, in length and width
_OWN_LARGER = 1.1  # the same for one of the board's own materials, where size is what makes a defect
_LEAST_COPPER_CHANGE = 0.06
_SEVERAL = 3  # places or photos
_PLACE, _AROUND, _PAD = 6, 20, 30  # working pixels
_CROWD = 2 * MOST_SPOTS // 3  # only the strongest spots are listed, so a board with this many may hide more, and fails
_MOST_POINTS = 96  # of one rejection
_MOST_PIXELS = 4000  # a larger spot is never dismissed by its look
_PROBES = 24  # points of a spot, by which its kin are found
_MOST_CONSULTED = 128  # rejections
_CONSULTED = 0, 2, 8, 16, 32, 64, _MOST_CONSULTED  # the first few explain most pixels


class Rejection(NamedTuple):
    cutout: Cutout
    photo: int  # the same for those of one photo
    elsewhere: bool = True  # False if a confirmed defect looks the same: it then holds only for this very picture


@dataclass(frozen=True)
class Rejections:
    each: Sequence[Rejection]

    def sift(self, spots: list[Spot], comparison: Comparison, strength: np.ndarray, template: Template) -> list[Spot]:
        """The spots that stand. A call may be one thing in several spots, so it is dismissed whole or not at all."""
        called, dismissed = [spot for spot in spots if spot.evidence > 1], set[int]()
        lines: list[Spot] = []  # long calls that stand: one may run on beyond a pad on which it does not show
        for call in sorted(join(called), key=lambda call: -longer_side(call.core)):
            parts = [spot for spot in called if touch(grow(call.core, GAP), spot.core)]
            runs_on = any(touch(grow(line.core, _PAD), call.core) for line in lines)
            if not runs_on and all(self.grounds(cut_out(spot, comparison, strength, template)) for spot in parts):
                dismissed.update(map(id, parts))
            elif longer_side(call.core) > _LARGER * self._longest:
                lines.append(call)
        if len(dismissed) == len(called) >= _CROWD:
            return spots
        return [spot for spot in spots if id(spot) not in dismissed]

    def grounds(self, cutout: Cutout) -> list[int]:
        """The rejections by which a spot is dismissed; none if it stands."""
        return self._by_picture(cutout) or self._by_look(cutout)

    def _by_picture(self, cutout: Cutout) -> list[int]:
        for index in covering(self._boxes, cutout):
            if is_the_same_picture(cutout, self.each[index].cutout):
                return [index]
        return []

    def _by_look(self, cutout: Cutout) -> list[int]:
        if not 0 < len(cutout.points) <= _MOST_PIXELS or (cutout.changes_connectivity and cutout.is_of_tracks):
            return []
        kin = self._where_it_varies(cutout) or self._anywhere(cutout)
        return [] if kin and self._lies_on_a_defect(cutout, kin) else kin

    def _lies_on_a_defect(self, cutout: Cutout, kin: list[int]) -> bool:
        """A white fibre outshines a spur that shows beside it. Its kin tell how much of that is only blur and JPEG."""
        if cutout.is_of_the_board or cutout.copper_changes.max() <= _LEAST_COPPER_CHANGE:
            return False
        usual = np.quantile([self.each[index].cutout.copper_changes for index in kin[:_MOST_CONSULTED]], 0.9, axis=0)
        return bool((cutout.copper_changes > np.maximum(HEADROOM * usual, _LEAST_COPPER_CHANGE)).any())

    def _where_it_varies(self, cutout: Cutout) -> list[int]:
        """As a serial number or a glint does: on several boards, much the same was rejected about this place."""
        near = [index for index in self._samples if _lie_within(_AROUND, self.each[index].cutout, cutout)]
        kin = [] if cutout.is_of_tracks else self._kin(cutout, near)
        is_usual = len({self.each[index].photo for index in kin}) >= _SEVERAL
        return kin if is_usual and self._sized(cutout, kin, _LARGER) and self._explain(cutout, near) else []

    def _anywhere(self, cutout: Cutout) -> list[int]:
        """Copper or bare board in the wrong place is what a defect is, so it takes more to excuse that."""
        if not cutout.is_one_material or cutout.may_be_a_bridge:
            return []
        is_own = cutout.is_of_the_board
        usable = [index for index in self._of_one_material if is_own or not self.each[index].cutout.is_of_the_board]
        kin = self._kin(cutout, self._sized(cutout, usable, _OWN_LARGER if is_own else _LARGER))
        if is_own:
            kin = [index for index in kin if self.each[index].cutout.label == cutout.label]
            here = [index for index in kin if _lie_within(_PLACE, self.each[index].cutout, cutout)]
            kin = here or (kin if _count_places([self.each[index].cutout for index in kin]) >= _SEVERAL else [])
        return kin if kin and self._explain(cutout, kin if is_own else list(dict.fromkeys(kin + usable))) else []

    def _sized(self, cutout: Cutout, among: list[int], factor: float) -> list[int]:
        """Those beside which the spot is no more than so many times as long and wide."""
        return [
            index
            for index in among
            for rejected in [self.each[index].cutout]
            if cutout.length <= factor * rejected.length
            and cutout.width <= factor * rejected.width
            and cutout.area <= factor**2 * rejected.area
        ]

    def _kin(self, cutout: Cutout, among: list[int]) -> list[int]:
        """Those that explain much of it on their own, the best first."""
        if not among:
            return []
        shares = explained(_some(cutout.points, _PROBES), [self._samples[index] for index in among]).mean(axis=0)
        return [among[place] for place in np.argsort(-shares, kind="stable") if shares[place] >= _KIN]

    def _explain(self, cutout: Cutout, among: list[int]) -> bool:
        """Whether together they leave nothing of it that could be a defect."""
        is_left = np.ones(len(cutout.points), bool)
        for start, stop in pairwise(_CONSULTED):
            if not (samples := [self._samples[index] for index in among[start:stop]]):
                break
            is_left[is_left] = ~explained(cutout.points[is_left], samples).any(axis=1)
            left = np.zeros_like(cutout.pixels)
            left[cutout.pixels] = is_left
            largest = np.bincount(patches_of(left).ravel())[1:].max(initial=0)
            if largest < _SMALLEST_DEFECT and is_left.mean() <= _MOST_UNEXPLAINED:
                return True
        return False

    @cached_property
    def _longest(self) -> float:
        return max((longer_side(each.cutout.core) for each in self.each), default=0)

    @cached_property
    def _boxes(self) -> np.ndarray:
        return np.reshape([each.cutout.box for each in self.each], (-1, 4))

    @cached_property
    def _of_one_material(self) -> list[int]:
        return [index for index in self._samples if self.each[index].cutout.is_one_material]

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


def _lie_within(distance: float, first: Cutout, second: Cutout) -> bool:
    return math.dist(middle(first.core), middle(second.core)) <= distance


def _count_places(cutouts: list[Cutout]) -> int:
    return sum(not any(_lie_within(_PLACE, each, other) for other in cutouts[:at]) for at, each in enumerate(cutouts))
