"""Knowing a photo by its defects' classes, places and looks, when it was renamed, resized, turned or recoloured."""

import hashlib
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from pcb_boards.crop_sets import CropRow
from pcb_boards.crop_store import Crops
from pcb_boards.likeness import TURNS, places_of, thumbnail, tolerance_of, turned_pictures, turned_places
from pcb_boards.pixels import Turn
from pcb_boards.records import digest_of

_DEFECT = "look"  # starts the key of a defect's mark
_PLACE_STEPS, _HASH_BITS, _MOST_NEIGHBOURS = 4096, 256, 32
# The bits of a perceptual hash that a copy may change; another picture changes about half. Resizing a photo moves the
# edges of a small box.
_MOST_CHANGED_IF_RESIZED, _MOST_CHANGED = 72, 28
THUMBNAIL = 8


def defect_marks(rows: Sequence[CropRow], crops: Crops) -> dict[str, int | None]:
    """Each defect's mark, with the bits of its perceptual hash that a copy may change."""
    defects = [defect for _, _, defect in _defects(rows, crops, as_copies=False)]
    index = _Index([(defect, _HASH_BITS) for defect in defects])

    def nearest_other(defect: _Defect) -> int:
        near = index.near(defect, 2 * _MOST_CHANGED_IF_RESIZED)
        return min((changed for other, changed, _ in near if other.photo != defect.photo), default=_HASH_BITS)

    # Where other photos have much the same defect in the same place, a copy must be far nearer than they are.
    return {defect.key: nearest_other(defect) // 2 for defect in defects}


def is_defect_mark(key: str) -> bool:
    return key.startswith(f"{_DEFECT}:")


def by_defect_marks(marks: Mapping[str, Any], rows: Sequence[CropRow], crops: Crops) -> set[str]:
    """The photos with a file most of whose defects are one marked photo's: a single one can match by chance."""
    index = _Index([(_Defect.of(key), allowed) for key, allowed in marks.items() if is_defect_mark(key)])
    defects = Counter(row.sample.name for row in rows if row.offset == (0, 0))
    votes: dict[tuple[str, str, Turn, str], set[str]] = defaultdict(set)
    for row, turn, defect in _defects(rows, crops, as_copies=True):
        for other, changed, allowed in index.near(defect, _MOST_CHANGED_IF_RESIZED):
            if changed <= min(allowed, _most_changed(defect, other)):
                votes[row.photo, row.sample.name, turn, other.photo].add(row.crop_id)
    return {photo for (photo, file, _, _), alike in votes.items() if 2 * len(alike) > defects[file]}


class _Defect(NamedTuple):
    label: str  # a digest, like the photo
    photo: str
    side: int  # the photo's shorter one, in pixels
    place: tuple[int, ...]
    perceptual_hash: bytes  # or several, of which the nearest counts

    @property
    def key(self) -> str:
        numbers = ",".join(map(str, (self.side, *self.place)))
        return f"{_DEFECT}:{self.label}:{self.photo}:{numbers}:{self.perceptual_hash.hex()}"

    @classmethod
    def of(cls, key: str) -> "_Defect":
        _, label, photo, numbers, perceptual_hash = key.split(":")
        side, *place = map(int, numbers.split(","))
        return cls(label, photo, side, tuple(place), bytes.fromhex(perceptual_hash))


class _Index:
    """Defects by class, in the order of their left edges."""

    def __init__(self, known: list[tuple[_Defect, int]]) -> None:
        self._known = sorted(known, key=lambda entry: (entry[0].label, entry[0].place))
        self._keys = [(defect.label, defect.place[0]) for defect, _ in self._known]
        self._tops = [defect.place[1] for defect, _ in self._known]
        self._places = np.array([defect.place for defect, _ in self._known])
        self._tolerances = np.array([_tolerance(defect.side) for defect, _ in self._known])
        hashes = b"".join(defect.perceptual_hash for defect, _ in self._known)
        self._hashes = np.frombuffer(hashes, np.uint64).reshape(-1, _HASH_BITS // 64)
        self._widest = float(self._tolerances.max(initial=0))

    def near(self, defect: _Defect, most_changed: int) -> Iterator[tuple[_Defect, int, int]]:
        """The few most alike of its class at its place, each with the bits that differ and the bits that may."""
        own, (left, top, _, _) = _tolerance(defect.side), defect.place
        reach = max(own, self._widest)
        start, stop = bisect(self._keys, (defect.label, left - reach)), bisect(self._keys, (defect.label, left + reach))
        if not any(abs(other - top) <= reach for other in self._tops[start:stop]):  # as a rule; quicker than numpy
            return
        hashes = np.frombuffer(defect.perceptual_hash, np.uint64).reshape(-1, 1, _HASH_BITS // 64)
        changed = np.bitwise_count(self._hashes[start:stop] ^ hashes).sum(axis=2).min(axis=0)
        alike = start + np.flatnonzero(changed <= most_changed)
        if not alike.size:
            return
        alike = alike[abs(self._places[alike] - defect.place).max(axis=1) <= np.maximum(self._tolerances[alike], own)]
        for at in alike[np.argsort(changed[alike - start], kind="stable")[:_MOST_NEIGHBOURS]]:
            yield self._known[at][0], int(changed[at - start]), self._known[at][1]


@cache
def _tolerance(side: int) -> float:
    return float(tolerance_of([side])) * _PLACE_STEPS + 1


def _most_changed(defect: _Defect, other: _Defect) -> int:
    return _MOST_CHANGED if (defect.side, defect.place) == (other.side, other.place) else _MOST_CHANGED_IF_RESIZED


def _defects(rows: Sequence[CropRow], crops: Crops, *, as_copies: bool) -> Iterator[tuple[CropRow, Turn, _Defect]]:
    """Each defect as it is, or as it was before any turn of the photo and any of its own box, which Roboflow makes.

    A crop of one colour shows nothing to know it by.
    """
    exact = [at for at, row in enumerate(rows) if row.offset == (0, 0) and not row.sample.is_crop]
    seen = [(rows[at], cells) for at in exact if (cells := thumbnail(crops[at], THUMBNAIL)).any()]
    if not seen:
        return
    thumbnails, boxes = np.array([cells for _, cells in seen]), np.array([row.box for row, _ in seen])
    sizes, turns = np.array([row.sample.size for row, _ in seen]), TURNS if as_copies else TURNS[:1]
    middles, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2])[:, ::-1] / 2
    places = [places_of(each, sizes).clip(0, 1) for each in (boxes, np.hstack([middles - halves, middles + halves]))]
    names = [(label_mark(row.label), photo_mark(row.photo), min(row.sample.size)) for row, _ in seen]
    hashes = {turn: perceptual_hashes(turned_pictures(thumbnails, turn)) for turn in turns}
    for turn, is_box_turned in product(turns, range(1 + as_copies)):
        steps = np.rint(turned_places(places[is_box_turned], turn) * _PLACE_STEPS).astype(int).tolist()
        possible = np.hstack([hashes[own] for own in turns if (own.swap != turn.swap) == is_box_turned])
        for (row, _), name, place, bits in zip(seen, names, steps, possible, strict=True):
            yield row, turn, _Defect(*name, tuple(place), bits.tobytes())


def perceptual_hashes(thumbnails: np.ndarray) -> np.ndarray:
    """N x 32 bytes."""
    return np.packbits(thumbnails.reshape(len(thumbnails), -1) @ planes(_HASH_BITS, THUMBNAIL**2).T > 0, axis=1)


def label_mark(label: str) -> str:
    return mark_of("class", label)[:4]


def photo_mark(photo: str) -> str:
    return mark_of("photo", photo)[:8]


def mark_of(*parts: object) -> str:
    return digest_of("/".join(map(str, parts)).encode(errors="replace"))[:16]


@cache
def planes(bits: int, cells: int) -> np.ndarray:
    """A perceptual hash says on which side of each of these fixed planes a thumbnail lies."""
    return np.frombuffer(hashlib.shake_128(b"look").digest(bits * cells), np.uint8).reshape(bits, cells) - 127.5
