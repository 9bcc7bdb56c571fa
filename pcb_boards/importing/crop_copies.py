"""Copies among the ready crops of one class. Distances are those of `picture_index`."""

from collections.abc import Iterator, Sequence

import numpy as np

from pcb_boards.importing.grouping import connected
from pcb_boards.importing.picture_index import Match, PictureIndex
from pcb_boards.importing.polar_looks import Detail
from pcb_boards.importing.shared_areas import holds_unturned, holds_with_corners
from pcb_boards.records import Sample

_CROP = Detail(thumbnail=48, rings=8, angles=32, oversampling=2)
# Crops that resemble many others must be nearer to count as copies. A near rank tells how many; a far one sees past a
# crop's own copies, and tells whether even nearly identical crops are ordinary.
_CROP_NEIGHBOURS, _NEAR_RANK, _FAR_RANK = 3, 8, 64
_FARTHEST_CROP, _NEARLY_IDENTICAL, _SHARE_OF_RANK = 0.025, 0.004, 0.4
_FARTHEST_OF_FEW = 0.015  # a few crops do not show how alike their class is, and each false join costs it much
_IF_SIZES_DIFFER, _WITH_CORNERS = 0.35, 1.5  # how many times as far a pair may then be
_SHOTS, _SHARE_OF_SHOTS, _MOST_TRIED = 4, 0.25, 256
_ROUNDING = 1e-5


def copies_of_crops(crops: Sequence[Sample]) -> list[Match]:
    """Pairs of crops, by position."""
    index = PictureIndex(crops, _CROP)
    return _without_a_series(list(_look_alikes(crops, index)), index, len(crops))


def _without_a_series(matches: list[Match], index: PictureIndex, crops: int) -> list[Match]:
    """Most of a class, alike without any turn, are shots of one part. Among them a copy must be far nearer still."""
    ties = [[at] for at in range(crops)]
    for match in matches:
        ties[match.first].append(match.second)
    largest = max(map(set, connected(ties)), key=len)
    if len(largest) <= max(crops / 2, _SHOTS):
        return matches
    within = [match for match in matches if match.first in largest]
    shots = [match.distance for match in within[:: 1 + len(within) // _MOST_TRIED] if holds_unturned(match, index)]
    if len(shots) < _SHOTS:
        return matches
    farthest = max(_SHARE_OF_SHOTS * float(np.median(shots)), _ROUNDING)
    return [match for match in matches if match.first not in largest or match.distance <= farthest]


def _look_alikes(crops: Sequence[Sample], index: PictureIndex) -> Iterator[Match]:
    near_rank = min(_NEAR_RANK, max(len(crops) // 2, 2))
    pairs, (near, far) = index.neighbours(_CROP_NEIGHBOURS, (near_rank, _FAR_RANK))
    allowed = np.maximum(_SHARE_OF_RANK * near, np.minimum(_SHARE_OF_RANK * far, _NEARLY_IDENTICAL))
    ties = [[at] for at in range(len(crops))]
    while True:
        before = sum(map(len, ties))
        farthest = np.minimum(allowed[pairs].min(axis=1), _FARTHEST_CROP)
        for match in index.matches(pairs, np.where(index.sizes_agree(pairs), farthest, _IF_SIZES_DIFFER * farthest)):
            is_known = match.first in ties[match.second] or match.second in ties[match.first]
            is_too_far = len(crops) <= _NEAR_RANK and not match.is_slanted and match.distance > _FARTHEST_OF_FEW
            if not is_known and not is_too_far and holds_with_corners(match, index, _WITH_CORNERS * match.farthest):
                ties[match.first].append(match.second)
                yield match
        # A crop's closest copies hide those further off.
        crowded = [group for group in connected(ties) if len(group) > _CROP_NEIGHBOURS]
        if not crowded or sum(map(len, ties)) == before:
            return
        pairs, _ = index.neighbours(_CROP_NEIGHBOURS, groups=crowded)
