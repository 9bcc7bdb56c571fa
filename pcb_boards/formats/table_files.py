"""CSV and JSON Lines files as rows, with every column's name in one spelling."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from pcb_boards.formats.parsing import located, parse_json, read_text
from pcb_boards.limits import MAX_JSON_BYTES
from pcb_boards.paths import is_image, suffix_of
from pcb_boards.storage.files import StoredFile

Row = dict[str, Any]

SUFFIXES = ("csv", "tsv", "jsonl")
PHOTO_COLUMNS = (
    *("filename", "imagefilename", "imagepath", "imgpath", "filepath", "imagename", "imgname", "imagefile", "image"),
    *("img", "path", "file", "photo", "imageid", "imgid"),
)
_WITHOUT_HEADER = ("image", "xmin", "ymin", "xmax", "ymax", "class")  # RetinaNet's
_MOST_TITLE_ROWS = 10


def read_rows(file: StoredFile) -> list[Row]:
    """No rows, unless a column names photos."""
    text = read_text(file, MAX_JSON_BYTES)
    if suffix_of(file.name) != "jsonl":
        return _csv_rows(text)
    rows = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        with located(f"line {number}"):
            rows += [parse_json(line)] if line.strip() else []
    return [spelled(row) for row in rows] if all(isinstance(row, dict) for row in rows) else []


def spelled(row: Mapping[str, Any]) -> Row:
    return {column_name(key): value for key, value in row.items()}


@lru_cache(maxsize=1024)
def column_name(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def first_of(names: Iterable[str], columns: Iterable[str]) -> str:
    """The first of the names that is a column, or ""."""
    present = set(columns)
    return next((name for name in names if name in present), "")


class Cells(dict[str, Any]):
    """A row of a CSV file, which remembers its header as written: a column may be named after a class."""

    header: list[str]


def _csv_rows(text: str) -> list[Row]:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [cells for line in reader if any(cells := [cell.strip() for cell in line])]
        except csv.Error as error:
            raise ValueError(f"not valid CSV: {error}") from error
        for at, cells in enumerate(lines[:_MOST_TITLE_ROWS]):
            if header := _as_header(cells, lines[at + 1 : at + 2]):
                return [_row(header, line) for line in lines[at + 1 :] if line != cells and not _is_comment(line)]
            if len(cells) == len(_WITHOUT_HEADER) and is_image(cells[0]) and not cells[-1].replace(".", "").isdigit():
                return [_row(list(_WITHOUT_HEADER), line) for line in lines[at:]]
    return []


def _as_header(cells: list[str], following: list[list[str]]) -> list[str]:
    """The cells, if one of them heads the photos: by its name, or else by the picture's name below it."""
    if len(cells) < 2 or any(map(is_image, cells)):
        return []
    if first_of(PHOTO_COLUMNS, map(column_name, cells)):
        return cells
    below = [at for line in following if len(line) == len(cells) for at, cell in enumerate(line) if is_image(cell)]
    return ["image" if at == below[0] else cell for at, cell in enumerate(cells)] if below and all(cells[1:]) else []


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(map(is_image, cells))


def _row(header: list[str], cells: list[str]) -> Row:
    if any(cells[len(header) :]):
        raise ValueError(f"the row of {cells[0][:80]} has more cells than the header")
    row = Cells(zip(map(column_name, header), [*cells, *[""] * len(header)], strict=False))
    row.header = header
    return row
