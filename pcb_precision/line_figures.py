"""What a production line would see of a detector at one confidence threshold."""

from typing import NamedTuple

import numpy as np

from .boxes import BoxSet, Overlaps, Truth, pair_off
from .matching import share_in_crowd
from .result_types import LineCounts, LineFigures

FOUND_IOU = 0.33


class Calls(NamedTuple):
    """Whatever the classes."""

    found: Overlaps  # each found defect, with its box
    missed: np.ndarray  # places among the defects
    false: np.ndarray  # places among the boxes; a second box on one defect is among them
    stray: np.ndarray  # those of them that lie on no defect


def lies_on(pairs: Overlaps, iou: float = FOUND_IOU) -> np.ndarray:
    """A box lies on a defect if its middle is in it, or if they overlap by more than `iou`."""
    return pairs.centred | (pairs.iou > iou)


def judge_calls(called: BoxSet, truth: Truth, pairs: Overlaps, threshold: float, iou: float = FOUND_IOU) -> Calls:
    """Of the boxes above the threshold, one finds each defect that they lie on."""
    is_false = called.score > threshold
    on_defects = pairs.where(is_false[pairs.called] & lies_on(pairs, iou))
    found = pair_off(on_defects)
    is_false &= share_in_crowd(called, truth, own_class=False) < 0.5
    is_false[found.called] = False
    false = np.flatnonzero(is_false)
    is_false[on_defects.called] = False
    missed = np.flatnonzero(np.bincount(found.drawn, minlength=len(truth.defects)) == 0)
    return Calls(found, missed, false, np.flatnonzero(is_false))


def line_figures(called: BoxSet, truth: Truth, calls: Calls, threshold: float) -> LineFigures:
    def photos_with(photos: np.ndarray) -> np.ndarray:
        return np.bincount(photos, minlength=truth.photos) > 0

    is_bad, is_stopped = (
        photos_with(truth.defects.photo),
        photos_with(called.photo[[*calls.found.called, *calls.false]]),
    )
    tn, fp, fn, tp = np.bincount(2 * is_bad + is_stopped, minlength=4).tolist()
    backgrounds = int(photos_with(called.photo[calls.stray]).sum())
    return {
        "threshold": threshold,
        "false_calls": len(calls.false),
        "false_calls_per_board": len(calls.false) / truth.photos,
        "views": _counts(tp, fp, fn, tn),
        "regions": _counts(len(calls.found.drawn), backgrounds, len(calls.missed), truth.photos - backgrounds),
    }


def _counts(tp: int, fp: int, fn: int, tn: int) -> LineCounts:
    return {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "precision": tp / (tp + fp) if tp + fp else None,
        "recall": tp / (tp + fn) if tp + fn else None,
        "false_call_rate": fp / (fp + tn) if fp + tn else None,
    }
