"""How two aligned pictures differ at their edges: in sharpness, and in what no blur explains."""

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import blur
from pcb_baseline.inspection.template import Template, inner, tiles

BLURS = (0.0, 0.45, 0.6, 0.8, 1.0, 1.2, 1.4, 1.65, 1.9, 2.2, 2.5)  # the last one is too much


def places_in_view(places: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Of the corners of tiles, those that the photo shows; all, if it shows none."""
    shown = inner(tiles(seen, places)).min(axis=(1, 2)) > 0
    return places[shown] if shown.any() else places


def busy_tiles(
    photo: np.ndarray, expected: np.ndarray, seen: np.ndarray, template: Template
) -> tuple[np.ndarray, np.ndarray]:
    """Both are smoothed, or blurring the photo would win just by removing its noise."""
    places = places_in_view(template.busy_places, seen)
    ours, theirs = (blur(template.copper.tone(tiles(each, places)).astype(np.float32), 1) for each in (photo, expected))
    return ours, theirs


def best_blur(photo: np.ndarray, expected: np.ndarray) -> tuple[float, float]:
    """The blur that the template needs (below 0: the photo), and the roughness that it leaves in a typical tile."""
    # By each picture's own steepness: an edge that lies elsewhere, or has another contrast, is not a softer one.
    way = 1 if np.median(_steepness(expected) - _steepness(photo)) > 0 else -1
    soft, sharp = (photo, expected)[::way]
    wanted, found = _steepness(soft), (np.inf, 0.0)
    for sigma in BLURS:
        gap = float(np.median(_steepness(blur(sharp, sigma)) - wanted))
        found = min(found, (abs(gap), sigma))
        if gap < 0:
            break
    ours, theirs = map(_standardised, (soft, blur(sharp, found[1])))
    return way * found[1], float(np.median((ours - theirs).std(axis=(1, 2))))


def _steepness(stacked: np.ndarray) -> np.ndarray:
    """Of each tile's edges beside its contrast, as a logarithm."""
    slopes = inner(cv2.magnitude(cv2.Sobel(stacked, -1, 1, 0), cv2.Sobel(stacked, -1, 0, 1)))
    return np.log((np.sqrt((slopes**2).mean(axis=(1, 2))) + 0.1) / (inner(stacked).std(axis=(1, 2)) + 0.1))


def _standardised(stacked: np.ndarray) -> np.ndarray:
    each = inner(stacked)
    return (each - each.mean(axis=(1, 2), keepdims=True)) / (each.std(axis=(1, 2), keepdims=True) + 2)
