"""Training crops, cut afresh from each defect's surroundings at every step."""

import math
from collections.abc import Collection
from functools import partial

import cv2
import numpy as np
import torch

from pcb_baseline.classifier.camera_effects import recapture
from pcb_baseline.results.classified import Cue
from pcb_boards.crops import CROP_SIZE, SURROUNDINGS

SURROUNDINGS_SIZE = round(SURROUNDINGS * CROP_SIZE)

_ZOOM = (0.6, 1.6)
_STRETCH = 0.15
_SHIFT, _MOST_SHIFT = 0.07, 0.5  # in boxes; at most, the defect's centre stays in the crop
_PAST_OFFSETS = 1.7  # crops that cut their defect are the hard ones, so they should not be rare
_TILTED_SHARE = 0.5
_TILT, _UPRIGHT_TILT = math.radians(45), math.radians(5)
_SHEAR, _BEND = 0.2, 4  # the second is a standard deviation, in pixels
_GRID = np.dstack(np.meshgrid(*[np.arange(CROP_SIZE, dtype=np.float32)] * 2))


def random_crops(
    surroundings: list[np.ndarray], offsets: np.ndarray, cues: Collection[Cue], *, distort: bool
) -> torch.Tensor:
    """N x 3 x 64 x 64 floats in 0..255, from the surroundings of N boxes. They keep their `cues`.

    `offsets`, N x 2, is how far the dataset itself may move each box, in its widths and heights.
    """
    random = np.random.default_rng(int(torch.randint(2**62, ())))  # a checkpoint holds the state of torch's generator
    placements = _placements(offsets, random, keep_direction="direction" in cues)
    cut = partial(_cut_distorted, random) if distort else _cut
    crops = np.stack([cut(pixels, placement) for pixels, placement in zip(surroundings, placements, strict=True)])
    recapture(crops, random, keep_colour="colour" in cues)
    return torch.from_numpy(crops).float().permute(0, 3, 1, 2)


def _cut(pixels: np.ndarray, placement: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, placement, (CROP_SIZE, CROP_SIZE), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _cut_distorted(random: np.random.Generator, pixels: np.ndarray, placement: np.ndarray) -> np.ndarray:
    """Sheared and smoothly bent."""
    knots = random.normal(0, random.uniform(0, _BEND), (4, 4, 2)).astype(np.float32)
    bend = cv2.resize(knots, (CROP_SIZE, CROP_SIZE), interpolation=cv2.INTER_CUBIC)
    shear = random.uniform(-_SHEAR, _SHEAR) * (_GRID[..., ::-1] - (CROP_SIZE - 1) / 2)
    across, down = cv2.split(cv2.transform(_GRID + bend + shear, placement))
    return cv2.remap(pixels, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _placements(offsets: np.ndarray, random: np.random.Generator, *, keep_direction: bool) -> np.ndarray:
    """N x 2 x 3 maps from a crop's pixels to those of its surroundings."""
    count = len(offsets)
    zoom = np.exp(random.uniform(math.log(_ZOOM[0]), math.log(_ZOOM[1]), (count, 1)))
    scale = zoom * np.exp(random.uniform(-_STRETCH, _STRETCH, (count, 1)) * [1, -1])
    tilt = (random.random(count) < _TILTED_SHARE) * random.uniform(-1, 1, count)
    if keep_direction:
        angle, mirror = _UPRIGHT_TILT * tilt, np.ones(count, np.int64)
    else:
        angle, mirror = _TILT * tilt + random.integers(4, size=count) * math.pi / 2, random.choice([-1, 1], count)
    cos, sin = np.cos(angle), np.sin(angle)
    linear = scale[:, :, None] * np.stack([cos * mirror, -sin, sin * mirror, cos], 1).reshape(count, 2, 2)
    reach = np.minimum(_PAST_OFFSETS * offsets + _SHIFT, _MOST_SHIFT)
    centre = (SURROUNDINGS_SIZE - 1) / 2 + CROP_SIZE * reach * random.uniform(-1, 1, (count, 2))
    corner = centre - linear.sum(2) * (CROP_SIZE - 1) / 2
    return np.concatenate([linear, corner[:, :, None]], 2)
