"""Synthetic boards as real rigs show them: on a table, in panels, etched apart, with serial numbers or parts."""

import cv2
import numpy as np
from support.boards import levels

from pcb_baseline.inspection.geometry import blur, square
from pcb_boards.synthetic.painting import Design, layers_of, metal


def on_table(board, x=150, y=120, table=(170, 170, 175), size=(1400, 1000)):
    frame = np.empty((size[1], size[0], 3), np.uint8)
    frame[:] = table
    frame[y : y + board.shape[0], x : x + board.shape[1]] = board
    return frame


def wood(seed=0, size=(1400, 1000)):
    grain = cv2.resize(np.random.default_rng(seed).normal(0, 20, (300, 12)), size)
    return levels(grain[..., None] + (150, 110, 70))


def panel(rows, gap):
    pad = ((gap // 2,) * 2, (gap // 2,) * 2, (0, 0))
    return np.vstack([np.hstack([np.pad(board, pad, constant_values=170) for board in row]) for row in rows])


def scan_of(design=0):
    """Copper is black."""
    return np.repeat(np.where(metal(layers_of(Design(0, design))), 0, 255).astype(np.uint8)[..., None], 3, axis=2)


def etched_apart(photo, seed):
    """Another board of the design: its edges drift and swell, and its weave is its own."""
    random, (height, width) = np.random.default_rng(seed), photo.shape[:2]

    def field(cells, spread):
        return cv2.resize(random.normal(0, spread, cells).astype(np.float32), (width, height), interpolation=2)

    y, x = np.indices((height, width), np.float32)
    moved = cv2.remap(
        photo, x + field((6, 8), 0.8), y + field((6, 8), 0.8), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    swell = field((9, 12), 0.4).clip(-0.6, 0.6)[..., None]
    swell[cv2.dilate(moved.min(axis=2), square(4)) > 110] = 0  # ink is not etched
    other = np.where(swell > 0, cv2.dilate(moved, square(1)), cv2.erode(moved, square(1)))
    return levels(moved + np.abs(swell) * (other - moved.astype(np.float32)) + field((230, 320), 3)[..., None])


def numbered(photo, number):
    return cv2.putText(photo.copy(), f"{number:05}", (420, 34), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (226, 228, 220), 2)


PARTS = [(x, y) for x in range(120, 900, 110) for y in range(100, 650, 100)]


def assembled(photo, seed, without=None):
    """Parts that each sit a little otherwise, between joints that glint as they please."""
    random, photo = np.random.default_rng(seed), photo.copy()
    for place in PARTS:
        x, y = (place + random.integers(-2, 3, 2)).tolist()
        for side in (-1, 1):
            joint = levels(150 + blur(random.normal(0, 150, (20, 12)), 1.5))
            photo[place[1] - 10 : place[1] + 10, place[0] + 24 * side - 6 : place[0] + 24 * side + 6] = joint[..., None]
        if place != without:
            cv2.rectangle(photo, (x - 18, y - 11), (x + 18, y + 11), (150, 105, 60), cv2.FILLED)
    return blur(photo, 0.7)
