"""How alike two photos are at their defects."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from pcb_boards.images import BadImage, read_image
from pcb_boards.likeness import TURNS, correlation, places_of, thumbnail, tolerance_of, turned_pictures, turned_places
from pcb_boards.pixels import Turn
from pcb_boards.records import Box, Sample

_PATCH = 32  # pixels a side, at most, that are kept of a defect
_RIM, _LEAST_RIM = 1 / 6, 2  # of surroundings, in boxes and in pixels: a box may be of one colour
_LEAST_PIXELS = 16  # that two patches must share to be compared
_MOST_PATCHES = 8  # of a photo: its largest defects
_CLOSE_AGREEMENT = 0.02  # of thumbnails: turns this near to the best are tried too
_LEAST_AGREEMENT = 0.9  # of thumbnails, for the patches to be compared
_SLANT_BLUR = 1.2  # pixels of a patch; it hides the rounding of the boxes
THUMBNAIL = 8
# Correlations. A rare layout is nearly proof in itself.
ALIKE_IF_RARE, ALIKE_IF_RARE_AND_SINGLE = 0.95, 0.98
MOST_OF_RARE_LAYOUT = 12


class Copy(NamedTuple):
    first: int
    second: int
    is_upright: bool
    is_sure: bool  # if not, the two may only look alike, and neither may be left out for the other


@dataclass(frozen=True)
class Look:
    """A photo's largest defects. Most looks are never compared, so the places are worked out when they are needed."""

    size: tuple[int, int]
    boxes: list[Box]
    shown: list[Box]  # by the patches
    patches: list[np.ndarray]

    @cached_property
    def thumbnails(self) -> np.ndarray:
        return np.array([thumbnail(patch, THUMBNAIL) for patch in self.patches])

    @cached_property
    def thumbnail(self) -> np.ndarray:
        """The mean of the defects', which does not depend on their order."""
        mean = self.thumbnails.sum(axis=0)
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


def look_at(sample: Sample, most: int | None = _MOST_PATCHES) -> Look | None:
    """None for a damaged photo, which is reported when its crops are cut."""
    import cv2

    try:
        pixels = read_image(sample.image)
    except BadImage:
        return None
    boxes = sorted((shape.box for shape in sample.shapes), key=lambda box: (box[0] - box[2]) * (box[3] - box[1]))
    windows, patches = [], []
    for x0, y0, x1, y1 in boxes[:most]:
        across, down = (max(round(_RIM * side), _LEAST_RIM) for side in (x1 - x0, y1 - y0))
        x0, y0 = max(x0 - across, 0), max(y0 - down, 0)
        patch = pixels[y0 : y1 + down, x0 : x1 + across]
        height, width = patch.shape[:2]
        windows.append((x0, y0, x0 + width, y0 + height))
        patches.append(cv2.resize(patch, (min(width, _PATCH), min(height, _PATCH)), interpolation=cv2.INTER_AREA))
    return Look(sample.size, boxes[:most], windows, patches)


def compare(first: Look, second: Look, blur: float) -> tuple[float, Turn]:
    """The least correlation of any defect, under the turn that fits best. Each gets `blur` over its pixels added."""
    best, most_agreement = (0.0, TURNS[0]), None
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
        correlations = [float(correlation(a, b)) + blur / len(a) for a, b in parts if len(a)]
        if (least := min(correlations, default=0)) > best[0]:
            best = least, turn
    return best


def compare_slanted(first: Look, second: Look, matrix: np.ndarray) -> float:
    """The median correlation of the defects that `matrix` lays on each other. Its points run from -1 to 1."""
    import cv2

    def from_patch(look: Look, at: int) -> np.ndarray:
        (x0, y0, x1, y1), (height, width) = 2 * look.windows[at] - 1, look.patches[at].shape[:2]
        across, down = (x1 - x0) / width, (y1 - y0) / height
        return np.array([[across, 0, x0 + across / 2], [0, down, y0 + down / 2], [0, 0, 1]])

    correlations, turn, largest = [], np.eye(3), first.places[:_MOST_PATCHES]
    turn[:2, :2] = matrix
    middles = (largest[:, :2] + largest[:, 2:] - 1) @ matrix.T / 2 + 0.5
    inside = (middles[:, None] > second.places[:, :2]) & (middles[:, None] < second.places[:, 2:])
    for a, b in np.argwhere(inside.all(axis=2)):
        one, warp = first.patches[a], (np.linalg.inv(from_patch(second, b)) @ turn @ from_patch(first, a))[:2]
        other = cv2.cvtColor(second.patches[b], cv2.COLOR_RGB2RGBA)  # the fourth channel tells what the patch shows
        other = cv2.warpAffine(other, warp, one.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        one, other = (cv2.GaussianBlur(patch, (5, 5), _SLANT_BLUR) for patch in (one, other))
        if np.count_nonzero(shown := other[..., 3] > 250) >= _LEAST_PIXELS:
            correlations.append(float(correlation(one[shown], other[shown][:, :3])))
    return float(np.median(correlations or [0]))


def compare_defects(first: Look, first_box: Box, second: Look, second_box: Box, turn: Turn) -> float:
    """The correlation of two defects, wherever each lies, after this turn of the second. 0 if they are unalike."""
    a, b = first.boxes.index(first_box), second.boxes.index(second_box)
    if abs(np.vdot(first.thumbnails[a], turned_pictures(second.thumbnails[b, None], turn))) < _LEAST_AGREEMENT:
        return 0.0
    ours, theirs = (
        places_of(np.subtract(shown, box[:2] * 2), np.subtract(box[2:], box[:2]))
        for shown, box in ((first.shown[a], first_box), (second.shown[b], second_box))
    )
    patch = turned_pictures(second.patches[b][None], turn)[0]
    one, other = _shared(first.patches[a], ours, patch, turned_places(theirs, turn))
    return float(correlation(one, other)) if len(one) else 0.0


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
