"""The main job: train, test and report."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pcb_baseline.classifier.settings import Settings, choose_model, command_line
from pcb_baseline.classifier.training import plan_training
from pcb_baseline.hub.model_card import write_model_card
from pcb_baseline.tasks.evaluate import Scored, score_split
from pcb_baseline.tasks.train import resumable_stage, train_model
from pcb_baseline.torch_backend import processes
from pcb_boards.records import Source, SourceOptions
from pcb_boards.sources import open_source
from pcb_boards.splits import ALL_FOLDS, fold_configs


def benchmark(
    source: str | Path = "synthetic",
    out: str | Path = "out/benchmark",
    *,
    config: str = "paper",
    seed: int = 0,
    split_seed: int = 0,
    model: str | Path | None = None,
    epochs: int | None = None,
    image_size: int | None = None,
    inspector: bool = True,
    **source_options: Any,
) -> dict[str, Any]:
    """Write model/, results.json, predictions.csv and report.html to `out`, and return the results on test.

    The config "unseen-boards" runs each fold into `out`/fold-K and pools their predictions.
    """
    options = SourceOptions(**source_options)
    boards = open_source(source, options)
    settings = Settings(config, seed, split_seed, choose_model(model, boards), epochs, image_size, inspector)
    runs = _folds(boards, settings) if config == ALL_FOLDS else {"": settings}
    plans = {name: plan_training(boards, run) for name, run in runs.items()}
    if any("test" not in plan for plan in plans.values()):
        raise ValueError(f"{boards.name} is too small for a test split; `train` needs none")

    with resumable_stage(out, "benchmark") as (stage, checkpoints):
        parts: list[Scored] = []
        folds = {}
        for name, run in runs.items():
            if name and processes.is_first():
                print(f"{run.config} ({len(parts) + 1} of {len(runs)})", file=sys.stderr)
            folder = stage / name
            training = train_model(boards, plans[name], run, folder / "model", checkpoints)
            parts.append(score_split(folder / "model", boards, run.config, "test", split_seed))
            about = {"model": settings.model_name, "command": command_line("benchmark", source, run, options)}
            results = folds[name] = parts[-1].results() | about | {"training": training}
            if processes.is_first():
                write_model_card(folder / "model", results)
            _write(folder, parts[-1], results)
        if config == ALL_FOLDS:
            pooled = _pool(parts)
            results = pooled.results() | about | {"command": command_line("benchmark", source, settings, options)}
            results["folds"] = {name: fold["average_precision_rate"] for name, fold in folds.items()}
            _write(stage, pooled, results)
    return results


def _folds(source: Source, settings: Settings) -> dict[str, Settings]:
    return {f"fold-{fold}": replace(settings, config=config) for fold, config in enumerate(fold_configs(source))}


def _pool(parts: list[Scored]) -> Scored:
    return replace(
        parts[0],
        config=ALL_FOLDS,
        rows=[row for part in parts for row in part.rows],
        crops=np.concatenate([part.crops for part in parts]),
        predictions=[line for part in parts for line in part.predictions],
        photos_left_out=sum(part.photos_left_out or 0 for part in parts),
    )


def _write(folder: Path, scored: Scored, results: dict[str, Any]) -> None:
    if processes.is_first():
        (folder / "results.json").write_text(json.dumps(results, indent=2) + "\n")
        scored.write_predictions(folder / "predictions.csv")
        scored.write_report(folder / "report.html", results)
