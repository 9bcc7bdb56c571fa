"""The learned second look: a small network that sees a spot in the photo and in the template, side by side.

It answers with a class or "no defect", and with the box that the annotators would have drawn.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pcb_baseline.classifier.loading import BATCH_SIZE, model_folder, open_onnx

from .comparison import Comparison
from .geometry import Box, blur, grow, longer_side, middle, union
from .spots import Spot
from .template import Template

FILE_NAME = "second_look.onnx"
FORMAT_VERSION = 1
PATCH_SIZE = 48
_FAMILIAR_WITHIN = 40  # grey levels, in each channel of a template's two tones
_FAINTEST = 0.5  # in thresholds
_LARGEST_LOOKED_AT = 4  # times the usual window: a spot beyond that is unlike any that the network has seen


@dataclass(frozen=True)
class Frame:
    """A square about a spot. The network's boxes are in sides, from its middle."""

    x: float
    y: float
    side: float

    def box(self, relative: np.ndarray) -> Box:
        x0, y0, x1, y1 = (relative * self.side + (self.x, self.y) * 2).tolist()
        return x0, y0, x1, y1

    def relative(self, box: Box) -> np.ndarray:
        return (np.array(box) - (self.x, self.y) * 2) / self.side


@dataclass(frozen=True)
class SecondLook:
    session: Any
    labels: list[str]  # the network's first class, before these, is "no defect"
    window: float  # the side of a patch, in working pixels, unless a spot needs more
    reach: float  # the strongest difference that it may dismiss, in thresholds
    say: float  # the weight of its class beside the classifier's, from 0 to 1
    tones: list[Any]  # of the templates that it was trained with

    def faintest(self, template: Template) -> float:
        """The faintest spot to bring to it, in thresholds. A scan's threshold is set by ragged edges, not by noise, so
        a look that can tell them from scratches may go below it."""
        return _FAINTEST if self.reach and template.two_tone else 1.0

    def knows(self, template: Template) -> bool:
        """Whether it was trained on pictures of this kind. On any other it has no say."""
        return bool((np.abs(np.array(self.tones) - template.tones).max(axis=(1, 2)) <= _FAMILIAR_WITHIN).any())

    def review(self, comparison: Comparison, spots: list[Spot]) -> list[Spot]:
        reviewed = [spot for spot in spots if longer_side(spot.core) > _LARGEST_LOOKED_AT * self.window]
        usual = [spot for spot in spots if spot not in reviewed]
        for start in range(0, len(usual), BATCH_SIZE):
            batch = usual[start : start + BATCH_SIZE]
            frames = [frame_of(spot, self.window) for spot in batch]
            chances, boxes = self._ask(np.stack([cut_patch(comparison, frame, PATCH_SIZE) for frame in frames]))
            reviewed += map(self._judged, batch, frames, chances, boxes)
        return reviewed

    def _ask(self, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of the answers for each patch as it is, and turned half round."""
        both = np.concatenate([patches, patches[:, ::-1, ::-1]]).transpose(0, 3, 1, 2).astype(np.float32)
        logits, boxes = (np.split(output, 2) for output in self.session.run(None, {"patches": both}))
        odds = np.exp(np.mean(logits, axis=0), dtype=np.float64)
        return odds / odds.sum(axis=1, keepdims=True), (boxes[0] - boxes[1][:, [2, 3, 0, 1]]) / 2

    def _judged(self, spot: Spot, frame: Frame, chances: np.ndarray, box: np.ndarray) -> Spot:
        good, defect = float(chances[0]), float(chances[1:].sum())
        evidence = spot.evidence
        if spot.strength <= self.reach:
            evidence = min((defect / good) ** 0.25, evidence / _FAINTEST)
        # Where harmless differences are common, a spot may trail along an edge, and only its peak is surely the defect.
        fitted = union(frame.box(box), grow((*spot.peak, *spot.peak), 1) if self.reach else spot.core)
        classes = dict(zip(self.labels, ((chances[1:] / defect) ** self.say).tolist(), strict=True))
        return replace(spot, box=fitted, evidence=evidence, classes=classes)


def frame_of(spot: Spot, window: float) -> Frame:
    return Frame(*middle(spot.core), max(window, longer_side(spot.core) + window / 2))


def cut_patch(comparison: Comparison, frame: Frame, size: int) -> np.ndarray:
    """size x size x 6: the photo's channels, then the template's."""
    side, centre = round(frame.side), (frame.x - 0.5, frame.y - 0.5)
    cuts = [cv2.getRectSubPix(pixels, (side, side), centre) for pixels in (comparison.photo, comparison.template)]
    return cv2.resize(blur(np.dstack(cuts), 0.4 * side / size if side > 1.5 * size else 0), (size, size))


def load_second_look(model: str | Path) -> SecondLook | None:
    """None for a model without one, which inspects by comparison alone."""
    folder = model_folder(model)
    if folder is None or not (folder / FILE_NAME).is_file():
        return None
    session, stored = open_onnx(folder / FILE_NAME)
    if stored["format_version"] > FORMAT_VERSION:
        raise ValueError(f"{folder / FILE_NAME} was written by a later pcb-defects; upgrade to use it")
    return SecondLook(session, *(stored[key] for key in ("labels", "window", "reach", "say", "tones")))
