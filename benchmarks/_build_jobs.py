"""The jobs that build.py times, one a process. Prints the seconds after the imports, and the peak megabytes."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from benchmarks.harness import peak_kilobytes


def plain(source: Path, out: Path) -> Callable[[], object]:
    """The builder that a user would write: the same number of crops, from one process on Pillow."""
    import datasets
    from PIL import Image

    from pcb_precision import CLASSES

    def examples() -> Iterator[dict[str, Any]]:
        for annotation in sorted(source.glob("Annotations/*/*.xml")):
            photo = Image.open(source / "images" / annotation.parent.name / f"{annotation.stem}.jpg")
            for defect in ElementTree.parse(annotation).iter("object"):
                box = [int(defect.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")]
                for shift in (0, 7):
                    cut = photo.crop([edge + shift for edge in box])
                    yield {"image": cut.resize((64, 64), Image.Resampling.BILINEAR), "label": defect.findtext("name")}

    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=list(CLASSES)))
    return lambda: datasets.Dataset.from_generator(examples, features)


def load(source: Path, out: Path) -> Callable[[], object]:
    import pcb_defects

    return lambda: pcb_defects.load(source, "paper")


def build(source: Path, out: Path) -> Callable[[], object]:
    from pcb_boards import building

    return lambda: building.build(source, out, offsets=True)  # as for HRIPCB, whatever the files are called


if __name__ == "__main__":
    job = {"plain": plain, "load": load, "build": build}[sys.argv[1]](*map(Path, sys.argv[2:]))
    start = time.perf_counter()
    job()
    print(json.dumps([time.perf_counter() - start, peak_kilobytes() / 1024]))
