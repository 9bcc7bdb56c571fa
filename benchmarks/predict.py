"""From PNG files of rebuilt HRIPCB's test crops to labels, against the same model in a transformers `pipeline`.

Both run on the CPU's cores, open the model and read the files. `pipeline` runs in the fastest of three batch sizes.
Each time is the best of three runs.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from PIL import Image
from transformers import pipeline

import pcb_baseline
from benchmarks import models
from benchmarks.harness import Row, best_time, duration, speed_row
from pcb_boards.crop_sets import cut_crops, plan_crops
from pcb_boards.sources import open_source
from pcb_precision import classification_scores

_REPEATS, _COPIES = 3, 20
_BATCH_SIZES = (32, 128, 512)
_PEER = "the same model in `pipeline`"
_PEER_SCRIPT = """
import glob, os, sys
from transformers import pipeline
model, batch_size, *paths = sys.argv[1:]
files = [file for path in paths for file in (sorted(glob.glob(path + "/*")) if os.path.isdir(path) else [path])]
answers = pipeline("image-classification", model, device="cpu")(files, batch_size=int(batch_size), top_k=1)
print(*(f"{file} {best['label']} {best['score']:.3f}" for file, (best,) in zip(files, answers)), sep="\\n")
"""


def measure(data: Path) -> list[Row]:
    model = models.trained(data, "hripcb-rebuilt")
    rows = plan_crops(open_source(data / "hripcb-rebuilt"))["test"]
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{number:05}.png" for number in range(len(rows))]
        for file, pixels in zip(files, cut_crops(rows), strict=True):
            Image.fromarray(pixels).save(file)

        def ours() -> list[str]:
            return [answer["label"] for answer in pcb_baseline.predict(model, files)]

        def peer(batch_size: int) -> list[str]:
            classify = pipeline("image-classification", str(model), device="cpu")
            return [best["label"] for (best,) in classify(files, batch_size=batch_size, top_k=1)]

        def commands(work: str, *paths: str) -> Row:
            our_time = _process_time(*models.COMMAND, "predict", model, *paths)
            peer_time = _process_time(sys.executable, "-c", _PEER_SCRIPT, model, batch_size, *paths)
            return speed_row(f"`pcb-defects predict`, {work}, with start-up", our_time, f"a script, {_PEER}", peer_time)

        peer_time, batch_size = min((best_time(partial(peer, size), _REPEATS), size) for size in _BATCH_SIZES)
        our_rate, peer_rate = (
            classification_scores(labels, [row.label for row in rows])["average_precision_rate"]
            for labels in (ours(), peer(batch_size))
        )
        return [
            speed_row(f"`pcb_baseline.predict`, {len(files):,} files", best_time(ours, _REPEATS), _PEER, peer_time),
            Row("AP_c of those labels", f"{our_rate:.2f}", f"{_PEER}: {peer_rate:.2f}"),
            commands(f"{_COPIES * len(files):,} files", *[folder] * _COPIES),
            commands("one file", files[0]),
            Row("`pcb-defects --help`", duration(_process_time(*models.COMMAND, "--help"))),
        ]


def _process_time(*command: object) -> float:
    return best_time(lambda: subprocess.run(list(map(str, command)), check=True, capture_output=True), _REPEATS)
