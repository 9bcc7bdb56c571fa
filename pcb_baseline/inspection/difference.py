"""How much an aligned photo differs from its template at each pixel, beyond what two good boards do."""

from typing import NamedTuple

import cv2
import numpy as np

from pcb_baseline.inspection.alignment import CUT
from pcb_baseline.inspection.comparison import SMOOTH, Comparison
from pcb_baseline.inspection.focus import places_in_view
from pcb_baseline.inspection.geometry import Box, above, blur, disc, grow, halve, quantile, size_of, square, window
from pcb_baseline.inspection.legibility import NOISE_MARGIN
from pcb_baseline.inspection.template import TILE, Template, inner, tiles

_SMOOTHING = 1.0  # pixels: differences are averaged over about the smallest defect
_COLOUR_THRESHOLD = 1.2  # times that for brightness: cameras and JPEG keep colour less well
_SCAN_COLOUR = 25  # grey levels
_RAGGEDNESS = 0.8  # pixels of blur that a sharp scan's ragged edges pass for
_STRONG_EDGE = 60  # grey levels
_EDGE_SHARES = 0.12, 0.3  # of an edge's contrast: the most that is allowed for between like boards, and unlike ones
_MOST_OF_CONTRAST = 0.3  # of the copper's: the threshold between boards that were etched apart
_WIDEST_TOLERANCE = 3  # pixels
_SLIVERS = 0.004  # of the pixels in busy tiles: with more than these out of tolerance, it is widened
_PLACE = 12  # pixels
_GRAIN_MARGINS = {50: 2.2, 300: 3.6}  # grain is strongest at about so many times what it reaches in so many places


class Difference(NamedTuple):
    strength: np.ndarray  # float32, in thresholds: above 1 is more than this pair of pictures explains
    tolerance: int  # pixels by which an edge may be out; 0 stands for half a pixel
    coarse: Difference | None = None  # of the comparison's coarse pictures

    def overall(self) -> np.ndarray:
        """The strength at whichever scale it is greater."""
        if not self.coarse:
            return self.strength
        return cv2.max(self.strength, cv2.resize(self.coarse.strength, size_of(self.strength)))


