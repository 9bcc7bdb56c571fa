"""Building HRIPCB with empty caches, after the imports; the best of two runs on each side.

The peer is a `datasets` generator on Pillow with a process for each core. It cuts as many crops, but neither checks the
photos nor looks for copies. Decoding is most of the work. Both read every byte, but where a JPEG has restart markers,
as the original photos do, we decode only the rows of its defects at full size.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Row, duration, speed_row

_DATA = {"hripcb-rebuilt": "rebuilt HRIPCB", "hripcb-originals": "162 original HRIPCB photos"}
_PEER = "`from_generator` with `num_proc`"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(data: Path) -> list[Row]:
    return [row for folder, title in _DATA.items() for row in _measure_on(data / folder, title)]


def _measure_on(source: Path, title: str) -> list[Row]:
    for file in source.rglob("*.*"):
        file.read_bytes()  # both sides find the files in the page cache
    peer, floor, cold, whole = (
        min(_cold(job, source) for _ in range(2)) for job in ("plain", "decode", "load", "build")
    )
    with tempfile.TemporaryDirectory() as scratch:
        _, again = (run_job("load", source, Path(scratch)) for _ in range(2))
    return [
        speed_row(f"`load` of `paper` ({title})", cold.seconds, _PEER, peer.seconds),
        speed_row("the same, against libjpeg-turbo", cold.seconds, "decoding the photos whole", floor.seconds),
        Row("its peak memory", f"{cold.megabytes:.0f} MB"),
        Row("a second `load`, in a new process", duration(again.seconds)),
        Row(f"`build` of every config ({title})", f"{duration(whole.seconds)}, {whole.megabytes:.0f} MB"),
    ]


def _cold(job: str, source: Path) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        return run_job(job, source, Path(scratch))


def run_job(job: str, source: Path, scratch: Path) -> Cost:
    """Run a job in a process of its own, whose caches are all in `scratch`."""
    caches = {"HF_HOME": str(scratch / "hf"), "XDG_CACHE_HOME": str(scratch / "cache")}
    command = [sys.executable, "-m", "benchmarks._build_jobs", job, str(source), str(scratch / "out")]
    return Cost(
        *json.loads(subprocess.run(command, env=os.environ | caches, check=True, stdout=subprocess.PIPE).stdout)
    )
