"""Default `benchmark` runs, which several topics share. They are kept in out/benchmarks; delete it to train afresh."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from pcb_boards.splits import FOLD_CONFIGS

RUNS = Path("out/benchmarks")
COMMAND = [sys.executable, "-m", "pcb_baseline.cli"]


def run(data: Path, source: str, config: str = "paper", seed: int = 0) -> Path:
    """The run's folder. Further seeds serve only the classifier's spread, so they skip the second look."""
    if config in FOLD_CONFIGS:
        return run(data, source, "unseen-boards", seed) / f"fold-{FOLD_CONFIGS.index(config)}"
    out = RUNS / f"{source}-{config}-{seed}"
    if not out.exists():
        where = source if source == "synthetic" else data / source
        arguments = ["benchmark", where, "--out", out, "--config", config, "--seed", seed, *["--no-inspector"][:seed]]
        start = time.perf_counter()
        process = subprocess.Popen([*COMMAND, *map(str, arguments)])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"the run for {out} failed")
        _cost_file(out).write_text(json.dumps([time.perf_counter() - start, usage.ru_maxrss * 1024]))
    return out


def trained(data: Path, source: str, config: str = "paper", seed: int = 0) -> Path:
    return run(data, source, config, seed) / "model"


def results(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "results.json").read_bytes())


def cost(folder: Path) -> tuple[float, int]:
    """The whole command's seconds, and its peak memory in bytes."""
    seconds, memory = json.loads(_cost_file(folder).read_bytes())
    return seconds, memory


def _cost_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.cost.json")
