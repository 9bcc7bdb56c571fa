"""Crops that stay in memory while they are few, and go to a temporary file when they are many."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np

from pcb_boards.crops import CROP_SIZE
from pcb_boards.storage.spool import Spool

_MOST_IN_MEMORY = 128 << 20  # bytes


class CropStore:
    """Indexed like an N x size x size x 3 array, from any thread."""

    def __init__(self, count: int, size: int = CROP_SIZE, most_in_memory: int | None = None) -> None:
        self._file = Spool(most_in_memory or _MOST_IN_MEMORY)
        self._numbers, self._size, self._rim = np.arange(count), size, 0

    @classmethod
    def of(cls, crops: Iterable[np.ndarray], count: int) -> Self:
        store = cls(count)
        for place, pixels in zip(range(count), crops, strict=True):
            store[place] = pixels
        return store

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[place] for place in range(len(self)))

    def __setitem__(self, place: int, pixels: np.ndarray) -> None:
        """Several crops at once fill the places that follow, unless this is a view."""
        self._file.write(int(self._numbers[place]) * 3 * self._size**2, pixels)

    def __getitem__(self, places: int | slice | Sequence[int] | np.ndarray) -> np.ndarray:
        numbers = np.asarray(self._numbers[places])
        crops = np.empty((numbers.size, self._size, self._size, 3), np.uint8)
        for number, pixels in zip(numbers.ravel().tolist(), crops, strict=True):
            self._file.read(number * pixels.nbytes, pixels)
        inner = slice(self._rim, self._size - self._rim)
        return crops[:, inner, inner] if numbers.ndim else crops[0, inner, inner]

    def take(self, places: slice | Sequence[int] | np.ndarray) -> Self:
        """These crops, with no pixel read."""
        view = copy.copy(self)
        view._numbers = self._numbers[places]
        return view

    def centres(self, size: int) -> Self:
        """The middle of each crop, with no pixel read."""
        view = copy.copy(self)
        view._rim = (self._size - size) // 2
        return view


Crops = np.ndarray | CropStore
