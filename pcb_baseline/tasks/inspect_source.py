"""Inspect a source's annotated photos, and score the inspection with pcb_precision."""

from pathlib import Path
from typing import Any

import numpy as np

from pcb_baseline.classifier.overlap import trained_on
from pcb_baseline.inspection.inspector import Inspector, Model
from pcb_baseline.inspection.parallel import side_by_side
from pcb_baseline.inspection.template import TemplateCache
from pcb_baseline.runtime.model_folders import model_name
from pcb_baseline.tasks.inspection_files import Outputs, file_keys
from pcb_baseline.tasks.inspection_model import load_model
from pcb_baseline.tasks.photo_files import Photo, inspect_photo
from pcb_boards.crop_sets import cut_crops, plan_crops
from pcb_boards.records import Sample, Source
from pcb_boards.splits import seed_in_use, split_samples
from pcb_precision import ViewCounter
from pcb_precision.detection import detection_scores


def score_source(
    model: str | Path,
    source: Source,
    config: str,
    split: str,
    split_seed: int,
    sensitivity: float,
    iou: float,
    outputs: Outputs,
) -> dict[str, Any]:
    splits = split_samples(source, config, split_seed)
    if split not in splits:
        raise ValueError(f"{source.name} has no {split} split; it has {', '.join(splits)}")
    samples = [sample for sample in splits[split] if sample.template]
    without_template = len(splits[split]) - len(samples)
    if not samples:
        raise ValueError(f"no {split} photo of {source.name} has a template; name their folder with --templates")
    loaded = load_model(model)
    rows = [row for row in plan_crops(source, config, split_seed).get(split, ()) if row.sample.template]
    seen = trained_on(model, rows, cut_crops(rows))
    samples = TemplateCache.in_order([sample for sample in samples if sample.photo not in (seen or ())])
    if not samples:
        raise ValueError(f"{model_name(model)} was trained on every {split} photo of {source.name}")

    photos, counter = _inspect_all(loaded, samples, sensitivity, outputs)
    drawn = [[{"box": list(shape.box), "label": shape.label} for shape in sample.shapes] for sample in samples]
    scores = detection_scores([photo["defects"] or [] for photo in photos], drawn, iou=iou)
    for photo, details in zip(photos, scores.pop("boards"), strict=True):
        photo |= details
    data = {"name": source.name, "kind": source.kind, "config": config, "split": split}
    return scores | {
        "not_inspected": sum(photo["status"] == "error" for photo in photos),
        "without_template": without_template,
        "overlap": {"known": seen is not None, "photos_left_out": len(seen or ())},
        "data": data | {"split_seed": seed_in_use(source, split_seed), "photos": len(photos)},
        "model": model_name(model),
        "sensitivity": sensitivity,
        "views": counter.views(0.5),
        "regions": counter.regions(0.5),
        "photos": photos,
        "format_version": 1,
    }


def _inspect_all(
    model: Model, samples: list[Sample], sensitivity: float, outputs: Outputs
) -> tuple[list[dict[str, Any]], ViewCounter]:
    templates = TemplateCache()

    def inspect_one(job: tuple[Sample, str]) -> tuple[dict[str, Any], np.ndarray | None]:
        sample, key = job
        photo = Photo(sample.name, key, sample.image)
        return inspect_photo(lambda: Inspector(model, templates.of(sample), sensitivity), photo, outputs, True)

    photos, counter = [], ViewCounter()
    jobs = list(zip(samples, file_keys([sample.name for sample in samples]), strict=True))
    for sample, (result, scores) in zip(samples, side_by_side(inspect_one, jobs, "Inspecting"), strict=True):
        photos.append(result)
        if scores is None or result["status"] == "error":  # it finds nothing, here as among the defects
            scores = np.zeros(sample.size[::-1], np.uint8)
        counter.add(scores * np.float32(1 / 255), sample.shapes, name=sample.name)
    return photos, counter
