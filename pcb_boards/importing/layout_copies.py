"""Copies whose boxes are where the photo has them, after some mirror, quarter turn or resizing."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

from pcb_boards.importing.crowds import (
    ALIKE,
    ALIKE_IF_ALONE,
    ALL_BUT_SAME,
    MOST_OF_RARE_LAYOUT,
    NEARER,
    SURELY_ALIKE,
    Copy,
    Match,
)
from pcb_boards.importing.defect_looks import THUMBNAIL, Look, compare, look_at
from pcb_boards.importing.grouping import connected, similar_blocks
from pcb_boards.likeness import TURNS, places_of, tolerance_of, turned_pictures
from pcb_boards.pixels import UPRIGHT
from pcb_boards.records import Sample
from pcb_boards.workers import map_photos

_NEIGHBOURS = 2
# A copy stands out: its thumbnail is far nearer than that of a typical neighbour, or is all but the same.
_TYPICAL_NEIGHBOUR, _SAME_THUMBNAIL = 12, 0.9998
_BLUR = 8  # divided by the pixels compared, this much correlation is lost to JPEG and resizing


def layout_matches(
    samples: Sequence[Sample], layouts: Iterable[list[int]], classes: Sequence[Hashable]
) -> Iterator[Match]:
    """Within each group of samples. A copy has its photo's classes, but boxes may be fixed whatever their classes."""
    layouts = [members for members in layouts if len({classes[at] for at in members}) < len(members)]
    looks = map_photos(look_at, [samples[at] for members in layouts for at in members], "Looking for copies")
    for members in layouts:
        yield from _matches_among({at: look for at in members if (look := next(looks))}, classes)


def _matches_among(looks: dict[int, Look], classes: Sequence[Hashable]) -> Iterator[Match]:
    """In rounds, with one of each photo going on: its closest copies would otherwise hide those further off."""
    members, compared = list(looks), set()
    while len(members) > 1:
        is_rare = len(members) <= MOST_OF_RARE_LAYOUT
        if_rare = ALIKE if len(looks[members[0]].boxes) > 1 else ALIKE_IF_ALONE
        least, sure, blur = (if_rare, SURELY_ALIKE, _BLUR) if is_rare else (SURELY_ALIKE, ALL_BUT_SAME, 0)
        ties = [[at] for at in members]
        for one, other in (
            combinations(range(len(members)), 2) if is_rare else _neighbours([looks[at] for at in members])
        ):
            first, second = members[one], members[other]
            if classes[first] == classes[second] and (first, second, is_rare) not in compared:
                compared.add((first, second, is_rare))
                allowed, correlation, turn = compare(looks[first], looks[second], blur)
                if allowed >= least:
                    ties[one].append(second)
                    yield Match(Copy(first, second, turn == UPRIGHT, allowed >= sure), correlation)
        groups = connected(ties)
        members = [members[group[0]] for group in groups] if len(groups) < len(members) else []


def same_layouts(samples: Sequence[Sample], members: list[int]) -> Iterator[list[int]]:
    """Groups of the members, whose boxes have equal sizes and distances from the picture's middle."""
    by_count = defaultdict(list)
    for at in members:
        by_count[len(samples[at].shapes)].append(at)
    return (group for own in by_count.values() if len(own) > 1 for group in _same_places(samples, own))


def _same_places(samples: Sequence[Sample], members: list[int]) -> Iterator[list[int]]:
    sizes = np.array([samples[at].size for at in members])
    places = places_of(np.array([[shape.box for shape in samples[at].shapes] for at in members]), sizes[:, None])
    middles, sides = abs(places[..., :2] + places[..., 2:] - 1) / 2, (places[..., 2:] - places[..., :2]) / 2
    unturned = np.sort(np.concatenate([np.sort(middles), np.sort(sides)], axis=2), axis=1).reshape(len(members), -1)
    rows, row_of = np.unique(unturned, axis=0, return_inverse=True)  # sorted by their first column
    tolerances = np.zeros(len(rows))
    np.maximum.at(tolerances, row_of, tolerance_of(sizes))
    near = [_near(rows, tolerances[row], row) for row in range(len(rows))]
    for group in connected(near[row] for row in row_of):
        if len(group) > 1:
            yield [members[at] for at in group]


def _near(rows: np.ndarray, tolerance: float, row: int) -> list[int]:
    start, stop = np.searchsorted(rows[:, 0], (rows[row, 0] - tolerance, rows[row, 0] + tolerance))
    return (start + np.flatnonzero(abs(rows[start:stop] - rows[row]).max(axis=1) <= tolerance)).tolist()


def _neighbours(looks: list[Look]) -> list[tuple[int, int]]:
    thumbnails = np.array([look.thumbnail for look in looks])
    pairs = set[tuple[int, int]]()
    for block in similar_blocks(_unturned(thumbnails)):
        flat, best = thumbnails[block].reshape(len(block), -1), np.zeros((len(block),) * 2, np.float32)
        for turn in TURNS:
            np.maximum(best, abs(flat @ turned_pictures(thumbnails[block], turn).reshape(flat.shape).T), out=best)
        np.fill_diagonal(best, 0)
        typical = (
            np.partition(best, -_TYPICAL_NEIGHBOUR)[:, -_TYPICAL_NEIGHBOUR] if len(block) > _TYPICAL_NEIGHBOUR else 0
        )
        least = np.minimum(1 - NEARER * (1 - typical), _SAME_THUMBNAIL)
        for _ in range(_NEIGHBOURS):
            nearest = np.arange(len(block)), best.argmax(axis=1)
            close = best[nearest] >= least
            pairs.update(map(tuple, np.sort(block[np.stack(nearest, axis=1)[close]]).tolist()))
            best[nearest] = 0
    return sorted(pairs)


def _unturned(thumbnails: np.ndarray) -> np.ndarray:
    """The strengths of the slowest cosines, which no turn changes."""
    cosines = np.cos(np.pi * np.outer(np.arange(4), np.arange(THUMBNAIL) + 0.5) / THUMBNAIL)
    strengths = abs(cosines @ thumbnails @ cosines.T)
    return (strengths + strengths.swapaxes(1, 2)).reshape(len(thumbnails), -1)
