"""The pixels around a photo's defects, kept from the search for copies, so that its crops need no second decoding."""

import math
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pcb_boards.crops import SURROUNDINGS
from pcb_boards.decoding import scratch_picture
from pcb_boards.images import read_image
from pcb_boards.records import Box, ImageFile, Sample
from pcb_boards.storage.spool import Spool

_LEAST_RIM = 10  # pixels: as far as a crop is moved
_LARGEST_SHARE = 0.2  # of the photo: for more, decoding again is about as quick
_MOST_KEPT = 2 << 30  # bytes


class _Kept(NamedTuple):
    owner: tuple[int, str]
    spool: Spool
    offset: int
    windows: list[Box]


_KEPT: WeakKeyDictionary[ImageFile, _Kept] = WeakKeyDictionary()


def keep_surroundings(sample: Sample, pixels: np.ndarray, spool: Spool) -> None:
    """For as long as the sample lives, if there is room."""
    windows = [_within(_around(shape.box), sample.size) for shape in sample.shapes]
    parts = _parts(pixels, windows)
    if sum(part.size for part in parts) <= _LARGEST_SHARE * pixels.size and spool.size < _MOST_KEPT:
        with suppress(OSError):
            _KEPT[sample.image] = _Kept(_owner(sample), spool, spool.append(np.concatenate(parts, axis=None)), windows)


def read_around(sample: Sample, boxes: Iterable[Box]) -> np.ndarray:
    """The photo, perhaps right only in these boxes, and only until this thread asks again."""
    boxes = [_within(box, sample.size) for box in boxes]
    kept = _KEPT.get(sample.image)
    if kept and kept.owner == _owner(sample) and all(any(_holds(w, box) for w in kept.windows) for box in boxes):
        pixels = scratch_picture(sample.size)
        parts = _parts(pixels, kept.windows)
        values = kept.spool.read(kept.offset, np.empty(sum(part.size for part in parts), np.uint8))
        for part in parts:
            part[:], values = values[: part.size].reshape(part.shape), values[part.size :]
        return pixels
    return read_image(sample.image, rows=[(y0, y1) for _, y0, _, y1 in boxes])


def _owner(sample: Sample) -> tuple[int, str]:
    """A forked process would share the spool's position, and a file may have changed since."""
    return os.getpid(), sample.image.digest()


def _parts(pixels: np.ndarray, windows: list[Box]) -> list[np.ndarray]:
    return [pixels[y0:y1, x0:x1] for x0, y0, x1, y1 in windows]


def _around(box: Box) -> Box:
    x0, y0, x1, y1 = box
    across, down = (max(math.ceil((SURROUNDINGS - 1) * side / 2), _LEAST_RIM) for side in (x1 - x0, y1 - y0))
    return x0 - across, y0 - down, x1 + across, y1 + down


def _within(box: Box, size: tuple[int, int]) -> Box:
    (x0, y0, x1, y1), (width, height) = box, size
    return min(max(x0, 0), width - 1), min(max(y0, 0), height - 1), max(min(x1, width), 1), max(min(y1, height), 1)


def _holds(outer: Box, inner: Box) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and outer[2] >= inner[2] and outer[3] >= inner[3]
