"""A JPEG with restart markers, such as HRIPCB's, cut into bands of rows that are JPEGs of their own."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from PIL import JpegImagePlugin

_BASELINE_FRAME, _RESTART_INTERVAL = b"\xff\xc0", b"\xff\xdd\x00\x04"
_END = b"\xff\xd9"
_LAST_RESTART, _RESTARTS = re.compile(b"\xff\xd7"), 8  # they count from 0 to 7, so a band can only begin after a 7
_BLOCK = 8
_CONTEXT = 2  # rows: where colour is stored at half the height, it is smoothed across them


class Band(NamedTuple):
    top: int
    height: int
    is_wanted: bool
    jpeg: bytes


def bands_of(image: JpegImagePlugin.JpegImageFile, data: bytes, rows: Sequence[tuple[int, int]]) -> Iterator[Band]:
    """Those that hold these spans of rows, and those between them. Nothing, if the file cannot be cut."""
    assert image.fp
    (width, height), header = image.size, data[: image.fp.tell()]
    frame = _BASELINE_FRAME + (8 + 3 * image.layers).to_bytes(2) + b"\x08" + height.to_bytes(2) + width.to_bytes(2)
    before, has_frame, after = header.rpartition(frame)
    interval = int.from_bytes(header.rpartition(_RESTART_INTERVAL)[2][:2]) if _RESTART_INTERVAL in header else 0
    across, down = (_BLOCK * max(layer[axis] for layer in image.layer) for axis in (1, 2))
    units_a_row = math.ceil(width / across)
    if not has_frame or not interval or (image.layers == 1 and across * down > _BLOCK**2):
        return
    rows_a_step = math.lcm(_RESTARTS * interval, units_a_row) // units_a_row
    step, marks_a_step = rows_a_step * down, rows_a_step * units_a_row // (_RESTARTS * interval)
    end = data.rfind(_END)
    starts = [len(header), *(mark.end() for mark in _LAST_RESTART.finditer(data, len(header), end))][::marks_a_step]
    if len(starts) != math.ceil(height / step):
        return
    starts.append(end + len(_END))

    def is_wanted(at: int) -> bool:
        return any(top - _CONTEXT < (at + 1) * step and bottom + _CONTEXT > at * step for top, bottom in rows)

    for wanted, run in groupby(range(len(starts) - 1), is_wanted):
        first, last = (steps := list(run))[0], steps[-1]
        own = min((last + 1) * step, height) - first * step
        scan = memoryview(data)[starts[first] : starts[last + 1] - 2]
        jpeg = b"".join((before, frame[:5], own.to_bytes(2), frame[7:], after, scan, _END))
        yield Band(first * step, own, wanted, jpeg)
