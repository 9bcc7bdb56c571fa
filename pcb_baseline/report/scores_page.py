"""The report on a classifier's scores, and on a comparison of two."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, cast

import numpy as np

from pcb_baseline.report.page import jpeg_url, write_page
from pcb_baseline.results.classified import Comparison, Scores
from pcb_precision.table import Table, table_of

if TYPE_CHECKING:
    from pcb_boards.crop_store import Crops

# The numbers always cover every prediction. These limits, on what is drawn, keep the page small.
MAX_MATRIX_CLASSES = 30
MAX_CELL_CROPS = 200
MAX_MATRIX_CROPS = 2_000
MAX_GALLERY_CROPS = 24

Cut = Callable[[list[int]], np.ndarray]  # the crops of these rows


class _CropCard(TypedDict):
    name: str
    label: str | int
    prediction: str | int
    confidence: float | None
    picture: str | None


def write_scores_report(
    path: str | Path, results: Scores, predictions: Sequence[Mapping[str, Any]], crops: "Crops | None" = None
) -> None:
    """`predictions` have predictions.csv's columns, and `crops` are their pictures, N x 64 x 64 x 3."""
    write_tables_report(path, results, [table_of(predictions)], None if crops is None else crops.__getitem__)


def write_tables_report(path: str | Path, results: Scores | Comparison, tables: list[Table], cut: Cut | None) -> None:
    """One table with its results, or two with their comparison. Only the crops that are shown get cut."""
    if len(tables) == 2:
        _write_comparison(path, cast(Comparison, results), tables, cut)
    else:
        _write_scores(path, cast(Scores, results), tables[0], cut)


def _write_scores(path: str | Path, results: Scores, table: Table, cut: Cut | None) -> None:
    confidence = _confidences(table)
    by_confidence = np.argsort(-np.nan_to_num(confidence, nan=-math.inf), kind="stable")
    errors = by_confidence[~_is_right(table)[by_confidence]][:MAX_GALLERY_CROPS].tolist()
    rows, columns = _drawn_classes(results)
    cells = _cell_members(table, results, rows, columns, by_confidence)
    shown = sorted({*errors, *(row for members in cells.values() for row in members)})
    write_page(
        path,
        "scores.html",
        results=results,
        rows=rows,
        columns=columns,
        has_confidence=not np.isnan(confidence).all(),
        gallery={"crops": _crop_cards(table, shown, confidence, cut), "groups": cells | {"errors": errors}},
    )


def _write_comparison(path: str | Path, results: Comparison, tables: list[Table], cut: Cut | None) -> None:
    a, b = map(_is_right, tables)
    outcomes = {"only-a": a & ~b, "only-b": b & ~a, "both": a & b, "neither": ~a & ~b}
    groups = {name: np.flatnonzero(outcomes[name])[:MAX_GALLERY_CROPS].tolist() for name in ("only-a", "only-b")}
    crops: dict[int, _CropCard] = {}
    for group, loser in zip(groups.values(), reversed(tables), strict=True):
        crops |= _crop_cards(loser, group, _confidences(loser), cut)
    counts = {name: int(rows.sum()) for name, rows in outcomes.items()}
    write_page(path, "comparison.html", results=results, counts=counts, gallery={"crops": crops, "groups": groups})


def _is_right(table: Table) -> np.ndarray:
    return table["label"].codes == table["prediction"].places_in(table["label"].values)


def _confidences(table: Table) -> np.ndarray:
    if "confidence" not in table:
        return np.full(len(table["label"]), math.nan)
    return np.array(list(map(_number, table["confidence"].values)))[table["confidence"].codes]


def _number(cell: Any) -> float:
    text = str(cell).replace(",", ".")
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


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
    names = next((table[key] for key in ("crop_id", "id", "photo") if key in table), None)
    pictures = list(map(_picture_url, cut(rows))) if cut and rows else [None] * len(rows)
    return {
        row: {
            "name": f"row {row + 1}" if names is None else names[row],
            "label": table["label"][row],
            "prediction": table["prediction"][row],
            "confidence": None if math.isnan(confidence[row]) else round(float(confidence[row]), 4),
            "picture": picture,
        }
        for row, picture in zip(rows, pictures, strict=True)
    }


def _picture_url(pixels: np.ndarray) -> str:
    from PIL import Image

    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=90, subsampling=0, optimize=True)
    return jpeg_url(encoded.getvalue())
