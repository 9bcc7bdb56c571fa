"""A first guess at where a board lies, from matched features."""

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import move_points

_FEWEST_MATCHES = 10
_PAIRS_A_BLOCK = 1 << 16  # so that they stay in the processor's cache

Features = tuple[np.ndarray, np.ndarray | None]  # points, and their descriptors


def mutual_nearest(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the descriptors that are each other's nearest."""
    if ours.dtype != np.uint8:
        matches = cv2.BFMatcher(cv2.NORM_L2, crossCheck=True).match(ours, theirs)
        return np.array([m.queryIdx for m in matches], int), np.array([m.trainIdx for m in matches], int)
    distances = _differing_bits(ours, theirs)
    nearest = distances.argmin(axis=1)
    rows = np.flatnonzero(distances.T[nearest].argmin(axis=1) == np.arange(len(ours)))
    return rows, nearest[rows]


def _differing_bits(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Of all pairs. OpenCV's matcher takes about three times as long."""
    our_words, their_words = (np.ascontiguousarray(each.view(np.uint64).T) for each in (ours, theirs))
    distances = np.zeros((len(ours), len(theirs)), np.uint16)
    rows = 1 + _PAIRS_A_BLOCK // len(theirs)
    for start in range(0, len(ours), rows):
        for our_word, their_word in zip(our_words[:, start : start + rows, None], their_words, strict=True):
            distances[start : start + rows] += np.bitwise_count(our_word ^ their_word)
    return distances


def agreed_homography(template: Features, photo: Features) -> tuple[np.ndarray | None, int]:
    """The homography that most matches agree on, and their number."""
    if template[1] is None or photo[1] is None:
        return None, 0
    our_rows, their_rows = mutual_nearest(template[1], photo[1])
    if len(our_rows) < _FEWEST_MATCHES:
        return None, 0
    ours, theirs = template[0][our_rows], photo[0][their_rows]
    # Boards repeat their pads, so most matches may be wrong. A similarity needs only two right ones a trial.
    similarity, _ = cv2.estimateAffinePartial2D(ours, theirs, ransacReprojThreshold=10, maxIters=5000)
    if similarity is None:
        return None, 0
    matrix = np.vstack([similarity, (0, 0, 1)])
    for _ in range(2):  # under perspective, the second round gathers the far corners' matches
        near = np.linalg.norm(move_points(ours, matrix) - theirs, axis=1) < 40
        if near.sum() < _FEWEST_MATCHES:
            return None, 0
        matrix, inliers = cv2.findHomography(ours[near], theirs[near], cv2.RANSAC, 3)
        if matrix is None or inliers.sum() < _FEWEST_MATCHES or np.linalg.det(matrix[:2, :2]) < 0.01:
            return None, 0
    return matrix, int(inliers.sum())
