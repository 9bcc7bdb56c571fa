"""Knowing a ready crop, which has no place to go by, when it was renamed, resized, turned or recoloured."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pcb_baseline.classifier.picture_marks import label_mark, photo_mark, planes
from pcb_boards.crop_sets import CropRow
from pcb_boards.crop_store import Crops
from pcb_boards.likeness import LUMA, TURNS, have_one_shape, turned_pictures

_CROP = "crop"  # starts the key of a crop's mark
_THUMBNAIL, _HASH_BITS, _GREYS = 16, 512, 3
_LEAST_SPREAD = 1 / 3  # grey levels
_MOST_CHANGED = 32  # bits of a perceptual hash, in a copy; another picture changes about half
_MOST_CHANGED_IN_A_WORD = 18  # of 64: past this, the whole hash all but surely differs by over twice the above


class _Mark(NamedTuple):
    label: str  # a digest, like the photo
    photo: str
    size: tuple[int, ...]
    hashes: np.ndarray  # greys x words

    @property
    def key(self) -> str:
        return f"{_CROP}:{self.label}:{self.photo}:{self.size[0]},{self.size[1]}:{self.hashes.tobytes().hex()}"

    @classmethod
    def of(cls, key: str) -> _Mark:
        _, label, photo, size, hashes = key.split(":")
        words = np.frombuffer(bytes.fromhex(hashes), np.uint64).reshape(_GREYS, -1)
        return cls(label, photo, tuple(map(int, size.split(","))), words)


def crop_marks(rows: Sequence[CropRow], crops: Crops) -> dict[str, int | None]:
    """Each ready crop's mark, with the bits that a copy may change: far fewer than another photo's crop does."""
    seen = list(_crops(rows, crops))
    index, marks = _Index([mark for _, mark, _ in seen]), dict[str, int | None]()
    for _, mark, turned in seen:
        others = (changed for other, changed in index.near(mark.label, turned) if other.photo != mark.photo)
        marks[mark.key] = min(min(others, default=_HASH_BITS) // 2, _MOST_CHANGED)
    return marks


def by_crop_marks(marks: Mapping[str, Any], rows: Sequence[CropRow], crops: Crops) -> set[str]:
    """The photos with a ready crop that is a marked one."""
    index = _Index([_Mark.of(key) for key in marks if key.startswith(f"{_CROP}:")])

    def is_copy(mark: _Mark, other: _Mark, changed: int) -> bool:
        may_be_resized = any(len(set(each.size)) == 1 for each in (mark, other))
        may_be_resized |= bool(have_one_shape(np.array([mark.size, other.size])))
        return changed * (1 if may_be_resized else 2) <= marks[other.key]

    return {
        row.photo
        for row, mark, turned in _crops(rows, crops)
        if any(is_copy(mark, other, changed) for other, changed in index.near(mark.label, turned))
    }


class _Index:
    def __init__(self, marks: Sequence[_Mark]) -> None:
        self._marks = defaultdict(list)
        for mark in marks:
            self._marks[mark.label].append(mark)
        self._hashes = {label: np.array([mark.hashes for mark in own]) for label, own in self._marks.items()}
        self._first_words = {label: hashes[..., 0].T.copy() for label, hashes in self._hashes.items()}

    def near(self, label: str, turned: np.ndarray) -> Iterator[tuple[_Mark, int]]:
        """The marks of this class that are near in some grey after some turn, with the bits that differ."""
        if label not in self._marks:
            return
        hopeful = np.bitwise_count(self._first_words[label] ^ turned[..., :1]).min(axis=(0, 1))
        alike = np.flatnonzero(hopeful <= _MOST_CHANGED_IN_A_WORD)
        changed = np.bitwise_count(self._hashes[label][alike, None] ^ turned).sum(axis=3).min(axis=(1, 2))
        for at in np.flatnonzero(changed <= 2 * _MOST_CHANGED):
            yield self._marks[label][alike[at]], int(changed[at])


def _crops(rows: Sequence[CropRow], crops: Crops) -> Iterator[tuple[CropRow, _Mark, np.ndarray]]:
    """Each ready crop with its mark, and its hashes after each turn. A crop of one colour shows nothing to go by."""
    import cv2

    directions = planes(_HASH_BITS, _THUMBNAIL**2).T.astype(np.float32)
    for at, row in enumerate(rows):
        if row.offset != (0, 0) or not row.sample.is_crop:
            continue
        pixels = crops[at].astype(np.float32)
        # No change of hue alters the first, no change of gamma the second, and no loss of colour the third.
        value = np.maximum.reduce(cv2.split(pixels))
        greys = cv2.blur(np.dstack([value, np.log(value + 8), pixels @ LUMA]), (3, 3))
        cells = np.moveaxis(cv2.resize(greys, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA), -1, 0)
        if min(cells[0].std(), cells[2].std()) > _LEAST_SPREAD:
            cells = cells - cells.mean(axis=(1, 2), keepdims=True)
            turned = np.array([turned_pictures(cells, turn) for turn in TURNS]).reshape(len(TURNS) * _GREYS, -1)
            hashes = np.packbits(turned @ directions > 0, axis=1).view(np.uint64).reshape(len(TURNS), _GREYS, -1)
            names = label_mark(row.label), photo_mark(row.photo)
            yield row, _Mark(*names, row.sample.size, hashes[0]), hashes
