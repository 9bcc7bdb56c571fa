"""A model's score on one split of a source."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pcb_baseline.classifier.loading import load_classifier
from pcb_baseline.classifier.overlap import trained_on
from pcb_baseline.results.data_split import describe_data
from pcb_baseline.results.spreadsheets import write_csv
from pcb_baseline.runtime.classifying import BATCH_SIZE, Classifier
from pcb_baseline.runtime.model_folders import model_folder, model_name
from pcb_baseline.scoring.scores import summarize
from pcb_baseline.torch_backend import processes
from pcb_boards.crop_sets import CropRow, cut_crops, split_rows
from pcb_boards.records import Source, SourceOptions
from pcb_boards.sources import open_source
from pcb_precision import canonical_name


@dataclass(frozen=True)
class Scored:
    """A model's answers for a split's rows."""

    source: Source
    config: str
    split: str
    split_seed: int
    rows: list[CropRow]
    crops: np.ndarray
    predictions: list[dict[str, Any]]  # the lines of predictions.csv
    photos_left_out: int | None  # None: what the model trained on is unknown

    def results(self) -> dict[str, Any]:
        data = describe_data(self.source, self.config, self.split, self.split_seed, self.rows)
        overlap = {"known": self.photos_left_out is not None, "photos_left_out": self.photos_left_out or 0}
        return summarize(self.predictions, self.source.classes, data) | {"overlap": overlap}

    def write_predictions(self, path: str | Path) -> None:
        write_csv(path, list(self.predictions[0]), (list(line.values()) for line in self.predictions))

    def write_report(self, path: str | Path, results: dict[str, Any]) -> None:
        from pcb_baseline.report import write_scores_report

        write_scores_report(path, results, self.predictions, self.crops)


def evaluate(
    model: str | Path,
    source: str | Path,
    *,
    config: str = "paper",
    split: str = "test",
    split_seed: int = 0,
    box_scale: float = 1.0,
    predictions: str | Path | None = None,
    report: str | Path | None = None,
    **source_options: Any,
) -> dict[str, Any]:
    """Score any image classifier on a split, or on "all", without the photos that it is recorded to have trained on.

    `predictions` and `report` name a CSV and an HTML file to write.
    """
    if report:
        from pcb_baseline.report import check_report

        check_report(report)
    boards = open_source(source, SourceOptions(**source_options))
    scored = score_split(model, boards, config, split, split_seed, box_scale)
    results = scored.results()
    results["model"] = model_name(model)
    if box_scale != 1:  # other crops than the benchmark's, so neither its digest nor the paper's figure applies
        results["data"] |= {"box_scale": box_scale, "digest": f"{results['data']['digest']}-x{box_scale:g}"}
        results.pop("paper", None)
    if predictions and processes.is_first():
        scored.write_predictions(predictions)
    if report and processes.is_first():
        scored.write_report(report, results)
    return results


def score_split(
    model: str | Path, source: Source, config: str, split: str, split_seed: int, box_scale: float = 1.0
) -> Scored:
    rows = split_rows(source, config, split, split_seed)
    local = model_folder(model) or model  # ask the Hub once
    classifier = load_classifier(local)
    names = _class_names(classifier, source, model)
    crops = cut_crops(rows)
    seen = trained_on(local, rows, crops)
    if seen:
        unseen = [row.photo not in seen for row in rows]
        rows, crops = [row for row, keep in zip(rows, unseen, strict=True) if keep], crops[unseen]
        if not rows:
            raise ValueError(f"{model} was trained on all {len(seen)} photos of this split, so none is left to score")
    if box_scale != 1:
        crops = cut_crops(rows, box_scale=box_scale)
    chances = _shared_probabilities(classifier, crops)
    predictions = [
        {
            "crop_id": row.crop_id,
            "photo": row.photo,
            "board": row.board,
            "label": row.label,
            "prediction": names[best],
            "confidence": round(confidence, 6),
        }
        for row, best, confidence in zip(rows, chances.argmax(1).tolist(), chances.max(1).tolist(), strict=True)
    ]
    return Scored(source, config, split, split_seed, rows, crops, predictions, None if seen is None else len(seen))


def _class_names(classifier: Classifier, source: Source, model: str | Path) -> list[str]:
    """The model's classes in the source's spelling. Ids play no part, as two models may order them differently."""
    names = [canonical_name(label) for label in classifier.labels]
    if not set(names) & set(source.classes):
        raise ValueError(
            f"{model} names its classes {'; '.join(classifier.labels[:3])} and so on, and none is a class of "
            f"{source.name} ({', '.join(source.classes[:6])}); train it on these, or set id2label in its config.json"
        )
    return names


def _shared_probabilities(classifier: Classifier, crops: np.ndarray) -> np.ndarray:
    """Each process takes whole batches, so that every crop is computed exactly as one process would."""
    share = -(-len(crops) // (BATCH_SIZE * processes.count())) * BATCH_SIZE
    start = processes.rank() * share
    return np.concatenate(processes.gather(classifier.probabilities(crops[start : start + share])))
