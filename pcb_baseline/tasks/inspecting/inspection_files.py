"""What an inspection leaves behind: marked-up pictures, score maps, a table and a report."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import size_of
from pcb_baseline.inspection.judgement import Judgement
from pcb_baseline.inspection.verdict import Verdict
from pcb_baseline.results.inspected import DefectResult, InspectionScores, PhotoResult
from pcb_baseline.results.spreadsheets import check_csv, write_csv
from pcb_baseline.tasks.inspecting.marked_pictures import as_jpeg, marked_photo
from pcb_baseline.tasks.inspecting.photo_files import Photo, read_pages_of, unreadable
from pcb_boards.images import BadImage
from pcb_boards.storage.outputs import staged_folder

OptionalPath = str | Path | None

_COLUMNS = ("image", "status", "reason", "label", "confidence", "score", "x0", "y0", "x1", "y1")
_REPORT_SIDE = 1200
_MOST_IN_REPORT = 60


@dataclass
class Outputs:
    """Where results go. `folder` is the stage of the output folder."""

    folder: Path | None = None
    score_maps: bool = False
    csv: OptionalPath = None
    report: OptionalPath = None
    _pictures: dict[str, bytes] = field(default_factory=dict)

    def add_page(
        self, photo: Photo, page: int, pixels: np.ndarray, verdict: Verdict, scores: np.ndarray | None
    ) -> None:
        """Called from several threads."""
        key = photo.key if page == 1 else f"{photo.key}.page-{page}"
        if self.folder:
            _write(self.folder / f"marked/{key}.jpg", as_jpeg(marked_photo(pixels, verdict)))
        if self.folder and self.score_maps and scores is not None:
            _write(self.folder / f"scores/{key}.png", cv2.imencode(".png", scores)[1].tobytes())
        if self.report and verdict.status != "pass" and len(self._pictures) < _MOST_IN_REPORT:
            self._pictures.setdefault(photo.name, as_jpeg(marked_photo(pixels, verdict, _REPORT_SIDE), 80))

    def finish(self, result: list[PhotoResult] | InspectionScores, photos: Sequence[PhotoResult]) -> None:
        if self.folder:
            (self.folder / "results.json").write_text(json.dumps(result, indent=1))
        for path in filter(None, (self.csv, self.folder and self.folder / "defects.csv")):
            write_csv(path, _COLUMNS, _rows(photos))
        if self.report:
            from pcb_baseline.report import write_inspection_report

            write_inspection_report(self.report, result, self._pictures)


@contextmanager
def open_outputs(out: OptionalPath, score_maps: bool, csv: OptionalPath, report: OptionalPath) -> Iterator[Outputs]:
    """Refuse any output that cannot be written, before the work that would fill it."""
    if score_maps and not out:
        raise ValueError("--score-maps needs --out, the folder to write them in")
    with staged_folder(out, "inspection") if out else nullcontext() as stage:
        if out and stage:
            csv, report = (path and _staged(path, out, stage) for path in (csv, report))
        if csv:
            check_csv(csv, _COLUMNS)
        if report:
            from pcb_baseline.report import check_report

            check_report(report)
        yield Outputs(stage, score_maps, csv, report)


def inspect_file(
    photo: Photo, judge: Callable[[np.ndarray], Judgement], outputs: Outputs, with_scores: bool = False
) -> tuple[PhotoResult, np.ndarray | None]:
    """The result over all of a file's pages and, if asked for, the first one's score map."""
    verdicts, first_scores = [], None
    try:
        for page, pixels in enumerate(read_pages_of(photo.file), 1):
            judgement = judge(pixels)
            scores = judgement.score_map(size_of(pixels)) if with_scores or outputs.score_maps else None
            outputs.add_page(photo, page, pixels, judgement.verdict, scores)
            verdicts.append(judgement.verdict)
            first_scores = scores if page == 1 else first_scores
    except BadImage as error:
        verdicts.append(unreadable(error))
    return _as_result(photo.name, Verdict.of_pages(verdicts)), first_scores


def _as_result(name: str, verdict: Verdict) -> PhotoResult:
    defects = []
    for each in verdict.defects:
        defects.append(DefectResult(box=list(each.box), label=each.label, confidence=each.confidence, score=each.score))
        if each.page:
            defects[-1]["page"] = each.page
    return PhotoResult(
        image=name,
        status=verdict.status,
        reason=verdict.reason,
        defects=None if verdict.status == "error" else defects,
        score=verdict.score,
        designs=verdict.designs,
    )


def _staged(path: str | Path, out: str | Path, stage: Path) -> Path:
    """A file named inside the output folder is written with the rest of that folder."""
    file, folder = (Path(each).expanduser().resolve() for each in (path, out))
    return stage / file.relative_to(folder) if file.is_relative_to(folder) else file


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _rows(photos: Sequence[PhotoResult]) -> list[list[Any]]:
    """One row a defect, and one for each photo without any."""
    rows = []
    for photo in photos:
        cells = [
            [d["label"], round(d["confidence"], 4), round(d["score"], 4), *d["box"]] for d in photo["defects"] or ()
        ]
        rows += [[photo["image"], photo["status"], photo["reason"], *rest] for rest in cells or [[None] * 7]]
    return rows
