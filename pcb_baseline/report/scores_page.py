"""The report on a classifier's scores, and on a comparison of two."""

import io
import math
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from pcb_baseline.report.page import jpeg_url, write_page
from pcb_baseline.results.classified import Comparison, Scores
from pcb_precision.table import Table, table_of
from pcb_precision.table_class_scores import as_number
from pcb_precision.table_rows import ID_ROLES

if TYPE_CHECKING:
    from pcb_boards.crop_store import Crops

# The numbers always cover every prediction. These limits, on what is drawn, keep the page small.
MAX_MATRIX_CLASSES = 30
MAX_CELL_CROPS = 200
MAX_MATRIX_CROPS = 2_000
MAX_ERROR_CROPS = 500
MAX_DIFFERING_CROPS, MAX_DIFFERING_PICTURES = 25_000, 1_000  # for each of two models
_LONGEST_COLUMN_NAME = 24  # in widths of a Latin letter; with a longer one, the columns are numbered

Cut = Callable[[list[int]], np.ndarray]  # the crops of these rows


class _CropCard(NamedTuple):
    """What gallery.js reads."""

    name: str
    label: str | int
    prediction: str | int
    confidence: float | None
    picture: str | None


def write_scores_report(
    path: str | Path,
    results: Scores,
    predictions: Sequence[Mapping[str, Any]],
    crops: Crops | None = None,
    settings: Mapping[str, object] | None = None,
) -> None:
    """`predictions` have predictions.csv's columns, and `crops` are their pictures, N x 64 x 64 x 3."""
    cut = None if crops is None else crops.__getitem__
    write_tables_report(path, results, [table_of(predictions)], cut, settings or {})


def write_tables_report(
    path: str | Path, results: Scores | Comparison, tables: list[Table], cut: Cut | None, settings: Mapping[str, object]
) -> None:
    """One table with its results, or two with their comparison. Only the crops that are shown get cut."""
    if len(tables) == 2:
        write_page(path, "comparison.html", results=results, settings=settings, **_differences(tables, cut))
    else:
        values = _matrix_and_errors(cast(Scores, results), tables[0], cut)
        write_page(path, "scores.html", results=results, settings=settings, **values)


def _matrix_and_errors(results: Scores, table: Table, cut: Cut | None) -> dict[str, object]:
    confidence = _confidences(table)
    by_confidence = _most_confident_first(confidence)
    errors = by_confidence[~_is_right(table)[by_confidence]][:MAX_ERROR_CROPS].tolist()
    rows, columns = _drawn_classes(results)
    cells = _cell_members(table, results, rows, columns, by_confidence)
    shown = sorted({*errors, *(row for members in cells.values() for row in members)})
    return {
        "rows": rows,
        "columns": columns,
        "numbered": max(_width(str(results["confusion_labels"][column])) for column in columns) > _LONGEST_COLUMN_NAME,
        "has_confidence": not np.isnan(confidence).all(),
        "gallery": {"crops": _crop_cards(table, shown, confidence, cut), "groups": cells | {"errors": errors}},
    }


def _differences(tables: list[Table], cut: Cut | None) -> dict[str, object]:
    a, b = map(_is_right, tables)
    outcomes = {"only-a": a & ~b, "only-b": b & ~a, "both": a & b, "neither": ~a & ~b}
    crops: dict[int, _CropCard] = {}
    groups = {}
    for name, loser in zip(("only-a", "only-b"), reversed(tables), strict=True):
        confidence = _confidences(loser)
        order = _most_confident_first(confidence)
        groups[name] = rows = order[outcomes[name][order]][:MAX_DIFFERING_CROPS].tolist()
        crops |= _crop_cards(loser, rows[:MAX_DIFFERING_PICTURES], confidence, cut)
        crops |= _crop_cards(loser, rows[MAX_DIFFERING_PICTURES:], confidence, None)
    counts = {name: int(rows.sum()) for name, rows in outcomes.items()}
    return {"counts": counts, "pictured": cut and MAX_DIFFERING_PICTURES, "gallery": {"crops": crops, "groups": groups}}


def _width(name: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in name)


def _most_confident_first(confidence: np.ndarray) -> np.ndarray:
    return np.argsort(-np.nan_to_num(confidence, nan=-math.inf), kind="stable")


def _is_right(table: Table) -> np.ndarray:
    return table["label"].codes == table["prediction"].places_in(table["label"].values)


def _confidences(table: Table) -> np.ndarray:
    if "confidence" not in table:
        return np.full(len(table["label"]), math.nan)
    numbers = np.array([as_number(str(cell)) for cell in table["confidence"].values])
    return np.where(np.isfinite(numbers), numbers, math.nan)[table["confidence"].codes]


def _drawn_classes(results: Scores) -> tuple[list[int], list[int]]:
    """The matrix's rows and columns. Of very many classes, those with the most errors are drawn."""
    errors = np.array(results["confusion_matrix"])
    np.fill_diagonal(errors, 0)
    rows = sorted(np.argsort(-errors.sum(axis=1), kind="stable")[:MAX_MATRIX_CLASSES].tolist())
    others = [column for column in np.argsort(-errors[rows].sum(axis=0), kind="stable").tolist() if column not in rows]
    return rows, rows + sorted(others[: MAX_MATRIX_CLASSES // 3])


def _cell_members(
    table: Table, results: Scores, rows: list[int], columns: list[int], by_confidence: np.ndarray
) -> dict[str, list[int]]:
    """The rows to show for each cell: of errors the most confident, of right answers the least."""
    classes = results["confusion_labels"]
    actual, predicted = (table[side].places_in(classes)[by_confidence] for side in ("label", "prediction"))
    filled = [(row, column) for row in rows for column in columns if results["confusion_matrix"][row][column]]
    sizes = np.array([results["confusion_matrix"][row][column] for row, column in filled])
    most = next(n for n in range(MAX_CELL_CROPS, 0, -1) if np.minimum(sizes, n).sum() <= MAX_MATRIX_CROPS)
    of_row = {row: np.flatnonzero(actual == row) for row in rows}
    cells = {}
    for row, column in filled:
        members = by_confidence[of_row[row][predicted[of_row[row]] == column]]
        cells[f"{row}-{column}"] = (members[::-1] if row == column else members)[:most].tolist()
    return cells


def _crop_cards(table: Table, rows: list[int], confidence: np.ndarray, cut: Cut | None) -> dict[int, _CropCard]:
    names = next((table[key] for key in (*ID_ROLES, "photo") if key in table), None)
    pictures = list(map(_picture_url, cut(rows))) if cut and rows else [None] * len(rows)
    return {
        row: _CropCard(
            f"row {row + 1}" if names is None else names[row],
            table["label"][row],
            table["prediction"][row],
            None if math.isnan(confidence[row]) else round(float(confidence[row]), 4),
            picture,
        )
        for row, picture in zip(rows, pictures, strict=True)
    }


def _picture_url(pixels: np.ndarray) -> str:
    from PIL import Image

    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=90, subsampling=0, optimize=True)
    return jpeg_url(encoded.getvalue())
