"""Pixels that stay in memory while they are few, and go to a temporary file when they are many."""

import tempfile
import threading
import weakref
from contextlib import suppress

import numpy as np

from pcb_boards.storage.cache import cache_folder


class Spool:
    """For any thread. Read, not mapped: mapped pages would count as the process's memory."""

    def __init__(self, most_in_memory: int) -> None:
        folder = None
        with suppress(OSError):  # the system's temporary folder is the second choice, as it is often memory itself
            cache_folder().mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=cache_folder()).close()
            folder = str(cache_folder())
        self._file = tempfile.SpooledTemporaryFile(most_in_memory, dir=folder)  # noqa: SIM115
        self._folder, self._lock = folder or tempfile.gettempdir(), threading.RLock()
        self._most_in_memory, self.size = most_in_memory, 0
        weakref.finalize(self, self._file.close)

    def write(self, offset: int, pixels: np.ndarray) -> None:
        with self._lock:
            try:
                if offset + pixels.nbytes > self._most_in_memory:
                    self._file.rollover()
                self._file.seek(offset)
                self._file.write(pixels.tobytes())
                self._file.flush()
                self.size = max(self.size, offset + pixels.nbytes)
            except OSError as error:
                raise OSError(f"the crops cannot be kept in {self._folder} ({error}); HF_HOME moves it") from error

    def append(self, pixels: np.ndarray) -> int:
        with self._lock:
            self.write(offset := self.size, pixels)
        return offset

    def read(self, offset: int, into: np.ndarray) -> np.ndarray:
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(into.data.cast("B"))
        return into
