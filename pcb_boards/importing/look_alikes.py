"""Copies found by content: the same classes at the same places, and then the same pixels there.

A hash of the whole picture would not do, since two boards of one design differ only in their defects. The places come
from the annotations, so a photo is decoded only if another has its layout.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from pcb_boards.images import BadImage, read_image
from pcb_boards.importing.grouping import connected
from pcb_boards.likeness import TURNS, places_of, thumbnail, tolerance_of, turned_pictures, turned_places
from pcb_boards.pixels import Turn
from pcb_boards.records import Sample
from pcb_boards.workers import map_photos

_PATCH = 32  # pixels a side, at most, that are kept of a defect
_RIM, _LEAST_RIM = 1 / 6, 2  # of surroundings, in boxes and in pixels: a box may be of one colour
_LEAST_PIXELS = 16  # that two patches must share to be compared
_MOST_PATCHES = 8  # of a photo: its largest defects
_THUMBNAIL = 8
_NEIGHBOURS, _BLOCK = 2, 1024
# A copy stands out: its thumbnail is far nearer than that of a typical neighbour, or is all but the same.
_TYPICAL_NEIGHBOUR, _NEARER, _ALL_BUT_SAME = 12, 0.25, 0.998
# Correlations. A rare layout is nearly proof in itself; among ready crops or fixed regions, only the pixels tell.
_ALIKE_IF_RARE, _ALIKE_IF_RARE_AND_SINGLE, _ALIKE_IF_COMMON = 0.95, 0.98, 0.99
_BLUR = 8  # divided by the pixels compared, this much correlation is lost to JPEG and resizing
_MOST_OF_RARE_LAYOUT = 12


class Copy(NamedTuple):
    first: int
    second: int
    turn: Turn  # that makes the second look like the first


class _Look(NamedTuple):
    """A photo's largest defects."""

    places: np.ndarray  # N x 4
    windows: np.ndarray  # N x 4: the places that the patches show
    patches: list[np.ndarray]
    tolerance: float
    thumbnail: np.ndarray  # the mean of the defects', which does not depend on their order


def find_copies(samples: Sequence[Sample], photos: Sequence[Hashable], contents: Mapping[str, str]) -> Iterator[Copy]:
    """Pairs of samples, by position. `photos` says which are known to be one already, and `contents` are digests."""
    layouts = []
    for members in _same_layouts(samples):
        distinct = list({contents[samples[at].name]: at for at in members}.values())
        if len({photos[at] for at in distinct}) > 1:
            layouts.append(distinct)
    wanted = [samples[at] for members in layouts for at in members]
    looks = map_photos(_look_at, wanted, "Looking for copies")
    for members in layouts:
        seen = [(at, look) for at in members if (look := next(looks))]
        is_rare = len(members) <= _MOST_OF_RARE_LAYOUT and not _is_crop(samples[members[0]])
        if_rare = _ALIKE_IF_RARE if len(samples[members[0]].shapes) > 1 else _ALIKE_IF_RARE_AND_SINGLE
        for one, other in _neighbours([look for _, look in seen], all_pairs=is_rare):
            (first, first_look), (second, second_look) = seen[one], seen[other]
            likeness, turn = _likeness(first_look, second_look, _BLUR if is_rare else 0)
            if likeness >= (if_rare if is_rare else _ALIKE_IF_COMMON):
                yield Copy(first, second, turn)


def _is_crop(sample: Sample) -> bool:
    return sample.shapes[0].box == (0, 0, *sample.size)


