"""How coarse a board's pattern is. Boards that were made apart differ by a share of that, whatever the camera."""

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import blur, grey, halve, size_of, square

_TRACK = 1.2  # halved pixels: the Laplacian's answer to a track about six pixels wide falls off above this scale
_FALLEN = 0.97
_STEP = 2**0.25
_FEWEST_PIXELS = 250_000  # a pattern that is coarse even then is of large parts and pads, whose faults are finer
_SHORTEST_SIDE = 128


def coarseness(pixels: np.ndarray, board: np.ndarray) -> float:
    """By how much a picture can be reduced until its tracks are about six pixels wide. At least 1."""
    most = min((board.size / _FEWEST_PIXELS) ** 0.5, min(size_of(board)) / _SHORTEST_SIDE)
    factors = _STEP ** np.arange(1 + round(np.log(most) / np.log(_STEP)))
    if len(factors) < 2:
        return 1.0
    tones, inside = (
        halve(grey(pixels)).astype(np.float32),
        cv2.erode(halve(board) // 255, square(round(4 * most)), borderValue=0),
    )
    answers = np.array([_answer(tones, inside, _TRACK * each) for each in factors])
    return float(factors[answers >= _FALLEN * answers.max()][-1]) if answers.any() else 1.0


def _answer(tones: np.ndarray, inside: np.ndarray, scale: float) -> float:
    """The same at every scale for a lone edge. The fourth power lets tracks outweigh the grain, which is fainter."""
    squares = cv2.Laplacian(blur(tones, scale), -1, scale=scale**2) ** 2
    return (cv2.mean(squares * squares, inside)[0] / scale) ** 0.25
