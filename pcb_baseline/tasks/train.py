"""`train`: from a source to a saved model."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pcb_baseline.classifier.settings import Settings, choose_model, command_line
from pcb_baseline.classifier.training import plan_training, train_classifier
from pcb_baseline.hub.model_card import write_model_card
from pcb_baseline.tasks.evaluate import score_split
from pcb_baseline.torch_backend import processes
from pcb_boards.crop_sets import CropRow
from pcb_boards.records import Source, SourceOptions
from pcb_boards.sources import open_source
from pcb_boards.splits import split_samples
from pcb_boards.storage.outputs import beside


def train(
    source: str | Path,
    out: str | Path,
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
    """Train a classifier into the folder `out`, and return its results on val. The same call resumes a stopped run."""
    options = SourceOptions(**source_options)
    boards = open_source(source, options)
    settings = Settings(config, seed, split_seed, choose_model(model, boards), epochs, image_size, inspector)
    plan = plan_training(boards, settings)
    with resumable_stage(out, "model") as (stage, checkpoints):
        training = train_model(boards, plan, settings, stage, checkpoints)
        results = score_split(stage, boards, config, "val", split_seed).results()
        results |= {"model": Path(out).resolve().name, "training": training}
        results["command"] = command_line("train", source, settings, options)
        if processes.is_first():
            write_model_card(stage, results)
    return results


def train_model(
    source: Source, plan: dict[str, list[CropRow]], settings: Settings, folder: Path, checkpoints: Path
) -> dict[str, Any]:
    """Fill `folder` with the classifier and the inspection's refiner, and return a summary of their training."""
    training = train_classifier(source, plan, settings, folder, checkpoints)
    if settings.inspector and processes.is_first():
        from pcb_baseline.tasks.train_refiner import train_inspector

        splits = split_samples(source, settings.config, settings.split_seed)
        training["inspector"] = train_inspector(source, splits, folder, settings.seed)
    return processes.gather(training)[0]


@contextmanager
def resumable_stage(out: str | Path, kind: str) -> Iterator[tuple[Path, Path]]:
    """The folder that will become `out`, and one for checkpoints that stays until the run has succeeded."""
    checkpoints = beside(Path(out).expanduser().resolve(), "checkpoints")
    with processes.shared_stage(out, kind) as stage:
        yield stage, checkpoints
        if processes.is_first():
            shutil.rmtree(checkpoints, ignore_errors=True)
