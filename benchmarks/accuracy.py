"""AP_c on test splits, with default settings. Brackets hold 95 % intervals over photos, or the range over seeds.

The recipe was chosen on val splits and on the development designs 01 and 07, so those two designs' figures flatter it.
The original photos hold a larger share of design 01 than the test split does.
"""

import csv
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean

import pcb_baseline
from benchmarks import models
from benchmarks.harness import Row
from pcb_baseline.scoring.scores import summarize_split
from pcb_boards.catalog import hripcb
from pcb_boards.sources import open_source
from pcb_precision import classification_scores
from pcb_precision.result_types import ClassScores


def measure(data: Path) -> list[Row]:
    return [*_seen_boards(data), *_unseen_boards(data), *_deeppcb(data)]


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
    for scale in (0.75, 1.5):
        scaled = [pcb_baseline.evaluate(run / "model", data / "hripcb-rebuilt", box_scale=scale) for run in runs]
        rows.append(_over_seeds(f"The same models, rebuilt HRIPCB, boxes {scale}x as large", scaled))
    return rows


def _unseen_boards(data: Path) -> list[Row]:
    pooled = models.results(models.run(data, "hripcb-rebuilt", "unseen-boards"))
    designs = [_one(f"… design {design}", scores) for design, scores in pooled["boards"].items()]
    return [_one("Rebuilt HRIPCB, `unseen-boards`, 5 folds pooled, seed 0", pooled), *designs]


def _deeppcb(data: Path) -> list[Row]:
    runs = [models.run(data, "deeppcb", seed=seed) for seed in models.SEEDS]
    rows = [_over_seeds("DeepPCB, official test list", [models.results(run) for run in runs])]
    in_train = {sample.board for sample in open_source(data / "deeppcb").samples if sample.split != "test"}
    for title, seen in (("… designs that train has", True), ("… designs that train lacks", False)):
        scores = []
        for run in runs:
            with (run / "predictions.csv").open(newline="") as file:
                lines = [line for line in csv.DictReader(file) if (line["board"] in in_train) == seen]
            scores.append(classification_scores(*([line[key] for line in lines] for key in ("prediction", "label"))))
        rows.append(_over_seeds(title, scores))
    return rows


def _over_seeds(work: str, scores: Sequence[ClassScores], peer: str = "") -> Row:
    rates = [score["average_precision_rate"] for score in scores]
    ours = f"**{mean(rates):.2f}** ({len(rates)} seeds: {min(rates):.2f} to {max(rates):.2f})"
    work = f"{work} ({sum(scores[0]['support']):,} crops)"
    return Row(work, ours, peer)


def _one(work: str, scores: ClassScores) -> Row:
    rate, (low, high) = scores["average_precision_rate"], scores["interval"]
    work = f"{work} ({sum(scores['support']):,} crops)"
    return Row(work, f"**{rate:.2f}** ({low:.2f} to {high:.2f})")
