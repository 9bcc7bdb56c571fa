"""The highest score of every run of a view, and of its background at each margin."""

from typing import NamedTuple

import numpy as np

from .runs import Runs, grown_edges

WHOLE, BACKGROUND, FAR_BACKGROUND = range(3)  # the whole view; beyond the margin; beyond the spill margin


class Maxima(NamedTuple):
    of_runs: np.ndarray  # planes x the runs inside regions
    highest: list[list[float]]  # WHOLE, BACKGROUND, FAR_BACKGROUND x planes; -inf where there is no such pixel
    peaks: list[list[int]]  # the places of those scores in the flattened view
    in_unit_range: bool


def find_maxima(
    planes: np.ndarray, mask: np.ndarray, cut: tuple[np.ndarray, np.ndarray, Runs], margins: tuple[int, int]
) -> Maxima:
    """One pass over the scores, and one more for a margin that holds the background's highest pixel."""
    starts, inside, runs = cut
    height, width = mask.shape
    flat = planes.reshape(len(planes), -1)
    scores, in_unit_range = _piece_maxima(flat, starts)
    of_runs = scores.take(inside, axis=1)
    parts = [_highest(flat, starts, scores)]
    if not len(inside):
        return Maxima(of_runs, [parts[0][0]] * 3, [parts[0][1]] * 3, in_unit_range)

    scores[:, inside] = -np.inf
    background = _highest(flat, starts, scores)
    for margin in margins:
        if margin and any(_is_near(mask, *divmod(peak, width), margin) for peak in background[1]):
            # Pieces lie beyond and within the margin in turn. Only the first can be empty.
            edges = grown_edges(runs, margin, height, width)
            cuts = np.concatenate([[0], edges[: edges.searchsorted(height * width)]])
            scores = _maxima(flat, cuts).astype(float)
            scores[:, 1::2] = scores[:, : int(cuts[1] == 0)] = -np.inf
            background = _highest(flat, cuts, scores)
        parts.append(background)
    return Maxima(of_runs, [part[0] for part in parts], [part[1] for part in parts], in_unit_range)


def _highest(flat: np.ndarray, cuts: np.ndarray, scores: np.ndarray) -> tuple[list[float], list[int]]:
    """Each plane's highest score among the pieces, and its place."""
    highest, peaks = [], []
    for plane, piece in enumerate(scores.argmax(axis=1).tolist()):
        start, *end = cuts[piece : piece + 2].tolist()
        highest.append(scores.item(plane, piece))
        peaks.append(start + int(flat[plane, start : max(start + 1, *end) if end else None].argmax()))
    return highest, peaks


def _is_near(mask: np.ndarray, y: int, x: int, distance: int) -> bool:
    return bool(mask[max(y - distance, 0) : y + distance + 1, max(x - distance, 0) : x + distance + 1].any())


def _maxima(flat: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.maximum.reduceat(flat, cuts, axis=1)


def _piece_maxima(flat: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, bool]:
    """Planes x pieces, and whether all scores are within 0..1."""
    if flat.dtype.kind == "f" and flat.itemsize <= 8:
        # Floats from 0 up are ordered as their bits are, and the bits of NaN and of negative ones come after infinity.
        # So the usual map needs no second pass for its minimum.
        bits = _maxima(flat.view(f"u{flat.itemsize}"), cuts)
        top = float(bits.max().view(flat.dtype))
        if 0 < top < np.inf:
            return bits.view(flat.dtype).astype(float), top <= 1
    scores = _maxima(flat, cuts).astype(float)
    low, top = float(flat.min()), float(scores.max())
    if not -np.inf < low <= top < np.inf:
        raise ValueError("the score map has NaN or infinite scores")
    return scores, low >= 0 and top <= 1
