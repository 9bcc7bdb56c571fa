"""The results that `benchmark`, `evaluate` and `score` all give."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pcb_baseline.scoring.column import Column, Table, take_rows
from pcb_baseline.scoring.paper import paper_figures
from pcb_precision import CLASSES, canonical_name, classification_scores

if TYPE_CHECKING:
    from pcb_boards.crop_sets import CropRow
    from pcb_boards.records import Source

MAX_DESIGNS = 200
_MAX_MATRIX_CELLS = 10_000_000  # of all designs together


def describe_data(source: Source, config: str, split: str, split_seed: int, rows: Sequence[CropRow]) -> dict[str, Any]:
    """What a score was taken on. Two scores compare when their digests are equal."""
    from pcb_boards.crop_sets import rows_digest
    from pcb_boards.splits import seed_in_use

    return {
        "name": source.name,
        "kind": source.kind,
        "config": config,
        "split": split,
        "split_seed": seed_in_use(source, split_seed),
        "digest": rows_digest(rows),
        "crops": len(rows),
        "photos": len({row.photo for row in rows}),
    }


def summarize(
    predictions: Sequence[dict[str, Any]], labels: Sequence[str], data: dict[str, Any] | None
) -> dict[str, Any]:
    """Score rows that have predictions.csv's columns. `labels` are all of the dataset's classes."""
    return summarize_table(table_of(predictions), labels, data)


def table_of(predictions: Sequence[dict[str, Any]]) -> Table:
    table = {name: Column.of([row[name] for row in predictions]) for name in (predictions[0] if predictions else ())}
    if not table:
        raise ValueError("there are no predictions to score")
    return table | {name: table[name].map(_spelled) for name in ("label", "prediction")}


def _spelled(label: str | int) -> str | int:
    return canonical_name(label) if isinstance(label, str) else label


def summarize_table(table: Table, labels: Sequence[Any] | None, data: dict[str, Any] | None) -> dict[str, Any]:
    scores = _scores(table, labels)
    if not labels:
        labels = CLASSES if set(scores["labels"]) <= set(CLASSES) else scores["labels"]
    results = scores | {"data": data, "boards": _by_design(table, labels), "format_version": 1}
    if data and data["kind"] == "hripcb":
        results["paper"] = paper_figures(data, sum(scores["support"]))
    return results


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
