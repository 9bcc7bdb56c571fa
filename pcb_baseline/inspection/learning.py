"""From photos of good boards to a reference, with a summary of what was learned and how well it sees."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from pcb_baseline.inspection.comparison import Aligned
from pcb_baseline.inspection.gathering import GoodBoard, GoodBoards, GoodPhoto, gather, trimmed_board
from pcb_baseline.inspection.geometry import move_box, times
from pcb_baseline.inspection.marking import Region
from pcb_baseline.inspection.naming import MISSING_HOLE
from pcb_baseline.inspection.operating_point import Incomparable, OperatingPoint, middle_picture, set_operating_point
from pcb_baseline.inspection.parallel import one_blas_thread
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.self_test import smallest_caught
from pcb_baseline.inspection.spots import LARGE, Spot
from pcb_baseline.inspection.template import Template
from pcb_baseline.inspection.verdict import NotInspected
from pcb_baseline.results.inspected import LeftOutPhoto, Place, ReferenceSummary

MOST_PHOTOS = 200
_CLEARLY = 1.5  # thresholds

logger = logging.getLogger(__name__)


class LearningOptions(TypedDict, total=False):
    board: Region | None
    ignore: Sequence[Region]
    light_copper: bool | None
    first_is_anchor: bool
    self_test: bool


@dataclass(frozen=True)
class Learned:
    reference: Reference
    summary: ReferenceSummary
    anchor: GoodPhoto  # the photo in whose pixels the reference lies


@one_blas_thread()
def learn_reference(
    photos: Sequence[GoodPhoto],
    name: str,
    *,
    board: Region | None = None,
    ignore: Sequence[Region] = (),
    light_copper: bool | None = None,
    first_is_anchor: bool = False,
    self_test: bool = True,
) -> Learned:
    if not 0 < len(photos) <= MOST_PHOTOS:
        raise ValueError(f"a reference needs from 1 to {MOST_PHOTOS} good photos, not {len(photos):,}")
    good = gather(photos, name, board, ignore, light_copper, first_is_anchor)
    left_out = [LeftOutPhoto(image=copy, reason=f"it is a copy of {photo}") for copy, photo in good.copies.items()]
    left_out += [LeftOutPhoto(image=photo, reason=reason) for photo, reason in good.unusable.items()]
    while isinstance(point := _point_or_misfits(good, light_copper), dict):
        left_out += [LeftOutPhoto(image=good.boards[index].name, reason=reason) for index, reason in point.items()]
        good = replace(good, boards=[each for index, each in enumerate(good.boards) if index not in point])
    if not point.reference.patches and (cut := list(filter(_is_surely_a_defect, point.disputed))):
        x0, y0, x1, y1 = _place(good.boards[0], cut[0], good)["box"]
        raise ValueError(
            f"{good.boards[0].name} and {good.boards[1].name} disagree as a good and a defective board would, in the "
            f"box {x0},{y0},{x1},{y1} of the first. Leave the defective one out, add a third, or --ignore the place"
        )

    reference, template = point.reference, point.reference.template
    is_light = template.copper.is_light
    if is_light is None and not reference.patches:
        logger.warning(
            "The board does not show which tone is copper, so a spur cannot be told from a bite, and defects are "
            "named `other`. `learn --copper light` or `dark` gives them their names."
        )
    elif template.copper.is_assumed:
        logger.warning("Black is taken for copper, as is usual in a scan. If it is white, use `learn --copper light`.")
    x0, y0 = reference.template.outline.min(axis=0) + reference.origin
    x1, y1 = reference.template.outline.max(axis=0) + reference.origin + 1
    summary = ReferenceSummary(
        name=name,
        photos=[each.name for each in good.boards],
        left_out=left_out,
        disputed=[_place(good.boards[0], spot, good) for spot in point.disputed],
        board=Place(image=good.anchor.name, box=[int(edge) << template.halvings for edge in (x0, y0, x1, y1)]),
        copper=None if is_light is None else "light" if is_light else "dark",
        copper_is_assumed=template.copper.is_assumed,
        compares="pixels and patches" if reference.patches else "pixels",
        smallest_defect=_self_test(reference, good) if self_test else None,
        false_calls_per_board=point.false_calls if len(good.boards) > 1 else None,
    )
    return Learned(reference, summary, good.anchor)


def _is_surely_a_defect(spot: Spot) -> bool:
    """As opposed to a serial number, a stamp or a speck."""
    shape = spot.shape
    return (
        shape is not None
        and spot.evidence > _CLEARLY
        and (shape.is_of_tracks or shape.label == MISSING_HOLE or shape.area >= 4 * LARGE)
    )


def _point_or_misfits(good: GoodBoards, light_copper: bool | None) -> OperatingPoint | dict[int, str]:
    """Or the minority of boards that must be left out first, each with the reason."""
    try:
        point = _learn(good, light_copper)
    except Incomparable as error:
        if 2 * len(error.reasons) < len(good.boards):
            return error.reasons
        index, reason = next(iter(error.reasons.items()))
        raise ValueError(f"{good.boards[index].name} cannot be compared with the other good photos: {reason}") from None
    reasons = {}
    for index, spot in point.disagreeing.items():
        x0, y0, x1, y1 = _place(good.boards[index], spot, good)["box"]
        reasons[index] = (
            f"it disagrees with the rest as a defective board would, most at {(x0 + x1) // 2}, {(y0 + y1) // 2}"
        )
    return reasons or point


def _learn(good: GoodBoards, light_copper: bool | None) -> OperatingPoint:
    reference = replace(good.reference, clutter=max(each.clutter for each in good.boards))
    if len(good.boards) == 1:
        return OperatingPoint(reference, {}, [], 0.0)
    first, (board, required) = reference.template, trimmed_board(good)
    pixels = middle_picture([each.aligned for each in good.boards], first)
    try:
        template = Template(pixels, board, first.halvings, first.ignored, light_copper)
        return set_operating_point(replace(reference, template=template, required=required), _over(good, template))
    except NotInspected as error:
        raise ValueError(f"the good photos cannot be compared with each other: {error}") from None


def _over(good: GoodBoards, template: Template) -> list[Aligned]:
    return [
        replace(each.aligned, seen=each.aligned.seen & template.inspected, white=template.pixels, focus=None)
        for each in good.boards
    ]


def _self_test(reference: Reference, good: GoodBoards) -> int | None:
    return smallest_caught(reference, _over(good, reference.template))


def _place(board: GoodBoard, spot: Spot, good: GoodBoards) -> Place:
    box = times(move_box(spot.box, board.aligned.warp), 2**good.reference.template.halvings)
    return Place(image=board.name, box=np.rint(box).astype(int).tolist())
