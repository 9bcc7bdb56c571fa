"""Drawn shapes put on their upright photo, in whole pixels."""

import math

from pcb_boards.formats.annotation import Annotation
from pcb_boards.images import Header
from pcb_boards.importing.summary import Summary
from pcb_boards.records import Outline, Shape


def place_shapes(annotation: Annotation, header: Header, summary: Summary) -> tuple[Shape, ...] | None:
    """None if the photo cannot be used. No shapes at all means a good board."""
    width, height = header.size
    stated = annotation.size and (round(annotation.size[0]), round(annotation.size[1]))
    drawn_as_stored = header.turn.swap and stated == (height, width) != header.size
    if annotation.shapes and stated and stated != header.size and not drawn_as_stored:
        sizes = f"drawn on {stated[0]} x {stated[1]}, but {annotation.recorded or 'the photo'} is {width} x {height}"
        summary.refuse(annotation.name, "its size is not its photo's, so the boxes may miss", sizes)
        return None

    def on_photo(points: Outline) -> Outline:
        if annotation.fractions:
            return tuple((round(x * width, 3), round(y * height, 3)) for x, y in points)
        if drawn_as_stored:  # by a tool that ignores EXIF
            turn = header.turn
            return tuple((width - y if turn.mirror_y else y, height - x if turn.mirror_x else x) for x, y in points)
        return points

    shapes = []
    for position, drawn in enumerate(annotation.shapes, 1):
        points = on_photo(drawn.points)
        extent = on_photo(drawn.box) or points
        across, down = _span([x for x, _ in extent]), _span([y for _, y in extent])
        box = max(across[0], 0), max(down[0], 0), min(across[1], width), min(down[1], height)
        if box[0] < box[2] and box[1] < box[3]:
            summary.count("Boxes cut back to their photo's edge", box != (across[0], down[0], across[1], down[1]))
            shapes.append(Shape(drawn.label, box, points if len(points) > 2 else None))
        else:
            reason = "has no area" if across[0] == across[1] or down[0] == down[1] else "lies outside its photo"
            summary.leave_out(
                annotation.name, f"a shape {reason}", f"{drawn.label}, shape {position} of {annotation.target}"
            )
    if annotation.shapes and not shapes:
        summary.leave_out(annotation.name, "no usable shape, and so not a good board either", annotation.target)
        return None
    return tuple(shapes)


def _span(values: list[float]) -> tuple[int, int]:
    """The nearest pixel edges, with halves going outwards. Whatever has any extent keeps at least one pixel."""
    low, high = min(values, default=0), max(values, default=0)
    if low == high:
        return 0, 0
    start, stop = math.ceil(low - 0.5), math.floor(high + 0.5)
    return (start, stop) if start < stop else (math.floor(low), math.floor(low) + 1)
