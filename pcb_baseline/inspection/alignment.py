"""Find the template's board in a photo: matched features give a first guess, and its edges refine it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import grey, halve, halvings, rescaled, scaling, size_of, square
from pcb_baseline.inspection.matching import Features, agreed_homography
from pcb_baseline.inspection.warp import Edges, Warp, relief

_FEATURE_PIXELS = 560_000  # features are matched on a template no larger than this
_PIXELS_FROM_AFAR = 15_000
_MOST_AREAS = 12  # times the template's features, for a photo with room for many boards
_LIKE_SCALE = 0.15
_SLIGHT_BEND = 1.5  # pixels
_INSET, _LEAST_INSET = 6, 3  # pixels, at each level: as far as a relief reaches, and where edges are scarce
CUT = 0.015  # of the shorter side: by this much, boards that were made apart differ in their outline

# Agreements: 1 for the same picture, about 0 for two unrelated ones.
LEAST_AGREEMENT = 0.45
SURE = 0.85
LIKELY = 0.6
_MANY_MATCHES = 40  # with these, tall parts or damage explain a poor agreement better than a wrong place does

Pyramid = dict[int, np.ndarray]  # reliefs, by how often they were halved


class Fit(NamedTuple):
    agreement: float
    warp: Warp


class Scene:
    """A photo at the working size, with what is worked out once however many boards are sought in it."""

    def __init__(self, photo: np.ndarray, pyramid: Pyramid, feature_level: int, areas: float) -> None:
        self.photo, self.pyramid = photo, pyramid
        self._scale = 2**feature_level
        self._features = cache(lambda detector: _features(pyramid[feature_level], detector(areas), None))

    def features(self, detector: Callable[[float], cv2.Feature2D], taken: Sequence[np.ndarray]) -> Features:
        """Those outside the polygons `taken`."""
        points, descriptors = self._features(detector)
        if descriptors is None or not taken:
            return points, descriptors
        mask = np.zeros(np.array(self.photo.shape[:2]) // self._scale + 1, np.uint8)
        for polygon in taken:
            cv2.fillPoly(mask, [np.rint(polygon / self._scale).astype(np.int32)], (1,))
        free = mask[*points.astype(int).T[::-1]] == 0
        return points[free], descriptors[free] if free.any() else None


def _orb(areas: float) -> cv2.Feature2D:
    return cv2.ORB.create(round(700 * areas), nlevels=2, edgeThreshold=16, fastThreshold=15)


def _sift(areas: float) -> cv2.Feature2D:
    return cv2.SIFT.create(round(2000 * areas))


class Aligner:
    """What is known of one template, worked out once and kept for every photo."""

    def __init__(self, pixels: np.ndarray, board: np.ndarray, is_scan: bool) -> None:
        self._pixels, self._board, self._size = pixels, board, size_of(pixels)
        self._feature_level = halvings(self._size, _FEATURE_PIXELS, 128)
        self._levels = range(min(self._feature_level, 1), self._feature_level + 3)
        reliefs = self._pyramid(pixels)
        self._edges = {
            level: _inner_edges(reliefs[level], halve(board, level), level, self._size, is_scan)
            for level in reversed(self._levels)
        }
        picture, mask = reliefs[self._feature_level], halve(board, self._feature_level)
        self._features = cache(lambda detector: _features(picture, detector(1), mask))

    def scene(self, photo: np.ndarray) -> Scene:
        areas = float(np.clip(0.7 * photo.size / 3 / np.prod(self._size), 1, _MOST_AREAS))
        return Scene(photo, self._pyramid(photo), self._feature_level, areas)

    def _pyramid(self, pixels: np.ndarray) -> Pyramid:
        finest = halve(grey(pixels), self._levels[0])
        return {level: relief(halve(finest, level - self._levels[0])) for level in self._levels}

    def locate(
        self, scene: Scene, guess: np.ndarray | None = None, taken: Sequence[np.ndarray] = (), thorough: bool = True
    ) -> Fit:
        """The best place for the board: first at the homography `guess`, then anywhere but in the polygons `taken`.

        Cheapest first. A fixture holds boards in place, and a scan of a few straight tracks has no features.
        """
        photo, pyramid = scene.photo, scene.pyramid
        nowhere = Fit(0.0, Warp(self._size))
        in_place = nowhere if guess is None else self._in_place(pyramid, guess)
        best = in_place if in_place.agreement >= LIKELY else nowhere
        for detector in (_orb, _sift)[: 1 + thorough]:
            if best.agreement >= SURE:
                break
            matrix, matches = agreed_homography(self._features(detector), scene.features(detector, taken))
            if matrix is not None:
                fit = self._refine(pyramid, Warp(self._size, rescaled(matrix, 2**self._feature_level)))
                if matches >= _MANY_MATCHES and fit.agreement < LEAST_AGREEMENT <= self._from_afar(photo, fit.warp):
                    fit = fit._replace(agreement=LEAST_AGREEMENT)
                best = fit if fit.agreement > best.agreement + 0.05 else best
                if matches >= _MANY_MATCHES and fit.agreement >= LEAST_AGREEMENT:
                    break
        if best.agreement < LEAST_AGREEMENT <= in_place.agreement:  # few edges, of which damage has taken many
            best = in_place
        if LEAST_AGREEMENT <= best.agreement < SURE:  # many designs are nearly the same when turned half round
            turn = np.array([[-1, 0, self._size[0] - 1], [0, -1, self._size[1] - 1], [0, 0, 1]])
            turned = self._refine(pyramid, Warp(self._size, best.warp.flattened().matrix @ turn), in_place=True)
            best = max(best, turned, key=lambda fit: fit.agreement)
        if best.agreement >= LEAST_AGREEMENT and abs(np.log(zoom := best.warp.zoom())) > _LIKE_SCALE:
            # Reliefs of unlike scales put their edges in slightly different places.
            resized = self._pyramid(cv2.resize(photo, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA))
            agreement, warp = self._refine(resized, replace(best.warp, matrix=scaling(1 / zoom) @ best.warp.matrix))
            best = Fit(agreement, replace(warp, matrix=scaling(zoom) @ warp.matrix))
        return best

    def _in_place(self, photo: Pyramid, guess: np.ndarray) -> Fit:
        """A bend is too stiff to stand in for a turn or a tilt: a board that needs one is fitted afresh."""
        fit = self._refine(photo, Warp(self._size, guess), in_place=True)
        if fit.agreement < LIKELY or fit.warp.is_near(Warp(self._size, fit.warp.matrix), _SLIGHT_BEND):
            return fit
        return max(fit, self._refine(photo, fit.warp.rigid()), key=lambda each: each.agreement)

    def _from_afar(self, photo: np.ndarray, warp: Warp) -> float:
        """The agreement in pictures so small that tall parts hardly lean in them."""
        level, edges = self._afar
        return edges.agreement(relief(halve(grey(photo), level)), warp)

    @cached_property
    def _afar(self) -> tuple[int, Edges]:
        level = min(halvings(self._size, _PIXELS_FROM_AFAR, 32), self._levels[-1] + 1)
        picture, board = (halve(each, level) for each in (grey(self._pixels), self._board))
        return level, _inner_edges(relief(picture), board, level, self._size, False)

    def fits(self, photo: np.ndarray) -> bool:
        """Whether a photo has the pixels to be searched at all."""
        return bool(min(size_of(photo)) >= 4 << self._levels[-1] and photo.size / 3 >= np.prod(self._size) / 25)

    def _refine(self, photo: Pyramid, warp: Warp, *, in_place: bool = False) -> Fit:
        judge = self._feature_level + 1
        if self._edges[judge].too_few:  # nothing to align by, so only the comparison can tell
            return Fit(1.0, warp)
        for _ in range(3):  # a matched homography's far corners may be well out, and come in by stages
            before = warp
            for level, edges in self._edges.items():
                warp = edges.fit(photo[level], warp.recentred() if in_place else warp.flattened())
                if level == judge and (agreement := edges.agreement(photo[level], warp)) < LEAST_AGREEMENT / 2:
                    return Fit(agreement, warp)
            if in_place or warp.is_near(before, 4 << self._feature_level):
                break
        return Fit(self._edges[judge].agreement(photo[judge], warp) if warp.is_plausible() else 0.0, warp)


def _inner_edges(relief: np.ndarray, board: np.ndarray, level: int, size: tuple[int, int], is_scan: bool) -> Edges:
    """Near its rim, a board's relief depends on how it was cut and on what lies around. A scan's tile has no rim."""
    for inset in (0,) if is_scan else (_INSET + round(CUT * min(size_of(board))), _LEAST_INSET):
        edges = Edges(relief, cv2.erode(board, square(inset), borderValue=0), 2**level, size)
        if not edges.too_few:
            break
    return edges


def _features(relief: np.ndarray, detector: cv2.Feature2D, mask: np.ndarray | None) -> Features:
    points, descriptors = detector.detectAndCompute(relief, mask)
    return np.array([point.pt for point in points], np.float32), descriptors
