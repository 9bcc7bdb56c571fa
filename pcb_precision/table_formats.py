"""Columns of text from CSV, TSV, JSON Lines, JSON and Parquet."""

import csv
import io
import json
import re
from collections import deque
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from .table import FORMULA, Table
from .table_cells import table_of_cells
from .table_headers import HEADER_WITHIN_ROWS, SEPARATORS, Wanted, find_columns, likeness
from .whole_files import read_limited

_HEADER_WITHIN_BYTES = 1 << 18
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{\]])')
_NEUTRALISED = re.compile(f"'{FORMULA}")
_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), type(None): pa.null()}


def read_columns(path: Path, wanted: Wanted) -> Table:
    """The wanted columns that the file has, by role. Its content tells the format, whatever its name."""
    return parse_columns(read_limited(path), wanted, path.suffix)


def parse_columns(data: bytes, wanted: Wanted, suffix: str = "") -> Table:
    try:
        if data.startswith(b"PAR1"):
            return _read_parquet(data, wanted)
        if _JSON_START.match(data) or suffix.lower() in (".json", ".jsonl", ".ndjson"):
            return _read_uniform_lines(data, wanted) or _read_json(data.decode(), wanted)
        try:
            return _read_delimited(data, wanted)
        except ValueError:
            data.decode()  # if this fails too, it is the real cause
            raise
    except UnicodeError:
        raise ValueError('it is not UTF-8 text or Parquet; in a spreadsheet, save it as "CSV UTF-8"') from None
    except RecursionError:
        raise ValueError("it is nested too deeply to be a table") from None
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it cannot be read as a table ({error})") from None


def _read_delimited(data: bytes, wanted: Wanted) -> Table:
    import pyarrow.csv

    header, separator, start = _find_header(data, wanted)
    places = find_columns(header, wanted)
    if data.count(b'"', start) % 2:  # Arrow would let a quote that is never closed swallow the rows after it
        _check_quotes(data[start:].decode(errors="replace"), separator)
    if places.scores:  # a header that is repeated, where files were joined, holds no numbers
        data = data[:start] + data[start:].replace(b"\n" + data[:start].splitlines(keepends=True)[-1], b"\n")
    ragged = []

    def skip_blank(row: Any) -> str:
        if row.text.strip(f'{separator}" \t\xa0'):
            ragged.append(row)
        return "error" if ragged else "skip"

    names = [str(place) for place in range(len(header))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(memoryview(data)[start:] or b"\n"),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=skip_blank),
            pyarrow.csv.ConvertOptions(
                include_columns=[names[place] for place in places.all()],
                column_types=dict.fromkeys(names, pa.string()),
            ),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        raise ValueError(f"the row {row.text[:80]!r} has {row.actual_columns} cells, not {len(header)}") from None
    return table_of_cells(lambda place: table[names[place]], header, places, wanted, _clean_cell)


def _check_quotes(text: str, separator: str) -> None:
    try:
        deque(csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True), maxlen=0)
    except csv.Error:
        raise ValueError('a cell opens a quote (") and does not close it') from None


def _find_header(data: bytes, wanted: Wanted) -> tuple[list[str], str, int]:
    """The row and separator that look most like the header, and the byte at which the data starts."""
    lines = data[:_HEADER_WITHIN_BYTES].splitlines(keepends=True)[:HEADER_WITHIN_ROWS]
    texts = [line.decode(errors="replace") for line in lines]
    candidates: list[tuple[list[str], str, int]] = []
    for separator in SEPARATORS:
        reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # a very long cell; the rows before it still count
            candidates.extend((row, separator, reader.line_num) for row in reader)
    if not any("".join(row).strip() for row, _, _ in candidates):
        raise ValueError("it is empty")
    header, separator, line = max(candidates, key=lambda candidate: likeness(candidate[0], wanted))
    return header, separator, sum(map(len, lines[:line]))


def _clean_cell(cell: str) -> str:
    if _NEUTRALISED.match(cell):
        cell = cell[1:]
    elif cell.startswith(' "') and cell.rstrip().endswith('"'):  # Arrow keeps quotes that follow a space
        cell = cell.strip()[1:-1].replace('""', '"')
    return cell.strip()


def _read_parquet(data: bytes, wanted: Wanted) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    names = file.schema_arrow.names
    places = find_columns(names, wanted)
    table = file.read([names[place] for place in places.all()])
    return table_of_cells(lambda place: table[names[place]], names, places, wanted)


def _read_uniform_lines(data: bytes, wanted: Wanted) -> Table | None:
    """The quick way, for JSON Lines whose records all have the plain fields of the first. None for any other JSON."""
    import pyarrow.json

    try:
        first = json.loads(data[:_HEADER_WITHIN_BYTES].partition(b"\n")[0])
        schema = pa.schema({name: _ARROW_TYPES[type(value)] for name, value in first.items()})
        options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
        places = find_columns(schema.names, wanted)
        table = pyarrow.json.read_json(pa.BufferReader(data), parse_options=options)
        return table_of_cells(table.column, schema.names, places, wanted)
    except ValueError, KeyError, AttributeError:
        return None


def _read_json(text: str, wanted: Wanted) -> Table:
    document = _parse_json(text)
    if isinstance(document, dict) and {"columns", "data"} <= set(document):  # pandas' orient="split"
        document = [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    if isinstance(document, dict):
        nested = [value for value in document.values() if value and _are_records(value) and not _is_ranking(value)]
        document = nested[0] if len(nested) == 1 else _records_of(document, wanted)
    if isinstance(document, list) and document and document[0] and _are_records(document[0]):
        raise ValueError(
            "it is a pipeline's answers alone, which do not say what crop each is about; "
            'save records such as {"path": ..., "label": ..., "prediction": answer}'
        )
    if not _are_records(document):
        raise ValueError("it holds neither a list of records nor an object of columns")
    names = list(dict.fromkeys(chain.from_iterable(document)))
    return table_of_cells(
        lambda place: [row.get(names[place]) for row in document], names, find_columns(names, wanted), wanted
    )


def _parse_json(text: str) -> Any:
    """One document, or the list of those on each line: `datasets` writes JSON Lines to files named .json."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise ValueError(f"it is not valid JSON ({error})") from None
    lines = re.split("[\r\n]+", text.strip()) if "\r" in text else text.split("\n")
    try:
        return json.loads(f"[{','.join(filter(str.strip, lines))}]")
    except json.JSONDecodeError as error:
        near = error.doc[max(error.pos - 40, 1) : error.pos + 20]
        raise ValueError(f"it is not valid JSON Lines ({error.msg}, near {near!r})") from None


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {dict}


def _is_ranking(records: list[dict[str, Any]]) -> bool:
    """A pipeline's answer for one crop."""
    return set(records[0]) == {"label", "score"}


def _records_of(document: dict[str, Any], wanted: Wanted) -> list[dict[str, Any]]:
    """Records from an object of columns (lists, or pandas' objects by row), or from one that is keyed by crop."""
    columns = {name: cells for name, cells in document.items() if isinstance(cells, list | dict)}
    if not likeness(list(document), wanted)[0]:
        return [{"id": key} | (row if isinstance(row, dict) else {"prediction": row}) for key, row in document.items()]
    if not likeness(list(columns), wanted)[0]:
        return [document]
    names = list(columns)
    rows: dict[Any, dict[str, Any]] = {}
    for name in (names[place] for place in find_columns(names, wanted).all()):
        cells = columns[name]
        for key, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            rows.setdefault(key, {})[name] = cell
    return list(rows.values())
