"""How results are stored: as JSON that carries its `format_version`, and predictions as CSV."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pcb_baseline.results.spreadsheets import write_csv

if TYPE_CHECKING:
    from pcb_baseline.results.classified import Prediction

FORMAT_VERSION = 1  # of results, a model's record and its ONNX metadata. A new key does not raise it


def as_json(results: object) -> str:
    """The one form of `--json` and of stored files."""
    return json.dumps(results, indent=2, allow_nan=False)


def write_results(path: Path, results: Mapping[str, object]) -> None:
    """Into a staged folder, which is what makes it appear whole."""
    path.write_text(as_json(results) + "\n")


def write_predictions(path: str | Path, predictions: Sequence[Prediction]) -> None:
    write_csv(path, list(predictions[0]), (list(line.values()) for line in predictions))
