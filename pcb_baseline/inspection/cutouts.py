"""A spot cut out with its surroundings, and what its change looks like: its pixels, size, material and ends."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pcb_baseline.inspection.comparison import Comparison
from pcb_baseline.inspection.copper import TRACK_EDGES
from pcb_baseline.inspection.geometry import (
    blur,
    disc,
    grow,
    morphed,
    patches_of,
    size_of,
    square,
    union,
    whole_pixels,
    window,
)
from pcb_baseline.inspection.spots import CORE, Spot
from pcb_baseline.inspection.template import Template

# Lengths are in working pixels.
_FRINGE, _FRINGE_SHARE = 4, 0.1  # this near to a change, blur and JPEG leave less than this share of it
_RIM = 2  # around a spot, which counts as its own
_EDGE_HEIGHT, _BLURRED_EDGE = 0.6, 1.5  # from this share of its height, a fibre fades over so far
_OPACITIES = 1, 0.8, 0.625, 0.5, 0.37
_SURROUNDINGS = 10
_THICKNESS_BLUR = 2.5
_SAME_MATERIAL = 0.35  # of a change in colour: what is this near to the new colour is made of the same
_EMBEDDED = 0.25  # of a change's rim: with more of its own material around, it has grown out of the board
_AT_AN_END = 3
_PRINT_CONTRAST = 1.5  # times a track's
_FEW = 3  # pixels
_ONE_WAY, _MOSTLY = 0.6, 0.95  # a cosine between changes of colour, and a share of the change


@dataclass(frozen=True, eq=False)
class Cutout:
    box: tuple[int, int, int, int]  # in the template, as is `core`
    core: tuple[int, int, int, int]
    photo: np.ndarray
    template: np.ndarray
    strength: np.ndarray  # of the difference: from 1 on, a pixel differs
    own: tuple[int, int, int, int]  # the part of `box` that is the spot's, from its corner
    track_colours: np.ndarray  # the two that meet at the edge of a track
    label: str
    changes_connectivity: bool

    @cached_property
    def differs(self) -> np.ndarray:
        """Booleans, as are `pixels` and `_body`."""
        own = np.zeros(self.strength.shape, bool)
        window(self.own, own)[:] = True
        return own & (self.strength >= 1)

    @cached_property
    def pixels(self) -> np.ndarray:
        """Those that differ, without the fringe."""
        return self.differs & (self._height > _FRINGE_SHARE)

    @cached_property
    def points(self) -> np.ndarray:
        """A row for each of `pixels`: its new colour, its old one, its height beside the crest, and the thickness."""
        crest = cv2.dilate(self._change, disc(2)) + 1e-3
        thickness = cv2.dilate(blur(self._change / crest * (self._height > _FRINGE_SHARE), _THICKNESS_BLUR), disc(2))
        return np.dstack([*self._colours, self._change / crest, thickness])[self.pixels]

    @cached_property
    def length(self) -> float:
        return 2 * cv2.minEnclosingCircle(np.argwhere(self._body).astype(np.float32))[1] + 1

    @cached_property
    def area(self) -> int:
        return int(self._body.sum())

    @cached_property
    def width(self) -> float:
        return 2 * float(cv2.distanceTransform(self._body.astype(np.uint8), cv2.DIST_L2, 5).max())

    @cached_property
    def is_one_material(self) -> bool:
        """Whether all that has changed here and around has taken on one colour. A part that has moved has not."""
        new, old = self._heart
        is_changed = (self.strength >= 1) & (self._height > _FRINGE_SHARE)
        is_changed |= self._change > _SAME_MATERIAL * np.linalg.norm(new - old)  # also where thresholds are high
        photo, template = (colours[is_changed] for colours in self._colours)
        moves = photo - template
        agrees = np.maximum(_cosine(moves, new - template), _cosine(moves, new - old)) > _ONE_WAY
        return bool(np.average(agrees, weights=np.linalg.norm(moves, axis=1)) > _MOSTLY)

    @cached_property
    def is_of_tracks(self) -> bool:
        """Whether bare board has become copper, or copper bare board."""
        was = np.linalg.norm(self.track_colours - self._heart[1], axis=1) < 0.5 * self._track_step
        return bool((was[::-1] & self._turns_to_tracks).any())

    @cached_property
    def is_of_the_board(self) -> bool:
        """As opposed to something that lies on it."""
        rim = _grown(self._body, 3) & ~_grown(self._body, 1)
        alike = self._is_same_material(self._colours[1])
        shows_on_it = np.count_nonzero(alike & self._visible) >= _FEW  # as a white fibre does on tin
        is_embedded = np.count_nonzero(alike & rim) > _EMBEDDED * rim.sum() and not shows_on_it
        return bool(is_embedded or self._turns_to_tracks.any())

    @cached_property
    def may_be_a_bridge(self) -> bool:
        """A bridge or a cut goes from one piece of the board to another, and stops. A fibre seldom does."""
        seen = self._visible | self._body
        patches = patches_of(_grown(seen, _AT_AN_END))  # over a line of print, a white fibre cannot be seen
        thread = seen & np.isin(patches, patches[self._body])
        first = _farthest_along(thread, np.argwhere(self._body)[0])
        last = _farthest_along(thread, first)
        ends = [grow((x, y, x + 1, y + 1), _AT_AN_END) for y, x in (first, last)]
        pieces = patches_of(self._pieces)
        touched = {piece for end in ends for piece in window(end, pieces).flat} - {0}
        if len(touched) < 2 and not self.changes_connectivity:
            return False
        alike = [self._is_same_material(window(end, self._colours[1])) for end in ends]
        runs_on = any(0 in end or (end + 1 == thread.shape).any() for end in (first, last))
        is_loose = not all(window(end, self._pieces).any() for end in ends)
        if runs_on or is_loose or any(end.all() for end in alike):  # tin would not show on tin
            return False
        stretches = np.count_nonzero(np.bincount(patches_of(thread & ~self._pieces).ravel())[1:] >= 2 * _FEW)
        return int(stretches) < 2 or all(end.any() for end in alike)

    @cached_property
    def copper_changes(self) -> np.ndarray:
        """How far the ground has turned to the other track colour, from 0 to 1: through a foreign thing, and beside it.

        Through it only the hue can tell. Clear of its blurred edge the brightness does, which JPEG keeps far better.
        """
        photo, ground, new = self.photo.astype(np.float32), self.template.astype(np.float32), self._heart[0]
        distances = np.linalg.norm(ground[:, :, None] - self.track_colours, axis=3)
        other = self.track_colours[distances.argmax(axis=2)]
        off_blend = _off_the_blend(photo, ground, self._own_colour) - _off_the_blend(photo, other, self._own_colour)
        through = off_blend.clip(0) / max(self._track_step, 1)
        cover = _share_of_the_way(photo, ground, new) * (self.strength >= 1)
        is_clear = _distance_to(cover, _EDGE_HEIGHT * np.percentile(cover[self._body], 75)) > _BLURRED_EDGE
        beside = _share_of_the_way(photo, ground, other) * is_clear
        is_plain = distances.min(axis=2) < _SAME_MATERIAL * self._track_step
        return blur(np.dstack([through, beside]) * is_plain[..., None], 1)[_grown(self.differs, 1)].max(axis=0)

    @cached_property
    def _own_colour(self) -> np.ndarray:
        """What it would look like if it let nothing through: the colour that best explains it on all its grounds."""
        (new, old), photo, ground = self._heart, self.photo[self._body], self.template[self._body].astype(np.float32)
        colours = (old + (new - old) / opacity for opacity in _OPACITIES)
        return min(colours, key=lambda colour: _off_the_blend(photo, ground, colour).mean())

    @cached_property
    def _pieces(self) -> np.ndarray:
        """What the change could join: all that differs from its ground in the same way, but for thin lines of print."""
        new, old = self._heart
        toward = (self._colours[1] - old) @ (new - old) / max(1, np.linalg.norm(new - old))
        is_bright = toward > _PRINT_CONTRAST * self._track_step
        is_wide = morphed(toward > 0.75 * cv2.dilate(toward, square(1)), cv2.MORPH_OPEN, square(1)) > 0
        is_print = _grown(is_bright & ~_grown(is_bright & is_wide, 2), 2)
        return (toward > _SAME_MATERIAL * self._track_step) & ~is_print

    @cached_property
    def _colours(self) -> tuple[np.ndarray, np.ndarray]:
        return blur(self.photo.astype(np.float32), 0.6), blur(self.template.astype(np.float32), 0.6)

    @cached_property
    def _change(self) -> np.ndarray:
        return np.linalg.norm(self._colours[0] - self._colours[1], axis=2)

    @cached_property
    def _height(self) -> np.ndarray:
        return self._change / (cv2.dilate(self._change, disc(_FRINGE)) + 1e-3)

    @cached_property
    def _visible(self) -> np.ndarray:
        """The body of every change in the cutout."""
        return (self.strength >= 1) & (self._height >= 0.5)

    @cached_property
    def _body(self) -> np.ndarray:
        """The change down to half its height, which is its true size however faint it is."""
        return self.pixels & (self._height >= min(0.5, self._height[self.pixels].max()))

    @cached_property
    def _heart(self) -> tuple[np.ndarray, np.ndarray]:
        """The new colour and the old one, where they differ most."""
        heart = self._body & (self._change >= np.median(self._change[self._body]))
        return np.median(self._colours[0][heart], axis=0), np.median(self._colours[1][heart], axis=0)

    @cached_property
    def _turns_to_tracks(self) -> np.ndarray:
        """For each of `track_colours`: whether the colour has moved there, or part of the way, as a hairline's does."""
        new, old = self._heart
        shares = _share_of_the_way(new, old, self.track_colours).clip(0, 1)
        return self._is_same_material(old + shares[:, None] * (self.track_colours - old))

    @property
    def _track_step(self) -> float:
        return float(np.linalg.norm(self.track_colours[0] - self.track_colours[1]))

    def _is_same_material(self, colours: np.ndarray) -> np.ndarray:
        new, old = self._heart
        return np.linalg.norm(colours - new, axis=-1) < _SAME_MATERIAL * np.linalg.norm(new - old)


