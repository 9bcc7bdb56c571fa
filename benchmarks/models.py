"""Default `benchmark` runs, which several topics share. They are kept in out/benchmarks; delete it to train afresh."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from pcb_baseline.classifier.split_predictions import classify_split, cut_split
from pcb_baseline.results.classified import Scores
from pcb_baseline.results.data_split import ClassifiedSplit
from pcb_boards.records import Source
from pcb_boards.splits import FOLD_CONFIGS

SEEDS = (0, 1, 2)
RUNS = Path("out/benchmarks")
COMMAND = [sys.executable, "-m", "pcb_baseline.cli"]


def run(data: Path, source: str, config: str = "paper", seed: int = 0) -> Path:
    """The run's folder."""
    if config in FOLD_CONFIGS:
        return run(data, source, "unseen-boards", seed) / f"fold-{FOLD_CONFIGS.index(config)}"
    out = RUNS / f"{source}-{config}-{seed}"
    if not out.exists():
        where = source if source == "synthetic" else data / source
        arguments = ["benchmark", where, "--out", out, "--config", config, "--seed", seed]
        start = time.perf_counter()
        process = subprocess.Popen([*COMMAND, *map(str, arguments)])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"the run for {out} failed")
        _cost_file(out).write_text(json.dumps([time.perf_counter() - start, usage.ru_maxrss * 1024]))
    return out


def trained(data: Path, source: str, config: str = "paper", seed: int = 0) -> Path:
    return run(data, source, config, seed) / "model"


def results(folder: Path) -> Scores:
    return json.loads((folder / "results.json").read_bytes())


def classified(model: Path, source: Source, split: str) -> ClassifiedSplit:
    return classify_split(model, cut_split(source, "paper", split, 0))


def cost(folder: Path) -> tuple[float, int]:
    """The whole command's seconds, and its peak memory in bytes."""
    seconds, memory = json.loads(_cost_file(folder).read_bytes())
    return seconds, memory


def _cost_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.cost.json")
