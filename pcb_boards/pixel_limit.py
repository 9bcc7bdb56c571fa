"""Our limit of pixels in the place of Pillow's, which stops short of a 16k scan.

Pillow's setting is the whole process's, and raising it would weaken the guard of the program that calls us. So its
check is exchanged instead, only for the thread that is reading one of our pictures.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from PIL import Image

from pcb_boards.limits import MAX_PIXELS

_is_ours = ContextVar("is_ours", default=False)
_pillows_check = Image._decompression_bomb_check


@contextmanager
def our_pixel_limit() -> Iterator[None]:
    with _is_ours.set(True):
        yield


def check_size(size: tuple[int, int]) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(f"{size[0]} x {size[1]} is past the limit of {MAX_PIXELS:,} pixels")


def _either_check(size: tuple[int, int], **options: Any) -> None:
    if _is_ours.get():
        check_size(size)
    else:
        _pillows_check(size, **options)


Image._decompression_bomb_check = _either_check
