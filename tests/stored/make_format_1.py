"""How format-1.zip was made. Run it only in a checkout of commit 6823ee8: `python make_format_1.py OUT.zip`."""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2

import pcb_baseline
import pcb_defects
from pcb_boards.images import read_image
from pcb_boards.records import MemoryFile
from pcb_boards.synthetic import synthetic_source


def small(file):
    jpeg = cv2.imencode(".jpg", read_image(file)[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 70))[1]
    return MemoryFile(file.name, jpeg.tobytes())


out = Path(sys.argv[1]).resolve()
source = synthetic_source(designs=1, photos_per_class=3)
template = small(source.samples[0].template)
kept = [sample for sample in source.samples if sample.shapes[0].label in ("open_circuit", "short", "spur")]
kept += [sample for sample in source.samples if sample.photo.endswith(("hole_01", "copper_01"))]
samples = sorted((replace(s, image=small(s.image), template=template) for s in kept), key=lambda sample: sample.name)
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    pcb_defects.build(replace(source, samples=tuple(samples), offsets=False), "dataset")
    pcb_baseline.benchmark("dataset", "benchmark")
    answers = {
        "evaluate": pcb_baseline.evaluate("benchmark", "dataset", split="all", predictions="predictions.csv"),
        "inspect": pcb_baseline.inspect("benchmark", source="dataset"),
    }
    Path("answers.json").write_text(json.dumps(answers))
    for lock in Path().glob(".*.lock"):
        lock.unlink()
    shutil.make_archive(str(out.with_suffix("")), "zip")
