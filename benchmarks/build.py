"""Building HRIPCB: cold and again through `load`, and whole through `build`."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Row, duration, speed_row

_DATA = "rebuilt HRIPCB"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(data: Path) -> list[Row]:
    source = data / "hripcb-rebuilt"
    with tempfile.TemporaryDirectory() as scratch:
        for file in source.rglob("*.*"):
            file.read_bytes()  # both sides find the files in the page cache
        peer = run_job("plain", source, Path(scratch, "peer"))
        cold = run_job("load", source, Path(scratch, "ours"))
        again = run_job("load", source, Path(scratch, "ours"))
        whole = run_job("build", source, Path(scratch, "whole"))
    return [
        speed_row(f"`load` of `paper`, cold ({_DATA})", cold.seconds, "one process on Pillow", peer.seconds, 2.5),
        Row("its peak memory", f"{cold.megabytes:.0f} MB", target="under 1 GB", met=cold.megabytes < 1000),
        Row(
            "a second `load`, in a new process", duration(again.seconds), target="under 0.3 s", met=again.seconds < 0.3
        ),
        Row(f"`build`, all seven configs, cold ({_DATA})", f"{duration(whole.seconds)}, {whole.megabytes:.0f} MB"),
    ]


def run_job(job: str, source: Path, scratch: Path) -> Cost:
    """Run a job in a process of its own, whose caches are all in `scratch`."""
    caches = {"HF_HOME": str(scratch / "hf"), "XDG_CACHE_HOME": str(scratch / "cache")}
    command = [sys.executable, "-m", "benchmarks._build_jobs", job, str(source), str(scratch / "out")]
    return Cost(
        *json.loads(subprocess.run(command, env=os.environ | caches, check=True, stdout=subprocess.PIPE).stdout)
    )
