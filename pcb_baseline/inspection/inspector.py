"""From a photo to its defects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from pcb_baseline.inspection.comparison import Comparison, compare
from pcb_baseline.inspection.geometry import Box, corners, grow, move_box, size_of, times, whole_pixels, window
from pcb_baseline.inspection.second_look import SecondLook
from pcb_baseline.inspection.spots import CORE, Spot, find_spots, join
from pcb_baseline.inspection.template import Template
from pcb_baseline.runtime.classifying import Classifier
from pcb_boards.crops import crop, pixel_box
from pcb_precision import canonical_name

SENSITIVITIES = 0.1, 10


@dataclass(frozen=True)
class Model:
    classifier: Classifier
    second_look: SecondLook | None


@dataclass(frozen=True)
class Findings:
    comparison: Comparison
    spots: list[Spot]  # all that were judged
    defects: list[Spot]


@dataclass(frozen=True)
class Inspector:
    """One model, one template and one operating point, for any number of photos and threads."""

    model: Model
    template: Template
    sensitivity: float = 1.0
    allowance: np.ndarray | None = None  # how many thresholds good boards differ by, at each place; at least 1

    def find(self, photo: np.ndarray) -> Findings:
        """Raises NotInspected for a photo that can be neither passed nor failed."""
        comparison = compare(photo, self.template)
        if self.allowance is not None:
            comparison = replace(comparison, strength=comparison.strength / self.allowance)
        look = self.model.second_look
        look = look if look and look.knows(self.template) else None
        faintest = look.faintest(self.template) if look else 1
        spots = find_spots(comparison.strength, faintest / self.sensitivity, self.template.margin)
        if look:
            spots = look.review(comparison, spots, self.template)
        return Findings(comparison, spots, join([spot for spot in spots if spot.evidence * self.sensitivity > 1]))

    def describe(self, photo: np.ndarray, findings: Findings) -> list[dict[str, Any]]:
        """Each defect's box in the photo's own pixels, its class, and how sure both are."""
        if not findings.defects:
            return []
        # Two views of each defect, in its fitted box and in a plain one, so that one odd box does not decide.
        boxes = [box for spot in findings.defects for box in (spot.box, grow(spot.core, self.template.margin))]
        distinct = list(dict.fromkeys(boxes))
        crops = [self._upright_crop(photo, findings.comparison, box) for box in distinct]
        views = self.model.classifier.probabilities(crops)[list(map(distinct.index, boxes))]
        described = []
        for spot, chances in zip(findings.defects, np.sqrt(views[::2] * views[1::2]), strict=True):
            label, confidence = _best_class(self.model.classifier.labels, chances, spot.classes)
            box = times(move_box(spot.box, findings.comparison.warp), 2**self.template.halvings)
            described.append(
                {
                    "box": list(whole_pixels(box, size_of(photo))),
                    "label": label,
                    "confidence": confidence,
                    "score": float(_score(spot.evidence * self.sensitivity)),
                }
            )
        return described

    def score_map(self, findings: Findings, size: tuple[int, int]) -> np.ndarray:
        """uint8, for a photo of this size: above half of 255 on the defects, and nowhere else."""
        strength = findings.comparison.strength * np.float32(self.sensitivity)
        evidence = strength.copy()
        for spot in findings.spots:
            if spot.evidence < spot.strength:
                window(spot.core, evidence)[:] *= spot.evidence / spot.strength
        scores = np.minimum(_score(evidence) * 255, 127).astype(np.uint8)
        for spot in reversed(findings.defects):
            core = window(spot.core, strength) > CORE * spot.strength * self.sensitivity
            window(spot.core, scores)[core] = np.ceil(255 * _score(spot.evidence * self.sensitivity))
        factor = 2**self.template.halvings
        small = findings.comparison.warp.push(scores, (-(-size[0] // factor), -(-size[1] // factor)))
        return cv2.resize(small, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)[: size[1], : size[0]]

    def _upright_crop(self, photo: np.ndarray, comparison: Comparison, box: Box) -> np.ndarray:
        """A box of the template at the photo's full resolution, turned as the template lies."""
        factor = 2**self.template.halvings
        x0, y0, x1, y1 = pixel_box(times(box, factor))
        cut = 0, 0, x1 - x0, y1 - y0
        in_photo = (comparison.warp(corners((x0, y0, x1, y1)) / factor - 0.5) + 0.5) * factor
        matrix = cv2.getPerspectiveTransform(
            *((points - 0.5).astype(np.float32) for points in (in_photo, corners(cut)))
        )
        return crop(
            cv2.warpPerspective(photo, matrix, cut[2:], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), cut
        )


def _score(evidence: Any) -> Any:
    """From 0 to 1, and 0.5 at the threshold."""
    return evidence / (1 + evidence)


def _best_class(labels: Sequence[str], chances: np.ndarray, second: dict[str, float] | None) -> tuple[str, float]:
    """The classifier's answer, weighed with the second look's when both know the same classes."""
    if second and set(second) == set(map(canonical_name, labels)):
        chances = chances * [second[canonical_name(label)] for label in labels]
    best = int(chances.argmax())
    return labels[best], float(chances[best] / chances.sum())
