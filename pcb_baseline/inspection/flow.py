"""The drift that a smooth bend leaves: separately etched boards, scanners and tall parts each have their own."""

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import blur, halve, quantile, sample, size_of
from pcb_baseline.inspection.warp import CELL, resample

_WINDOW = 1.5  # cells: far wider than a defect, which must not be able to pull the picture over itself
_MOST_DRIFT = 4  # pixels


def find_flow(photo: np.ndarray, template: np.ndarray, inspected: np.ndarray) -> np.ndarray:
    """Lucas-Kanade steps on two aligned pictures of one channel. For each cell, where its pixels lie in the photo."""
    flow = np.zeros((template.shape[0] // CELL, template.shape[1] // CELL, 2), np.float32)
    inside = halve(inspected) == 255
    for step, sigma in enumerate((1.5, 1.0, 0.7)):
        moved = _moved(photo, flow) if step else photo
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
        flow = flow.clip(-_MOST_DRIFT, _MOST_DRIFT)
    return flow


def _moved(pixels: np.ndarray, flow: np.ndarray) -> np.ndarray:
    return resample(pixels, lambda points: points + sample(flow, (points + 0.5) / CELL - 0.5), size_of(pixels))