def find_difference(comparison: Comparison, template: Template) -> Difference:
    (ours, our_tints), (theirs, their_tints) = (
        _tone_and_tints(pixels, template) for pixels in (comparison.photo, comparison.template)
    )
    busy, plain = (places_in_view(each, comparison.seen) for each in (template.busy_places, template.plain_places))
    seen, contrast = comparison.seen, template.copper.contrast
    # Blur flattens a small defect, so the threshold follows it down as far as the noise allows.
    if template.is_scan:
        threshold = template.threshold / (1 + 0.25 * max(0, comparison.softness**2 - _RAGGEDNESS**2))
        for_colour = float(_SCAN_COLOUR)
    else:
        noise = NOISE_MARGIN * _noise(ours, theirs, plain)
        apart = 1 if comparison.made_apart else max(0, 2 * comparison.roughness / SMOOTH - 1)
        made_apart = contrast * _MOST_OF_CONTRAST * apart
        threshold = max(template.threshold / (1 + 0.05 * comparison.softness**2), made_apart, min(noise, contrast / 2))
        for_colour = max(_COLOUR_THRESHOLD * template.threshold, made_apart)
    tolerance = 0
    if template.is_scan or comparison.made_apart:
        tolerance = _tolerance(tiles(ours, busy), tiles(theirs, busy), threshold, template)
    if tolerance and not template.is_scan:
        seen = seen & above(template.depth, CUT * min(template.size))
        ours = _with_less_shine(ours, theirs, template)
    edge_share = float(np.clip(comparison.roughness, *_EDGE_SHARES))
    strength = _in_thresholds(ours, theirs, threshold, tolerance, 0 if template.is_scan else edge_share)

    if not template.is_scan or max(map(np.ptp, our_tints)) > _SCAN_COLOUR:
        places = np.minimum(plain // 2, np.array(size_of(our_tints[0])) - TILE)
        for_colour = max(for_colour, NOISE_MARGIN * _noise(cv2.merge(our_tints), cv2.merge(their_tints), places))
        tints = zip(our_tints, their_tints, strict=True)
        colour = cv2.max(*(_in_thresholds(a, b, for_colour, -(-tolerance // 2), _EDGE_SHARES[0]) for a, b in tints))
        cv2.max(strength, cv2.resize(colour, size_of(strength)), dst=strength)
    np.copyto(strength, 0, where=seen != 255)
    if not comparison.coarse:
        return Difference(strength, tolerance)
    strength /= max(1.0, _grain(strength))  # it evens out in the coarse pictures
    return Difference(strength, tolerance, find_difference(comparison.coarse, template.coarse))


def _grain(strength: np.ndarray) -> float:
    """The strongest that the boards' grain may be. A rash of specks is none: it has no fainter ones all around."""
    small = halve(cv2.dilate(strength, square(1)))
    # Strength comes in steps, so a slight slope leaves a plateau with one peak.
    small += np.linspace(0, 1e-3, len(small), dtype="f4")[:, None] + np.linspace(0, 1e-3, small.shape[1], dtype="f4")
    highest = np.sort(small[small >= cv2.dilate(small, square(_PLACE // 2))])[::-1]
    return min(margin * float(highest[places:].max(initial=0)) for places, margin in _GRAIN_MARGINS.items())


def _with_less_shine(photo: np.ndarray, expected: np.ndarray, template: Template) -> np.ndarray:
    """Copper shines as it happens to lie, so it counts half where what is light already is lighter still."""
    dimmed = cv2.min(photo, cv2.addWeighted(photo, 0.5, expected, 0.5, 0))
    return cv2.copyTo(dimmed, above(expected, template.copper.middle_tone), photo)


def _tone_and_tints(pixels: np.ndarray, template: Template) -> tuple[np.ndarray, list[np.ndarray]]:
    """The two tints are at half the size, as cameras and JPEG keep them."""
    tone, *tints = cv2.split(cv2.transform(pixels, template.copper.channels))
    return tone, list(map(halve, tints))


def share_beyond_etching(comparison: Comparison, template: Template, tolerance: int, core: Box) -> float:
    """How much of a spot is left if edges may be out by one pixel more. A sliver along an edge leaves little."""
    around = grow(core, tolerance + 5)
    ours, theirs = (template.copper.tone(window(around, each)) for each in (comparison.photo, comparison.template))
    usual, wider = (
        float(_excess(ours, theirs, each)[3:-3, 3:-3].max(initial=0)) for each in (tolerance, tolerance + 1)
    )
    return wider / usual if usual > _MOST_OF_CONTRAST * template.copper.contrast else 1.0  # else it differs in colour


def _noise(photo: np.ndarray, expected: np.ndarray, places: np.ndarray) -> float:
    """The standard deviation of the smoothed difference in a typical plain tile."""
    difference = blur(tiles(photo, places).astype(np.float32) - tiles(expected, places), _SMOOTHING)
    return float(np.median(difference.reshape(len(places), TILE, -1)[:, 2:-2].std(axis=(1, 2))))


def _tolerance(photo: np.ndarray, expected: np.ndarray, threshold: float, template: Template) -> int:
    """The least that leaves few slivers along the edges, but never so much that a cut track would fit within it."""
    for tolerance in range(1, _WIDEST_TOLERANCE):
        slivers = (inner(_excess(photo, expected, tolerance)) > threshold).mean(axis=(1, 2))
        if np.percentile(slivers, 80) <= _SLIVERS or 2 * tolerance + 5 > template.finest:
            return tolerance
    return _WIDEST_TOLERANCE


def _in_thresholds(
    photo: np.ndarray, expected: np.ndarray, threshold: float, tolerance: int, most_share: float
) -> np.ndarray:
    """One channel. Ringing and glare leave more near a strong edge; how much is measured here, up to `most_share`."""
    excess = _excess(photo, expected, tolerance)
    if not most_share:
        return excess * np.float32(1 / threshold)
    contrast = cv2.dilate(cv2.morphologyEx(expected, cv2.MORPH_GRADIENT, square(1)), square(2))
    some_excess, some_contrast = excess[::5, ::5].ravel(), contrast[::5, ::5].ravel()
    strong = some_contrast > _STRONG_EDGE
    share = 2.7 * quantile(some_excess[strong] / some_contrast[strong], 0.99) if strong.sum() > 500 else 0
    if not share:
        return excess * np.float32(1 / threshold)
    thresholds = np.hypot(threshold, min(share, most_share) * np.arange(256))
    weights = cv2.LUT(contrast, (1 / thresholds).astype(np.float32))
    return np.multiply(weights, excess, out=weights)


def _excess(photo: np.ndarray, expected: np.ndarray, tolerance: int) -> np.ndarray:
    """Edges never coincide, so each pixel may take any tone that the other picture has within the tolerance."""
    if tolerance:  # so that a thin track still counts, each is sought in the other
        around = square(1) if tolerance == 1 else disc(tolerance)
        low, high = ([change(pixels, around) for pixels in (photo, expected)] for change in (cv2.erode, cv2.dilate))
        above = cv2.max(cv2.subtract(photo, high[1]), cv2.subtract(low[0], expected))
        below = cv2.max(cv2.subtract(low[1], photo), cv2.subtract(expected, high[0]))
    else:  # half a pixel, and 3 % more; and a thin line has up to twice the contrast where it falls on the pixels
        darkest, lightest = cv2.erode(expected, square(1)), cv2.dilate(expected, square(1))
        opened, closed = cv2.dilate(darkest, square(1)), cv2.erode(lightest, square(1))  # without thin lines
        highest = cv2.max(_halfway(expected, lightest, 1.03), cv2.add(expected, expected - opened))
        lowest = cv2.min(_halfway(expected, darkest, 0.97), cv2.subtract(expected, closed - expected))
        above, below = cv2.subtract(photo, highest), cv2.subtract(lowest, photo)
    # Noise lies above and below by turns and cancels; a defect does not.
    return cv2.absdiff(blur(above, _SMOOTHING), blur(below, _SMOOTHING))


def _halfway(pixels: np.ndarray, other: np.ndarray, gain: float) -> np.ndarray:
    return cv2.addWeighted(pixels, gain / 2, other, gain / 2, 0)
