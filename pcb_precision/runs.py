"""A mask as runs: stretches of one row that have one class.

Finding regions and margins then costs as much as the regions' outlines, however large the view is. Places are indices
into the flattened view. On small views numpy's calls are the cost, so the quickest are used: methods, argmax for max.
"""

from typing import Any, NamedTuple

import numpy as np

MAX_CLASS_ID = 100  # unless there are more planes or labels; higher values are grey levels, not classes
UNTOLD_CLASS = -1  # of a region that is marked as a defect and no more, where there are several classes
_WHITES = (255, 65535)
_FEW = 4
_LONGEST_STEP = 8  # pixels of growth at a time, which bounds the memory that a wide margin takes


class Runs(NamedTuple):
    """The runs inside regions, in reading order."""

    y: np.ndarray
    left: np.ndarray
    right: np.ndarray  # one past the last pixel
    classes: np.ndarray


def cut_runs(mask: np.ndarray, known_classes: int) -> tuple[np.ndarray, Runs]:
    """The place where each run starts, background runs included, and the runs inside regions."""
    width = mask.shape[1]
    # On integers this is several times quicker than any(), which casts each pixel to a boolean.
    occupied: Any = mask.any(axis=1) if mask.dtype.kind in "bf" else np.bitwise_or.reduce(mask, axis=1)
    rows = occupied.nonzero()[0]
    flat = mask.take(rows, axis=0).ravel()
    changes = np.empty(flat.size + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=changes[1:-1])
    changes[::width] = True
    edges = changes.nonzero()[0]
    values = flat[edges[:-1]]
    inside = values.nonzero()[0]
    y, left = np.divmod(edges[:-1], width)
    y = rows[y]
    starts = np.concatenate([y * width + left, (occupied == 0).nonzero()[0] * width])
    starts.sort()
    right = left + edges[1:] - edges[:-1]
    return starts, Runs(y[inside], left[inside], right[inside], class_ids(values[inside], known_classes))


def class_ids(values: np.ndarray, known_classes: int) -> np.ndarray:
    """A mask's values other than 0, checked and as integers. White on black marks defects without telling classes."""
    if not values.size:
        return values.astype(int)
    low, top, limit = values.item(values.argmin()), values.item(values.argmax()), max(known_classes, MAX_CLASS_ID)
    if not low > 0 or (values.dtype.kind == "f" and (values != np.rint(values)).any()):
        raise ValueError("a mask is 0 for background and k for class k, but this has negatives, fractions or NaN")
    if top <= limit:
        return values.astype(int)
    if low == top and top in _WHITES:
        return np.full(len(values), 1 if known_classes == 1 else UNTOLD_CLASS)
    found = np.unique(values).tolist()
    if len(found) > _FEW:
        fault = f"{len(found) + 1} different values, as if blurred by JPEG or by resizing"
    else:
        fault = f"the values {', '.join(f'{value:g}' for value in [0, *found])}"
        fault += " (give void pixels as ignored=)" * (top == _WHITES[0])
    raise ValueError(f"the mask has {fault}; it must hold either 0 and 255, or class ids up to {limit}")


def find_regions(runs: Runs, scores: np.ndarray, width: int) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """The class, box (R x 4) and scores (R x planes) of each 8-connected patch, given the scores planes x runs."""
    roots = _roots(len(runs.y), *_touching(runs, width))
    order = roots.argsort(kind="stable")
    firsts = (roots[order] == order).nonzero()[0]
    corners = np.array([-runs.left, -runs.y, runs.right, runs.y + 1], np.int32)
    boxes = np.abs(np.maximum.reduceat(corners.T[order], firsts))
    return runs.classes[order[firsts]].tolist(), boxes, np.maximum.reduceat(scores.T[order], firsts)


def grown_edges(runs: Runs, distance: int, height: int, width: int) -> np.ndarray:
    """The places where the pixels within `distance` of a region begin and end, in turn. A diagonal step counts as 1."""
    y, left, right = runs[:3]
    distance = min(distance, max(height, width))
    while True:
        step = min(distance, _LONGEST_STEP)
        distance -= step
        stride = width + 1 if distance else width  # until the last step, a spare column keeps the rows apart
        rows = np.minimum(np.maximum(np.arange(-step, step + 1)[:, None] + y, 0), height - 1) * stride
        begins, ends = (rows + np.maximum(left - step, 0)).ravel(), (rows + np.minimum(right + step, width)).ravel()
        begins.sort()
        ends.sort()
        gaps = (begins[1:] > ends[:-1]).nonzero()[0]
        edges = np.empty(2 * len(gaps) + 2, int)
        edges[0], edges[1:-1:2], edges[2::2], edges[-1] = begins[0], ends[gaps], begins[gaps + 1], ends[-1]
        if not distance:
            return edges
        y, left = np.divmod(edges[::2], stride)
        right = edges[1::2] - y * stride


def _touching(runs: Runs, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of runs of one class that touch: the upper ones, and the lower ones."""
    stride = width + 1  # a spare column keeps one row's end from touching the next row's start
    rows = runs.y * stride
    begins, ends = rows + runs.left, rows + runs.right
    past = begins.searchsorted(ends - stride, "right")
    numbers = past - ends.searchsorted(begins - stride)
    lower = np.arange(len(rows)).repeat(numbers)
    upper = np.arange(len(lower)) + (past - numbers.cumsum())[lower]
    alike = runs.classes[upper] == runs.classes[lower]
    return upper[alike], lower[alike]


def _roots(size: int, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each run, the first run of its region: union-find, on all pairs at once."""
    roots = np.arange(size)
    while len(low):
        np.minimum.at(roots, high, low)
        for _ in range(size.bit_length()):  # each turn halves every path
            roots = roots[roots]
        low, high = roots[low], roots[high]
        if not len(apart := (low != high).nonzero()[0]):
            break
        low, high = np.minimum(low, high)[apart], np.maximum(low, high)[apart]
    return roots
