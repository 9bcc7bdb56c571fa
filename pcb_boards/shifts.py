"""The other captures of the config `shifted`. Scores are compared across releases, so none of this may change.

Each acts on the crop, so that it is equally hard on photos of any resolution.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import Image

_DIM_GAIN = 0.35
_GLARE_PEAK, _GLARE_WIDTH = 0.5, 0.3  # the way to white, and the standard deviation in crop sides
_BLUR = 1.5 / 64  # standard deviation, in crop sides
_NOISE = 12  # standard deviation, in grey levels
_JPEG_QUALITY = 20


class Cut(NamedTuple):
    pixels: np.ndarray  # a square RGB crop
    box_size: tuple[int, int]  # its width and height in the photo
    seed: int


class Shift(NamedTuple):
    change: Callable[[Cut], np.ndarray] = lambda cut: cut.pixels
    box_scale: float = 1.0


def _mixed(matrix: np.ndarray, cut: Cut) -> np.ndarray:
    import cv2

    return cv2.transform(cut.pixels, matrix)


def _hue(degrees: int) -> Shift:
    """A turn about the grey axis, which changes the solder mask and leaves tin and silkscreen as they are."""
    weights = (1 + 2 * np.cos(np.radians(degrees + 120 * (np.arange(3) - np.arange(3)[:, None])))) / 3
    return Shift(partial(_mixed, weights.round(6)))


def _glare(cut: Cut) -> np.ndarray:
    share = _window(_spot(len(cut.pixels)), cut)
    return (cut.pixels + share * (255 - cut.pixels) + 0.5).astype(np.uint8)


def _noise(cut: Cut) -> np.ndarray:
    return (cut.pixels + _window(_noise_field(len(cut.pixels)), cut)).clip(0, 255).astype(np.uint8)


def _blur(cut: Cut) -> np.ndarray:
    import cv2

    sigma = _BLUR * len(cut.pixels)
    kernel = cv2.getGaussianKernel(2 * math.ceil(3 * sigma) + 1, sigma, cv2.CV_32F)
    return cv2.sepFilter2D(cut.pixels, -1, kernel, kernel)  # GaussianBlur is several times slower on small pictures


def _jpeg(cut: Cut) -> np.ndarray:
    return simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(cut.pixels, _JPEG_QUALITY, colorsubsampling="420"))


def _half_resolution(cut: Cut) -> np.ndarray:
    """Half of what the crop really has: a small box was enlarged, and a large one reduced."""
    side = len(cut.pixels)
    width, height = (math.ceil(min(length, side) / 2) for length in cut.box_size)
    small = Image.fromarray(cut.pixels).resize((width, height), Image.Resampling.BOX)
    return np.asarray(small.resize((side, side), Image.Resampling.BILINEAR))


def _window(field: np.ndarray, cut: Cut) -> np.ndarray:
    """The part of a field, twice the crop's size, that the seed picks."""
    side = len(cut.pixels)
    y, x = divmod(cut.seed % side**2, side)
    return field[y : y + side, x : x + side]


@cache
def _spot(side: int) -> np.ndarray:
    profile = np.exp(-(((np.arange(2 * side) - side) / (_GLARE_WIDTH * side)) ** 2) / 2)
    return np.dstack([_GLARE_PEAK * np.outer(profile, profile)] * 3).astype(np.float32)


@cache
def _noise_field(side: int) -> np.ndarray:
    # numpy promises that RandomState, unlike Generator, gives the same numbers in every release.
    return np.random.RandomState(0).normal(0, _NOISE, (2 * side, 2 * side, 3)).round().astype(np.int16)


SHIFTS = {
    "hue_120": _hue(120),
    "hue_240": _hue(240),
    "hue_300": _hue(300),
    "grey": Shift(partial(_mixed, np.array([[0.299, 0.587, 0.114]] * 3))),
    "dim": Shift(partial(_mixed, _DIM_GAIN * np.eye(3))),
    "glare": Shift(_glare),
    "blur": Shift(_blur),
    "noise": Shift(_noise),
    "jpeg": Shift(_jpeg),
    "half_resolution": Shift(_half_resolution),
    "tight_box": Shift(box_scale=0.75),
    "loose_box": Shift(box_scale=1.5),
}
