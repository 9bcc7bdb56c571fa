"""Small pictures of a place on a photo, with boxes around what was drawn and what was called."""

import io
import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from pcb_boards.crops import crop
from pcb_boards.images import BadImage, read_image
from pcb_boards.records import ImageFile
from pcb_boards.workers import map_photos

_log = logging.getLogger(__name__)

DRAWN, CALLED = "#00e1ff", "#ff28dc"  # colours that boards do not have; report.css has them for the legend
_CONTEXT = 3  # a picture's side, in sides of its box
_LEAST_SPAN = 64  # pixels of the photo
_LINES_A_SIDE = 72

Box = Sequence[float] | np.ndarray  # x0, y0, x1, y1


class CloseUp(NamedTuple):
    photo: ImageFile
    boxes: list[tuple[Box, str]]  # with their colours; the picture is around the first
    size: Sequence[int] | None = None  # the width and height that the boxes were drawn at, if not the photo's


def cut_close_ups(close_ups: Sequence[CloseUp], side: int) -> list[bytes | None]:
    """JPEGs of side x side pixels, or None where the photo cannot be read. Each photo is read once."""
    on_photo = defaultdict(list)
    for place, close_up in enumerate(close_ups):
        on_photo[close_up.photo.name].append(place)

    def cut(places: list[int]) -> dict[int, bytes]:
        try:
            pixels = read_image(close_ups[places[0]].photo)
        except BadImage as error:
            _log.warning(f"The report has no pictures of {error}.")
            return {}
        return {place: _marked_crop(pixels, close_ups[place], side) for place in places}

    jpegs = {place: jpeg for each in map_photos(cut, list(on_photo.values())) for place, jpeg in each.items()}
    return list(map(jpegs.get, range(len(close_ups))))


def _marked_crop(pixels: np.ndarray, close_up: CloseUp, side: int) -> bytes:
    size = np.array(pixels.shape[1::-1])
    boxes = np.array([box for box, _ in close_up.boxes]) * np.tile(size / (close_up.size or size), 2)
    start, end = np.split(boxes[0], 2)
    span = round(min(max(_CONTEXT * (end - start).max(), _LEAST_SPAN), size.max()))
    corner = ((start + end - span) / 2).clip(np.minimum(size - span, 0), np.maximum(size - span, 0)).round()
    picture = Image.fromarray(crop(pixels, [*corner, *(corner + span)], side))
    line = side // _LINES_A_SIDE
    outside = line * np.array([-1, -1, 1, 1])  # so that the line hides nothing in its box
    edges = ((boxes - np.tile(corner, 2)) * side / span + outside).clip(-side, 2 * side)
    for own, (_, colour) in zip(edges.tolist(), close_up.boxes, strict=True):
        ImageDraw.Draw(picture).rectangle(own, outline=colour, width=line)
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=85, subsampling=0, optimize=True)
    return encoded.getvalue()
