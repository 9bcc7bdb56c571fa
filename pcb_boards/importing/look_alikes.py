"""Copies found by content.

A hash of the whole picture would not do, since two boards of one design differ only in their defects. So a photo is
known by the same classes at the same places, and then the same pixels there. The places come from the annotations, and
a photo is decoded only if another has its layout. Ready crops and good boards have none, and are compared whole.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from pcb_boards.crop_sets import check_photos
from pcb_boards.importing.board_copies import copies_of_boards
from pcb_boards.importing.crop_copies import copies_of_crops
from pcb_boards.importing.defect_looks import (
    ALIKE_IF_RARE,
    ALIKE_IF_RARE_AND_SINGLE,
    MOST_OF_RARE_LAYOUT,
    THUMBNAIL,
    Copy,
    Look,
    compare,
    look_at,
)
from pcb_boards.importing.grouping import connected, similar_blocks
from pcb_boards.importing.moved_copies import moved_copies
from pcb_boards.importing.shared_areas import IDENTICAL
from pcb_boards.likeness import TURNS, places_of, tolerance_of, turned_pictures
from pcb_boards.pixels import UPRIGHT
from pcb_boards.records import Sample
from pcb_boards.workers import map_photos

_NEIGHBOURS = 2
# A copy stands out: its thumbnail is far nearer than that of a typical neighbour, or is all but the same.
_TYPICAL_NEIGHBOUR, _NEARER, _ALL_BUT_SAME = 12, 0.25, 0.998
_ALIKE_IF_COMMON = 0.99  # a correlation: among fixed regions, only the pixels tell
_BLUR = 8  # divided by the pixels compared, this much correlation is lost to JPEG and resizing


def find_copies(samples: Sequence[Sample], photos: Sequence[Hashable], contents: Mapping[str, str]) -> Iterator[Copy]:
    """Pairs of samples, by position. `photos` says which are known to be one already, and `contents` are digests."""
    labels = {shape.label for sample in samples for shape in sample.shapes}
    any_class = len({label.startswith("class_") for label in labels}) > 1  # a number may stand for any name
    by_classes: dict[tuple[bool, tuple[str, ...]], list[int]] = defaultdict(list)
    located = []
    for at, sample in enumerate(samples):
        classes = tuple(sorted("" if any_class else shape.label for shape in sample.shapes))
        by_classes[sample.is_crop, classes].append(at)
        located += [at] if classes and not sample.is_crop else []

    def distinct(members: list[int]) -> list[int]:
        kept = list({contents[samples[at].name]: at for at in members}.values())
        return kept if len({photos[at] for at in kept}) > 1 else []

    layouts: list[list[int]] = []
    for (are_crops, classes), members in by_classes.items():
        if classes and not are_crops:
            layouts += map(distinct, _same_layouts(samples, members))
        elif unlike := distinct(members):
            yield from _whole_copies(samples, unlike, are_crops=are_crops)
        elif not are_crops:  # no crop is cut from a good board, so nothing else would show its damage
            check_photos([samples[at] for at in members])
    looks = map_photos(look_at, [samples[at] for members in layouts for at in members], "Looking for copies")
    for members in layouts:
        yield from _copies_among({at: look for at in members if (look := next(looks))})
    if located := distinct(located):
        for copy in moved_copies([samples[at] for at in located], [photos[at] for at in located], any_class):
            yield copy._replace(first=located[copy.first], second=located[copy.second])


def _whole_copies(samples: Sequence[Sample], members: list[int], *, are_crops: bool) -> Iterator[Copy]:
    for match in (copies_of_crops if are_crops else copies_of_boards)([samples[at] for at in members]):
        first, second = members[match.first], members[match.second]
        # Names such as 000.png repeat in every folder of good boards, whose shots may be all but the same.
        is_sure = are_crops and match.distance <= IDENTICAL and samples[first].photo == samples[second].photo
        yield Copy(first, second, match.is_upright, is_sure)


def _copies_among(looks: dict[int, Look]) -> Iterator[Copy]:
    """In rounds, with one of each photo going on: its closest copies would otherwise hide those further off."""
    members, compared = list(looks), set()
    while len(members) > 1:
        is_rare = len(members) <= MOST_OF_RARE_LAYOUT
        if_rare = ALIKE_IF_RARE if len(looks[members[0]].boxes) > 1 else ALIKE_IF_RARE_AND_SINGLE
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
                    yield Copy(first, second, turn == UPRIGHT, is_rare or correlation >= 1 - IDENTICAL)
        groups = connected(ties)
        members = [members[group[0]] for group in groups] if len(groups) < len(members) else []


def _same_layouts(samples: Sequence[Sample], members: list[int]) -> Iterator[list[int]]:
    """Groups of the members, whose boxes have equal sizes and distances from the picture's middle."""
    if len(members) < 2:
        return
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
