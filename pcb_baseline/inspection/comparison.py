"""Compare a photo with its template, or say why that cannot be done."""

from dataclasses import dataclass

import cv2
import numpy as np

from pcb_baseline.inspection.alignment import NotInspected
from pcb_baseline.inspection.difference import strength_map
from pcb_baseline.inspection.geometry import blur, corners, grey, halve, size_of, square
from pcb_baseline.inspection.light import match_light
from pcb_baseline.inspection.template import TILE, Template, is_two_tone, tiles
from pcb_baseline.inspection.warp import Warp

_BLURS = (0.0, 0.45, 0.6, 0.8, 1.0, 1.2, 1.4, 1.65, 1.9, 2.2, 2.5)  # the last one is too much
_MOST_TEMPLATE_BLUR = 1.5
_MOST_CURVE = 24  # grey levels
_SLACK = 6  # pixels of the board's edge that a photo may lack, beyond the rim
_SCAN_SLACK = 16  # a scanner's tiles drift by up to this
_MOST_DIFFERENT = 0.1  # of the board's area


@dataclass(frozen=True)
class Comparison:
    """All pictures have the template's working size."""

    photo: np.ndarray  # aligned, in the template's light
    template: np.ndarray  # as sharp as the photo
    strength: np.ndarray  # float32: how much they differ, in thresholds
    warp: Warp  # to the photo at the working size


def compare(full_photo: np.ndarray, template: Template) -> Comparison:
    """Each correction could also hide a defect, so each has a limit, past which this raises NotInspected."""
    small = halve(full_photo, template.halvings if min(size_of(full_photo)) > 1 else 0)
    _check_usable(small, template)
    warp = template.aligner.locate(small)
    photo, expected = warp.pull(small, outside=template.pixels), template.pixels
    if not template.two_tone:
        _check_uncovered(photo, template)
    _check_whole(warp, size_of(small), template)
    if not (template.two_tone and is_two_tone(photo)):
        photo, expected = match_light(photo, template)
    photo, expected, softness = _match_sharpness(photo, expected, template)
    if not template.two_tone:
        expected = _match_tone(photo, expected, template)
    inspected = cv2.erode(template.board, square(int(1.5 * softness)))  # blur carries the surroundings further in
    strength = cv2.copyTo(strength_map(photo, expected, template, softness), inspected)
    different = np.count_nonzero(strength > 1) / cv2.countNonZero(template.board)
    if different > _MOST_DIFFERENT:
        raise NotInspected(
            f"{different:.0%} of the board differs from the template: it is the wrong template, or the board is hidden"
        )
    return Comparison(photo, expected, strength, warp)


def _check_usable(photo: np.ndarray, template: Template) -> None:
    darkest, lightest, *_ = cv2.minMaxLoc(grey(photo))
    if lightest - darkest < 8:
        raise NotInspected("the photo is blank")
    if photo.size < template.pixels.size / 25 or min(size_of(photo)) < TILE:
        raise NotInspected("the photo has too few pixels to show the board")


def _check_whole(warp: Warp, size: tuple[int, int], template: Template) -> None:
    outline = warp(template.outline).astype(np.float32)
    slack = (_SCAN_SLACK if template.two_tone else _SLACK) >> template.halvings
    if (outline >= -slack).all() and (outline <= np.add(size, slack)).all():
        return
    shown = cv2.intersectConvexConvex(outline, corners((0, 0, *size)).astype(np.float32))[0] / cv2.contourArea(outline)
    raise NotInspected(f"the photo shows only part of the board ({min(shown, 0.99):.0%} of the template)")


def _check_uncovered(photo: np.ndarray, template: Template) -> None:
    """Refuse a photo that has lost the template's pattern in many places, as under a hand or a reflection."""
    ours, theirs = (_inner(tiles(pixels, template.busy_places)[..., 1]) for pixels in (photo, template.pixels))
    ours, theirs = (each - each.mean(axis=(1, 2), keepdims=True) for each in (ours, theirs))
    patterned = theirs.std(axis=(1, 2)) > template.threshold
    likeness = (ours * theirs).sum(axis=(1, 2)) / np.sqrt((ours**2).sum(axis=(1, 2)) * (theirs**2).sum(axis=(1, 2)) + 1)
    if np.count_nonzero(patterned & (likeness < 0.4)) > max(4, _MOST_DIFFERENT * np.count_nonzero(patterned)):
        raise NotInspected(
            "the photo shows only part of the board: the rest is hidden, out of focus, or of another design"
        )


def _match_sharpness(
    photo: np.ndarray, expected: np.ndarray, template: Template
) -> tuple[np.ndarray, np.ndarray, float]:
    """Blur the sharper of the two until they agree best. Also returns that blur."""
    # Both are smoothed first, or blurring the photo would win just by removing its noise.
    ours, theirs = (blur(grey(tiles(pixels, template.busy_places)), 1) for pixels in (photo, expected))

    def best_blur(sharp: np.ndarray, soft: np.ndarray) -> float:
        return min(_BLURS, key=lambda sigma: np.abs(_inner(blur(sharp, sigma) - soft)).sum())

    softness = best_blur(theirs, ours)
    if softness == _BLURS[-1]:
        raise NotInspected("the photo is too blurred, or has too few pixels, to show a small defect")
    if softness:
        return photo, blur(expected, softness), softness
    softness = best_blur(ours, theirs)
    if softness > _MOST_TEMPLATE_BLUR:
        raise NotInspected("the template is too blurred, beside this photo, to show a small defect")
    return blur(photo, softness), expected, softness


def _inner(stacked: np.ndarray) -> np.ndarray:
    """Each tile without its margin, where blurring has mixed it with the next."""
    return stacked.reshape(-1, TILE, TILE)[:, 6:-6, 6:-6]


def _match_tone(photo: np.ndarray, expected: np.ndarray, template: Template) -> np.ndarray:
    """The template with the slight curve that another exposure or gamma puts on each channel."""
    ours, theirs = (tiles(pixels, template.busy_places)[::3, ::3].reshape(-1, 3) for pixels in (photo, expected))
    levels = np.arange(256)
    curves = []
    for given, change in zip(theirs.T, (ours - theirs).T, strict=True):
        usual = np.abs(change) <= _MOST_CURVE
        terms = np.vander(given[usual] / 255, 3)
        curve = np.linalg.solve(terms.T @ terms + 0.01 * np.eye(3), terms.T @ change[usual])
        curves.append(
            np.polyval(curve, np.clip(levels, given.min(), given.max()) / 255).clip(-_MOST_CURVE, _MOST_CURVE)
        )
    if np.abs(curves).max() < 2:
        return expected
    return cv2.LUT(expected, np.clip(np.dstack(curves) + levels[:, None] + 0.5, 0, 255).astype(np.uint8))
