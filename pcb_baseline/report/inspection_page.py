"""The report on inspected boards, where an operator reviews the calls, and on an inspection's score."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NotRequired, TypedDict

from pcb_baseline.report.counts_page import explorer
from pcb_baseline.report.page import jpeg_url, write_page
from pcb_baseline.results.inspected import InspectionScores, PhotoResult
from pcb_baseline.results.shown import Placement, ShownPhoto
from pcb_boards.formats import verdicts
from pcb_precision.names import CLASSES

MAX_PICTURE_BYTES = 60_000_000  # as the page holds them


class _CloseUp(TypedDict):
    window: Sequence[int]
    photo: str
    reference: str


class _Call(TypedDict):
    box: Sequence[float]
    label: str
    confidence: float | None  # None: a source's defect that was not called
    is_false: bool
    close_up: NotRequired[_CloseUp]


class _File(TypedDict):
    """As the verdicts file names a photo."""

    digest: str
    file_size: int
    page: int
    designs: list[str]
    sensitivity: float
    paths: list[str]


class _Board(TypedDict):
    image: str
    page: int | None
    status: str
    reason: str | None
    calls: list[_Call]
    file: NotRequired[_File]  # this and what follows, if the photo could be read
    size: NotRequired[tuple[int, int]]
    placements: NotRequired[list[Placement]]
    marked: NotRequired[str | None]
    overview: NotRequired[str]


def write_inspection_report(
    path: str | Path,
    result: list[PhotoResult] | InspectionScores,
    shown: Mapping[str, Sequence[ShownPhoto]] | None = None,
    *,
    sensitivity: float = 1.0,
    made_from: Mapping[str, object] | None = None,
) -> None:
    """`result` is what `inspect` returns. `shown` has the pages of each photo, by its name."""
    scores = result if isinstance(result, dict) else None
    photos = sorted(result["photos"] if isinstance(result, dict) else result, key=_urgency)
    boards = [
        (number, _board(photo, page, len(pages), sensitivity), page)
        for number, photo in enumerate(photos)
        for pages in [(shown or {}).get(photo["image"], ())]
        for page in pages or (None,)
    ]
    has_all_pictures = _add_pictures([(board, page) for _, board, page in boards if page])
    labels = {call["label"] for _, board, _ in boards for call in board["calls"]}
    write_page(
        path,
        "inspection.html",
        scores=scores,
        explorers={"regions": explorer(scores["regions"]), "views": explorer(scores["views"])} if scores else {},
        statuses=Counter(photo["status"] for photo in photos),
        wrongly_passed=sum(map(_passed_wrongly, photos)),
        has_all_pictures=has_all_pictures,
        made_from=made_from or {},
        review={
            "boards": [{**board, "photo": number} for number, board, _ in boards],
            "classes": list(dict.fromkeys([*CLASSES, "pin_hole", "other", *sorted(labels)])),
            "file": {"format": verdicts.FORMAT, "format_version": verdicts.FORMAT_VERSION},
            "file_name": verdicts.FILE_NAME,
            "is_scored": scores is not None,
            "verdicts": verdicts.VERDICTS,
            "same_place": verdicts.SAME_PLACE,
        },
    )


def _passed_wrongly(photo: PhotoResult) -> bool:
    return photo["status"] == "pass" and bool(photo.get("missed"))


def _urgency(photo: PhotoResult) -> tuple[bool, ...]:
    is_urgent = _passed_wrongly(photo), photo["status"] == "error", photo.get("missed"), photo.get("false_calls")
    return *(not each for each in is_urgent), photo["status"] == "pass"


def _board(photo: PhotoResult, shown: ShownPhoto | None, pages: int, sensitivity: float) -> _Board:
    calls = [
        _Call(box=each["box"], label=each["label"], confidence=None, is_false=False)
        for each in photo.get("missed", ())
        if not shown or shown.page == 1
    ] + [
        _Call(box=each["box"], label=each["label"], confidence=each["confidence"], is_false=each.get("is_false", False))
        for each in photo["defects"] or ()
        if not shown or each.get("page", 1) == shown.page
    ]
    board = _Board(
        image=photo["image"],
        page=shown.page if shown and pages > 1 else None,
        status="wrongly passed" if _passed_wrongly(photo) else photo["status"],
        reason=photo["reason"],
        calls=calls,
    )
    if shown:
        board["size"], board["placements"], board["marked"] = shown.size, shown.placements, shown.marked
        board["file"] = _File(
            digest=shown.digest,
            file_size=shown.file_size,
            page=shown.page,
            designs=sorted(set(photo["designs"])),
            sensitivity=sensitivity,
            paths=shown.paths,
        )
    return board


def _add_pictures(boards: list[tuple[_Board, ShownPhoto]]) -> bool:
    """As many as there is room for: first the close-ups, which a verdict needs, and then the whole photos."""
    room = MAX_PICTURE_BYTES
    for board, shown in boards:
        for call in board["calls"]:
            if close_up := shown.close_ups.get(tuple(call["box"])):
                photo, reference = jpeg_url(close_up.photo()), jpeg_url(close_up.reference())
                if (room := room - len(photo) - len(reference)) < 0:
                    return False
                call["close_up"] = _CloseUp(window=close_up.window, photo=photo, reference=reference)
    for board, shown in boards:
        if (room := room - len(overview := jpeg_url(shown.overview()))) < 0:
            return False
        board["overview"] = overview
    return True
