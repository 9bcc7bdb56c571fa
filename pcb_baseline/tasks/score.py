"""`score`: AP_c from anyone's table of predictions, checked against a dataset if one is named."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from pcb_baseline.results.data_split import describe_data
from pcb_baseline.results.storing import FORMAT_VERSION
from pcb_baseline.results.table import Table
from pcb_baseline.scoring.headers import Wanted
from pcb_baseline.scoring.joining import joined_table, paired_tables
from pcb_baseline.scoring.predictions import about
from pcb_baseline.scoring.scores import summarize_table
from pcb_precision import canonical_name, compare

if TYPE_CHECKING:
    import numpy as np

    from pcb_baseline.results.classified import Comparison, Scores
    from pcb_boards.crop_sets import CropRow
    from pcb_boards.records import SourceArguments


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
    **source_options: Unpack[SourceArguments],
) -> Scores | Comparison:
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
    id_names = [canonical_name(name) for name in labels or ()]
    wanted = Wanted(
        required=("prediction", "crop_id" if source else "label"),
        named={role: name for role, name in named.items() if name},
        unread=() if report else ("confidence",),
        classes=tuple(id_names),
    )

    if source:
        from pcb_boards.crop_sets import split_rows
        from pcb_boards.records import SourceOptions
        from pcb_boards.sources import open_source

        opened = open_source(source, SourceOptions(**source_options))
        rows = split_rows(opened, config, split, split_seed)
        classes, data = list(opened.classes), describe_data(opened, config, split, split_seed, rows)
        wanted = replace(wanted, classes=wanted.classes or opened.classes)
        tables = [joined_table(path, wanted, opened, rows, data, id_names) for path in paths]
    else:
        rows, classes, data = [], list(filter(None, id_names)), None
        tables = paired_tables(paths, wanted, id_names)

    each = []
    for path, table in zip(paths, tables, strict=True):
        with about(path):
            each.append(summarize_table(table, classes or None, data))
        each[-1]["file"] = path.name
    results = _comparison(tables, each, classes) if file_b else each[0]
    if report:
        _write_report(report, results, tables, rows)
    return results


def _comparison(tables: list[Table], each: list[Scores], classes: list[str]) -> Comparison:
    a, b = tables
    photos = a["photo"].codes if "photo" in a else None
    paired = compare(
        a["prediction"].tolist(), b["prediction"].tolist(), a["label"].tolist(), labels=classes or None, photos=photos
    )
    return {**paired, "a": each[0], "b": each[1], "data": each[0]["data"], "format_version": FORMAT_VERSION}


def _write_report(path: str | Path, results: Scores | Comparison, tables: list[Table], rows: list[CropRow]) -> None:
    from pcb_baseline.report.scores_page import write_tables_report

    def cut(places: list[int]) -> np.ndarray:
        from pcb_boards.crop_sets import cut_crops

        return cut_crops([rows[place] for place in places])

    write_tables_report(path, results, tables, cut if rows else None)
