"""Whether the other defects of two pictures meet too, when one defect is laid on another."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pcb_boards.importing.grouping import batches
from pcb_boards.records import Annotated

CHECKED, _KEPT = 4, 10  # of a defect's nearest neighbours: a stretch changes their order
_SLACK, _OF_A_BOX = 2, 0.3  # pixels, and half boxes: the box around a turned outline has another middle
_SAME_TURN, _SAME_PLACE = 0.03, 0.01
_MOST_SEARCHED, _AT_ONCE = 256, 4096


class Meeting(NamedTuple):
    """Of each pair of defects."""

    met: np.ndarray  # N x CHECKED x 2: neighbours of the first, each with the one of the second that it meets, or -1
    missed: np.ndarray  # how many neighbours of either are in the other's view, and meet none

    @property
    def shared(self) -> np.ndarray:
        return 1 + (self.met[..., 0] >= 0).sum(axis=1)

    @property
    def holds(self) -> np.ndarray:
        """One defect may be missing if all the others meet."""
        return CHECKED * self.missed < self.shared


class Layouts:
    """A row for each defect of all the pictures, in their order. One more, the last, stands for none."""

    def __init__(self, pictures: Sequence[Annotated], any_class: bool = False) -> None:
        codes: dict[str, int] = {}
        rows = [
            (at, codes.setdefault("" if any_class else s.label, len(codes)), s.lies_within(of.size), *of.size, *s.box)
            for at, of in enumerate(pictures)
            for s in of.shapes
        ]
        table = np.array([*rows, (-1, -1, *[0] * 7)])
        self.pictures, self.labels, self.is_whole = table[:, 0], table[:, 1], table[:, 2] > 0
        self.sizes, starts, ends = np.split(table[:, 3:].astype(np.float32), 3, axis=1)
        self.centres, self.halves = (starts + ends) / 2, (ends - starts) / 2
        self.firsts = np.array([0, *accumulate(len(each.shapes) for each in pictures)])
        self.neighbours = self._nearest()

    def meeting(self, pairs: np.ndarray, matrices: np.ndarray, error: float) -> Meeting:
        """Each matrix takes steps in the first's picture to the second's, and is off by `error` of their length."""
        met, missed = self._landing(pairs, matrices, error)
        return Meeting(met, missed + self._landing(pairs[:, ::-1], np.linalg.inv(matrices), error)[1])

    def coincide(self, pairs: np.ndarray, matrices: np.ndarray) -> np.ndarray:
        """Whether the two pictures lie edge on edge."""
        sizes = self.sizes[pairs]
        places, turns = 2 * self.centres[pairs] / sizes - 1, matrices * sizes[:, :1] / sizes[:, 1, :, None]
        quarter_turns = np.rint(turns).clip(-1, 1)
        is_in_place = abs(np.vecdot(quarter_turns, places[:, :1]) - places[:, 1]) <= _SAME_PLACE
        return (abs(turns - quarter_turns) <= _SAME_TURN).all(axis=(1, 2)) & is_in_place.all(axis=1)

    def _nearest(self) -> np.ndarray:
        """Each defect's neighbours, the nearest first. Among very many, only those next to it from left to right."""
        pictures, points = self.pictures[:-1], self.centres @ np.array([1, 1j], np.complex64)
        order, counts = np.lexsort((self.centres[:-1, 0], pictures)), np.diff(self.firsts)[pictures]
        neighbours, searched = np.full((len(pictures), _KEPT), -1), np.minimum(counts, _MOST_SEARCHED)
        for count in set(searched.tolist()):
            for ranks in batches(np.flatnonzero(searched == count), _AT_ONCE):
                firsts = self.firsts[pictures[ranks]]
                starts = np.clip(ranks - count // 2, firsts, firsts + counts[ranks] - count)
                own, others = order[ranks, None], order[starts[:, None] + np.arange(count)]
                nearest = np.argsort(np.where(others == own, -1, abs(points[others] - points[own])), kind="stable")
                neighbours[own[:, 0], : count - 1] = np.take_along_axis(others, nearest[:, 1 : 1 + _KEPT], axis=1)
        return neighbours

    def _landing(self, pairs: np.ndarray, matrices: np.ndarray, error: float) -> Meeting:
        first, second = pairs.T
        ours, theirs = self.neighbours[first, :CHECKED], self.neighbours[second]
        steps = (self.centres[ours] - self.centres[first, None]) @ matrices.mT
        halves, (x, y) = self.halves[ours] @ abs(matrices).mT, steps.transpose(2, 0, 1)
        slack = _SLACK + error * np.hypot(x, y) + _OF_A_BOX * np.minimum(halves[..., 0], halves[..., 1])
        across, down = (self.centres[theirs] - self.centres[second, None]).transpose(2, 0, 1)[:, :, None]
        apart = (x[..., None] - across) ** 2 + (y[..., None] - down) ** 2
        apart[self.labels[ours][..., None] != self.labels[theirs][:, None]] = np.inf
        meets = self.is_whole[ours] & (apart.min(axis=2) <= slack**2)
        # A defect on the edge of either picture may have been cut, or dropped.
        middles = self.sizes[second, None] / 2
        is_clear = abs(self.centres[second, None] + steps - middles) + halves + slack[..., None] < middles
        missed = self.is_whole[ours] & is_clear[..., 0] & is_clear[..., 1] & ~meets
        met = np.stack([ours, np.take_along_axis(theirs, apart.argmin(axis=2), axis=1)], axis=2)
        return Meeting(np.where(meets[..., None], met, -1), missed.sum(axis=1))
