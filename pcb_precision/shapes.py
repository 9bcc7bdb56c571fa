"""Drawn boxes and polygons, as the pixels that they cover."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import numpy as np

from .arrays import as_array
from .tally import Label, as_label

_FORM = 'a drawn shape is {"box": [x0, y0, x1, y1]} or {"polygon": [[x, y], ...]}, with its "label"'
_KEYS = {"label": "label", "class": "label", "box": "box", "polygon": "outline", "outline": "outline", "mask": "mask"}
_MAX_COORDINATE = 1e6


@dataclass(frozen=True)
class Patch:
    label: Label | None
    box: tuple[int, int, int, int]
    pixels: np.ndarray  # booleans, the size of the box

    @property
    def place(self) -> tuple[slice, slice]:
        return slice(self.box[1], self.box[3]), slice(self.box[0], self.box[2])


def is_drawn(reference: Any) -> bool:
    """Whether a view's reference is a list of shapes rather than a mask."""
    if not isinstance(reference, list | tuple):
        return False
    return not reference or isinstance(reference[0], Mapping) or hasattr(reference[0], "box")


def draw(shape: Any, height: int, width: int) -> Patch:
    """From a dict, or an object with `label`, `box`, and perhaps `outline` or `mask`."""
    fields = _fields(shape)
    outline, mask = fields.get("outline"), fields.get("mask")
    corners = _points(outline if fields.get("box") is None else fields["box"])
    if fields.get("box") is not None and len(corners) != 2:
        raise ValueError(f"{_FORM}, but one has the box {fields['box']}")
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    left, top = floor(left), floor(top)
    right, bottom = max(ceil(right), left + 1), max(ceil(bottom), top + 1)
    x0, y0, x1, y1 = max(left, 0), max(top, 0), min(right, width), min(bottom, height)

    pixels = np.ones((max(y1 - y0, 0), max(x1 - x0, 0)), bool)
    if mask is not None:
        if (mask := as_array(mask)).shape != (bottom - top, right - left):
            raise ValueError(f"a shape's mask must have the size of its box, {[left, top, right, bottom]}")
        pixels = mask[y0 - top :, x0 - left :][: len(pixels), : pixels.shape[1]] != 0
    elif outline is not None and pixels.size:
        pixels = _fill(np.floor(_points(outline)) - (x0, y0), pixels.shape)
    if not pixels.any():
        raise ValueError(f"the shape at {[left, top, right, bottom]} covers no pixel of the {width} x {height} map")
    label = as_label(fields["label"], "the labels of shapes") if "label" in fields else None
    return Patch(label, (x0, y0, x1, y1), pixels)


def paint(patches: list[Patch], size: tuple[int, ...]) -> np.ndarray:
    canvas = np.zeros(size, bool)
    for patch in patches:
        canvas[patch.place] |= patch.pixels
    return canvas


def _fields(shape: Any) -> dict[str, Any]:
    if not isinstance(shape, Mapping):
        return {field: getattr(shape, key) for key, field in _KEYS.items() if hasattr(shape, key)}
    # A class under another key would otherwise be lost without a word.
    if (unknown := set(shape).difference(_KEYS)) and {"label", "class"}.isdisjoint(shape):
        raise ValueError(f"{_FORM}, but one has {', '.join(sorted(map(repr, unknown)))}")
    return {_KEYS[key]: value for key, value in shape.items() if key in _KEYS}


def _points(values: Any) -> np.ndarray:
    try:
        points = as_array(values).astype(float).reshape(-1, 2)
    except TypeError, ValueError:
        points = np.empty((0, 2))
    if not points.size or not np.abs(points).max() < _MAX_COORDINATE:
        raise ValueError(f"{_FORM}, but one has the coordinates {values!r:.80}")
    return points


def _fill(corners: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    import cv2

    return cv2.fillPoly(np.zeros(size, np.uint8), [corners.astype(np.int32)], (1,)).view(bool)
