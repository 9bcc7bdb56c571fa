"""Pictures whose defects lie as if both were cut from one photo, as tiles and random crops are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcb_boards.likeness import turned_places
from pcb_boards.pixels import Turn
from pcb_boards.records import Annotated

_SLACK, _ROUNDING = 2, 1.5  # pixels: of two boxes' edges, and of their sides
_LEAST_OVERLAP = 0.2  # of the smaller picture, if they share one defect only
_LARGEST_TILE = 0.8  # of the picture that it was cut from, if it was resized too
_MOST_COMPARED = 200  # defects of a picture


class Defect(NamedTuple):
    """By position."""

    picture: int
    shape: int


class Cut(NamedTuple):
    first: Defect
    second: Defect


def shared_defects(pictures: Sequence[Annotated], cut: Cut, turn: Turn) -> list[tuple[int, int]]:
    """The shapes that meet when the second defect, turned, is laid on the first. Empty if it is no cut copy."""
    first, second = (pictures[defect.picture] for defect in cut)
    ours, theirs = (np.array([*(s.box for s in each.shapes), (0, 0, *each.size)], float) for each in (first, second))
    theirs = turned_places(theirs, turn)
    anchors = ours[cut.first.shape], theirs[cut.second.shape]
    sides = np.array([box[2:] - box[:2] for box in anchors])
    is_resized, scale = bool((sides[0] != sides[1]).any()), np.tile(sides[0] / sides[1], 2)
    theirs = (theirs - anchors[1]) * scale + anchors[0]
    # The scale is known only from the two boxes, so its error grows with the distance from them.
    slack = _SLACK * np.maximum(scale, 1) + is_resized * abs(theirs - anchors[0]) * np.tile((1 / sides).sum(axis=0), 2)
    our_frame, their_frame, frame_slack = ours[-1], theirs[-1], slack[-1]
    if (abs(their_frame - our_frame) <= _SLACK).all():  # the whole picture, which other searches know better
        return []
    distances = [abs(boxes[:-1] - anchors[0]).max(axis=1) for boxes in (ours, theirs)]
    reach = np.sort(np.concatenate(distances))[:_MOST_COMPARED][-1]
    a, b = (np.flatnonzero(each <= reach) for each in distances)
    ours, theirs, slack = ours[a], theirs[b], slack[b]
    meet = (abs(ours[:, None] - theirs) <= slack).all(axis=2)
    meet &= np.equal.outer([first.shapes[at].label for at in a], [second.shapes[at].label for at in b])
    # A defect on the edge of either may have been cut, or dropped.
    missed = _lie_in(ours, their_frame, frame_slack) & _lie_in(ours, our_frame, _SLACK) & ~meet.any(axis=1)
    extra = _lie_in(theirs, our_frame, slack) & _lie_in(theirs, their_frame, _SLACK) & ~meet.any(axis=0)
    shared = min(meet.any(axis=0).sum(), meet.any(axis=1).sum())
    if 4 * (missed.sum() + extra.sum()) >= shared:
        return []
    if shared == 1:
        if is_resized:  # any defect can be stretched to fit any other
            is_even = abs(np.linalg.det(sides)) <= sides.max() * _ROUNDING
            is_cut = is_even and _is_a_tile(our_frame, their_frame, frame_slack)
        else:
            is_cut = _overlap(our_frame, their_frame) >= _LEAST_OVERLAP
        if not is_cut:
            return []
    return [(int(a[one]), int(b[other])) for one, other in np.argwhere(meet)]


def _is_a_tile(one: np.ndarray, other: np.ndarray, slack: np.ndarray) -> bool:
    small, large = sorted((one, other), key=_area)
    return _area(small) < _LARGEST_TILE * _area(large) and bool(_lie_in(small, large, -slack))


def _overlap(one: np.ndarray, other: np.ndarray) -> float:
    return _area(np.r_[np.maximum(one, other)[:2], np.minimum(one, other)[2:]]) / min(_area(one), _area(other))


def _lie_in(boxes: np.ndarray, frame: np.ndarray, margin: np.ndarray | float) -> np.ndarray:
    return ((boxes - frame) * (1, 1, -1, -1) > margin).all(axis=-1)


def _area(box: np.ndarray) -> float:
    return float(np.prod(box[2:] - box[:2]))
