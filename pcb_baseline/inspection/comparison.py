"""Lay a photo over its template, in the same light and focus, or say why that cannot be done."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pcb_baseline.inspection.flow import find_flow
from pcb_baseline.inspection.geometry import blur, corners, grow, size_of, square
from pcb_baseline.inspection.light import Light, measure_light
from pcb_baseline.inspection.template import TILE, Template, inner, is_scan, tiles
from pcb_baseline.inspection.verdict import NotInspected
from pcb_baseline.inspection.warp import Warp

_BLURS = (0.0, 0.45, 0.6, 0.8, 1.0, 1.2, 1.4, 1.65, 1.9, 2.2, 2.5)  # the last one is too much
_MOST_TEMPLATE_BLUR = 1.5
_MOST_CURVE = 24  # grey levels
_FEWEST_FLAT = 200  # places
_RIDGE = 20  # grey levels squared: a colour that varies less than this on the board is left as it is
_LEAST_CONTRAST = 0.7
_MOST_LOST = 0.4  # of the template's pattern
_MOST_NOISE = 2.5  # times the least threshold, unless that is under 0.4 of the copper's contrast
NOISE_MARGIN = 6.5  # standard deviations: a million pixels of noise stay below it
SMOOTH = 0.08  # a roughness: two captures of one flat board stay below it


@dataclass(frozen=True)
class Aligned:
    """A photo in the template's frame and light, at the working size."""

    photo: np.ndarray
    seen: np.ndarray  # 255 where the board is in view and inspected
    warp: Warp  # to the photo at the working size
    white: np.ndarray  # the template, with its highlights clipped where the photo's were
    focus: tuple[float, float] | None = None  # `_best_blur` of these very pictures, if it is known


@dataclass(frozen=True)
class Comparison:
    photo: np.ndarray
    template: np.ndarray  # as sharp as the photo
    seen: np.ndarray
    warp: Warp
    softness: float  # the blur between the two, in pixels
    roughness: float  # how much their edges still differ, as a share of the contrast there


def align(small: np.ndarray, warp: Warp, template: Template) -> Aligned:
    """Each correction could also hide a defect, so each has a limit, past which this raises NotInspected."""
    seen = _in_view(warp, size_of(small), template)
    photo = warp.pull(small)
    if not template.is_scan:  # a tile may have so few tracks that one defect takes most of them
        _check_pattern(*_busy_tiles(photo, template.pixels, seen, template), template=template)
    light = None if template.is_scan and is_scan(small) else measure_light(photo, template, seen)
    if not template.is_scan:
        _check_noise(small, warp, light, seen, template)
    photo = light.correct(photo) if light else photo
    expected = light.clip(template.pixels) if light else template.pixels
    if (focus := _best_blur(*_busy_tiles(photo, expected, seen, template)))[1] <= SMOOTH:
        return Aligned(photo, seen, warp, expected, focus)
    warp = replace(warp, flow=find_flow(template.copper.tone(photo), template.copper.tone(expected), seen))
    return Aligned(light.correct(warp.pull(small)) if light else warp.pull(small), seen, warp, expected)


def compare(aligned: Aligned, template: Template, expected: np.ndarray | None = None) -> Comparison:
    """Blur the sharper of the two until they agree best. `expected` stands in for the template's picture."""
    photo = aligned.photo
    expected, focus = (aligned.white, aligned.focus) if expected is None else (expected, None)
    softness, roughness = focus or _best_blur(*_busy_tiles(photo, expected, aligned.seen, template))
    if template.is_scan and abs(softness) > _MOST_TEMPLATE_BLUR and is_scan(photo):
        softness = 0.0  # no binarised edge is soft; one of the two has lost a thin track
    if softness == _BLURS[-1]:
        raise NotInspected("the photo is too blurred, or has too few pixels, to show a small defect")
    if -softness > _MOST_TEMPLATE_BLUR:
        raise NotInspected("the template is too blurred, beside this photo, to show a small defect")
    photo, expected = blur(photo, max(-softness, 0)), blur(expected, max(softness, 0))
    if not template.is_scan:
        expected = _match_colours(photo, expected, template) if roughness > SMOOTH else expected
        expected = _match_tone(photo, expected, template)
    reach = int(1.5 * abs(softness))  # blur carries the surroundings further in
    seen = cv2.erode(aligned.seen, square(reach)) if reach else aligned.seen
    return Comparison(photo, expected, seen, aligned.warp, abs(softness), roughness)


