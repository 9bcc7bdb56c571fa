"""`learn --verdicts`: rejected calls stop, and confirmed defects are a test that the reference must pass."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pcb_baseline.inspection.comparison import align
from pcb_baseline.inspection.judgement import check_sensitivity, judge
from pcb_baseline.inspection.parallel import side_by_side
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.search import find_boards
from pcb_baseline.inspection.self_test import smallest_caught
from pcb_baseline.inspection.teaching import Lesson, Studied, lies_on, rejections_from, study
from pcb_baseline.inspection.verdict import Verdict
from pcb_baseline.results.inspected import Place, VerdictSummary
from pcb_baseline.tasks.inspecting.kept_verdicts import read_reviewed
from pcb_baseline.tasks.inspecting.photo_files import read_page
from pcb_baseline.tasks.inspecting.reference_folder import Design
from pcb_boards.formats.verdicts import CONFIRMED, OPEN, REJECTED, MarkedBox, ReviewedPhoto, merged
from pcb_boards.importing.reviewed_files import PhotoFinder, read_verdicts

_MOST_NAMED = 5  # boxes, in a message

logger = logging.getLogger(__name__)


def teacher(paths: Sequence[str | Path], replaces: str | Path | None) -> Callable[[Design, np.ndarray], Design] | None:
    """Refuses bad verdicts before any learning. What it returns takes a design, and one of its good photos."""
    given = [photo for path in paths for photo in read_verdicts(path) if photo.is_touched]
    if paths and not given:
        raise ValueError("no call has a verdict yet; confirm or reject some in the report, and save again")
    kept = read_reviewed(Path(replaces).expanduser()) if replaces else []
    photos = merged([*kept, *given])
    lessons = list(map(partial(_lesson, PhotoFinder()), photos))
    return partial(_taught, photos, lessons, {photo.key for photo in kept}) if photos else None


def _taught(
    photos: list[ReviewedPhoto], lessons: list[Lesson], kept: set[tuple[str, int]], design: Design, good: np.ndarray
) -> Design:
    studied = study(design.reference, lessons)
    own = _of_this_design(photos, studied, kept)
    if len(own) == len(kept) < len(photos):
        raise ValueError("none of the reviewed photos shows the design of the good photos")
    rejections, look_alikes = rejections_from([studied[index] for index in own])
    reference = replace(design.reference, rejections=rejections if rejections.each else None)

    summary = VerdictSummary(
        photos=len(own),
        other_photos=len(photos) - len(own),
        rejected=0,
        still_called=[],
        defects=0,
        still_missed=[],
        look_alikes=[_place(photos[own[at]], lessons[own[at]].defects[place]) for at, place in look_alikes],
    )
    verdicts = side_by_side(partial(_verdict, reference), [lessons[index] for index in own], "Testing the reference")
    lost: list[str] = []
    reviewed = [
        _tested(photos[at], studied[at], verdict, summary, lost) for at, verdict in zip(own, verdicts, strict=True)
    ]
    if lost:
        raise ValueError(
            f"the new reference no longer finds {len(lost):,} of the reviewed defects, so it was not written: "
            f"{_first_few(lost)}. Look for a defective board among the good photos, and check --board and --ignore. "
            "If a verdict is wrong, change it in the report; for another design or camera, name another --out"
        )
    _warn(summary)
    learned = design.summary.copy()
    learned["verdicts"], learned["smallest_defect"] = summary, _smallest(reference, good, learned["smallest_defect"])
    return Design(reference, learned, design.picture, reviewed)


def _lesson(finder: PhotoFinder, photo: ReviewedPhoto) -> Lesson:
    check_sensitivity(photo.sensitivity)
    return Lesson(
        partial(read_page, finder.require(photo), photo.page),
        photo.sensitivity,
        [each.box for each in photo.boxes if each.verdict == REJECTED],
        [each.box for each in photo.boxes if each.is_defect],
        [each.box for each in photo.boxes if each.verdict == OPEN],
    )


def _of_this_design(photos: list[ReviewedPhoto], studied: list[Studied], kept: set[tuple[str, int]]) -> list[int]:
    """Photos that one reference inspected go together, so that one which this cannot inspect is no excuse for it."""
    are_found = defaultdict(list)
    for photo, seen in zip(photos, studied, strict=True):
        if photo.key not in kept:
            are_found[photo.designs].append(bool(seen.outlines))
    return [at for at, photo in enumerate(photos) if photo.key in kept or np.mean(are_found[photo.designs]) >= 0.5]


def _verdict(reference: Reference, lesson: Lesson) -> Verdict:
    return judge(lesson.read(), [reference], lesson.sensitivity).verdict


def _tested(
    photo: ReviewedPhoto, seen: Studied, verdict: Verdict, summary: VerdictSummary, lost: list[str]
) -> ReviewedPhoto:
    """Adds to `summary` and `lost`. A missed defect joins the test once a reference has found it."""

    def tested(marked: MarkedBox) -> MarkedBox:
        if len(photo.designs) > 1 and seen.outlines and not seen.is_on_a_board(marked.box):
            return marked  # it is on the board of another design
        is_called = any(lies_on(call.box, marked.box) for call in verdict.defects)
        summary["rejected"] += marked.verdict == REJECTED
        summary["defects"] += marked.is_defect
        if marked.verdict == REJECTED and is_called:
            summary["still_called"].append(_place(photo, marked.box))
        elif marked.is_defect and is_called:
            return replace(marked, was_found=True)
        elif marked.verdict == CONFIRMED or (marked.is_defect and marked.was_found):
            lost.append(_named(_place(photo, marked.box)) + (f" ({verdict.reason})" if verdict.reason else ""))
        elif marked.is_defect:
            summary["still_missed"].append(_place(photo, marked.box))
        return marked

    return replace(photo, boxes=tuple(map(tested, photo.boxes)))


def _smallest(reference: Reference, good: np.ndarray, before: int | None) -> int | None:
    """The self-test again, since small specks of copper may have been rejected."""
    if before is None or not reference.rejections:
        return before
    board = find_boards(good, [reference]).boards[0]
    after = smallest_caught(reference, [align(board.photo, board.warp, reference.template)])
    return after and max(before, after)


def _warn(summary: VerdictSummary) -> None:
    for places, text in (
        (summary["look_alikes"], "Defects that look like rejected calls, so that calls of that look go on"),
        (
            summary["still_called"],
            "Rejected calls that go on, since a defect or an open call lies there or looks alike",
        ),
        (summary["still_missed"], "Missed defects that are still not found; try a higher --sensitivity"),
    ):
        if places:
            logger.warning("%s: %s.", text, _first_few(list(map(_named, places))))


def _place(photo: ReviewedPhoto, box: Sequence[float]) -> Place:
    return Place(image=photo.image + (f", page {photo.page}" if photo.page > 1 else ""), box=list(map(int, box)))


def _named(place: Place) -> str:
    return f"{place['image']} at {','.join(map(str, place['box']))}"


def _first_few(texts: list[str]) -> str:
    return "; ".join(texts[:_MOST_NAMED]) + (f"; and {len(texts) - _MOST_NAMED:,} more" * (len(texts) > _MOST_NAMED))
