"""Plant defects in a good board, to find the smallest that its reference catches."""

from dataclasses import replace

import cv2
import numpy as np

from pcb_baseline.inspection.comparison import Aligned
from pcb_baseline.inspection.examination import examine
from pcb_baseline.inspection.geometry import blur, grow, holds, square
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.verdict import NotInspected

_DIAMETERS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)  # working pixels
_PLANTED, _CAUGHT = 10, 9


def smallest_caught(reference: Reference, boards: list[Aligned]) -> int | None:
    """The diameter, in the photos' pixels, of the smallest spots of copper or bare board of which 9 in 10 are found.

    None if it misses even the largest.
    """
    template, random = reference.template, np.random.default_rng(0)
    # Where patches are compared, the fine edges are no guide to what a part or a pad looks like.
    colours = template.copper.edge_colours(0.75, 1) if reference.patches else template.copper.edge_colours()
    for number, diameter in enumerate(_DIAMETERS):
        board = boards[number % len(boards)]
        places = _places(board.seen, diameter, random)
        if not places:
            break
        photo = _planted(board.photo, places, diameter, colours)
        try:
            defects = examine(replace(board, photo=photo, focus=None), reference).defects
        except NotInspected:
            break
        caught = sum(any(holds(grow(spot.core, diameter / 2 + 2), *place) for spot in defects) for place in places)
        if caught * _PLANTED >= _CAUGHT * len(places):
            return diameter << template.halvings
    return None


def _places(seen: np.ndarray, diameter: int, random: np.random.Generator) -> list[tuple[int, int]]:
    rows, columns = np.nonzero(cv2.erode(seen, square(diameter + 12), borderValue=0)[::4, ::4])
    places: list[tuple[int, int]] = []
    for index in random.permutation(len(rows))[: 20 * _PLANTED]:
        x, y = 4 * int(columns[index]), 4 * int(rows[index])
        if len(places) < _PLANTED and all(max(abs(x - u), abs(y - v)) > 2 * diameter + 24 for u, v in places):
            places.append((x, y))
    return places


def _planted(
    photo: np.ndarray, places: list[tuple[int, int]], diameter: int, colours: tuple[np.ndarray, ...]
) -> np.ndarray:
    """Each spot has whichever of the two colours is not there already."""
    reach = diameter // 2 + 3
    distance = np.hypot(*(np.indices((2 * reach + 1,) * 2) - reach))
    cover = blur(np.clip(diameter / 2 + 0.5 - distance, 0, 1), 0.5)[..., None]
    photo = photo.copy()
    for x, y in places:
        part = photo[y - reach : y + reach + 1, x - reach : x + reach + 1]
        here = (part * cover).sum(axis=(0, 1)) / cover.sum()
        part[:] = np.rint(part + cover * (max(colours, key=lambda colour: np.linalg.norm(colour - here)) - part))
    return photo
