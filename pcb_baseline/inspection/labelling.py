"""A defect's class: by its shape, or by a trained model where the board is of the kind that it knows."""

import cv2
import numpy as np

from pcb_baseline.inspection.examination import Findings
from pcb_baseline.inspection.geometry import Box, corners, grow, size_of, times, whole_pixels, window
from pcb_baseline.inspection.model import Model
from pcb_baseline.inspection.naming import COPPER_CLASSES
from pcb_baseline.inspection.spots import Spot
from pcb_baseline.inspection.template import Template
from pcb_baseline.inspection.verdict import OTHER
from pcb_baseline.inspection.warp import Warp
from pcb_boards.crops import crop, pixel_box

_SHAPE_ODDS = 20.0  # by which a shape that is sure of its class favours it
_IF_TONE_IS_ASSUMED = 0.5  # of a shape's confidence: with the other tone, a spur would be a bite


def label_defects(
    photo: np.ndarray, findings: Findings, template: Template, model: Model | None
) -> list[tuple[str, float]]:
    """Each defect's class, and the confidence in it."""
    by_shape = [_by_shape(spot, template) for spot in findings.defects]
    if model is None or not findings.defects:
        return by_shape
    # Two views of each defect, in its fitted box and in a plain one, so that one odd box does not decide.
    boxes = [box for spot in findings.defects for box in (spot.box, grow(spot.core, template.margin))]
    crops = {box: _upright_crop(photo, findings.comparison.warp, box, 2**template.halvings) for box in boxes}
    views = dict(zip(crops, model.classifier.probabilities(list(crops.values())), strict=True))
    return [
        _by_model(model, np.sqrt(views[fitted] * views[plain]), spot, named)
        if model.knows(template, crops[fitted])
        else named
        for spot, named, fitted, plain in zip(findings.defects, by_shape, boxes[::2], boxes[1::2], strict=True)
    ]


def _by_shape(spot: Spot, template: Template) -> tuple[str, float]:
    """A spur of one tone is a bite out of the other, so no shape has a name until copper's tone is known."""
    if spot.shape is None or template.copper.is_light is None:
        return OTHER, 0.5
    is_a_guess = template.copper.is_assumed and spot.shape.label != OTHER
    return spot.shape.label, spot.shape.confidence * (_IF_TONE_IS_ASSUMED if is_a_guess else 1)


def _by_model(model: Model, chances: np.ndarray, spot: Spot, by_shape: tuple[str, float]) -> tuple[str, float]:
    classes, shape, sureness = model.classes, by_shape[0], spot.shape.confidence if spot.shape else 0
    knows_copper, knows_more = not COPPER_CLASSES.isdisjoint(classes), not COPPER_CLASSES.issuperset(classes)
    seen = spot.shape.label if spot.shape else OTHER
    if seen not in classes and (not knows_more if seen == OTHER else knows_copper):
        return by_shape  # the model has no word for it
    if spot.classes and set(spot.classes) == set(classes):
        chances = chances * [spot.classes[name] for name in classes]
    chances = chances * [_SHAPE_ODDS**sureness if name == shape != OTHER else 1 for name in classes]
    best = int(chances.argmax())
    return model.classifier.labels[best], float(chances[best] / chances.sum())


def _upright_crop(photo: np.ndarray, warp: Warp, box: Box, factor: int) -> np.ndarray:
    """A box of the template at the photo's full resolution, turned as the template lies."""
    x0, y0, x1, y1 = pixel_box(times(box, factor))
    shrink = max(1.0, max(x1 - x0, y1 - y0) / 2048)
    cut = pixel_box((0, 0, (x1 - x0) / shrink, (y1 - y0) / shrink))
    in_photo = (warp(corners((x0, y0, x1, y1)) / factor - 0.5) + 0.5) * factor
    around = whole_pixels(grow((*in_photo.min(axis=0), *in_photo.max(axis=0)), 3), size_of(photo))
    part = window(around, photo)
    if max(size_of(part)) > 2**14:  # too long for OpenCV to turn
        return crop(photo, around)
    ends = in_photo - around[:2], corners(cut)
    matrix = cv2.getPerspectiveTransform(*((points - 0.5).astype(np.float32) for points in ends))
    return crop(cv2.warpPerspective(part, matrix, cut[2:], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), cut)
