"""Cut the pictures for the report: each whole photo, and each call beside the same place on the reference."""

from collections.abc import Iterable
from threading import Lock
from typing import IO

import numpy as np

from pcb_baseline.inspection.geometry import (
    Box,
    longer_side,
    middle,
    scaling,
    shifting,
    shrunk,
    size_of,
    whole_pixels,
    window,
)
from pcb_baseline.inspection.judgement import Judgement
from pcb_baseline.inspection.search import Board
from pcb_baseline.inspection.warp import resample
from pcb_baseline.results.shown import CloseUp, Jpeg, Placement
from pcb_baseline.tasks.inspecting.marked_pictures import as_jpeg

_OVERVIEW_PIXELS = 250_000, 2_500_000  # the least and the most of one
_ALL_OVERVIEW_PIXELS = 80_000_000
_CLOSE_UP_PIXELS = 256 * 256
_CONTEXT = 1.6  # a close-up's side, in sides of its box
_LEAST_SIDE, _LEAST_SHARE = 64, 0.05  # in pixels of the photo, and of its longer side


class ReportPictures:
    """They wait in the temporary file `spool`, so that memory does not grow with the photos. Threads may share it."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._lock = spool, Lock()

    def overview(self, pixels: np.ndarray, photos: int) -> Jpeg:
        """The more photos there are, the smaller each is shown."""
        return self._kept(shrunk(pixels, int(np.clip(_ALL_OVERVIEW_PIXELS / photos, *_OVERVIEW_PIXELS))), 72)

    def close_ups(
        self, pixels: np.ndarray, judgement: Judgement, boxes: Iterable[Box]
    ) -> dict[tuple[float, ...], CloseUp]:
        boards = _boards(judgement)
        middles = np.array([board.outline.mean(axis=0) for board in boards])
        found: dict[tuple[float, ...], CloseUp] = {}
        for box in boxes if boards else ():
            around = _around(box, size_of(pixels))
            photo = shrunk(window(around, pixels), _CLOSE_UP_PIXELS)
            nearest = boards[np.linalg.norm(middles - middle(box), axis=1).argmin()]
            found[box] = CloseUp(around, self._kept(photo), self._kept(_reference_in(around, nearest, size_of(photo))))
        return found

    def _kept(self, pixels: np.ndarray, quality: int = 88) -> Jpeg:
        jpeg = as_jpeg(pixels, quality)
        with self._lock:
            start, length = self._spool.seek(0, 2), self._spool.write(jpeg)

        def read() -> bytes:
            with self._lock:
                self._spool.seek(start)
                return self._spool.read(length)

        return read


def placements(judgement: Judgement) -> list[Placement]:
    found = []
    for board in _boards(judgement):
        reference, factor = board.reference, 2**board.reference.template.halvings
        to_template = np.linalg.inv(scaling(factor) @ board.warp.flattened().matrix)
        found.append(
            Placement(
                design=reference.name,
                middle=board.outline.mean(axis=0).round().tolist(),
                matrix=(scaling(factor) @ shifting(*reference.origin) @ to_template).round(9).tolist(),
                side=max(reference.template.size) * factor,
            )
        )
    return found


def _boards(judgement: Judgement) -> list[Board]:
    return [board._replace(warp=findings.comparison.warp) for board, findings in judgement.examined]


def _around(box: Box, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """A square, as far as the photo allows, moved to lie within it."""
    sides = np.minimum(max(_LEAST_SIDE, _LEAST_SHARE * max(size), _CONTEXT * longer_side(box)), size)
    x0, y0 = np.clip(middle(box) - sides / 2, 0, size - sides).tolist()
    return whole_pixels((x0, y0, x0 + float(sides[0]), y0 + float(sides[1])), size)


def _reference_in(box: Box, board: Board, size: tuple[int, int]) -> np.ndarray:
    """Turned and scaled as the board lies in the photo."""
    template, step = board.reference.template, np.subtract(box[2:], box[:2]) / size
    return resample(
        template.pixels,
        lambda points: board.warp.back((box[:2] + (points + 0.5) * step) / 2**template.halvings - 0.5),
        size,
    )
