"""`benchmark` runs, which several topics share. They are kept in out/benchmarks; delete it to train afresh."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from pcb_baseline.classifier.settings import DEFAULT_MODEL
from pcb_baseline.classifier.split_predictions import classify_split, cut_split
from pcb_baseline.results.classified import Scores
from pcb_baseline.results.data_split import ClassifiedSplit
from pcb_boards.records import Source
from pcb_boards.sources import open_source
from pcb_boards.splits import split_samples

SEEDS = (0, 1, 2)
SHOTS = 10
RUNS = Path("out/benchmarks")
COMMAND = [sys.executable, "-m", "pcb_baseline.cli"]


def run(
    data: Path, source: str, config: str = "paper", seed: int = 0, model: str = DEFAULT_MODEL, shots: int | None = None
) -> Path:
    """The folder of a run without the inspection's refiner."""
    out = RUNS / f"{Path(source).name}-{config}-{seed}"
    arguments = ["--config", config, "--seed", seed, "--no-inspector"]
    for option, value, default in (("model", model, DEFAULT_MODEL), ("shots", shots, None)):
        if value != default:
            out = out.with_name(f"{out.name}-{option}-{str(value).replace('/', '-')}")
            arguments += [f"--{option}", value]
    if not out.exists():
        subprocess.run([*COMMAND, *map(str, ["benchmark", data / source, "--out", out, *arguments])], check=True)
    return out


def trained(data: Path, source: str, config: str = "paper", seed: int = 0) -> Path:
    """The default model with its refiner, as `train` gives it."""
    model = RUNS / f"{source}-{config}-inspector-{seed}"
    if not model.exists():
        from pcb_baseline.tasks.inspecting.train_refiner import train_refiner
        from pcb_baseline.torch_backend.devices import choose_device

        stage = model.with_suffix(".partial")
        shutil.copytree(run(data, source, config, seed) / "model", stage, dirs_exist_ok=True)
        boards = open_source(data / source)
        train_refiner(boards, split_samples(boards, config, 0), stage, seed, choose_device())
        stage.rename(model)
    return model


def results(folder: Path) -> Scores:
    return json.loads((folder / "results.json").read_bytes())


def classified(model: Path, source: Source, split: str) -> ClassifiedSplit:
    return classify_split(model, cut_split(source, "paper", split, 0))
