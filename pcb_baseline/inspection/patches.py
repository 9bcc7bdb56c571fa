"""Compare patches where pixels cannot be compared: on boards with tall parts, glinting solder or probe marks.

A patch is described by its colours and the strength of its edges in four directions. Its distance to the nearest good
patch at that place is a Mahalanobis distance, so that what differs all over good boards counts for little.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import cv2
import numpy as np

from pcb_baseline.inspection.comparison import Aligned
from pcb_baseline.inspection.geometry import blur, halve, size_of
from pcb_baseline.inspection.template import Template

_FINE_BELOW = 400_000  # pixels of a template: a smaller one is described at its full size, a larger at half or less
_OF_COARSENESS = 1.4
_CELL_HALVINGS = 2
_EDGE_SCALES = (1.0, 2.5)  # pixels
_GLINT, _GLINT_SLOPE = 50, 0.3  # lightness this far above the board's counts for less: it changes with every joint
_NEIGHBOURS = ((1, 1), (0, 1), (2, 1), (1, 0), (1, 2))  # a patch is a cell and the four beside it
_OWN_SHARE = 0.5  # of the covariance comes from the photo itself, whose light the good photos may not have had
_MOST_OWN = 3.0  # times the good photos' variance: gross damage must not excuse itself
_SHRINKAGE = 0.05
_USUAL = 0.98  # of the patches: the rest may be defects, and stay out of the covariance
_MOST_CELLS = 6000  # for a covariance


def picture_for_patches(aligned: Aligned, template: Template, size: tuple[int, int]) -> np.ndarray:
    """What is out of view or beside the board is filled in from the template, so that it makes no edge."""
    whole = cv2.copyTo(aligned.photo, aligned.seen, template.pixels.copy())
    is_half = size == (template.size[0] // 2, template.size[1] // 2)
    return halve(whole) if is_half else cv2.resize(whole, size, interpolation=cv2.INTER_AREA)


def size_for_patches(template: Template) -> tuple[int, int]:
    """A patch should span a joint or a pad's edge, however many pixels the camera gives those."""
    if (pixels := np.prod(template.size)) < _FINE_BELOW:
        return template.size
    factor = max(2, min(float(pixels / _FINE_BELOW) ** 0.5, _OF_COARSENESS * template.coarseness))
    return int(template.size[0] / factor), int(template.size[1] / factor)


def describe(picture: np.ndarray) -> np.ndarray:
    """Rows x columns x features."""
    lab = cv2.cvtColor(picture, cv2.COLOR_RGB2Lab).astype(np.float32)
    glint = np.median(lab[::3, ::3, 0]) + _GLINT
    lab[..., 0] = np.minimum(lab[..., 0], glint + _GLINT_SLOPE * (lab[..., 0] - glint))

    def pooled(values: np.ndarray) -> np.ndarray:
        return halve(cv2.GaussianBlur(halve(values), (3, 3), 0.6), _CELL_HALVINGS - 1)

    planes = [pooled(lab) - 128]  # centred, so that the squares suit float32
    for sigma in _EDGE_SCALES:
        smooth = blur(lab, sigma)
        dx, dy = (cv2.Sobel(smooth, -1, *order, scale=sigma / 4) for order in ((1, 0), (0, 1)))
        slopes = dx, dy, cv2.addWeighted(dx, 0.707, dy, 0.707, 0), cv2.addWeighted(dx, 0.707, dy, -0.707, 0)
        planes += [4 * np.sqrt(pooled(np.abs(slope))) for slope in slopes]
    cells = np.pad(np.dstack(planes), ((1, 1), (1, 1), (0, 0)), "edge")
    rows, columns = planes[0].shape[:2]
    return np.dstack([cells[y : y + rows, x : x + columns] for y, x in _NEIGHBOURS])


@dataclass(frozen=True)
class PatchBank:
    """The good photos' patches. `pictures` are from `picture_for_patches`; `inspected` is the template's mask."""

    pictures: Sequence[np.ndarray]
    inspected: np.ndarray
    threshold: float = 1.0

    @property
    def size(self) -> tuple[int, int]:
        return size_of(self.pictures[0])

    @property
    def cell(self) -> float:
        """Its side in the template's pixels."""
        return 2**_CELL_HALVINGS * self.inspected.shape[1] / self.size[0]

    @cached_property
    def features(self) -> list[np.ndarray]:
        return [each[1:-1, 1:-1] for each in self._bordered]

    def distances(self, features: np.ndarray, without: int | None = None) -> np.ndarray:
        """For each cell, in thresholds. `without` leaves one good photo out."""
        kept = [index for index in range(len(self.features)) if index != without]
        own = _covariance(self._sampled(features) - np.mean([self._samples[index] for index in kept], axis=0))
        covariance = own
        if len(kept) > 1:
            own *= min(1.0, _MOST_OWN * np.trace(self._covariance) / np.trace(own))
            covariance = _OWN_SHARE * own + (1 - _OWN_SHARE) * self._covariance
        variances, axes = np.linalg.eigh(covariance)
        whitening = (axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-3)).astype(np.float32)

        def whitened(cells: np.ndarray) -> np.ndarray:
            return (cells.reshape(-1, len(axes)) @ whitening).reshape(cells.shape)

        ours = whitened(features)
        with ThreadPoolExecutor(2) as pool:  # no more, as photos may be inspected side by side already
            to_each = pool.map(lambda theirs: _nearest(ours, whitened(theirs)), [self._bordered[at] for at in kept])
            nearest = np.min(list(to_each), axis=0)
        return blur(np.sqrt(nearest.clip(0)), 0.7) * self._cells / np.float32(self.threshold)

    @cached_property
    def _bordered(self) -> list[np.ndarray]:
        return [np.pad(describe(picture), ((1, 1), (1, 1), (0, 0)), "edge") for picture in self.pictures]

    @cached_property
    def _cells(self) -> np.ndarray:
        return cv2.resize(self.inspected, size_of(self.features[0]), interpolation=cv2.INTER_AREA) > 127

    @cached_property
    def _samples(self) -> list[np.ndarray]:
        return [self._sampled(features) for features in self.features]

    @cached_property
    def _covariance(self) -> np.ndarray:
        """Of all the good photos, also when one is left out, so that its distances are in the same units."""
        pairs = zip(self._samples, [*self._samples[1:], self._samples[0]], strict=True)
        return 0.7 * np.mean([_covariance(a - b) for a, b in pairs], axis=0)

    def _sampled(self, features: np.ndarray) -> np.ndarray:
        rows, columns = np.nonzero(self._cells)
        step = -(-len(rows) // _MOST_CELLS)
        return features[rows[::step], columns[::step]]


def _covariance(differences: np.ndarray) -> np.ndarray:
    lengths = np.einsum("ij,ij->i", differences, differences)
    usual = differences[lengths <= np.quantile(lengths, _USUAL)]
    return usual.T @ usual / len(usual) + 1e-6 * np.eye(usual.shape[1])


def _nearest(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The squared distance to the nearest of theirs within one cell. Theirs have a border of one cell."""
    rows, columns = ours.shape[:2]
    lengths = np.vecdot(theirs, theirs)
    places = [(slice(y, y + rows), slice(x, x + columns)) for y, x in product(range(3), repeat=2)]
    return np.vecdot(ours, ours) + np.min([lengths[at] - 2 * np.vecdot(ours, theirs[at]) for at in places], axis=0)
