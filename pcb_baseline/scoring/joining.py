"""Files of predictions, put in the order of a dataset's crops or of each other."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pcb_baseline.scoring.file_ids import ids_of_paths
from pcb_precision.table import Column, Table
from pcb_precision.table_headers import Wanted
from pcb_precision.table_rows import (
    ID_ROLES,
    about,
    as_class,
    in_order_of,
    is_key,
    read_predictions,
    read_rows,
    refuse_repeats,
    with_predicted_classes,
)

if TYPE_CHECKING:
    from pcb_baseline.results.classified import DataSplit
    from pcb_boards.crop_sets import CropRow
    from pcb_boards.records import Source

logger = logging.getLogger(__name__)


def joined_table(
    path: Path, wanted: Wanted, source: Source, rows: list[CropRow], data: DataSplit, id_names: list[str]
) -> Table:
    """The file's predictions for `rows`, with the dataset's labels, photos and designs."""
    split = f"the {data['split']} split of {data['name']} (config {data['config']}, split seed {data['split_seed']})"
    actual = [row.label for row in rows]
    with about(path):
        table = read_rows(path, wanted)
        if by_file := not {row.crop_id for row in rows}.issuperset(table["crop_id"].values):
            table = _with_crop_ids(table, source, rows)
        table = in_order_of(table, "crop_id", [row.crop_id for row in rows], split)
        id_names = id_names or _order_of_ids(table, source, actual, by_file)
        table = with_predicted_classes(table, id_names)
    if "label" in table and (differing := _differing(table["label"], id_names, actual)):
        logger.warning(f"{path}: {differing:,} of its labels are not the dataset's, which are used instead.")
    known = ("label", "photo", "board", *(["shift"] if rows[0].shift else []))
    return table | {name: Column.of([getattr(row, name) for row in rows]) for name in known}


def _with_crop_ids(table: Table, source: Source, rows: list[CropRow]) -> Table:
    """A row may name its crop by a file: one that is called after the crop, or the picture that holds only it."""
    ids = {row.crop_id for row in rows}
    known = [(row.crop_id, row.crop_id) for row in rows] + [(row.sample.name, row.crop_id) for row in rows]
    # The pictures of other splits must not pass for their namesakes in this one.
    scored = {row.sample.name for row in rows}
    known += [(sample.name, sample.name) for sample in source.samples if sample.name not in scored]
    names = table["crop_id"]
    if "file" in table and all(map(str.isdecimal, names.values)):  # row numbers
        names = table["file"]
    paths = [name for name in names.values if name not in ids]
    id_of = dict(zip(paths, ids_of_paths(paths, known), strict=True))
    return table | {"crop_id": names.map(lambda name: id_of.get(name, name))}


def _order_of_ids(table: Table, source: Source, actual: list[str], by_file: bool) -> list[str]:
    """What the file's class ids stand for. Its labels may tell; how well its predictions would score never does."""
    ours = list(source.classes)
    orders = {"those of pcb_defects.load": ours}
    if source.label_order:
        orders["those of its label files"] = list(source.label_order)
    elif by_file:
        orders["sorted names, as ImageFolder gives"] = sorted(ours)
    predicted = _ids(table["prediction"], ours)
    if "label" in table and _ids(table["label"], ours):
        fitting = {whose: order for whose, order in orders.items() if not _differing(table["label"], order, actual)}
        if not fitting and predicted and _renames(table["label"], actual):
            pairs = sorted(set(zip(table["label"].tolist(), actual, strict=True)))
            meant = ", ".join(f"{text} for {name}" for text, name in pairs[:12])
            raise ValueError(f"its labels are ids in another order ({meant}); name ids 0, 1, ... with --labels")
        orders = fitting or orders
    named = {whose: [as_class(text, order) for text in predicted] for whose, order in orders.items()}
    possible = [whose for whose, names in named.items() if all(isinstance(name, str) for name in names)] or list(named)
    if any(named[whose] != named[possible[0]] for whose in possible):
        choices = ", or ".join(f"--labels {','.join(orders[whose])} for {whose}" for whose in possible)
        raise ValueError(f"its predictions are class ids, which {source.name} has in two orders; give {choices}")
    return orders[possible[0]]


def _ids(column: Column, classes: Sequence[str]) -> list[str]:
    """The cells that are class ids, and not the names of classes."""
    numbers = {text: as_class(text, ()) for text in column.values if text not in classes}
    return [text for text, number in numbers.items() if isinstance(number, int) and number >= 0]


def _differing(labels: Column, id_names: Sequence[str], actual: list[str]) -> int:
    theirs = labels.map(lambda text: as_class(text, id_names)).tolist()
    return sum(label != name for label, name in zip(theirs, actual, strict=True))


def _renames(labels: Column, actual: list[str]) -> bool:
    """Whether each of the file's labels stands for exactly one class."""
    return len(set(zip(labels.tolist(), actual, strict=True))) == len(labels.values) == len(set(actual))


def paired_tables(files: Sequence[tuple[Path, Wanted]], id_names: list[str]) -> list[Table]:
    """Each file's table. Several are matched by their ids or file names, or row by row if they have none."""
    paths, tables = [path for path, _ in files], []
    for path, wanted in files:
        with about(path):
            tables.append(read_predictions(path, wanted, id_names))
    tables[1:] = [
        _matched(tables[0], table, (paths[0], path)) for path, table in zip(paths[1:], tables[1:], strict=True)
    ]
    roles = ("crop_id", "photo", "board")
    shared = {role: table[role] for table in reversed(tables) for role in roles if role in table}
    return [table | shared for table in tables]


def _matched(a: Table, b: Table, paths: tuple[Path, Path]) -> Table:
    """The rows of `b` in the order of `a`."""
    if key := next((key for key in ID_ROLES if is_key(key, a, b)), None):
        with about(paths[0]):
            refuse_repeats(a, key)
        with about(paths[1]):
            if set(b[key].values) != set(a[key].values):
                ids = ids_of_paths(b[key].values, ((name, name) for name in a[key].values))
                b = b | {key: Column(ids, b[key].codes).map(str)}
            b = in_order_of(b, key, a[key].tolist(), paths[0].name)
    with about(*paths):
        if len(a["label"]) != len(b["label"]):
            raise ValueError(f"they are not about the same crops: {len(a['label']):,} and {len(b['label']):,} rows")
        for role in ("label", "photo"):
            if role in a and role in b and a[role].tolist() != b[role].tolist():
                hint = "" if key else "; if their rows are in another order, name the id column with --id-column"
                raise ValueError(f"they are not about the same crops: their {role}s differ{hint}")
    return b
