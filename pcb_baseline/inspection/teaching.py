"""From reviewed photos to the rejections of a reference."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from pcb_baseline.inspection.cutouts import Cutout, cut_out
from pcb_baseline.inspection.geometry import Box, grow, holds, longer_side, middle, move_box, times, touch, union
from pcb_baseline.inspection.judgement import judge
from pcb_baseline.inspection.parallel import side_by_side
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.rejections import Rejection, Rejections
from pcb_baseline.inspection.resemblance import covering, is_the_same_picture

_LOOSER = 0.15  # of a rejected box's side: under another reference, the same spot may reach this much further


class Lesson(NamedTuple):
    """A reviewed photo. Boxes are in its pixels."""

    read: Callable[[], np.ndarray]
    sensitivity: float
    rejected: Sequence[Box]
    defects: Sequence[Box]  # confirmed or missed
    undecided: Sequence[Box]


class Studied(NamedTuple):
    """What a reference without rejections sees in a lesson."""

    outlines: list[np.ndarray]  # of the boards of its design; none if the photo shows another
    rejected: list[Cutout]
    defects: list[list[Cutout]]  # the spots of each, strongest first

    def is_on_a_board(self, box: Box) -> bool:
        return any(cv2.pointPolygonTest(outline, middle(box), False) >= 0 for outline in self.outlines)


def study(reference: Reference, lessons: Sequence[Lesson]) -> list[Studied]:
    return list(side_by_side(partial(_study, replace(reference, rejections=None)), lessons, "Reading the verdicts"))


def rejections_from(studied: Sequence[Studied]) -> tuple[Rejections, list[tuple[int, int]]]:
    """Where a rejection would dismiss a defect, the defect wins. Each such defect is given by its lesson and place."""
    each = [Rejection(cutout, lesson) for lesson, photo in enumerate(studied) for cutout in photo.rejected]
    rejections, look_alikes = Rejections(_distinct(each)), []
    for lesson, photo in enumerate(studied):
        for place, cutouts in enumerate(photo.defects):
            while cutouts and all(map(rejections.grounds, cutouts)):
                rejections = _weakened(rejections, rejections.grounds(cutouts[0]))
                look_alikes.append((lesson, place))
    return rejections, list(dict.fromkeys(look_alikes))


def lies_on(call: Box, box: Box) -> bool:
    return holds(box, *middle(call)) or holds(call, *middle(box))


def _distinct(rejections: list[Rejection]) -> list[Rejection]:
    """A mark that is on every board counts once."""
    kept: list[Rejection] = []
    boxes = np.empty((len(rejections), 4), int)
    for each in rejections:
        if not any(
            is_the_same_picture(each.cutout, kept[at].cutout) for at in covering(boxes[: len(kept)], each.cutout)
        ):
            boxes[len(kept)] = each.cutout.box
            kept.append(each)
    return kept


def _weakened(rejections: Rejections, grounds: list[int]) -> Rejections:
    """First they no longer hold elsewhere, and then not at all."""
    return Rejections(
        [
            each._replace(elsewhere=False) if index in grounds else each
            for index, each in enumerate(rejections.each)
            if each.elsewhere or index not in grounds
        ]
    )


def _study(reference: Reference, lesson: Lesson) -> Studied:
    template, judgement = reference.template, judge(lesson.read(), [reference], lesson.sensitivity)
    studied = Studied([board.outline for board, _ in judgement.examined], [], [[] for _ in lesson.defects])
    around = [grow(box, _LOOSER * longer_side(box)) for box in lesson.rejected]
    for _, findings in judgement.examined:
        for spot in sorted((spot for spot in findings.spots if spot.evidence > 1), key=lambda spot: -spot.evidence):
            core = times(move_box(spot.core, findings.comparison.warp), 2**template.halvings)
            cutout = partial(cut_out, spot, findings.comparison, findings.strength, template)
            for cutouts, box in zip(studied.defects, lesson.defects, strict=True):
                cutouts += [cutout()] if lies_on(core, box) else []
            is_disputed = any(touch(core, box) for box in lesson.defects) or any(
                lies_on(core, box) for box in lesson.undecided
            )
            if not is_disputed and any(union(box, core) == box for box in around):
                studied.rejected.append(cutout())
    return studied
