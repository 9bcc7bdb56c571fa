"""Copies among ready crops and among good boards, which have no layout of defects: only the whole picture tells."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import chain

import cv2
import numpy as np

from pcb_boards.importing.grouping import connected
from pcb_boards.importing.picture_index import Match, PictureIndex
from pcb_boards.importing.picture_views import unfilled
from pcb_boards.importing.polar_looks import Detail
from pcb_boards.likeness import correlation
from pcb_boards.records import Sample

_CROP, _BOARD = Detail(48, 8, 32, 2), Detail(128, 16, 96, 4)
IDENTICAL = 0.001  # within the ellipse; what lies outside it may then be a mirrored or smeared fill
_CELLS, _FEWEST_CELLS = 16, 64

# Crops that resemble many others must be nearer to count as copies. A near rank tells how many; a far one sees past a
# crop's own copies, and tells whether even nearly identical crops are ordinary.
_CROP_NEIGHBOURS, _NEAR_RANK, _FAR_RANK = 3, 8, 64
_FARTHEST_CROP, _NEARLY_IDENTICAL, _SHARE_OF_RANK = 0.025, 0.004, 0.4
_IF_SIZES_DIFFER, _WITH_CORNERS = 0.35, 1.5  # how many times as far a pair may then be

# A fixture gives shots that are as alike as copies. But they all have one size, pose and colour, as copies seldom do.
_BOARD_NEIGHBOURS, _SHOTS, _SHARE_OF_SHOTS, _SHARE_IF_EVEN = 32, 4, 0.4, 0.85
_FARTHEST_BOARD, _FARTHEST_IF_PLAIN, _FARTHEST_IF_LIKE_A_SHOT = 0.007, 0.003, 0.0006
_POSES, _COLOUR_STEP = 120, 0.3
_LEFT_BY_LIGHT, _ROUNDED_LEVELS = 0.4, 1e-5
_CLOSE_CALL, _MOST_CLOSE_CALLS = 1.05, 3


def copies_of_crops(crops: Sequence[Sample]) -> Iterator[Match]:
    """Pairs of crops, by position."""
    index = PictureIndex(crops, _CROP)
    pairs, (near, far) = index.neighbours(_CROP_NEIGHBOURS, (min(_NEAR_RANK, max(len(crops) // 2, 2)), _FAR_RANK))
    allowed = np.maximum(_SHARE_OF_RANK * near, np.minimum(_SHARE_OF_RANK * far, _NEARLY_IDENTICAL))
    ties = [[at] for at in range(len(crops))]
    while True:
        before = sum(map(len, ties))
        farthest = np.minimum(allowed[pairs].min(axis=1), _FARTHEST_CROP)
        for match in index.matches(pairs, np.where(index.sizes_agree(pairs), farthest, _IF_SIZES_DIFFER * farthest)):
            is_known = match.first in ties[match.second] or match.second in ties[match.first]
            if not is_known and _holds_with_corners(match, index, _WITH_CORNERS * match.farthest):
                ties[match.first].append(match.second)
                yield match
        # A crop's closest copies hide those further off.
        crowded = [group for group in connected(ties) if len(group) > _CROP_NEIGHBOURS]
        if not crowded or sum(map(len, ties)) == before:
            return
        pairs, _ = index.neighbours(_CROP_NEIGHBOURS, groups=crowded)


def copies_of_boards(boards: Sequence[Sample]) -> Iterator[Match]:
    """Pairs of good boards, by position."""
    index = PictureIndex(boards, _BOARD)
    pairs, _ = index.neighbours(_BOARD_NEIGHBOURS)
    matches = index.matches(pairs, np.full(len(pairs), _FARTHEST_BOARD))
    nearest = {frozenset(match[:2]): match for match in reversed(matches)}
    # For each board, its matches by how the other board differs from it: by None, if it may be another shot.
    alike: dict[int, dict[Hashable, list[Match]]] = defaultdict(lambda: defaultdict(list))
    for match in sorted(nearest.values(), key=lambda match: match.distance):
        for own, other, way in (
            (match.first, match.second, 1),
            (match.second, match.first, 1 if match.mirrored else -1),
        ):
            change = match.mirrored, way * _pose(match) % _POSES, *_tint(index, own, other)
            is_shot = boards[own].size == boards[other].size and not any(change)
            alike[own][None if is_shot else (boards[other].size, change)].append(match)
    best = Counter(matches[0] for kinds in alike.values() for matches in kinds.values())
    in_series = {board for board, kinds in alike.items() if len(kinds.get(None, ())) >= _SHOTS}
    chosen = (match for kinds in alike.values() for match in _not_other_shots(kinds, best, in_series))
    for match in dict.fromkeys(chosen):
        is_plain = not _is_slanted(match) and not any(_tint(index, match.first, match.second))
        farthest = _FARTHEST_IF_PLAIN if is_plain else _FARTHEST_BOARD
        if (
            match.distance <= farthest
            and _holds_with_corners(match, index, 2 * farthest)
            and not _light_differs(match, index)
        ):
            yield match


def _not_other_shots(kinds: Mapping[Hashable, list[Match]], best: Counter[Match], in_series: set[int]) -> list[Match]:
    """Of one board's matches. `best` counts for how many of its two boards a match is the nearest of its kind."""
    shots, changed = kinds.get(None, []), [matches for kind, matches in kinds.items() if kind is not None]
    farthest = min(_standing_out([match.distance for match in shots]), _FARTHEST_IF_LIKE_A_SHOT)
    copies, series = [match for match in shots if match.distance <= farthest], max(changed, key=len, default=[])
    if len(shots) >= _SHOTS:  # a second series may be copies of this board's
        return copies + [match for match in series[:1] if len(series) >= _SHOTS and best[match] == 2]
    others = sorted(chain(*changed), key=lambda match: match.distance)
    if len(series) < _SHOTS:
        return copies + others
    copies += [match for match in series[:_MOST_CLOSE_CALLS] if match.distance <= _CLOSE_CALL * series[0].distance]
    return copies + [match for match in others if not in_series.isdisjoint(match[:2])][:1]


