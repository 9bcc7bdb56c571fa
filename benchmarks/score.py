"""`pcb-defects score` as a whole command: against importing `evaluate`, and against pandas with scikit-learn."""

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
path = {path!r}
table = pd.{read}
print(100 * balanced_accuracy_score(table.label, table.prediction))
"""
FORMATS = {
    "CSV": (lambda table, path: table.to_csv(path, index=False), "read_csv(path)"),
    "Parquet": (lambda table, path: table.to_parquet(path), "read_parquet(path)"),
    "JSON Lines": (
        lambda table, path: table.to_json(path, orient="records", lines=True),
        "read_json(path, lines=True)",
    ),
}


def measure(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "predictions")
        score = ("-m", "pcb_baseline.cli", "score", path)
        _predictions(1_000).to_csv(path, index=False)
        ours, peer = _time(*score, repeats=5), _time("-c", "import evaluate", repeats=2)
        rows = [speed_row("`score`, 1,000 random rows of CSV", ours, '`python -c "import evaluate"`', peer, 4)]
        million = _predictions(1_000_000)
        for name, (write, read) in FORMATS.items():
            write(million, path)
            ours, peer = _time(*score, repeats=2), _time("-c", PEER.format(path=path, read=read), repeats=1)
            work = f"`score`, 1,000,000 random rows of {name}, with intervals over 125,000 photos and 10 designs"
            rows.append(speed_row(work, ours, "pandas and scikit-learn, AP_c alone", peer, 2))
    return rows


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


def _time(*arguments: str, repeats: int) -> float:
    return best_time(lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), repeats)
