"""How well two pictures agree when a defect of one is laid on a defect of the other.

Each method takes N x 2 defects or patches, and the N matrices that take steps in the first's picture to the second's.
"""

import cv2
import numpy as np

from pcb_boards.importing.alignment import Aligned, align, grid
from pcb_boards.importing.defect_patches import SIDE, THUMBNAIL, Patches, shrunk
from pcb_boards.importing.layouts import Layouts

_GLANCE, _LEVELS = 10, 4  # points a side, and halvings of a thumbnail
_MOST_SLID = 0.3  # of a patch's pixel and half a box
_FEWEST_CELLS, _FLAT = 100, 2  # of a thumbnail, and a standard deviation in grey levels


class Overlays:
    def __init__(self, patches: Patches, layouts: Layouts) -> None:
        self._patches, self._layouts = patches, layouts
        self._levels: list[np.ndarray] = [patches.glances]
        while len(self._levels) < _LEVELS:
            side = self._levels[-1].shape[1] // 2
            halved = cv2.resize(self._levels[-1].reshape(-1, 2 * side), None, fx=0.5, fy=0.5)
            self._levels.append(halved.reshape(-1, side, side))

    def at_defects(self, pairs: np.ndarray, matrices: np.ndarray) -> Aligned:
        """Of pairs of patches. Its warps are better matrices."""
        halves, defects = self._patches.halves[pairs], self._patches.defects[pairs]
        centres = self._layouts.centres[defects]
        bounds = np.dstack([-centres / halves, (self._layouts.sizes[defects] - centres) / halves])
        scales = halves[:, :1] / halves[:, 1, :, None]
        warps = np.dstack([matrices * scales, np.zeros((len(pairs), 2))])
        aligned = align(np.array([self._patches.pixels[own] for own in pairs.T]), bounds, warps)
        return aligned._replace(warps=aligned.warps[..., :2] / scales)

    def overall(self, defects: np.ndarray, matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Better matrices, and the correlations over all that both pictures show."""
        centres, sizes = self._layouts.centres[defects], self._layouts.sizes[defects]
        starts, ends = (edges / sizes * THUMBNAIL for edges in self._shared(defects, matrices))
        windows = np.dstack([np.floor(starts), np.ceil(ends)]).astype(int)
        patches = np.empty((2, len(defects), SIDE, SIDE, 3), np.uint8)
        for (at, side), picture in np.ndenumerate(self._layouts.pictures[defects]):
            x0, y0, x1, y1 = windows[at, side]
            patches[side, at] = shrunk(self._patches.thumbnails[picture][y0:y1, x0:x1], SIDE)
        starts, ends = (edges * sizes / THUMBNAIL for edges in np.split(windows, 2, axis=2))
        middles, halves = ((starts + ends) / 2 - centres)[..., None], (ends - starts) / 2
        warps = np.dstack([matrices * halves[:, :1], matrices @ middles[:, 0] - middles[:, 1]]) / halves[:, 1, :, None]
        warps, correlations, _ = align(patches, np.tile([-1, -1, 1, 1], (len(defects), 2, 1)), warps)
        better = warps[..., :2] / halves[:, :1] * halves[:, 1, :, None]
        # Two boards of one design agree too, but only once their defects have slid apart.
        slid = abs(warps[..., 2] * halves[:, 1] - (better @ middles[:, 0] - middles[:, 1])[..., 0])
        boxes = self._layouts.halves[defects]
        correlations *= (slid <= _MOST_SLID * (halves[:, 1] * 2 / SIDE + boxes[:, 1])).all(axis=1)
        # A tile of a far larger picture is too small in its thumbnail to tell. A sliver that two share proves nothing.
        is_small = np.prod(windows[..., 2:] - windows[..., :2], axis=2) < _FEWEST_CELLS
        correlations = np.where(is_small.any(axis=1), ~is_small.all(axis=1), correlations)
        # Nor does a plain ground: there any dot is a copy of any other.
        is_ground = (abs(halves[..., None] * grid(SIDE) + middles) > (boxes + 4 * halves / SIDE)[..., None]).any(axis=2)
        tones = np.ma.array(patches.mean(axis=4).reshape(2, len(defects), -1), mask=~is_ground.swapaxes(0, 1))
        is_plain = (tones.std(axis=2) < _FLAT).filled(False).all(axis=0)
        return np.where(is_small.any(axis=1)[:, None, None], matrices, better), correlations * ~is_plain

    def at_a_glance(self, defects: np.ndarray, matrices: np.ndarray) -> np.ndarray:
        """`overall`, roughly and far sooner."""
        centres, sizes = self._layouts.centres[defects][..., None], self._layouts.sizes[defects][..., None]
        starts, ends = (edges[..., None] for edges in self._shared(defects, matrices))
        points = (starts + ends)[:, 0] / 2 + (ends - starts)[:, 0] / 2 * grid(_GLANCE)
        places = np.stack([points, centres[:, 1] + matrices @ (points - centres[:, 0])], axis=1) / sizes
        is_inside = abs(places[:, 1] - 0.5) < 0.5
        shown = (is_inside[:, 0] & is_inside[:, 1])[:, None]
        # Each at the level whose cells are as large as the points are apart, or as the other's finest.
        cells = ((ends - starts) / sizes).prod(axis=2)[..., 0] * THUMBNAIL**2
        fewest = cells.min(axis=1, keepdims=True)
        levels = np.rint(np.log2(cells / np.minimum(fewest, 4 * _GLANCE**2)) / 2).clip(0, _LEVELS - 1)
        tones, pictures = np.empty(places[:, :, 0].shape, np.float32), self._layouts.pictures[defects]
        for level, glances in enumerate(self._levels):
            tones[levels == level] = _between(glances, pictures[levels == level], places[levels == level])
        count = np.maximum(shown.sum(axis=2, keepdims=True, dtype=np.float32), 1)
        tones = (tones - (tones * shown).sum(axis=2, keepdims=True) / count) * shown
        (ours, both), (_, theirs) = (tones @ tones.mT / count).transpose(1, 2, 0)
        return np.where(fewest[:, 0] >= _FEWEST_CELLS, abs(both) / np.sqrt(ours * theirs + 1), 1)

    def _shared(self, defects: np.ndarray, matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The corners of the box, in each picture, around the other picture."""
        centres, sizes = self._layouts.centres[defects], self._layouts.sizes[defects]
        from_other = np.stack([np.linalg.inv(matrices), matrices], axis=1)
        middles = centres + np.vecdot(from_other, (sizes / 2 - centres)[:, ::-1, None])
        reach = np.vecdot(abs(from_other), sizes[:, ::-1, None] / 2)
        return np.maximum(middles - reach, 0), np.minimum(middles + reach, sizes)


def _between(glances: np.ndarray, pictures: np.ndarray, places: np.ndarray) -> np.ndarray:
    side = glances.shape[1]
    places = (places * side - 0.5).clip(0, side - 1.001)
    cells = places.astype(np.int32)
    across, down = (places - cells).astype(np.float32).swapaxes(0, 1)
    at = (pictures[:, None] * side + cells[:, 1]) * side + cells[:, 0]
    a, b, c, d = (glances.take(at + step) for step in (0, 1, side, side + 1))
    return (a * (1 - across) + b * across) * (1 - down) + (c * (1 - across) + d * across) * down
