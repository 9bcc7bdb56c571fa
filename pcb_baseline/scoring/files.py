"""`score`: AP_c from anyone's table of predictions, checked against a dataset if one is named."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcb_baseline.scoring.column import Column, Table
from pcb_baseline.scoring.headers import Wanted
from pcb_baseline.scoring.predictions import about, as_class, in_order_of, read_predictions, refuse_repeats
from pcb_baseline.scoring.results import describe_data, summarize_table
from pcb_precision import canonical_name, compare

if TYPE_CHECKING:
    from pcb_boards.crop_sets import CropRow
    from pcb_boards.records import Source


def score(
    file: str | Path,
    file_b: str | Path | None = None,
    *,
    source: str | Path | None = None,
    config: str = "paper",
    split: str = "test",
    split_seed: int = 0,
    label_column: str | None = None,
    prediction_column: str | None = None,
    id_column: str | None = None,
    photo_column: str | None = None,
    labels: Sequence[str] | None = None,
    report: str | Path | None = None,
    **source_options: Any,
) -> dict[str, Any]:
    """Score a file of predictions, or compare two.

    With `source`, rows are joined to its split on `crop_id`, and the labels are the dataset's. `labels` names the
    file's class ids, in order. Two files give `difference` (A minus B), its `interval`, and results `a` and `b`.
    """
    paths = [Path(name).expanduser() for name in (file, file_b) if name is not None]
    for path in paths:
        if path.is_dir() or not path.exists():
            raise ValueError(f"{path} is not a file")
    if source is None and ((config, split, split_seed) != ("paper", "test", 0) or any(source_options.values())):
        raise ValueError("--config, --split, --split-seed and the options for your own boards need --source")
    if report:
        from pcb_baseline.report import check_report

        check_report(report)
    named = {"label": label_column, "prediction": prediction_column, "crop_id": id_column, "photo": photo_column}
    wanted = Wanted(
        required=("prediction", "crop_id" if source else "label"),
        named={role: name for role, name in named.items() if name},
        unread=() if report else ("confidence",),
    )
    id_names = [canonical_name(name) for name in labels or ()]

    if source:
        from pcb_boards.records import SourceOptions
        from pcb_boards.sources import open_source

        opened = open_source(source, SourceOptions(**source_options))
        rows = split_rows(opened, config, split, split_seed)
        classes, data = list(opened.classes), describe_data(opened, config, split, split_seed, rows)
        tables = [_joined(path, wanted, id_names or classes, rows, data) for path in paths]
    else:
        rows, classes, data = [], id_names, None
        tables = _paired(paths, wanted, id_names)

    each = []
    for path, table in zip(paths, tables, strict=True):
        with about(path):
            each.append(summarize_table(table, classes or None, data) | {"file": path.name})
    results = _comparison(tables, each, classes) if file_b else each[0]
    if report:
        _write_report(report, results, tables, rows)
    return results


def split_rows(source: Source, config: str, split: str, split_seed: int) -> list[CropRow]:
    """A split's rows, or those of "all". The config `unseen-boards` pools the test splits of all folds."""
    from pcb_boards.crop_sets import plan_crops
    from pcb_boards.splits import FOLD_CONFIGS, why_unavailable

    if config == "unseen-boards":
        if split != "test":
            raise ValueError(f"only the test splits of unseen-boards can be pooled; for {split}, name one fold")
        folds = [FOLD_CONFIGS[0], *(fold for fold in FOLD_CONFIGS[1:] if not why_unavailable(source, fold))]
        return [row for fold in folds for row in split_rows(source, fold, split, split_seed)]
    if config == "boards":
        raise ValueError("the config boards has whole photos, not crops; choose paper or unseen-boards")
    plan = plan_crops(source, config, split_seed)
    if split == "all":
        return [row for rows in plan.values() for row in rows]
    if split not in plan:
        raise ValueError(f"{source.name} has no {split} split in the config {config}; it has {', '.join(plan)}")
    return plan[split]


def _joined(path: Path, wanted: Wanted, id_names: list[str], rows: list[CropRow], data: dict[str, Any]) -> Table:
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


def _paired(paths: list[Path], wanted: Wanted, id_names: list[str]) -> list[Table]:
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


def _comparison(tables: list[Table], each: list[dict[str, Any]], classes: list[str]) -> dict[str, Any]:
    a, b = tables
    photos = a["photo"].codes if "photo" in a else None
    paired = compare(
        a["prediction"].tolist(), b["prediction"].tolist(), a["label"].tolist(), labels=classes or None, photos=photos
    )
    return paired | {"a": each[0], "b": each[1], "data": each[0]["data"], "format_version": 1}


def _write_report(path: str | Path, results: dict[str, Any], tables: list[Table], rows: list[CropRow]) -> None:
    from pcb_baseline.report.scores import write_tables_report

    def cut(places: list[int]) -> Any:
        from pcb_boards.crop_sets import cut_crops

        return cut_crops([rows[place] for place in places])

    write_tables_report(path, results, tables, cut if rows else None)
