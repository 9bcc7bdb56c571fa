"""For each defect's patch, the few others that look most like it after any turn, and how they lie on each other."""

from functools import cache

import numpy as np

from pcb_boards.crop_store import CropStore
from pcb_boards.importing.defect_patches import SIDE, grey
from pcb_boards.importing.grouping import batches, similar_blocks
from pcb_boards.importing.picture_views import View
from pcb_boards.importing.polar_looks import Detail, best_fit, ring_weights, signatures, turns_of

_DETAIL, _HARMONICS = Detail(thumbnail=SIDE, rings=7, angles=24, oversampling=3), 9
# The box around a turned box is larger, so the same circle covers less of its patch.
_ZOOMS = np.array([1, 0.87, 0.76, 0.66, 0.58], np.float32)
_STRETCHED = View(1, 0.85), View(0.85, 1), View(0.93, 0.93, 0.15)
_DIMENSIONS, _RIDGE, _SAMPLED = 24, 0.3, 256
_LEAST_CORRELATION = 0.8
_AT_ONCE = 512


def similar_pairs(patches: CropStore, photos: np.ndarray, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """N x 2 patches of two photos, and the matrices that take the first's points to the second's, from -1 to 1.

    `guesses` says how many each patch may have.
    """
    spectra = np.empty((len(patches), len(_ZOOMS), _DETAIL.rings, _HARMONICS), np.complex64)
    features = np.empty((len(patches), len(_ZOOMS), _DIMENSIONS), np.float32)
    axes = _telling_axes(patches[:: 1 + len(patches) // _SAMPLED])
    for at in batches(np.arange(len(patches)), _AT_ONCE):
        spectra[at] = _spectra(patches[at], len(_ZOOMS))
        features[at] = _signatures(spectra[at]) @ axes
    found, matrices = [np.empty((0, 2), int)], [np.empty((0, 2, 2), np.float32)]
    for pairs in batches(_nearest(features, photos, guesses), _AT_ONCE):
        first, second = pairs.T
        zooms = ((features[second] - features[first, :1]) ** 2).sum(axis=2).argmin(axis=1)
        fit = best_fit(spectra[first, 0], spectra[second, zooms])
        kept = fit.correlation >= _LEAST_CORRELATION
        found.append(pairs[kept])
        matrices.append((_ZOOMS[zooms, None, None] * turns_of(fit.angle, fit.mirrored))[kept].astype(np.float32))
    return np.concatenate(found), np.concatenate(matrices)


def _telling_axes(some: np.ndarray) -> np.ndarray:
    """Along these, signatures differ most between defects, and least between one's zooms and stretches (Fisher's)."""
    own = _signatures(_spectra(some, len(_ZOOMS) + len(_STRETCHED)))
    zoomed, stretched = np.split(own, [len(_ZOOMS)], axis=1)
    of_each: list[np.ndarray] = [np.diff(zoomed, axis=1), stretched - zoomed[:, :1]]
    changes = np.concatenate(np.hstack(of_each))
    within = (changes.T @ changes).astype(float)
    ridge = (_RIDGE * within.diagonal().mean() + 1e-6) * np.eye(len(within))
    whitening = np.linalg.inv(np.linalg.cholesky(within + ridge))
    between = np.cov(whitening @ np.concatenate(own).T)
    return (whitening.T @ np.linalg.eigh(between)[1][:, -_DIMENSIONS:]).astype(np.float32)


def _nearest(features: np.ndarray, photos: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """Pairs whose first, as a whole, is like the second or its middle."""
    whole, middle = features[:, :2].mean(axis=1), features[:, 2:].mean(axis=1)
    pairs = []
    for block in similar_blocks(whole):
        # Squared distances as one product.
        known = np.c_[-2 * whole[block], (whole[block] ** 2).sum(axis=1), np.ones(len(block), np.float32)].T
        for asking in batches(block, _AT_ONCE // 4):
            rows = np.stack([whole[asking], middle[asking]])
            rows = np.dstack([rows, np.ones_like(rows[..., 0]), (rows**2).sum(axis=2)])
            distances = np.minimum(*(rows @ known))
            np.putmask(distances, photos[asking, None] == photos[block], np.inf)
            for rank in range(1, min(guesses[asking].max(), len(block)) + 1):
                nearest = distances.argmin(axis=1)
                pairs.append(block[nearest] * len(photos) + asking)
                distances[np.arange(len(asking)), nearest] = np.inf
                if not (goes_on := guesses[asking] > rank).all():
                    asking, distances = asking[goes_on], distances[goes_on]
    first, second = np.divmod(np.unique(np.concatenate(pairs)), len(photos))
    return np.column_stack([first, second])[photos[first] != photos[second]]


def _signatures(spectra: np.ndarray) -> np.ndarray:
    return signatures(spectra.reshape(-1, *spectra.shape[2:])).reshape(*spectra.shape[:2], -1)


def _spectra(patches: np.ndarray, views: int) -> np.ndarray:
    """Patches x views x rings x harmonics, as `spectra_of` gives them."""
    tones = grey(patches.reshape(-1, SIDE, 3)).reshape(len(patches), -1).astype(np.float32)
    parts = (tones @ _sampling()[:, : views * _DETAIL.rings * _HARMONICS * 2]).reshape(len(patches), views, -1)
    spectra = parts.view(np.complex64).reshape(len(patches), views, _DETAIL.rings, _HARMONICS)
    energy = (2 * np.vecdot(parts, parts) - (spectra[..., 0].real ** 2).sum(axis=2)) / (2 * (_HARMONICS - 1))
    return spectra / (np.sqrt(energy) + 1)[..., None, None]


@cache
def _sampling() -> np.ndarray:
    """Takes a patch's pixels to the harmonics of the rings of all its views. Each ring counts by its length."""
    views = *(View(zoom, zoom) for zoom in _ZOOMS.tolist()), *_STRETCHED
    rings = np.stack([ring_weights(view, _DETAIL) for view in views], axis=1)
    lengths = np.arange(_DETAIL.rings, dtype=np.float32)[:, None] + 0.5
    rings -= (rings * lengths).mean(axis=(2, 3), keepdims=True) / lengths.mean()
    harmonics = np.fft.rfft(rings * np.sqrt(lengths))[..., :_HARMONICS]
    return harmonics.astype(np.complex64).reshape(SIDE**2, -1).view(np.float32)
