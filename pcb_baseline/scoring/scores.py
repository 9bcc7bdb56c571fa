"""The results that `benchmark`, `evaluate` and `score` all give."""

import logging
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

import pcb_precision
from pcb_baseline.results.classified import DataSplit, PaperFigures, Scores
from pcb_baseline.results.data_split import ClassifiedSplit
from pcb_baseline.results.storing import FORMAT_VERSION
from pcb_boards.catalog import ENTRIES
from pcb_boards.catalog.entry import Published
from pcb_precision import CLASSES, classification_scores
from pcb_precision.result_types import ClassScores
from pcb_precision.table import Table, table_of, take_rows
from pcb_precision.table_rows import Metric, score_table

_log = logging.getLogger(__name__)

MAX_DESIGNS = 200
_MAX_MATRIX_CELLS = 10_000_000  # of all designs together


@cache
def loaded_metric() -> Metric:
    """The metric as users load it. Importing `evaluate` takes seconds, so quick commands call the plain function."""
    import evaluate

    return evaluate.load(pcb_precision.PATH).compute


def summarize_split(classified: ClassifiedSplit, metric: Metric = classification_scores) -> Scores:
    split = classified.split
    results = summarize(classified.predictions, split.source.classes, split.describe(), metric)
    results["overlap"], results["missing_classes"] = classified.overlap, classified.missing_classes
    return results


def summarize(
    predictions: Sequence[Mapping[str, Any]],
    labels: Sequence[str],
    data: DataSplit | None,
    metric: Metric = classification_scores,
) -> Scores:
    """Score rows that have predictions.csv's columns. `labels` are all of the dataset's classes."""
    return summarize_table(table_of(predictions), labels, data, metric)


def summarize_table(
    table: Table, labels: Sequence[Any] | None, data: DataSplit | None, metric: Metric = classification_scores
) -> Scores:
    scores = score_table(table, labels, metric)
    if not labels:
        labels = CLASSES if set(scores["labels"]) <= set(CLASSES) else scores["labels"]
    results: Scores = {
        **scores,
        "data": data,
        "boards": _by_design(table, labels, metric),
        "format_version": FORMAT_VERSION,
    }
    if "shift" in table:
        results["shifts"] = _by_group(table, "shift", table["shift"].values, labels, metric)
    if data and (published := ENTRIES[data["kind"]].published):
        results["paper"] = _beside_paper(published, data, sum(scores["support"]))
    return results


def _beside_paper(published: Published, data: DataSplit, crops: int) -> PaperFigures:
    """The paper's figures, to stand beside a score over `crops` crops. `caveat` is None if they compare."""
    if data["config"] == "shifted":
        difference = "it tests on the photos as they were taken"
    elif data["config"] != "paper":
        difference = f"it splits by photo, and the config {data['config']} splits by design"
    elif data["split"] != "test":
        difference = f"its figures are for the test split, and this score is for {data['split']!r}"
    elif crops != published.test_crops:
        difference = (
            f"it tests on {published.test_crops:,} crops of the complete dataset, and this score is on {crops:,}"
        )
    else:
        difference = None
    return {
        "average_precision_rate": published.average_precision_rate,
        "classification_precision_rate": list(published.precision_rates.values()),
        "labels": list(published.precision_rates),
        "caveat": difference and f"Not comparable with the paper: {difference}.",
    }


def _by_design(table: Table, labels: Sequence[Any], metric: Metric) -> dict[str, ClassScores]:
    designs = sorted(filter(None, table["board"].values)) if "board" in table else []
    if len(designs) > min(MAX_DESIGNS, _MAX_MATRIX_CELLS // len(labels) ** 2):
        _log.warning(f"No scores by design: {len(designs):,} designs of {len(labels):,} classes are too many.")
        return {}
    return _by_group(table, "board", designs, labels, metric)


def _by_group(
    table: Table, column: str, groups: Sequence[str], labels: Sequence[Any], metric: Metric
) -> dict[str, ClassScores]:
    # A small group may have only predictions that are no class. That is a score of 0, not a foreign vocabulary.
    known = {*labels, *table["label"].values}
    needed: Table = {name: table[name] for name in ("label", "photo") if name in table}
    needed["prediction"] = table["prediction"].map(lambda name: name if name in known else "unknown")
    return {
        group: score_table(take_rows(needed, np.flatnonzero(table[column].equals(group))), labels, metric)
        for group in groups
    }
