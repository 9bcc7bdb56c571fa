"""Predictions that were pasted into the app, as the table that a file with the same cells would give."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import replace

from .names import CLASSES
from .table import Table
from .table_formats import parse_columns
from .table_headers import HEADER_WITHIN_ROWS, SEPARATORS, Wanted
from .table_rows import ID_ROLES, about, as_class, filled_rows, in_order_of, is_key, refuse_repeats, without_blank_rows

BOXES = {"prediction": "Predictions", "label": "References", "photo": "Photos"}  # by the role of their column

_SEPARATOR = re.compile(f"[{SEPARATORS}\uff0c]")
_RECORDS = re.compile(r"\[?\s*\{")
_UNNAMED_INDEX = re.compile(r"\A(?=[,;\t][^,;\t\n]+\n)")  # as pandas writes it before a single column
_ID_AND_CLASS = re.compile(r"[^\s\d]*\d[^\s,;|]*[\s,;|]+\S")
_AROUND_A_NAME = " \t\xa0\"'"


def read_pasted(pasted: dict[str, str], wanted: Wanted) -> Table:
    """Each role's box holds one column, a list on one line, or a table. A table may hold the other roles too."""
    texts = {role: text for role in pasted if (text := pasted[role].removeprefix("\ufeff")).strip()}
    columns = {role: cells for role, text in texts.items() if (cells := _cells(text, role, wanted)) is not None}
    tables = {role: text for role, text in texts.items() if role not in columns}
    if not columns and len({text.strip() for text in tables.values()}) == 1:  # even if it was pasted twice
        return filled_rows(parse_columns(next(iter(tables.values())).encode(), wanted), wanted)
    if not {"prediction", "label"} <= set(texts):
        raise ValueError("give predictions and references: in their two boxes, or as one table with a header")

    bodies = {role: _below_header(columns, role, wanted) for role in columns}
    parts = _joined({role: _parsed(text, role, wanted) for role, text in tables.items()})
    rows = _common_length({role: len(part[role]) for role, part in parts.items()}, bodies)
    _refuse_ids_in_cells(bodies.get("label", []), wanted.classes)
    if all(role in columns and bodies[role] == columns[role] for role in ("prediction", "label")):
        _refuse_unknown_header(bodies["prediction"], bodies["label"], wanted.classes, _is_list(texts["label"]))
    for role, cells in bodies.items():
        file = io.StringIO()
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([cell] for cell in [role, *cells[:rows]])
        parts[role] = _parsed(file.getvalue(), role, Wanted((), classes=wanted.classes))
    table = {name: column for part in parts.values() for name, column in part.items()}
    return filled_rows(table | {role: part[role] for role, part in parts.items()}, wanted)


def list_entries(text: str) -> list[str]:
    """Of a list as people type it, or as Python prints it."""
    text = text.strip(" \r\n")
    if text.startswith(("[", "(")) and text.endswith(("]", ")")):
        text = text[1:-1]
    return [entry.strip(_AROUND_A_NAME) for line in text.splitlines() for entry in _SEPARATOR.split(line)]


def _is_list(text: str) -> bool:
    return len(text.strip().splitlines()) == 1 and bool(_SEPARATOR.search(text))


def _cells(text: str, role: str, wanted: Wanted) -> list[str] | None:
    """None for a table. An empty line is an empty cell, which keeps the rows of the boxes side by side."""
    if _RECORDS.match(text.strip()):
        return None
    if _is_list(text):
        return list_entries(text)
    lines = [line.rstrip() for line in text.splitlines()]
    first = next(filter(None, lines))
    if _SEPARATOR.search(first) or (any(map(_SEPARATOR.search, lines)) and not _names(first, role, wanted)):
        return None
    return list(map(_unquoted, lines))


def _unquoted(line: str) -> str:
    cell = line.strip()
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _names(cell: str, role: str, wanted: Wanted) -> bool:
    """Whether the cell is a name for the role's column."""
    found = wanted.matches([cell])
    return bool(found[role] or (role == "prediction" and found["answer"]))


def _below_header(columns: dict[str, list[str]], role: str, wanted: Wanted) -> list[str]:
    cells = columns[role]
    predicted = set(columns.get("prediction", ())) if role == "label" else ()  # there, `true` is a class
    for place, cell in enumerate(cells[:HEADER_WITHIN_ROWS]):
        if cell not in predicted and _names(cell, role, wanted):
            return ["" if below == cell else below for below in cells[place + 1 :]]
    return cells


def _refuse_unknown_header(
    predictions: list[str], references: list[str], classes: Collection[str], is_list: bool
) -> None:
    """It would be a class of one crop, and weigh as much in AP_c as any other."""
    pairs = [pair for pair in zip(predictions, references, strict=False) if any(pair)]
    if not pairs or (is_list and len(set(pairs[0])) == 1):
        return
    known = {*classes, *CLASSES, *(as_class(cell, ()) for cell in {cell for pair in pairs[1:] for cell in pair})}
    if all(isinstance(name := as_class(cell, ()), str) and name not in known for cell in pairs[0]):
        raise ValueError(
            f"the first row ({', '.join(pairs[0])[:100]}) names nothing that another row has. If it is a header, call "
            "the columns prediction and label; if these are classes, list all classes with --labels"
        )


def _refuse_ids_in_cells(references: list[str], classes: Collection[str]) -> None:
    """With its id before it, each crop would be a class of its own."""
    cells = list(filter(None, references))
    if not classes and len(set(cells)) == len(cells) > 1 and all(map(_ID_AND_CLASS.match, cells)):
        raise ValueError(
            f"each reference seems to start with an id ({cells[0][:40]!r}); put a comma or tab after the ids, under a "
            "header such as crop_id,label. If these are classes, list all classes with --labels"
        )


def _parsed(text: str, role: str, wanted: Wanted) -> Table:
    # The names that the user gave may be those of another box's columns.
    named = {own: name for own, name in wanted.named.items() if own == role or name.casefold() in text.casefold()}
    with about(BOXES[role]):
        return parse_columns(_UNNAMED_INDEX.sub("id", text).encode(), replace(wanted, required=(role,), named=named))


def _joined(tables: dict[str, Table]) -> dict[str, Table]:
    """In the order of the first. Tables may be sorted apart, so they are never matched row by row."""
    if len(tables) < 2:
        return tables
    keyed: dict[str, Table] = {}
    for role, table in tables.items():
        with about(BOXES[role]):
            table = without_blank_rows(table, Wanted((role,)))
            if not (key := next((key for key in ID_ROLES if is_key(key, table)), None)):
                raise ValueError("it has no id column to match its rows by; name it with --id-column")
            refuse_repeats(table, key)
            if not keyed:
                ids, first = table[key].tolist(), BOXES[role]
            keyed[role] = in_order_of(table, key, ids, first)
    return keyed


def _common_length(table_rows: dict[str, int], columns: dict[str, list[str]]) -> int:
    """Empty lines at a column's end are cells only as far as another column has rows."""
    filled = {
        role: max((row for row, cell in enumerate(cells, 1) if cell), default=0) for role, cells in columns.items()
    }
    lengths = table_rows | filled
    rows = max(lengths.values())
    if min([*table_rows.values(), *map(len, columns.values())]) < rows:
        counts = ", ".join(f"{lengths[role]:,} {name.lower()}" for role, name in BOXES.items() if role in lengths)
        raise ValueError(f"the lengths differ: {counts}. Each box needs one row a crop, or nothing at all")
    return rows
