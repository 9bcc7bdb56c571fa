"""Knowing a photo by its defects' classes, places and looks, when it was renamed, resized, turned or recoloured."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from pcb_baseline.classifier.picture_marks import HASH_BITS, Picture, Seen, changed_bits
from pcb_boards.likeness import TURNS, places_of, tolerance_of, turned_places
from pcb_boards.pixels import Turn

_PLACE_STEPS, _MOST_NEIGHBOURS = 4096, 32
# The bits of a perceptual hash that a copy may change. Resizing a photo moves the edges of a small box.
_MOST_CHANGED_IF_RESIZED, _MOST_CHANGED = 72, 28


def by_defect_marks(marked: Sequence[Picture], seen: Sequence[Seen]) -> set[str]:
    """The photos with a file most of whose defects are one marked photo's: a single one can match by chance."""
    index = _Index([defect for _, _, defect in _defects(marked, as_copies=False)])
    votes: dict[tuple[int, Turn, str], set[int]] = defaultdict(set)
    for (picture, shape), turn, defect in _defects([picture for _, picture in seen], as_copies=True):
        for other, changed in index.near(defect, _MOST_CHANGED_IF_RESIZED):
            if changed <= _most_changed(defect, other) and changed <= index.allowed(other):
                votes[picture, turn, other.photo].add(shape)
    return {seen[at][0].photo for (at, _, _), alike in votes.items() if 2 * len(alike) > len(seen[at][0].shapes)}


class _Defect(NamedTuple):
    label: str
    photo: str
    side: int  # the photo's shorter one, in pixels
    place: tuple[int, ...]
    perceptual_hash: bytes  # or several, of which the nearest counts


class _Index:
    """Defects by class, in the order of their left edges."""

    def __init__(self, known: list[_Defect]) -> None:
        self._known = sorted(known, key=lambda defect: (defect.label, defect.place))
        self._keys = [(defect.label, defect.place[0]) for defect in self._known]
        self._tops = [defect.place[1] for defect in self._known]
        self._places = np.array([defect.place for defect in self._known])
        self._tolerances = np.array([_tolerance(defect.side) for defect in self._known])
        hashes = b"".join(defect.perceptual_hash for defect in self._known)
        self._hashes = np.frombuffer(hashes, np.uint64).reshape(-1, HASH_BITS // 64)
        self._widest = float(self._tolerances.max(initial=0))
        self.allowed = cache(self._allowed)

    def near(self, defect: _Defect, most_changed: int) -> Iterator[tuple[_Defect, int]]:
        """The few most alike of its class at its place, each with the bits that differ."""
        own, (left, top, _, _) = _tolerance(defect.side), defect.place
        reach = max(own, self._widest)
        start, stop = bisect(self._keys, (defect.label, left - reach)), bisect(self._keys, (defect.label, left + reach))
        if not any(abs(other - top) <= reach for other in self._tops[start:stop]):  # as a rule; quicker than numpy
            return
        hashes = np.frombuffer(defect.perceptual_hash, np.uint64).reshape(-1, 1, HASH_BITS // 64)
        changed = changed_bits(self._hashes[start:stop], hashes).min(axis=0)
        alike = start + np.flatnonzero(changed <= most_changed)
        if not alike.size:
            return
        alike = alike[abs(self._places[alike] - defect.place).max(axis=1) <= np.maximum(self._tolerances[alike], own)]
        for at in alike[np.argsort(changed[alike - start], kind="stable")[:_MOST_NEIGHBOURS]]:
            yield self._known[at], int(changed[at - start])

    def _allowed(self, defect: _Defect) -> int:
        """Where other photos have much the same defect in the same place, a copy must be far nearer than they are."""
        near = self.near(defect, 2 * _MOST_CHANGED_IF_RESIZED)
        return min((changed for other, changed in near if other.photo != defect.photo), default=HASH_BITS) // 2


@cache
def _tolerance(side: int) -> float:
    return float(tolerance_of([side])) * _PLACE_STEPS + 1


def _most_changed(defect: _Defect, other: _Defect) -> int:
    return _MOST_CHANGED if (defect.side, defect.place) == (other.side, other.place) else _MOST_CHANGED_IF_RESIZED


def _defects(pictures: Sequence[Picture], *, as_copies: bool) -> Iterator[tuple[tuple[int, int], Turn, _Defect]]:
    """Each defect as it is, or as it was before any turn of the photo and any of its own box, which Roboflow makes."""
    owners = [(at, shape) for at, picture in enumerate(pictures) for shape in picture.hashes]
    if not owners:
        return
    own = [(pictures[at], pictures[at].shapes[shape]) for at, shape in owners]
    boxes, sizes = np.array([shape.box for _, shape in own]), np.array([picture.size for picture, _ in own])
    middles, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2])[:, ::-1] / 2
    places = [places_of(each, sizes).clip(0, 1) for each in (boxes, np.hstack([middles - halves, middles + halves]))]
    names = [(shape.label, picture.photo, min(picture.size)) for picture, shape in own]
    hashes, turns = np.array([pictures[at].hashes[shape] for at, shape in owners]), TURNS if as_copies else TURNS[:1]
    for turn, is_box_turned in product(turns, range(1 + as_copies)):
        steps = np.rint(turned_places(places[is_box_turned], turn) * _PLACE_STEPS).astype(int).tolist()
        possible = hashes[:, [at for at, each in enumerate(turns) if (each.swap != turn.swap) == is_box_turned]]
        for owner, name, place, bits in zip(owners, names, steps, possible, strict=True):
            yield owner, turn, _Defect(*name, tuple(place), bits.tobytes())
