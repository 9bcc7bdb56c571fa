"""Which matches to believe. A rare layout is nearly proof in itself, but boards with fixed boxes all fit each other."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from pcb_boards.importing.grouping import connected
from pcb_boards.records import Sample

ALIKE, ALIKE_IF_ALONE, SURELY_ALIKE, ALL_BUT_SAME = 0.95, 0.98, 0.99, 0.999  # correlations
MOST_OF_RARE_LAYOUT = 12
NEARER = 0.25  # a copy stands out if it is this share of the usual distance away
_LINKS_A_TILE = 4


class Copy(NamedTuple):
    first: int
    second: int
    is_upright: bool
    is_sure: bool  # if not, the two may only look alike, and neither may be left out for the other


class Match(NamedTuple):
    copy: Copy
    correlation: float  # of its least alike defect; 0 if only their places agree
    is_slight: bool = False  # it rests on one or two defects that have moved


def believed(matches: Sequence[Match], samples: Sequence[Sample], photos: Sequence[Hashable]) -> Iterator[Copy]:
    pairs = {(shape.label, photo) for sample, photo in zip(samples, photos, strict=True) for shape in sample.shapes}
    photos_of_class = Counter(label for label, _ in pairs)

    def ends(match: Match) -> tuple[Hashable, Hashable]:
        return photos[match.copy.first], photos[match.copy.second]

    for group in ([matches[at] for at in places] for places in connected(map(ends, matches))):
        members = {photo for match in group for photo in ends(match)}
        usual = median(1 - max(match.correlation, ALIKE) for match in group)
        shapes = [samples[match.copy.first].shapes for match in group]
        of_class, links = max(photos_of_class[own[0].label] for own in shapes), {frozenset(ends(m)) for m in group}
        # Overlapping tiles are each linked to a few others, and by more than one defect.
        is_chain = len(links) <= _LINKS_A_TILE * len(members) and median(map(len, shapes)) > 1
        if len(members) > max(MOST_OF_RARE_LAYOUT, of_class / 2) and not is_chain:  # that is how its class looks
            group = [match for match in group if not match.is_slight]
        same = [ends(match) for match in group if match.correlation >= ALL_BUT_SAME]
        is_rare = len(connected([*same, *((photo,) for photo in members)])) <= MOST_OF_RARE_LAYOUT
        least = 0 if is_rare else min(ALL_BUT_SAME, 1 - NEARER * usual)
        yield from (match.copy for match in group if match.correlation > least)
