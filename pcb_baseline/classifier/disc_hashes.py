"""Perceptual hashes of four discs about a defect's middle. Unlike a box, a disc shows the same after any turn.

Lengths are in mean sides of the defect's box, and places count from its middle. A pose is 2 x 3, and takes the places
of a marked defect to those of a new one.
"""

import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from pcb_baseline.classifier.picture_marks import HASH_BITS, TURN_MATRICES, planes
from pcb_boards.importing.alignment import grid
from pcb_boards.importing.defect_patches import grey, shrunk
from pcb_boards.records import Box, Sample
from pcb_boards.surroundings import read_around

RADII = 0.35, 0.65, 1.25, 2.2  # the defect's outline, its box, what touches it, and where on the board it lies
_POINTS, _SIDE = 20, 64  # across a disc, and across its patch
_MOST_ZOOMED, _MOST_MOVED = 1.5, 0.25  # by a pose
_BLURS = 1.5, 1.0, 1.0, 1.0  # in points, for each word: the first outlasts a rough guess of the pose
_GROUND = 3  # times the blur: slower changes are mostly light
_MOST_LOST, _LEAST_SPREAD = 0.015, 1.0  # of a disc, and in grey levels
_SMALLEST = 8  # pixels: so few fit any other after some turn
_UPRIGHT = np.eye(2, 3, dtype=np.float32)[None]


class Disc(NamedTuple):
    """The pixels from which it can be cut in any pose. A hash is zero where it is plain, or not all in the picture."""

    radius: float
    patch: np.ndarray
    to_pixels: np.ndarray  # 2 x 3

    def hashes(self, poses: np.ndarray, frame: np.ndarray) -> np.ndarray:
        """Poses x words, of the part that the marked defect's picture shows."""
        places, blur = self.radius * _points().T, 2 * self.radius / _POINTS
        is_framed = ((places - blur >= frame[0]) & (places + blur <= frame[1])).all(axis=1)
        if not is_framed.any():  # the picture is a narrow strip
            return np.zeros((len(poses), HASH_BITS // 64), np.uint64)
        return self._hashes(poses, is_framed, _directions())

    def first_words(self, poses: np.ndarray) -> np.ndarray:
        """Poses x turns: of the hashes after each quarter turn and mirroring, which only reorder the points."""
        return self._hashes(poses, np.ones(_points().shape[1], bool), _turned_first_directions())

    def _hashes(self, poses: np.ndarray, is_framed: np.ndarray, directions: np.ndarray) -> np.ndarray:
        warps, (height, width) = (self.to_pixels[:, :2] @ poses).astype(np.float32), self.patch.shape
        points = self.radius * _points()[:, is_framed]
        x, y = (warps[:, axis, :2] @ points + warps[:, axis, 2:] + self.to_pixels[axis, 2] for axis in (0, 1))
        lost = (abs(x - (width - 1) / 2) > width / 2) | (abs(y - (height - 1) / 2) > height / 2)
        tones = cv2.remap(self.patch, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        tones -= tones.mean(axis=1, keepdims=True)
        tells = (lost.mean(axis=1) <= _MOST_LOST) & (np.vecdot(tones, tones) > _LEAST_SPREAD**2 * tones.shape[1])
        sides = tones @ (directions if is_framed.all() else directions[is_framed]) > 0
        return np.packbits(sides & tells[:, None], axis=1).view(np.uint64)


def disc_marks(sample: Sample, shapes: Iterable[int]) -> dict[int, np.ndarray]:
    """Discs x words, for these of its shapes."""
    return {
        at: np.vstack([disc.hashes(_UPRIGHT, frame_of(sample.shapes[at].box, sample.size)) for disc in discs])
        for at, discs in discs_of(sample, shapes).items()
    }


def discs_of(sample: Sample, shapes: Iterable[int]) -> dict[int, list[Disc]]:
    boxes = {at: sample.shapes[at].box for at in shapes if _mean_side(sample.shapes[at].box) >= _SMALLEST}
    if not boxes:
        return {}
    pixels = read_around(sample, [_window(box, RADII[-1]) for box in boxes.values()])
    return {at: [_disc(pixels, box, radius) for radius in RADII] for at, box in boxes.items()}


def frame_of(box: Box, size: tuple[int, int]) -> np.ndarray:
    """Two corners of the defect's picture."""
    return places_in(box, np.array([(0, 0), size]))


def places_in(box: Box, points: np.ndarray) -> np.ndarray:
    return (points - np.add(box[:2], box[2:]) / 2) / _mean_side(box)


def _mean_side(box: Box) -> float:
    """A turn changes it by a factor that does not depend on the box's shape."""
    return (box[2] - box[0] + box[3] - box[1]) / 2


def _window(box: Box, radius: float) -> Box:
    x, y = (box[0] + box[2]) // 2, (box[1] + box[3]) // 2
    reach = math.ceil((_MOST_ZOOMED * radius + _MOST_MOVED) * _mean_side(box))
    return x - reach, y - reach, x + reach, y + reach


def _disc(pixels: np.ndarray, box: Box, radius: float) -> Disc:
    window = _window(box, radius)
    start, end = np.reshape(window, (2, 2)).clip(0, pixels.shape[1::-1])
    size = np.ceil((end - start) * _SIDE / (window[2] - window[0])).astype(int)
    part = pixels[start[1] : end[1], start[0] : end[0]]
    small = shrunk(part, *size.tolist())
    patch = cv2.GaussianBlur(grey(small.astype(np.float32)), (3, 3), 0.7)
    zooms, middle = size / (end - start), np.add(box[:2], box[2:]) / 2
    to_pixels = np.column_stack([np.diag(zooms * _mean_side(box)), (middle - start) * zooms - 0.5])
    return Disc(radius, patch, to_pixels.astype(np.float32))


@cache
def _points() -> np.ndarray:
    """2 x N, in the unit disc."""
    points = grid(_POINTS)
    return points[:, np.hypot(*points) < 1]


@cache
def _directions() -> np.ndarray:
    """Points x bits. The planes hold the blur, which so is the same at any zoom."""
    points, words = _points().T @ (1, 1j), []
    apart = abs(points - points[:, None]) * _POINTS / 2
    for blur, word in zip(_BLURS, np.split(planes(HASH_BITS, len(points)), len(_BLURS)), strict=True):
        fine, ground = (np.exp(-((apart / sigma) ** 2) / 2) for sigma in (blur, _GROUND * blur))
        words.append(word @ (fine / fine.sum(axis=1)[:, None] - ground / ground.sum(axis=1)[:, None]))
    return np.vstack(words).T.astype(np.float32, order="C")


@cache
def _turned_first_directions() -> np.ndarray:
    points = _points().T
    orders = (abs(points[:, None] - points @ turn.T).sum(axis=2).argmin(axis=1) for turn in TURN_MATRICES)
    return np.hstack([_directions()[order, :64] for order in orders])
