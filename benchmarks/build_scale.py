"""`build` on ten times HRIPCB, against HRIPCB itself.

Both have new names, so that they are searched for copies as one's own boards are.
It needs 20 GB of scratch space and three minutes.
"""

import tempfile
from pathlib import Path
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
    """Each photo `times` times, with other bytes and moved boxes, so that few count as copies."""
    target.mkdir()
    for at, annotation in enumerate(sorted(source.glob("Annotations/*/*.xml"))):
        photo = (source / "images" / annotation.parent.name / f"{annotation.stem}.jpg").read_bytes()
        for copy in range(times):
            boxes, name = ElementTree.Element("annotation"), f"{copy}-{at}"
            boxes.extend(ElementTree.parse(annotation).iter("object"))
            for number, box in enumerate(boxes.iter("bndbox")):  # all moved alike, they would be a cut copy's
                for edge in (edge for edge in box if edge.tag.startswith("xy"[number % 2])):
                    edge.text = str(int(edge.text) + _STEP * copy)
            (target / f"{name}.jpg").write_bytes(photo + b"%d" % copy)
            (target / f"{name}.xml").write_bytes(ElementTree.tostring(boxes))
    return target
