"""What an inspection leaves behind: marked-up pictures, score maps, a table and a report."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import size_of
from pcb_baseline.results.spreadsheets import write_csv
from pcb_boards.storage.outputs import check_file, staged_folder

OptionalPath = str | Path | None

_COLUMNS = ("image", "status", "reason", "label", "confidence", "score", "x0", "y0", "x1", "y1")
_REPORT_SIDE = 1200
_MOST_IN_REPORT = 60
_COLOURS = {"pass": (0, 140, 60), "fail": (225, 30, 30), "error": (200, 120, 0)}
_MARK = (255, 40, 220)  # a colour that boards do not have


@dataclass
class Outputs:
    """Where results go. `folder` is the stage of the output folder."""

    folder: Path | None = None
    score_maps: bool = False
    csv: OptionalPath = None
    report: OptionalPath = None
    _pictures: dict[str, bytes] = field(default_factory=dict)

    def add_photo(self, key: str, pixels: np.ndarray, result: dict[str, Any], scores: np.ndarray | None) -> None:
        """Called from several threads. `key` is the relative path that the photo's files are named after."""
        if self.folder:
            _write(self.folder / f"marked/{key}.jpg", _marked(pixels, result))
        if self.folder and self.score_maps and scores is not None:
            _write(self.folder / f"scores/{key}.png", scores)
        if self.report and result["status"] != "pass" and len(self._pictures) < _MOST_IN_REPORT:
            small = _marked(pixels, result, _REPORT_SIDE)
            self._pictures[result["image"]] = cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()

    def finish(self, result: Any, photos: Sequence[dict[str, Any]]) -> None:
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
            check_file(csv, ",".join(_COLUMNS).encode())
        if report:
            from pcb_baseline.report import check_report

            check_report(report)
        yield Outputs(stage, score_maps, csv, report)


def _staged(path: str | Path, out: str | Path, stage: Path) -> Path:
    """A file named inside the output folder is written with the rest of that folder."""
    file, folder = (Path(each).expanduser().resolve() for each in (path, out))
    return stage / file.relative_to(folder) if file.is_relative_to(folder) else file


def file_keys(names: Sequence[str]) -> list[str]:
    """Relative paths without their suffix, as `count` pairs them; numbered where two would be one file."""
    keys, taken = [], set()
    for name in names:
        key = stem = "/".join(part for part in PurePosixPath(name).with_suffix("").parts if part not in ("/", ".."))
        number = 1
        while key.casefold() in taken:
            number += 1
            key = f"{stem}-{number}"
        taken.add(key.casefold())
        keys.append(key)
    return keys


def _write(path: Path, pixels: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())


def _rows(photos: Sequence[dict[str, Any]]) -> list[list[Any]]:
    """One row a defect, and one for each photo without any."""
    rows = []
    for photo in photos:
        cells = [
            [d["label"], round(d["confidence"], 4), round(d["score"], 4), *d["box"]] for d in photo["defects"] or ()
        ]
        rows += [[photo["image"], photo["status"], photo["reason"], *rest] for rest in cells or [[None] * 7]]
    return rows


def _marked(pixels: np.ndarray, result: dict[str, Any], longest_side: int | None = None) -> np.ndarray:
    """The photo with its defects and its verdict drawn in, as BGR."""
    scale = min(1.0, longest_side / max(pixels.shape)) if longest_side else 1.0
    size = [max(1, round(side * scale)) for side in size_of(pixels)]
    picture = cv2.cvtColor(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    unit = max(1.0, max(size) / 1000)
    for defect in result["defects"] or ():
        x0, y0, x1, y1 = (round(edge * scale) for edge in defect["box"])
        cv2.rectangle(picture, (x0, y0), (x1, y1), _MARK[::-1], round(1.5 * unit))
        _caption(picture, f"{defect['label']} {defect['confidence']:.0%}", x0, y0 - round(unit), _MARK, 0.45 * unit)
    verdict = "NOT INSPECTED" if result["status"] == "error" else result["status"].upper()
    _caption(picture, verdict, 0, 0, _COLOURS[result["status"]], 0.7 * unit)
    return picture


def _caption(picture: np.ndarray, text: str, x: int, bottom: int, colour: tuple[int, ...], scale: float) -> None:
    """White text on a coloured tag, kept inside the picture."""
    font, thickness = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(2 * scale))
    (width, height), descent = cv2.getTextSize(text, font, scale, thickness)
    x, bottom = max(0, min(x, picture.shape[1] - width - 4)), max(bottom, height + descent + 2)
    cv2.rectangle(picture, (x, bottom - height - descent - 2), (x + width + 4, bottom), colour[::-1], cv2.FILLED)
    cv2.putText(picture, text, (x + 2, bottom - descent), font, scale, (255, 255, 255), thickness, cv2.LINE_AA)
