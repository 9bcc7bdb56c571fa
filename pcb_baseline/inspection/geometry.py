"""Sizes, homographies and boxes. A homography maps pixel centres, as OpenCV's do; a box runs along pixel edges."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

Box = tuple[float, float, float, float]
Move = Callable[[np.ndarray], np.ndarray]  # N x 2 points to N x 2 points


def size_of(pixels: np.ndarray) -> tuple[int, int]:
    return pixels.shape[1], pixels.shape[0]


def halve(pixels: np.ndarray, halvings: int = 1) -> np.ndarray:
    """Average 2x2 blocks. An odd last row or column is dropped, so that the scale is exact."""
    for _ in range(halvings):
        height, width = (side // 2 for side in pixels.shape[:2])
        pixels = cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return pixels


def halvings(size: tuple[int, int], most_pixels: float, least_side: int = 1) -> int:
    """How often to halve a picture until it has no more than so many pixels, as far as its shorter side allows."""
    wanted = int(np.ceil(np.log2(size[0] * size[1] / most_pixels) / 2))
    return max(0, min(wanted, int(np.log2(min(size) / least_side))))


def shifting(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def sample(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The values at N points, interpolated; past the picture, those of its edge."""
    last = np.array(size_of(values)) - 1
    points = points.clip(0, last)
    start = points.astype(int)
    (x0, y0), (x1, y1) = start.T, np.minimum(start + 1, last).T
    across, down = (points - start).T.reshape(2, -1, *[1] * (values.ndim - 2))
    upper, lower = (values[y, x0] * (1 - across) + values[y, x1] * across for y in (y0, y1))
    return upper + (lower - upper) * down


def scaling(factor: float) -> np.ndarray:
    shift = (factor - 1) / 2
    return np.array([[factor, 0, shift], [0, factor, shift], [0, 0, 1]])


def rescaled(matrix: np.ndarray, factor: float) -> np.ndarray:
    """The same homography between two pictures that are both `factor` times as large."""
    return scaling(factor) @ matrix @ scaling(1 / factor)


def move_points(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(np.asarray(points, np.float64).reshape(-1, 1, 2), matrix).reshape(-1, 2)


def corners(box: Box) -> np.ndarray:
    x0, y0, x1, y1 = box
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], np.float64)


def move_box(box: Box, move: Move) -> Box:
    """The upright box around the moved one."""
    moved = move(corners(box) - 0.5) + 0.5
    (x0, y0), (x1, y1) = moved.min(axis=0).tolist(), moved.max(axis=0).tolist()
    return x0, y0, x1, y1


def grow(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def shifted(box: Box, by: Box) -> Box:
    """Each edge by its own distance."""
    return box[0] + by[0], box[1] + by[1], box[2] + by[2], box[3] + by[3]


def middle(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def longer_side(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1])


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def holds(box: Box, x: float, y: float) -> bool:
    return box[0] <= x < box[2] and box[1] <= y < box[3]


def touch(a: Box, b: Box) -> bool:
    return a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]


def union(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def times(box: Box, factor: float) -> Box:
    return box[0] * factor, box[1] * factor, box[2] * factor, box[3] * factor


def whole_pixels(box: Box, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """The nearest box of whole pixels that lies inside a picture and is not empty."""
    x0, y0 = (min(max(round(start), 0), side - 1) for start, side in zip(box[:2], size, strict=True))
    return x0, y0, min(max(round(box[2]), x0 + 1), size[0]), min(max(round(box[3]), y0 + 1), size[1])


def window(box: Box, pixels: np.ndarray) -> np.ndarray:
    """A view of the pixels in a box."""
    x0, y0, x1, y1 = whole_pixels(box, size_of(pixels))
    return pixels[y0:y1, x0:x1]


def blur(pixels: np.ndarray, sigma: float) -> np.ndarray:
    if sigma == 1:  # OpenCV's binomial kernel has this variance, and takes half the time
        return cv2.GaussianBlur(pixels, (5, 5), 0)
    return cv2.GaussianBlur(pixels, (0, 0), sigma) if sigma else pixels


def quantile(values: np.ndarray, share: float) -> Any:
    """Along the first axis, and always one of the values. On small arrays, ten times as fast as numpy's."""
    rank = round(share * (len(values) - 1))
    return np.partition(values, rank, axis=0)[rank]


def square(reach: int) -> np.ndarray:
    """The structuring element that reaches so many pixels each way."""
    return np.ones((2 * reach + 1,) * 2, np.uint8)


def grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def disc(reach: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)


def shrunk(pixels: np.ndarray, most_pixels: int) -> np.ndarray:
    """The picture with no more than about so many pixels."""
    while pixels.shape[0] * pixels.shape[1] > 4 * most_pixels and min(size_of(pixels)) > 1:
        pixels = halve(pixels)  # several times faster than any other factor
    factor = min(1.0, float(np.sqrt(most_pixels / (pixels.shape[0] * pixels.shape[1]))))
    size = [max(1, round(side * factor)) for side in size_of(pixels)]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def reduced(pixels: np.ndarray, factor: float) -> np.ndarray:
    if factor == 1:
        return pixels
    return cv2.resize(pixels, [max(1, round(side / factor)) for side in size_of(pixels)], interpolation=cv2.INTER_AREA)


def reduced_mask(mask: np.ndarray, factor: float) -> np.ndarray:
    """255 where all of the pixels were."""
    return above(reduced(mask, factor), 254)


def hull(mask: np.ndarray) -> np.ndarray:
    """The corners of the convex hull of a mask that is not empty, N x 2."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.convexHull(np.vstack(outlines)).reshape(-1, 2)


def hull_mask(mask: np.ndarray) -> np.ndarray:
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), hull(mask), (255,))


def above(values: np.ndarray, level: float) -> np.ndarray:
    """A mask of 0 and 255."""
    return (values > level).view(np.uint8) * np.uint8(255)


def patches_of(mask: np.ndarray, connectivity: int = 8) -> np.ndarray:
    """Each connected patch of a mask has a number from 1."""
    return cv2.connectedComponents(mask.astype(np.uint8), connectivity=connectivity)[1]


def morphed(mask: np.ndarray, operation: int, element: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(mask.astype(np.uint8), operation, element)
