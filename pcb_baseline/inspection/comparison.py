"""Compare a photo with its template, or say why that cannot be done."""

from dataclasses import dataclass

import cv2
import numpy as np

from .alignment import NotInspected
from .geometry import blur, corners, halve, size_of, square, strongest_channel
from .light import match_light
from .template import TILE, Template, is_two_tone
from .warp import Warp

_SMOOTHING = 1.0  # pixels: differences are averaged over about the smallest defect
_BLURS = (0.0, 0.45, 0.6, 0.8, 1.0, 1.25, 1.5, 1.8, 2.2, 2.7)  # the last one is too much
_NOISE_MARGIN = 6.5  # standard deviations: a million pixels of noise stay below it
_MOST_NOISE = 2.0  # times the template's own threshold
_SLACK = 10  # pixels of the board's edge that a photo may lack, beyond the rim
_MOST_DIFFERENT = 0.1  # of the board's area


@dataclass(frozen=True)
class Comparison:
    """All pictures have the template's working size."""

    photo: np.ndarray  # aligned, in the template's light
    template: np.ndarray  # as sharp as the photo
    strength: np.ndarray  # float32: how much they differ, in thresholds
    warp: Warp  # to the photo at the working size


def compare(full_photo: np.ndarray, template: Template) -> Comparison:
    _check_usable(full_photo, template)
    small = halve(full_photo, template.halvings)
    warp = template.aligner.locate(small)
    _check_whole(warp, size_of(small), template)
    photo, expected = warp.pull(small, outside=template.pixels), template.pixels
    if not (template.two_tone and is_two_tone(small)):
        photo, expected = match_light(photo, template)
    photo, expected, softness = _match_sharpness(photo, expected, template)

    noise = _noise(photo, expected, template)
    if _NOISE_MARGIN * noise > _MOST_NOISE * template.threshold:
        raise NotInspected("the photo is too noisy, or too unlike the template in colour, to show a small defect")
    # Blur flattens a small defect, so the threshold follows it down as far as the noise allows.
    threshold = max(template.threshold / (1 + 0.15 * softness**2), _NOISE_MARGIN * noise)
    strength = _excess(photo, expected, template) * np.float32(1 / threshold)
    different = np.count_nonzero(strength > 1) / cv2.countNonZero(template.board)
    if different > _MOST_DIFFERENT:
        raise NotInspected(
            f"{different:.0%} of the board differs from the template: it is the wrong template, or the board is hidden"
        )
    return Comparison(photo, expected, strength, warp)


def _check_usable(photo: np.ndarray, template: Template) -> None:
    if min(size_of(photo)) * 8 < min(template.size) << template.halvings or min(size_of(photo)) < 32:
        raise NotInspected(f"the photo is too small to show the board: {photo.shape[1]} x {photo.shape[0]} pixels")
    if np.ptp(photo[::4, ::4], axis=(0, 1)).max() < 8:
        raise NotInspected("the photo is blank")


def _check_whole(warp: Warp, size: tuple[int, int], template: Template) -> None:
    outline, slack = warp(template.outline).astype(np.float32), _SLACK >> template.halvings
    if (outline >= -slack).all() and (outline <= np.add(size, slack)).all():
        return
    shown = cv2.intersectConvexConvex(outline, corners((0, 0, *size)).astype(np.float32))[0] / cv2.contourArea(outline)
    raise NotInspected(f"the photo shows only part of the board ({min(shown, 0.99):.0%} of the template)")


def _match_sharpness(
    photo: np.ndarray, expected: np.ndarray, template: Template
) -> tuple[np.ndarray, np.ndarray, float]:
    """Blur the sharper of the two until they agree best. Also returns the blur that the photo had."""
    ours, theirs = (
        cv2.cvtColor(_tiles(pixels, template.busy_places), cv2.COLOR_RGB2GRAY) for pixels in (photo, expected)
    )
    # Both are smoothed first, or blurring the photo would win just by removing its noise.
    ours, theirs = blur(ours, 1), blur(theirs, 1)
    softer = [cv2.norm(ours, blur(theirs, sigma), cv2.NORM_L1) for sigma in _BLURS]
    best = int(np.argmin(softer))
    if best == len(_BLURS) - 1:
        raise NotInspected("the photo is too blurred, or has too few pixels, to show a small defect")
    if best:
        return photo, blur(expected, _BLURS[best]), _BLURS[best]
    sharper = [cv2.norm(blur(ours, sigma), theirs, cv2.NORM_L1) for sigma in _BLURS[:-3]]
    return blur(photo, _BLURS[int(np.argmin(sharper))]), expected, 0.0


def _tiles(pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.hstack([pixels[y : y + TILE, x : x + TILE] for x, y in places]).astype(np.float32)


def _noise(photo: np.ndarray, expected: np.ndarray, template: Template) -> float:
    """The standard deviation of the smoothed difference where the template is plain, in its noisiest channel."""
    ours, theirs = (_tiles(pixels, template.plain_places) for pixels in (photo, expected))
    difference = np.abs(blur(ours - theirs, _SMOOTHING))
    return float(np.percentile(difference[::2, ::2].reshape(-1, 3), 80, axis=0).max()) / 1.28


def _excess(photo: np.ndarray, expected: np.ndarray, template: Template) -> np.ndarray:
    """How far each pixel lies outside what the template allows nearby, in grey levels: edges never coincide exactly."""
    low, high = cv2.erode(expected, square(1)), cv2.dilate(expected, square(1))
    if template.two_tone:
        # A thin track is as good as absent from `low`, so the template must also be found in the photo.
        above = cv2.max(cv2.subtract(photo, high), cv2.subtract(cv2.erode(photo, square(1)), expected))
        below = cv2.max(cv2.subtract(low, photo), cv2.subtract(expected, cv2.dilate(photo, square(1))))
    else:
        above = cv2.subtract(photo, cv2.addWeighted(high, 0.515, expected, 0.515, 0))
        below = cv2.subtract(cv2.addWeighted(low, 0.485, expected, 0.485, 0), photo)
    # Noise lies above and below by turns and cancels; a defect does not.
    excess = strongest_channel(cv2.absdiff(blur(above, _SMOOTHING), blur(below, _SMOOTHING)))
    return cv2.bitwise_and(excess, template.board).astype(np.float32)
