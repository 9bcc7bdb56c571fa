"""From PNG files of rebuilt HRIPCB's test crops to labels, against `pipeline` with resnet-18 at 224 in batches of 32.

Times are for 1,000 crops. Ours include opening the model; the peer's model is already open. Best of several runs.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from transformers import pipeline

import pcb_baseline
from benchmarks import models
from benchmarks.harness import Row, best_time, speed_row
from pcb_boards.crop_sets import cut_crops, plan_crops
from pcb_boards.sources import open_source
from pcb_precision import classification_scores

_PEER_CROPS, _COPIES = 256, 20


def measure(data: Path) -> list[Row]:
    model = models.trained(data, "hripcb-rebuilt")
    rows = plan_crops(open_source(data / "hripcb-rebuilt"))["test"]
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{number:05}.png" for number in range(len(rows))]
        for file, pixels in zip(files, cut_crops(rows), strict=True):
            Image.fromarray(pixels).save(file)
        resnet = pipeline("image-classification", "microsoft/resnet-18")
        peer = best_time(lambda: resnet(files[:_PEER_CROPS], batch_size=32), 2) * 1000 / _PEER_CROPS
        python = best_time(lambda: pcb_baseline.predict(model, folder)) * 1000 / len(files)
        many = _command_time("predict", model, *[folder] * _COPIES) * 1000 / (_COPIES * len(files))
        one = _command_time("predict", model, files[0])
        in_torch = [answer[0]["label"] for answer in pipeline("image-classification", str(model))(files, batch_size=32)]
        answers = [answer["label"] for answer in pcb_baseline.predict(model, folder)]
    ours, stock = (
        classification_scores(labels, [row.label for row in rows])["average_precision_rate"]
        for labels in (answers, in_torch)
    )
    importing = best_time(lambda: subprocess.run([sys.executable, "-c", "import evaluate"], check=True), 3)
    return [
        speed_row(f"`pcb_baseline.predict`, {len(files):,} files", python, "`pipeline`", peer, 100),
        speed_row(
            f"`pcb-defects predict`, {_COPIES * len(files):,} files, with start-up", many, "`pipeline`", peer, 100
        ),
        Row(
            "AP_c of `predict`",
            f"{ours:.2f}",
            f"the same model in `pipeline`: {stock:.2f}",
            "within 0.1",
            stock - ours <= 0.1,
        ),
        speed_row("`pcb-defects predict`, one file, whole command", one, "`import evaluate`", importing, 2),
        speed_row("`pcb-defects --help`", _command_time("--help"), "`import evaluate`", importing, 10),
    ]


def _command_time(*arguments: object) -> float:
    return best_time(
        lambda: subprocess.run([*models.COMMAND, *map(str, arguments)], check=True, capture_output=True), 3
    )
