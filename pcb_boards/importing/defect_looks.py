"""How alike two photos are at their defects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from pcb_boards.images import BadImage
from pcb_boards.likeness import TURNS, correlation, places_of, thumbnail, tolerance_of, turned_pictures, turned_places
from pcb_boards.pixels import Turn
from pcb_boards.records import Box, Sample
from pcb_boards.surroundings import read_around

_PATCH = 32  # pixels a side, at most, that are kept of a defect
_RIM, _LEAST_RIM = 1 / 6, 2  # of surroundings, in boxes and in pixels: a box may be of one colour
_LEAST_PIXELS = 16  # that two patches must share to be compared
_MOST_PATCHES = 8  # of a photo: its largest defects
_CLOSE_AGREEMENT = 0.02  # of thumbnails: turns this near to the best are tried too
THUMBNAIL = 8


@dataclass(frozen=True)
class Look:
    """A photo's largest defects. Most looks are never compared, so the places are worked out when they are needed."""

    size: tuple[int, int]
    boxes: list[Box]
    shown: list[Box]  # by the patches
    patches: list[np.ndarray]

    @cached_property
    def thumbnail(self) -> np.ndarray:
        """The mean of the defects', which does not depend on their order."""
        mean = np.sum([thumbnail(patch, THUMBNAIL) for patch in self.patches], axis=0)
        return mean / (np.linalg.norm(mean) or 1)

    @cached_property
    def places(self) -> np.ndarray:
        return places_of(self.boxes, self.size)

    @cached_property
    def windows(self) -> np.ndarray:
        return places_of(self.shown, self.size)

    @cached_property
    def tolerance(self) -> float:
        return float(tolerance_of(self.size))


def look_at(sample: Sample) -> Look | None:
    """None for a damaged photo, which is reported when its crops are cut."""
    import cv2

    boxes = sorted((shape.box for shape in sample.shapes), key=lambda box: (box[0] - box[2]) * (box[3] - box[1]))
    windows, (width, height) = [], sample.size
    for x0, y0, x1, y1 in boxes[:_MOST_PATCHES]:
        across, down = (max(round(_RIM * side), _LEAST_RIM) for side in (x1 - x0, y1 - y0))
        windows.append((max(x0 - across, 0), max(y0 - down, 0), min(x1 + across, width), min(y1 + down, height)))
    try:
        pixels = read_around(sample, windows)
    except BadImage:
        return None
    patches = [
        cv2.resize(pixels[y0:y1, x0:x1], (min(x1 - x0, _PATCH), min(y1 - y0, _PATCH)), interpolation=cv2.INTER_AREA)
        for x0, y0, x1, y1 in windows
    ]
    return Look(sample.size, boxes[:_MOST_PATCHES], windows, patches)


def compare(first: Look, second: Look, blur: float) -> tuple[float, float, Turn]:
    """The least correlation of any defect with `blur` over its pixels added, that without, and the best turn."""
    best, most_agreement = (0.0, 0.0, TURNS[0]), None
    agreements = {turn: abs(np.vdot(first.thumbnail, turned_pictures(second.thumbnail[None], turn))) for turn in TURNS}
    for turn in sorted(TURNS, key=lambda turn: -agreements[turn]):
        if most_agreement is not None and agreements[turn] < most_agreement - _CLOSE_AGREEMENT:
            break
        distances = abs(first.places[:, None] - turned_places(second.places, turn)).max(axis=2)
        pairs = np.argwhere(distances <= max(first.tolerance, second.tolerance))
        # Defects of nearly equal size may be just inside one photo's largest and just outside the other's.
        if len(set(pairs[:, 0])) < (len(distances) if len(distances) < _MOST_PATCHES else 1):
            continue
        most_agreement = most_agreement or agreements[turn]
        windows = turned_places(second.windows, turn)
        patches = [turned_pictures(patch[None], turn)[0] for patch in second.patches]
        parts = [_shared(first.patches[a], first.windows[a], patches[b], windows[b]) for a, b in pairs]
        correlations = [(float(correlation(a, b)), len(a)) for a, b in parts if len(a)]
        if (least := min((each + blur / pixels for each, pixels in correlations), default=0)) > best[0]:
            best = least, min(correlations)[0], turn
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
