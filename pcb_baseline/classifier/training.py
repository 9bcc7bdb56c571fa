"""From a source to a saved model."""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from pcb_baseline.classifier.overlap import RECORD_NAME, photo_marks, read_record
from pcb_baseline.classifier.settings import DEFAULT_MODEL, OWN_MODELS, Settings
from pcb_baseline.results.data_split import describe_data
from pcb_baseline.torch_backend import processes
from pcb_boards.crop_sets import CropRow, plan_crops
from pcb_boards.records import Source, digest_of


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


def train_classifier(
    source: Source, plan: dict[str, list[CropRow]], settings: Settings, folder: Path, checkpoints: Path
) -> dict[str, Any]:
    """Fill `folder` with a model, all but its card, and return a summary of the training."""
    import transformers  # seconds, so not before the arguments have been checked

    from pcb_baseline.classifier.batches import FixedCrops, TrainingCrops
    from pcb_baseline.classifier.exporting import export_into
    from pcb_baseline.classifier.fitting import fit
    from pcb_baseline.classifier.networks import new_network, quiet_library
    from pcb_baseline.classifier.pretrained import REPO_ID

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
    return training


def _run_key(source: Source, settings: Settings, network: Any) -> str:
    """Checkpoints are resumed only with the same data, settings, first weights, code and number of processes."""
    weights = [digest_of(weight.detach().numpy().tobytes()) for weight in network.parameters()]
    code = [digest_of(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("*.py"))]
    run = source.fingerprint, replace(settings, inspector=False), weights, code, processes.count()
    return digest_of(repr(run).encode())[:16]
