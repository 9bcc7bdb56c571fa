"""Files of predictions, put in the order of a dataset's crops or of each other."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcb_baseline.results.table import Column, Table
from pcb_baseline.scoring.headers import Wanted
from pcb_baseline.scoring.predictions import about, as_class, in_order_of, read_predictions, refuse_repeats

if TYPE_CHECKING:
    from pcb_boards.crop_sets import CropRow


def joined_table(path: Path, wanted: Wanted, id_names: list[str], rows: list[CropRow], data: dict[str, Any]) -> Table:
    split = f"the {data['split']} split of {data['name']} (config {data['config']}, split seed {data['split_seed']})"
    with about(path):
        table = in_order_of(read_predictions(path, wanted, id_names), "crop_id", [row.crop_id for row in rows], split)
    if "label" in table:
        theirs = table["label"].map(lambda text: as_class(text, id_names)).tolist()
        if differing := sum(label != row.label for label, row in zip(theirs, rows, strict=True)):
            print(
                f"{path}: {differing:,} of its labels are not the dataset's, which are used instead. "
                "If its class ids are in another order, give --labels.",
                file=sys.stderr,
            )
    return table | {name: Column.of([getattr(row, name) for row in rows]) for name in ("label", "photo", "board")}


def paired_tables(paths: list[Path], wanted: Wanted, id_names: list[str]) -> list[Table]:
    """Each file's table. Two are matched by their ids, or row by row if they have none."""
    tables = []
    for path in paths:
        with about(path):
            tables.append(read_predictions(path, wanted, id_names))
    if len(tables) == 1:
        return tables
    a, b = tables
    if key := next((key for key in ("crop_id", "id") if key in a and key in b), None):
        with about(paths[0]):
            refuse_repeats(a, key)
        with about(paths[1]):
            b = in_order_of(b, key, a[key].tolist(), paths[0].name)
    with about(*paths):
        if len(a["label"]) != len(b["label"]):
            raise ValueError(f"they are not about the same crops: {len(a['label']):,} and {len(b['label']):,} rows")
        for role in ("label", "photo"):
            if role in a and role in b and a[role].tolist() != b[role].tolist():
                hint = "" if key else "; if their rows are in another order, name the id column with --id-column"
                raise ValueError(f"they are not about the same crops: their {role}s differ{hint}")
    shared = {role: table[role] for table in (b, a) for role in ("crop_id", "photo", "board") if role in table}
    return [a | shared, b | shared]
