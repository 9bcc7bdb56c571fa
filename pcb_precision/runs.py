"""Cut a view into runs, stretches of a row that lie in one zone, so that one pass over the scores serves every count.

Only the rows and columns near a region are looked at closely. Any other row is one run of background.
"""

from dataclasses import dataclass

import numpy as np

FAR, SPILL, MARGIN = 0, 1, 2  # the zones outside the regions; the regions of class k are the zone MARGIN + k
MAX_CLASS_ID = 100  # unless there are more planes; higher values are grey levels, not classes
_WHITES = (255, 65535)


@dataclass(frozen=True)
class Runs:
    starts: np.ndarray  # into the flattened view, rising; each run ends where the next begins
    zones: np.ndarray
    window: np.ndarray  # the zones of the rows and columns near a region
    places: np.ndarray  # of each run's first pixel in the flattened window; 0 for rows outside it


def cut_runs(mask: np.ndarray, planes: int, margin: int, spill_margin: int) -> Runs:
    height, width = mask.shape
    row_starts = np.arange(0, height * width, width)
    occupied = _any(mask, axis=1)
    if not occupied.any():
        return Runs(row_starts, np.zeros(height, np.uint8), np.zeros((0, 0), np.uint8), np.zeros(height, np.intp))

    # One pixel more than the widest margin, so that regions stay apart and the window's rim is far background.
    near = _grow(occupied[None].view(np.uint8), spill_margin + 1)[0].view(bool)
    window = mask[near]
    columns = np.flatnonzero(_grow(_any(window, axis=0)[None].view(np.uint8), spill_margin + 1))
    if 2 * len(columns) < width:
        window = window.take(columns, axis=1)
        columns[0] = 0
    else:
        columns = np.arange(width)
    window = class_ids(window, planes)
    drawn = (window != 0).view(np.uint8)
    window = window + _grow(drawn, margin) + _grow(drawn, spill_margin)

    flat = window.ravel()
    changes = np.empty(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=changes[1:])
    changes[:: len(columns)] = True
    places = np.flatnonzero(changes)
    y, x = np.divmod(places, len(columns))
    starts = np.concatenate([row_starts[near][y] + columns[x], row_starts[~near]])
    order = np.argsort(starts, kind="stable")
    padding = np.zeros(len(starts) - len(places), np.uint8)
    zones, places = (np.concatenate([values, padding])[order] for values in (flat[places], places))
    return Runs(starts[order], zones, window, places)


def find_regions(runs: Runs, maxima: np.ndarray, shape: tuple[int, ...]) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The class, box (R x 4) and scores (R x planes) of each 8-connected patch, from the runs' maxima."""
    import cv2

    inside = np.flatnonzero(runs.zones > MARGIN)
    zones, places = runs.zones[inside], runs.places[inside]
    classes: list[int] = []
    region = np.empty(len(inside), np.intp)
    for zone in np.flatnonzero(np.bincount(zones)).tolist():
        number, patches = cv2.connectedComponents((runs.window == zone).view(np.uint8), connectivity=8)
        own = zones == zone
        region[own] = patches.ravel()[places[own]] + (len(classes) - 1)
        classes += [zone - MARGIN] * (number - 1)

    order = np.argsort(region, kind="stable")
    inside, firsts = inside[order], np.searchsorted(region[order], np.arange(len(classes)))
    y, x = np.divmod(runs.starts[inside], shape[1])
    ends = np.append(runs.starts, shape[0] * shape[1])[inside + 1] - y * shape[1]
    boxes = np.empty((len(classes), 4), np.int32)
    boxes[:, 0], boxes[:, 1] = np.minimum.reduceat(x, firsts), y[firsts]
    boxes[:, 2], boxes[:, 3] = np.maximum.reduceat(ends, firsts), np.maximum.reduceat(y, firsts) + 1
    return classes, boxes, np.maximum.reduceat(maxima[:, inside], firsts, axis=1).T


def class_ids(mask: np.ndarray, planes: int) -> np.ndarray:
    """The mask as checked, small integers. Black and white is background and class 1."""
    if mask.dtype == bool:
        return mask.astype(np.uint8)
    top = mask.max()
    if (mask.dtype.kind != "u" and not mask.min() >= 0) or (mask.dtype.kind == "f" and (mask != np.rint(mask)).any()):
        raise ValueError(
            "a mask holds 0 for background and k for class k, but this has negative values, fractions or NaN"
        )
    if planes == 1 and top in _WHITES and np.array_equal(white := mask == top, mask != 0):
        return white.view(np.uint8)
    if top > max(planes, MAX_CLASS_ID) and len(values := np.unique(mask)) > 2:
        raise ValueError(
            f"the mask has {len(values)} different values up to {top}, as if blurred by JPEG or by resizing; "
            f"it must hold 0 and 255, or class ids up to {max(planes, MAX_CLASS_ID)}"
        )
    if top > (planes if planes > 1 else MAX_CLASS_ID):
        most = f"the score map has {planes} planes" if planes > 1 else f"class ids go up to {MAX_CLASS_ID}"
        raise ValueError(f"the mask has the class {top}, but {most}")
    return mask.astype(np.min_scalar_type(int(top) + MARGIN), copy=False)


def _any(mask: np.ndarray, axis: int) -> np.ndarray:
    # Several times quicker than any() on integers, which first casts each pixel to a boolean.
    return mask.any(axis=axis) if mask.dtype.kind in "bf" else np.bitwise_or.reduce(mask, axis=axis) != 0


def _grow(pixels: np.ndarray, distance: int) -> np.ndarray:
    """A diagonal step counts as one pixel, as it does for connecting regions."""
    import cv2

    if not distance:
        return pixels
    return cv2.dilate(pixels, np.ones([2 * min(distance, side - 1) + 1 for side in pixels.shape], np.uint8))
