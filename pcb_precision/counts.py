"""The counting rule: which counts the views give, and each count's score."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .maxima import BACKGROUND, FAR_BACKGROUND, WHOLE
from .reduction import View, plane_of
from .tally import Label

WHOLE_VIEW, WHOLE_BACKGROUND = -2, -1  # in place of a region's index
SHORT_FLOATS = {"e": "float16", "f": "float32"}  # by numpy's codes


class Counts(NamedTuple):
    """Columns with one entry a count."""

    view: np.ndarray
    region: np.ndarray
    bad: np.ndarray
    score: np.ndarray
    score_without_spill: np.ndarray
    peak: np.ndarray  # the flattened place of the highest pixel; -1 for a region


def list_counts(views: Sequence[View], by_region: bool, defect_class: Label | None) -> Counts:
    rows: list[tuple[int, int, bool, float, float, int]] = []
    for index, view in enumerate(views):
        chosen = range(view.planes) if defect_class is None else [plane_of(defect_class, view.planes)]
        highest, peaks = view.highest, view.peaks
        whole, background, far = (max(chosen, key=part.__getitem__) for part in highest)
        bad = [defect_class in (None, label) for label in view.classes]
        if not (by_region and bad):
            score = highest[WHOLE][whole]
            is_bad = any(bad) if bad else view.labelled_bad
            if score > -np.inf:  # unless every pixel is ignored
                rows.append((index, WHOLE_VIEW, is_bad, score, score, peaks[WHOLE][whole]))
            continue
        scores = (view.scores.max(axis=1) if len(chosen) > 1 else view.scores[:, chosen[0]]).tolist()
        rows += [(index, region, bad[region], score, score, -1) for region, score in enumerate(scores)]
        if (score := highest[BACKGROUND][background]) > -np.inf:
            far_score = highest[FAR_BACKGROUND][far]
            rows.append((index, WHOLE_BACKGROUND, False, score, far_score, peaks[BACKGROUND][background]))
    columns = zip(*rows, strict=True) if rows else [()] * len(Counts._fields)
    return Counts(*map(np.array, columns, (int, int, bool, float, float, int), strict=True))


def settle_ties(counts: Counts, views: Sequence[View], thresholds: Iterable[float]) -> None:
    """Make a score that equals a threshold in its map's own type equal to it here: in float32, 0.3 is 0.30000001."""
    for score_type in {view.score_type for view in views}:
        # Where two thresholds are one number in this type, a score that equals it is not above the lower.
        for tie, threshold in {rounded(each, score_type): each for each in sorted(thresholds, reverse=True)}.items():
            if tie != threshold:
                own = np.array([view.score_type == score_type for view in views])[counts.view]
                for scores in (counts.score, counts.score_without_spill):
                    scores[own & (scores == tie)] = threshold


def rounded(threshold: float, score_type: str) -> float:
    """The threshold as numpy would compare it with a map of this type."""
    if score_type not in SHORT_FLOATS:
        return threshold
    with np.errstate(over="ignore"):
        return np.array(threshold, score_type).item()
