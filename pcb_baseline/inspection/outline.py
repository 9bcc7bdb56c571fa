"""Tell a board from the table that it lies on. In doubt, all of the frame is board: that hides no defect."""

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import above, blur, disc, hull_mask, morphed, patches_of, shrunk, size_of, square

_SMALL_AREA = 320 * 240  # the table's texture averages out at this size
_SMOOTH_STEP = 7  # in 8-bit Lab, between neighbours: light and shadow change more slowly, and a board's edge faster
_PLAIN_STEP = 3
_NEARLY_ALL = 0.85
_ISLAND = 0.25  # of the board: anything larger beside it is another board
_MOST_LEFT_OUT = 0.05  # of the board's detail
_WHITE, _MOST_GAIN = 200, 4
_BINS = 32
_BORDER_ODDS = 3  # a table's colour is this much commoner along the frame than among the detail
_LEAST_CONTRAST = 22  # in 8-bit Lab, between the table and the board beside it
_MOST_TABLE_INSIDE = 0.3  # of the hull
_LEAST_AREA = 0.01  # of the frame
_LEAST_DETAIL = 0.15  # of the frame's: a panel has several boards
_CABLE = 0.5  # of the board's width: the thickest, with its shadow


def find_board(pixels: np.ndarray) -> np.ndarray:
    """255 on the board, or on the one with the most detail if there are several."""
    whole = np.full(pixels.shape[:2], 255, np.uint8)
    lab, steps = _colours_and_steps(pixels)
    if min(size_of(lab)) < 16:
        return whole
    detail = np.minimum(steps * (steps > _SMOOTH_STEP), 4 * _SMOOTH_STEP).astype(np.float32)
    table = _table(lab, steps, detail)
    parts = patches_of(cv2.morphologyEx(255 - table, cv2.MORPH_OPEN, square(1)), 4)
    if not parts.any() or not table.any():
        return whole
    richest = 1 + int(np.bincount(parts.ravel(), detail.ravel())[1:].argmax())
    board = hull_mask(_without_cables((parts == richest).astype(np.uint8)))
    if (
        np.mean(board > 0) < _LEAST_AREA
        or np.mean(table[board > 0] > 0) > _MOST_TABLE_INSIDE
        or detail[board > 0].sum() < _LEAST_DETAIL * detail.sum()
        or not _stands_out(lab, board, table)
        or (np.percentile(steps[table > 0], 80) <= _PLAIN_STEP and _leaves_out_detail(board, parts, richest, steps))
    ):
        return whole
    return _snapped(pixels, board)


def find_detail(pixels: np.ndarray) -> np.ndarray | None:
    """255 on the one thing that lies on a plain table, even of its own tone. It could be amid a bare board, too."""
    cluster = _cluster(_colours_and_steps(pixels)[1])
    return None if cluster is None else above(cv2.resize(cluster, size_of(pixels)), 127)


def brightened(pixels: np.ndarray) -> np.ndarray:
    """So that colours in a dim photo lie as far apart as they would in a well lit one."""
    gain = np.clip(_WHITE / max(np.percentile(pixels[::2, ::2].max(axis=2), 99), 1), 1, _MOST_GAIN)
    return cv2.convertScaleAbs(pixels, alpha=gain)


