"""What an inspection leaves behind: marked-up pictures, score maps, a table and a report."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import Any

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import size_of
from pcb_baseline.inspection.judgement import Judgement
from pcb_baseline.inspection.verdict import Verdict
from pcb_baseline.results.inspected import DefectResult, InspectionScores, PhotoResult
from pcb_baseline.results.shown import ShownPhoto
from pcb_baseline.results.spreadsheets import check_csv, write_csv
from pcb_baseline.tasks.inspecting.marked_pictures import as_jpeg, marked_photo
from pcb_baseline.tasks.inspecting.photo_files import Photo, in_memory, read_pages_of, unreadable
from pcb_baseline.tasks.inspecting.report_pictures import ReportPictures, placements
from pcb_boards.images import BadImage
from pcb_boards.records import digest_of
from pcb_boards.storage.files import StoredFile
from pcb_boards.storage.outputs import staged_folder

OptionalPath = str | Path | None

_COLUMNS = ("image", "status", "reason", "label", "confidence", "score", "x0", "y0", "x1", "y1")
_MOST_CLOSE_UPS = 100  # of one photo's calls; the page cuts the others from the whole picture


@dataclass
class Outputs:
    """Where results go. `folder` is the stage of the output folder `out`."""

    out: Path
    folder: Path | None
    score_maps: bool
    csv: OptionalPath
    report: Path | None
    pictures: ReportPictures | None
    photos: int = 1  # how many will come
    _shown: dict[str, dict[int, ShownPhoto]] = field(default_factory=dict)  # by name and page

    def add_page(
        self, photo: Photo, page: int, pixels: np.ndarray, verdict: Verdict, scores: np.ndarray | None
    ) -> None:
        """Called from several threads, as is `show`."""
        if self.folder:
            _write(self.folder / _page_file(photo, page, "marked", "jpg"), as_jpeg(marked_photo(pixels, verdict)))
        if self.folder and self.score_maps and scores is not None:
            _write(self.folder / _page_file(photo, page, "scores", "png"), cv2.imencode(".png", scores)[1].tobytes())

    def show(self, photo: Photo, data: bytes, page: int, pixels: np.ndarray, judgement: Judgement) -> None:
        """Beside a report, the output folder keeps each photo, so that its verdicts can be learned from anywhere."""
        if not (self.report and self.pictures):
            return
        files = [Path(photo.file.path)] if isinstance(photo.file, StoredFile) else []
        if self.folder:
            files.insert(0, self.folder / f"photos/{photo.key}{PurePosixPath(photo.file.name).suffix}")
            _write(files[0], data)
        calls = [defect.box for defect in judgement.verdict.defects[:_MOST_CLOSE_UPS]]
        self._shown.setdefault(photo.name, {})[page] = ShownPhoto(
            digest_of(data),
            len(data),
            page,
            size_of(pixels),
            list(map(self._from_report, files)),
            self._from_report(self.folder / _page_file(photo, page, "marked", "jpg")) if self.folder else None,
            placements(judgement),
            self.pictures.overview(pixels, self.photos),
            self.pictures.close_ups(pixels, judgement, [*calls, *photo.annotated[:_MOST_CLOSE_UPS]]),
        )

    def finish(
        self, result: list[PhotoResult] | InspectionScores, sensitivity: float, made_from: Mapping[str, object]
    ) -> None:
        if self.folder:
            (self.folder / "results.json").write_text(json.dumps(result, indent=1))
        for path in filter(None, (self.csv, self.folder and self.folder / "defects.csv")):
            write_csv(path, _COLUMNS, _rows(result if isinstance(result, list) else result["photos"]))
        if self.report:
            from pcb_baseline.report import write_inspection_report

            shown = {name: list(pages.values()) for name, pages in self._shown.items()}
            write_inspection_report(self.report, result, shown, sensitivity=sensitivity, made_from=made_from)

    def _from_report(self, path: Path) -> str:
        """As the two will lie once the stage has become the output folder."""
        assert self.report
        file, report = (
            self.out / each.relative_to(self.folder) if self.folder and each.is_relative_to(self.folder) else each
            for each in (path, self.report)
        )
        try:
            return Path(os.path.relpath(file.resolve(), report.parent)).as_posix()
        except ValueError:  # on another drive
            return file.name


@contextmanager
def open_outputs(out: OptionalPath, score_maps: bool, csv: OptionalPath, report: OptionalPath) -> Iterator[Outputs]:
    """Refuse any output that cannot be written, before the work that would fill it."""
    if score_maps and not out:
        raise ValueError("--score-maps needs --out, the folder to write them in")
    folder, csv, page = (Path(path).expanduser().resolve() if path else None for path in (out, csv, report))
    with ExitStack() as stack:
        stage = None
        if folder:
            if folder.is_dir():
                _check_not_reviewed(folder)
            stage = stack.enter_context(staged_folder(folder, "inspection"))
            csv, page = (path and _staged(path, folder, stage) for path in (csv, page))
        if csv:
            check_csv(csv, _COLUMNS)
        if page:
            from pcb_baseline.report import check_report

            check_report(page)
        pictures = ReportPictures(stack.enter_context(TemporaryFile())) if page else None
        yield Outputs(folder or Path(), stage, score_maps, csv, page, pictures)


def inspect_file(
    photo: Photo, judge: Callable[[np.ndarray], Judgement], outputs: Outputs, with_scores: bool = False
) -> tuple[PhotoResult, np.ndarray | None]:
    """The result over all of a file's pages and, if asked for, the first one's score map."""
    verdicts, first_scores = [], None
    try:
        file = in_memory(photo.file)
        for page, pixels in enumerate(read_pages_of(file), 1):
            judgement = judge(pixels)
            scores = judgement.score_map(size_of(pixels)) if with_scores or outputs.score_maps else None
            outputs.add_page(photo, page, pixels, judgement.verdict, scores)
            outputs.show(photo, file.data, page, pixels, judgement)
            verdicts.append(judgement.verdict)
            first_scores = scores if page == 1 else first_scores
    except BadImage as error:
        verdicts.append(unreadable(error))
    return _as_result(photo.name, Verdict.of_pages(verdicts)), first_scores


def _check_not_reviewed(folder: Path) -> None:
    """A new run would take away the photos and the page that its verdicts were given on."""
    from pcb_boards.importing.reviewed_files import verdict_files_in

    if names := verdict_files_in(folder):
        raise ValueError(
            f"{folder} holds verdicts ({names[0]}), so it is kept as it is. Name another folder with --out; the new "
            "report can open these verdicts"
        )


def _page_file(photo: Photo, page: int, folder: str, suffix: str) -> str:
    return f"{folder}/{photo.key}.{suffix}" if page == 1 else f"{folder}/{photo.key}.page-{page}.{suffix}"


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


def _staged(file: Path, folder: Path, stage: Path) -> Path:
    """A file named inside the output folder is written with the rest of that folder."""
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
