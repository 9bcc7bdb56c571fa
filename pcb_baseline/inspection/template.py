"""A golden template, with all that can be worked out before the first photo."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock

import cv2
import numpy as np

from pcb_baseline.inspection.alignment import Aligner, NotInspected
from pcb_baseline.inspection.geometry import grey, halve, halvings, size_of, square
from pcb_boards.images import read_image
from pcb_boards.records import Sample

_LARGE_SIDE = 1600  # a longer template is compared at half its size
_SHORTEST_SIDE = 64
_RIM = 0.004  # of the longer side: the edge that is not inspected, where a turned photo blends with what lies around
_EDGE_CONTRAST = 12  # grey levels
_MOST_TILES = 48
_LIGHT_SIDE = 128  # light is measured on pictures no longer than this
TILE = 32


class Template:
    """`pixels` is the template at the working size, which every comparison uses."""

    def __init__(self, full: np.ndarray, name: str) -> None:
        self.halvings = working_halvings(size_of(full))
        self.pixels = halve(full, self.halvings)
        self.size = size_of(self.pixels)
        if min(self.size) < _SHORTEST_SIDE:
            raise NotInspected(f"{name} is too small for a template: {full.shape[1]} x {full.shape[0]} pixels")
        self.edges = cv2.morphologyEx(grey(self.pixels), cv2.MORPH_GRADIENT, square(1))
        self.two_tone = is_two_tone(self.pixels)
        if self.edges.max() < _EDGE_CONTRAST and not self.two_tone:  # a tile of a scan may be bare
            raise NotInspected(f"{name} is blank, so it cannot be a template")
        # What annotators leave around a defect, in HRIPCB's photos and in DeepPCB's scans.
        self.margin = (10 if self.two_tone else 18) / 2**self.halvings
        self.tones = _tones(self.pixels)
        self.board = _board_mask(self.pixels, self.two_tone)
        self.outline = _hull(self.board).reshape(-1, 2)
        self.threshold = self._least_threshold()
        self.busy_places, self.plain_places = self._places()
        self.light = light_map(self.pixels)
        self.lit_board = (light_map(self.board) > 254).astype(np.float32)
        self.aligner = Aligner(self.pixels, self.board, self.two_tone)

    def _least_threshold(self) -> float:
        """The faintest difference worth a call, in grey levels. In a binarised scan every defect has full contrast."""
        if self.two_tone:
            return 0.65 * 255
        return float(np.clip(0.11 * np.percentile(self.edges[::4, ::4], 97), 3, 6))

    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """Corners of tiles across the board: some rich in edges, to measure blur, and some plain, to measure noise."""
        width, height = (side // TILE for side in self.size)
        edges, board = (
            cv2.resize(pixels[: height * TILE, : width * TILE], (width, height), interpolation=cv2.INTER_AREA)
            for pixels in (self.edges, self.board)
        )
        rows, columns = np.nonzero(board == board.max())
        ranked = np.stack([columns, rows], axis=1)[np.argsort(edges[rows, columns], kind="stable")] * TILE
        third = max(1, len(ranked) // 3)
        step = -(-third // _MOST_TILES)
        return ranked[-third::step], ranked[:third:step]


class TemplateCache:
    """The last few templates of a source, each prepared once however many threads ask for it."""

    def __init__(self) -> None:
        self._lock = lru_cache(16)(lambda _: Lock())
        self._prepared = lru_cache(8)(lambda file: Template(read_image(file), file.name))

    def of(self, sample: Sample) -> Template:
        with self._lock(sample.template):
            return self._prepared(sample.template)

    @staticmethod
    def in_order(samples: Sequence[Sample]) -> list[Sample]:
        """Each template's photos together."""
        return sorted(samples, key=lambda sample: sample.template.name if sample.template else "")


def tiles(pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The tiles at these corners, one below another, as float32."""
    return np.vstack([pixels[y : y + TILE, x : x + TILE] for x, y in places.tolist()]).astype(np.float32)


def working_halvings(size: tuple[int, int]) -> int:
    return int(max(size) > _LARGE_SIDE)


def _tones(pixels: np.ndarray) -> np.ndarray:
    """The mean colours of the dark pixels and of the light ones: what kind of picture this is."""
    sample = np.ascontiguousarray(pixels[::3, ::3])
    _, light = cv2.threshold(grey(sample), 0, 255, cv2.THRESH_OTSU)
    return np.array([cv2.mean(sample, mask)[:3] for mask in (cv2.bitwise_not(light), light)])


def is_two_tone(pixels: np.ndarray) -> bool:
    """Whether a picture was binarised: black and white, and next to nothing between."""
    sample = pixels[::3, ::3]
    return bool(np.mean((sample > 8) & (sample < 247)) < 0.1 and np.array_equal(sample[..., 0], sample[..., 1]))


def light_map(pixels: np.ndarray) -> np.ndarray:
    return halve(pixels, halvings(pixels, _LIGHT_SIDE)).astype(np.float32)


def _hull(mask: np.ndarray) -> np.ndarray:
    return cv2.convexHull(np.vstack(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]))


def _board_mask(pixels: np.ndarray, two_tone: bool) -> np.ndarray:
    """255 where the template is inspected: all but its rim, and the table if the board lies on a plain one."""
    rim = max(3, round(_RIM * max(pixels.shape)))
    mask = np.zeros(pixels.shape[:2], np.uint8)
    outline = None if two_tone else _outline_on_table(pixels)
    if outline is None:
        mask[rim:-rim, rim:-rim] = 255
        return mask
    cv2.fillConvexPoly(mask, outline, 255)
    return cv2.erode(mask, square(rim), borderValue=0)


def _outline_on_table(pixels: np.ndarray) -> np.ndarray | None:
    """The board's hull, if one colour runs all around the picture and is not the board's own."""
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).astype(np.float32)
    colour = np.median(border, axis=0)
    tolerance = 12 + 0.15 * colour
    if np.mean((np.abs(border - colour) <= tolerance).all(axis=1)) < 0.98:
        return None
    table = cv2.inRange(cv2.blur(pixels, (3, 3)), np.floor(colour - tolerance), np.ceil(colour + tolerance))
    board = cv2.morphologyEx(cv2.bitwise_not(table), cv2.MORPH_OPEN, square(2))
    if not board.any():
        return None
    hull = _hull(board)
    inside = cv2.fillConvexPoly(np.zeros_like(table), hull, 255)
    is_rare = cv2.mean(table, inside)[0] < 0.1 * 255
    is_foreign = np.abs(cv2.mean(pixels, inside)[:3] - colour).max() > 70  # not just the board's own bare margin
    return hull if is_rare and is_foreign and cv2.contourArea(hull) > 0.05 * table.size else None
