"""Cut a map of differences into spots, and join the spots of one defect."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pcb_baseline.inspection.alignment import NotInspected
from pcb_baseline.inspection.geometry import Box, area, grow, holds, middle, square, touch, union

CORE = 0.4  # a spot reaches as far as the difference stays above this share of its peak
_GAP = 9  # working pixels: spots nearer than this are one defect
_MOST_SPOTS = 20_000
_MOST_JOINED = 1000
_ALL_OVER = "the photo differs from the template all over: it is the wrong template, or taken in another way"


@dataclass(frozen=True)
class Spot:
    """A place where a photo differs from its template, in the template's working pixels."""

    core: Box  # just around the pixels that differ
    peak: tuple[int, int]
    strength: float  # of the difference, in thresholds
    box: Box  # as a person would draw it
    evidence: float  # that it is a defect: above 1 it is called one
    classes: dict[str, float] | None = None  # the second look's weight for each

    @property
    def label(self) -> str | None:
        return max(self.classes, key=self.classes.__getitem__) if self.classes else None


def find_spots(strength: np.ndarray, least: float, margin: float) -> list[Spot]:
    """Strongest first. Each grows from its own peak, so a defect does not run into the faint edge that it lies on."""
    peaks = cv2.findNonZero(cv2.compare(strength, cv2.max(cv2.dilate(strength, square(2)), least * 1.0001), cv2.CMP_GE))
    if peaks is None:
        return []
    points: np.ndarray = peaks.reshape(-1, 2).astype(int)
    points = points[np.argsort(-strength[points[:, 1], points[:, 0]], kind="stable")]
    taken = np.zeros((strength.shape[0] + 2, strength.shape[1] + 2), np.uint8)
    flags = 8 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    spots: list[Spot] = []
    for x, y in points.tolist():
        if taken[y + 1, x + 1]:
            continue
        if len(spots) == _MOST_SPOTS:
            raise NotInspected(_ALL_OVER)
        peak = float(strength[y, x])
        *_, (left, top, width, height) = cv2.floodFill(strength, taken, (x, y), 0, (1 - CORE) * peak, peak, flags)
        core = left, top, left + width, top + height
        spots.append(Spot(core, (x, y), peak, grow(core, margin), peak))
    return spots


def join(spots: list[Spot]) -> list[Spot]:
    """One spot a defect, surest first."""
    if len(spots) > _MOST_JOINED:
        raise NotInspected(_ALL_OVER)
    joined: list[Spot] = []
    for spot in sorted(spots, key=lambda spot: (-spot.evidence, -area(spot.core))):
        index = next((index for index, surer in enumerate(joined) if _is_part(spot, surer)), None)
        if index is None:
            joined.append(spot)
        elif spot.strength > CORE * joined[index].strength:
            surer = joined[index]
            box = surer.box if surer.classes else union(surer.box, spot.box)  # a fitted box already has all of it
            joined[index] = replace(surer, core=union(surer.core, spot.core), box=box)
    return joined if len(joined) == len(spots) else join(joined)


def _is_part(spot: Spot, surer: Spot) -> bool:
    if spot.classes and spot.strength > CORE * surer.strength:
        centred = holds(surer.box, *middle(spot.box)), holds(spot.box, *middle(surer.box))
        return all(centred) or (any(centred) and spot.label == surer.label)
    return touch(grow(surer.core, _GAP), spot.core)
