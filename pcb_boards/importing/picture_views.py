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


_WITH_CORNERS = View(math.sqrt(2), math.sqrt(2), share=2)  # for a picture that is blank in the middle


def usual_sizes(sizes: Sequence[Size]) -> tuple[Size, ...]:
    """The common ones, which a copy may have had before it was stretched or given room."""
    return tuple(size for size, count in Counter(sizes).most_common(_USUAL_SIZES) if count >= _USUAL_SHARE * len(sizes))


def views_of(thumbnails: np.ndarray, sizes: Sequence[Size], usual: tuple[Size, ...]) -> list[list[View]]:
    """For each of N x side x side x 3."""
    views, side = [list(views_by_size(size, usual)) for size in sizes], thumbnails.shape[1]
    middles = thumbnails[:, side // 4 : -side // 4, side // 4 : -side // 4, 1].reshape(len(thumbnails), -1)
    for at in np.flatnonzero(np.ptp(middles, axis=1) <= _FLAT_LEVELS):
        views[at].append(_WITH_CORNERS)
    fills, ringing = _fills(thumbnails)

    def filled(depth: int) -> np.ndarray:
        """N x 4: the share of fill along each side, this far in."""
        lines = [depth, -1 - depth]
        sides = np.hstack([thumbnails[:, lines, ::2], thumbnails[:, ::2, lines].swapaxes(1, 2)])
        off = abs(sides - fills[:, None, None]) > ringing[:, None, None, None]
        return 1 - (off[..., 0] | off[..., 1] | off[..., 2]).mean(axis=2)

    for at in np.flatnonzero((filled(0).mean(axis=1) >= 0.5) & (filled(side // 8).max(axis=1) < 1)):
        views[at] += _within_fill(thumbnails[at], fills[at], ringing[at])
    return views


def unfilled(thumbnail: np.ndarray) -> np.ndarray:
    """255 for all but the fill in the corners of a turned picture."""
    (fill,), (ringing,) = _fills(thumbnail[None])
    blank = np.zeros(thumbnail.shape[:2], np.uint8)
    if ringing < 0 or (points := cv2.findNonZero(_distances(thumbnail, fill, ringing))) is None:
        return ~blank
    return cv2.erode(cv2.fillConvexPoly(blank, cv2.convexHull(points), 255), np.ones((3, 3)))


def _fills(thumbnails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each one's colour in the corners, and how far JPEG may have changed it: -1 where the corners differ."""
    corners = thumbnails[:, :: thumbnails.shape[1] - 1, :: thumbnails.shape[1] - 1].reshape(-1, 4, 3)
    fills, means = corners.mean(axis=1), np.array([cv2.mean(thumbnail)[:3] for thumbnail in thumbnails])
    ringing = np.maximum(_FLAT_LEVELS, _RINGING * np.linalg.norm(fills - means, axis=1))
    return fills, np.where(np.ptp(corners, axis=1).max(axis=1) <= ringing, ringing, -1)


def _distances(thumbnail: np.ndarray, fill: np.ndarray, ringing: float) -> np.ndarray:
    red, green, blue = cv2.split(cv2.absdiff(thumbnail, (*fill, 0)))  # type: ignore[call-overload]
    distances = np.maximum(np.maximum(red, green), blue)
    return distances * (distances > int(ringing))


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


def _within_fill(thumbnail: np.ndarray, fill: np.ndarray, ringing: float) -> list[View]:
    """The view of a picture that was turned on a larger canvas, whose sides it just touches."""
    side, distances = len(thumbnail), _distances(thumbnail, fill, ringing)
    if not len(content := np.sort(distances[distances > 0], kind="stable")):
        return []
    pixels = cv2.findNonZero((distances > content[len(content) // 2] // 2).view(np.uint8))
    moments = cv2.moments(cv2.convexHull(pixels))
    if moments["m00"] < side**2 / 5:
        return []
    # Any parallelogram is a square, once its second moments are those of one.
    xx, xy, yy = (12 * moments[name] / moments["m00"] / side**2 for name in ("mu20", "mu11", "mu02"))
    return [View(math.sqrt(xx), math.sqrt(yy - xy**2 / xx), xy / math.sqrt(xx))]
