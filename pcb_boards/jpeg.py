"""JPEG through libjpeg-turbo, with damage reported and not painted grey."""

import re
from typing import NamedTuple

import numpy as np
import simplejpeg

MAGIC = b"\xff\xd8"
_END = b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff[\xc0-\xfe]")
_BASELINE, _RESTARTS, _SCAN, _APP1 = 0xC0, 0xDD, 0xDA, 0xE1
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}

_LOST_DATA = re.compile(r"premature end|bad \w+ code|instead of RST|before marker 0xd[0-7]", re.IGNORECASE)
_UNREAD_DATA = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_MOST_PADDING = 64
_CONTEXT_ROWS = 32  # colour is smoothed across rows of blocks, so the last ones differ from a whole decode's
_WIPED = bytes(256)
_WORTH_STOPPING = 1_000_000  # pixels


class Layout(NamedTuple):
    size: tuple[int, int]
    exif: bytes
    height_at: int
    scan_at: int
    top_down: bool  # one plain scan, so that its top can be decoded alone


def layout(data: bytes) -> Layout:
    """Walk the segments before the pixels. Refuses a file that is cut off."""
    exif, height_at, top_down, at = b"", 0, True, 2
    while found := _SEGMENT.search(data, at):
        kind, body = data[found.start() + 1], found.end() + 2
        at = found.end() + int.from_bytes(data[found.end() : body])
        if kind == _APP1 and not exif and data.startswith(b"Exif\0\0", body):
            exif = data[body:at]
        elif kind in _FRAMES:
            height_at, top_down = body + 1, top_down and kind == _BASELINE
        elif kind == _RESTARTS:
            top_down = False
        elif kind == _SCAN and height_at and data.rfind(_END, at) >= 0:
            height, width = divmod(int.from_bytes(data[height_at : height_at + 4]), 1 << 16)
            return Layout((width, height), exif, height_at, at, top_down and data[body] == data[height_at + 4])
        elif kind == _SCAN:
            break
    raise ValueError("the JPEG is truncated")


def decode(data: bytes, found: Layout, rows: int | None = None) -> np.ndarray | None:
    """RGB pixels as stored, at least down to `rows`. None for a rare kind of JPEG, which Pillow may still read."""
    width, height = found.size
    top_only = rows is not None and rows + _CONTEXT_ROWS < height and _can_stop_early(data, found)
    if rows is not None and top_only:
        height, view = rows + _CONTEXT_ROWS, memoryview(data)
        data = b"".join((view[: found.height_at], height.to_bytes(2), view[found.height_at + 2 :]))
    if data[found.height_at + 4] not in (1, 3):  # CMYK
        return None
    pixels = np.empty((height, width, 3), np.uint8)
    try:
        simplejpeg.decode_jpeg(data, buffer=pixels)
    except ValueError as error:
        unread = _UNREAD_DATA.search(str(error))  # said only after the last row is written
        if _LOST_DATA.search(str(error)) or (unread and not top_only and not _is_padding(data, int(unread[1]))):
            raise
        if not unread:
            return None
    return pixels[:rows] if top_only else pixels


def _can_stop_early(data: bytes, found: Layout) -> bool:
    """libjpeg notices a wiped stretch only at the bottom, so suspect files, and cheap ones, are decoded whole."""
    width, height = found.size
    return found.top_down and width * height >= _WORTH_STOPPING and data.find(_WIPED, found.scan_at) < 0


def _is_padding(data: bytes, unread: int) -> bool:
    """Cameras pad the end of a frame. Anything else left over means that the decoder lost its place."""
    end = data.rfind(_END)
    return unread <= _MOST_PADDING or len(set(data[end - _MOST_PADDING : end])) == 1