def cut_out(spot: Spot, comparison: Comparison, strength: np.ndarray, template: Template) -> Cutout:
    """Where patches saw more than pixels did, the spot's box reaches beyond its core, and all of that counts."""
    size = size_of(strength)
    x0, y0, x1, y1 = whole_pixels(union(grow(spot.core, _RIM), grow(spot.box, -template.margin)), size)
    box = left, top, _, _ = whole_pixels(grow((x0, y0, x1, y1), _SURROUNDINGS), size)
    peak = max(float(window(spot.core, strength).max()), 1e-3)
    level = spot.strength / spot.evidence if spot.shape else min(1, CORE * peak)  # at which it would just be called
    if spot.classes:  # the refiner has weighed its evidence, so that no longer tells the threshold
        level = min(1, level)
    return Cutout(
        box,
        whole_pixels(spot.core, size),
        window(box, comparison.photo).copy(),
        window(box, comparison.template).copy(),
        window(box, strength) / np.float32(min(level, peak)),
        (x0 - left, y0 - top, x1 - left, y1 - top),
        np.array(template.copper.edge_colours(*TRACK_EDGES), np.float32),
        spot.shape.label if spot.shape else "",
        bool(spot.shape and spot.shape.changes_connectivity),
    )


def _farthest_along(thread: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The row and column that are reached last from `start`, however the thread winds. Short gaps are jumped."""
    left, reached = thread.astype(np.uint8), np.zeros(thread.shape, np.uint8)
    reached[*start] = 1
    new: np.ndarray = reached
    reaches = [disc(reach) for reach in (1, 2, 2 * _AT_AN_END + 2)]
    while True:
        left, reached = left & ~new, reached | new
        for reach in reaches:
            if cv2.hasNonZero(step := cv2.bitwise_and(cv2.dilate(reached, reach), left)):
                new = step
                break
        else:
            return np.argwhere(new)[0]


def _off_the_blend(colours: np.ndarray, ground: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """The distance to the nearest colour that the ground takes when it is partly covered."""
    covered = _share_of_the_way(colours, ground, cover).clip(0)
    return np.linalg.norm(colours - ground - covered[..., None] * (cover - ground), axis=-1)


def _share_of_the_way(colours: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return np.vecdot(colours - start, end - start) / (np.vecdot(end - start, end - start) + 1)


def _distance_to(heights: np.ndarray, level: float) -> np.ndarray:
    """From each pixel to where the heights reach that level, to a quarter of a pixel."""
    below = cv2.resize(heights, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC) < level
    fine = cv2.distanceTransform(below.astype(np.uint8), cv2.DIST_L2, 5)
    return cv2.resize(fine, size_of(heights), interpolation=cv2.INTER_AREA) / 4


def _cosine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.vecdot(first, second) / (np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1) + 1e-3)


def _grown(mask: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), disc(reach)) > 0