def _standing_out(distances: Sequence[float]) -> float:
    """How near a copy is, among these shots: far nearer than they are, or by far more than they vary."""
    if len(distances) < _SHOTS:
        return 1
    ordinary, further = distances[_SHOTS - 1], distances[2 * _SHOTS - 1 : 2 * _SHOTS]
    return max([_SHARE_OF_SHOTS * ordinary, *(_SHARE_IF_EVEN * ordinary - 2 * (each - ordinary) for each in further)])


def _tint(index: PictureIndex, own: int, other: int) -> list[float]:
    return np.rint((index.colours[other] - index.colours[own]) / _COLOUR_STEP).tolist()


def _is_slanted(match: Match) -> bool:
    return _pose(match) % (_POSES // 4) != 0 or any(view.shear for view in match.views)


def _pose(match: Match) -> int:
    return round(match.angle / math.tau * _POSES)


def _holds_with_corners(match: Match, index: PictureIndex, farthest: float) -> bool:
    """Defects of one class may differ in little else."""
    if match.distance <= IDENTICAL:
        return True
    one, other, _ = _overlap(match, index)
    return len(one) < _FEWEST_CELLS or bool(1 - correlation(one, other) <= farthest)


def _light_differs(match: Match, index: PictureIndex) -> bool:
    """Whether most of the difference is light that falls otherwise across the board, as in another shot."""
    one, other, (x, y) = _overlap(match, index)
    if len(one) < _FEWEST_CELLS:
        return False
    plain, relit = (1 - correlation(one, other, lights) for lights in (None, np.array([x, y, x * y])))
    return bool(relit < _LEFT_BY_LIGHT * plain - _ROUNDED_LEVELS)


def _overlap(match: Match, index: PictureIndex) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each picture's colours in the cells that both show, and those cells' x and y."""
    one, other = (index.thumbnails[at] for at in match[:2])
    side, matrix = len(one), match.matrix
    warp = np.column_stack([matrix, (side - 1) / 2 * (1 - matrix.sum(axis=1))])

    def moved(pixels: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(pixels, warp, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def cells(pixels: np.ndarray) -> np.ndarray:
        return cv2.resize(cv2.blur(pixels.astype(np.float32), (3, 3)), (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)

    blank = np.full((side, side), 255, np.uint8)
    shown = cells(unfilled(one) & moved(unfilled(other)) if _is_slanted(match) else moved(blank)) > 250
    return cells(one)[shown], cells(moved(other))[shown], np.array(shown.nonzero()) / _CELLS - 0.5
