"""Bring a photo to its template's light, with corrections too smooth to hide a defect."""

import cv2
import numpy as np

from pcb_baseline.inspection.alignment import NotInspected
from pcb_baseline.inspection.geometry import blur, size_of
from pcb_baseline.inspection.template import Template, light_map

_SMOOTHNESS = 1 / 24  # of the longer side: the least distance over which light may change
_MOST_GAIN = 4.0
_MID_TONE = 160  # pads may clip, but nothing darker than this
_MOST_BURNT_OUT = 0.02  # of the board's area
_MOST_TINT = 1.5  # between the gains of two channels
_MOST_HAZE = 12  # grey levels by which the black level may vary across the board


def match_light(photo: np.ndarray, template: Template) -> tuple[np.ndarray, np.ndarray]:
    """The corrected photo, and the template with its highlights clipped where the photo's were."""
    measured = light_map(photo)
    if np.percentile(np.abs(measured - template.light)[template.lit_board > 0], 98) < 2:
        return photo, template.pixels
    burnt_out = (photo[::8, ::8] >= 250) & (template.pixels[::8, ::8] < _MID_TONE)
    if not template.two_tone and burnt_out[template.board[::8, ::8] > 0].any(axis=1).mean() > _MOST_BURNT_OUT:
        raise NotInspected("the photo is overexposed, so that copper and bare board may look alike")
    gain, offset = _fit(measured, template.light, template.lit_board)
    black = -offset / gain
    white = np.minimum(255 - black, 255) * gain
    if np.median(gain) > _MOST_GAIN:
        raise NotInspected("the photo is too dark beside the template")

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
    # Detail of a middling size: light changes what is coarser, and focus what is finer.
    details = (cv2.blur(each, (3, 3)) - cv2.blur(each, (7, 7)) for each in (photo, template))
    given, wanted = (cv2.meanStdDev(detail, mask=mask)[1].ravel() for detail in details)
    contrast = (wanted + 0.05) / (given + 0.05)
    contrast = contrast.clip(np.median(contrast) / _MOST_TINT, np.median(contrast) * _MOST_TINT)
    level = np.array(cv2.mean(template, mask)[:3]) - contrast * cv2.mean(photo, mask)[:3]
    return contrast.astype(np.float32), level.astype(np.float32)
