"""How results are stored: as JSON that carries its `format_version`, and predictions as CSV."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pcb_baseline.results.spreadsheets import check_csv, write_csv

if TYPE_CHECKING:
    from pcb_baseline.results.classified import Prediction

FORMAT_VERSION = 1  # of results, a model's record and its ONNX metadata. A new key does not raise it
SHIFTED_PREDICTIONS = "predictions-shifted.csv"  # in a benchmark's folder
_PREDICTION_COLUMNS = ("crop_id", "photo", "board", "label", "prediction", "confidence")


def as_json(results: object) -> str:
    """The one form of `--json` and of stored files."""
    return json.dumps(results, indent=2, allow_nan=False)


def write_results(path: Path, results: Mapping[str, object]) -> None:
    """Into a staged folder, which is what makes it appear whole."""
    path.write_text(as_json(results) + "\n")


def check_predictions(path: str | Path, *, shifted: bool = False) -> None:
    """Refuse a path that `write_predictions` would refuse, before the work that would fill it."""
    check_csv(path, _columns(shifted))


def write_predictions(path: str | Path, predictions: Sequence[Prediction]) -> None:
    columns = _columns(any("shift" in line for line in predictions[:1]))
    write_csv(path, columns, (list(line.values()) for line in predictions))


def _columns(shifted: bool) -> tuple[str, ...]:
    return (*_PREDICTION_COLUMNS, "shift") if shifted else _PREDICTION_COLUMNS
