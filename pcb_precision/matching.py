"""Which boxes are right at each IoU threshold, by COCO's rule."""

from typing import NamedTuple

import numpy as np

from .boxes import BoxSet, Overlaps, Truth, find_overlaps

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
MAX_BOXES = 100  # of one class in one photo; less confident ones do not count


class Matches(NamedTuple):
    """The boxes that count: by class, then by falling confidence. Ties go by photo, then by the order given."""

    photo: np.ndarray
    label: np.ndarray
    right: np.ndarray  # thresholds x boxes
    excused: np.ndarray  # the same: not right, but in a crowd


def match_boxes(called: BoxSet, truth: Truth, pairs: Overlaps) -> Matches:
    """The most confident box takes the free defect of its class that it overlaps most. `pairs` are with defects."""
    order = np.lexsort((called.photo, -called.score, called.label))
    group = called.photo * (len(truth.classes) + 1) + called.label
    rank = np.empty(len(called), int)
    rank[order] = _ranks_within(group[order])
    order = order[rank[order] < MAX_BOXES]

    same = called.label[pairs.called] == truth.defects.label[pairs.drawn]
    pairs = pairs.where(same & (pairs.iou >= IOU_THRESHOLDS[0]) & (rank[pairs.called] < MAX_BOXES))
    pairs = pairs.where(np.lexsort((pairs.iou, pairs.called, rank[pairs.called])))  # of equal IoUs, the last wins
    right = np.zeros((len(IOU_THRESHOLDS), len(called)), bool)
    taken = np.zeros((len(IOU_THRESHOLDS), len(truth.defects)), bool)
    # Boxes of one rank are in different photos or classes, so all of them can choose at once.
    turns = np.split(np.arange(len(pairs.iou)), np.flatnonzero(np.diff(rank[pairs.called])) + 1)
    for turn in map(pairs.where, filter(len, turns)):
        is_free = (turn.iou >= IOU_THRESHOLDS[:, None]) & ~taken[:, turn.drawn]
        firsts = np.flatnonzero(np.diff(turn.called, prepend=-1))
        best = np.maximum.reduceat(np.where(is_free, np.arange(len(turn.iou)), -1), firsts, axis=1)
        level, box = np.nonzero(best >= 0)
        right[level, turn.called[firsts[box]]] = taken[level, turn.drawn[best[level, box]]] = True

    excused = (share_in_crowd(called, truth, own_class=True) >= IOU_THRESHOLDS[:, None]) & ~right
    return Matches(called.photo[order], called.label[order], right.take(order, axis=1), excused.take(order, axis=1))


def share_in_crowd(called: BoxSet, truth: Truth, *, own_class: bool) -> np.ndarray:
    shares = np.zeros(len(called))
    if len(truth.crowds):
        pairs = find_overlaps(called, truth.crowds)
        if own_class:
            pairs = pairs.where(called.label[pairs.called] == truth.crowds.label[pairs.drawn])
        np.maximum.at(shares, pairs.called, pairs.inside)
    return shares


def _ranks_within(groups: np.ndarray) -> np.ndarray:
    """How many earlier entries have the same value."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    ranks = np.empty(len(groups), int)
    ranks[order] = np.arange(len(groups)) - (sizes.cumsum() - sizes)[groups[order]]
    return ranks
