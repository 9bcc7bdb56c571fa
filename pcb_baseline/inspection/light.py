"""Bring a photo to its template's light, with corrections too smooth to hide a defect."""

import cv2
import numpy as np

from .alignment import NotInspected
from .geometry import blur, size_of
from .template import Template, light_map

_SMOOTHNESS = 1 / 24  # of the longer side: the least distance over which light may change
_MOST_GAIN = 4.0
_LEAST_HEADROOM = 1.4  # times the board's dark tone: what must fit below the photo's white
_MOST_TINT = 1.5  # between the gains of two channels
_MOST_HAZE = 12  # grey levels by which the black level may vary across the board


def match_light(photo: np.ndarray, template: Template) -> tuple[np.ndarray, np.ndarray]:
    """The corrected photo, and the template with its highlights clipped where the photo's were."""
    measured = light_map(photo)
    if np.percentile(np.abs(measured - template.light)[template.lit_board > 0], 98) < 2:
        return photo, template.pixels
    gain, offset = _fit(measured, template.light, template.lit_board)
    black = -offset / gain
    white = np.minimum(255 - black, 255) * gain
    if np.median(gain) > _MOST_GAIN:
        raise NotInspected("the photo is too dark beside the template")
    if np.mean((white < _LEAST_HEADROOM * np.minimum(template.tones[0], 128)).any(axis=2) * template.lit_board) > 0.01:
        raise NotInspected("the photo is overexposed, so that copper and bare board look alike")

    # Whole-number fields keep the three passes over the photo in OpenCV's fast 8-bit code.
    def spread(field: np.ndarray) -> np.ndarray:
        levels = np.clip(field + 0.5, 0, 255).astype(np.uint8)
        return cv2.resize(levels, size_of(photo), interpolation=cv2.INTER_LINEAR)

    step = float(gain.max()) / 255
    lowered = cv2.addWeighted(photo, 1, spread(black + 128), -1, 128)
    return cv2.multiply(lowered, spread(gain / step), scale=step), cv2.min(template.pixels, spread(white))


def _fit(photo: np.ndarray, template: np.ndarray, board: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Smooth fields with `photo * gain + offset` near the template, leaving out the places that still disagree."""
    sigma = _SMOOTHNESS * max(photo.shape)
    weights, lamp = board, np.ones_like(board)
    wanted = template.sum(axis=2)
    for _ in range(6):
        lit = photo * lamp[..., None]
        contrast, level = _tone(lit, template, weights)
        residual = template - lit * contrast - level
        error = np.abs(residual).sum(axis=2)
        weights = board * (error <= 4 + 4 * np.median(error[board > 0]))
        lamp *= (blur(weights * (wanted - level.sum()), sigma) + 0.5) / (blur(weights * (lit @ contrast), sigma) + 0.5)
        lamp = lamp.clip(0.1, 10)
    gain = lamp[..., None] * contrast
    haze = blur((template - photo * gain - level) * weights[..., None], sigma) / (
        blur(weights, sigma)[..., None] + 0.01
    )
    return gain, level + haze.clip(-_MOST_HAZE, _MOST_HAZE)


def _tone(photo: np.ndarray, template: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each channel, the contrast that gives the photo the template's detail, and the level that gives its mean."""
    mask = weights.astype(np.uint8)
    given, wanted = (cv2.meanStdDev(each - cv2.blur(each, (5, 5)), mask=mask)[1].ravel() for each in (photo, template))
    contrast = (wanted + 0.05) / (given + 0.05)
    contrast = contrast.clip(np.median(contrast) / _MOST_TINT, np.median(contrast) * _MOST_TINT)
    level = np.array(cv2.mean(template, mask)[:3]) - contrast * cv2.mean(photo, mask)[:3]
    return contrast.astype(np.float32), level.astype(np.float32)
