"""The cells of any format, as a table of text with one prediction a row.

Arrow's conversions to numpy and from Python lists import pandas, which takes longer than scoring: none is used here.
"""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from .table import Column, Table
from .table_class_scores import (
    Numbers,
    as_number,
    best_of_answers,
    best_of_columns,
    best_of_lists,
    is_answer,
)
from .table_headers import Places, Wanted, no_column

_ANSWERS_WITHIN = 50  # different values; enough to get past empty cells and repeated headers

Clean = Callable[[str], str]
type Cells = pa.ChunkedArray | list[Any]


def table_of_cells(
    cells_at: Callable[[int], Cells], header: list[str], places: Places, wanted: Wanted, clean: Clean = str.strip
) -> Table:
    place = places.roles.get("prediction", places.roles.get("answer"))
    lists = None if place is None else _as_matrix(cells_at(place))
    roles = {role: own for role, own in places.roles.items() if lists is None or own != place}
    with ThreadPoolExecutor() as pool:
        columns = pool.map(lambda place: _cleaned(_as_column(cells_at(place)), clean), roles.values())
        numbers = pool.map(lambda place: _as_numbers(cells_at(place), clean), places.scores)
        table = dict(zip(roles, columns, strict=True))
        scores = {header[place]: column for place, column in zip(places.scores, numbers, strict=True)}
    if "prediction" not in wanted.required:  # a table of boxes
        return table
    best = _surest_classes(table, scores, wanted) if lists is None else best_of_lists(lists, wanted.classes)
    if best is None:
        raise no_column("prediction", header, wanted)
    table = best | table | {"prediction": best["prediction"]}
    return {role: column for role, column in table.items() if role not in (*wanted.unread, "answer")}


def _surest_classes(table: Table, scores: Numbers, wanted: Wanted) -> Table | None:
    answers = table.get("prediction", table.get("answer"))
    if answers is not None and any(map(is_answer, answers.values[:_ANSWERS_WITHIN])):
        return best_of_answers(answers, wanted.classes)
    if "prediction" in table:
        return {"prediction": table["prediction"]}
    return best_of_columns(
        scores, wanted.score_pattern, table["label"].values if "label" in table else [], wanted.classes
    )


def _as_matrix(cells: Cells) -> np.ndarray | None:
    """The quick way, for Parquet's lists of floats that are all as long. None for anything else."""
    if isinstance(cells, list) or not len(cells) or pa.types.is_dictionary(cells.type):
        return None
    if not pa.types.is_floating(getattr(cells.type, "value_type", pa.null())) or cells.null_count:
        return None
    with suppress(pa.ArrowException):
        if (width := len(cells[0])) > 1:
            return np.from_dlpack(cells.cast(pa.list_(pa.float64(), width)).combine_chunks().flatten()).reshape(
                -1, width
            )
    return None


def _as_numbers(cells: Cells, clean: Clean) -> np.ndarray:
    if not isinstance(cells, list) and len(cells) and not cells.null_count:
        with suppress(pa.ArrowException):
            return np.from_dlpack(cells.cast(pa.float64()).combine_chunks())
    column = _as_column(cells)
    return np.array([as_number(clean(text)) for text in column.values], float)[column.codes]


def _as_column(cells: Cells) -> Column:
    if isinstance(cells, list):
        return _from_python(cells)
    # A picture, as `datasets` stores it.
    if pa.types.is_struct(cells.type) and cells.type.get_field_index("bytes") >= 0:
        fields = dict(zip((field.name for field in cells.type), cells.flatten(), strict=True))
        return _as_column(fields.get("path", [None] * len(cells)))
    if pa.types.is_binary(cells.type) or pa.types.is_large_binary(cells.type):
        try:
            cells = cells.cast(pa.large_string())
        except pa.ArrowInvalid:
            return _from_python([None] * len(cells))
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_nested(cells.type) or not len(cells):
        return _from_python(cells.to_pylist())
    encoded = cells.cast(pa.large_string()).combine_chunks().dictionary_encode(null_encoding="encode")
    column = Column(encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices))
    return column.map(_as_text) if cells.null_count else column


def _cleaned(column: Column, clean: Clean = str.strip) -> Column:
    everything = "".join(column.values)  # most columns need no cleaning, and this is the quick way to know
    is_clean = "'" not in everything and everything.split(maxsplit=1) == [everything]
    return column if is_clean else column.map(clean)


def _from_python(cells: Sequence[Any]) -> Column:
    return Column.of(cells if set(map(type, cells)) == {str} else list(map(_as_text, cells)))


def _as_text(cell: Any) -> str:
    if cell is None:
        return ""
    return (
        cell if isinstance(cell, str) else json.dumps(cell, default=str) if isinstance(cell, list | dict) else str(cell)
    )
