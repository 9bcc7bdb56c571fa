"""How much one of a board's two tones is shaped as copper is. No one sign holds on every design, so three vote."""

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import square

_ROUND = 0.78  # the share of its enclosing circle that a drilled hole fills
_WIDEST_HOLE = 0.6  # of its pad: a thinner ring may as well be the clearance between a pad and a copper pour
_LONGEST_RING = 2000  # pixels of outline
_SPECK = 60  # pixels of area
_CONVEX = 0.85  # the share of its hull that a slot or a pad fills
_SHORTEST_NET = 300  # pixels of outline, if it has no round end and no hole: the gaps of a thermal relief are shorter
_SHORTEST_ARC, _WIDEST_RADIUS = 20, 80  # pixels
_LEAST_TURN = 2.4  # radians: more than any corner of a track
_EVEN = 0.55  # an arc's mean curvature, as a share of its greatest


def copper_votes(mask: np.ndarray, board: np.ndarray, zoom: float = 1) -> float:
    """`mask` is set where the board has that tone. `zoom` is how much it was enlarged."""
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return 0.0
    parents, inside = nesting[0, :, 3].tolist(), cv2.erode(board, square(2), borderValue=0)
    is_round = list(map(_is_round, outlines))
    holes = [at for at, parent in enumerate(parents) if parent >= 0 and is_round[at]]
    thin_rings = {parents[at] for at in holes if _is_wide(outlines[at], outlines[parents[at]])}
    solid = {at for at, parent in enumerate(parents) if parent < 0}.difference(parents)
    shaped = [
        at
        for at, outline in enumerate(outlines)
        if not is_round[at] and at not in thin_rings and cv2.contourArea(outline) >= _SPECK * zoom**2
        if not (at in solid and _is_slot_or_pad(outline, zoom))
    ]
    in_view = {at: inside[*outlines[at][:, 0].T[::-1].astype(int)] > 0 for at in shaped}
    ends = {at: _round_ends(outlines[at], in_view[at]) for at in shaped}
    # A net is an island. Bare board is cut off only by a loop of copper, and then it usually has a net within.
    surrounding = {parents[at] for at in shaped}
    islands = [at for at in shaped if parents[at] < 0 and at not in surrounding and in_view[at].all()]
    nets = sum(at not in solid or ends[at] > 0 or len(outlines[at]) > _SHORTEST_NET * zoom for at in islands)
    return nets + sum(ends.values()) + _pad_votes(mask, [outlines[at] for at in holes])


def _is_slot_or_pad(outline: np.ndarray, zoom: float) -> bool:
    """The two look alike, so neither votes."""
    is_convex = cv2.contourArea(outline) > _CONVEX * cv2.contourArea(cv2.convexHull(outline))
    return is_convex and len(outline) < 2 * _SHORTEST_NET * zoom


def _is_wide(hole: np.ndarray, around: np.ndarray) -> bool:
    centre, radius = cv2.minEnclosingCircle(hole)
    return len(around) < _LONGEST_RING and radius > _WIDEST_HOLE * cv2.pointPolygonTest(around, centre, True)


def _is_round(outline: np.ndarray) -> bool:
    return bool(cv2.contourArea(outline) > _ROUND * np.pi * (cv2.minEnclosingCircle(outline)[1] - 0.5) ** 2)


def _round_ends(outline: np.ndarray, in_view: np.ndarray) -> int:
    """Copper is drawn with round apertures, so it bulges in even arcs. Bare board ends in corners."""
    points = outline[:, 0] @ (1, 1j)
    headings = _around(np.roll(points, -1) - points, 2.5)
    turns = -np.angle(np.roll(headings, -1) * headings.conj())
    curvature = _around(turns, 2)
    bulges = (curvature > 1 / _WIDEST_RADIUS) & (_around(in_view, 4) > 0.95)
    runs = np.flatnonzero(np.diff(bulges, prepend=False, append=False)).reshape(-1, 2)
    return sum(
        bool(turns[start:end].sum() > max(_LEAST_TURN, _EVEN * (end - start) * curvature[start:end].max()))
        for start, end in runs[runs[:, 1] - runs[:, 0] > _SHORTEST_ARC]
    )


def _around(values: np.ndarray, sigma: float) -> np.ndarray:
    """Smoothed along a closed outline."""
    reach = round(3 * sigma)
    kernel = cv2.getGaussianKernel(2 * reach + 1, sigma)[:, 0]
    return np.convolve(np.concatenate([values[-reach:], values, values[:reach]]), kernel, "valid")


def _pad_votes(mask: np.ndarray, holes: list[np.ndarray]) -> float:
    """Copper has discs that a track leads out of, or that are drilled. Bare board hardly ever has either."""
    drilled = cv2.fillPoly(np.zeros_like(mask), holes, (255,))
    filled = mask | drilled
    depth = cv2.distanceTransform(filled, cv2.DIST_L2, 5)
    peaks = ((depth >= cv2.dilate(depth, square(4))) & (depth >= 4) & (depth < 200)).astype(np.uint8)
    centres = np.rint(cv2.connectedComponentsWithStats(peaks)[3][1:]).astype(int)
    if not len(centres):
        return 0.0
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    radii = 1.3 * depth[centres[:, 1], centres[:, 0], None] + 1
    x, y = (np.rint(centres[:, [i]] + radii * wave(angles)).astype(int) for i, wave in enumerate((np.cos, np.sin)))
    seen = (x >= 0) & (y >= 0) & (x < mask.shape[1]) & (y < mask.shape[0])
    ring = np.where(seen, filled[y.clip(0, len(mask) - 1), x.clip(0, mask.shape[1] - 1)] > 0, True)
    is_disc, has_track = ring.mean(axis=1) < 0.33, (ring & seen).any(axis=1)
    hole = cv2.distanceTransform(drilled, cv2.DIST_L2, 5)[centres[:, 1], centres[:, 0]]
    is_disc &= hole < _WIDEST_HOLE * depth[centres[:, 1], centres[:, 0]]
    is_drilled = hole > 0
    return float((is_disc * (0.2 * has_track + 1.0 * is_drilled + 2.0 * (has_track & is_drilled))).sum())
