"""Copies found by content: the same classes at the same places, and then the same pixels there.

A hash of the whole picture would not do, since two boards of one design differ only in their defects. The places come
from the annotations, so a photo is decoded only if another has its layout.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pcb_boards.importing.defect_looks import THUMBNAIL, Look, compare, look_at
from pcb_boards.importing.grouping import connected
from pcb_boards.likeness import TURNS, places_of, tolerance_of, turned_pictures
from pcb_boards.pixels import Turn
from pcb_boards.records import Sample
from pcb_boards.workers import map_photos

_NEIGHBOURS, _BLOCK = 2, 1024
# A copy stands out: its thumbnail is far nearer than that of a typical neighbour, or is all but the same.
_TYPICAL_NEIGHBOUR, _NEARER, _ALL_BUT_SAME = 12, 0.25, 0.998
# Correlations. A rare layout is nearly proof in itself; among ready crops or fixed regions, only the pixels tell.
_ALIKE_IF_RARE, _ALIKE_IF_RARE_AND_SINGLE, _ALIKE_IF_COMMON = 0.95, 0.98, 0.99
_BLUR = 8  # divided by the pixels compared, this much correlation is lost to JPEG and resizing
_MOST_OF_RARE_LAYOUT = 12


class Copy(NamedTuple):
    first: int
    second: int
    turn: Turn  # that makes the second look like the first


def find_copies(samples: Sequence[Sample], photos: Sequence[Hashable], contents: Mapping[str, str]) -> Iterator[Copy]:
    """Pairs of samples, by position. `photos` says which are known to be one already, and `contents` are digests."""
    layouts = []
    for members in _same_layouts(samples):
        distinct = list({contents[samples[at].name]: at for at in members}.values())
        if len({photos[at] for at in distinct}) > 1:
            layouts.append(distinct)
    wanted = [samples[at] for members in layouts for at in members]
    looks = map_photos(look_at, wanted, "Looking for copies")
    for members in layouts:
        sample = samples[members[0]]
        seen = {at: look for at in members if (look := next(looks))}
        yield from _copies_among(seen, are_crops=sample.shapes[0].box == (0, 0, *sample.size))


def _copies_among(looks: dict[int, Look], *, are_crops: bool) -> Iterator[Copy]:
    """In rounds, with one of each photo going on: its closest copies would otherwise hide those further off."""
    members, compared = list(looks), set()
    while len(members) > 1:
        is_rare = len(members) <= _MOST_OF_RARE_LAYOUT and not are_crops
        if_rare = _ALIKE_IF_RARE if len(looks[members[0]].boxes) > 1 else _ALIKE_IF_RARE_AND_SINGLE
        least, blur = (if_rare, _BLUR) if is_rare else (_ALIKE_IF_COMMON, 0)
        ties = [[at] for at in members]
        for one, other in (
            combinations(range(len(members)), 2) if is_rare else _neighbours([looks[at] for at in members])
        ):
            first, second = members[one], members[other]
            if (first, second, is_rare) not in compared:
                compared.add((first, second, is_rare))
                correlation, turn = compare(looks[first], looks[second], blur)
                if correlation >= least:
                    ties[one].append(second)
                    yield Copy(first, second, turn)
        groups = connected(ties)
        members = [members[group[0]] for group in groups] if len(groups) < len(members) else []


def _same_layouts(samples: Sequence[Sample]) -> Iterator[list[int]]:
    """Groups of samples with equal classes, whose boxes have equal sizes and distances from the picture's middle."""
    labels = {shape.label for sample in samples for shape in sample.shapes}
    some_are_unnamed = len({label.startswith("class_") for label in labels}) > 1
    by_classes = defaultdict(list)
    for at, sample in enumerate(samples):
        if sample.shapes:
            by_classes[tuple(sorted("" if some_are_unnamed else shape.label for shape in sample.shapes))].append(at)
    for members in (members for members in by_classes.values() if len(members) > 1):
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
    for block in _blocks(_unturned(thumbnails), np.arange(len(looks))):
        flat, best = thumbnails[block].reshape(len(block), -1), np.zeros((len(block),) * 2, np.float32)
        for turn in TURNS:
            np.maximum(best, abs(flat @ turned_pictures(thumbnails[block], turn).reshape(flat.shape).T), out=best)
        np.fill_diagonal(best, 0)
        typical = (
            np.partition(best, -_TYPICAL_NEIGHBOUR)[:, -_TYPICAL_NEIGHBOUR] if len(block) > _TYPICAL_NEIGHBOUR else 0
        )
        least = np.minimum(1 - _NEARER * (1 - typical), _ALL_BUT_SAME)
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


def _blocks(features: np.ndarray, members: np.ndarray) -> Iterator[np.ndarray]:
    """Overlapping groups of similar members, so that the work does not grow with the square of their number."""
    if len(members) <= _BLOCK:
        yield members
        return
    members = members[np.argsort(features[members, features[members].var(axis=0).argmax()], kind="stable")]
    half = int(0.55 * len(members))
    yield from _blocks(features, members[:half])
    yield from _blocks(features, members[-half:])
