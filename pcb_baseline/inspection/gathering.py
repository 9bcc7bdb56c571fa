"""The good photos of a design, each counted once and laid over one of them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from pcb_baseline.inspection.comparison import Aligned, align, compare
from pcb_baseline.inspection.geometry import blur, grey, halve, hull, shrunk, square
from pcb_baseline.inspection.marking import Region, first_reference
from pcb_baseline.inspection.outline import find_board, find_detail
from pcb_baseline.inspection.parallel import side_by_side
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.search import find_boards
from pcb_baseline.inspection.verdict import NotInspected

_THUMBNAIL = 256, 192
_COPY_MEAN, _COPY_MOST = 0.5, 6  # grey levels by which a thumbnail changes when its photo is resized or saved again
_LEAST_SHOWN = 0.9  # of the board, in a good photo
_MOST_ANCHORS = 3


class GoodPhoto(NamedTuple):
    name: str
    read: Callable[[], np.ndarray]  # so that photos need not all be in memory


@dataclass(frozen=True)
class GoodBoard:
    name: str
    aligned: Aligned
    clutter: float
    mask: np.ndarray | None  # what is board by its own photo, in the template's frame


@dataclass(frozen=True)
class GoodBoards:
    reference: Reference  # of the anchor, the photo that the others are laid over
    anchor: GoodPhoto
    boards: list[GoodBoard]
    copies: dict[str, str]  # each with the photo that it is a copy of
    unusable: dict[str, str]  # each with the reason


def gather(
    photos: Sequence[GoodPhoto],
    name: str,
    board: Region | None,
    ignore: Sequence[Region],
    light_copper: bool | None,
    first_is_anchor: bool,
) -> GoodBoards:
    distinct, copies = _without_copies(photos)
    # Marks are in the first photo's pixels. Otherwise the most ordinary photo serves best.
    is_marked = first_is_anchor or board is not None or bool(ignore)
    anchors = [photos[0]] if is_marked else [photo for photo, _ in sorted(distinct, key=lambda pair: pair[1])]
    fault = ""
    for anchor in anchors[:_MOST_ANCHORS]:
        try:
            reference = first_reference(anchor.read(), name, board, ignore, light_copper)
        except NotInspected as error:
            fault = fault or f"{anchor.name}: {error}"
            continue
        # Where the board runs out of the anchor's frame, other photos may show where it ends.
        trims = board is None and len(distinct) > 1 and not reference.template.is_scan and _is_cut_off(reference)
        boards, unusable = _laid_over(reference, [photo for photo, _ in distinct], trims)
        if trims and unusable and (detail := find_detail(anchor.read())) is not None:
            # If all that was missing from them is plain, the board was moved about on a table of its own tone.
            with suppress(NotInspected):
                smaller = first_reference(anchor.read(), name, detail, ignore, light_copper)
                more, fewer = _laid_over(smaller, [photo for photo, _ in distinct], trims=False)
                if len(fewer) < len(unusable):
                    reference, boards, unusable = smaller, more, fewer
        if 2 * len(unusable) < len(distinct):
            return GoodBoards(reference, anchor, boards, copies, unusable)
        other, reason = next(iter(unusable.items()))
        fault = fault or f"{other} cannot be compared with {anchor.name}: {reason}. A reference is of one design"
    raise ValueError(fault)


def _laid_over(reference: Reference, photos: list[GoodPhoto], trims: bool) -> tuple[list[GoodBoard], dict[str, str]]:
    """The boards, and each photo without one with the reason."""
    found = list(side_by_side(lambda photo: _boards_in(photo, reference, trims), photos))
    unusable = {photo.name: each for photo, each in zip(photos, found, strict=True) if isinstance(each, str)}
    return [board for each in found if not isinstance(each, str) for board in each], unusable


def trimmed_board(good: GoodBoards) -> tuple[np.ndarray, np.ndarray]:
    """The template's board less what others show to be table, and the outline of what all of them have in view."""
    template = good.reference.template
    board = template.board.copy()
    masks = [each.mask for each in good.boards if each.mask is not None]
    if masks:
        table = (2 * np.count_nonzero(np.array(masks) == 0, axis=0) >= len(masks)).astype(np.uint8)
        table = cv2.morphologyEx(table & (board > 0), cv2.MORPH_OPEN, square(3))
        if table.sum() < (1 - _LEAST_SHOWN**2) * np.count_nonzero(board):
            board[cv2.dilate(table, square(2)) > 0] = 0
    shown = np.bitwise_and.reduce([board, *(each.aligned.seen for each in good.boards)])
    return board, hull(shown)


def _without_copies(photos: Sequence[GoodPhoto]) -> tuple[list[tuple[GoodPhoto, float]], dict[str, str]]:
    """The distinct photos, each with how far its colours lie from the usual; and the copies."""
    if len(photos) == 1:
        return [(photos[0], 0.0)], {}
    kept: list[tuple[GoodPhoto, np.ndarray, np.ndarray]] = []
    copies = {}
    for photo, (look, colours) in zip(photos, side_by_side(_thumbnail, photos), strict=True):
        for original, other, _ in kept:
            change = np.abs(look - other)
            if change.mean() < _COPY_MEAN and change.max() < _COPY_MOST:
                copies[photo.name] = original.name
                break
        else:
            kept.append((photo, look, colours))
    usual = np.median([colours for *_, colours in kept], axis=0)
    return [(photo, round(float(np.abs(colours - usual).sum()))) for photo, _, colours in kept], copies


def _thumbnail(photo: GoodPhoto) -> tuple[np.ndarray, np.ndarray]:
    pixels = photo.read()
    look = cv2.resize(grey(pixels).astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return blur(look, 0.7), np.percentile(shrunk(pixels, 10_000).reshape(-1, 3), (10, 50, 90), axis=0)


def _is_cut_off(reference: Reference) -> bool:
    outline = reference.template.outline + reference.origin
    return bool((outline <= 4).any() or (outline >= np.subtract(reference.frame, 5)).any())


def _boards_in(photo: GoodPhoto, reference: Reference, trims: bool) -> list[GoodBoard] | str:
    """Each whole board of the photo, or why it has none."""
    pixels, template = photo.read(), reference.template
    try:
        found, clutter = find_boards(pixels, [replace(reference, clutter=0.0)])
        whole = [board for board in found if board.share_in_view() >= _LEAST_SHOWN]
        if not whole:
            return f"it shows only part of the board ({found[0].share_in_view():.0%})"
        aligned = [align(board.photo, board.warp, template) for board in whole]
        for each in aligned:
            compare(each, template)
    except NotInspected as error:
        return str(error)
    mask = None
    if trims and len(found) == 1:
        mask = aligned[0].warp.pull(halve(find_board(pixels), template.halvings)) | ~aligned[0].seen
    names = [photo.name] if len(whole) == 1 else [f"{photo.name}, board {n + 1}" for n in range(len(whole))]
    return [GoodBoard(name, each, clutter, mask) for name, each in zip(names, aligned, strict=True)]
