"""The files around YOLO's labels: `data.yaml` and lists of class names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from pcb_boards.formats.annotation import class_name
from pcb_boards.formats.parsing import FAULTS, explain, located, number, read_lines, read_yaml
from pcb_boards.paths import file_name, parent, posix, split_named, suffix_of, without_suffix
from pcb_boards.storage.files import StoredFile

_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_NUMBERED = re.compile(r"(\d+)\s*[:\s,;]\s*(\S.*)")
_MOST_CLASSES = 10_000

Names = dict[int, str]


class Settings(NamedTuple):
    """A `data.yaml`."""

    name: str
    values: dict[str, Any]

    @property
    def split_paths(self) -> list[tuple[str, str]]:
        """The split and the path of each `train`, `val` and `test` entry."""
        return [
            (split, posix(path))
            for key, value in self.values.items()
            if (split := split_named(key))
            for path in (value if isinstance(value, list) else [value])
            if isinstance(path, str) and path.strip().lower() not in ("", "null", "~", "none")
        ]

    @property
    def root(self) -> str:
        """Its `path`."""
        path = self.values.get("path")
        return posix(path) if isinstance(path, str) else ""


def read_settings(file: StoredFile) -> Settings:
    with located(file.name):
        document = read_yaml(file)
    entries = document.items() if isinstance(document, dict) else ()
    return Settings(file.name, {key.strip().lower(): value for key, value in entries})


def has_usual_name(settings_file: str) -> bool:
    return without_suffix(file_name(settings_file)).lower() in ("data", "dataset")


class Project:
    def __init__(self, files: Sequence[StoredFile], named: Settings | None = None) -> None:
        """`named` is the settings file that the user chose. It rules alone."""
        self.named = named
        self._settings_files = [file for file in files if suffix_of(file.name) in ("yaml", "yml")]
        self._lists = [file for file in files if is_name_list(file.name)]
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
            self._names_in[folder] = {index: name for index, (name, _) in merged.items()} or self._numbers_as_names()
        return self._names_in[folder]

    @cached_property
    def keypoint_values(self) -> int:
        """How many values follow each box."""
        for settings in self.settings:
            if shape := settings.values.get("kpt_shape"):
                with located(f"{settings.name}: kpt_shape"):
                    points, each = map(number, shape)
                return int(points * each)
        return 0

    @cached_property
    def settings(self) -> list[Settings]:
        if self.named:
            return [self.named]
        if usual := [file for file in self._settings_files if has_usual_name(file.name)]:
            return list(map(read_settings, usual))
        found = map(read_settings, self._settings_files)
        return [each for each in found if "names" in each.values or ("nc" in each.values and each.split_paths)]

    def _numbers_as_names(self) -> Names | None:
        for name, values in self.settings:
            if "nc" in values:
                with located(f"{name}: nc"):
                    return {index: f"class_{index}" for index in range(min(int(number(values["nc"])), _MOST_CLASSES))}
        if empty := [each.name for each in self.settings] + [file.name for file in self._lists]:
            raise ValueError(f"{empty[0]} gives no class names")
        return None

    @cached_property
    def _namings(self) -> list[dict[str, list[tuple[str, Names]]]]:
        """For settings files, then for lists: each folder's files with their names."""
        namings: list[dict[str, list[tuple[str, Names]]]] = [defaultdict(list), defaultdict(list)]
        for name, values in self.settings:
            if (names := values.get("names")) and not (isinstance(names, str) and is_name_list(names)):
                with located(name):
                    namings[0][parent(name)].append((name, _numbered(names)))
        for file in () if self.named and namings[0] else self._lists:
            with located(file.name):
                namings[1][parent(file.name)].append((file.name, _numbered(_listed(file))))
        return namings


def is_name_list(name: str) -> bool:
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
