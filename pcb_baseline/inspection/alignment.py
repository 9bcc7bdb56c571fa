"""Find the template's board in a photo: matched features give a first guess, and its edges refine it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import grey, halve, halvings, move_points, rescaled, scaling, size_of, square
from pcb_baseline.inspection.warp import Edges, Warp, relief

_FEATURE_SIDE = 900  # features are matched on pictures no longer than this
_FEWEST_MATCHES = 10
_LIKE_SCALE = 0.15
_INSET = 3  # pixels, at each level

# Agreements: 1 for the same picture, about 0 for two unrelated ones.
_LEAST_AGREEMENT = 0.6
_SURE = 0.85

Features = tuple[np.ndarray, np.ndarray | None]
Pyramid = dict[int, np.ndarray]  # reliefs, by how often they were halved


class NotInspected(ValueError):
    """Why a photo can be neither passed nor failed."""


def _orb() -> cv2.Feature2D:
    return cv2.ORB.create(700, nlevels=2, edgeThreshold=16, fastThreshold=15)


def _sift() -> cv2.Feature2D:
    return cv2.SIFT.create(3000)


class Aligner:
    """What is known of one template, worked out once and kept for every photo."""

    def __init__(self, pixels: np.ndarray, board: np.ndarray, two_tone: bool) -> None:
        self._size = size_of(pixels)
        self._feature_level = halvings(pixels, _FEATURE_SIDE)
        self._levels = range(min(self._feature_level, 1), self._feature_level + 3)
        reliefs = self._pyramid(pixels)
        # Near its rim, a photo's relief depends on what lies around the board. A scan may have no other edges to spare.
        inset = square(0 if two_tone else _INSET)
        self._edges = {
            level: Edges(reliefs[level], cv2.erode(halve(board, level), inset), 2**level, self._size)
            for level in reversed(self._levels)
        }
        self._features = cache(lambda detector: _features(reliefs[self._feature_level], detector))

    def locate(self, photo: np.ndarray) -> Warp:
        agreement, warp = self._search(self._pyramid(photo), size_of(photo) == self._size)
        if agreement >= _LEAST_AGREEMENT and abs(np.log(zoom := warp.zoom())) > _LIKE_SCALE:
            # Reliefs of unlike scales put their edges in slightly different places.
            resized = self._pyramid(cv2.resize(photo, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA))
            agreement, warp = self._refine(resized, replace(warp, matrix=scaling(1 / zoom) @ warp.matrix))
            warp = replace(warp, matrix=scaling(zoom) @ warp.matrix)
        if agreement >= _SURE:
            return warp
        mirrored = self._search(self._pyramid(cv2.flip(photo, 1)), size_of(photo) == self._size)[0]
        if mirrored >= _SURE:
            raise NotInspected("the photo is a mirror image of the template: the board's other side, or flipped")
        if agreement < _LEAST_AGREEMENT:
            raise NotInspected(
                "alignment failed: the photo does not match the template. "
                "It is the wrong template, or the board is mostly hidden or out of focus"
            )
        return warp

    def _pyramid(self, pixels: np.ndarray) -> Pyramid:
        finest = halve(grey(pixels), self._levels[0])
        return {level: relief(halve(finest, level - self._levels[0])) for level in self._levels}

    def _search(self, photo: Pyramid, same_size: bool) -> tuple[float, Warp]:
        """Cheapest first. A fixture holds boards in place, and a scan of a few straight tracks has no features."""
        best = self._refine(photo, Warp(self._size)) if same_size else (0.0, Warp(self._size))
        for detector in (_orb, _sift):
            if best[0] >= _SURE:
                break
            matrix = _match(self._features(detector), _features(photo[self._feature_level], detector))
            if matrix is not None:
                fit = self._refine(photo, Warp(self._size, rescaled(matrix, 2**self._feature_level)))
                best = fit if fit[0] > best[0] + 0.05 else best
        return best

    def _refine(self, photo: Pyramid, warp: Warp) -> tuple[float, Warp]:
        judge = self._feature_level + 1
        if self._edges[judge].too_few:  # nothing to align by, so only the comparison can tell
            return 1.0, warp
        in_place = np.array_equal(warp.matrix, np.eye(3))
        for _ in range(3):  # a matched homography's far corners may be well out, and come in by stages
            before = warp
            for level, edges in self._edges.items():
                warp = edges.fit(photo[level], warp if in_place else warp.flattened())
            if in_place or warp.is_near(before, 4 << self._feature_level):
                break
        return self._edges[judge].agreement(photo[judge], warp), warp


def _features(relief: np.ndarray, detector: Callable[[], cv2.Feature2D]) -> Features:
    points, descriptors = detector().detectAndCompute(relief, None)
    return np.array([point.pt for point in points], np.float32), descriptors


def _match(template: Features, photo: Features) -> np.ndarray | None:
    """The homography that most matches agree on."""
    if template[1] is None or photo[1] is None:
        return None
    norm = cv2.NORM_HAMMING if photo[1].dtype == np.uint8 else cv2.NORM_L2
    matches = cv2.BFMatcher(norm, crossCheck=True).match(template[1], photo[1])
    if len(matches) < _FEWEST_MATCHES:
        return None
    ours, theirs = template[0][[m.queryIdx for m in matches]], photo[0][[m.trainIdx for m in matches]]
    # Boards repeat their pads, so most matches may be wrong. A similarity needs only two right ones a trial.
    similarity, _ = cv2.estimateAffinePartial2D(ours, theirs, ransacReprojThreshold=10, maxIters=5000)
    if similarity is None:
        return None
    matrix = np.vstack([similarity, (0, 0, 1)])
    for _ in range(2):  # under perspective, the second round gathers the far corners' matches
        near = np.linalg.norm(move_points(ours, matrix) - theirs, axis=1) < 40
        if near.sum() < _FEWEST_MATCHES:
            return None
        matrix, inliers = cv2.findHomography(ours[near], theirs[near], cv2.RANSAC, 3)
        if matrix is None or inliers.sum() < _FEWEST_MATCHES or np.linalg.det(matrix[:2, :2]) < 0.01:
            return None
    return matrix
