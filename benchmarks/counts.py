"""Region counts through `evaluate.load`, against scipy's labelling and one masked maximum a region, on random maps."""

import subprocess
import sys
from pathlib import Path

import evaluate
import numpy as np
from scipy import ndimage

import pcb_precision

from .harness import Row, best_time, peak_kilobytes, speed_row

BOARD, SMALL = (1586, 3034), (256, 256)
_MASKED = "`ndimage.label` and masked maxima"

View = tuple[np.ndarray, np.ndarray]


def measure(data: Path) -> list[Row]:
    return [
        _race(BOARD, regions=5, side=70, views=8, target=10),
        _race(BOARD, regions=5, side=70, views=8, target=10, spill=2),
        _race(SMALL, regions=5, side=12, views=200, target=1),
        _race(SMALL, regions=5, side=12, views=200, target=1, spill=2),
        _race(BOARD, regions=2000, side=8, views=1, target=1, repeats=1),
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


def _race(
    size: tuple[int, int], regions: int, side: int, views: int, target: float, spill: int = 0, repeats: int = 5
) -> Row:
    maps, masks = zip(*(make_view(seed, size, regions, side, spill) for seed in range(views)), strict=True)
    metric = evaluate.load(pcb_precision.PATH, "regions")

    def ours() -> list[float]:
        rows = metric.compute(predictions=maps, references=masks, threshold=0.5)["counts"]
        return [row["score"] for row in rows]

    def peer() -> list[float]:
        found = []
        for scores, mask in zip(maps, masks, strict=True):
            patches, number = ndimage.label(mask, np.ones((3, 3)))
            found += [float(scores[patches == index].max()) for index in (*range(1, number + 1), 0)]
        return found

    np.testing.assert_array_equal(ours(), peer())
    markings = ", markings that spill" if spill else ""
    work = f"Region counts, a view of {size[1]}x{size[0]} float32 with {regions:,} regions{markings}"
    return speed_row(work, best_time(ours) / views, _MASKED, best_time(peer, repeats) / views, target)


def _memory() -> Row:
    few, many = (int(subprocess.check_output([sys.executable, "-m", __name__, views])) for views in ("200", "2000"))
    figure = f"{many / 1024:.0f} MB for 2,000 views, {few / 1024:.0f} MB for 200 ({many / few - 1:+.1%})"
    return Row(
        "Region counts, peak memory of the process, views of 3034x1586", figure, "", "within 10 %", many <= 1.1 * few
    )


def _peak_kilobytes(views: int) -> int:
    metric = evaluate.load(pcb_precision.PATH, "regions")
    scores, mask = make_view(0, BOARD, 5, 70)
    for _ in range(views):
        metric.add(prediction=scores.copy(), reference=mask.copy())
    metric.compute()
    return peak_kilobytes()


if __name__ == "__main__":
    print(_peak_kilobytes(int(sys.argv[1])))
