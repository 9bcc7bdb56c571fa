"""A second look at two matched pictures, over all that both show and not only an ellipse."""

import cv2
import numpy as np

from pcb_boards.importing.picture_index import Match, PictureIndex
from pcb_boards.importing.picture_views import View, unfilled
from pcb_boards.likeness import correlation

IDENTICAL = 0.001  # within the ellipse; what lies outside it may then be a mirrored or smeared fill
_CELLS, _FEWEST_CELLS = 16, 64
_WITHOUT_A_TURN, _ALIKE = 3, 0.05  # times as far, and a distance
_LEFT_BY_LIGHT, _ROUNDED_LEVELS = 0.4, 1e-5


def holds_with_corners(match: Match, index: PictureIndex, farthest: float) -> bool:
    """Defects of one class may differ in little else."""
    if match.distance <= IDENTICAL:
        return True
    one, other, _ = _overlap(match, index)
    return len(one) < _FEWEST_CELLS or bool(1 - correlation(one, other) <= farthest)


def holds_unturned(match: Match, index: PictureIndex) -> bool:
    """Whether they are nearly as alike just as they lie. A round pad fits under any turn."""
    unturned = match._replace(mirrored=False, angle=0.0, views=(View(1, 1), View(1, 1)))
    as_found, as_they_lie = (1 - correlation(*_overlap(each, index)[:2]) for each in (match, unturned))
    return bool(as_they_lie <= max(_WITHOUT_A_TURN * as_found, _ALIKE))


def light_differs(match: Match, index: PictureIndex) -> bool:
    """Whether most of the difference is light that falls otherwise across the board, as in another shot."""
    one, other, (x, y) = _overlap(match, index)
    if len(one) < _FEWEST_CELLS:
        return False
    plain, relit = (1 - correlation(one, other, lights) for lights in (None, np.array([x, y, x * y])))
    return bool(relit < _LEFT_BY_LIGHT * plain - _ROUNDED_LEVELS)


def _overlap(match: Match, index: PictureIndex) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each picture's colours in the cells that both show, and those cells' x and y."""
    one, other = (index.thumbnails[at] for at in match[:2])
    side, matrix = len(one), match.matrix
    warp = np.column_stack([matrix, (side - 1) / 2 * (1 - matrix.sum(axis=1))])

    def moved(pixels: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(pixels, warp, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def cells(pixels: np.ndarray) -> np.ndarray:
        return cv2.resize(cv2.blur(pixels.astype(np.float32), (3, 3)), (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)

    blank = np.full((side, side), 255, np.uint8)
    shown = cells(unfilled(one) & moved(unfilled(other)) if match.is_slanted else moved(blank)) > 250
    return cells(one)[shown], cells(moved(other))[shown], np.array(shown.nonzero()) / _CELLS - 0.5