def _colours_and_steps(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lab = cv2.cvtColor(brightened(shrunk(pixels, _SMALL_AREA)), cv2.COLOR_RGB2Lab)
    return lab, np.linalg.norm(cv2.morphologyEx(cv2.medianBlur(lab, 3), cv2.MORPH_GRADIENT, square(1)), axis=2) / 2


def _cluster(steps: np.ndarray) -> np.ndarray | None:
    """The hull of the edges, however faint, that hang together. None unless all else in the frame is plain."""
    clusters = patches_of(morphed(steps > _PLAIN_STEP, cv2.MORPH_CLOSE, square(2)))
    sizes = np.bincount(clusters.ravel())[1:]
    if not sizes.size or sizes.max() < _NEARLY_ALL * sizes.sum():
        return None
    return hull_mask(_without_cables((clusters == 1 + sizes.argmax()).astype(np.uint8)))


def _leaves_out_detail(board: np.ndarray, parts: np.ndarray, richest: int, steps: np.ndarray) -> bool:
    """Where a board has the table's tone, the table seems to run into it, and its parts seem to lie apart."""
    if (cluster := _cluster(steps)) is None:
        return False
    sizes = np.bincount(parts[cluster > 0], minlength=richest + 1)
    is_one_board = np.delete(sizes, [0, richest]).max(initial=0) < _ISLAND * sizes[richest]
    beyond = (cluster > cv2.dilate(board, square(3))) & (steps > _SMOOTH_STEP)
    return bool(is_one_board and beyond.sum() > _MOST_LEFT_OUT * np.count_nonzero(steps[board > 0] > _SMOOTH_STEP))


def _table(lab: np.ndarray, steps: np.ndarray, detail: np.ndarray) -> np.ndarray:
    """What reaches the frame in a colour that is rare among the detail, and whatever shades smoothly into that."""
    border = np.ones(steps.shape, bool)
    border[1:-1, 1:-1] = False
    busy = blur(detail, 0.04 * np.sqrt(detail.size)) ** 2
    cells = np.ravel_multi_index(tuple(np.moveaxis(lab // (256 // _BINS), 2, 0)), (_BINS,) * 3)
    foreign = (_colour_shares(cells, border) > _BORDER_ODDS * _colour_shares(cells, busy) + 1e-4)[cells]
    smooth = patches_of(steps <= _SMOOTH_STEP, 4)
    votes = np.bincount(smooth[border], np.where(foreign[border], 1, -1), smooth.max() + 1)
    tints = cells % _BINS**2  # shade changes the lightness alone, so a board of nearly the table's tone stays apart
    tinted_alike = _colour_shares(tints, border & foreign) > _colour_shares(tints, busy) / _BORDER_ODDS
    shaded = (smooth > 0) & (votes[smooth] > 0) & tinted_alike[tints]
    patches = patches_of(foreign | shaded, 4)
    return (np.isin(patches, patches[border & (patches > 0)]) * 255).astype(np.uint8)


def _colour_shares(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = np.bincount(cells.ravel(), weights.ravel(), _BINS**3).reshape((_BINS,) * 3)
    for axis in range(3):
        shares = shares + (np.roll(shares, 1, axis) + np.roll(shares, -1, axis)) / 2
    return shares.ravel() / max(shares.sum(), 1e-9)


def _without_cables(part: np.ndarray) -> np.ndarray:
    """Less whatever is thin and leads out of the frame. A tab that ends inside the frame is board."""
    filled = cv2.drawContours(part.copy(), cv2.findContours(part, cv2.RETR_EXTERNAL, 1)[0], -1, (1,), cv2.FILLED)
    reach = max(1, round(_CABLE * float(cv2.distanceTransform(np.pad(filled, 1), cv2.DIST_L2, 3).max())))
    body = cv2.findNonZero(cv2.morphologyEx(filled, cv2.MORPH_OPEN, disc(reach)))
    if body is None:
        return filled
    frame = cv2.fillConvexPoly(np.zeros_like(part), np.rint(cv2.boxPoints(cv2.minAreaRect(body))).astype("i4"), (1,))
    limbs = patches_of(filled > frame)
    leaving = np.concatenate([limbs[0], limbs[-1], limbs[:, 0], limbs[:, -1]])
    return np.where(np.isin(limbs, leaving[leaving > 0]), 0, filled).astype(np.uint8)


def _stands_out(lab: np.ndarray, board: np.ndarray, table: np.ndarray) -> bool:
    """Whether the table's colour is foreign to the board, and not just its own bare margin or copper pour."""
    inner = cv2.erode(board, square(3))
    beside = lab[(cv2.dilate(board, square(6)) > board) & (table > 0)]
    if not len(beside) or not inner.any():
        return False
    distances = np.linalg.norm(lab[inner > 0] - np.median(beside, axis=0), axis=1)
    return bool(np.mean(distances < _LEAST_CONTRAST) < _MOST_TABLE_INSIDE)


def _snapped(pixels: np.ndarray, board: np.ndarray) -> np.ndarray:
    """The small outline at full size, moved to where the colours really change."""
    medium = shrunk(pixels, 9 * _SMALL_AREA)
    rough = cv2.resize(board, size_of(medium), interpolation=cv2.INTER_LINEAR) // 128
    inward, outward = (square(round(reach * len(medium) / len(board))) for reach in (1.5, 3))
    seeds = (cv2.erode(rough, inward) + 2 * (1 - cv2.dilate(rough, outward))).astype(np.int32)
    # OpenCV's watershed takes the outermost pixels for a boundary.
    padded = cv2.copyMakeBorder(cv2.medianBlur(medium, 3), 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    inside = cv2.watershed(padded, np.pad(seeds, 1, "edge"))[1:-1, 1:-1] == 1
    exact = hull_mask(inside.astype(np.uint8) if inside.any() else rough)
    return above(cv2.resize(exact, size_of(pixels), interpolation=cv2.INTER_LINEAR), 127)
