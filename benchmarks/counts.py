"""Region counts through `evaluate.load`, on random maps, against the faster of scipy and OpenCV.

The peers find the highest score of each region, of the background, and of the background without spill. They make no
matrix, ROC or rows.
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import evaluate
import numpy as np
from scipy import ndimage

import pcb_precision
from pcb_precision.counter import SPILL_PIXELS

from .harness import Row, best_time, peak_kilobytes, speed_row

BOARD, SMALL = (1586, 3034), (256, 256)

View = tuple[np.ndarray, np.ndarray]
Labelling = Callable[[np.ndarray], np.ndarray]

_PEERS: dict[str, Labelling] = {
    "`ndimage.label` and `find_objects`": lambda mask: ndimage.label(mask, np.ones((3, 3)))[0],
    "`cv2.connectedComponents` and `ndimage.find_objects`": lambda mask: cv2.connectedComponents(mask)[1],
}


def measure(data: Path) -> list[Row]:
    return [
        _race(BOARD, regions=5, side=70, views=8),
        _race(BOARD, regions=5, side=70, views=8, spill=2),
        _race(SMALL, regions=5, side=12, views=200),
        _race(SMALL, regions=5, side=12, views=200, spill=2),
        _race(BOARD, regions=2000, side=8, views=1),
        _memory(),
    ]


def make_view(seed: int, size: tuple[int, int], regions: int, side: int, spill: int = 0) -> View:
    """Square regions that do not touch, each marked, in low noise."""
    random = np.random.default_rng(seed)
    scores, mask = random.random(size, np.float32) * 0.4, np.zeros(size, np.uint8)
    rows, columns = (length // (3 * side) for length in size)
    for cell in random.choice(rows * columns, regions, replace=False):
        y, x = np.multiply(divmod(cell, columns), 3 * side) + random.integers(side // 2, side, size=2)
        mask[y : y + side, x : x + side] = 1
        scores[y - spill : y + side + spill, x - spill : x + side + spill] += 0.5
    return scores, mask


def _peer(label: Labelling, scores: np.ndarray, mask: np.ndarray) -> list[float]:
    patches = label(mask)
    places = enumerate(ndimage.find_objects(patches), 1)
    regions = [float(scores[place][patches[place] == index].max()) for index, place in places]
    _, highest, _, (x, y) = cv2.minMaxLoc(scores, (mask == 0).view(np.uint8))
    if mask[max(y - SPILL_PIXELS, 0) : y + SPILL_PIXELS + 1, max(x - SPILL_PIXELS, 0) : x + SPILL_PIXELS + 1].any():
        grown = cv2.dilate(mask, np.ones((2 * SPILL_PIXELS + 1,) * 2, np.uint8))
        cv2.minMaxLoc(scores, (grown == 0).view(np.uint8))
    return [*regions, highest]


def _race(size: tuple[int, int], regions: int, side: int, views: int, spill: int = 0) -> Row:
    maps, masks = zip(*(make_view(seed, size, regions, side, spill) for seed in range(views)), strict=True)
    metric = evaluate.load(pcb_precision.PATH, "regions")

    def ours() -> list[float]:
        rows = metric.compute(predictions=maps, references=masks, threshold=0.5)["counts"]
        return [row["score"] for row in rows]

    def theirs(label: Labelling) -> list[float]:
        return [score for view in zip(maps, masks, strict=True) for score in _peer(label, *view)]

    times = {}
    for name, label in _PEERS.items():
        np.testing.assert_array_equal(sorted(ours()), sorted(theirs(label)))
        times[name] = best_time(partial(theirs, label))
    fastest = min(times, key=times.__getitem__)
    markings = ", markings that spill" if spill else ""
    work = f"Region counts, a view of {size[1]}x{size[0]} float32 with {regions:,} regions{markings}"
    return speed_row(work, best_time(ours) / views, fastest, times[fastest] / views)


def _memory() -> Row:
    few, many = (int(subprocess.check_output([sys.executable, "-m", __name__, views])) for views in ("200", "2000"))
    figure = f"{many / 1024:.0f} MB for 2,000 views, {few / 1024:.0f} MB for 200 ({many / few - 1:+.1%})"
    return Row("Region counts, peak memory of the process, views of 3034x1586", figure)


def _peak_kilobytes(views: int) -> int:
    metric = evaluate.load(pcb_precision.PATH, "regions")
    scores, mask = make_view(0, BOARD, 5, 70)
    for _ in range(views):
        metric.add(prediction=scores.copy(), reference=mask.copy())
    metric.compute()
    return peak_kilobytes()


if __name__ == "__main__":
    print(_peak_kilobytes(int(sys.argv[1])))
