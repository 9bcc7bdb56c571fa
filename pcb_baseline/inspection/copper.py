"""What a good board's edges tell: the colours that meet there, and which of them is copper."""

import colorsys
from functools import cached_property

import cv2
import numpy as np

from pcb_baseline.inspection.copper_votes import copper_votes
from pcb_baseline.inspection.geometry import above, blur, size_of, square

_SHORTEST_EDGE = 30  # pixels: weave and grain give only shorter ones
_SIDE = 2.5  # pixels from an edge, where its colours are read
_MOST_EDGES = 3000
_MOST_PIXELS = 2_000_000
_CLEAR_RATIO, _CLEAR_LEAD = 1.5, 4  # of the votes for one tone over those for the other
_PLAIN_WIDTH = 6  # pixels: of a track whose shape is plain to see
_LEAD_IF_DISPUTED = 20  # votes
_PAD_EDGES, _PADS_APART = (0.85, 1), 0.5  # quantiles of contrast, and a share of the tracks'
_MASK_SATURATION, _BACKLIT = 0.5, 0.25
_LAMINATE_HUES = 15, 70  # degrees: an orange or yellow ground may be lighter than its copper
TRACK_EDGES = 0.1, 0.3  # quantiles of contrast: pads and print have stronger edges


class Copper:
    """`light` and `dark` are the colours on the two sides of a sample of edges, N x 3."""

    def __init__(self, pixels: np.ndarray, board: np.ndarray, is_scan: bool, is_light: bool | None = None) -> None:
        self._pixels, self._board = _middle(pixels), _middle(board)
        self._is_scan, self.told_light = is_scan, is_light
        self.light, self.dark = _sides_of_edges(self._pixels, self._board)
        steps = self.light - self.dark
        lengths = np.linalg.norm(steps, axis=1, keepdims=True)
        # Tracks have the most edge and, beside pads and ink, the least contrast.
        faint = (steps / np.maximum(lengths, 1))[np.argsort(lengths[:, 0])[len(steps) // 10 : len(steps) // 2]]
        axis = np.median(faint, axis=0) + 1e-3 if len(faint) else np.ones(3)
        axis = axis / max(np.abs(axis).sum(), 1e-6)
        across = np.linalg.svd(axis[None])[2][1:]
        rows = np.vstack([axis, across / np.abs(across).sum(axis=1, keepdims=True)])
        # Three channels within 0..255. The first is the one in which copper stands out most, whatever the mask.
        self.channels = np.c_[rows, -255 * rows.clip(max=0).sum(axis=1)].astype(np.float32)
        self.contrast = float(np.percentile(np.abs(steps @ axis), 40)) if len(steps) and not is_scan else 255.0
        self.step = float(np.percentile(lengths, 40)) if len(steps) else 441.0  # the same as a distance in RGB

    def tone(self, pixels: np.ndarray) -> np.ndarray:
        return cv2.extractChannel(cv2.transform(pixels, self.channels), 0)  # twice as fast as that row alone

    @property
    def is_light(self) -> bool | None:
        """None where a photo does not show it. Most tiles of a scan do not, so there black is copper by convention."""
        return self._seems_light if self.told_light is None else self.told_light

    @property
    def is_assumed(self) -> bool:
        """Whether only the convention speaks for black."""
        return self._is_scan and self.told_light is None and self.is_shaped_light is None

    @cached_property
    def _seems_light(self) -> bool | None:
        shaped_light = self.is_shaped_light
        if self._is_scan:
            return bool(shaped_light)
        looks_light = self._is_under_a_mask or self._are_pads_light
        if shaped_light is None:
            return self._is_under_a_mask or (looks_light is not False and self._is_light_when_enlarged()) or None
        is_disputed = looks_light == (not shaped_light)
        light, dark = self._votes
        return _is_clearly_light(light, dark, _LEAD_IF_DISPUTED) if is_disputed else shaped_light

    @property
    def is_shaped_light(self) -> bool | None:
        """What the shapes alone say, if they say it clearly."""
        return _is_clearly_light(*self._votes)

    @cached_property
    def _votes(self) -> list[float]:
        return [copper_votes(mask, self._board) for mask in self._masks]

    def _is_light_when_enlarged(self) -> bool:
        """Fine tracks show their round ends only then. So does a pour's hatching, so this never speaks for dark.

        Nor for a tone that covers most of the board, which is no fine tracks.
        """
        zoom = min(_PLAIN_WIDTH / self.finest, (_MOST_PIXELS / self._board.size) ** 0.5, 3)
        if zoom <= 1 or cv2.countNonZero(self._masks[0]) > cv2.countNonZero(self._masks[1]):
            return False
        pixels = cv2.resize(self._pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        board = cv2.resize(self._board, size_of(pixels), interpolation=cv2.INTER_NEAREST)
        return bool(_is_clearly_light(*(copper_votes(mask, board, zoom) for mask in self._masks_of(pixels, board))))

    @cached_property
    def _is_under_a_mask(self) -> bool:
        """Copper throws light back through a coloured mask. Lit from behind, it is black instead."""
        light, dark = self.edge_colours(*TRACK_EDGES)
        hue, saturation, brightest = colorsys.rgb_to_hsv(*light.tolist())
        is_laminate = _LAMINATE_HUES[0] < 360 * hue < _LAMINATE_HUES[1]
        return saturation > _MASK_SATURATION and not is_laminate and dark.max() > _BACKLIT * brightest

    @cached_property
    def _are_pads_light(self) -> bool | None:
        """Bare metal stands out from a mask in the same way as the copper under it does, only more."""
        tracks, pads = (np.sum(self.edge_colours(*edges), axis=1) for edges in (TRACK_EDGES, _PAD_EDGES))
        apart = (pads.mean() - tracks.mean()) / max(np.ptp(tracks), 1)
        return bool(apart > 0) if abs(apart) > _PADS_APART else None

    @cached_property
    def finest(self) -> float:
        """About the width of the thinner tracks, or of the narrower gaps, in pixels."""
        widths = []
        for mask in self._masks:
            depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
            ridge = depth[(depth >= cv2.dilate(depth, square(1))) & (depth > 1)]
            widths.append(2 * float(np.percentile(ridge, 15)) - 1 if len(ridge) > _SHORTEST_EDGE else np.inf)
        return min(*widths, 100.0)

    @cached_property
    def middle_tone(self) -> float:
        """Between the two sides of the board's usual edge."""
        middles = (self.light + self.dark) / 2 @ self.channels[0, :3] + self.channels[0, 3]
        return float(np.percentile(middles, 40)) if len(middles) and not self._is_scan else 128

    def edge_colours(self, weakest: float = 0.25, strongest: float = 0.75) -> tuple[np.ndarray, np.ndarray]:
        """On the light and the dark side of the edges within these quantiles of contrast."""
        if self._is_scan or not len(self.light):
            return np.full(3, 255.0), np.zeros(3)
        order = np.argsort(np.linalg.norm(self.light - self.dark, axis=1))
        chosen = order[int(weakest * len(order)) : int(strongest * len(order)) + 1]
        return np.median(self.light[chosen], axis=0), np.median(self.dark[chosen], axis=0)

    def share_of_edges(self, first: np.ndarray, second: np.ndarray, within: float) -> float:
        """How many of the board's edges run between these two colours."""
        if not len(self.light):
            return 0.0
        offsets = self._edge_sides - np.array([first, second], np.float32)[:, None, :, None]
        (first_light, first_dark), (second_light, second_dark) = (offsets * offsets).sum(axis=2) <= within**2
        return np.count_nonzero(first_light & second_dark | second_light & first_dark) / len(self.light)

    @cached_property
    def _edge_sides(self) -> np.ndarray:
        """Light and dark x channels x edges: in this order numpy is several times as fast."""
        return np.array([self.light.T, self.dark.T], np.float32, order="C")

    @cached_property
    def _masks(self) -> tuple[np.ndarray, np.ndarray]:
        return self._masks_of(self._pixels, self._board)

    def _masks_of(self, pixels: np.ndarray, board: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The light and the dark side of the board's usual edge."""
        light = above(blur(self.tone(pixels), 0.7), self.middle_tone)
        return light & board, ~light & board


def _is_clearly_light(light: float, dark: float, lead: float = _CLEAR_LEAD) -> bool | None:
    return light > dark if max(light, dark) > _CLEAR_RATIO * min(light, dark) + lead else None


def _middle(pixels: np.ndarray) -> np.ndarray:
    """Of a very large picture, a part is enough."""
    width, height = size_of(pixels)
    rows = min(height, max(int(_MOST_PIXELS**0.5), _MOST_PIXELS // width))
    columns = min(width, _MOST_PIXELS // rows)
    return np.ascontiguousarray(pixels[(height - rows) // 2 :][:rows, (width - columns) // 2 :][:, :columns])


def _sides_of_edges(pixels: np.ndarray, board: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    smooth = blur(pixels, 1)
    dx, dy = cv2.Sobel(smooth, cv2.CV_16S, 1, 0), cv2.Sobel(smooth, cv2.CV_16S, 0, 1)
    least = max(14, 4 * float(np.percentile(np.abs(dx[::7, ::7]).max(axis=2), 40)))
    edges = cv2.min(cv2.Canny(dx, dy, least, 1.5 * least, L2gradient=True), cv2.erode(board, square(4), borderValue=0))
    long = [line[:, 0] for line in cv2.findContours(edges, cv2.RETR_LIST, 1)[0] if len(line) >= 2 * _SHORTEST_EDGE]
    if not long:
        return np.empty((0, 3), np.float32), np.empty((0, 3), np.float32)
    points = np.vstack(long)
    x, y = points[:: -(-len(points) // _MOST_EDGES)].T
    slopes = np.stack([dx[y, x], dy[y, x]], axis=1).astype(np.float32)  # N x 2 x 3
    normals = slopes[np.arange(len(x)), :, np.abs(slopes).sum(axis=1).argmax(axis=1)]
    step = _SIDE * normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1)
    sides = np.array([pixels[*np.rint(np.c_[y, x] + way * step[:, ::-1]).astype(int).T] for way in (1, -1)], np.float32)
    first_is_light = sides[0].sum(axis=1, keepdims=True) > sides[1].sum(axis=1, keepdims=True)
    return np.where(first_is_light, sides[0], sides[1]), np.where(first_is_light, sides[1], sides[0])
