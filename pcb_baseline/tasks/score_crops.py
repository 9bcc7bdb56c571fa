"""`score` for classifiers: AP_c from tables of predictions and from `benchmark` folders."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pcb_baseline.results.data_split import describe_data
from pcb_baseline.results.storing import FORMAT_VERSION
from pcb_baseline.scoring.joining import joined_table, paired_tables
from pcb_baseline.scoring.scores import summarize_table
from pcb_precision import compare
from pcb_precision.classification import photo_table
from pcb_precision.table import Table
from pcb_precision.table_headers import Wanted
from pcb_precision.table_rows import about

if TYPE_CHECKING:
    import numpy as np

    from pcb_baseline.results.classified import Comparison, DataSplit, Scores
    from pcb_baseline.results.ranked import Ranking
    from pcb_baseline.scoring.run_files import Run
    from pcb_baseline.tasks.score_request import ScoreRequest
    from pcb_boards.crop_sets import CropRow


def score_classifiers(request: ScoreRequest, figure: str | Path | None) -> Scores | Comparison | Ranking:
    runs = request.runs
    tables, rows, classes, data = _read(request)
    each = []
    for run, table in zip(runs, tables, strict=True):
        with about(run.path):
            scores = summarize_table(table, classes or None, data)
            each.append(_with_stored(scores, run.stored) if run.stored else scores)
        each[-1]["file"] = run.name
    if request.is_many or request.table:
        request.write_ranking(ranking := _ranking(runs, tables, each, classes))
        if request.is_many:
            return ranking
    results = _comparison(tables, each, classes) if len(runs) == 2 else each[0]
    if figure:
        from pcb_baseline.report.confusion_figure import write_confusion_figure

        write_confusion_figure(figure, each[0])
    if request.report:
        _write_report(request.report, results, tables, rows, request.settings)
    return results


def _read(request: ScoreRequest) -> tuple[list[Table], list[CropRow], list[str], DataSplit | None]:
    """Each run's table, all in one order; the dataset's rows, if there is a source; the classes; the data."""
    runs, id_names = request.runs, request.id_names
    wanted = Wanted(
        required=("prediction", "crop_id" if request.source else "label"),
        unread=() if request.report else ("confidence",),
        classes=tuple(id_names),
    )
    files = [(run.path, wanted if run.stored else replace(wanted, named=request.columns)) for run in runs]
    stored = [(str(run.given), run.stored["data"]) for run in runs if run.stored and run.stored["data"]]
    if not request.source:
        _refuse_mixed(stored)
        return paired_tables(files, id_names), [], list(filter(None, id_names)), stored[0][1] if stored else None

    from pcb_boards.crop_sets import split_rows

    source = request.open_source()
    rows = split_rows(source, request.config, request.split, request.split_seed)
    data = describe_data(source, request.config, request.split, request.split_seed, rows)
    _refuse_mixed([("--source", data), *stored])
    classes = wanted.classes or source.classes
    tables = [joined_table(path, replace(own, classes=classes), source, rows, data, id_names) for path, own in files]
    return tables, rows, list(source.classes), data


def _refuse_mixed(splits: Sequence[tuple[str, DataSplit]]) -> None:
    first_of = {data["digest"]: (name, data) for name, data in reversed(splits)}
    if len(first_of) > 1:
        from pcb_baseline.results.wording import data_line

        lines = [f"\n  {name}: {data_line(data)}" for name, data in first_of.values()]
        raise ValueError("these are not on the same crops, so their scores do not compare:" + "".join(sorted(lines)))


def _with_stored(scores: Scores, stored: Scores) -> Scores:
    """With what only the benchmark knew: the model, its training, and the classes that the split lacks."""
    counted = scores["average_precision_rate"], sum(scores["support"])
    if abs(counted[0] - stored["average_precision_rate"]) > 1e-6 or counted[1] != sum(stored["support"]):
        raise ValueError("it no longer gives the score in results.json; to score it as it is, copy it elsewhere")
    return stored | scores | {"coverage": stored["coverage"]}


def _ranking(runs: list[Run], tables: list[Table], each: list[Scores], classes: list[str]) -> Ranking:
    from pcb_baseline.results.wording import caveats
    from pcb_baseline.scoring.standings import rank_runs

    shifted = [
        scores.get("shifted") if scores["data"] and scores["data"]["config"] != "shifted" else None for scores in each
    ]
    _refuse_mixed([(run.name, own["data"]) for run, own in zip(runs, shifted, strict=True) if own and own["data"]])
    labels, photos = tables[0]["label"].tolist(), tables[0]["photo"].codes if "photo" in tables[0] else None
    return rank_runs(
        runs,
        each,
        "AP_c",
        [photo_table(table["prediction"].tolist(), labels, labels=classes or None, photos=photos) for table in tables],
        intervals=[scores["interval"] for scores in each],
        beside=[{"shifted": own["average_precision_rate"]} if own else {} for own in shifted],
        caveats=list(map(caveats, each)),
    )


def _comparison(tables: list[Table], each: list[Scores], classes: list[str]) -> Comparison:
    a, b = tables
    photos = a["photo"].codes if "photo" in a else None
    paired = compare(
        a["prediction"].tolist(), b["prediction"].tolist(), a["label"].tolist(), labels=classes or None, photos=photos
    )
    return {**paired, "a": each[0], "b": each[1], "data": each[0]["data"], "format_version": FORMAT_VERSION}


def _write_report(
    path: str | Path,
    results: Scores | Comparison,
    tables: list[Table],
    rows: list[CropRow],
    settings: dict[str, object],
) -> None:
    from pcb_baseline.report.scores_page import write_tables_report

    def cut(places: list[int]) -> np.ndarray:
        from pcb_boards.crop_sets import cut_crops

        return cut_crops([rows[place] for place in places])

    write_tables_report(path, results, tables, cut if rows else None, settings)
