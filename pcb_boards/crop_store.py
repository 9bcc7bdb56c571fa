"""Crops that stay in memory while they are few, and go to a temporary file when they are many."""

import copy
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Self

import numpy as np

from pcb_boards.crops import CROP_SIZE
from pcb_boards.storage.cache import cache_folder

_MOST_IN_MEMORY = 128 << 20  # bytes


class _File:
    """Read, not mapped: mapped pages would count as the process's memory."""

    def __init__(self) -> None:
        folder = None
        with suppress(OSError):  # the system's temporary folder is the second choice, as it is often memory itself
            cache_folder().mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=cache_folder()).close()
            folder = str(cache_folder())
        self._file = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY, dir=folder)  # noqa: SIM115
        self._folder, self._lock = folder or tempfile.gettempdir(), threading.Lock()
        weakref.finalize(self, self._file.close)

    def write(self, number: int, pixels: np.ndarray) -> None:
        with self._lock:
            try:
                if (number + 1) * pixels.nbytes > _MOST_IN_MEMORY:
                    self._file.rollover()
                self._file.seek(number * pixels.nbytes)
                self._file.write(pixels.tobytes())
            except OSError as error:
                raise OSError(f"the crops cannot be kept in {self._folder} ({error}); HF_HOME moves it") from error

    def read(self, number: int, into: np.ndarray) -> None:
        with self._lock:
            self._file.seek(number * into.nbytes)
            self._file.readinto(into.data.cast("B"))


class CropStore:
    """Indexed like an N x size x size x 3 array, from any thread."""

    def __init__(self, count: int, size: int = CROP_SIZE) -> None:
        self._file, self._numbers, self._size, self._rim = _File(), np.arange(count), size, 0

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
        self._file.write(int(self._numbers[place]), pixels)

    def __getitem__(self, places: int | slice | Sequence[int] | np.ndarray) -> np.ndarray:
        numbers = np.asarray(self._numbers[places])
        crops = np.empty((numbers.size, self._size, self._size, 3), np.uint8)
        for number, pixels in zip(numbers.ravel().tolist(), crops, strict=True):
            self._file.read(number, pixels)
        inner = slice(self._rim, self._size - self._rim)
        return crops[:, inner, inner] if numbers.ndim else crops[0, inner, inner]

    def take(self, places: slice | Sequence[int]) -> Self:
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
