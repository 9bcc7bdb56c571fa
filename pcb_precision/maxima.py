"""The highest score of every run of a view, and of its background at each margin."""

from typing import NamedTuple

import numpy as np

from .runs import Runs, grown_edges

WHOLE, BACKGROUND, FAR_BACKGROUND = range(3)  # the whole view; beyond the margin; beyond the spill margin

# Cutting a view at a margin takes about as long as a pass over this many scores, and so many more for each run.
_MARGIN_COST, _MARGIN_COST_A_RUN = 500_000, 3_000


class Maxima(NamedTuple):
    of_runs: np.ndarray  # planes x the runs inside regions
    highest: list[list[float]]  # WHOLE, BACKGROUND, FAR_BACKGROUND x planes; -inf where there is no such pixel
    peaks: list[list[int]]  # the places of those scores in the flattened view
    in_unit_range: bool


def find_maxima(
    planes: np.ndarray, mask: np.ndarray, starts: np.ndarray, runs: Runs, margins: tuple[int, int]
) -> Maxima:
    """`starts` and `runs` are from `cut_runs`."""
    if len(runs.y) and mask.size >= _MARGIN_COST + _MARGIN_COST_A_RUN * len(runs.y):
        return _scan(planes, starts, runs, margins)
    maxima = _scan(planes, starts, runs, (0, 0))
    for part, margin in zip((BACKGROUND, FAR_BACKGROUND), margins, strict=True):
        # A margin changes nothing unless the background's highest pixel lies within it.
        if margin and len(runs.y) and any(_is_near(mask, peak, margin) for peak in maxima.peaks[part]):
            maxima.highest[part], maxima.peaks[part] = _beyond(planes, runs, margin)
    return maxima


def _beyond(planes: np.ndarray, runs: Runs, margin: int) -> tuple[list[float], list[int]]:
    """A second pass, for the pixels further than `margin` from every region."""
    flat, edges = planes.reshape(len(planes), -1), grown_edges(runs, margin, *planes.shape[1:])
    starts_near = bool(edges[0] == 0)
    cuts = np.concatenate([[0], edges[starts_near : len(edges) - (edges[-1] == flat.shape[1])]])
    scores, _ = _piece_maxima(flat, cuts)
    scores[:, not starts_near :: 2] = -np.inf
    return _highest(flat, cuts, scores)


def _scan(planes: np.ndarray, cuts: np.ndarray, runs: Runs, margins: tuple[int, int]) -> Maxima:
    """One pass over the scores, in pieces that each lie wholly in a region, in a margin or beyond."""
    height, width = planes.shape[1:]
    flat = planes.reshape(len(planes), -1)
    edges = {margin: grown_edges(runs, margin, height, width) for margin in margins if margin}
    if edges:
        cuts = np.concatenate([cuts, *edges.values(), [height * width]])
        cuts.sort()
        cuts = cuts[:-1][cuts[1:] != cuts[:-1]]
    scores, in_unit_range = _piece_maxima(flat, cuts)
    inside = cuts.searchsorted(runs.y * width + runs.left)
    of_runs = scores.take(inside, axis=1)
    parts = [_highest(flat, cuts, scores)]
    scores[:, inside] = -np.inf
    background = _highest(flat, cuts, scores)
    for margin in margins:
        if margin:
            scores[:, (edges[margin].searchsorted(cuts, "right") & 1).nonzero()[0]] = -np.inf
            background = _highest(flat, cuts, scores)
        parts.append(background)
    return Maxima(of_runs, [part[0] for part in parts], [part[1] for part in parts], in_unit_range)


def _highest(flat: np.ndarray, cuts: np.ndarray, scores: np.ndarray) -> tuple[list[float], list[int]]:
    """Each plane's highest score among the pieces, and its place."""
    highest, peaks = [], []
    for plane, piece in enumerate(scores.argmax(axis=1).tolist()):
        start, *end = cuts[piece : piece + 2].tolist()
        highest.append(scores.item(plane, piece))
        peaks.append(start + int(flat[plane, start : end[0] if end else None].argmax()))
    return highest, peaks


def _is_near(mask: np.ndarray, place: int, distance: int) -> bool:
    y, x = divmod(place, mask.shape[1])
    around = mask[max(y - distance, 0) : y + distance + 1, max(x - distance, 0) : x + distance + 1]
    return bool(np.count_nonzero(around))


def _piece_maxima(flat: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, bool]:
    """Planes x pieces, and whether all scores are within 0..1."""
    if flat.dtype.kind == "f" and flat.itemsize <= 8:
        # Floats from 0 up are ordered as their bits are, and the bits of NaN and of negative ones come after infinity.
        # So the usual map needs no second pass for its minimum.
        bits = np.maximum.reduceat(flat.view(f"u{flat.itemsize}"), cuts, axis=1)
        top = bits.view(flat.dtype).item(bits.argmax())
        if 0 < top < np.inf:
            return bits.view(flat.dtype).astype(float), top <= 1
    scores = np.maximum.reduceat(flat, cuts, axis=1).astype(float)
    low, top = float(flat.min()), float(scores.max())
    if not -np.inf < low <= top < np.inf:
        raise ValueError("the score map has NaN or infinite scores")
    return scores, low >= 0 and top <= 1
