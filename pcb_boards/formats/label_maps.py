"""The file that says which class a mask's value or colour stands for."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass

from pcb_boards.formats.annotation import class_name
from pcb_boards.formats.parsing import FAULTS, explain, number, read_json, read_lines
from pcb_boards.paths import file_name, parent
from pcb_boards.storage.files import StoredFile

Colour = tuple[int, ...]

# In the order of preference. They come from CVAT, CamVid, Kaggle, Roboflow, the Hub, LabelMe and PaddleSeg.
FILE_NAMES = (
    *("labelmap.txt", "label_colors.txt", "class_dict.csv", "_classes.csv", "id2label.json"),
    *("class_names.txt", "label_names.txt", "labels.txt", "classes.txt"),
)
_BACKGROUND = {"background", "bg", "unlabeled", "unlabelled"}
_VOID = {"void", "ignore"}
_RGB = r"(?P<colour>\d+[\s,;]+\d+[\s,;]+\d+)"
_ROWS = [
    re.compile(rf"(?P<name>.+?)\s*[:,;\s]\s*{_RGB}(?:\s*:.*)?"),
    re.compile(rf"{_RGB}[\s,;]+(?P<name>.+)"),
    re.compile(r"(?P<id>\d+)\s*[:,;\s]\s*(?P<name>[^,;\t]+).*"),
    re.compile(r"(?P<name>.+?)\s*[:,;\t]\s*(?P<id>\d+)"),
]
_COLUMNS = {"red": "r", "green": "g", "blue": "b", "class": "name", "label": "name", "class_name": "name"}
_WHOLE_NUMBER = re.compile(r"(?<=\d)\.0+\b")
VOID_ID = -1


@dataclass(frozen=True)
class LabelMap:
    file: str
    names: tuple[str, ...]  # of the classes 1, 2, ...; the background is not among them
    by_value: dict[int, int]  # a stored grey value or palette index: its class, 0 or VOID_ID
    by_colour: dict[Colour, int]


def find_label_map(files: Iterable[StoredFile], near: str = "") -> LabelMap | None:
    """The label map among `files`: of several, the one in the closest folder above the mask `near`."""
    found = [file for file in files if file_name(file.name).lower() in FILE_NAMES]

    def distance(file: StoredFile) -> tuple[int, int]:
        home = parent(file.name)
        return -len(home) if near.startswith(home) else 1, FILE_NAMES.index(file_name(file.name).lower())

    return read_label_map(min(found, key=distance)) if found else None


def read_label_map(file: StoredFile) -> LabelMap:
    try:
        return _numbered(file.name, _entries(file))
    except (*FAULTS, csv.Error) as error:
        raise ValueError(f"{file.name}: {explain(error)}") from error


def _entries(file: StoredFile) -> list[dict[str, str]]:
    if file.name.lower().endswith(".json"):
        return [{"id": value, "name": name} for value, name in read_json(file).items()]
    lines = [line for _, line in read_lines(file)]
    if by_header := _by_header(lines):
        return by_header
    lines = [_WHOLE_NUMBER.sub("", line.replace('"', "")).strip(",; ") for line in lines]
    for row in _ROWS:
        matches = list(map(row.fullmatch, lines))
        while matches and not matches[0]:  # a title or a header
            matches.pop(0)
        if matches and all(matches) and len(matches) >= len(lines) - 2:
            return [match.groupdict() for match in matches if match]
    if file.name.lower().endswith(".csv") or any(re.search(_RGB, line) for line in lines):
        raise ValueError("each row must give a class and either its value or its red, green and blue")
    return [{"name": line} for line in lines]


def _by_header(lines: list[str]) -> list[dict[str, str]]:
    """A table whose header names the channels may have them in any order, and other columns too."""
    for start, line in enumerate(lines[:3]):
        row, *rows = csv.reader(lines[start:], delimiter=max(",;\t|", key=line.count), skipinitialspace=True)
        header = [_COLUMNS.get(cell, cell) for cell in map(str.lower, map(str.strip, row))]
        if {"name", "r", "g", "b"} <= set(header):
            entries = [dict(zip(header, cells, strict=False)) for cells in rows]
            return [{"name": each["name"], "colour": _colour_of(each)} for each in entries]
        if {"r", "g", "b"} <= set(header) and not header.index("r") < header.index("g") < header.index("b"):
            raise ValueError("its header has no column `name` or `class`")
    return []


def _colour_of(row: dict[str, str]) -> str:
    return " ".join(str(round(number(row[channel]))) for channel in "rgb")


def _numbered(file: str, entries: list[dict[str, str]]) -> LabelMap:
    if not entries:
        raise ValueError("it names no class")
    names: list[str] = []
    by_value, by_colour = {}, {}
    for entry in sorted(entries, key=lambda entry: int(entry.get("id", 0))):
        name, colour = class_name(entry["name"]), tuple(map(int, re.findall(r"\d+", entry.get("colour", ""))))
        if name.strip("_") in _BACKGROUND or colour == (0, 0, 0) or int(entry.get("id", 1)) == 0:
            index = 0
        elif name.strip("_") in _VOID:
            index = VOID_ID
        else:
            names += [name] * (name not in names)
            index = names.index(name) + 1
        if colour:
            by_colour[colour] = index
        if "id" in entry or index > 0:
            by_value[int(entry.get("id", index))] = index
    return LabelMap(file, tuple(names), {0: 0} | by_value, {(0, 0, 0): 0} | by_colour if by_colour else {})
