"""What a high score does not show: AP_c on the `paper` test split of rebuilt HRIPCB, by shortcuts.

Exact and moved crops, seed 0. The erased ones are cut from each design's template at the same boxes.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from benchmarks import models
from benchmarks.harness import Row
from pcb_baseline.classifier.settings import DEFAULT_MODEL, Settings
from pcb_baseline.classifier.training import train_classifier
from pcb_baseline.classifier.training_data import load_split
from pcb_baseline.scoring.scores import summarize_split
from pcb_baseline.torch_backend.devices import choose_device
from pcb_boards.crop_sets import CropRow, cut_crops, plan_crops
from pcb_boards.sources import open_source
from pcb_precision import classification_scores


def measure(data: Path) -> list[Row]:
    source = open_source(data / "hripcb-rebuilt")
    plan = plan_crops(source)
    erased = replace(source, samples=tuple(replace(sample, image=sample.template) for sample in source.samples))
    with tempfile.TemporaryDirectory() as folder:
        model, settings = Path(folder, "model"), Settings(model=DEFAULT_MODEL)
        train, val = plan_crops(erased)["train"], load_split(erased, settings, "val")
        train_classifier(train, val, settings, None, choose_device(), model, Path(folder, "checkpoints"))
        (model / "training.json").unlink()  # a design's photos are now one file, which would count as trained on
        without_defects = summarize_split(models.classified(model, erased, "test"))["average_precision_rate"]
    good = models.classified(models.run(data, "hripcb-rebuilt"), erased, "test").predictions
    confident = 100 * np.mean([line["confidence"] > 0.8 for line in good])

    def floor(learner, features) -> str:
        train, test = ([row.label for row in plan[split]] for split in ("train", "test"))
        predictions = learner.fit(features(plan["train"]), train).predict(features(plan["test"]))
        return f"{classification_scores(predictions, test)['average_precision_rate']:.1f}"

    return [
        Row("Our recipe, trained and tested with every defect erased", f"{without_defects:.1f}"),
        Row("Nearest neighbour on pixels", floor(KNeighborsClassifier(1), _pixels)),
        Row("A random forest on the box's width and height", floor(RandomForestClassifier(random_state=0), _sizes)),
        Row("Defect-free crops that the default model names with confidence above 0.8", f"{confident:.0f} %"),
    ]


def _pixels(rows: list[CropRow]) -> np.ndarray:
    return cut_crops(rows).reshape(len(rows), -1).astype(np.float32)


def _sizes(rows: list[CropRow]) -> np.ndarray:
    boxes = np.array([row.box for row in rows])
    return boxes[:, 2:] - boxes[:, :2]
