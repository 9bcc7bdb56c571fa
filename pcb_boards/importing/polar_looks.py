"""A whole picture as rings about its middle, where turning it by any angle only shifts each ring along itself."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from pcb_boards.importing.picture_views import View
from pcb_boards.likeness import correlation

_BLUR = 0.6  # standard deviation, in steps between samples
_OUTERMOST = 0.94  # of the way to the edge, where a turned copy mixes with its fill
_FINER_ANGLES = 4
_HARMONICS = 12


class Detail(NamedTuple):
    thumbnail: int  # pixels a side
    rings: int
    angles: int  # a multiple of 4, so that quarter turns are exact
    oversampling: int


def rings_of(thumbnails: np.ndarray, owners: np.ndarray, views: Sequence[View], detail: Detail) -> np.ndarray:
    """Views x 3 x rings x angles, each of its owner. They are blurred along and across, the same at every angle."""
    (u, v), across, along = _sampling(detail)
    side = detail.thumbnail
    wide, high, shear, _ = np.array(views, np.float32).T[..., None] * np.float32(side / 2)
    x, y = wide * u + (side - 1) / 2, (shear * u + high * v + (side - 1) / 2).clip(0, side - 1)
    y += (side * owners[:, None]).astype(np.float32)
    samples = cv2.remap(thumbnails.reshape(-1, side, 3), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    rings = across @ samples.reshape(len(views), across.shape[1], -1).astype(np.float32)
    planes = np.moveaxis(rings.reshape(len(views), detail.rings, -1, 3), 3, 1)
    return (planes.reshape(-1, len(along)) @ along).reshape(len(views), 3, detail.rings, detail.angles)


def spectra_of(rings: np.ndarray) -> np.ndarray:
    """N x rings x harmonics, of the brightness with mean 0 and length 1. A flat picture gives zeros."""
    value = rings.max(axis=1)  # which no change of hue or saturation changes
    value -= value.mean(axis=(1, 2), keepdims=True)
    spread = value.std(axis=(1, 2), keepdims=True)
    return np.fft.rfft(value * ((spread > 1) / (np.maximum(spread, 1) * math.sqrt(value[0].size))))


def signatures(spectra: np.ndarray) -> np.ndarray:
    """Rows of length 1 that no turn, mirror or change of contrast changes."""
    strengths = abs(spectra[..., :_HARMONICS])
    between = (spectra[:, 2:, :_HARMONICS] * spectra[:, :-2, :_HARMONICS].conj()).real
    products: np.ndarray = strengths[:, 2:] * strengths[:, :-2]
    between /= np.sqrt(products) + 1e-6
    rows = np.concatenate([strengths, between], axis=1).reshape(len(spectra), -1)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)


class Fit(NamedTuple):
    """Of each pair: how the second is best laid on the first."""

    correlation: np.ndarray
    angle: np.ndarray  # in radians, from -pi to pi
    mirrored: np.ndarray


def best_fit(first: np.ndarray, second: np.ndarray) -> Fit:
    """Of pairs of spectra, over all angles."""
    steps = 2 * (first.shape[2] - 1) * _FINER_ANGLES
    crossed = np.stack([(first * second.conj()).sum(axis=1), (first * second).sum(axis=1)], axis=1)
    curves = abs(np.fft.irfft(crossed, steps)) * _FINER_ANGLES
    mirrored, step = np.divmod(curves.reshape(len(curves), -1).argmax(axis=1), steps)
    before, peak, after = (curves[np.arange(len(curves)), mirrored, (step + way) % steps] for way in (-1, 0, 1))
    beyond = (after - before) / (2 * (2 * peak - before - after) + 1e-9)  # the top of the parabola through the three
    angle = ((step + beyond) / steps + 0.5) % 1 * 2 * np.pi - np.pi
    return Fit(peak + (after - before) * beyond / 4, angle, mirrored.astype(bool))


def colour_correlation(first: np.ndarray, second: np.ndarray, fit: Fit) -> np.ndarray:
    """Of pairs of rings, after the fit and the best change of colours."""
    count, angles = len(first), np.arange(first.shape[-1])
    kernels = np.fft.irfft(np.exp(-1j * fit.angle[:, None] * angles[: len(angles) // 2 + 1])).astype(np.float32)
    second = np.where(fit.mirrored[:, None, None, None], second[..., -angles], second)
    turned = second.reshape(count, -1, len(angles)) @ kernels.take(angles - angles[:, None], axis=1)
    return correlation(first.reshape(count, 3, -1).mT, turned.reshape(count, 3, -1).mT)


@cache
def _sampling(detail: Detail) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Many points in the unit circle, and the weights that blur them into the rings, and into the angles."""
    radii, turns = ((np.arange(detail.oversampling * count) + 0.5) / detail.oversampling for count in detail[1:3])
    circle = np.stack([np.cos(2 * np.pi * turns / detail.angles), np.sin(2 * np.pi * turns / detail.angles)])
    points = _OUTERMOST * radii[:, None] / detail.rings * circle[:, None]
    off_ring = radii - np.arange(detail.rings)[:, None] - 0.5
    off_angle = (turns - np.arange(detail.angles)[:, None] + detail.angles / 2) % detail.angles - detail.angles / 2
    across, along = (np.exp(-((off / _BLUR) ** 2) / 2).astype(np.float32) for off in (off_ring, off_angle))
    return points.astype(np.float32).reshape(2, -1), across / across.sum(axis=1)[:, None], along.T / along.sum(axis=1)


def turns_of(angles: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    """... x 2 x 2, of fits: they take the first's points to the second's."""
    cos, sin, side = np.cos(angles), np.sin(angles), np.where(mirrored, -1, 1)
    return np.stack([cos, sin, -side * sin, side * cos], axis=-1).reshape(*np.shape(angles), 2, 2)


def ring_weights(view: View, detail: Detail) -> np.ndarray:
    """Pixels x rings x angles: what each pixel adds to `rings_of`."""
    points, across, along = _sampling(detail)
    side = detail.thumbnail
    places = (view.matrix @ points * side / 2 + (side - 1) / 2).astype(np.float32)
    x, y = np.maximum(1 - abs(places[:, None] - np.arange(side, dtype=np.float32)[:, None]), 0)
    return across @ ((y[:, None] * x).reshape(-1, len(along)) @ along).reshape(side**2, across.shape[1], -1)
