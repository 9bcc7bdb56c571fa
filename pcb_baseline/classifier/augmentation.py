"""Training crops, cut afresh from each defect's surroundings at every step.

All draws come from torch's CPU generator, whose state a checkpoint holds.
"""

import math

import cv2
import numpy as np
import torch

from pcb_boards.crops import CROP_SIZE

SURROUNDINGS = 2.25  # box widths that are kept around each defect
SURROUNDINGS_SIZE = round(SURROUNDINGS * CROP_SIZE)

_ZOOM = (0.65, 1.55)
_STRETCH = 0.15
_SHIFT, _MOST_SHIFT = 0.07, 0.5  # in boxes; at most, the defect's centre stays in the crop
_PAST_OFFSETS = 1.5  # crops that cut their defect are the hard ones, so they should not be rare
_TILTED_SHARE = 0.5
_POOR_SHARE, _BLUR, _NOISE = 0.15, 1.5, 6  # as from a worse camera; in pixels and grey levels
_CONTRAST, _GAIN, _CHANNEL_GAIN, _CHANNEL_MIX, _LEVEL = 0.4, 0.3, 0.1, 0.3, 0.03


def random_crops(surroundings: list[np.ndarray], offsets: np.ndarray) -> torch.Tensor:
    """N x 3 x 64 x 64 floats in 0..255, from the surroundings of N boxes.

    `offsets`, N x 2, is how far the dataset itself may move each box, in its widths and heights.
    """
    flags, side = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (CROP_SIZE, CROP_SIZE)
    crops = [
        cv2.warpAffine(pixels, placement, side, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        for pixels, placement in zip(surroundings, _placements(offsets), strict=True)
    ]
    poor = int(_POOR_SHARE * len(crops))  # batches are shuffled, so the first few are as good as any
    for pixels, blur in zip(crops[:poor], (_BLUR * (1 - torch.rand(poor))).tolist(), strict=True):
        cv2.GaussianBlur(pixels, (5, 5), blur, pixels)
    batch = torch.from_numpy(np.stack(crops)).float()
    batch[:poor].addcmul_(torch.randn_like(batch[:poor]), _spread(_NOISE, poor, 1, 1, 1))
    return _recolour(batch).permute(0, 3, 1, 2)


def _placements(offsets: np.ndarray) -> np.ndarray:
    """N x 2 x 3 maps from a crop's pixels to those of its surroundings."""
    count = len(offsets)
    zoom = math.sqrt(_ZOOM[0] * _ZOOM[1]) * _spread(math.log(_ZOOM[1] / _ZOOM[0]) / 2, count, 1).exp()
    scale = zoom * (_spread(_STRETCH, count, 1) * torch.tensor([1, -1])).exp()
    quarters = torch.randint(4, (count,)) + (torch.rand(count) < _TILTED_SHARE) * _spread(0.5, count)
    cos, sin, mirror = (quarters * math.pi / 2).cos(), (quarters * math.pi / 2).sin(), _spread(1, count).sign()
    linear = scale[:, :, None] * torch.stack([cos * mirror, -sin, sin * mirror, cos], 1).view(count, 2, 2)
    reach = (_PAST_OFFSETS * torch.from_numpy(offsets) + _SHIFT).clamp(max=_MOST_SHIFT)
    centre = (SURROUNDINGS_SIZE - 1) / 2 + CROP_SIZE * reach * _spread(1, count, 2)
    corner = centre - linear.sum(2) * (CROP_SIZE - 1) / 2
    return torch.cat([linear, corner[:, :, None]], 2).numpy()


def _recolour(crops: torch.Tensor) -> torch.Tensor:
    """Another contrast, brightness and tint for each of N x H x W x 3 crops."""
    count, pixels = len(crops), crops.flatten(1, 2)
    mean = pixels.mean(1, keepdim=True)
    gain = (_spread(_GAIN, count, 1, 1) + _spread(_CHANNEL_GAIN, count, 1, 3)).exp()
    mix = (torch.eye(3) + _spread(_CHANNEL_MIX, count, 3, 3)) * _spread(_CONTRAST, count, 1, 1).exp() * gain
    level = mean * gain + 255 * _spread(_LEVEL, count, 1, 3) - mean @ mix
    return torch.baddbmm(level, pixels, mix).clamp_(0, 255).view_as(crops)


def _spread(most: float, *shape: int) -> torch.Tensor:
    return torch.empty(shape).uniform_(-most, most)
