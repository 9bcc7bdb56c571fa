"""Copies among good boards. Distances are those of `picture_index`.

A fixture gives series of shots that are as alike as copies. But those have one size, pose and colour, as copies seldom
do. So a copy joins the shot that it is nearest to, and the series stays apart.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from pcb_boards.importing.picture_index import POSES, Match, PictureIndex
from pcb_boards.importing.polar_looks import Detail
from pcb_boards.importing.shared_areas import holds_with_corners, light_differs
from pcb_boards.records import Sample

_BOARD = Detail(thumbnail=128, rings=16, angles=96, oversampling=4)
_BOARD_NEIGHBOURS = 32
_FARTHEST_BOARD, _FARTHEST_IF_PLAIN, _FARTHEST_IF_LIKE_A_SHOT = 0.007, 0.003, 0.0006  # plain: no slant or recolouring
_SHOTS = 4  # this many neighbours of one kind are a series
_SHARE_OF_SHOTS, _SHARE_IF_EVEN = 0.4, 0.85
_COLOUR_STEP = 0.3  # in the logarithm of a mean colour
_CLOSE_CALL, _MOST_CLOSE_CALLS = 1.05, 3  # shots that are all but as near as the nearest are joined too


def copies_of_boards(boards: Sequence[Sample]) -> Iterator[Match]:
    """Pairs of good boards, by position."""
    index = PictureIndex(boards, _BOARD)
    pairs, _ = index.neighbours(_BOARD_NEIGHBOURS)
    # For each board, its matches by how the other board differs from it: by None, if it may be another shot.
    alike: dict[int, dict[Hashable, list[Match]]] = defaultdict(lambda: defaultdict(list))
    for match in index.matches(pairs, np.full(len(pairs), _FARTHEST_BOARD)):
        back = 1 if match.mirrored else -1
        for own, other, way in ((match.first, match.second, 1), (match.second, match.first, back)):
            change = match.mirrored, way * match.pose % POSES, *_tint(index, own, other)
            is_shot = boards[own].size == boards[other].size and not any(change)
            alike[own][None if is_shot else (boards[other].size, change)].append(match)
    best = Counter(matches[0] for kinds in alike.values() for matches in kinds.values())
    in_series = {board for board, kinds in alike.items() if len(kinds.get(None, ())) >= _SHOTS}
    chosen = (match for kinds in alike.values() for match in _not_other_shots(kinds, best, in_series))
    for match in dict.fromkeys(chosen):
        is_plain = not match.is_slanted and not any(_tint(index, match.first, match.second))
        farthest = _FARTHEST_IF_PLAIN if is_plain else _FARTHEST_BOARD
        if (
            match.distance <= farthest
            and holds_with_corners(match, index, 2 * farthest)
            and not light_differs(match, index)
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
