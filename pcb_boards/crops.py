"""The one crop-and-resize that the dataset, training, prediction and inspection share."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

CROP_SIZE = 64
SURROUNDINGS = 2.25  # box widths that are kept around each defect


def crop(pixels: np.ndarray, box: Sequence[float], size: int = CROP_SIZE) -> np.ndarray:
    """Cut `box` (x0, y0, x1, y1) out of H x W x 3 pixels and resize it to size x size x 3.

    The resize is Pillow's bilinear one, as in a stock `pipeline`. A box that reaches past the picture repeats its edge.
    """
    x0, y0, x1, y1 = pixel_box(box)
    height, width = pixels.shape[:2]
    if x0 >= 0 and y0 >= 0 and x1 <= width and y1 <= height:
        cut = pixels[y0:y1, x0:x1]
    else:
        cut = pixels[np.ix_(np.arange(y0, y1).clip(0, height - 1), np.arange(x0, x1).clip(0, width - 1))]
    return np.asarray(Image.fromarray(cut).resize((size, size), Image.Resampling.BILINEAR))


def pixel_box(box: Sequence[float]) -> tuple[int, int, int, int]:
    """The nearest box of whole pixels, at least one pixel wide and high."""
    x0, y0, x1, y1 = (round(float(edge)) for edge in box)
    return x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)


def scale_box(box: Sequence[float], factor: float) -> tuple[float, float, float, float]:
    """The box with the same centre and `factor` times the width and height."""
    x0, y0, x1, y1 = box
    grow_x, grow_y = (x1 - x0) * (factor - 1) / 2, (y1 - y0) * (factor - 1) / 2
    return x0 - grow_x, y0 - grow_y, x1 + grow_x, y1 + grow_y
