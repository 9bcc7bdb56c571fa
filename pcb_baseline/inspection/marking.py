"""The first reference of a design: one photo, with its board marked out."""

from collections.abc import Sequence

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import Box, above, grow, halve, size_of, times, whole_pixels, window
from pcb_baseline.inspection.outline import find_board
from pcb_baseline.inspection.panels import without_neighbours
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.template import Template, is_scan, working_halvings

Region = Box | np.ndarray  # of a photo: a box, or a mask of its size

_SURROUNDINGS = 16  # working pixels that are kept around the board


def first_reference(
    photo: np.ndarray,
    name: str,
    board: Region | None = None,
    ignore: Sequence[Region] = (),
    light_copper: bool | None = None,
) -> Reference:
    """Raises NotInspected for a photo that cannot be a template."""
    scanned = is_scan(photo)
    if board is not None:
        mask = _mask(board, photo)
    else:  # a scan's white is bare board as well as table
        mask = np.full(photo.shape[:2], 255, np.uint8) if scanned else without_neighbours(photo, find_board(photo))
    ignored = np.zeros_like(mask)
    for region in ignore:
        ignored |= _mask(region, photo)
    x, y, width, height = cv2.boundingRect(mask)
    halvings = working_halvings((width, height), scanned)
    small, mask, ignored = (halve(each, halvings) for each in (photo, mask, ignored))
    box = whole_pixels(grow(times((x, y, x + width, y + height), 0.5**halvings), _SURROUNDINGS), size_of(small))
    pixels, mask, ignored = (window(box, each).copy() for each in (small, mask // 255 * 255, above(ignored, 0)))
    template = Template(pixels, mask, halvings, ignored, light_copper)
    return Reference(name, template, size_of(small), box[:2], template.outline)


def _mask(region: Region, photo: np.ndarray) -> np.ndarray:
    width, height = size_of(photo)
    if isinstance(region, np.ndarray):
        if size_of(region) != (width, height):
            raise ValueError(
                "a mask is {} x {}, but the first photo is {} x {}".format(*size_of(region), width, height)
            )
        if not region.any():
            raise ValueError("a mask is black all over; white marks the place")
        return (region > 0).astype(np.uint8) * 255
    x0, y0, x1, y1 = region
    if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
        raise ValueError(
            f"{x0:g},{y0:g},{x1:g},{y1:g} is no box x0,y0,x1,y1 within the first photo, {width} x {height}"
        )
    mask = np.zeros((height, width), np.uint8)
    window(region, mask)[:] = 255
    return mask
