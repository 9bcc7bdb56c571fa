"""From a source to a saved model."""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers

from pcb_baseline.classifier.batches import FixedCrops, TrainingCrops
from pcb_baseline.classifier.cue_trials import fit_with_trials
from pcb_baseline.classifier.exporting import export_into
from pcb_baseline.classifier.networks import new_network, save_network
from pcb_baseline.classifier.overlap import RECORD_NAME, photo_marks, tile_marks
from pcb_baseline.classifier.provenance import add_tile_marks, new_record
from pcb_baseline.classifier.settings import DEFAULT_MODEL, PRETRAINED_REPO, SCRATCH_MODEL, Settings
from pcb_baseline.results.classified import Training
from pcb_baseline.results.data_split import CropSplit, describe_data
from pcb_baseline.runtime.model_folders import model_name
from pcb_baseline.runtime.tones import distinct_tones, tones_of
from pcb_baseline.torch_backend import processes
from pcb_boards.crop_sets import CropRow
from pcb_boards.records import Source, digest_of


def train_classifier(
    rows: list[CropRow],
    val: CropSplit,
    settings: Settings,
    base: Path | None,
    device: torch.device,
    folder: Path,
    checkpoints: Path,
) -> Training:
    """Train on `rows`, fill `folder` with the model, all but its card, and return a summary of the training."""
    source = val.source
    transformers.set_seed(settings.seed)
    network, inputs = new_network(settings, base, source.classes)
    train_crops, val_crops = TrainingCrops(rows, source.classes, inputs), FixedCrops(val, inputs)

    start = time.perf_counter()
    checkpoints /= _run_key(source, settings, device, network)
    fitted = fit_with_trials(network, train_crops, val_crops, settings, device, checkpoints)
    training: Training = {
        "base_model": _base_name(settings),
        "seed": settings.seed,
        "epochs": fitted.history[-1]["epoch"],
        "seconds": round(time.perf_counter() - start, 1),
        "parameters": network.num_parameters(),
        "device": network.device.type,
        "val_average_precision_rate": fitted.val_rate,
        "history": fitted.history,
        "recipe": fitted.recipe,
    }
    data = describe_data(source, settings.config, "train", settings.split_seed, rows)
    if settings.shots:
        training.update({"shots": settings.shots, "shots_digest": data["digest"]})
    if processes.is_first():
        save_network(network, inputs, folder)
        exact = train_crops.exact_crops()
        record = new_record(training, data, rows, photo_marks(train_crops.defects, exact), base)
        add_tile_marks(record, source, tile_marks(train_crops.defects, exact))
        record["tones"] = distinct_tones(map(tones_of, exact))
        (folder / RECORD_NAME).write_text(json.dumps(record))
        export_into(folder)
    return training


def _base_name(settings: Settings) -> str:
    if settings.outside_model:
        return model_name(settings.outside_model)
    return PRETRAINED_REPO if settings.model == DEFAULT_MODEL else SCRATCH_MODEL


def _run_key(source: Source, settings: Settings, device: torch.device, network: Any) -> str:
    """Checkpoints are resumed only with the same data, settings, first weights, code and processes."""
    weights = [digest_of(weight.detach().numpy().tobytes()) for weight in network.parameters()]
    code = [digest_of(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("*.py"))]
    run = source.fingerprint, replace(settings, inspector=False, device=device.type), weights, code, processes.count()
    return digest_of(repr(run).encode())[:16]
