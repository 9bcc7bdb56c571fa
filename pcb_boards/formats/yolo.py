"""YOLO: one text file a photo, in fractions of its size, with the class names in a file of their own."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pcb_boards.formats.annotation import Annotation, Drawn, class_name, corners, id_order
from pcb_boards.formats.parsing import FAULTS, explain, located, number, numbers, read_lines, read_yaml
from pcb_boards.paths import file_name, folder_words, parent, posix, split_named, stem, without_suffix
from pcb_boards.storage.files import StoredFile

FORMAT = "YOLO"
_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_USUAL_SETTINGS = ("data", "dataset")
_NUMBERED = re.compile(r"(\d+)\s*[:\s,;]\s*(\S.*)")
_MOST_OVERHANG = 0.5  # of the photo's size; further out, the numbers are not fractions at all

Names = dict[int, str]


class Project:
    """The files around the labels: `data.yaml` and lists of class names."""

    def __init__(self, files: Sequence[StoredFile]) -> None:
        self._settings_files = [file for file in files if file.name.lower().endswith((".yaml", ".yml"))]
        self._lists = [file for file in files if _is_name_list(file.name)]
        self._names_in: dict[str, Names | None] = {}

    def names_for(self, label_file: str) -> Names | None:
        """The class names nearest to a label file. A `data.yaml` and a `classes.txt` must agree."""
        folder = parent(label_file)
        if folder not in self._names_in:
            merged: dict[int, tuple[str, str]] = {}
            for file, names in (entry for kind in self._namings for entry in _nearest(kind, folder)):
                for index, name in names.items():
                    other, other_file = merged.setdefault(index, (name, file))
                    if other != name:
                        raise ValueError(f"class {index} is {other} in {other_file} but {name} in {file}; keep one")
            if not merged and (empty := [*self._settings, *(file.name for file in self._lists)]):
                raise ValueError(f"{empty[0]} gives no class names")
            self._names_in[folder] = {index: name for index, (name, _) in merged.items()} or None
        return self._names_in[folder]

    def split_paths(self) -> list[tuple[str, str, str]]:
        """The settings file, the split and the path of each `train`, `val` and `test` entry."""
        return [
            (name, split, posix(path))
            for name, settings in self._settings.items()
            for key, value in settings.items()
            if (split := split_named(key))
            for path in (value if isinstance(value, list) else [value])
            if isinstance(path, str)
        ]

    @cached_property
    def _settings(self) -> dict[str, dict[str, Any]]:
        usual = [f for f in self._settings_files if without_suffix(file_name(f.name)).lower() in _USUAL_SETTINGS]
        found = {}
        for file in usual or self._settings_files:
            with located(file.name):
                document = read_yaml(file)
            entries = document.items() if isinstance(document, dict) else ()
            found[file.name] = {key.strip().lower(): value for key, value in entries}
        return {name: settings for name, settings in found.items() if usual or "names" in settings}

    @cached_property
    def _namings(self) -> list[dict[str, list[tuple[str, Names]]]]:
        """For settings files, then for lists: each folder's files with their names."""
        namings: list[dict[str, list[tuple[str, Names]]]] = [defaultdict(list), defaultdict(list)]
        for name, settings in self._settings.items():
            if (names := settings.get("names")) and not (isinstance(names, str) and _is_name_list(names)):
                with located(name):
                    namings[0][parent(name)].append((name, _numbered(names)))
        for file in self._lists:
            with located(file.name):
                namings[1][parent(file.name)].append((file.name, _numbered(_listed(file))))
        return namings


def is_label_file(file: StoredFile, image_stems: set[str]) -> bool:
    """A text file that is named after a photo, or that looks like labels whose photo is missing."""
    if stem(without_suffix(file.name)).casefold() in image_stems:
        return True
    if _is_name_list(file.name) or split_named(without_suffix(file_name(file.name))):
        return False
    try:
        lines = read_lines(file)
        return len(numbers(lines[0][1])) >= 5 if lines else "labels" in folder_words(file.name)
    except (ValueError, OSError):
        return False


def read(file: StoredFile, names: Names | None) -> Annotation:
    shapes = []
    for row, line in read_lines(file):
        with located(f"line {row}"):
            shapes.append(_shape(numbers(line), names))
    return Annotation(
        FORMAT, file.name, without_suffix(file.name), tuple(shapes), fractions=True, label_order=id_order(names or {})
    )


def _shape(row: list[float], names: Names | None) -> Drawn:
    index, *values = row
    if len(values) < 4 or index < 0 or not index.is_integer():
        raise ValueError("expected a class number, then x, y, width and height, or a polygon's corners")
    if names and index not in names:
        raise ValueError(f"class {index:.0f} has no name; the names are for {min(names)} to {max(names)}")
    if any(abs(value - 0.5) > 0.5 + _MOST_OVERHANG for value in values):
        raise ValueError("the coordinates are not fractions of the photo's size, from 0 to 1")
    label = names[int(index)] if names else f"class_{index:.0f}"
    if len(values) > 5:
        return Drawn(label, corners(values))
    x, y, width, height = values[:4]  # a fifth is the confidence of the model that drew the box
    return Drawn(label, ((x - width / 2, y - height / 2), (x + width / 2, y + height / 2)))


def _is_name_list(name: str) -> bool:
    return file_name(name).lower() in _NAME_LISTS or name.lower().endswith(".names")


def _listed(file: StoredFile) -> list[str] | dict[str, str]:
    """One name a line, perhaps after its number, or all on one line."""
    lines = [line for _, line in read_lines(file)]
    numbered = {found[1]: found[2] for found in map(_NUMBERED.fullmatch, lines) if found}
    if len(numbered) == len(lines) and "0" in numbered:
        return numbered
    return [name.strip("\"',; ") for name in (re.split("[,;]", lines[0].strip(",;")) if len(lines) == 1 else lines)]


def _numbered(names: Any) -> Names:
    try:
        if isinstance(names, str):
            names = names.split(",")
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number(index)): class_name(name) for index, name in pairs}
    except FAULTS as error:
        raise ValueError(
            f"the names are not a list, or a map from numbers, of class names ({explain(error)})"
        ) from error


def _nearest(by_folder: dict[str, list[tuple[str, Names]]], folder: str) -> list[tuple[str, Names]]:
    while folder and folder not in by_folder:
        folder = parent(folder[:-1])
    return by_folder.get(folder) or [entry for entries in by_folder.values() for entry in entries]
