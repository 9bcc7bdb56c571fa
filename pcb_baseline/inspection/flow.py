"""The drift that a smooth bend leaves: separately etched boards, scanners and tall parts each have their own."""

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import blur, halve, quantile, reduced, sample, size_of
from pcb_baseline.inspection.warp import CELL, resample

_WINDOW = 1.5  # cells: far wider than a defect, which must not be able to pull the picture over itself
_MOST_DRIFT = 4  # pixels
_BLURS = (1.5, 1.0, 0.7)  # for each step


def find_flow(photo: np.ndarray, template: np.ndarray, inspected: np.ndarray, coarseness: float = 1) -> np.ndarray:
    """Lucas-Kanade steps on two aligned pictures of one channel. For each cell, where its pixels lie in the photo.

    A coarse pattern may drift further, so its first steps are taken on reduced pictures.
    """
    cells = np.indices((template.shape[1] // CELL, template.shape[0] // CELL)).T
    flow = np.zeros(cells.shape, np.float32)
    if coarseness > 1:
        coarse = find_flow(reduced(photo, coarseness), reduced(template, coarseness), reduced(inspected, coarseness))
        flow += coarseness * sample(coarse, (cells.reshape(-1, 2) + 0.5) / coarseness - 0.5).reshape(cells.shape)
    inside = halve(inspected) == 255
    for sigma in _BLURS[-1:] if coarseness > 1 else _BLURS:
        moved = _moved(photo, flow) if flow.any() else photo
        ours, theirs = (blur(halve(pixels).astype(np.float32), sigma) for pixels in (moved, template))
        dx, dy = (cv2.Sobel((ours + theirs) / 2, -1, *order, scale=1 / 16) for order in ((1, 0), (0, 1)))
        steepness, error = dx * dx + dy * dy, ours - theirs
        usual = float(quantile(steepness[::3, ::3].ravel(), 0.9)) + 1
        # Each edge has an equal say, unless it is further out than any drift.
        weights = inside / (steepness + usual + (error / _MOST_DRIFT) ** 2)
        across, down = weights * dx, weights * dy
        xx, xy, yy, xe, ye = (
            blur(halve(product, CELL.bit_length() - 2), _WINDOW)
            for product in (across * dx, across * dy, down * dy, across * error, down * error)
        )
        xx, yy = (each + 0.003 + 0.05 * (xx + yy) for each in (xx, yy))
        flow -= np.dstack([yy * xe - xy * ye, xx * ye - xy * xe]) / (xx * yy - xy * xy)[..., None]
        flow = flow.clip(-_MOST_DRIFT * coarseness, _MOST_DRIFT * coarseness)
    return flow


def _moved(pixels: np.ndarray, flow: np.ndarray) -> np.ndarray:
    return resample(pixels, lambda points: points + sample(flow, (points + 0.5) / CELL - 0.5), size_of(pixels))
