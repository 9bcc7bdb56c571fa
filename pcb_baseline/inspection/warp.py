"""Where each point of a template lies in a photo, and how to fit that to within a fraction of a pixel."""

from dataclasses import dataclass, field, replace
from itertools import product

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import (
    Move,
    blur,
    corners,
    grow,
    move_points,
    quantile,
    sample,
    shifting,
    size_of,
    square,
    whole_pixels,
    window,
)

_POWERS = np.array([(x, y) for x in range(4) for y in range(4 - x)])  # a cubic in x and y
_STIFF, _SUPPLE = np.array([[1e-3, 4e-3, 5e-3, 1e-2], [1e-4, 2e-4, 1e-4, 1e-4]])  # by a term's degree
_MOST_POINTS = 3000
_FEWEST_POINTS = 100
_MOST_STEPS = 6
_MOST_BEND = 16  # pixels, or a fortieth of a larger template
_PROBES = np.linspace(0, 1, 5)[np.indices((5, 5)).reshape(2, -1).T]  # a grid over a template
_NEGLIGIBLE = 0.25  # pixels
CELL = 16  # pixels between the points at which a warp is worked out for a whole picture
_PIECE = 8192


@dataclass(frozen=True)
class Warp:
    """A homography, after a slight bend of the template: lenses distort, boards flex and scanners drift."""

    size: tuple[int, int]  # of the template
    matrix: np.ndarray = field(default_factory=lambda: np.eye(3))
    bend: np.ndarray = field(default_factory=lambda: np.zeros((len(_POWERS), 2)))  # pixels, for each of _POWERS
    flow: np.ndarray | None = None  # what the bend leaves: pixels, for each cell

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return move_points(points + self._drift(points), self.matrix)

    def offsets(self, terms: np.ndarray) -> np.ndarray:
        """Bounded, since a cubic runs away where no edge holds it."""
        most = max(_MOST_BEND, max(self.size) / 40)
        return (terms @ self.bend).clip(-most, most)

    def back(self, points: np.ndarray) -> np.ndarray:
        """From the photo to the template. The bend is so gentle that it is nearly the same at both ends."""
        bent = move_points(points, np.linalg.inv(self.matrix))
        return bent - self._drift(np.clip(bent, 0, self.size))

    def zoom(self) -> float:
        """How many times as long the board is in the photo."""
        return float(
            np.sqrt(cv2.contourArea(self(corners((0, 0, *self.size))).astype(np.float32)) / np.prod(self.size))
        )

    def is_plausible(self) -> bool:
        """Whether a camera could see a flat board so: not folded over, and with no side squeezed."""
        frame = corners((0, 0, *self.size))
        seen = self(frame)
        stretch = np.linalg.norm(seen - np.roll(seen, 1, 0), axis=1) / np.linalg.norm(
            frame - np.roll(frame, 1, 0), axis=1
        )
        return bool(cv2.isContourConvex(seen.astype(np.float32)) and stretch.max() < 2 * stretch.min())

    def flattened(self) -> Warp:
        """The nearest plain homography."""
        matrix, _ = cv2.findHomography(_PROBES * self.size, self(_PROBES * self.size))
        return self if matrix is None else Warp(self.size, matrix)

    def rigid(self) -> Warp:
        """The nearest shift, turn and zoom, by the middle of the template."""
        middle = (0.25 + _PROBES / 2) * self.size
        matrix, _ = cv2.estimateAffinePartial2D(middle, self(middle), method=cv2.LMEDS)
        return Warp(self.size, np.vstack([matrix, (0, 0, 1)]))

    def recentred(self) -> Warp:
        """The same, with the bend's plain shift moved into the homography, where nothing bounds it."""
        shift = self.offsets(_terms(np.array([self.size]) / 2, self.size))[0]
        return replace(self, matrix=self.matrix @ shifting(*shift), bend=np.vstack([(0, 0), self.bend[1:]]))

    def is_near(self, other: Warp, pixels: float = _NEGLIGIBLE) -> bool:
        return bool(np.abs(self(_PROBES * self.size) - other(_PROBES * self.size)).max() < pixels)

    def pull(self, photo: np.ndarray) -> np.ndarray:
        """The photo in the template's frame. Where it shows nothing, its edge repeats."""
        if size_of(photo) == self.size and self.flow is None and self.is_near(Warp(self.size)):
            return photo
        if self.flow is None and max(*self.size, *size_of(photo)) < _PIECE and self.is_near(flat := self.flattened()):
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP  # several times faster
            return cv2.warpPerspective(photo, flat.matrix, self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return resample(photo, self, self.size)

    def push(self, values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """A map over the template in the frame of a photo of this size, with 0 around the board."""
        return resample(values, self.back, size, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)

    def _drift(self, points: np.ndarray) -> np.ndarray:
        drift = self.offsets(_terms(points, self.size))
        return drift if self.flow is None else drift + sample(self.flow, (points + 0.5) / CELL - 0.5)


def resample(
    values: np.ndarray,
    move: Move,
    size: tuple[int, int],
    interpolation: int = cv2.INTER_LINEAR,
    border: int = cv2.BORDER_REPLICATE,
) -> np.ndarray:
    """A picture of this size, each pixel taken from where `move` puts it. In pieces, as OpenCV stops at 32,767."""
    result = np.empty((size[1], size[0], *values.shape[2:]), values.dtype)
    for left, top in product(range(0, size[0], _PIECE), range(0, size[1], _PIECE)):
        piece = result[top : top + _PIECE, left : left + _PIECE]
        columns, rows = ((np.arange(-1, side // CELL + 2) + 0.5) * CELL - 0.5 for side in size_of(piece))
        grid = np.stack(np.meshgrid(columns + left, rows + top), axis=-1)
        points = move(grid.reshape(-1, 2))
        box = whole_pixels(grow((*points.min(axis=0), *points.max(axis=0)), 2), size_of(values))
        coarse = (points - box[:2]).reshape(grid.shape).astype(np.float32)
        places = cv2.resize(coarse, None, fx=CELL, fy=CELL)[CELL:, CELL:][: piece.shape[0], : piece.shape[1]]
        piece[:] = cv2.remap(window(box, values), places, None, interpolation, borderMode=border)
    return result


def relief(grey: np.ndarray) -> np.ndarray:
    """Local detail about mid-grey at a standard contrast, whatever the light."""
    detail = cv2.subtract(blur(grey, 0.8), cv2.blur(grey, (13, 13)), dtype=cv2.CV_16S)
    some = np.abs(detail[::3, ::3]).ravel()
    gain = 50 / max(float(quantile(some, 0.99)), int(some.max()) / 6, 2)  # the maximum serves a nearly bare board
    return cv2.addWeighted(detail, gain, detail, 0, 128, dtype=cv2.CV_8U)


class Edges:
    """Points along the edges of a template's relief at one scale. Straight ones count too, not only corners."""

    def __init__(self, template: np.ndarray, board: np.ndarray, scale: int, size: tuple[int, int]) -> None:
        slopes = np.dstack(cv2.spatialGradient(template))
        steep = cv2.dilate((np.abs(slopes).sum(axis=2) > 24).astype(np.uint8), square(1))
        rows, columns = np.nonzero(steep & (board == 255))
        chosen = np.sort(np.random.default_rng(0).choice(len(rows), min(len(rows), _MOST_POINTS), replace=False))
        rows, columns = rows[chosen], columns[chosen]
        self._scale = scale
        self._points = (np.stack([columns, rows], axis=1) + 0.5) * scale - 0.5
        self._terms = _terms(self._points, size)
        self._values = template[rows, columns] - 128.0
        # How each point's value changes with each number of the bend.
        slopes = slopes[rows, columns] / (8 * scale)
        self._jacobian = np.hstack([self._terms * slopes[:, :1], self._terms * slopes[:, 1:]]).T.copy()
        # Stiffness keeps the bend near zero where there are no edges to hold it. Edges all over need little.
        cells = np.unique((self._points * 5 // size).astype(int) @ (5, 1))
        self._stiffness = np.tile((_SUPPLE if len(cells) >= 23 else _STIFF)[_POWERS.sum(axis=1)], 2)
        self.too_few = len(rows) < _FEWEST_POINTS

    def agreement(self, photo: np.ndarray, warp: Warp) -> float:
        """The correlation of the two reliefs, where the photo shows the template."""
        values, seen = self._sample(photo, warp)
        if seen.sum() < _FEWEST_POINTS:
            return 0.0
        theirs, ours = values[seen], self._values[seen]
        return float(theirs @ ours / max(np.linalg.norm(theirs) * np.linalg.norm(ours), 1))

    def fit(self, photo: np.ndarray, warp: Warp) -> Warp:
        """Gauss-Newton steps on the bend, with little weight on the points that defects have changed."""
        for _ in range(_MOST_STEPS):
            values, seen = self._sample(photo, warp)
            if seen.sum() < _FEWEST_POINTS:
                break
            error = values * np.abs(self._values[seen]).sum() / max(np.abs(values[seen]).sum(), 1) - self._values
            weighted = self._jacobian * (seen / (1 + (error / (1 + 3 * quantile(np.abs(error[seen]), 0.5))) ** 2))
            curvature = weighted @ self._jacobian.T
            stiffness = self._stiffness * (1 + curvature[0, 0] + curvature[len(_POWERS), len(_POWERS)])
            slope = weighted @ error + stiffness * warp.bend.T.ravel()
            step = np.linalg.solve(curvature + np.diag(stiffness), slope).reshape(2, -1).T
            warp = replace(warp, bend=warp.bend - step)
            if np.abs(self._terms @ step).mean() < 0.02 * self._scale:
                break
        return warp

    def _sample(self, photo: np.ndarray, warp: Warp) -> tuple[np.ndarray, np.ndarray]:
        if self.too_few:
            return self._values, np.zeros(len(self._values), bool)
        places = (move_points(self._points + warp.offsets(self._terms), warp.matrix) + 0.5) / self._scale - 0.5
        seen = np.logical_and(*((places >= 0) & (places <= np.array(size_of(photo)) - 1)).T)
        return sample(photo, np.nan_to_num(places)) - 128.0, seen


def _terms(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    x, y = (np.vander(axis, 4, increasing=True) for axis in (points * 2 / size - 1).T)
    return x[:, _POWERS[:, 0]] * y[:, _POWERS[:, 1]]
