"""`pcb-defects benchmark` as a whole command, with the inspection's refiner and the test on `shifted`."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks import models
from benchmarks.harness import Row


def measure(data: Path) -> list[Row]:
    return [_whole_command(data, source) for source in ("hripcb-rebuilt", "deeppcb", "synthetic")]


def _whole_command(data: Path, source: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        out, start = Path(folder, "run"), time.perf_counter()
        where = source if source == "synthetic" else str(data / source)
        process = subprocess.Popen([*models.COMMAND, "benchmark", where, "--out", str(out)])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"the run on {source} failed")
        seconds, rate = time.perf_counter() - start, models.results(out)["average_precision_rate"]
    ours = f"{seconds:.0f} s, {usage.ru_maxrss * 1024 / 1e9:.1f} GB, AP_c {rate:.2f}"
    return Row(f"`pcb-defects benchmark {source}`", ours)
