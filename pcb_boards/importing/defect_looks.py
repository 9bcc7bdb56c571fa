"""How alike two photos are at their defects."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from pcb_boards.images import BadImage, read_image
from pcb_boards.likeness import TURNS, places_of, thumbnail, tolerance_of, turned_pictures, turned_places
from pcb_boards.pixels import Turn
from pcb_boards.records import Sample

_PATCH = 32  # pixels a side, at most, that are kept of a defect
_RIM, _LEAST_RIM = 1 / 6, 2  # of surroundings, in boxes and in pixels: a box may be of one colour
_LEAST_PIXELS = 16  # that two patches must share to be compared
_MOST_PATCHES = 8  # of a photo: its largest defects
THUMBNAIL = 8


class Look(NamedTuple):
    """A photo's largest defects."""

    places: np.ndarray  # N x 4
    windows: np.ndarray  # N x 4: the places that the patches show
    patches: list[np.ndarray]
    tolerance: float
    thumbnail: np.ndarray  # the mean of the defects', which does not depend on their order


def look_at(sample: Sample) -> Look | None:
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
    mean = np.sum([thumbnail(patch, THUMBNAIL) for patch in patches], axis=0)
    places = places_of(boxes[:_MOST_PATCHES], sample.size)
    return Look(
        places,
        places_of(windows, sample.size),
        patches,
        float(tolerance_of(sample.size)),
        mean / (np.linalg.norm(mean) or 1),
    )


def compare(first: Look, second: Look, blur: float) -> tuple[float, Turn]:
    """The least correlation of any defect, under the turn that fits best. Each gets `blur` over its pixels added."""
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
