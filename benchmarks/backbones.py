"""Our two models and two Hub backbones on rebuilt HRIPCB, as `pcb-defects score FOLDERS --table` ranks them.

Each trains with its default recipe, on all of `paper` and on 10 shots, and is tested on `paper` and `shifted`. The
backbones are among the cheapest on a CPU; the one from timm needs `pip install timm`.
"""

import subprocess
import tempfile
from pathlib import Path

from benchmarks import models
from pcb_baseline.classifier.settings import DEFAULT_MODEL, SCRATCH_MODEL

_OTHERS = (SCRATCH_MODEL, "microsoft/resnet-18", "timm/mobilenetv3_small_100.lamb_in1k")


def measure(data: Path) -> str:
    trainings = [(DEFAULT_MODEL, seed) for seed in models.SEEDS] + [(model, 0) for model in _OTHERS]
    runs = [
        models.run(data, "hripcb-rebuilt", seed=seed, model=model, shots=shots)
        for shots in (None, models.SHOTS)
        for model, seed in trainings
    ]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.md")
        subprocess.run([*models.COMMAND, "score", *map(str, runs), "--table", str(table)], check=True)
        return table.read_text("utf-8").partition("<!--")[0].strip()  # without the line that guards the file
