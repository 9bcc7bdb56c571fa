"""The results that `benchmark`, `evaluate` and `score` all give."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pcb_baseline.results.table import Table, table_of, take_rows
from pcb_boards.catalog import ENTRIES
from pcb_boards.catalog.entry import Published
from pcb_precision import CLASSES, classification_scores

if TYPE_CHECKING:
    pass

MAX_DESIGNS = 200
_MAX_MATRIX_CELLS = 10_000_000  # of all designs together


def summarize(
    predictions: Sequence[dict[str, Any]], labels: Sequence[str], data: dict[str, Any] | None
) -> dict[str, Any]:
    """Score rows that have predictions.csv's columns. `labels` are all of the dataset's classes."""
    return summarize_table(table_of(predictions), labels, data)


def summarize_table(table: Table, labels: Sequence[Any] | None, data: dict[str, Any] | None) -> dict[str, Any]:
    scores = _scores(table, labels)
    if not labels:
        labels = CLASSES if set(scores["labels"]) <= set(CLASSES) else scores["labels"]
    results = scores | {"data": data, "boards": _by_design(table, labels), "format_version": 1}
    if data and (published := ENTRIES[data["kind"]].published):
        results["paper"] = _beside_paper(published, data, sum(scores["support"]))
    return results


def _beside_paper(published: Published, data: dict[str, Any], crops: int) -> dict[str, Any]:
    """The paper's figures, to stand beside a score over `crops` crops. `caveat` is None if they compare."""
    if data["config"] != "paper":
        difference = "it tests on the designs that it trains on, and this score is on unseen designs"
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


def _scores(table: Table, labels: Sequence[Any] | None) -> dict[str, Any]:
    photos = table["photo"].codes if "photo" in table else None
    return classification_scores(table["prediction"].tolist(), table["label"].tolist(), labels=labels, photos=photos)


def _by_design(table: Table, labels: Sequence[Any]) -> dict[str, Any]:
    designs = sorted(filter(None, table["board"].values)) if "board" in table else []
    if len(designs) > min(MAX_DESIGNS, _MAX_MATRIX_CELLS // len(labels) ** 2):
        print(
            f"No scores by design: {len(designs):,} designs of {len(labels):,} classes are too many.", file=sys.stderr
        )
        return {}
    # A small design may have only predictions that are no class. That is a score of 0, not a foreign vocabulary.
    known = {*labels, *table["label"].values}
    needed: Table = {name: table[name] for name in ("label", "photo") if name in table}
    needed["prediction"] = table["prediction"].map(lambda name: name if name in known else "unknown")
    return {
        design: _scores(take_rows(needed, np.flatnonzero(table["board"].equals(design))), labels) for design in designs
    }
