"""Cut off the strips of its neighbours that a photo of one board of a panel shows."""

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import blur, grey, shrunk, size_of

_PIXELS = 400_000
_LEAST_OVERLAP, _MOST_OVERLAP = 0.025, 0.4  # of the frame: how much of the design it shows twice
_SAME = 0.5  # the correlation of a strip with the part of the board that it repeats
_SEAM = 0.6  # of the board's height: along this much runs the groove or slot between two boards
_SKEW = 6  # pixels by which a repeat may lie higher or lower


def without_neighbours(pixels: np.ndarray, board: np.ndarray) -> np.ndarray:
    """The board's mask, less what lies beyond a seam and repeats the board's own other end."""
    x, y, width, height = cv2.boundingRect(board)
    small = grey(shrunk(pixels[y : y + height, x : x + width], _PIXELS)).astype(np.float32)
    if min(size_of(small)) < 100:
        return board
    detail = (blur(small, 1) - blur(small, 5)).clip(-20, 20)
    board = board.copy()
    for picture, mask, start, length in ((detail, board, x, width), (detail.T, board.T, y, height)):
        is_cut_off = start == 0 or start + length == mask.shape[1]
        if is_cut_off and (seams := _seams(np.ascontiguousarray(picture))):
            left, right = (start + round(seam * length / picture.shape[1]) for seam in seams)
            mask[:, :left] = mask[:, right:] = 0
    return board


def _seams(detail: np.ndarray) -> tuple[int, int] | None:
    """The columns at which one board begins and the next does, if the picture repeats across its width."""
    width = detail.shape[1]
    strip, most = max(12, round(_LEAST_OVERLAP * width)), round(_MOST_OVERLAP * width)
    pattern = detail - np.median(detail, axis=0)  # a straight line repeats on many a single board
    first = pattern[_SKEW:-_SKEW, :strip]
    if first.std() < 0.3 * pattern.std():
        return None
    _, likeness, _, (column, row) = cv2.minMaxLoc(cv2.matchTemplate(pattern[:, -most:], first, cv2.TM_CCOEFF_NORMED))
    pitch = width - most + column
    ours, theirs = pattern[_SKEW:-_SKEW, : width - pitch], pattern[row : row + len(first), pitch:]
    if min(likeness, cv2.matchTemplate(theirs, ours, cv2.TM_CCOEFF_NORMED).item()) < _SAME:
        return None
    lines = cv2.dilate(np.abs(cv2.blur(detail, (1, 41))), np.ones((1, 7), np.uint8)) > max(2, 0.5 * detail.std())
    lengths = cv2.blur(lines.mean(axis=0)[None], (5, 1))[0]
    # The far end may be the board's outline, which has been cut off already.
    both = np.minimum(lengths[: width - pitch + 8], np.append(lengths[pitch:], np.ones(8)))
    seams = np.flatnonzero(both > max(_SEAM, 0.9 * both.max()))
    if not len(seams):
        return None
    # Of several lines the middle of the outermost, so that none of the board itself is lost.
    lines_found = np.split(seams, np.flatnonzero(np.diff(seams) > 1) + 1)
    return int(lines_found[0].mean()), int(lines_found[-1].mean()) + pitch