def _same_layouts(samples: Sequence[Sample]) -> Iterator[list[int]]:
    """Groups of samples with equal classes, whose boxes have equal sizes and distances from the picture's middle."""
    labels = {shape.label for sample in samples for shape in sample.shapes}
    some_are_unnamed = len({label.startswith("class_") for label in labels}) > 1
    by_classes = defaultdict(list)
    for at, sample in enumerate(samples):
        if sample.shapes:
            by_classes[tuple(sorted("" if some_are_unnamed else shape.label for shape in sample.shapes))].append(at)
    for members in (members for members in by_classes.values() if len(members) > 1):
        sizes = np.array([samples[at].size for at in members])
        places = places_of(np.array([[shape.box for shape in samples[at].shapes] for at in members]), sizes[:, None])
        middles, sides = abs(places[..., :2] + places[..., 2:] - 1) / 2, (places[..., 2:] - places[..., :2]) / 2
        unturned = np.sort(np.concatenate([np.sort(middles), np.sort(sides)], axis=2), axis=1).reshape(len(members), -1)
        rows, row_of = np.unique(unturned, axis=0, return_inverse=True)  # sorted by their first column
        tolerances = np.zeros(len(rows))
        np.maximum.at(tolerances, row_of, tolerance_of(sizes))
        near = [_near(rows, tolerances[row], row) for row in range(len(rows))]
        for group in connected(near[row] for row in row_of):
            if len(group) > 1:
                yield [members[at] for at in group]


def _near(rows: np.ndarray, tolerance: float, row: int) -> list[int]:
    start, stop = np.searchsorted(rows[:, 0], (rows[row, 0] - tolerance, rows[row, 0] + tolerance))
    return (start + np.flatnonzero(abs(rows[start:stop] - rows[row]).max(axis=1) <= tolerance)).tolist()


def _look_at(sample: Sample) -> _Look | None:
    """None for a damaged photo, which is reported when its crops are cut."""
    import cv2

    try:
        pixels = read_image(sample.image)
    except BadImage:
        return None
    boxes = sorted((shape.box for shape in sample.shapes), key=lambda box: (box[0] - box[2]) * (box[3] - box[1]))
    windows, patches = [], []
    for x0, y0, x1, y1 in boxes[:_MOST_PATCHES]:
        across, down = (max(round(_RIM * side), _LEAST_RIM) for side in (x1 - x0, y1 - y0))
        x0, y0 = max(x0 - across, 0), max(y0 - down, 0)
        patch = pixels[y0 : y1 + down, x0 : x1 + across]
        height, width = patch.shape[:2]
        windows.append((x0, y0, x0 + width, y0 + height))
        patches.append(cv2.resize(patch, (min(width, _PATCH), min(height, _PATCH)), interpolation=cv2.INTER_AREA))
    mean = np.sum([thumbnail(patch, _THUMBNAIL) for patch in patches], axis=0)
    places = places_of(boxes[:_MOST_PATCHES], sample.size)
    return _Look(
        places,
        places_of(windows, sample.size),
        patches,
        float(tolerance_of(sample.size)),
        mean / (np.linalg.norm(mean) or 1),
    )


def _neighbours(looks: list[_Look], *, all_pairs: bool) -> list[tuple[int, int]]:
    if all_pairs or len(looks) < 2:
        return [(one, other) for other in range(len(looks)) for one in range(other)]
    thumbnails = np.array([look.thumbnail for look in looks])
    pairs = set[tuple[int, int]]()
    for block in _blocks(_unturned(thumbnails), np.arange(len(looks))):
        flat, best = thumbnails[block].reshape(len(block), -1), np.zeros((len(block),) * 2, np.float32)
        for turn in TURNS:
            np.maximum(best, abs(flat @ turned_pictures(thumbnails[block], turn).reshape(flat.shape).T), out=best)
        np.fill_diagonal(best, 0)
        typical = (
            np.partition(best, -_TYPICAL_NEIGHBOUR)[:, -_TYPICAL_NEIGHBOUR] if len(block) > _TYPICAL_NEIGHBOUR else 0
        )
        least = np.minimum(1 - _NEARER * (1 - typical), _ALL_BUT_SAME)
        for _ in range(_NEIGHBOURS):
            nearest = np.arange(len(block)), best.argmax(axis=1)
            close = best[nearest] >= least
            pairs.update(map(tuple, np.sort(block[np.stack(nearest, axis=1)[close]]).tolist()))
            best[nearest] = 0
    return sorted(pairs)


