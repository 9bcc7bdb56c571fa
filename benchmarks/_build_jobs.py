"""The jobs that build.py times, one a process. Prints the seconds after the imports, and the peak megabytes."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from PIL import Image

from benchmarks.harness import peak_kilobytes

_CORES = os.process_cpu_count()


def plain(source: Path, out: Path) -> Callable[[], object]:
    """The builder that a user would write: the same number of crops, on Pillow, with a process for each core."""
    import datasets

    from pcb_precision import CLASSES

    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=list(CLASSES)))
    return lambda: datasets.Dataset.from_generator(
        _examples, features, gen_kwargs={"annotations": sorted(source.glob("Annotations/*/*.xml"))}, num_proc=_CORES
    )


def _examples(annotations: list[Path]) -> Iterator[dict[str, Any]]:
    for annotation in annotations:
        photo = Image.open(annotation.parents[2] / "images" / annotation.parent.name / f"{annotation.stem}.jpg")
        for defect in ElementTree.parse(annotation).iter("object"):
            box = [int(defect.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")]
            for shift in (0, 7):
                cut = photo.crop([edge + shift for edge in box])
                yield {"image": cut.resize((64, 64), Image.Resampling.BILINEAR), "label": defect.findtext("name")}


def decode(source: Path, out: Path) -> Callable[[], object]:
    """libjpeg-turbo on every whole photo, on all cores."""
    import simplejpeg

    def shape_of(photo: Path) -> tuple[int, ...]:
        return simplejpeg.decode_jpeg(photo.read_bytes()).shape

    return lambda: list(ThreadPoolExecutor(_CORES).map(shape_of, source.glob("images/*/*.jpg")))


def load(source: Path, out: Path) -> Callable[[], object]:
    import pcb_defects

    return lambda: pcb_defects.load(source, "paper")


def build(source: Path, out: Path) -> Callable[[], object]:
    from pcb_boards import building

    return lambda: building.build(source, out, offsets=True)  # as for HRIPCB, whatever the files are called


if __name__ == "__main__":
    job = {"plain": plain, "decode": decode, "load": load, "build": build}[sys.argv[1]](*map(Path, sys.argv[2:]))
    start = time.perf_counter()
    job()
    print(json.dumps([time.perf_counter() - start, peak_kilobytes() / 1024]))
