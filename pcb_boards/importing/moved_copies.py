"""Copies whose defects are in other places than the photo's: they were cut, shifted, stretched or turned by any angle.

A defect that looks like another says how their two pictures would lie on each other. Then the rest must agree: the
other defects, and where those are few, all that both pictures show.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pcb_boards.importing.crowds import ALIKE, ALIKE_IF_ALONE, ALL_BUT_SAME, SURELY_ALIKE, Copy, Match
from pcb_boards.importing.defect_patches import Patches
from pcb_boards.importing.grouping import batches
from pcb_boards.importing.layouts import CHECKED, Layouts
from pcb_boards.importing.overlays import Overlays
from pcb_boards.importing.similar_defects import similar_pairs
from pcb_boards.records import Sample

_GUESSES = 12  # for a picture, or else one for each of its defects
_ROUGHLY, _CLOSELY = 0.15, 0.06  # how far a guess may be off, before and after its patches were aligned
_ALIKE_AT_A_GLANCE, _ALIKE_OVERALL = 0.4, 0.93  # correlations
_ALIKE_AS_A_PAIR = 0.995  # two such defects need no more: a turn's fill may spoil the thumbnails
_MISFIT_IF_ALONE = 0.04
_SURE_LAYOUT = 3  # defects
_AT_ONCE, _ALIGNED_AT_ONCE = 2048, 128


def moved_matches(
    samples: Sequence[Sample], patches: Patches, photos: Sequence[int], any_class: bool
) -> Iterator[Match]:
    """Of samples, by position. `photos` says which are known to be one already."""
    return _Search(Layouts(samples, any_class), patches).matches(np.array(photos))


class _Search:
    """Its guesses are pairs of patches, with the matrices that take steps in the first's picture to the second's."""

    def __init__(self, layouts: Layouts, patches: Patches) -> None:
        self._layouts, self._patches, self._overlays = layouts, patches, Overlays(patches, layouts)
        self._first_patch = np.full(len(layouts.labels), -1)
        defects, firsts = np.unique(patches.defects, return_index=True)
        self._first_patch[defects] = firsts
        self._first_patch[~layouts.is_whole] = -1  # what the edge cuts may have another middle in the other picture

    def matches(self, photos: np.ndarray) -> Iterator[Match]:
        layouts, patches = self._layouts, self._patches
        pictures, labels = layouts.pictures[patches.defects], layouts.labels[patches.defects]
        guesses = np.maximum(_GUESSES // np.diff(layouts.firsts), 1)[pictures]
        found: set[frozenset[int]] = set()
        for own in (np.flatnonzero(labels == label) for label in np.unique(labels)):
            pairs, matrices = similar_pairs(patches.pixels.take(own), photos[pictures[own]], guesses[own])
            pairs, hopeful = own[pairs], np.empty(len(pairs), bool)
            matrices = matrices / patches.halves[pairs[:, :1]] * patches.halves[pairs[:, 1], :, None]
            for at in batches(np.arange(len(pairs)), _AT_ONCE):
                hopeful[at] = self._is_hopeful(patches.defects[pairs[at]], matrices[at])
            for batch in batches(np.flatnonzero(hopeful), _ALIGNED_AT_ONCE):
                at = batch[[frozenset(pair) not in found for pair in pictures[pairs[batch]].tolist()]]
                matches = list(self._checked(pairs[at], matrices[at])) if len(at) else []
                found.update(frozenset(match.copy[:2]) for match in matches if match.correlation)
                yield from matches

    def _is_hopeful(self, defects: np.ndarray, matrices: np.ndarray) -> np.ndarray:
        meeting = self._layouts.meeting(defects, matrices, _ROUGHLY)
        hopeful = meeting.holds
        alone = hopeful & (meeting.shared == 1)
        hopeful[alone] = self._overlays.at_a_glance(defects[alone], matrices[alone]) >= _ALIKE_AT_A_GLANCE
        return hopeful

    def _checked(self, pairs: np.ndarray, matrices: np.ndarray) -> Iterator[Match]:
        defects = self._patches.defects[pairs]
        matrices, correlations, misfits = self._overlays.at_defects(pairs, matrices)
        meeting = self._layouts.meeting(defects, matrices, _CLOSELY)
        is_copy, met = meeting.holds & (correlations >= ALIKE), self._first_patch[meeting.met]
        others = np.full(met.shape[:2], np.nan)
        if (compared := is_copy[:, None] & (met >= 0).all(axis=2)).any():
            others[compared] = self._overlays.at_defects(met[compared], matrices[compared.nonzero()[0]]).correlations
        shared = 1 + (others >= ALIKE).sum(axis=1)
        is_copy &= CHECKED * (meeting.missed + (others < ALIKE).sum(axis=1)) < shared
        is_copy &= (shared > 1) | ((correlations >= ALIKE_IF_ALONE) & (misfits <= _MISFIT_IF_ALONE))
        if (few := is_copy & (shared < _SURE_LAYOUT)).any():
            matrices, overall = self._overlays.overall(defects[few], matrices[few])
            # Boards of one design, in one fixture, may well have much the same defect in the same place.
            is_other_board = self._layouts.coincide(defects[few], matrices) & (correlations[few] < ALL_BUT_SAME)
            is_pair = ((others >= _ALIKE_AS_A_PAIR).any(axis=1) & (correlations >= _ALIKE_AS_A_PAIR))[few]
            is_copy[few] = ((overall >= _ALIKE_OVERALL) | is_pair) & ~is_other_board
        correlations = is_copy * np.minimum(correlations, others.min(axis=1, where=others >= ALIKE, initial=1))
        pictures = self._layouts.pictures[defects]
        # If either has defects that the other lacks, neither can stand for the other.
        ours, theirs = (self._layouts.firsts[pictures + 1] - self._layouts.firsts[pictures]).T
        is_sure = (ours == theirs) & (shared >= ours.clip(_SURE_LAYOUT, CHECKED + 1)) & (correlations >= SURELY_ALIKE)
        for at in np.flatnonzero(is_copy | (meeting.holds & (meeting.shared >= _SURE_LAYOUT))):
            first, second = pictures[at].tolist()
            yield Match(Copy(first, second, False, bool(is_sure[at])), float(correlations[at]), bool(few[at]))
