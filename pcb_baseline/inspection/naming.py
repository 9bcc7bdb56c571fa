"""Name a bare board's defect by its shape: was copper added or removed, and how many pieces does the change join?"""

from typing import NamedTuple

import cv2
import numpy as np

from pcb_baseline.inspection.comparison import Comparison
from pcb_baseline.inspection.geometry import Box, blur, disc, grow, longer_side, patches_of, quantile, square, window
from pcb_baseline.inspection.template import Template
from pcb_baseline.inspection.verdict import OTHER

# By the number of pieces of the new tone that the change touches: none, one, more.
_ADDED = "spurious_copper", "spur", "short"
_REMOVED = "pin_hole", "mouse_bite", "open_circuit"
MISSING_HOLE = "missing_hole"
COPPER_CLASSES = frozenset({*_ADDED, *_REMOVED, MISSING_HOLE})

_LEVELS = (0.5, 0.6, 0.7)  # from the old tone to the new: where the two are cut apart. Agreement gives the confidence
_RIM = 3  # pixels around a change in which its neighbours are counted
_SMALLEST_PIECE = 3  # pixels
_MOST_SAMPLED = 300  # pixels, for a change's colours
_LEAST_EDGE_SHARE = 0.01  # of the board's edges run between the two colours, if they are copper and bare board
_LEAST_STEP = 0.55  # of a track's contrast: between boards that were etched apart, less is the copper's grain
_PAD_CONTRAST = 1.6  # times a track's


class Shape(NamedTuple):
    label: str
    confidence: float
    extent: Box  # of the changed pixels
    area: int
    edge_share: float  # of the board's edges run between its old colour and its new one
    is_of_tracks: bool  # whether those two differ as a track and bare board do

    @property
    def changes_connectivity(self) -> bool:
        return self.label in (_ADDED[2], _REMOVED[2])


def name_change(comparison: Comparison, template: Template, core: Box, seed: np.ndarray, tolerance: int) -> Shape:
    """`seed` is set on the pixels of the box `core` that surely differ."""
    around = grow(core, tolerance + 6 + min(longer_side(core), 20))
    colours = [window(around, each) for each in (comparison.photo, comparison.template)]
    photo, expected = (blur(template.copper.tone(each).astype(np.float32), 0.6) for each in colours)
    left, top = (max(round(start), 0) for start in around[:2])
    seeded = np.zeros(photo.shape, bool)
    window((core[0] - left, core[1] - top, core[2] - left, core[3] - top), seeded)[:] = seed

    at_seed = (photo - expected)[seeded]
    brighter = bool(at_seed.sum() > 0)
    if not brighter:  # so that the new tone is the higher
        photo, expected, at_seed = -photo, -expected, -at_seed
    gain = photo - expected
    # Glints make a few pixels change far more than the rest.
    most = min(float(quantile(at_seed, 0.75)), _PAD_CONTRAST * template.copper.contrast)
    change = _touching((gain >= most / 2) & (cv2.dilate(seeded.view(np.uint8), disc(tolerance + 2)) > 0), seeded)
    change = change if change.any() else seeded
    x, y, width, height = cv2.boundingRect(change.view(np.uint8))
    heart = np.flatnonzero(change & (gain >= min(0.8 * most, gain[change].max())))
    some = np.unravel_index(heart[:: 1 + len(heart) // _MOST_SAMPLED], gain.shape)
    at_heart = quantile(np.column_stack([each[some] for each in (expected, photo, *colours)]), 0.5)
    old, new, new_colour, old_colour = float(at_heart[0]), float(at_heart[1]), at_heart[2:5], at_heart[5:]
    step = min(new - old, 1.5 * template.copper.contrast)  # through a drilled fault, the table shows
    share = _edge_share(old_colour, new_colour, template)
    is_of_tracks = share >= _LEAST_EDGE_SHARE and bool(
        0.6 < np.linalg.norm(new_colour - old_colour) / template.copper.step < _PAD_CONTRAST
    )
    measures = (left + x, top + y, left + x + width, top + y + height), int(change.sum()), share, is_of_tracks

    added = brighter == (template.copper.is_light is not False)  # if that is unknown, the name is not shown
    if not added and share and _is_in_a_pad(change, colours[1], old_colour, new_colour, template):
        return Shape(MISSING_HOLE, 0.8, *measures)
    if added and _fills_a_hole(change, photo > (old + new) / 2, expected <= (old + new) / 2):
        return Shape(MISSING_HOLE, 0.9, *measures)
    if share < _LEAST_EDGE_SHARE or (tolerance and new - old < _LEAST_STEP * template.copper.contrast):
        return Shape(OTHER, 0.5, *measures)
    pieces = [min(2, _pieces(change, photo > old + at * step, expected > old + at * step)) for at in _LEVELS]
    usual = sorted(pieces)[len(pieces) // 2]
    return Shape((_ADDED if added else _REMOVED)[usual], (1 + pieces.count(usual)) / (len(pieces) + 1.2), *measures)


def _touching(mask: np.ndarray, seed: np.ndarray) -> np.ndarray:
    """The patches of a mask that the seed has a pixel in."""
    patches = patches_of(mask)
    is_touched = np.zeros(patches.max() + 1, bool)
    is_touched[patches[seed & mask]] = True
    return is_touched.take(patches)


def _pieces(change: np.ndarray, photo: np.ndarray, expected: np.ndarray) -> int:
    """How many separate pieces of the new tone the template has, close by, that the photo joins to the change."""
    near = cv2.dilate(change.astype(np.uint8), disc(_RIM)) > 0
    joined = _touching(photo & near, change)
    pieces = _count(np.where(joined, patches_of(expected & near), 0))
    # A sliver along a ragged edge may touch several too, but it parts nothing.
    before, after = (_count(patches_of(near & ~each, 4)) for each in (expected, photo))
    return pieces if after > before else min(pieces, 1)


def _count(patches: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(patches.ravel())[1:] >= _SMALLEST_PIECE))


def _is_round(mask: np.ndarray, least: float) -> bool:
    points = cv2.findNonZero(mask.astype(np.uint8))
    return points is not None and len(points) > least * np.pi * (cv2.minEnclosingCircle(points)[1] + 0.5) ** 2


def _fills_a_hole(change: np.ndarray, copper_now: np.ndarray, bare_before: np.ndarray) -> bool:
    hole = _touching(bare_before, change)
    is_enclosed = hole[1:-1, 1:-1].sum() == hole.sum()
    return is_enclosed and _is_round(hole, 0.55) and copper_now[hole].mean() > 0.7


def _is_in_a_pad(
    change: np.ndarray, expected: np.ndarray, old: np.ndarray, new: np.ndarray, template: Template
) -> bool:
    """A round spot amid a pad's finish, which stands out far more than a track: its hole is not as it should be."""
    step = float(np.linalg.norm(new - old))
    if step < _PAD_CONTRAST * template.copper.step or not _is_round(change, 0.4):
        return False
    rim = (cv2.dilate(change.astype(np.uint8), square(1)) > 0) & ~change
    return bool(np.mean(np.linalg.norm(expected[rim] - new, axis=1) > 0.25 * step) > 0.75)


def _edge_share(old: np.ndarray, new: np.ndarray, template: Template) -> float:
    if template.is_scan:
        return float(np.ptp(new) < 40)
    within = max(0.35 * float(np.linalg.norm(new - old)), 0.6 * template.copper.step)
    return template.copper.share_of_edges(old, new, within)
