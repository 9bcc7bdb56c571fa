"""What the search for moved copies keeps of each picture: its defects as small patches, and a thumbnail."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate

import cv2
import numpy as np

from pcb_boards.crop_store import CropStore
from pcb_boards.images import BadImage, read_image
from pcb_boards.records import Box, Sample
from pcb_boards.storage.spool import Spool
from pcb_boards.surroundings import keep_surroundings
from pcb_boards.workers import map_photos

SIDE, THUMBNAIL = 32, 96  # pixels
_RIM = 1.5  # how many boxes a patch spans
_MOST_DEFECTS = 64  # of a picture: its largest
_SIMILAR_SHAPES = 1.15
_MOST_IN_MEMORY = 16 << 20  # bytes
_MEAN = np.full((1, 3), 1 / 3)  # no turn of the hue changes it


class Patches:
    """It decodes every picture. A damaged one stays blank, and is reported when its crops are cut."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        has_squares = any(width == height for width, height in (sample.size for sample in samples))
        windows = [list(_windows(sample, has_squares)) for sample in samples]
        starts = [0, *accumulate(map(len, windows))]
        firsts = [0, *accumulate(len(sample.shapes) for sample in samples)]
        # For each patch: its defect, counted through all pictures, and half its width and height in the picture.
        rows = [(first + at, *window) for first, own in zip(firsts, windows, strict=False) for at, window in own]
        table = np.array(rows, int).reshape(-1, 5)
        self.defects, self.halves = table[:, 0], ((table[:, 3:] - table[:, 1:3]) / 2).astype(np.float32)
        self.pixels = CropStore(len(rows), SIDE, _MOST_IN_MEMORY)
        self.thumbnails = CropStore(len(samples), THUMBNAIL, _MOST_IN_MEMORY)
        self.glances = np.empty((len(samples), THUMBNAIL // 2, THUMBNAIL // 2), np.uint8)  # grey, and in memory
        spool = Spool(_MOST_IN_MEMORY)

        def look(at: int) -> None:
            try:  # asking for rows lets it use the same memory each time
                pixels = read_image(samples[at].image, rows=[(0, samples[at].size[1])])
            except BadImage:
                pixels = np.zeros((*samples[at].size[::-1], 3), np.uint8)
            else:
                keep_surroundings(samples[at], pixels, spool)
            self.thumbnails[at] = thumbnail = shrunk(pixels, THUMBNAIL)
            self.glances[at] = grey(cv2.resize(thumbnail, None, fx=0.5, fy=0.5))
            if windows[at]:
                self.pixels[starts[at]] = np.array([shrunk(_cut(pixels, window), SIDE) for _, window in windows[at]])

        for _ in map_photos(look, range(len(samples)), "Looking for copies"):
            pass


def grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.transform(pixels, _MEAN)


def _windows(sample: Sample, has_squares: bool) -> Iterator[tuple[int, Box]]:
    """Each shape's windows, about its middle.

    A square one outlasts any turn, and one like the box any stretch. One like the picture outlasts the stretch to a
    square that exporters make before they turn it.
    """
    boxes = [(at, shape.box) for at, shape in enumerate(sample.shapes)]
    boxes.sort(key=lambda each: (each[1][0] - each[1][2]) * (each[1][3] - each[1][1]))
    for at, (x0, y0, x1, y1) in sorted(boxes[:_MOST_DEFECTS]):
        width, height, aspects = x1 - x0, y1 - y0, [1.0]
        for aspect in (width / height, sample.size[0] / sample.size[1])[: 1 + has_squares]:
            aspects += [aspect] * all(max(aspect / each, each / aspect) > _SIMILAR_SHAPES for each in aspects)
        for aspect in aspects:
            across = _RIM * math.sqrt(width * height * aspect)
            dx, dy = (round((max(side, 2) - own) / 2) for side, own in ((across, width), (across / aspect, height)))
            yield at, (x0 - dx, y0 - dy, x1 + dx, y1 + dy)


def _cut(pixels: np.ndarray, window: Box) -> np.ndarray:
    (x0, y0, x1, y1), (height, width) = window, pixels.shape[:2]
    part = pixels[max(y0, 0) : y1, max(x0, 0) : x1]
    if part.shape[:2] == (y1 - y0, x1 - x0):
        return part
    top, bottom, left, right = (max(beyond, 0) for beyond in (-y0, y1 - height, -x0, x1 - width))
    return cv2.copyMakeBorder(part, top, bottom, left, right, cv2.BORDER_REPLICATE)


def shrunk(pixels: np.ndarray, width: int, height: int | None = None) -> np.ndarray:
    """By halves, which is several times as quick as in one step. Square, unless it is given a height."""
    height = height or width
    factor = 4 if max(pixels.shape) > 5 * max(width, height) else 2
    pixels = cv2.resize(pixels, (factor * width, factor * height))
    while len(pixels) > height:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return pixels
