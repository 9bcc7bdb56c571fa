"""From a source to a saved model."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pcb_baseline.hub.model_card import write_model_card
from pcb_baseline.scoring.results import describe_data
from pcb_boards.crop_sets import CropRow, plan_crops
from pcb_boards.outputs import beside
from pcb_boards.records import Source, SourceOptions, digest_of
from pcb_boards.sources import open_source
from pcb_boards.splits import split_samples

from . import processes
from .evaluation import score_split
from .overlap import RECORD_NAME, photo_marks, read_record
from .settings import DEFAULT_MODEL, OWN_MODELS, Settings, choose_model, command_line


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


@contextmanager
def resumable_stage(out: str | Path, kind: str) -> Iterator[tuple[Path, Path]]:
    """The folder that will become `out`, and one for checkpoints that stays until the run has succeeded."""
    checkpoints = beside(Path(out).expanduser().resolve(), "checkpoints")
    with processes.shared_stage(out, kind) as stage:
        yield stage, checkpoints
        if processes.is_first():
            shutil.rmtree(checkpoints, ignore_errors=True)


def plan_training(source: Source, settings: Settings) -> dict[str, list[CropRow]]:
    """The splits' rows, if a classifier can be trained on them."""
    plan = plan_crops(source, settings.config, settings.split_seed)
    if missing := [split for split in ("train", "val") if split not in plan]:
        has = ", ".join(f"{len(rows)} {split} crops" for split, rows in plan.items()) or "no defects"
        raise ValueError(
            f"{source.name} has no {' and no '.join(missing)} split, only {has}. Training needs train and val, so "
            "at least three photos of a class outside a test folder; `evaluate` needs only test"
        )
    if len({row.label for row in plan["train"]}) < 2:
        raise ValueError(f"{source.name}: training needs two classes, and train has only {plan['train'][0].label}")
    return plan


def train_model(
    source: Source, plan: dict[str, list[CropRow]], settings: Settings, folder: Path, checkpoints: Path
) -> dict[str, Any]:
    """Fill `folder` with a model, all but its card, and return an account of the training."""
    import transformers  # seconds, so not before the arguments have been checked

    from .batches import FixedCrops, TrainingCrops
    from .exporting import export_into
    from .fitting import fit
    from .networks import new_network, quiet_library
    from .pretrained import REPO_ID

    transformers.set_seed(settings.seed)
    network, inputs = new_network(settings.model, source.classes, settings.image_size)
    train_crops = TrainingCrops(plan["train"], source.classes, inputs)
    val_crops = FixedCrops(plan["val"], source.classes, inputs)

    start = time.perf_counter()
    history = fit(network, train_crops, val_crops, settings, checkpoints / _run_key(source, settings, network))
    training = {
        "base_model": REPO_ID if settings.model == DEFAULT_MODEL else settings.model_name,
        "seed": settings.seed,
        "epochs": history[-1]["epoch"],
        "seconds": round(time.perf_counter() - start, 1),
        "parameters": network.num_parameters(),
        "device": network.device.type,
        "history": history,
    }
    if processes.is_first():
        with quiet_library():
            network.save_pretrained(folder)
        inputs.processor().save_pretrained(folder)
        inherited = None if settings.model in OWN_MODELS else read_record(settings.model)
        record = {
            "format_version": 1,
            "training": training,
            "data": describe_data(source, settings.config, "train", settings.split_seed, plan["train"]),
            "photo_marks": (inherited["photo_marks"] if inherited else {})
            | photo_marks(train_crops.defects, train_crops.exact_crops()),
        }
        (folder / RECORD_NAME).write_text(json.dumps(record))
        export_into(folder)
        if settings.inspector:
            from pcb_baseline.inspection.training import train_inspector

            splits = split_samples(source, settings.config, settings.split_seed)
            training["inspector"] = train_inspector(source, splits, folder, settings.seed)
    return processes.gather(training)[0]


def _run_key(source: Source, settings: Settings, network: Any) -> str:
    """Checkpoints are resumed only with the same data, settings, first weights, code and number of processes."""
    weights = [digest_of(weight.detach().numpy().tobytes()) for weight in network.parameters()]
    code = [digest_of(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("*.py"))]
    run = source.fingerprint, replace(settings, inspector=False), weights, code, processes.count()
    return digest_of(repr(run).encode())[:16]
