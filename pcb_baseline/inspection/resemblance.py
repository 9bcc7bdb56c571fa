"""Two ways in which a spot can be like a rejected one: the same picture at the same place, or pixels of its kind."""

import cv2
import numpy as np

from pcb_baseline.inspection.cutouts import Cutout
from pcb_baseline.inspection.geometry import blur, disc, touch

_COLOUR_WITHIN, _NOISE = 0.2, 5  # of a pixel's change, and grey levels more
_HEIGHT_WITHIN, _THICKNESS_WITHIN = 0.2, 0.1
_LEAST_OPACITY = 0.3
_MOST_PAIRS = 1 << 18  # of points, at a time


def explained(points: np.ndarray, samples: list[np.ndarray]) -> np.ndarray:
    """Points x samples: whether the point is like one of the sample's, as that would look on the point's ground.

    What lies on the board lets a share of the ground through, so on another ground its colour moves by that share.
    """
    # A row for each measure: in this order numpy is several times as fast.
    theirs, starts = np.vstack(samples).T.copy(), np.cumsum([0, *map(len, samples[:-1])])
    found = []
    for ours in np.array_split(points.T.copy(), -(-len(points) * theirs.shape[1] // _MOST_PAIRS), axis=1):
        alike = np.abs(ours[6, :, None] - theirs[6]) < _HEIGHT_WITHIN
        alike &= np.abs(ours[7, :, None] - theirs[7]) < _THICKNESS_WITHIN
        rows, columns = np.divmod(pairs := np.flatnonzero(alike), theirs.shape[1])
        new, old = np.split(ours[:6].take(rows, axis=1) - theirs[:6].take(columns, axis=1), 2)
        most_through = 1 - _LEAST_OPACITY * ours[6].take(rows)
        off = new - ((new * old).sum(axis=0) / ((old * old).sum(axis=0) + 1)).clip(0, most_through) * old
        contrast: np.ndarray = ours[:3] - ours[3:6]
        within = _NOISE + _COLOUR_WITHIN * np.linalg.norm(contrast, axis=0)
        alike.put(pairs, (off * off).sum(axis=0) < (within**2).take(rows))
        found.append(np.logical_or.reduceat(alike, starts, axis=1))
    return np.vstack(found)


def covering(boxes: np.ndarray, cutout: Cutout) -> list[int]:
    """Which of the boxes, N x 4, hold all of a spot's core."""
    return np.flatnonzero(((boxes[:, :2] <= cutout.core[:2]) & (boxes[:, 2:] >= cutout.core[2:])).all(axis=1)).tolist()


def is_the_same_picture(cutout: Cutout, rejected: Cutout) -> bool:
    """Whether the spot would not be called on a good board that had the rejected change."""
    if not touch(rejected.core, cutout.core) or cutout.changes_connectivity > rejected.changes_connectivity:
        return False
    change = rejected.photo.astype(np.float32) - rejected.template
    move = np.c_[np.eye(2), np.subtract(rejected.box[:2], cutout.box[:2])]
    change = cv2.warpAffine(change, move, cutout.photo.shape[1::-1], flags=cv2.INTER_NEAREST)
    photo, template = cutout.photo.astype(np.float32), cutout.template.astype(np.float32)
    before, after = (_beyond_a_pixel(photo, each)[cutout.differs] for each in (template, template + change))
    leeway = _COLOUR_WITHIN * cv2.dilate(np.linalg.norm(blur(change, 1), axis=2), disc(2))[cutout.differs]
    threshold = before.max(initial=0) / cutout.strength[cutout.differs].max(initial=2)  # at least half of it must go
    return bool((after <= np.hypot(threshold, leeway)).all())


def _beyond_a_pixel(photo: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """How far two pictures differ if edges may be out by a pixel. Each is sought in the other."""
    low, high = ([change(each, disc(1)) for each in (photo, expected)] for change in (cv2.erode, cv2.dilate))
    above = np.maximum(photo - high[1], low[0] - expected).clip(0)
    below = np.maximum(low[1] - photo, expected - high[0]).clip(0)
    return np.linalg.norm(blur(above - below, 1), axis=2)
