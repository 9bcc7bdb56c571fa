"""Knowing a tile, or its photo, by as little as one defect, after any turn and zoom.

A record has only hashes, so it is the new defect that is turned and zoomed until its discs have those of a marked one.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from pcb_baseline.classifier.disc_hashes import RADII, Disc, discs_of, frame_of, places_in
from pcb_baseline.classifier.picture_marks import HASH_BITS, TURN_MATRICES, Picture, Seen, changed_bits
from pcb_boards.importing.layouts import Layouts
from pcb_boards.importing.polar_looks import turns_of
from pcb_boards.records import Shape
from pcb_boards.workers import map_photos

_ANGLES = np.radians(np.arange(-37.5, 46, 7.5))  # quarter turns give all others
_TRIED, _FIRST_DISCS = 6, 3
_MOST_CHANGED_ROUGHLY, _IF_UNKNOWN_ROUGHLY = 42, 11  # bits of the first words of those discs, and of one
_FRAMED = 0.75  # of a disc's radius
_ROUGHLY, _CLOSELY = 0.15, 0.06  # how far a pose may be off, before and after it was fitted
# The bits of each disc that a copy may change. The fill around a turned picture may reach into the outer ones.
_MOST_CHANGED = 40, 32, 48, HASH_BITS
# The same if it shares only one defect, and if all that defect's discs are in view.
_MOST_CHANGED_ALONE, _MOST_CHANGED_IN_PLACE = (16, 14, 32, 40), (32, 18, 24, 20)
_OF_A_TILE = 3  # defects
_IF_UNKNOWN, _MOST_COUNTED = 14, (80, 80, 80, 40)  # bits of each disc
_LEAD_TIMES, _LEAD = 1.4, 8  # and bits of all
_STEPS = 0.04, 0.025, 0.012  # of a pose's zoom and angle; it moves half as far
_WAYS = np.array(
    [
        [[zoom, -turn, x / 2], [turn, zoom, y / 2]]
        for zoom, turn, x, y in product((0, 1, -1), repeat=4)
        if abs(zoom) + abs(turn) + abs(x) + abs(y) <= 2
    ]
)


class _Fit(NamedTuple):
    pose: np.ndarray
    changed: np.ndarray  # bits of each disc, or NaN where it shows nothing in either picture

    def is_far_nearer_than(self, other: _Fit) -> bool:
        both = np.minimum([self.changed, other.changed], _MOST_COUNTED)
        ours, theirs = both[:, ~np.isnan(both).any(axis=0)].sum(axis=1)
        return bool(np.isnan(other.changed[1]) or theirs >= _LEAD_TIMES * ours + _LEAD)


def by_tile_marks(old: Sequence[Picture], seen: Sequence[Seen]) -> set[str]:
    """The photos with a file that shares a defect with a marked picture."""
    if not seen or not any(picture.discs for picture in old):
        return set()
    search = _Search(old, seen)
    with threadpool_limits(1, "blas"):  # each photo has a thread already
        are_copies = list(map_photos(search.is_copy, range(len(seen)), "Looking for training photos"))
    return {sample.photo for (sample, _), is_copy in zip(seen, are_copies, strict=True) if is_copy}


class _Search:
    """Defects are counted through all pictures, the marked ones first."""

    def __init__(self, old: Sequence[Picture], seen: Sequence[Seen]) -> None:
        self._old, self._seen = old, seen
        self._layouts = layouts = Layouts([*old, *(picture for _, picture in seen)])
        self._marks = {
            int(first + at): (hashes, frame_of(picture.shapes[at].box, picture.size))
            for first, picture in zip(layouts.firsts, old, strict=False)
            for at, hashes in picture.discs.items()
            if hashes[1].any()
        }
        defects = np.array(list(self._marks), int)
        # A first word is compared before it is known which part of its disc the marked picture shows.
        words = [
            hashes[:, 0] * (abs(frame).min() >= _FRAMED * np.array(RADII)) for hashes, frame in self._marks.values()
        ]
        labels, table = layouts.labels[defects], np.array(words, np.uint64).reshape(-1, len(RADII))[:, :_FIRST_DISCS]
        self._of_class = {label: (defects[labels == label], table[labels == label]) for label in set(labels.tolist())}

    def is_copy(self, place: int) -> bool:
        (sample, picture), first = self._seen[place], int(self._layouts.firsts[len(self._old) + place])
        shapes = [at for at in picture.hashes if self._layouts.labels[first + at] in self._of_class]
        return any(self._is_marked(first + at, sample.shapes[at], own) for at, own in discs_of(sample, shapes).items())

    def _is_marked(self, defect: int, shape: Shape, discs: list[Disc]) -> bool:
        marked, poses = self._nearest(defect, shape, discs)
        if not len(marked):
            return False
        pairs = np.column_stack([marked, np.full(len(marked), defect)])
        photos = np.array([self._old[at].photo for at in self._layouts.pictures[marked]])
        fit_of = cache(lambda at: _fitted(discs, poses[at], *self._marks[marked[at]]))
        # Where other photos have much the same defect, a copy must be far nearer than they are.
        return any(
            self._bears_out(pairs[at], fit_of(at))
            and all(fit_of(at).is_far_nearer_than(fit_of(rival)) for rival in np.flatnonzero(photos != photos[at]))
            for at in np.flatnonzero(self._layouts.meeting(pairs, self._matrices(pairs, poses), _ROUGHLY).holds)
        )

    def _nearest(self, defect: int, shape: Shape, discs: list[Disc]) -> tuple[np.ndarray, np.ndarray]:
        """The few marked defects that it is most like, each with its rough pose."""
        (marked, words), poses = self._of_class[self._layouts.labels[defect]], _rough_poses(shape)
        changed = np.zeros((len(poses) * len(TURN_MATRICES), len(marked)), np.uint8)
        for disc, theirs in zip(discs, words.T, strict=False):
            ours = disc.first_words(poses).ravel()
            bits = np.bitwise_count(ours[:, None] ^ theirs)
            bits[ours == 0] = bits[:, theirs == 0] = _IF_UNKNOWN_ROUGHLY
            changed += bits
        least = changed.min(axis=0)
        best = np.argsort(least, kind="stable")[:_TRIED]
        best = best[least[best] <= _MOST_CHANGED_ROUGHLY]
        pose, turn = np.divmod(changed[:, best].argmin(axis=0), len(TURN_MATRICES))
        return marked[best], np.dstack([poses[pose, :, :2] @ TURN_MATRICES[turn], poses[pose, :, 2]])

    def _bears_out(self, pair: np.ndarray, fit: _Fit) -> bool:
        if np.isnan(fit.changed[1]) or (fit.changed > _MOST_CHANGED).any():
            return False
        layouts, matrices = self._layouts, self._matrices(pair[None], fit.pose[None])
        meeting = layouts.meeting(pair[None], matrices, _CLOSELY)
        if not meeting.holds[0] or layouts.coincide(pair[None], matrices)[0]:  # `by_defect_marks` knows that better
            return False
        if meeting.shared[0] > 1:
            return True
        # Among many defects, some one fits by chance if their pictures may hardly overlap.
        halves, pictures = layouts.sizes[pair] / 2, layouts.pictures[pair]
        steps = halves - layouts.centres[pair]
        apart = matrices[0] @ steps[0] - steps[1]
        is_within = (np.abs([np.linalg.solve(matrices[0], apart), apart]) < halves).all(axis=1).any()
        are_tiles = max(layouts.firsts[pictures + 1] - layouts.firsts[pictures]) <= _OF_A_TILE
        if (fit.changed <= _MOST_CHANGED_IN_PLACE).all():
            return bool(is_within or are_tiles)
        return bool(is_within and not (fit.changed > _MOST_CHANGED_ALONE).any())

    def _matrices(self, pairs: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """From steps in the marked picture's pixels to the new one's."""
        sides = self._layouts.halves[pairs].sum(axis=2)
        return poses[..., :2] * (sides[:, 1] / sides[:, 0])[:, None, None]


def _rough_poses(shape: Shape) -> np.ndarray:
    """Either box may be the one around the other when it was turned, or both may have been drawn around the defect."""
    turns = turns_of(_ANGLES, np.zeros(len(_ANGLES), bool))
    growth = abs(turns[:, :1]).sum(axis=2, keepdims=True)
    linear = np.vstack([turns, (turns * growth)[_ANGLES != 0], (turns / growth)[_ANGLES != 0]])
    poses = np.dstack([linear, np.zeros((len(linear), 2))])
    if shape.outline:
        points = np.array(shape.outline)
    elif shape.mask is not None and shape.mask.any():
        points = cv2.convexHull(cv2.findNonZero(shape.mask.astype(np.uint8))).reshape(-1, 2) + np.add(
            shape.box[:2], 0.5
        )
    else:
        return poses
    turned_back = places_in(shape.box, points) @ turns
    starts, ends = turned_back.min(axis=1), turned_back.max(axis=1)
    sides, middles = (ends - starts).mean(axis=1).clip(0.5), np.vecdot(turns, (starts + ends)[:, None] / 2)
    return np.vstack([poses, np.dstack([turns * sides[:, None, None], middles])])


def _fitted(discs: list[Disc], pose: np.ndarray, marked: np.ndarray, frame: np.ndarray) -> _Fit:
    """The pose near this one in which the fewest bits differ."""
    for step in _STEPS:
        poses = pose + step * pose[:, :2] @ _WAYS
        hashes = np.stack([disc.hashes(poses, frame) for disc in discs], axis=1)
        changed = np.where(hashes.any(axis=2) & marked.any(axis=1), changed_bits(hashes, marked), np.nan)
        costs = np.nan_to_num(np.minimum(changed, _MOST_COUNTED), nan=_IF_UNKNOWN).sum(axis=1)
        pose = poses[best := costs.argmin()]
    return _Fit(pose, changed[best])
