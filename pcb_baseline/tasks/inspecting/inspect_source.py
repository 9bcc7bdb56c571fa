"""Inspect a source's annotated photos, and score the inspection with pcb_precision."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from pcb_baseline.classifier.provenance import record_of, trained_on
from pcb_baseline.inspection.judgement import Judgement, judge
from pcb_baseline.inspection.model import Model
from pcb_baseline.inspection.parallel import side_by_side
from pcb_baseline.inspection.verdict import OTHER, NotInspected, Verdict
from pcb_baseline.results.classified import Overlap
from pcb_baseline.results.inspected import InspectionScores, PhotoResult
from pcb_baseline.results.storing import FORMAT_VERSION
from pcb_baseline.runtime.model_folders import model_name
from pcb_baseline.tasks.inspecting.inspection_files import Outputs, inspect_file
from pcb_baseline.tasks.inspecting.inspection_model import load_model
from pcb_baseline.tasks.inspecting.photo_files import Photo, file_keys
from pcb_baseline.tasks.inspecting.source_templates import SourceTemplates
from pcb_boards.crop_sets import cut_crops, split_rows
from pcb_boards.photo_sets import split_photos
from pcb_boards.records import Sample, Source
from pcb_boards.splits import seed_in_use
from pcb_precision import ViewCounter, mean_average_precision
from pcb_precision.box_inputs import BoxCollector
from pcb_precision.boxes import find_overlaps
from pcb_precision.detection import Boxes, DetectionScores, detection_scores
from pcb_precision.line_figures import judge_calls
from pcb_precision.result_types import MeanAp


def score_source(
    model: str | Path | None,
    source: Source,
    config: str,
    split: str,
    split_seed: int,
    sensitivity: float,
    iou: float,
    outputs: Outputs,
) -> InspectionScores:
    chosen = split_photos(source, config, split, split_seed)
    samples = [row.sample for row in chosen if row.sample.template]
    without_template = len(chosen) - len(samples)
    if not samples:
        raise ValueError(f"no {split} photo of {source.name} has a template; name their folder with --templates")
    loaded = None if model is None else load_model(model)
    seen, overlap = set[str](), Overlap(known=True, photos_left_out=0)
    if loaded and loaded.location and any(sample.shapes for sample in samples):
        rows = [row for row in split_rows(source, config, split, split_seed) if row.sample.template]
        seen, overlap = trained_on(record_of(loaded.location), source, rows, cut_crops(rows))
    samples = SourceTemplates.in_order([sample for sample in samples if sample.photo not in seen])
    name = None if model is None else model_name(model)
    if not samples:
        raise ValueError(f"{name} was trained on every {split} photo of {source.name}")

    photos, counter = _inspect_all(loaded, samples, sensitivity, outputs)
    called = [_called(photo, source.classes) for photo in photos]
    drawn = [_drawn(sample, source.classes) for sample in samples]
    scores = detection_scores(called, drawn, iou=iou, labels=source.classes)
    for photo, errors in zip(photos, scores["boards"], strict=True):
        photo["missed"], photo["false_calls"] = errors["missed"], errors["false_calls"]
    _mark_false_calls(photos, called, drawn, iou, source.classes)
    return {
        **cast(DetectionScores, {key: value for key, value in scores.items() if key != "boards"}),
        "mean_average_precision": _mean_ap(called, drawn, samples, source) if scores["defects"] else None,
        "not_inspected": sum(photo["status"] == "error" for photo in photos),
        "without_template": without_template,
        "overlap": overlap,
        "data": {
            "name": source.name,
            "kind": source.kind,
            "config": config,
            "split": split,
            "split_seed": seed_in_use(source, split_seed),
            "photos": len(photos),
        },
        "model": name,
        "sensitivity": sensitivity,
        "views": counter.views(0.5),
        "regions": counter.regions(0.5),
        "photos": photos,
        "format_version": FORMAT_VERSION,
    }


def _called(photo: PhotoResult, classes: Sequence[str]) -> Boxes:
    """A class that the source lacks, such as a pin-hole on HRIPCB, is right for none of its defects."""
    return [{**each, "label": each["label"] if each["label"] in classes else OTHER} for each in photo["defects"] or ()]


def _drawn(sample: Sample, classes: Sequence[str]) -> Boxes:
    return [
        {"box": list(shape.box), "label": shape.label, "iscrowd": is_ignored}
        for is_ignored, shapes in enumerate((sample.shapes, sample.ignored))
        for shape in shapes
        if shape.label in classes
    ]


def _mark_false_calls(
    photos: list[PhotoResult], called: list[Boxes], drawn: list[Boxes], iou: float, classes: Sequence[str]
) -> None:
    boxes, truth, _ = BoxCollector(ranked=False).add_batch(called, drawn).flatten(classes)
    false = set(judge_calls(boxes, truth, find_overlaps(boxes, truth.defects), -np.inf, iou).false.tolist())
    for place, defect in enumerate(defect for photo in photos for defect in photo["defects"] or ()):
        defect["is_false"] = place in false


def _mean_ap(called: list[Boxes], drawn: list[Boxes], samples: list[Sample], source: Source) -> MeanAp:
    scores = mean_average_precision(called, drawn, labels=source.classes, photos=[each.photo for each in samples])
    return cast(MeanAp, {key: value for key, value in scores.items() if key in MeanAp.__annotations__})


def _inspect_all(
    model: Model | None, samples: list[Sample], sensitivity: float, outputs: Outputs
) -> tuple[list[PhotoResult], ViewCounter]:
    templates, outputs.photos = SourceTemplates(samples), len(samples)

    def inspect_one(job: tuple[Sample, str]) -> tuple[PhotoResult, np.ndarray | None]:
        sample, key = job

        def judged(pixels: np.ndarray) -> Judgement:
            try:
                return judge(pixels, [replace(templates.of(sample), model=model)], sensitivity)
            except NotInspected as error:
                return Judgement(Verdict("error", f"its template cannot be used: {error}"))

        photo = Photo(sample.name, key, sample.image, [shape.box for shape in sample.shapes])
        return inspect_file(photo, judged, outputs, with_scores=True)

    photos, counter = [], ViewCounter()
    jobs = list(zip(samples, file_keys(sample.name for sample in samples), strict=True))
    for sample, (result, scores) in zip(samples, side_by_side(inspect_one, jobs, "Inspecting"), strict=True):
        photos.append(result)
        if scores is None or result["status"] == "error":  # it finds nothing, here as among the defects
            scores = np.zeros(sample.size[::-1], np.uint8)
        counter.add(scores * np.float32(1 / 255), sample.shapes, name=sample.name, ignored=sample.ignored or None)
    return photos, counter
