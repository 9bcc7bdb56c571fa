"""Pictures whose defects lie as if both were cut from one photo, as tiles and random crops are."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, combinations, product
from typing import NamedTuple

import numpy as np

from pcb_boards.importing.grouping import near_keys
from pcb_boards.importing.rules import origin
from pcb_boards.likeness import TURNS, turned_places
from pcb_boards.pixels import Turn
from pcb_boards.records import Annotated, Sample

_SLACK, _ROUNDING = 2, 1.5  # pixels: of two boxes' edges, and of their sides
_LEAST_OVERLAP = 0.2  # of the smaller picture, if they share one defect only
_LARGEST_TILE = 0.8  # of the picture that it was cut from, if it was resized too
_WORDS = re.compile(r"[^\W_]+")
_MOST_WORDS = 24
_MOST_COMPARED = 200  # defects of a picture
_NEIGHBOURS, _MOST_PARTNERS = 2, 32


class Defect(NamedTuple):
    """By position."""

    picture: int
    shape: int


class Cut(NamedTuple):
    first: Defect
    second: Defect


def cut_pairs(pictures: Sequence[Sample], photos: Sequence[Hashable]) -> Iterator[Cut]:
    """Defects that may be one, the likeliest first. `photos` says which pictures are known to be one already."""
    whole = [[at for at, shape in enumerate(each.shapes) if shape.lies_within(each.size)] for each in pictures]
    refuted = set()
    for cut, turn in _with_like_neighbours(pictures, whole):
        first, second = cut.first.picture, cut.second.picture
        if photos[first] != photos[second] and (overlay := _overlay(pictures, cut, turn)) not in refuted:
            if len(shared_defects(pictures, cut, turn)) > 1:
                yield cut
            else:
                refuted.add(overlay)
    for cut in chain(_of_like_names(pictures, whole), _of_equal_size(pictures, whole)):
        first, second = cut.first.picture, cut.second.picture
        are_alone = len(whole[first]) == len(whole[second]) == 1  # then only the pixels can tell
        if photos[first] != photos[second] and (
            are_alone or any(shared_defects(pictures, cut, each) for each in TURNS)
        ):
            yield cut


def _overlay(pictures: Sequence[Annotated], cut: Cut, turn: Turn) -> Hashable:
    """Equal for the cuts that lay two pictures on each other in the very same way."""
    ours, theirs = (np.array(pictures[picture].shapes[shape].box) for picture, shape in cut)
    left, top, right, bottom = (ours - turned_places(theirs, turn)).tolist()
    is_only_moved = (left, top) == (right, bottom)
    return (cut.first.picture, cut.second.picture, turn, left, top) if is_only_moved else (cut, turn)


def _with_like_neighbours(pictures: Sequence[Annotated], whole: list[list[int]]) -> Iterator[tuple[Cut, Turn]]:
    """However a picture is cut and stretched, two defects stay so many of their widths and heights apart."""
    codes: dict[str, int] = {}
    rows = []
    for at, (picture, places) in enumerate(zip(pictures, whole, strict=True)):
        for one, other in _neighbours(picture, places):
            shapes = picture.shapes[one], picture.shapes[other]
            first, second = (codes.setdefault(shape.label, len(codes)) for shape in shapes)
            rows += [(at, one, 4096 * first + second, *shapes[0].box, *shapes[1].box)] if first <= second else []
    if not rows:
        return
    table = np.array(rows)
    boxes = table[:, 3:].reshape(-1, 2, 2, 2)  # rows x defects x corners x axes
    sides = boxes[:, :, 1] - boxes[:, :, 0]
    apart = (boxes[:, 1] - boxes[:, 0]).sum(axis=1) / 2 / sides.sum(axis=1)
    is_steep = abs(apart[:, 1]) > abs(apart[:, 0])
    measures = np.stack([np.arcsinh(abs(apart)), np.log(sides[:, 1] / sides[:, 0]), (1 / sides).sum(axis=1)])
    keys, ratios, rounding = np.where(is_steep[:, None], measures[..., ::-1], measures)
    one, other = near_keys(keys, table[:, 2], table[:, 0], np.ones(len(table), bool)).T
    kept = (abs(ratios[one] - ratios[other]) <= (rounding[one] + rounding[other]) / 2).all(axis=1)
    for a, b in zip(one[kept].tolist(), other[kept].tolist(), strict=True):
        swap = bool(is_steep[a] != is_steep[b])
        mirror_x, mirror_y = (apart[b] * apart[a, :: -1 if swap else 1] < 0).tolist()
        yield Cut(Defect(*rows[a][:2]), Defect(*rows[b][:2])), Turn(mirror_x, mirror_y, swap)


def _neighbours(picture: Annotated, places: list[int]) -> set[tuple[int, int]]:
    """Each of these shapes with its nearest ones, both ways round."""
    corners = {at: picture.shapes[at].box[:2] for at in places[:_MOST_COMPARED]}
    pairs = {
        (one, other)
        for one, corner in corners.items()
        for other in sorted(corners, key=lambda at: math.dist(corners[at], corner))[1 : 1 + _NEIGHBOURS]
    }
    return pairs | {(other, one) for one, other in pairs}


def _of_like_names(pictures: Sequence[Sample], whole: list[list[int]]) -> Iterator[Cut]:
    """One defect in a resized tile has nothing to go by, but the tile's name often holds the photo's."""
    names = [tuple(_WORDS.findall(origin(picture.photo).casefold()))[:_MOST_WORDS] for picture in pictures]
    named = defaultdict(list)
    for at, name in enumerate(names):
        named[name].append(at)
    for at in (at for at, places in enumerate(whole) if len(places) == 1):
        parts = dict.fromkeys(names[at][start:end] for start, end in combinations(range(len(names[at]) + 1), 2))
        for other in (other for part in parts if part != names[at] for other in named.get(part, ())[:_MOST_PARTNERS]):
            for first, second in product(whole[other][:_MOST_PARTNERS], whole[at]):
                if pictures[other].shapes[first].label == pictures[at].shapes[second].label:
                    yield Cut(Defect(other, first), Defect(at, second))


def _of_equal_size(pictures: Sequence[Annotated], whole: list[list[int]]) -> Iterator[Cut]:
    """A tile with one defect has only the size of its box to go by."""
    is_alone, by_size = [len(places) == 1 for places in whole], defaultdict(list)
    for at, places in enumerate(whole if any(is_alone) else ()):
        for place in places:
            shape = pictures[at].shapes[place]
            x0, y0, x1, y1 = shape.box
            by_size[shape.label, *sorted((x1 - x0, y1 - y0))].append(Defect(at, place))
    for group in sorted(by_size.values(), key=len):
        for at, first in enumerate(group):
            for second in group[at + 1 : at + _MOST_PARTNERS]:
                if is_alone[first.picture] or is_alone[second.picture]:
                    yield Cut(first, second)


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
