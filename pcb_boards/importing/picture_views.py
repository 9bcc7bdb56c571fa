"""Ellipses about a picture's middle, one of which shows the same in a picture and in its turned or stretched copy."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

_USUAL_SIZES, _USUAL_SHARE = 4, 0.05
_SIMILAR_AXES = 0.03
_FLAT_LEVELS, _RINGING = 8, 0.25  # JPEG changes a flat colour by this much, or by this share of the contrast beside it

Size = tuple[int, int]


class View(NamedTuple):
    """Takes u, v in the unit circle to x = across u, y = shear u + down v in a picture that spans -1 to 1."""

    across: float
    down: float
    shear: float = 0
    share: float = 1  # of the unturned picture that the square around the circle covers

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.across, 0], [self.shear, self.down]])


def usual_sizes(sizes: Sequence[Size]) -> tuple[Size, ...]:
    """The common ones, which a copy may have had before it was stretched or given room."""
    return tuple(size for size, count in Counter(sizes).most_common(_USUAL_SIZES) if count >= _USUAL_SHARE * len(sizes))


def views_of(thumbnail: np.ndarray, size: Size, usual: tuple[Size, ...]) -> list[View]:
    side = len(thumbnail)
    middle = thumbnail[side // 4 : -side // 4, side // 4 : -side // 4]
    with_corners = [View(math.sqrt(2), math.sqrt(2), share=2)] if cv2.meanStdDev(middle)[1].max() < 1 else []
    return [*views_by_size(size, usual), *with_corners, *_within_fill(thumbnail)]


def outside_fill(thumbnail: np.ndarray) -> np.ndarray | None:
    """How far each pixel is from the colour that fills the corners of a turned picture; None if they differ."""
    channels = thumbnail[:: len(thumbnail) - 1, :: len(thumbnail) - 1].reshape(4, 3).T.tolist()
    fill = [sum(corners) / 4 for corners in channels]
    ringing = max(_FLAT_LEVELS, _RINGING * math.dist(fill, cv2.mean(thumbnail)[:3]))
    if any(max(corners) - min(corners) > ringing for corners in channels):
        return None
    red, green, blue = cv2.split(cv2.absdiff(thumbnail, (*fill, 0)))  # type: ignore[call-overload]
    distances = np.maximum(np.maximum(red, green), blue)
    return distances * (distances > ringing)


@lru_cache(maxsize=4096)
def views_by_size(size: Size, usual: tuple[Size, ...]) -> list[View]:
    def circle(original: Size, canvas: Size) -> View:
        across, down = (round(min(original) / side, 3) for side in canvas)
        return View(across, down, share=min(original) / max(original))

    # The first outlasts any stretch, and the second a turn on the same canvas.
    views = [View(1, 1), *(circle(each, each) for each in (size, *usual))]
    views += [circle(each, size) for each in usual if min(size) > min(each) and max(size) <= math.hypot(*each) + 2]
    return [
        view for at, view in enumerate(views) if all(math.dist(view[:2], v[:2]) > _SIMILAR_AXES for v in views[:at])
    ]


def _within_fill(thumbnail: np.ndarray) -> list[View]:
    """The view of a picture that was turned on a larger canvas."""
    side = len(thumbnail)
    if (distances := outside_fill(thumbnail)) is None:
        return []
    on_edges = np.count_nonzero(distances[:: side - 1]) + np.count_nonzero(distances[:, :: side - 1])
    if on_edges > 2 * side or np.count_nonzero(distances) < side**2 / 4:
        return []
    pixels = cv2.findNonZero((distances > np.median(distances[distances > 0]) / 2).view(np.uint8))
    moments = cv2.moments(cv2.convexHull(pixels))
    if moments["m00"] < side**2 / 5:
        return []
    # Any parallelogram is a square, once its second moments are those of one.
    xx, xy, yy = (12 * moments[name] / moments["m00"] / side**2 for name in ("mu20", "mu11", "mu02"))
    return [View(math.sqrt(xx), math.sqrt(yy - xy**2 / xx), xy / math.sqrt(xx))]
