"""Laying patches on each other as well as any turn, stretch and shift can. Points run from -1 to 1 across a patch.

This is Lucas and Kanade's method, with a free brightness and contrast. OpenCV's takes only one pair at a time.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pcb_boards.importing.defect_patches import SIDE, grey
from pcb_boards.likeness import correlation

_POINTS, _STEPS, _LARGEST_STEP, _DAMPING = 16, 6, 0.15, 1e-3
_BLUR, _MARGIN = 0.9, 4 / SIDE  # in pixels, and in points: near an edge the blur differs
_ALL_BLUR, _MORE_BLUR = 1.05, 1.5  # with that of shrinking and sampling, and of a copy to mix in
_LEAST_SHOWN = 0.3


def grid(side: int) -> np.ndarray:
    """2 x N points."""
    along = (2 * np.arange(side, dtype=np.float32) + 1) / side - 1
    return np.reshape(np.meshgrid(along, along), (2, -1))


_GRID = np.vstack([(1 - _MARGIN) * grid(_POINTS), np.ones(_POINTS**2, np.float32)])


class Aligned(NamedTuple):
    warps: np.ndarray
    correlations: np.ndarray
    misfits: np.ndarray  # what the correlation lacks, over how much detail there is: any two plain edges correlate


def align(patches: np.ndarray, bounds: np.ndarray, warps: np.ndarray) -> Aligned:
    """`patches` are 2 x N, for an N of some hundreds at most.

    `bounds` are N x 2 boxes, in which each patch shows its picture. `warps` are N x 2 x 3, from first to second.
    """
    one, other = (cv2.GaussianBlur(each.reshape(-1, SIDE, 3).astype(np.float32), (5, 5), _BLUR) for each in patches)
    # The patch that is enlarged on the other is the more blurred for it.
    zooms = np.sqrt(abs(np.linalg.det(warps[..., :2]))).clip(0.5, 2).astype(np.float32)
    one, other = (_softened(each, zoom) for each, zoom in ((one, 1 / zooms), (other, zooms)))
    warps, points = warps.astype(np.float32), np.broadcast_to(_GRID, (len(warps), *_GRID.shape))
    starts, ends = np.split(bounds.clip(-1, 1)[..., None], 2, axis=2)

    def is_shown(side: int, places: np.ndarray) -> np.ndarray:
        within = (places >= starts[:, side] + _MARGIN) & (places <= ends[:, side] - _MARGIN)
        return within[:, 0] & within[:, 1]

    shown, tones, other_tones = is_shown(0, points[:, :2]) & is_shown(1, warps @ points), grey(one), grey(other)
    dx, dy = (_at(cv2.Sobel(tones, -1, *way, ksize=1, scale=SIDE / 4), points)[:, None] for way in ((1, 0), (0, 1)))
    tone = _at(tones, points)
    terms = np.hstack([dx * points, dy * points, tone[:, None], 128 * points[:, 2:]]) * shown[:, None]
    normal = (terms @ terms.mT).astype(float)
    damping = _DAMPING * np.trace(normal[:, :6, :6], axis1=1, axis2=2)[:, None, None] * np.diag([1] * 6 + [0] * 2)
    solver = np.linalg.inv(normal + damping + 10 * np.eye(8)).astype(np.float32) @ terms
    for _ in range(_STEPS):
        changes, gain, _ = np.split((solver @ _at(other_tones, warps @ points)[..., None])[..., 0], (6, 7), axis=1)
        steps = (changes * gain / (gain**2 + _DAMPING)).clip(-_LARGEST_STEP, _LARGEST_STEP)
        warps -= warps[..., :2] @ steps.reshape(-1, 2, 3)
    shown &= is_shown(1, warps @ points)
    correlations = correlation(_at(one, points), _at(other, warps @ points), shown=shown)
    correlations *= shown.mean(axis=1) >= _LEAST_SHOWN
    detail = (dx[:, 0].var(axis=1) + dy[:, 0].var(axis=1)) * (2 / SIDE) ** 2
    return Aligned(warps, correlations, (1 - correlations) * tone.var(axis=1) / (detail + 1e-3))


def _softened(stack: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Each patch about as blurred as if `_ALL_BLUR` were so many times as large."""
    change = (cv2.GaussianBlur(stack, (7, 7), _MORE_BLUR) - stack).reshape(len(factors), -1)
    return stack + (change * ((factors**2 - 1).clip(0) * _ALL_BLUR**2 / _MORE_BLUR**2)[:, None]).reshape(stack.shape)


def _at(stack: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each of the patches, which lie one below the other, at its own points."""
    x, y = ((points[:, axis] + 1) * (SIDE / 2) - 0.5 for axis in (0, 1))
    y = y.clip(0, SIDE - 1) + SIDE * np.arange(len(points), dtype=np.float32)[:, None]
    return cv2.remap(stack, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
