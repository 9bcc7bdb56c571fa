"""How much an aligned photo differs from its template at each pixel, beyond what two captures of one board do."""

import cv2
import numpy as np

from pcb_baseline.inspection.alignment import NotInspected
from pcb_baseline.inspection.geometry import blur, grey, halve, size_of, square
from pcb_baseline.inspection.template import TILE, Template, tiles

_SMOOTHING = 1.0  # pixels: differences are averaged over about the smallest defect
_NOISE_MARGIN = 6.5  # standard deviations: a million pixels of noise stay below it
_MOST_NOISE = 2.5  # times the template's own threshold
_COLOUR_THRESHOLD = 1.2  # times that for brightness: cameras and JPEG keep colour less well
_RAGGEDNESS = 0.8  # pixels of blur that a sharp scan's ragged edges pass for
_STRONG_EDGE = 60  # grey levels
_MOST_EDGE_SHARE = 0.12


def strength_map(photo: np.ndarray, expected: np.ndarray, template: Template, softness: float) -> np.ndarray:
    """float32, in thresholds: above 1 is more than this capture's noise explains."""
    ours, theirs = grey(photo), grey(expected)
    # Blur flattens a small defect, so the threshold follows it down as far as the noise allows.
    if template.two_tone:
        flattening = 1 + 0.25 * max(0, softness**2 - _RAGGEDNESS**2)
        return _two_tone_excess(ours, theirs) * np.float32(flattening / template.threshold)
    least = template.threshold / (1 + 0.05 * softness**2)
    noise = _NOISE_MARGIN * _noise(ours, theirs, template.plain_places)
    if noise > _MOST_NOISE * template.threshold:
        raise NotInspected("the photo is too noisy to show a small defect")
    brightness = _in_thresholds(ours, theirs, max(least, noise))

    ours, theirs = (cv2.cvtColor(halve(pixels), cv2.COLOR_RGB2YCrCb) for pixels in (photo, expected))
    places = np.minimum(template.plain_places // 2, np.array(size_of(ours)) - TILE)
    least = max(_COLOUR_THRESHOLD * template.threshold, _NOISE_MARGIN * _noise(ours[..., 1:], theirs[..., 1:], places))
    colour = cv2.max(*(_in_thresholds(ours[..., c].copy(), theirs[..., c].copy(), least) for c in (1, 2)))
    return cv2.max(brightness, cv2.resize(colour, size_of(brightness)))


def _noise(photo: np.ndarray, expected: np.ndarray, places: np.ndarray) -> float:
    """The standard deviation of the smoothed difference in a typical plain tile."""
    difference = blur(tiles(photo, places) - tiles(expected, places), _SMOOTHING)
    return float(np.median(difference.reshape(len(places), TILE, -1)[:, 2:-2].std(axis=(1, 2))))


def _in_thresholds(photo: np.ndarray, expected: np.ndarray, threshold: float) -> np.ndarray:
    """One channel. Edges never coincide, so each pixel may take what lies within half a pixel, and 3 % more."""
    low, high = cv2.erode(expected, square(1)), cv2.dilate(expected, square(1))
    above = cv2.subtract(photo, cv2.addWeighted(high, 0.515, expected, 0.515, 0))
    below = cv2.subtract(cv2.addWeighted(low, 0.485, expected, 0.485, 0), photo)
    excess = _smoothed(above, below)
    # Ringing and glare leave more near a strong edge. How much more is measured on this photo.
    contrast = cv2.dilate(cv2.subtract(high, low), square(2))
    some_excess, some_contrast = excess[::5, ::5].ravel(), contrast[::5, ::5].ravel()
    strong = some_contrast > _STRONG_EDGE
    share = 2.7 * np.percentile(some_excess[strong] / some_contrast[strong], 99) if strong.sum() > 500 else 0
    if not share:
        return excess * np.float32(1 / threshold)
    thresholds = np.hypot(threshold, min(share, _MOST_EDGE_SHARE) * np.arange(256))
    return cv2.multiply(excess, cv2.LUT(contrast, (1 / thresholds).astype(np.float32)), dtype=cv2.CV_32F)


def _two_tone_excess(photo: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Binarising moves an edge by a whole pixel. So that a thin track still counts, each is sought in the other."""
    low, high = ([change(pixels, square(1)) for pixels in (photo, expected)] for change in (cv2.erode, cv2.dilate))
    above = cv2.max(cv2.subtract(photo, high[1]), cv2.subtract(low[0], expected))
    below = cv2.max(cv2.subtract(low[1], photo), cv2.subtract(expected, high[0]))
    return _smoothed(above, below)


def _smoothed(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Noise lies above and below by turns and cancels; a defect does not."""
    return cv2.absdiff(blur(above, _SMOOTHING), blur(below, _SMOOTHING))
