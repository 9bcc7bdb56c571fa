"""`pcb-defects score` as a whole command, against a script with pandas and scikit-learn. Each is the best of 3 runs."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, best_time, speed_row
from pcb_precision import CLASSES

# The usual script. It gives less: no interval, no scores by design, and no check for repeated rows.
PEER = """
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
path, COLUMNS = {path!r}, ["label", "prediction"]
table = pd.{read}
print(100 * balanced_accuracy_score(table.label, table.prediction))
"""
FORMATS = {
    "CSV": (lambda table, path: table.to_csv(path, index=False), "read_csv(path, usecols=COLUMNS)"),
    "Parquet": (lambda table, path: table.to_parquet(path), "read_parquet(path, columns=COLUMNS)"),
    "JSON Lines": (
        lambda table, path: table.to_json(path, orient="records", lines=True),
        "read_json(path, lines=True, engine='pyarrow')",
    ),
}


def measure(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "predictions")
        million = _predictions(1_000_000)
        return [_race(path, million[:1000], "CSV"), *(_race(path, million, name) for name in FORMATS)]


def _race(path: str, table: pd.DataFrame, format_name: str) -> Row:
    write, read = FORMATS[format_name]
    write(table, path)
    ours, peer = _time("-m", "pcb_baseline.cli", "score", path), _time("-c", PEER.format(path=path, read=read))
    intervals = f"with intervals over {table.photo.nunique():,} photos and {table.board.nunique()} designs"
    work = f"`score`, {len(table):,} random rows of {format_name}, {intervals}"
    return speed_row(work, ours, "pandas and scikit-learn, AP_c alone", peer)


def _predictions(size: int) -> pd.DataFrame:
    random, photos = np.random.default_rng(0), np.arange(size) // 8
    labels = np.array(CLASSES)[photos // 10 % len(CLASSES)]
    return pd.DataFrame(
        {
            "crop_id": [f"photo{photo}_d{row % 8}" for row, photo in enumerate(photos.tolist())],
            "photo": [f"photo{photo}" for photo in photos.tolist()],
            "board": [f"board{photo % 10}" for photo in photos.tolist()],
            "label": labels,
            "prediction": np.where(random.random(size) < 0.95, labels, random.choice(CLASSES, size)),
            "confidence": random.random(size).round(4),
        }
    )


def _time(*arguments: str) -> float:
    return best_time(lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), 3)
