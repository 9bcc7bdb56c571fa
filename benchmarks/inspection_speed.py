"""HRIPCB's original photos of design 01. Each side has its template prepared, and works on all cores.

The two take turns, so that they meet the same load on the machine. Each time is the best of eight.
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np

import pcb_baseline
from benchmarks._captures import Capture
from benchmarks._paper_inspection import PaperInspection
from benchmarks.harness import Row, best_time, duration, speed_row
from benchmarks.models import run
from pcb_baseline import Inspector
from pcb_baseline.classifier.loading import load_classifier
from pcb_baseline.inspection.parallel import side_by_side
from pcb_boards.images import read_image
from pcb_boards.sources import open_source

_TIMED_PHOTOS, _ROUNDS = 24, 8


def measure(data: Path) -> list[Row]:
    samples = open_source(data / "hripcb-originals").samples
    template = data / "hripcb-originals/PCB_USED/01.JPG"
    classifier = load_classifier(run(data, "hripcb-rebuilt") / "model")
    with tempfile.TemporaryDirectory() as folder:
        photos = [Path(folder, f"{number}.jpg") for number in range(_TIMED_PHOTOS)]
        for number, (photo, sample) in enumerate(zip(photos, (s for s in samples if s.board == "01"), strict=False)):
            turned, _ = Capture(number % 20 - 9.5).take(read_image(sample.image))
            cv2.imwrite(str(photo), cv2.cvtColor(turned, cv2.COLOR_RGB2BGR))
        inspector = Inspector.learn(template)
        # The paper's SURF is patented and not in OpenCV's wheels. ORB is the fastest of its kin.
        peer = PaperInspection(template, cv2.ORB.create(5000), classifier)
        sides = (lambda: list(side_by_side(inspector, photos)), lambda: list(side_by_side(peer.classes, photos)))
        ours, theirs = np.min([[best_time(side, 1) for side in sides] for _ in range(_ROUNDS)], axis=0) / len(photos)
        good = [Capture(number - 4.5, light=0.1, noise=3).take(read_image(template), number)[0] for number in range(10)]
        for photo, pixels in zip(photos, good, strict=False):
            cv2.imwrite(str(photo), cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
        learning = best_time(lambda: pcb_baseline.learn(photos[: len(good)], Path(folder, "reference")), 1)
    work = "Inspecting turned 4.8-megapixel boards, from file to classes, a board"
    return [
        speed_row(work, ours, "the paper's recipe with ORB", theirs),
        Row("`learn` on ten recaptures of a 4.8-megapixel board", duration(learning)),
    ]
