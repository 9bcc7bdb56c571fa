"""Files that say which photos are train, val and test: `ImageSets/Main/val.txt`, `train_list.txt`, or a table."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from pcb_boards.formats import table_files
from pcb_boards.formats.parsing import located, read_lines
from pcb_boards.formats.tables import SPLIT_COLUMNS
from pcb_boards.formats.yolo_project import Project
from pcb_boards.paths import file_name, folder_words, parent, posix, split_in_name, split_named, suffix_of, words_of
from pcb_boards.storage.files import StoredFile

TRAIN_OR_VAL = "trainval"
_LIST_SUFFIXES = ("txt", "list", "lst", "csv", "tsv")
_LIST_WORDS = {"list", "lists", "filelist", "files", "ids", "names", "set", "split", "images", "data"}
_SEPARATOR = re.compile(r"[\s,;|]+")


class Listed(NamedTuple):
    split: str  # or TRAIN_OR_VAL
    paths: tuple[str, ...]  # the whole line, then its first word: a name may have blanks, or be followed by more
    rest: str = ""  # what follows the first word


def has_list_name(name: str, project: Project) -> bool:
    if split_in_name(name) and not _other_words(name):
        return True
    return any(file_name(path) == file_name(name) for each in project.settings for _, path in each.split_paths)


def rival_tables(names: Iterable[str]) -> list[str]:
    """VisA's `split_csv` has several splits of the same photos. The first counts."""
    return sorted(name for name in names if parent(name).endswith("split_csv/") and suffix_of(name) == "csv")


def tables_without_labels(names: Collection[str]) -> set[str]:
    """Their rows repeat those of `image_anno.csv`, with less detail."""
    rivals = rival_tables(names)
    return set(rivals if any(file_name(name) == "image_anno.csv" for name in names) else rivals[1:])


def families(files: Sequence[StoredFile], already_read: Collection[str]) -> list[list[StoredFile]]:
    """The lists by the split that they belong to together, as `train_fold1.txt` does with `val_fold1.txt`."""
    lists = [file for file in files if suffix_of(file.name) in _LIST_SUFFIXES and file.name not in already_read]
    if rivals := rival_tables(file.name for file in files):
        return [[file] for file in lists if file.name == rivals[0]]
    # VOC's other tasks have splits of their own, and each class has lists that mark its photos.
    main = [file for file in lists if {"imagesets", "main"} <= folder_words(file.name)]
    found = defaultdict(list)
    for file in main or lists:
        if split_in_name(file.name):
            found[parent(file.name), _other_words(file.name)].append(file)
        elif suffix_of(file.name) in table_files.SUFFIXES:
            found[file.name, ()].append(file)
    plain = [family for (_, words), family in found.items() if not words]
    if any(split_in_name(family[0].name) for family in plain):
        return plain
    return plain + [family for (_, words), family in found.items() if words and len(family) > 1]


def read(file: StoredFile, split: str | None = None) -> Iterator[Listed]:
    """`split` is what a `data.yaml` calls the list."""
    if not split and (split := split_in_name(file.name)) == "train" and "val" in file_name(file.name).lower():
        split = TRAIN_OR_VAL
    with located(file.name):
        rows = table_files.read_rows(file) if suffix_of(file.name) in table_files.SUFFIXES else []
        lines = read_lines(file) if split and not rows else []
    for row in rows:
        photo = row[table_files.first_of(table_files.PHOTO_COLUMNS, row)]
        if own := split_named(row.get(table_files.first_of(SPLIT_COLUMNS, row) or "split", "")) or split:
            others = [cell for column, cell in row.items() if cell != photo and column not in ("", *SPLIT_COLUMNS)]
            yield Listed(own, (posix(photo),), " ".join(others))
    for _, line in lines:
        first, *rest = _SEPARATOR.split(line, maxsplit=1)
        yield Listed(split or "", (posix(line.strip('"')), posix(first.strip('"'))), "".join(rest))


def _other_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in words_of(name) if not split_named(word) and word not in _LIST_WORDS)
