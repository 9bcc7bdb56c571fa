"""The shapes that labelling tools draw, as outlines or pixels."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from PIL import Image, ImageDraw

from pcb_boards.formats.annotation import Drawn, Raster
from pcb_boards.limits import MAX_PIXELS
from pcb_boards.records import Outline

Point = tuple[float, float]

_LINE_WIDTH, _POINT_RADIUS = 10, 5  # as in LabelMe's own masks
_ELLIPSE_CORNERS = 64


def sized_box(x: float, y: float, width: float, height: float) -> Outline:
    return (x, y), (x + width, y + height)


def centred_box(x: float, y: float, width: float, height: float) -> Outline:
    return (x - width / 2, y - height / 2), (x + width / 2, y + height / 2)


def ellipse(x: float, y: float, radius_x: float, radius_y: float) -> Outline:
    angles = (math.tau * corner / _ELLIPSE_CORNERS for corner in range(_ELLIPSE_CORNERS))
    return tuple((round(x + radius_x * math.cos(a), 3), round(y + radius_y * math.sin(a), 3)) for a in angles)


def rotated(points: Outline, degrees: float, about: Point | None = None) -> Outline:
    """An outline or a box's two corners, turned clockwise about its centre or `about`."""
    if not degrees % 360:
        return points
    (x0, y0), (x1, y1) = bounds(points)
    centre = complex(*(about or ((x0 + x1) / 2, (y0 + y1) / 2)))
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    moved = (centre + (complex(*point) - centre) * turn for point in _as_outline(points))
    return tuple((round(point.real, 3), round(point.imag, 3)) for point in moved)


def bounds(points: Iterable[Point]) -> Outline:
    xs, ys = zip(*points, strict=True)
    return (min(xs), min(ys)), (max(xs), max(ys))


def line(points: Outline) -> Raster:
    canvas, x, y = _canvas(points, _LINE_WIDTH)
    ImageDraw.Draw(canvas).line([(px - x, py - y) for px, py in points], fill=1, width=_LINE_WIDTH)
    return trimmed(np.asarray(canvas), x, y)


def dots(points: Outline) -> Raster:
    canvas, x, y = _canvas(points, _LINE_WIDTH)
    for px, py in points:
        ImageDraw.Draw(canvas).circle((px - x, py - y), _POINT_RADIUS, fill=1)
    return trimmed(np.asarray(canvas), x, y)


def from_runs(runs: Sequence[int], width: int, height: int) -> tuple[np.ndarray, int]:
    """Runs of 0 and 1 in turn, row by row: the rows that have a 1, and the first of them."""
    if min(runs, default=0) < 0 or sum(runs) > width * height or width * height > MAX_PIXELS:
        raise ValueError(f"a run-length mask does not fit its size, {width} x {height}")
    lengths = np.array(runs[: len(runs) // 2 * 2], np.int64)
    if not lengths[1::2].any():
        return np.zeros((0, 0), bool), 0
    first_row, lengths[0] = divmod(runs[0], width)
    flat = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    return np.pad(flat, (0, -len(flat) % width)).reshape(-1, width), first_row


def trimmed(pixels: np.ndarray, x: int = 0, y: int = 0) -> Raster:
    """The part that is drawn on, of pixels whose top left corner is at x, y."""
    rows, columns = np.flatnonzero(pixels.any(axis=1)), np.flatnonzero(pixels.any(axis=0))
    if not rows.size:
        return Raster(x, y, 0, 0, b"")
    part = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return Raster(x + int(columns[0]), y + int(rows[0]), part.shape[1], part.shape[0], np.packbits(part).tobytes())


def joined(pieces: Sequence[Drawn]) -> Drawn:
    """One object of several pieces, with nothing drawn between them."""
    if len(pieces) == 1:
        return pieces[0]
    box = bounds(point for piece in pieces for point in piece.extent)
    canvas, x, y = _canvas(box, 1)
    draw = ImageDraw.Draw(canvas)
    for piece in pieces:
        if piece.raster:
            draw.bitmap((piece.raster.x - x, piece.raster.y - y), Image.fromarray(piece.raster.pixels), fill=1)
        else:
            draw.polygon([(px - x, py - y) for px, py in _as_outline(piece.points or piece.box)], fill=1)
    return Drawn(pieces[0].label, (), box, trimmed(np.asarray(canvas), x, y), pieces[0].ignored)


def grouped(shapes: Iterable[tuple[Hashable, Drawn]]) -> tuple[Drawn, ...]:
    """Shapes of one class and one group are one object. The group None is no group."""
    objects = defaultdict(list)
    for position, (group, shape) in enumerate(shapes):
        objects[position if group is None else (group, shape.label, shape.ignored)].append(shape)
    return tuple(map(joined, objects.values()))


def _as_outline(points: Outline) -> Outline:
    if len(points) > 2:
        return points
    (x0, y0), (x1, y1) = bounds(points)
    return (x0, y0), (x1, y0), (x1, y1), (x0, y1)


def _canvas(points: Outline, rim: int) -> tuple[Image.Image, int, int]:
    """A blank picture around the points, and where its top left corner lies."""
    (x0, y0), (x1, y1) = bounds(points)
    x, y = math.floor(x0) - rim, math.floor(y0) - rim
    width, height = math.ceil(x1) + rim - x, math.ceil(y1) + rim - y
    if width * height > MAX_PIXELS:
        raise ValueError(f"a shape of {width} x {height} is past the limit of {MAX_PIXELS:,} pixels")
    return Image.new("1", (width, height)), x, y
