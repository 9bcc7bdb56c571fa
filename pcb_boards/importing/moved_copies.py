"""Copies whose defects are in other places than the photo's: they were turned by some angle, or cut."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import islice
from statistics import median

from pcb_boards.importing.cut_layouts import Cut, cut_pairs, shared_defects
from pcb_boards.importing.defect_looks import (
    ALIKE_IF_RARE,
    ALIKE_IF_RARE_AND_SINGLE,
    MOST_OF_RARE_LAYOUT,
    Copy,
    Look,
    compare_defects,
    compare_slanted,
    look_at,
)
from pcb_boards.importing.grouping import connected
from pcb_boards.importing.slanted_layouts import Slant, slanted_pairs
from pcb_boards.likeness import TURNS
from pcb_boards.pixels import Turn
from pcb_boards.records import Sample
from pcb_boards.workers import map_photos

_ALIKE_IF_SLANTED, _ALIKE_IF_SLANTED_AND_SINGLE = 0.9, 0.95
_ALL_BUT_SAME = 0.999
_SURE_LAYOUT, _MOST_COMPARED = 3, 5  # defects
_LEAST_TRIES, _SHARE_TRIED, _TRIES_A_COPY = 16, 0.02, 20  # in photos decoded

_Match = tuple[Copy, float]  # with the correlation of its defects
_Guess = tuple[int, int, Callable[[Look, Look], _Match | None]]  # two samples, and the check of their pixels


def moved_copies(samples: Sequence[Sample], photos: Sequence[Hashable], any_class: bool) -> Iterator[Copy]:
    """Pairs of samples, by position. `photos` says which are known to be one already."""
    looks: dict[int, Look | None] = {}
    slants = (each for each in slanted_pairs(samples, any_class=any_class) if photos[each.first] != photos[each.second])
    matches = [*_borne_out(samples, ((each.first, each.second, partial(_slanted, each)) for each in slants), looks)]
    cuts = ((cut.first.picture, cut.second.picture, partial(_cut, samples, cut)) for cut in cut_pairs(samples, photos))
    matches += _borne_out(samples, cuts, looks)
    # Boards with fixed boxes all fit each other, however they lie, so a large group must be all but the same.
    for group in connected((photos[copy.first], photos[copy.second]) for copy, _ in matches):
        is_rare = len({photos[end] for at in group for end in matches[at][0][:2]}) <= MOST_OF_RARE_LAYOUT
        yield from (matches[at][0] for at in group if is_rare or matches[at][1] >= _ALL_BUT_SAME)


def _slanted(slant: Slant, one: Look, other: Look) -> _Match | None:
    correlation = compare_slanted(one, other, slant.matrix)
    if correlation < (_ALIKE_IF_SLANTED if slant.defects > 1 else _ALIKE_IF_SLANTED_AND_SINGLE):
        return None
    return Copy(slant.first, slant.second, False, slant.defects >= _SURE_LAYOUT), correlation


def _cut(samples: Sequence[Sample], cut: Cut, one: Look, other: Look) -> _Match | None:
    """Never sure: each may have defects that the other lacks, so neither can stand for the other."""
    first, second = (samples[defect.picture].shapes for defect in cut)

    def correlation_of(a: int, b: int, turn: Turn) -> float:
        return compare_defects(one, first[a].box, other, second[b].box, turn)

    for turn in TURNS:
        if correlation_of(cut.first.shape, cut.second.shape, turn) and (shared := shared_defects(samples, cut, turn)):
            correlation = median(correlation_of(a, b, turn) for a, b in shared[:_MOST_COMPARED])
            if correlation >= (ALIKE_IF_RARE if len(shared) > 1 else ALIKE_IF_RARE_AND_SINGLE):
                return Copy(cut.first.picture, cut.second.picture, False, False), correlation
    return None


def _borne_out(samples: Sequence[Sample], guesses: Iterator[_Guess], looks: dict[int, Look | None]) -> Iterator[_Match]:
    """A few defects often fit by chance, so the search goes on only while the pixels bear enough of them out."""
    tries, joined = max(_LEAST_TRIES, _SHARE_TRIED * len(samples)), set()
    while batch := list(islice(guesses, _LEAST_TRIES)):
        unseen = list({at for guess in batch for at in guess[:2]} - looks.keys())
        if (tries := tries - len(unseen)) < -2 * _LEAST_TRIES:
            return
        looks |= zip(unseen, map_photos(partial(look_at, most=None), [samples[at] for at in unseen]), strict=True)
        for first, second, check in batch:
            one, other = looks[first], looks[second]
            if (first, second) not in joined and one and other and (match := check(one, other)):
                tries += _TRIES_A_COPY
                joined.add((first, second))
                yield match
