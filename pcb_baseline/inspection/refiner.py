"""The refiner: a small network that sees a spot in the photo and in the template, side by side.

It answers with a class or "no defect", and with the box that the annotators would have drawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from pcb_baseline.inspection.comparison import Comparison
from pcb_baseline.inspection.geometry import Box, blur, grow, longer_side, middle, shifted, square, union, window
from pcb_baseline.inspection.spots import FAINTEST, Spot
from pcb_baseline.inspection.template import Template
from pcb_baseline.runtime.classifying import BATCH_SIZE
from pcb_baseline.runtime.tones import are_familiar

FILE_NAME = "second_look.onnx"
FORMAT_VERSION = 1
PATCH_SIZE = 48
_FAMILIAR_WITHIN = 40  # grey levels, in each channel of a template's two tones
_LONGEST_FRAMED = 4  # times the usual window: of a longer spot, it sees the strongest part
_WEIGHT = 0.25  # the power of the network's odds that multiplies a spot's evidence
_SOLID = 9  # working pixels: a difference this thick is no ragged edge


@dataclass(frozen=True)
class Frame:
    """A square about a spot. The network's boxes are in sides, from its middle."""

    x: float
    y: float
    side: float

    def box(self, relative: np.ndarray) -> Box:
        x0, y0, x1, y1 = (relative * self.side + (self.x, self.y) * 2).tolist()
        return x0, y0, x1, y1

    def relative(self, box: np.ndarray) -> np.ndarray:
        return (box - (self.x, self.y) * 2) / self.side


@dataclass(frozen=True)
class Refiner:
    session: Any
    labels: list[str]  # the network's first class, before these, is "no defect"
    window: float  # the side of a patch, in working pixels, unless a spot needs more
    most_dismissed: float  # the strongest difference that it may dismiss in a photo, in thresholds; 0: none anywhere
    fusion_weight: float  # the weight of its class beside the classifier's, from 0 to 1
    tones: list[Any]  # of the templates that it was trained with
    leans: Sequence[Box] = ()  # for each label: working pixels from the edges of its boxes to the annotators'

    def faintest(self, template: Template) -> float:
        """The faintest spot to bring to it, in thresholds. A scan's threshold is set by ragged edges, not by noise, so
        a refiner that can tell them from scratches may go below it."""
        return FAINTEST if self.most_dismissed and template.is_scan else 1.0

    def knows(self, template: Template) -> bool:
        """Whether it was trained on pictures of this kind. On any other it is not used."""
        return are_familiar(template.tones, self.tones, _FAMILIAR_WITHIN)

    def review(self, comparison: Comparison, strength: np.ndarray, spots: list[Spot], template: Template) -> list[Spot]:
        reviewed = []
        for start in range(0, len(spots), BATCH_SIZE):
            batch = spots[start : start + BATCH_SIZE]
            frames = [frame_of(spot, self.window) for spot in batch]
            answers = self.ask(np.stack([cut_patch(comparison, frame, PATCH_SIZE) for frame in frames]))
            for spot, frame, chances, box in zip(batch, frames, *answers, strict=True):
                good, defect = float(chances[0]), float(chances[1:].sum())
                evidence = spot.evidence * (defect / good) ** _WEIGHT
                if not self._may_dismiss(spot, strength, template):  # its doubt may still rank a call lower
                    evidence = (1 + evidence ** (1 / _WEIGHT)) ** _WEIGHT if spot.evidence > 1 else spot.evidence
                classes = dict(zip(self.labels, ((chances[1:] / defect) ** self.fusion_weight).tolist(), strict=True))
                lean = self.leans[chances[1:].argmax()] if self.leans else (0, 0, 0, 0)
                fitted = union(shifted(frame.box(box), lean), self._surely_defect(spot))
                reviewed.append(replace(spot, box=fitted, evidence=evidence, classes=classes))
        return reviewed

    def _may_dismiss(self, spot: Spot, strength: np.ndarray, template: Template) -> bool:
        """Never a grave spot or a solid one. In a scan all has full contrast, so strength tells nothing there."""
        if spot.is_grave or not self.most_dismissed or (spot.strength > self.most_dismissed and not template.is_scan):
            return False
        return bool(cv2.erode(window(grow(spot.core, 1), strength), square(_SOLID // 2)).max() <= 1)

    def _surely_defect(self, spot: Spot) -> Box:
        """Where harmless differences are common, a spot may trail along an edge, away from the defect at its peak."""
        return (
            grow((*spot.peak, *spot.peak), 1) if self.most_dismissed and _fits_a_frame(spot, self.window) else spot.core
        )

    def ask(self, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of the answers for each patch as it is, and turned half round."""
        both = np.concatenate([patches, patches[:, ::-1, ::-1]]).transpose(0, 3, 1, 2).astype(np.float32)
        logits, boxes = (np.split(output, 2) for output in self.session.run(None, {"patches": both}))
        odds = np.exp((logits[0] + logits[1]) / 2, dtype=np.float64)
        return odds / odds.sum(axis=1, keepdims=True), (boxes[0] - boxes[1][:, [2, 3, 0, 1]]) / 2


def frame_of(spot: Spot, usual_side: float) -> Frame:
    if not _fits_a_frame(spot, usual_side):
        return Frame(*spot.peak, 2 * usual_side)
    return Frame(*middle(spot.core), max(usual_side, longer_side(spot.core) + usual_side / 2))


def _fits_a_frame(spot: Spot, usual_side: float) -> bool:
    return longer_side(spot.core) <= _LONGEST_FRAMED * usual_side


def cut_patch(comparison: Comparison, frame: Frame, size: int) -> np.ndarray:
    """size x size x 6: the photo's channels, then the template's."""
    side, centre = round(frame.side), (frame.x - 0.5, frame.y - 0.5)
    cuts = [cv2.getRectSubPix(pixels, (side, side), centre) for pixels in (comparison.photo, comparison.template)]
    return cv2.resize(blur(np.dstack(cuts), 0.4 * side / size if side > 1.5 * size else 0), (size, size))


def refiner_of(session: Any, stored: dict[str, Any]) -> Refiner:
    """From the ONNX file and its metadata."""
    if stored["format_version"] > FORMAT_VERSION:
        raise ValueError(f"{FILE_NAME} was written by a later pcb-defects; upgrade to use it")
    settings = (stored[key] for key in ("labels", "window", "reach", "say", "tones", "leans") if key in stored)
    return Refiner(session, *settings)
