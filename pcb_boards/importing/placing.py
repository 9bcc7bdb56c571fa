"""Drawn shapes put on their upright photo, in whole pixels."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcb_boards.formats.annotation import Annotation, Drawn, Raster
from pcb_boards.images import Header
from pcb_boards.importing.summary import Summary
from pcb_boards.pixels import UPRIGHT, upright
from pcb_boards.records import Box, Outline, Shape

_LEAST_OVERFLOWS, _LEAST_OVERFLOW_SHARE = 2, 0.1


def place_shapes(
    annotation: Annotation, header: Header, summary: Summary, *, ignores_exif: bool = False
) -> tuple[Shape, ...] | None:
    """The defects; None if the photo cannot be used. `ignores_exif` says so of the tool that drew them."""
    if annotation.tags and not annotation.shapes:
        if len(annotation.tags) == 1:
            return (Shape(annotation.tags[0], (0, 0, *header.size)),)
        summary.refuse(
            annotation.name, "a crop has several classes", f"{annotation.target}: {', '.join(annotation.tags)}"
        )
        return None
    canvas = _Canvas(annotation, header, ignores_exif)
    if annotation.shapes and (fault := canvas.fault()):
        summary.refuse(annotation.name, *fault)
        return None
    defects = [(position, drawn) for position, drawn in enumerate(annotation.shapes, 1) if not drawn.ignored]
    shapes = []
    for position, drawn in defects:
        whole, shape = canvas.place(drawn)
        if shape:
            summary.count("Boxes cut back to their photo's edge", shape.box != whole)
            shapes.append(shape)
        else:
            reason = "has no area" if whole[0] == whole[2] or whole[1] == whole[3] else "lies outside its photo"
            detail = f"{drawn.label}, shape {position} of {annotation.target or annotation.recorded}"
            summary.leave_out(annotation.name, f"a shape {reason}", detail)
    if defects and not shapes:
        leave_out_unusable(annotation, summary)
        return None
    return tuple(shapes)


def place_ignored(annotation: Annotation, header: Header, *, ignores_exif: bool = False) -> tuple[Shape, ...]:
    """The areas that are neither a defect nor background."""
    canvas = _Canvas(annotation, header, ignores_exif)
    return tuple(shape for drawn in annotation.shapes if drawn.ignored and (shape := canvas.place(drawn)[1]))


def leave_out_unusable(annotation: Annotation, summary: Summary) -> None:
    summary.leave_out(annotation.name, "no usable shape, and so not a good board either", annotation.target)


def shows_exif_ignored(annotation: Annotation, header: Header) -> bool:
    """Whether it states the size that a photo has before its quarter turn."""
    return header.turn.swap and _stated_size(annotation) == header.size[::-1] != header.size


def hold_corners(described: Sequence[tuple[Annotation, Header]]) -> bool:
    """Whether boxes that should be x, y, width and height often run off their photos, but all fit as two corners."""
    boxes = overflows = 0
    for annotation, header in described:
        width, height = _stated_size(annotation) or header.size
        for drawn in annotation.shapes if annotation.sized_boxes else ():
            if drawn.points or drawn.raster:
                return False
            (x0, y0), (x1, y1) = drawn.box
            if not (x0 < x1 - x0 <= width + 1 and y0 < y1 - y0 <= height + 1):
                return False
            boxes, overflows = boxes + 1, overflows + (x1 > width + 2 or y1 > height + 2)
    return overflows >= max(_LEAST_OVERFLOWS, _LEAST_OVERFLOW_SHARE * boxes)


def as_corners(annotation: Annotation) -> Annotation:
    if not annotation.sized_boxes:
        return annotation
    shapes = (
        replace(s, box=((x0, y0), (x1 - x0, y1 - y0))) for s in annotation.shapes for (x0, y0), (x1, y1) in [s.box]
    )
    return replace(annotation, shapes=tuple(shapes))


class _Canvas:
    """The way from an annotation's coordinates to the upright photo's."""

    def __init__(self, annotation: Annotation, header: Header, ignores_exif: bool) -> None:
        self._annotation, self._size = annotation, header.size
        # A mirror or a half turn leaves no trace in the size, so only the tool's other photos can tell.
        as_stored = shows_exif_ignored(annotation, header) or (ignores_exif and not header.turn.swap)
        self._turn = header.turn if as_stored and not annotation.fractions else UPRIGHT

    def fault(self) -> tuple[str, str] | None:
        annotation, (width, height) = self._annotation, self._size
        stated = _stated_size(annotation)
        if stated and stated != self._size and not self._turn.swap:
            sizes = (
                f"drawn on {stated[0]} x {stated[1]}, but {annotation.recorded or 'the photo'} is {width} x {height}"
            )
            return "its size is not its photo's, so the boxes may miss", sizes
        values = [value for drawn in annotation.shapes for point in drawn.extent for value in point]
        if not annotation.fractions and max(values, default=0) < 2 < min(self._size) and any(v % 1 for v in values):
            return "its boxes are fractions where pixels are due", "save them in pixels, or as YOLO"
        return None

    def place(self, drawn: Drawn) -> tuple[Box, Shape | None]:
        """The shape's whole box, and what of it is on the photo."""
        extent, points = self._moved(drawn.extent), self._moved(drawn.points)
        (x0, x1), (y0, y1) = _span([x for x, _ in extent]), _span([y for _, y in extent])
        box = max(x0, 0), max(y0, 0), min(x1, self._size[0]), min(y1, self._size[1])
        if box[0] >= box[2] or box[1] >= box[3]:
            return (x0, y0, x1, y1), None
        mask = self._mask(drawn.raster, box) if drawn.raster else None
        if mask is not None and not mask.any():
            return self.place(replace(drawn, box=())) if drawn.box else ((x0, y0, x1, y1), None)
        return (x0, y0, x1, y1), Shape(drawn.label, box, points if len(points) > 2 else None, mask)

    def _moved(self, points: Outline) -> Outline:
        (width, height), turn = self._size, self._turn
        if self._annotation.fractions:
            return tuple((round(x * width, 3), round(y * height, 3)) for x, y in points)
        if turn == UPRIGHT:
            return points
        width, height = (height, width) if turn.swap else (width, height)
        mirrored = [(width - x if turn.mirror_x else x, height - y if turn.mirror_y else y) for x, y in points]
        return tuple((y, x) if turn.swap else (x, y) for x, y in mirrored)

    def _mask(self, raster: Raster, box: Box) -> np.ndarray:
        pixels = upright(raster.pixels.view(np.uint8), self._turn).view(bool)
        x, y = (int(min(values)) for values in zip(*self._moved(raster.box), strict=True))
        mask = np.zeros((box[3] - box[1], box[2] - box[0]), bool)
        part = pixels[max(box[1] - y, 0) : max(box[3] - y, 0), max(box[0] - x, 0) : max(box[2] - x, 0)]
        mask[max(y - box[1], 0) :, max(x - box[0], 0) :][: part.shape[0], : part.shape[1]] = part
        return mask


def _stated_size(annotation: Annotation) -> tuple[int, int] | None:
    return annotation.size and (round(annotation.size[0]), round(annotation.size[1]))


def _span(values: list[float]) -> tuple[int, int]:
    """The nearest pixel edges, with halves going outwards. Whatever has any extent keeps at least one pixel."""
    low, high = min(values, default=0), max(values, default=0)
    if low == high:
        return 0, 0
    start, stop = math.ceil(low - 0.5), math.floor(high + 0.5)
    return (start, stop) if start < stop else (math.floor(low), math.floor(low) + 1)
