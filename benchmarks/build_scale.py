"""`build` on ten times HRIPCB, against HRIPCB itself. Needs 20 GB of scratch space and two to three minutes.

The ratio of times lies at its limit, and varies by about 0.2 between runs.
"""

import tempfile
from pathlib import Path
from shutil import copytree

from benchmarks.build import run_job
from benchmarks.harness import Row, duration

_TIMES = 10


def measure(data: Path) -> list[Row]:
    costs = []
    for times in (1, _TIMES):
        with tempfile.TemporaryDirectory() as scratch:
            source = multiply(data / "hripcb-rebuilt", Path(scratch, "source"), times)
            costs.append(run_job("build", source, Path(scratch)))
    one, ten = costs
    slower, larger = ten.seconds / one.seconds, ten.megabytes / one.megabytes
    return [
        Row(
            "`build` on ten copies of rebuilt HRIPCB: time",
            duration(ten.seconds),
            f"one copy: {duration(one.seconds)} (**{slower:.1f}x**)",
            "at most 11x",
            slower <= 11,
        ),
        Row(
            "its peak memory",
            f"{ten.megabytes:.0f} MB",
            f"one copy: {one.megabytes:.0f} MB (**{larger:.2f}x**)",
            "at most 1.5x",
            larger <= 1.5,
        ),
    ]


def multiply(source: Path, target: Path, times: int) -> Path:
    """Copy each photo `times` times under new numbers. A JPEG comment keeps the copies from counting as one photo."""
    copytree(source / "PCB_USED", target / "PCB_USED")
    for annotation in source.glob("Annotations/*/*.xml"):
        folder, stem = annotation.parent.name, annotation.stem
        photo = (source / "images" / folder / f"{stem}.jpg").read_bytes()
        for copy in range(times):
            files = {
                f"images/{folder}/{stem}{copy}.jpg": photo[:2] + b"\xff\xfe\0\3%d" % copy + photo[2:],
                f"Annotations/{folder}/{stem}{copy}.xml": annotation.read_text()
                .replace(stem, f"{stem}{copy}")
                .encode(),
            }
            for name, content in files.items():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (target / name).write_bytes(content)
    return target
