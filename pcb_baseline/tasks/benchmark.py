"""`benchmark`, the main job: train, test and report."""

import logging
from pathlib import Path
from typing import Unpack

from pcb_baseline.classifier.settings import RunArguments
from pcb_baseline.classifier.split_predictions import pool_folds
from pcb_baseline.classifier.training_data import plan_training
from pcb_baseline.report.scores_page import write_scores_report
from pcb_baseline.results.classified import Scores
from pcb_baseline.results.storing import SHIFTED_PREDICTIONS, write_predictions, write_results
from pcb_baseline.runtime.model_folders import BENCHMARK_MODEL, model_name
from pcb_baseline.tasks.training_run import Scored, TrainingRun, resumable_stage
from pcb_baseline.torch_backend import processes
from pcb_boards.splits import ALL_FOLDS, fold_configs

_log = logging.getLogger(__name__)


def benchmark(
    source: str | Path = "synthetic", out: str | Path = "out/benchmark", **arguments: Unpack[RunArguments]
) -> Scores:
    """Write model/, results.json, predictions.csv and report.html to `out`, and return the results on test.

    `arguments` are `config`, `seed`, `split_seed`, `model`, `epochs`, `shots`, `image_size`, `inspector`, `device`
    and the options of a source. With the config "paper", the key `shifted` has the results on that config too.
    "unseen-boards" runs each fold into `out`/fold-K and pools their predictions.
    """
    run = TrainingRun.open("benchmark", source, arguments)
    is_pooled = run.settings.config == ALL_FOLDS
    runs = [run.with_config(config) for config in fold_configs(run.source)] if is_pooled else [run]
    if any("test" not in plan_training(run.source, each.settings) for each in runs):
        raise ValueError(f"{run.source.name} is too small for a test split; `train` needs none")
    with resumable_stage(out, "benchmark") as (stage, checkpoints):
        scored = _all_folds(run, runs, stage, checkpoints) if is_pooled else _one_run(run, stage, checkpoints)
    return scored.results


def _one_run(run: TrainingRun, folder: Path, checkpoints: Path) -> Scored:
    return _written(folder, run.train_and_score("test", _name(run), folder / BENCHMARK_MODEL, checkpoints))


def _all_folds(whole: TrainingRun, runs: list[TrainingRun], folder: Path, checkpoints: Path) -> Scored:
    folds, rates = [], {}
    for number, run in enumerate(runs):
        if processes.is_first():
            _log.info("%s (%d of %d)", run.settings.config, number + 1, len(runs))
        results, classified, _ = _one_run(run, folder / f"fold-{number}", checkpoints)
        folds.append(classified)
        rates[f"fold-{number}"] = results["average_precision_rate"]
    pooled = pool_folds(folds)
    results = whole.summarize(pooled, _name(whole))
    results["folds"] = rates
    return _written(folder, Scored(results, pooled))


def _name(run: TrainingRun) -> str:
    return model_name(run.settings.outside_model) if run.settings.outside_model else str(run.settings.model)


def _written(folder: Path, scored: Scored) -> Scored:
    results, classified, shifted = scored
    if processes.is_first():
        write_results(folder / "results.json", results)
        write_predictions(folder / "predictions.csv", classified.predictions)
        write_scores_report(folder / "report.html", results, classified.predictions, classified.split.crops)
        if shifted:
            write_predictions(folder / SHIFTED_PREDICTIONS, shifted.predictions)
    return scored
