"""What kind of picture a model was trained on, told by two colours."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

_STEP = 16  # grey levels


def tones_of(pixels: np.ndarray) -> np.ndarray:
    """The mean colours of the dark pixels and of the light ones, 2 x 3."""
    _, light = cv2.threshold(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), 0, 255, cv2.THRESH_OTSU)
    return np.array([cv2.mean(pixels, mask)[:3] for mask in (cv2.bitwise_not(light), light)])


def distinct_tones(tones: Iterable[np.ndarray]) -> list[Any]:
    """Rounded, so that they are few and give no picture away."""
    return np.unique(np.rint(np.array(list(tones)) / _STEP).astype(int) * _STEP, axis=0).tolist()


def are_familiar(tones: np.ndarray, known: list[Any], within: float) -> bool:
    return bool((np.abs(np.array(known) - tones).max(axis=(1, 2)) <= within).any())