def places_in_view(places: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Of the corners of tiles, those that the photo shows; all, if it shows none."""
    shown = inner(tiles(seen, places)).min(axis=(1, 2)) > 0
    return places[shown] if shown.any() else places


def _in_view(warp: Warp, size: tuple[int, int], template: Template) -> np.ndarray:
    outline = warp(template.outline)
    if (outline >= 1).all() and (outline <= np.subtract(size, 2)).all():
        return template.inspected
    frame = corners(grow((0, 0, size[0] - 1, size[1] - 1), -1))
    sides = np.vstack([np.linspace(start, end, 32) for start, end in zip(frame, np.roll(frame, -1, 0), strict=True)])
    shown = cv2.fillPoly(np.zeros_like(template.board), [np.rint(warp.back(sides)).astype(np.int32)], (255,))
    return shown & template.inspected


def _busy_tiles(
    photo: np.ndarray, expected: np.ndarray, seen: np.ndarray, template: Template
) -> tuple[np.ndarray, np.ndarray]:
    """Both are smoothed, or blurring the photo would win just by removing its noise."""
    places = places_in_view(template.busy_places, seen)
    ours, theirs = (blur(template.copper.tone(tiles(each, places)).astype(np.float32), 1) for each in (photo, expected))
    return ours, theirs


def _best_blur(photo: np.ndarray, expected: np.ndarray) -> tuple[float, float]:
    """The blur that the template needs (below 0: the photo), and the roughness that it leaves in a typical tile."""
    # By each picture's own steepness: an edge that lies elsewhere, or has another contrast, is not a softer one.
    way = 1 if np.median(_steepness(expected) - _steepness(photo)) > 0 else -1
    soft, sharp = (photo, expected)[::way]
    wanted, found = _steepness(soft), (np.inf, 0.0)
    for sigma in _BLURS:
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


def _check_pattern(photo: np.ndarray, expected: np.ndarray, template: Template) -> None:
    """Refuse a photo that has lost much of the template's pattern. Less than that fails as damage."""
    ours, theirs = (each - each.mean(axis=(1, 2), keepdims=True) for each in map(inner, (photo, expected)))
    patterned = theirs.std(axis=(1, 2)) > min(template.threshold, 20)
    likeness = (ours * theirs).sum(axis=(1, 2)) / np.sqrt((ours**2).sum(axis=(1, 2)) * (theirs**2).sum(axis=(1, 2)) + 1)
    if np.count_nonzero(patterned & (likeness < 0.2)) > max(4, _MOST_LOST * np.count_nonzero(patterned)):
        raise NotInspected("much of the board's pattern is missing: it is hidden, out of focus, or of another design")


def _check_noise(small: np.ndarray, warp: Warp, light: Light | None, seen: np.ndarray, template: Template) -> None:
    """In the photo as it came: turning or shifting it smooths the pixels' noise, and would hide how much there is."""
    middles = warp(places_in_view(template.plain_places, seen) + TILE / 2)
    plain = np.vstack([cv2.getRectSubPix(small, (TILE, TILE), (x + 0.5, y + 0.5)) for x, y in middles.round().tolist()])
    plain = template.copper.tone(cv2.transform(plain, light.colours) if light else plain).astype(np.float32)
    after_smoothing = 0.32 * float(np.median(inner(plain - blur(plain, 1)).std(axis=(1, 2))))
    if NOISE_MARGIN * after_smoothing > max(_MOST_NOISE * template.threshold, 0.4 * template.copper.contrast):
        raise NotInspected("the photo is too noisy to show a small defect")


def _match_colours(photo: np.ndarray, expected: np.ndarray, template: Template) -> np.ndarray:
    """The template with each material in the colour that it has on this board, however little of it there is."""
    rows, columns = template.flat_places
    if len(rows) < _FEWEST_FLAT:
        return expected
    given = np.c_[expected[rows, columns], np.ones(len(rows))]
    change, weights = photo[rows, columns] - given[:, :3], np.ones(len(rows))
    for _ in range(4):
        weighted = given.T * (weights / weights.sum())
        fitted = np.linalg.solve(weighted @ given + np.diag([_RIDGE] * 3 + [0]), weighted @ change)
        errors = np.linalg.norm(given @ fitted - change, axis=1)
        weights = 1 / (1 + (errors / (2 + 2 * np.percentile(errors, 70))) ** 4)
    colours = np.eye(3, 4) + fitted.T
    light, dark = template.copper.edge_colours()
    if np.linalg.norm(colours[:, :3] @ (light - dark)) < _LEAST_CONTRAST * np.linalg.norm(light - dark):
        return expected  # copper that has faded into the board is no matter of light
    return cv2.transform(expected, colours)


def _match_tone(photo: np.ndarray, expected: np.ndarray, template: Template) -> np.ndarray:
    """The template with the slight curve that another exposure or gamma puts on each channel."""
    ours, theirs = (
        tiles(pixels, template.busy_places)[::3, ::3].reshape(-1, 3).astype(np.float32) for pixels in (photo, expected)
    )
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
