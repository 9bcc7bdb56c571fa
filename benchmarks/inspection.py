"""HRIPCB's original photos and DeepPCB's test list, each against its template.

The rules that name a shape were developed on DeepPCB's train list and on these HRIPCB photos, so HRIPCB's figures for
classes flatter them. Calls at the places that HRIPCB edited and did not label are counted apart in the first four rows.
The refiner was chosen on designs held out of DeepPCB's train list. The test list is not quite untouched: its errors
were once counted by kind, and one of its scans showed a fault of alignment, whose mending adds about 0.1 to the
F-score. For mAP, mind that the inspection sees a template, which a detector does not.
"""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any

import numpy as np

import pcb_baseline
from benchmarks._captures import Capture
from benchmarks.harness import Row
from benchmarks.models import SEEDS, trained
from pcb_baseline import Inspector
from pcb_baseline.inspection.geometry import grey, grow, holds, move_box, move_points
from pcb_baseline.inspection.parallel import side_by_side
from pcb_boards.images import read_image
from pcb_boards.records import Sample
from pcb_boards.sources import open_source
from pcb_precision.detection import DetectionScores, detection_scores

Recolour = Callable[[np.ndarray], np.ndarray]  # of the photo and of its template

RECAPTURED = "turned by up to 10°, light ±20 %, blur 1.2 px, noise 5"
LOOKS: dict[str, Recolour] = {
    f"recaptured: {RECAPTURED}": lambda pixels: pixels,
    "recaptured, green and blue swapped": lambda pixels: pixels[..., [0, 2, 1]],
    "recaptured, in grey": grey,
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


def measure(data: Path) -> list[Row]:
    samples = [sample for sample in open_source(data / "hripcb-originals").samples if sample.template]
    return [*_hripcb_rows(samples), *_hripcb_map_rows(data), *_deeppcb_rows(data)]


def _hripcb_rows(samples: list[Sample]) -> list[Row]:
    templates = {sample.board: sample.template for sample in samples}
    inspectors = {
        board: [Inspector.learn(look(read_image(file))) for look in LOOKS.values()] for board, file in templates.items()
    }
    by_photo = side_by_side(lambda sample: _inspect_each_way(inspectors[sample.board], sample), samples, "Inspecting")
    rows = []
    for condition, boards in zip(("as published", *LOOKS), zip(*by_photo, strict=True), strict=True):
        called, drawn, at_edits = zip(*boards, strict=True)
        work = f"HRIPCB's {len(samples)} original photos with a template, no model, {condition}"
        rows.append(Row(work, f"{_found(detection_scores(called, drawn))} ({sum(at_edits)} more calls at edits)"))
    return rows


def _found(scores: DetectionScores) -> str:
    return (
        "**{found_rate:.2f} %** found ({found:,} of {defects:,}), {false_calls_per_board:.2f} false calls a board, "
        "{class_accuracy:.2f} % named rightly".format(**scores)
    )


def _inspect_each_way(inspectors: list[Inspector], sample: Sample) -> list[tuple[Any, ...]]:
    """For each condition: the calls, the drawn boxes, and how many more calls lay at unlabelled edits."""
    published, random = read_image(sample.image), Random(sample.photo)
    capture = Capture(random.randint(-10, 10), light=0.2, blur=1.2, noise=5)
    recaptured, matrix = capture.take(published, random.getrandbits(30))
    ways = [(inspectors[0], published, np.eye(3))]
    ways += [(inspector, look(recaptured), matrix) for inspector, look in zip(inspectors, LOOKS.values(), strict=True)]
    results = []
    for inspector, pixels, matrix in ways:
        move = partial(move_points, matrix=matrix)
        drawn = [{"box": move_box(shape.box, move), "label": shape.label} for shape in sample.shapes]
        edits = [
            move_box((*at, *at), move)[:2] for name, at in UNLABELLED_EDITS.items() if sample.photo.startswith(name)
        ]
        defects = list(map(asdict, inspector(pixels).defects))
        called = [defect for defect in defects if not any(holds(grow(defect["box"], 4), *at) for at in edits)]
        results.append((called, drawn, len(defects) - len(called)))
    return results


def _deeppcb_rows(data: Path) -> list[Row]:
    alone = pcb_baseline.inspect(source=data / "deeppcb")
    runs = [pcb_baseline.inspect(trained(data, "deeppcb", seed=seed), source=data / "deeppcb") for seed in SEEDS]
    refused = f"; {alone['not_inspected']} not inspected" if alone["not_inspected"] else ""

    runs = [run | run["mean_average_precision"] for run in runs]

    def over_seeds(key: str) -> str:
        rates = [run[key] for run in runs]
        return f"**{mean(rates):.2f}** ({len(rates)} seeds: {min(rates):.2f} to {max(rates):.2f})"

    return [
        Row("DeepPCB's test list, no model", f"{_found(alone)}{refused}; F-score {alone['f_score']:.2f}"),
        Row("DeepPCB's test list, its trained model: F-score at IoU 0.33", over_seeds("f_score"), "published: 98.2"),
        Row("… by its own script's rule: pair the boxes, then check the class", over_seeds("f_score_boxes_first")),
        Row("… mAP50; mAP50-95", f"{over_seeds('map50')}; {over_seeds('map50_95')}"),
    ]


def _hripcb_map_rows(data: Path) -> list[Row]:
    rows = []
    for work, config, source, split in (
        ("Rebuilt HRIPCB's test split, its trained model (seed 0)", "paper", "hripcb-rebuilt", "test"),
        ("… on the original photos that it did not train on", "paper", "hripcb-originals", "all"),
        ("Rebuilt HRIPCB, the two unseen designs of `unseen-boards-0`", "unseen-boards-0", "hripcb-rebuilt", "test"),
    ):
        model = trained(data, "hripcb-rebuilt", config=config)
        scores = pcb_baseline.inspect(model, source=data / source, config=config, split=split)
        means = "mAP50 {map50:.2f}, mAP50-95 {map50_95:.2f}".format(**scores["mean_average_precision"])
        rows.append(Row(f"{work}: {scores['data']['photos']} photos", f"{_found(scores)}; {means}"))
    return rows
