"""Raise the threshold at the places where good boards differ, such as a serial number, and only there."""

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import above, grow, halve, patches_of, size_of, square, times, window
from pcb_baseline.inspection.reference import ALLOWANCE_HALVINGS
from pcb_baseline.inspection.spots import Spot
from pcb_baseline.inspection.thresholds import HEADROOM, several_of

_PLACE_REACH = 8  # working pixels by which a place that varies may wander
_VARYING_REACHES = 24, 72


def allowances(strengths: list[np.ndarray]) -> tuple[np.ndarray | None, list[np.ndarray | None]]:
    """For places where several boards differ, such as a serial number: from all boards, and from all but each."""
    several = several_of(len(strengths))
    if len(strengths) <= several:
        return None, [None] * len(strengths)
    small = list(map(_small, strengths))
    ranked, count = np.sort(small, axis=0), len(small)

    def allowance(shared: np.ndarray, highest: np.ndarray) -> np.ndarray:
        # A serial number may have a digit more: near such a place, one board that differs is enough.
        shared = np.maximum(shared, np.minimum(_surroundings(shared), highest))
        level = np.minimum(cv2.dilate(highest, square(_PLACE_REACH >> ALLOWANCE_HALVINGS)), 2 * shared)
        return np.where(shared * HEADROOM > 1, level * HEADROOM, 1).astype(np.float32)

    return allowance(ranked[-several], ranked[-1]), [
        allowance(ranked_without(own, ranked, count - 1 - several), ranked_without(own, ranked, count - 2))
        for own in small
    ]


def _surroundings(shared: np.ndarray) -> np.ndarray:
    """The strength of each place that varies, spread by as much as the place is thick: a digit's width, or so."""
    places, near = patches_of(shared > 1), np.zeros_like(shared)
    deepest = np.zeros(places.max() + 1, np.float32)
    np.maximum.at(deepest, places, cv2.distanceTransform(above(shared, 1), cv2.DIST_C, 3))
    least, most = (each >> ALLOWANCE_HALVINGS for each in _VARYING_REACHES)
    reaches = deepest.clip(least / 2, most / 2).astype(int)[places] * 2 * (places > 0)
    for reach in np.unique(reaches[reaches > 0]).tolist():
        np.maximum(near, cv2.dilate(np.where(reaches == reach, shared, 0), square(reach)), out=near)
    return near


def allowance_at(spots: list[Spot], strength: np.ndarray) -> np.ndarray | None:
    """For the places where two boards differ."""
    if not spots:
        return None
    small = _small(strength)
    allowance = np.ones_like(small)
    for spot in spots:
        box = times(grow(spot.core, _PLACE_REACH), 0.5**ALLOWANCE_HALVINGS)
        window(box, allowance)[:] = np.maximum(1, window(box, small) * HEADROOM)
    return allowance


def explained_by_allowance(spots: list[Spot], held_out: np.ndarray | None, allowance: np.ndarray | None) -> list[Spot]:
    """Those that only carry on a place that varies, as a further digit does: the allowance has learned them."""
    if held_out is None or allowance is None:
        return []

    def is_learned(spot: Spot) -> bool:
        x, y = np.minimum(np.array(spot.peak) >> ALLOWANCE_HALVINGS, np.array(size_of(allowance)) - 1)
        return bool(allowance[y, x] > 1 and spot.evidence * held_out[y, x] <= HEADROOM * allowance[y, x])

    return list(filter(is_learned, spots))


def _small(strength: np.ndarray) -> np.ndarray:
    return halve(cv2.dilate(strength, square(_PLACE_REACH)), ALLOWANCE_HALVINGS)


def ranked_without(own: np.ndarray, ranked: np.ndarray, rank: int) -> np.ndarray:
    """Of maps that are sorted at each pixel, from the lowest: the one of this rank, once `own` is taken out."""
    return np.where(ranked[rank] < own, ranked[rank], ranked[rank + 1])
