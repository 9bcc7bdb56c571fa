"""`train`: from a source to a saved model."""

from pathlib import Path
from typing import Unpack

from pcb_baseline.classifier.settings import RunArguments
from pcb_baseline.results.classified import Scores
from pcb_baseline.tasks.training_run import TrainingRun, resumable_stage


def train(source: str | Path, out: str | Path, **arguments: Unpack[RunArguments]) -> Scores:
    """Train a classifier into the folder `out`, and return its results on val. The same call resumes a stopped run.

    `arguments` are those of `benchmark`.
    """
    run = TrainingRun.open("train", source, arguments)
    with resumable_stage(out, "model") as (stage, checkpoints):
        return run.train_and_score("val", Path(out).resolve().name, stage, checkpoints).results
