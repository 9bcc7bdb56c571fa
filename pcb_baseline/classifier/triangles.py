"""Pictures in which three defects make triangles of one shape: one may be the other, turned about any point."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pcb_baseline.classifier.near_keys import near_keys
from pcb_baseline.classifier.slanted_layouts import Slant
from pcb_boards.importing.grouping import batches
from pcb_boards.importing.layouts import Layouts

_NEIGHBOURS, _AT_ONCE = 3, 4096
_ERROR, _SLACK = 0.01, 2  # of a distance, and in pixels
_TIGHTEST = 0.8  # of the box around a turned oval


def like_triangles(layouts: Layouts) -> Iterator[Slant]:
    """The key is the place of a defect's nearer neighbour, if the farther one lies at 1."""
    corners = np.vstack(
        [
            np.column_stack([np.arange(len(layouts.neighbours)), layouts.neighbours[:, [far, near]]])
            for near, far in combinations(range(_NEIGHBOURS), 2)
        ]
    )
    corners = corners[layouts.is_whole[corners].all(axis=1)]
    points = layouts.centres[corners] @ (1, 1j)
    kept = points[:, 1] != points[:, 0]
    corners, (bases, sides) = corners[kept], (points[kept, 1:] - points[kept, :1]).T
    places, kinds = sides / bases, layouts.labels[corners] @ 4096.0 ** np.arange(3)
    keys, found = np.column_stack([places.real, abs(places.imag)]), set()
    for pairs in batches(near_keys(keys, kinds, layouts.pictures[corners[:, 0]], np.ones(len(keys), bool)), _AT_ONCE):
        one, other = pairs.T
        is_mirrored = places[one].imag * places[other].imag < 0
        across = bases[other] / np.where(is_mirrored, bases[one].conj(), bases[one])
        columns = np.column_stack([across, across * np.where(is_mirrored, -1j, 1j)])
        matrices = np.stack([columns.real, columns.imag], axis=1)
        ours, theirs = layouts.halves[corners[one]], layouts.halves[corners[other]]
        kept = _may_hold(ours, theirs, matrices) | _may_hold(theirs, ours, np.linalg.inv(matrices))
        defects, matrices = corners[pairs[kept], 0], matrices[kept]
        meeting = layouts.meeting(defects, matrices, _ERROR)
        for at in np.flatnonzero(meeting.holds & (meeting.shared >= 3)):
            (first, second), (start, end) = layouts.pictures[defects[at]].tolist(), layouts.centres[defects[at]]
            if (pair := frozenset((first, second))) not in found:
                found.add(pair)
                yield Slant(first, second, matrices[at], end - matrices[at] @ start)


def _may_hold(halves: np.ndarray, turned: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Whether the `turned` boxes are no looser than the boxes around the turned boxes, nor much tighter."""
    loosest, oval = halves @ abs(matrices).mT, np.sqrt(halves**2 @ (matrices**2).mT)
    return ((turned <= loosest + _SLACK) & (turned >= _TIGHTEST * oval - _SLACK)).all(axis=(1, 2))
