"""What a photo's copies share, however they were saved, resized, mirrored, turned by quarters or recoloured."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from pcb_boards.pixels import Turn
from pcb_boards.records import Box

TURNS = tuple(Turn(*flags) for flags in product((False, True), repeat=3))  # the first changes nothing
_EDGE_PIXELS = 1.5  # rounding, and tools that count from 1, move a box's edge this far
_RIDGE = 0.01  # squared grey levels
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_CHANNELS = np.ones(3, np.float32)


def places_of(boxes: Sequence[Box] | np.ndarray, size: Sequence[int] | np.ndarray) -> np.ndarray:
    """N x 4: the boxes in fractions of their picture."""
    return np.asarray(boxes) / np.asarray(size)[..., (0, 1, 0, 1)]


def tolerance_of(size: Sequence[int] | np.ndarray) -> np.ndarray:
    """How far a place in a picture of this size may be from the true one."""
    return _EDGE_PIXELS / np.min(size, axis=-1)


def have_one_shape(sizes: np.ndarray) -> np.ndarray:
    """For ... x 2 pictures x 2 sides: whether one may be the other, scaled and perhaps turned."""
    short, long = np.sort(sizes).T
    return abs(short[0] * long[1] - short[1] * long[0]) <= _EDGE_PIXELS * long.max(axis=0)


def turned_places(places: np.ndarray, turn: Turn) -> np.ndarray:
    edges, mirrored = _edges_after(turn)
    return np.where(mirrored, 1 - places[..., edges], places[..., edges])


@cache
def _edges_after(turn: Turn) -> tuple[np.ndarray, np.ndarray]:
    """Which of x0, y0, x1, y1 each edge comes from, and whether it is mirrored."""
    mirrored = np.array([turn.mirror_x, turn.mirror_y] * 2)
    order = [1, 0, 3, 2] if turn.swap else [0, 1, 2, 3]
    return ((np.arange(4) + 2 * mirrored) % 4)[order], mirrored[order]


def turned_pictures(pictures: np.ndarray, turn: Turn) -> np.ndarray:
    """N x H x W, perhaps with channels."""
    pictures = pictures[:, :: -1 if turn.mirror_y else 1, :: -1 if turn.mirror_x else 1]
    return pictures.swapaxes(1, 2) if turn.swap else pictures


def thumbnail(pixels: np.ndarray, side: int) -> np.ndarray:
    """Grey, with mean 0 and length 1, so that the product of two is their correlation. A flat picture gives zeros."""
    import cv2

    grey = cv2.resize(pixels.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA) @ _CHANNELS
    grey -= grey.sum() / grey.size
    return grey / length if (length := math.sqrt(np.vdot(grey, grey))) > side else grey * 0


def correlation(
    one: np.ndarray, other: np.ndarray, lights: np.ndarray | None = None, shown: np.ndarray | None = None
) -> np.ndarray:
    """Of either picture's grey with the best quadratic function of the other's colours. Both are ... x N x 3.

    `lights` are K x N patterns by which the other's brightness may be changed too. `shown` is ... x N, and says
    which points count.
    """
    count, unknowns = one.shape[-2], 6 if lights is None else 6 + len(lights)
    terms = np.empty((*one.shape[:-2], 2 * unknowns + 1, count))
    terms[..., -1, :] = 1
    for start, colours in ((0, one.mT), (unknowns, other.mT)):
        own = terms[..., start : start + unknowns, :]
        own[..., :3, :] = colours
        np.square(own[..., :3, :], out=own[..., 3:6, :])
        if lights is not None:
            own[..., 6:, :] = colours.mean(axis=-2, keepdims=True) * lights
    if shown is not None:
        terms *= shown[..., None, :]
        count = np.maximum(shown.sum(axis=-1), 2 * unknowns)
    sums = terms @ terms.mT / np.reshape(count, (*np.shape(count), 1, 1))
    spreads = sums[..., :-1, :-1] - sums[..., :-1, -1:] * sums[..., -1:, :-1]
    first, second = slice(unknowns), slice(unknowns, None)
    own = np.array([spreads[..., first, first], spreads[..., second, second]])
    with_grey = np.array([spreads[..., first, second], spreads[..., second, first]])[..., :3].sum(axis=-1) / 3
    greys = own[::-1, ..., :3, :3].sum(axis=(-2, -1)) / 9
    weights = np.linalg.solve(own + _RIDGE * np.eye(unknowns), with_grey[..., None])[..., 0]
    shares = 1 - (1 - np.vecdot(weights, with_grey) / np.maximum(greys, 1)) * count / (count - unknowns)
    return np.sqrt(np.max(shares, axis=0, where=greys >= 1, initial=0))  # two flat pictures prove nothing
