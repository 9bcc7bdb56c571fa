"""Refuse a photo in which the board's pattern is lost, or drowned in noise."""

import cv2
import numpy as np

from pcb_baseline.inspection.focus import busy_tiles, places_in_view
from pcb_baseline.inspection.geometry import blur, reduced, size_of
from pcb_baseline.inspection.light import Light
from pcb_baseline.inspection.template import TILE, Template, inner, tiles
from pcb_baseline.inspection.verdict import NotInspected
from pcb_baseline.inspection.warp import Warp

_MOST_LOST = 0.4  # of the template's pattern
_MOST_NOISE = 2.5  # times the least threshold, unless that is under 0.4 of the copper's contrast
NOISE_MARGIN = 6.5  # standard deviations: a million pixels of noise stay below it


def check_pattern(photo: np.ndarray, seen: np.ndarray, template: Template) -> None:
    """Refuse a photo that has lost much of the template's pattern. Less than that fails as damage."""
    if not _is_lost(*busy_tiles(photo, template.pixels, seen, template), template):
        return
    # Tall parts that lean are lost only to a close look.
    factor = min(2 * template.coarseness, min(template.size) / TILE)
    ours, theirs = (reduced(template.copper.tone(each), factor) for each in (photo, template.pixels))
    middles = (places_in_view(template.busy_places, seen) + TILE / 2) / factor
    places = (middles - TILE / 2).clip(0, np.subtract(size_of(ours), TILE)).astype(int)
    ours, theirs = (blur(tiles(each, places).astype(np.float32), 1) for each in (ours, theirs))
    if _is_lost(ours, theirs, template):
        raise NotInspected("much of the board's pattern is missing: it is hidden, out of focus, or of another design")


def _is_lost(photo: np.ndarray, expected: np.ndarray, template: Template) -> bool:
    ours, theirs = (each - each.mean(axis=(1, 2), keepdims=True) for each in map(inner, (photo, expected)))
    patterned = theirs.std(axis=(1, 2)) > min(template.threshold, 20)
    likeness = (ours * theirs).sum(axis=(1, 2)) / np.sqrt((ours**2).sum(axis=(1, 2)) * (theirs**2).sum(axis=(1, 2)) + 1)
    return bool(np.count_nonzero(patterned & (likeness < 0.2)) > max(4, _MOST_LOST * np.count_nonzero(patterned)))


def check_noise(small: np.ndarray, warp: Warp, light: Light | None, seen: np.ndarray, template: Template) -> None:
    """In the photo as it came: turning or shifting it smooths the pixels' noise, and would hide how much there is."""
    middles = warp(places_in_view(template.plain_places, seen) + TILE / 2)
    plain = np.vstack([cv2.getRectSubPix(small, (TILE, TILE), (x + 0.5, y + 0.5)) for x, y in middles.round().tolist()])
    plain = template.copper.tone(cv2.transform(plain, light.colours) if light else plain).astype(np.float32)
    after_smoothing = 0.32 * float(np.median(inner(plain - blur(plain, 1)).std(axis=(1, 2))))
    if NOISE_MARGIN * after_smoothing > max(_MOST_NOISE * template.threshold, 0.4 * template.copper.contrast):
        raise NotInspected("the photo is too noisy to show a small defect")
