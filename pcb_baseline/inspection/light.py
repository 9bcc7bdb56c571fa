"""Bring a photo to its template's light, with corrections too smooth to hide a defect."""

import cv2
import numpy as np

from .alignment import NotInspected
from .geometry import blur, size_of
from .template import Template, light_map

_SMOOTHNESS = 1 / 24  # of the longer side: the least distance over which light may change
_MOST_GAIN = 4.0
_MOST_TINT = 1.8  # between the gains of two channels
_MOST_HAZE = 12  # grey levels by which the black level may vary across the board


def match_light(photo: np.ndarray, template: Template) -> tuple[np.ndarray, np.ndarray]:
    """The corrected photo, and the template with its highlights clipped where the photo's were."""
    measured = light_map(photo)
    gain, offset = _fit(measured, template.light, template.lit_board)
    if np.abs(measured * (gain - 1) + offset).max() < 2 and np.abs(gain - 1).max() < 0.03:
        return photo, template.pixels
    by_channel = np.median(gain, axis=(0, 1))
    if not 1 / _MOST_GAIN < np.median(by_channel) < _MOST_GAIN:
        raise NotInspected(f"the photo is too {'dark' if by_channel.mean() > 1 else 'bright'} beside the template")

    # Whole-number fields keep the three passes over the photo in OpenCV's fast 8-bit code.
    def spread(field: np.ndarray) -> np.ndarray:
        levels = np.clip(field + 0.5, 0, 255).astype(np.uint8)
        return cv2.resize(levels, size_of(photo), interpolation=cv2.INTER_LINEAR)

    step = float(gain.max()) / 255
    black = -offset / gain
    lowered = cv2.addWeighted(photo, 1, spread(black + 128), -1, 128)
    white = np.minimum(255 - black, 255) * gain
    return cv2.multiply(lowered, spread(gain / step), scale=step), cv2.min(template.pixels, spread(white))


def _fit(photo: np.ndarray, template: np.ndarray, board: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Smooth fields with `photo * gain + offset` near the template, leaving out the places that still disagree."""
    sigma = _SMOOTHNESS * max(photo.shape)
    weights, lamp = board, np.ones_like(board)
    contrast, level = np.ones(3, np.float32), np.zeros(3, np.float32)
    for _ in range(4):
        wanted, given = (template - level).sum(axis=2), photo @ contrast * lamp
        lamp = lamp * (blur(weights * wanted, sigma) + 0.5) / (blur(weights * given, sigma) + 0.5)
        lamp = np.clip(lamp, 0.1, 10)
        lit = photo * lamp[..., None]
        contrast, level = _tone(lit, template, weights)
        residual = template - lit * contrast - level
        error = np.abs(residual).max(axis=2)
        weights = board * (error <= 2 + 3 * np.median(error[board > 0]))
    haze = blur(residual * weights[..., None], sigma) / (blur(weights, sigma)[..., None] + 0.01)
    return lamp[..., None] * contrast, level + np.clip(haze, -_MOST_HAZE, _MOST_HAZE)


def _tone(photo: np.ndarray, template: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each channel, the contrast and level that give the photo the template's mean and spread."""
    mask = weights.astype(np.uint8)
    (mean, spread), (wanted_mean, wanted_spread) = (cv2.meanStdDev(each, mask=mask) for each in (photo, template))
    contrast = np.clip((wanted_spread + 1) / (spread + 1), 1 / _MOST_TINT, _MOST_TINT)
    return contrast.ravel().astype(np.float32), (wanted_mean - contrast * mean).ravel().astype(np.float32)
