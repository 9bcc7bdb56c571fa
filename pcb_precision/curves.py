"""All thresholds at once: the ROC, the threshold with the best F1, and the histogram of scores."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .counts import rounded
from .result_types import BestThreshold, Histogram, Roc

_BINS = 40


class Sweep(NamedTuple):
    """The counts above each threshold. The thresholds fall from the highest score to below the lowest."""

    thresholds: np.ndarray
    hits: np.ndarray
    false_calls: np.ndarray


def sweep(scores: np.ndarray, bad: np.ndarray) -> Sweep:
    order = (-scores).argsort()
    lowest = float(scores[order[-1]]) if len(scores) else 0.0
    falling = np.concatenate([scores[order], [lowest - 0.01 * max(abs(lowest), 1)]])
    above = np.concatenate([[True], falling[1:] != falling[:-1]]).nonzero()[0]
    hits = np.concatenate([[0], bad[order].cumsum()])[above]
    return Sweep(falling[above], hits, above - hits)


def roc(swept: Sweep) -> Roc | None:
    """None without both good and bad counts."""
    if not (swept.hits[-1] and swept.false_calls[-1]):
        return None
    recall, false_call_rate = swept.hits / swept.hits[-1], swept.false_calls / swept.false_calls[-1]
    return {
        "thresholds": swept.thresholds.tolist(),
        "false_call_rate": false_call_rate.tolist(),
        "recall": recall.tolist(),
        "area": float((false_call_rate[1:] - false_call_rate[:-1]) @ (recall[1:] + recall[:-1]) / 2),
    }


def best_threshold(swept: Sweep, score_types: Iterable[str]) -> BestThreshold | None:
    """Midway between the two scores where F1 is highest; of equally good ones, the highest. None with no bad count."""
    if not swept.hits[-1]:
        return None
    f1 = 2 * swept.hits / (swept.hits + swept.false_calls + swept.hits[-1])
    best = int(f1.argmax())
    above, below = swept.thresholds[best - 1 : best + 1].tolist()
    middle = (above + below) / 2
    # Between neighbouring floats the middle may round up to the score that has to stay above it.
    if any(rounded(middle, score_type) >= above for score_type in score_types):
        middle = below
    return {"threshold": middle, "f1": float(f1[best]), "fitted": True}


def histogram(scores: np.ndarray, bad: np.ndarray, in_unit_range: bool) -> Histogram:
    """A bin holds its upper edge, as a threshold does."""
    low, high = (0.0, 1.0) if in_unit_range or not len(scores) else (float(scores.min()), float(scores.max()))
    edges = low + np.arange(_BINS + 1) * ((high - low) or 1) / _BINS
    numbers = np.bincount(edges[1:-1].searchsorted(scores) + _BINS * bad, minlength=2 * _BINS).tolist()
    return {"edges": edges.tolist(), "good": numbers[:_BINS], "bad": numbers[_BINS:]}
