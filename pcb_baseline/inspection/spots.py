"""Cut a map of differences into spots, and join the spots of one defect."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import islice

import cv2
import numpy as np

from pcb_baseline.inspection.comparison import Comparison
from pcb_baseline.inspection.difference import Difference, share_beyond_etching
from pcb_baseline.inspection.geometry import (
    Box,
    area,
    grow,
    holds,
    longer_side,
    middle,
    square,
    times,
    touch,
    union,
    whole_pixels,
    window,
)
from pcb_baseline.inspection.naming import Shape, name_change
from pcb_baseline.inspection.template import Template
from pcb_baseline.inspection.verdict import OTHER

CORE = 0.4  # a spot reaches as far as the difference stays above this share of its peak
FAINTEST = 0.55  # in thresholds: a cut one pixel wide reaches this
GAP = 9  # working pixels: spots nearer than this are one defect
_LONG, LARGE = 60, 400  # working pixels, and their area
_SLIVER, _SLIVER_MARGIN = 10, 1.3  # etching moves a whole stretch of edge, where a bite or a spur is short
COMMONEST_EDGES = 0.2  # among parts and solder many colours meet: only a pair with this share is surely of tracks
MOST_SPOTS = 300  # the strongest: more tell nothing new of a board


class Kind(IntEnum):
    """Each has a threshold, and a spot is held to the lowest of its kinds': probe marks must not excuse a cut track."""

    ANY = 0
    GRAVE = 1
    OF_TRACKS = 2
    GRAVE_OF_TRACKS = 3
    CUT_OR_SHORT = 4


@dataclass(frozen=True)
class Spot:
    """A place where a photo differs from its template, in the template's working pixels."""

    core: Box  # just around the pixels that differ
    peak: tuple[int, int]
    strength: float  # of the difference, in thresholds
    box: Box  # as a person would draw it
    evidence: float  # that it is a defect: above 1 it is called one
    shape: Shape | None = None  # None where the difference has none that could be named
    is_grave: bool = False  # long, large or a change in connectivity: nothing may dismiss it
    classes: dict[str, float] | None = None  # the refiner's weight for each
    gap: float = GAP

    @property
    def label(self) -> str:
        if self.classes:
            return max(self.classes, key=self.classes.__getitem__)
        return self.shape.label if self.shape else OTHER

    @property
    def kinds(self) -> list[Kind]:
        kinds = [Kind.ANY, Kind.GRAVE] if self.is_grave else [Kind.ANY]
        if self.shape and self.shape.edge_share >= COMMONEST_EDGES:
            kinds += [Kind.OF_TRACKS, Kind.GRAVE_OF_TRACKS] if self.is_grave else [Kind.OF_TRACKS]
            kinds += [Kind.CUT_OR_SHORT] if self.shape.changes_connectivity else []
        return kinds

    def evidence_over(self, thresholds: Sequence[float]) -> float:
        """`thresholds` has one for each kind."""
        return self.evidence / min(thresholds[kind] for kind in self.kinds)


def find_spots(comparison: Comparison, difference: Difference, template: Template, least: float) -> list[Spot]:
    """Strongest first, down to a strength of `least`, each with its shape."""
    spots = []
    for core, peak, strength in peaks(difference.strength, least):
        spot = Spot(core, peak, strength, grow(core, template.margin), strength)
        is_long = longer_side(core) >= _LONG
        if strength > 1 or (is_long and difference.tolerance) or template.is_scan:
            seed = window(core, difference.strength) >= CORE * strength
            shape = name_change(comparison, template, core, seed, difference.tolerance)
            # A hairline is faint, but counts if it cuts a track, or is long and does not just run along an edge.
            is_line = is_long and difference.tolerance > 0 and _is_off_edges(core, seed, difference, template)
            is_line |= shape.changes_connectivity and template.is_scan
            is_grave = is_line or (strength > 1 and (is_long or shape.changes_connectivity or shape.area >= LARGE))
            evidence = strength / FAINTEST if is_line else strength
            if difference.tolerance and not is_line and not shape.changes_connectivity and longer_side(core) >= _SLIVER:
                evidence *= min(
                    1, _SLIVER_MARGIN * share_beyond_etching(comparison, template, difference.tolerance, core)
                )
            box = grow(union(core, shape.extent), template.margin)
            spot = Spot(core, peak, strength, box, evidence, shape, is_grave)
        spots.append(spot)
    if comparison.coarse and difference.coarse:
        coarse = find_spots(comparison.coarse, difference.coarse, template.coarse, least)
        spots += [_enlarged(spot, template) for spot in coarse]
    return spots


