"""Stray white fibres, drawn on a photo."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pcb_boards.images import read_image
from pcb_boards.records import MemoryFile

_FINE = 16  # OpenCV draws to a sixteenth of a pixel


def _fibre_path(random: np.random.Generator, middle: np.ndarray, length: float) -> np.ndarray:
    """Points along a gently winding thread."""
    steps = int(length / 2)
    headings = random.uniform(0, 2 * np.pi) + np.cumsum(random.normal(random.normal(0, 0.03), 0.06, steps))
    points = np.cumsum(2 * np.c_[np.cos(headings), np.sin(headings)], axis=0)
    return points - points[steps // 2] + middle


def with_line(
    photo: np.ndarray, points: ArrayLike, colour: ArrayLike, width: int = 1, opacity: float = 1
) -> np.ndarray:
    cover = np.zeros(photo.shape[:2], np.uint8)
    cv2.polylines(cover, [np.rint(np.array(points) * _FINE).astype(np.int32)], False, 255, width, cv2.LINE_AA, 4)
    share = cv2.GaussianBlur(cover, (3, 3), 0.5)[..., None] * np.float32(opacity / 255)
    return np.rint(photo + share * (np.float32(colour) - photo)).astype(np.uint8)


def with_fibres(photo: np.ndarray, seed: int, places: np.ndarray | None = None) -> np.ndarray:
    """Three white fibres of 25 to 110 pixels anywhere, or one through each of these places."""
    random, size = np.random.default_rng(seed), np.array(photo.shape[1::-1])
    for middle in random.uniform(60, size - 60, (3, 2)) if places is None else places:
        colour = random.uniform(225, 250) + random.uniform(-5, 5, 3)
        path = _fibre_path(random, middle, random.uniform(25, 110))
        photo = with_line(photo, path, colour, int(random.integers(1, 3)), random.uniform(0.75, 1))
    return photo


def as_camera_jpeg(photo: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", photo[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def through_jpeg(photo: np.ndarray) -> np.ndarray:
    return read_image(MemoryFile("board.jpg", as_camera_jpeg(photo)))