def _unturned(thumbnails: np.ndarray) -> np.ndarray:
    """The strengths of the slowest cosines, which no turn changes."""
    cosines = np.cos(np.pi * np.outer(np.arange(4), np.arange(_THUMBNAIL) + 0.5) / _THUMBNAIL)
    strengths = abs(cosines @ thumbnails @ cosines.T)
    return (strengths + strengths.swapaxes(1, 2)).reshape(len(thumbnails), -1)


def _blocks(features: np.ndarray, members: np.ndarray) -> Iterator[np.ndarray]:
    """Overlapping groups of similar members, so that the work does not grow with the square of their number."""
    if len(members) <= _BLOCK:
        yield members
        return
    members = members[np.argsort(features[members, features[members].var(axis=0).argmax()], kind="stable")]
    half = int(0.55 * len(members))
    yield from _blocks(features, members[:half])
    yield from _blocks(features, members[-half:])


def _likeness(first: _Look, second: _Look, blur: float) -> tuple[float, Turn]:
    """The least correlation of any defect, under the turn that fits best."""
    fitting = []
    for turn in TURNS:
        distances = abs(first.places[:, None] - turned_places(second.places, turn)).max(axis=2)
        pairs = np.argwhere(distances <= max(first.tolerance, second.tolerance))
        # Defects of nearly equal size may be just inside one photo's largest and just outside the other's.
        if len(set(pairs[:, 0])) >= (len(distances) if len(distances) < _MOST_PATCHES else 1):
            agreement = abs(np.vdot(first.thumbnail, turned_pictures(second.thumbnail[None], turn)))
            fitting.append((agreement, turn, pairs))
    best = 0.0, TURNS[0]
    for _, turn, pairs in (each for each in fitting if each[0] >= max(agreement for agreement, *_ in fitting) - 0.02):
        windows = turned_places(second.windows, turn)
        patches = [turned_pictures(patch[None], turn)[0] for patch in second.patches]
        parts = [_shared(first.patches[a], first.windows[a], patches[b], windows[b]) for a, b in pairs]
        correlations = [max(_explained(a, b), _explained(b, a)) + blur / len(a) for a, b in parts if len(a)]
        if (least := min(correlations, default=0)) > best[0]:
            best = least, turn
    return best


def _shared(one: np.ndarray, one_window: np.ndarray, other: np.ndarray, other_window: np.ndarray) -> list[np.ndarray]:
    """The part that both patches show, as each one's colours at the same points. Empty if it is too small."""
    common = np.array([*np.maximum(one_window, other_window)[:2], *np.minimum(one_window, other_window)[2:]])
    parts = []
    for patch, window in ((one, one_window), (other, other_window)):
        scale = np.array(patch.shape[1::-1]) / (window[2:] - window[:2])
        parts.append(((common.reshape(2, 2) - window[:2]) * scale).clip(0, patch.shape[1::-1]))
    size = (0.75 * np.minimum(*(part[1] - part[0] for part in parts))).astype(int)
    if size.min() < 1 or size.prod() < _LEAST_PIXELS:
        return [np.empty((0, 3))] * 2
    resized = (
        Image.fromarray(patch).resize(size.tolist(), Image.Resampling.BILINEAR, part.ravel().tolist())
        for patch, part in zip((one, other), parts, strict=True)
    )
    return [np.asarray(picture).reshape(-1, 3) for picture in resized]


def _explained(given: np.ndarray, wanted: np.ndarray) -> float:
    """The correlation of one picture's grey with the best quadratic function of the other's colours."""
    colours, grey = given / 255, wanted.mean(axis=1)
    terms = np.hstack([colours, colours**2])
    terms, grey = terms - terms.mean(axis=0), grey - grey.mean()
    if grey.std() < 1:  # two flat pictures prove nothing
        return 0
    weights = np.linalg.solve(terms.T @ terms + 1e-6 * len(grey) * np.eye(terms.shape[1]), terms.T @ grey)
    unexplained = ((grey - terms @ weights) ** 2).sum() / (len(grey) - terms.shape[1]) / grey.var()
    return float(np.sqrt(max(1 - unexplained, 0)))
