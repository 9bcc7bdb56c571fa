"""`build` on ten times HRIPCB, against HRIPCB itself. Needs 20 GB of scratch space and two to three minutes."""

import tempfile
from pathlib import Path
from shutil import copytree
from xml.etree import ElementTree

from benchmarks.build import run_job
from benchmarks.harness import Row, duration

_TIMES = 10
_STEP = 8  # pixels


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
        ),
        Row(
            "its peak memory",
            f"{ten.megabytes:.0f} MB",
            f"one copy: {one.megabytes:.0f} MB (**{larger:.2f}x**)",
        ),
    ]


def multiply(source: Path, target: Path, times: int) -> Path:
    """Each photo `times` times under new numbers, with other bytes and moved boxes, so that few count as copies."""
    copytree(source / "PCB_USED", target / "PCB_USED")
    for annotation in source.glob("Annotations/*/*.xml"):
        folder, stem = annotation.parent.name, annotation.stem
        photo = (source / "images" / folder / f"{stem}.jpg").read_bytes()
        for copy in range(times):
            boxes = ElementTree.parse(annotation).getroot()
            for number, box in enumerate(boxes.iter("bndbox")):  # all moved alike, they would be a cut copy's
                for edge in (edge for edge in box if edge.tag.startswith("xy"[number % 2])):
                    edge.text = str(int(edge.text) + _STEP * copy)
            files = {
                f"images/{folder}/{stem}{copy}.jpg": photo + b"%d" % copy,
                f"Annotations/{folder}/{stem}{copy}.xml": ElementTree.tostring(boxes),
            }
            for name, content in files.items():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (target / name).write_bytes(content)
    return target
