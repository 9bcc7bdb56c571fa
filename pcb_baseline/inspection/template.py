"""The picture of a good board, with all that can be worked out before the first photo."""

from functools import cached_property

import cv2
import numpy as np

from pcb_baseline.inspection.alignment import Aligner
from pcb_baseline.inspection.coarseness import coarseness
from pcb_baseline.inspection.copper import Copper
from pcb_baseline.inspection.geometry import above, halve, halvings, hull, reduced, reduced_mask, size_of, square
from pcb_baseline.inspection.verdict import NotInspected
from pcb_baseline.runtime.tones import tones_of

_LARGE_PIXELS = 2_000_000  # a larger photo of a board is compared at half its size
_SHORTEST_SIDE = 64
_RIM = 3  # pixels that are not inspected, where a turned photo blends with what lies around
_EDGE_CONTRAST = 12  # grey levels
_MOST_TILES = 48
_LIGHT_PIXELS = 16_000  # light is measured on pictures no larger than this
_OF_A_COLOUR = 100  # places
_COARSE_FOR_COPPER = 1.1  # copper is measured with a coarseness from this to twice this, or less
TILE = 32


class Template:
    """Pictures and masks have the working size: that of the photos, halved `halvings` times.

    `board` is 255 on the board, and `ignored` on the places within it that are not inspected.
    """

    def __init__(
        self,
        pixels: np.ndarray,
        board: np.ndarray,
        halvings: int = 0,
        ignored: np.ndarray | None = None,
        light_copper: bool | None = None,
        *,
        copper: Copper | None = None,
    ) -> None:
        self.pixels, self.board, self.halvings, self.size = pixels, board, halvings, size_of(pixels)
        self.ignored = np.zeros_like(board) if ignored is None else ignored
        self.inspected = cv2.erode(board, square(_RIM), borderValue=0) & ~self.ignored
        if min(self.size) < _SHORTEST_SIDE:
            raise NotInspected("the board has too few pixels for a template")
        if not self.inspected.any():
            raise NotInspected("nothing of the board is left to inspect")
        self.is_scan = is_scan(pixels)
        self.coarseness = 1.0 if self.is_scan or copper else coarseness(pixels, self.inspected)
        # Copper's colours are read a few pixels from its edges, and its shapes at a few pixels' width.
        less = max(0, int(np.log2(self.coarseness / _COARSE_FOR_COPPER)))
        self.copper = copper or Copper(
            halve(pixels, less), above(halve(self.inspected, less), 254), self.is_scan, light_copper
        )
        self._copper_pixel = 2.0**less
        self.edges = cv2.morphologyEx(self.copper.tone(pixels), cv2.MORPH_GRADIENT, square(1))
        if self.edges.max() < _EDGE_CONTRAST and not self.is_scan:  # a tile of a scan may be bare
            raise NotInspected("it is blank, so it cannot be a template")
        # What annotators leave around a defect.
        self.margin = 10 if self.is_scan else 9 if halvings else min(18, max(6, min(self.size) / 40))
        self.outline = hull(self.inspected)
        self.threshold = self._least_threshold()
        self.busy_places, self.plain_places = self._places()

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self.pixels, self.inspected, self.is_scan)

    @cached_property
    def coarse(self) -> Template:
        """Reduced by its coarseness, with the same copper."""
        board, ignored = reduced_mask(self.board, self.coarseness), ~reduced_mask(~self.ignored, self.coarseness)
        coarse = Template(reduced(self.pixels, self.coarseness), board, self.halvings, ignored, copper=self.copper)
        coarse._copper_pixel = self._copper_pixel / self.coarseness
        return coarse

    @property
    def finest(self) -> float:
        """About the width of the thinner tracks, or of the narrower gaps."""
        return self.copper.finest * self._copper_pixel

    @cached_property
    def tones(self) -> np.ndarray:
        """The mean colours of the dark pixels and of the light ones: what kind of picture this is."""
        on_board: np.ndarray = self.pixels[::3, ::3][self.board[::3, ::3] > 0]
        return tones_of(on_board.reshape(1, -1, 3))

    @cached_property
    def light(self) -> np.ndarray:
        return light_map(self.pixels)

    @cached_property
    def flat_places(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns of pixels away from any edge, with about as many of each colour."""
        flat = (cv2.dilate(self.edges, square(1)) < 0.5 * self.copper.contrast) & (self.inspected > 0)
        rows, columns = (2 * each for each in np.nonzero(flat[::2, ::2]))
        colours = self.pixels[rows, columns] // 24 @ (1, 11, 121)
        counts = np.bincount(colours)[colours]
        kept = (counts >= _OF_A_COLOUR) & (np.random.default_rng(0).random(len(rows)) * counts < _OF_A_COLOUR)
        return rows[kept], columns[kept]

    @cached_property
    def depth(self) -> np.ndarray:
        """How far each pixel lies from the table, up to 255."""
        return cv2.distanceTransform(self.board, cv2.DIST_L1, 3, dstType=cv2.CV_8U)

    def _least_threshold(self) -> float:
        """The faintest difference worth a call, in grey levels. In a binarised scan every defect has full contrast."""
        if self.is_scan:
            return 0.65 * 255
        return float(np.clip(0.11 * np.percentile(self.edges[::4, ::4], 97), 3, 6))

    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """Corners of tiles across the board: some rich in edges, to measure blur, and some plain, to measure noise."""
        width, height = (side // TILE for side in self.size)
        edges, board = (
            cv2.resize(pixels[: height * TILE, : width * TILE], (width, height), interpolation=cv2.INTER_AREA)
            for pixels in (self.edges, self.inspected)
        )
        rows, columns = np.nonzero(board == board.max())
        ranked = np.stack([columns, rows], axis=1)[np.argsort(edges[rows, columns], kind="stable")] * TILE
        third = max(1, len(ranked) // 3)
        busy = int(np.clip(np.count_nonzero(edges[rows, columns] > 0.3 * edges[rows, columns].max()), 1, third))
        return ranked[-busy :: -(-busy // _MOST_TILES)], ranked[: third : -(-third // _MOST_TILES)]


def tiles(pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The tiles at these corners, one below another."""
    return np.concatenate([pixels[y : y + TILE, x : x + TILE] for x, y in places.tolist()])


def inner(stacked: np.ndarray) -> np.ndarray:
    """Each tile without its margin, where filters have mixed it with the next."""
    return stacked.reshape(-1, TILE, TILE)[:, 5:-5, 5:-5]


def working_halvings(board_size: tuple[int, int], scanned: bool) -> int:
    """A scan has no noise to average out, and its defects may be one pixel wide."""
    return 0 if scanned else min(1, halvings(board_size, _LARGE_PIXELS, 256))


def is_scan(pixels: np.ndarray) -> bool:
    """Whether a picture was binarised: black and white, with other tones only along the edges between them."""
    sample = np.ascontiguousarray(pixels[::3, ::3])
    between = 255 - cv2.max(cv2.inRange(sample, (0,) * 3, (12,) * 3), cv2.inRange(sample, (243,) * 3, (255,) * 3))
    return cv2.mean(between)[0] < 0.25 * 255 and cv2.mean(cv2.erode(between, square(2)))[0] < 0.001 * 255


def light_map(pixels: np.ndarray) -> np.ndarray:
    return halve(pixels, halvings(size_of(pixels), _LIGHT_PIXELS, 12)).astype(np.float32)
