"""Find every board in a photo, each with the reference of its design."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from pcb_baseline.inspection.alignment import LEAST_AGREEMENT, LIKELY, SURE, Fit, Scene
from pcb_baseline.inspection.geometry import corners, grey, halve, hull, morphed, shifting, shrunk, size_of, square
from pcb_baseline.inspection.outline import brightened
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.verdict import NotInspected
from pcb_baseline.inspection.warp import Warp

MOSTLY = 0.45  # of a board: a little under half, so that one that is half in view still counts
_MOST_BOARDS = 400
_MOST_OVERLAP = 0.3
_SLACK, _SCAN_SLACK = 6, 16  # pixels of the board's edge that a photo may lack; a scanner's tiles drift further
_BOARD_PIXELS = 16_000  # the surroundings are looked at with a board this small
_WORTH_A_LOOK = 0.2  # of a board
_ALIKE = 9  # in 8-bit Lab


class Board(NamedTuple):
    reference: Reference
    photo: np.ndarray  # at the reference's working size
    warp: Warp

    @property
    def outline(self) -> np.ndarray:
        """In the photo's own pixels."""
        return (self.warp(self.reference.template.outline) * 2**self.reference.template.halvings).astype(np.float32)

    def share_in_view(self) -> float:
        """1 for a board that lacks no more than a sliver."""
        template, size = self.reference.template, size_of(self.photo)
        outline = self.warp(self.reference.required).astype(np.float32)
        slack = _SCAN_SLACK if template.is_scan else max(_SLACK >> template.halvings, min(template.size) // 150)
        if (outline >= -slack).all() and (outline <= np.add(size, slack)).all():
            return 1.0
        return min(0.99, _overlap(outline, corners((0, 0, *size)).astype(np.float32)))


class Found(NamedTuple):
    boards: list[Board]
    clutter: float  # how much else looks like a board, in board areas


def find_boards(photo: np.ndarray, references: Sequence[Reference]) -> Found:
    """The best match, and all others that are mostly in view. Raises NotInspected if there is none."""
    is_blank = all(np.ptp(grey(photo[::step])) < 8 for step in (64, 4))  # a few rows mostly tell
    if is_blank and not any(reference.template.is_scan for reference in references):
        raise NotInspected("the photo is blank")
    small = cache(lambda halvings: halve(photo, halvings if min(size_of(photo)) > 1 else 0))
    scenes = [
        (reference, reference.template.aligner.scene(small(reference.template.halvings)))
        for reference in references
        if reference.template.aligner.fits(small(reference.template.halvings))
    ]
    if not scenes:
        raise NotInspected("the photo has too few pixels to show the board")
    agreement, first = _best(scenes, [], thorough=True)
    if agreement < LIKELY:
        mirrored = [(each, each.template.aligner.scene(cv2.flip(scene.photo, 1))) for each, scene in scenes]
        if _best(mirrored, [], thorough=True)[0] >= min(SURE, max(LIKELY, agreement + 0.2)):
            raise NotInspected("the photo is a mirror image of the good board: its other side, or flipped")
    if agreement < LEAST_AGREEMENT:
        raise NotInspected(
            "alignment failed: no known board was found. It is of another design, mostly hidden, or out of focus"
        )

    boards = [first]
    while True:
        detail, clutter = _surroundings(photo, boards)
        if max(detail, clutter) < _WORTH_A_LOOK:
            break
        agreement, board = _best(scenes, boards, thorough=clutter > first.reference.clutter + _WORTH_A_LOOK)
        if agreement < LEAST_AGREEMENT or any(_overlap(board.outline, b.outline) > _MOST_OVERLAP for b in boards):
            break
        boards.append(board)
        if len(boards) > _MOST_BOARDS:
            raise NotInspected(f"the photo shows more than the limit of {_MOST_BOARDS} boards")
    return Found([board for board in boards if board.share_in_view() >= MOSTLY] or [first], clutter)


def _best(scenes: list[tuple[Reference, Scene]], taken: list[Board], thorough: bool) -> tuple[float, Board]:
    def fit(reference: Reference, scene: Scene, slowly: bool) -> Fit:
        in_place = not taken and size_of(scene.photo) == reference.frame
        polygons = [board.outline / 2**reference.template.halvings for board in taken]
        guess = shifting(*reference.origin) if in_place else None
        return reference.template.aligner.locate(scene, guess, polygons, slowly)

    # Among several designs, the slow features are tried only if the quick ones are unsure of all.
    for slowly in (False, True) if thorough and len(scenes) > 1 else (thorough,):
        fits = [fit(reference, scene, slowly) for reference, scene in scenes]
        best = int(np.argmax([each.agreement for each in fits]))
        if fits[best].agreement >= SURE:
            break
    return fits[best].agreement, Board(scenes[best][0], scenes[best][1].photo, fits[best].warp)


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    """The share of the first convex polygon that lies in the second."""
    first, second = cv2.convexHull(first), cv2.convexHull(second)
    return cv2.intersectConvexConvex(first, second)[0] / max(cv2.contourArea(first), 1)


def _surroundings(photo: np.ndarray, boards: list[Board]) -> tuple[float, float]:
    """Beside the boards, in board areas: how much has detail, and how much looks like another board."""
    area = cv2.contourArea(boards[0].outline)
    frame = corners((0, 0, *size_of(photo))).astype(np.float32)
    free = cv2.contourArea(frame) * (1 - sum(_overlap(frame, board.outline) for board in boards))
    if free < MOSTLY * area:
        return 0.0, 0.0
    small = shrunk(boards[0].photo, int(min(_BOARD_PIXELS * cv2.contourArea(frame) / area, 60 * _BOARD_PIXELS)))
    small = brightened(small)
    scale = small.shape[1] / photo.shape[1]
    taken = np.zeros(small.shape[:2], np.uint8)
    for board in boards:
        cv2.fillPoly(taken, [np.rint(board.outline * scale).astype(np.int32)], (1,))
    if not taken.any():
        return 0.0, 0.0
    steps = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, square(1)).max(axis=2)
    beside = cv2.dilate(taken, square(3)) == 0
    edges = (steps > max(10, 0.3 * np.percentile(steps[taken > 0], 90))) & beside
    detailed = morphed(edges, cv2.MORPH_CLOSE, square(5))
    lab = cv2.blur(cv2.cvtColor(small, cv2.COLOR_RGB2Lab), (7, 7))
    alike = np.linalg.norm((lab - np.median(lab[taken > 0], axis=0)) * (0.4, 1, 1), axis=2) < _ALIKE
    alike = morphed(alike, cv2.MORPH_CLOSE, square(5))
    unit, centre = area * scale**2, boards[0].outline.mean(axis=0) * scale

    def patches(mask: np.ndarray) -> list[np.ndarray]:
        count, labels, stats, _ = cv2.connectedComponentsWithStats(
            cv2.morphologyEx(mask * beside, cv2.MORPH_OPEN, square(8))  # rails and cables are thin
        )
        return [labels == index for index in range(1, count) if stats[index, cv2.CC_STAT_AREA] > _WORTH_A_LOOK * unit]

    # What runs all around the board is the table, unless it has both the board's colour and detail.
    lookalike = np.zeros_like(beside)
    for patch in patches(detailed & alike):
        lookalike |= patch
    for patch in (*patches(detailed), *(each for each in patches(detailed | alike) if each.sum() < 1.5 * unit)):
        if cv2.pointPolygonTest(hull(patch.astype(np.uint8)), centre.tolist(), False) < 0:
            lookalike |= patch
    return float(cv2.morphologyEx(detailed, cv2.MORPH_OPEN, square(4)).sum() / unit), float(lookalike.sum() / unit)
