"""Lay a photo over its template, in the same light and focus, or say why that cannot be done."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pcb_baseline.inspection.colours import from_another_light, match_colours, match_tone
from pcb_baseline.inspection.flow import find_flow
from pcb_baseline.inspection.focus import BLURS, best_blur, busy_tiles
from pcb_baseline.inspection.geometry import blur, corners, grow, reduced, reduced_mask, size_of, square
from pcb_baseline.inspection.legibility import check_noise, check_pattern
from pcb_baseline.inspection.light import check_exposure, measure_light
from pcb_baseline.inspection.template import Template, is_scan
from pcb_baseline.inspection.verdict import NotInspected
from pcb_baseline.inspection.warp import Warp

_MOST_TEMPLATE_BLUR = 1.5
SMOOTH = 0.08  # a roughness: two captures of one flat board stay below it
_UNLIKE = 0.5  # a roughness: a blur that leaves so much explains nothing
_SURELY_SMOOTH = SMOOTH / 2  # soft edges hide a roughness that shows in the coarse pictures, but not below this


@dataclass(frozen=True)
class Aligned:
    """A photo in the template's frame and light, at the working size."""

    photo: np.ndarray
    seen: np.ndarray  # 255 where the board is in view and inspected
    warp: Warp  # to the photo at the working size
    white: np.ndarray  # the template, with its highlights clipped where the photo's were
    focus: tuple[float, float] | None = None  # `best_blur` of these very pictures, if it is known


@dataclass(frozen=True)
class Comparison:
    photo: np.ndarray
    template: np.ndarray  # as sharp as the photo
    seen: np.ndarray
    warp: Warp
    softness: float  # the blur between the two, in pixels
    roughness: float  # how much their edges still differ, as a share of the contrast there
    made_apart: bool  # two boards, as opposed to two captures of one
    coarse: Comparison | None = None  # with `template.coarse`, if the two boards were made apart


def align(small: np.ndarray, warp: Warp, template: Template) -> Aligned:
    """Each correction could also hide a defect, so each has a limit, past which this raises NotInspected."""
    seen = _in_view(warp, size_of(small), template)
    photo = warp.pull(small)
    if not template.is_scan:  # a tile may have so few tracks that one defect takes most of them
        if (colours := from_another_light(photo, template)) is not None:
            check_exposure(photo, template, seen)
            small, photo = (cv2.transform(each, colours) for each in (small, photo))
        check_pattern(photo, seen, template)
    light = None if template.is_scan and is_scan(small) else measure_light(photo, template, seen)
    if not template.is_scan:
        check_noise(small, warp, light, seen, template)
    photo = light.correct(photo) if light else photo
    expected = light.clip(template.pixels) if light else template.pixels
    focus = best_blur(*busy_tiles(photo, expected, seen, template))
    aligned, roughness = Aligned(photo, seen, warp, expected, focus), focus[1]
    if roughness <= SMOOTH and not _coarsely(aligned, template, expected, roughness):
        return aligned
    ours, theirs = map(template.copper.tone, (photo, expected))
    warp = replace(warp, flow=find_flow(ours, theirs, seen, template.coarseness))
    return Aligned(light.correct(warp.pull(small)) if light else warp.pull(small), seen, warp, expected)


def compare(
    aligned: Aligned, template: Template, expected: np.ndarray | None = None, *, made_apart: bool = False
) -> Comparison:
    """Blur the sharper of the two until they agree best. `expected` stands in for the template's picture.

    `made_apart` says that the good boards were, so that all photos are measured alike, however well one happens to fit.
    """
    photo = aligned.photo
    expected, focus = (aligned.white, aligned.focus) if expected is None else (expected, None)
    softness, roughness = focus or best_blur(*busy_tiles(photo, expected, aligned.seen, template))
    coarse = None if made_apart else _coarsely(aligned, template, expected, roughness)
    if coarse and coarse.made_apart:  # then the coarse pictures' focus is what counts
        softness = float(np.clip(softness, -_MOST_TEMPLATE_BLUR, BLURS[-2]))
    roughness = max(roughness, coarse.roughness) if coarse else roughness
    made_apart = made_apart or roughness > SMOOTH
    if template.is_scan and abs(softness) > _MOST_TEMPLATE_BLUR and is_scan(photo):
        softness = 0.0  # no binarised edge is soft; one of the two has lost a thin track
    if softness == BLURS[-1]:
        raise NotInspected("the photo is too blurred, or has too few pixels, to show a small defect")
    if _MOST_TEMPLATE_BLUR < -softness < BLURS[-1] and roughness > _UNLIKE:
        raise NotInspected("the board's edges look unlike the template's: it is lit otherwise, or has another finish")
    if -softness > _MOST_TEMPLATE_BLUR:
        raise NotInspected("the template is too blurred, beside this photo, to show a small defect")
    photo, expected = blur(photo, max(-softness, 0)), blur(expected, max(softness, 0))
    if not template.is_scan:
        expected = match_colours(photo, expected, template) if made_apart else expected
        expected = match_tone(photo, expected, template)
    reach = int(1.5 * abs(softness))  # blur carries the surroundings further in
    seen = cv2.erode(aligned.seen, square(reach)) if reach else aligned.seen
    return Comparison(photo, expected, seen, aligned.warp, abs(softness), roughness, made_apart, coarse)


def _coarsely(aligned: Aligned, template: Template, expected: np.ndarray, roughness: float) -> Comparison | None:
    """None for a fine pattern, and for two captures of one board."""
    if template.coarseness == 1 or roughness <= _SURELY_SMOOTH:
        return None
    photo, expected = (reduced(each, template.coarseness) for each in (aligned.photo, expected))
    seen = reduced_mask(aligned.seen, template.coarseness) & template.coarse.inspected
    coarse = compare(Aligned(photo, seen, aligned.warp, expected), template.coarse)
    return coarse if coarse.made_apart or roughness > SMOOTH else None


def _in_view(warp: Warp, size: tuple[int, int], template: Template) -> np.ndarray:
    outline = warp(template.outline)
    if (outline >= 1).all() and (outline <= np.subtract(size, 2)).all():
        return template.inspected
    frame = corners(grow((0, 0, size[0] - 1, size[1] - 1), -1))
    sides = np.vstack([np.linspace(start, end, 32) for start, end in zip(frame, np.roll(frame, -1, 0), strict=True)])
    shown = cv2.fillPoly(np.zeros_like(template.board), [np.rint(warp.back(sides)).astype(np.int32)], (255,))
    return shown & template.inspected
