"""Whole-board inspection: finds, false calls, classes, DeepPCB's F-score, and speed beside the paper's recipe."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import cv2

import pcb_baseline
from benchmarks._captures import Capture
from benchmarks._paper_inspection import PaperInspection
from benchmarks.harness import Row, best_time, speed_row
from benchmarks.models import trained
from pcb_baseline.inspection.geometry import grow, holds, move_box, move_points
from pcb_baseline.inspection.inspector import Inspector, Model
from pcb_baseline.inspection.parallel import side_by_side
from pcb_baseline.inspection.template import TemplateCache
from pcb_baseline.tasks.inspection_model import load_model
from pcb_boards.images import read_image
from pcb_boards.records import Sample
from pcb_boards.sources import open_source
from pcb_boards.splits import FOLD_CONFIGS, split_samples
from pcb_precision.detection import detection_scores

# Each takes an angle from -10 to 10 degrees.
CONDITIONS: dict[str, Callable[[int], Capture | None]] = {
    "as published": lambda angle: None,
    "turned": Capture,
    "turned, light ±20 %, blur 1.2 px, noise 5": partial(Capture, light=0.2, blur=1.2, noise=5),
}
# Places where HRIPCB's photos were edited but not labelled, by the start of a photo's name. Model-checked.
UNLABELLED_EDITS = {
    "01_": (1675, 4),
    "01_missing_hole_05": (1745, 381),
    "01_mouse_bite_10": (1340, 807),
    "01_spur_09": (371, 1189),
    "01_spurious_copper_01": (2095, 1181),
    "05_mouse_bite_08": (2383, 1478),
    "09_missing_hole_05": (941, 1088),
    "11_open_circuit_02": (343, 576),
}
_TIMED_PHOTOS = 24


def measure(data: Path) -> list[Row]:
    samples = [sample for sample in open_source(data / "hripcb-originals").samples if sample.template]
    rebuilt = open_source(data / "hripcb-rebuilt")
    folders = {}  # of the model that never saw a design
    for config in FOLD_CONFIGS:
        designs = {sample.board for sample in split_samples(rebuilt, config)["test"]}
        folders |= dict.fromkeys(designs, trained(data, "hripcb-rebuilt", config))
    return [*hripcb_rows(samples, folders), _deeppcb_row(data), *speed_rows(data, samples, folders["01"])]


def hripcb_rows(samples: list[Sample], folders: dict[Any, Path]) -> list[Row]:
    models = {board: load_model(folder) for board, folder in folders.items()}
    templates = TemplateCache()
    by_photo = side_by_side(partial(_inspect_each_way, models, templates), templates.in_order(samples), "Inspecting")
    rows = []
    for condition, boards in zip(CONDITIONS, zip(*by_photo, strict=True), strict=True):
        called, drawn, at_edits = zip(*boards, strict=True)
        scores = detection_scores(called, drawn)
        work = f"HRIPCB's {len(samples)} original photos with a template, {condition}"
        found, false_calls, right = scores["found_rate"], scores["false_calls_per_board"], scores["class_accuracy"]
        counted = f"{found:.2f} % ({scores['found']} of {scores['defects']})"
        apart = f"{false_calls:.3f} (and {sum(at_edits)} calls in all at unlabelled edits)"
        rows += [
            Row(f"Defects found: {work}", counted, "", "99.5 %", found >= 99.5),
            Row("False calls a board: the same", apart, "", "0.1", false_calls <= 0.1),
            Row("Right class, by the model that never saw the design", f"{right:.2f} %", "", "98.5 %", right >= 98.5),
        ]
    return rows


def _inspect_each_way(models: dict[Any, Model], templates: TemplateCache, sample: Sample) -> list[tuple[Any, ...]]:
    """For each condition: the calls, the drawn boxes, and how many more calls lay at unlabelled edits."""
    inspector = Inspector(models[sample.board], templates.of(sample))
    published, random = read_image(sample.image), Random(sample.photo)
    results = []
    for condition in CONDITIONS.values():
        pixels, move = published, lambda points: points
        if capture := condition(random.randint(-10, 10)):
            pixels, matrix = capture.take(published, random.getrandbits(30))
            move = partial(move_points, matrix=matrix)
        drawn = [{"box": move_box(shape.box, move), "label": shape.label} for shape in sample.shapes]
        edits = [
            move_box((*at, *at), move)[:2] for name, at in UNLABELLED_EDITS.items() if sample.photo.startswith(name)
        ]
        defects = inspector.describe(pixels, inspector.find(pixels))
        called = [defect for defect in defects if not any(holds(grow(defect["box"], 4), *at) for at in edits)]
        results.append((called, drawn, len(defects) - len(called)))
    return results


def _deeppcb_row(data: Path) -> Row:
    scores = pcb_baseline.inspect(trained(data, "deeppcb", "paper"), source=data / "deeppcb")
    ours = "{f_score:.2f} (precision {precision:.2f}, recall {recall:.2f}; {not_inspected} scans not inspected)"
    work = "F-score at IoU 0.33: DeepPCB's official test list"
    return Row(work, ours.format(**scores), "published: 98.2", "98.2", scores["f_score"] >= 98.2)


def speed_rows(data: Path, samples: list[Sample], model: Path) -> list[Row]:
    """Our time includes loading the model and preparing the template; the peers' includes neither."""
    template = data / "hripcb-originals/PCB_USED/01.JPG"
    classifier = load_model(model).classifier
    with tempfile.TemporaryDirectory() as folder:
        photos = [Path(folder, f"{number}.jpg") for number in range(_TIMED_PHOTOS)]
        for number, (photo, sample) in enumerate(zip(photos, (s for s in samples if s.board == "01"), strict=False)):
            turned, _ = Capture(number % 20 - 9.5).take(read_image(sample.image))
            cv2.imwrite(str(photo), cv2.cvtColor(turned, cv2.COLOR_RGB2BGR))
        ours = best_time(lambda: pcb_baseline.inspect(model, photos, template), 3) / len(photos)
        rows = []
        # The paper's SURF is patented and not in OpenCV's wheels. SIFT is its nearest kin, and ORB the fastest.
        for name, detector in (("SIFT", cv2.SIFT.create(5000)), ("ORB", cv2.ORB.create(5000))):
            peer = PaperInspection(template, detector, classifier)
            theirs = best_time(lambda peer=peer: [peer.classes(photo) for photo in photos[:3]], 2) / 3
            work = "Inspecting one turned 4.8-megapixel board, from file to classes"
            rows.append(speed_row(work, ours, f"the paper's recipe with {name}", theirs, 4))
    return rows