def _enlarged(spot: Spot, template: Template) -> Spot:
    """A spot of `template.coarse`."""
    factor = template.coarseness
    core, peak = (whole_pixels(times(box, factor), template.size) for box in (spot.core, grow(spot.peak * 2, 0.5)))
    shape = spot.shape and spot.shape._replace(
        extent=times(spot.shape.extent, factor), area=round(spot.shape.area * factor**2)
    )
    return replace(spot, core=core, peak=peak[:2], box=times(spot.box, factor), shape=shape, gap=GAP * factor)


def _is_off_edges(core: Box, seed: np.ndarray, difference: Difference, template: Template) -> bool:
    """Whether a good part of a thin spot lies clear of the template's edges."""
    reach = difference.tolerance + 2
    edges = window(grow(core, reach), template.edges) > template.copper.contrast / (2 if template.is_scan else 4)
    near = cv2.dilate(edges.astype(np.uint8), square(reach))
    left, top = min(reach, int(core[0])), min(reach, int(core[1]))
    clear = seed & (near[top : top + seed.shape[0], left : left + seed.shape[1]] == 0)
    return bool(
        np.count_nonzero(clear) >= _LONG / 2 and not cv2.erode(seed.astype(np.uint8), square(3), borderValue=0).any()
    )


def peaks(strength: np.ndarray, least: float) -> Iterator[tuple[Box, tuple[int, int], float]]:
    """Strongest first. Each grows from its own peak, so that a defect does not run into the faint edge it lies on."""
    return islice(_all_peaks(strength, least), MOST_SPOTS)


def _all_peaks(strength: np.ndarray, least: float) -> Iterator[tuple[Box, tuple[int, int], float]]:
    floor = np.float32(least * 1.0001)
    rows = np.flatnonzero(strength.max(axis=1, initial=0) >= floor)
    # Most rows of a good board have nothing. Those within reach of a peak keep the others apart.
    rows = np.intersect1d(rows[:, None] + np.arange(-2, 3), np.arange(len(strength)))
    if not len(rows):
        return
    some_rows = strength[rows]
    highest = cv2.dilate(some_rows, square(2))
    found = cv2.findNonZero(cv2.compare(some_rows, np.maximum(highest, floor, out=highest), cv2.CMP_GE))
    points: np.ndarray = found.reshape(-1, 2)
    points[:, 1] = rows[points[:, 1]]
    points = points[np.argsort(-strength[points[:, 1], points[:, 0]], kind="stable")]
    bordered = np.zeros((strength.shape[0] + 2, strength.shape[1] + 2), np.uint8)
    taken, flags = bordered[1:-1, 1:-1], 8 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    for some in np.array_split(points, 1 + len(points) // 1000):  # on a plateau, nearly all are soon taken
        for x, y in some[taken[some[:, 1], some[:, 0]] == 0].tolist():
            if not taken[y, x]:
                peak = float(strength[y, x])
                filled = cv2.floodFill(strength, bordered, (x, y), 0, (1 - CORE) * peak, peak, flags)
                left, top, width, height = filled[3]
                yield (left, top, left + width, top + height), (x, y), peak


def join(spots: list[Spot]) -> list[Spot]:
    """One spot a defect, surest first."""
    joined: list[Spot] = []
    for spot in sorted(spots, key=lambda spot: (-spot.evidence, -area(spot.core))):
        index = next((index for index, surer in enumerate(joined) if _is_part(spot, surer)), None)
        if index is None:
            joined.append(spot)
        elif spot.strength > CORE * joined[index].strength:
            surer = joined[index]
            is_fitted = surer.classes and holds(surer.box, *middle(spot.box))  # then its box has all of the defect
            box = surer.box if is_fitted else union(surer.box, spot.box)
            joined[index] = replace(surer, core=union(surer.core, spot.core), box=box)
    return joined if len(joined) == len(spots) else join(joined)


def _is_part(spot: Spot, surer: Spot) -> bool:
    is_near = touch(grow(surer.core, surer.gap), spot.core)
    if not spot.classes:
        return is_near
    # The refiner's boxes and classes tell the pieces of one defect from two that lie side by side.
    if spot.label == surer.label and (is_near or touch(grow(surer.box, -1), spot.box)):
        return True
    if spot.strength <= 1 and holds(surer.box, *spot.peak):
        return True
    if spot.strength > CORE * surer.strength:
        return holds(surer.box, *middle(spot.box)) and holds(spot.box, *middle(surer.box))
    return is_near
