"""AP_c on test splits, with default settings. Brackets hold 95 % intervals over photos, or the range over seeds.

The recipe was chosen on val splits and on the development designs 01 and 07, so those two designs' figures flatter it.
The original photos hold a larger share of design 01 than the test split does. Each shift
[resembles the augmentation](baseline.md#the-recipe). `real/solder` is real solder and assembly defects, from
msumshk/PCB-Detection-MLNet on GitHub.
"""

import csv
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean

import cv2
import numpy as np

from benchmarks import models
from benchmarks.harness import Row
from pcb_baseline.classifier.loading import load_classifier
from pcb_baseline.classifier.split_predictions import cut_split
from pcb_baseline.scoring.scores import summarize_split
from pcb_boards.catalog import hripcb
from pcb_boards.sources import open_source
from pcb_boards.splits import FOLD_CONFIGS
from pcb_precision import classification_scores
from pcb_precision.result_types import ClassScores

_LARGER_MODEL = "microsoft/resnet-18"


def measure(data: Path) -> list[Row]:
    return [
        row for part in (_seen_boards, _other_captures, _unseen_boards, _deeppcb, _little_data) for row in part(data)
    ]


def _seen_boards(data: Path) -> list[Row]:
    runs = [models.run(data, "hripcb-rebuilt", seed=seed) for seed in models.SEEDS]
    scores = [models.results(run) for run in runs]
    peer = f"the paper: {hripcb.ENTRY.published.average_precision_rate}"
    rows = [_over_seeds(f"Rebuilt HRIPCB, `paper`, digest {scores[0]['data']['digest']}", scores, peer)]

    published = open_source(data / "hripcb-originals")
    photos = {sample.photo for sample in published.samples}
    whole = open_source(data / "hripcb-rebuilt")
    twins = replace(whole, samples=tuple(sample for sample in whole.samples if sample.photo in photos))
    originals, copies = (
        [summarize_split(models.classified(run / "model", source, "all")) for run in runs]
        for source in (published, twins)
    )
    same = f"the same crops, rebuilt: {mean(score['average_precision_rate'] for score in copies):.2f}"
    work = f"The same models on the {originals[0]['data']['photos']} original photos that they did not train on"
    rows.append(_over_seeds(work, originals, same))
    return rows


def _other_captures(data: Path) -> list[Row]:
    runs = [models.run(data, "hripcb-rebuilt", seed=seed) for seed in models.SEEDS]
    shifted = [models.results(run)["shifted"] for run in runs]
    rows = [_over_seeds("The same models, rebuilt HRIPCB, `shifted`", shifted)]
    rows += [_over_seeds(f"… `{name}`", [each["shifts"][name] for each in shifted]) for name in shifted[0]["shifts"]]

    test = cut_split(open_source(data / "hripcb-rebuilt"), "paper", "test", 0)
    labels, classifiers = [row.label for row in test.rows], list(map(load_classifier, runs))
    by_hue = {}
    for degrees in range(30, 360, 30):
        crops = [_with_hue_turned(crop, degrees) for crop in test.crops]
        named = (np.take(each.labels, each.probabilities(crops).argmax(1)) for each in classifiers)
        by_hue[degrees] = [classification_scores(names, labels) for names in named]
    worst = min(by_hue, key=lambda degrees: sum(score["average_precision_rate"] for score in by_hue[degrees]))
    return [*rows, _over_seeds(f"The same models, `paper`, the worst of 11 turns of HSV hue: {worst}°", by_hue[worst])]


def _with_hue_turned(crop: np.ndarray, degrees: int) -> np.ndarray:
    """Unlike the turns of `shifted` and of training, this one changes the mean of red, green and blue."""
    pixels = cv2.cvtColor(crop, cv2.COLOR_RGB2HSV)
    pixels[..., 0] = (pixels[..., 0].astype(int) + degrees // 2) % 180
    return cv2.cvtColor(pixels, cv2.COLOR_HSV2RGB)


def _unseen_boards(data: Path) -> list[Row]:
    lines = [line for fold in FOLD_CONFIGS for line in _predictions(models.run(data, "hripcb-rebuilt", fold))]
    rows = [_one("Rebuilt HRIPCB, `unseen-boards`, 5 folds pooled, seed 0", _scores(lines))]
    for design in sorted({line["board"] for line in lines}):
        rows.append(_one(f"… design {design}", _scores([line for line in lines if line["board"] == design])))
    return rows


def _deeppcb(data: Path) -> list[Row]:
    runs = [models.run(data, "deeppcb", seed=seed) for seed in models.SEEDS]
    rows = [_over_seeds("DeepPCB, official test list", [models.results(run) for run in runs])]
    in_train = {sample.board for sample in open_source(data / "deeppcb").samples if sample.split != "test"}
    for title, seen in (("… designs that train has", True), ("… designs that train lacks", False)):
        scores = [_scores([line for line in _predictions(run) if (line["board"] in in_train) == seen]) for run in runs]
        rows.append(_over_seeds(title, scores))
    return rows


def _little_data(data: Path) -> list[Row]:
    few = [models.results(models.run(data, "hripcb-rebuilt", seed=seed, shots=models.SHOTS)) for seed in models.SEEDS]
    solder = [models.results(models.run(data, "real/solder", seed=seed)) for seed in models.SEEDS]
    val = [each["training"]["val_average_precision_rate"] for each in solder]
    both = [(rate + each["average_precision_rate"]) / 2 for rate, each in zip(val, solder, strict=True)]
    larger = models.results(models.run(data, "real/solder", model=_LARGER_MODEL))
    on_val, on_test = larger["training"]["val_average_precision_rate"], larger["average_precision_rate"]
    return [
        _over_seeds(f"Rebuilt HRIPCB, `paper`, {models.SHOTS} shots", few),
        Row("`real/solder`, the mean of val and test", _mean_and_range(both)),
        Row("… val, which chose the checkpoint", _mean_and_range(val)),
        _over_seeds("… test", solder),
        Row(
            f"`real/solder` with `--model {_LARGER_MODEL}`, seed 0, the mean of val and test",
            f"**{(on_val + on_test) / 2:.2f}** (val {on_val:.2f}, test {on_test:.2f})",
        ),
    ]


def _predictions(run: Path) -> list[dict[str, str]]:
    with (run / "predictions.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def _scores(lines: list[dict[str, str]]) -> ClassScores:
    predictions, labels, photos = ([line[key] for line in lines] for key in ("prediction", "label", "photo"))
    return classification_scores(predictions, labels, photos=photos)


def _over_seeds(work: str, scores: Sequence[ClassScores], peer: str = "") -> Row:
    ours = _mean_and_range([score["average_precision_rate"] for score in scores])
    return Row(f"{work} ({sum(scores[0]['support']):,} crops)", ours, peer)


def _mean_and_range(rates: Sequence[float]) -> str:
    return f"**{mean(rates):.2f}** ({len(rates)} seeds: {min(rates):.2f} to {max(rates):.2f})"


def _one(work: str, scores: ClassScores) -> Row:
    rate, (low, high) = scores["average_precision_rate"], scores["interval"]
    work = f"{work} ({sum(scores['support']):,} crops)"
    return Row(work, f"**{rate:.2f}** ({low:.2f} to {high:.2f})")
