"""A model's predictions for a split, without the photos that it trained on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pcb_baseline.classifier import provenance
from pcb_baseline.classifier.loading import load_classifier
from pcb_baseline.results.classified import Overlap, Prediction
from pcb_baseline.results.data_split import ClassifiedSplit, CropSplit
from pcb_baseline.runtime.classifying import BATCH_SIZE, Classifier
from pcb_baseline.runtime.model_folders import model_folder
from pcb_baseline.torch_backend import processes
from pcb_boards.crop_sets import CropRow, shifted_rows, split_rows, store_crops
from pcb_boards.crop_store import CropStore
from pcb_boards.records import Source
from pcb_boards.splits import ALL_FOLDS, FOLD_CONFIGS, SHIFTED
from pcb_precision import canonical_name


def cut_split(source: Source, config: str, split: str, split_seed: int) -> CropSplit:
    """The builder's crops, without the seconds that importing `datasets` takes."""
    rows = split_rows(source, config, split, split_seed)
    return CropSplit(source, config, split, split_seed, rows, store_crops(rows))


def classify_split(model: str | Path, whole: CropSplit, box_scale: float = 1, device: str = "auto") -> ClassifiedSplit:
    local = model_folder(model) or model  # ask the Hub once
    classifier, record = load_classifier(local, device), provenance.record_of(local)
    names = _class_names(classifier, whole.source, model)
    seen, overlap = provenance.trained_on(record, whole.source, whole.rows, whole.crops)
    places = [place for place, row in enumerate(whole.rows) if row.photo not in seen]
    if not places:
        raise ValueError(f"{model} was trained on all {len(seen)} photos of this split, so none is left to score")
    rows = [whole.rows[place] for place in places]
    crops = whole.crops.take(places) if box_scale == 1 else store_crops(rows, box_scale=box_scale)
    predictions = _predictions(classifier, names, rows, crops)
    if whole.config in (ALL_FOLDS, *FOLD_CONFIGS):
        met = provenance.designs_trained_on(record, whole.rows, seen) if record else set()
        overlap["designs_trained_on"] = trained = sorted(met & {row.board for row in rows})
        is_known = trained or (record and provenance.learned_only_from(record, whole.source))
        overlap["designs_unseen"] = not trained if is_known else None
    missing = provenance.missing_classes(whole.source, names, record)
    return ClassifiedSplit(replace(whole, rows=rows, crops=crops), predictions, overlap, missing)


def classify_shifted(
    model: str | Path, test: ClassifiedSplit, box_scale: float = 1, device: str = "auto"
) -> ClassifiedSplit:
    """The config `shifted`, from the test split of `paper`: training photos are known by their unshifted crops."""
    classifier = load_classifier(model_folder(model) or model, device)
    rows = shifted_rows(test.split.rows)
    crops = store_crops(rows, box_scale=box_scale)
    predictions = _predictions(classifier, _class_names(classifier, test.split.source, model), rows, crops)
    return replace(test, split=replace(test.split, config=SHIFTED, rows=rows, crops=crops), predictions=predictions)


def pool_folds(folds: Sequence[ClassifiedSplit]) -> ClassifiedSplit:
    """The test splits of all folds as one, each classified by its own fold's model."""
    rows = [row for fold in folds for row in fold.split.rows]
    crops = CropStore.of((pixels for fold in folds for pixels in fold.split.crops), len(rows))
    trained = sorted(design for fold in folds for design in fold.overlap["designs_trained_on"])
    is_known = trained or all(fold.overlap["designs_unseen"] for fold in folds)
    return ClassifiedSplit(
        replace(folds[0].split, config=ALL_FOLDS, rows=rows, crops=crops),
        [line for fold in folds for line in fold.predictions],
        Overlap(
            known=all(fold.overlap["known"] for fold in folds),
            photos_left_out=sum(fold.overlap["photos_left_out"] for fold in folds),
            designs_trained_on=trained,
            designs_unseen=not trained if is_known else None,
        ),
        list(dict.fromkeys(name for fold in folds for name in fold.missing_classes)),
    )


def _class_names(classifier: Classifier, source: Source, model: str | Path) -> list[str]:
    """The model's classes in the source's spelling. Ids play no part, as two models may order them differently."""
    names = [canonical_name(label) for label in classifier.labels]
    if not set(names) & set(source.classes):
        raise ValueError(
            f"{model} names its classes {'; '.join(classifier.labels[:3])} and so on, and none is a class of "
            f"{source.name} ({', '.join(source.classes[:6])}); train it on these, or set id2label in its config.json"
        )
    return names


def _predictions(classifier: Classifier, names: list[str], rows: list[CropRow], crops: CropStore) -> list[Prediction]:
    chances = _shared_probabilities(classifier, crops)
    predictions = []
    for row, best, confidence in zip(rows, chances.argmax(1).tolist(), chances.max(1).tolist(), strict=True):
        line: Prediction = {
            "crop_id": row.crop_id,
            "photo": row.photo,
            "board": row.board,
            "label": row.label,
            "prediction": names[best],
            "confidence": round(confidence, 6),
        }
        if row.shift:
            line["shift"] = row.shift
        predictions.append(line)
    return predictions


def _shared_probabilities(classifier: Classifier, crops: CropStore) -> np.ndarray:
    """Each process takes whole batches, so that every crop is computed exactly as one process would."""
    share = -(-len(crops) // (BATCH_SIZE * processes.count())) * BATCH_SIZE
    start = processes.rank() * share
    return np.concatenate(processes.gather(classifier.probabilities(crops.take(slice(start, start + share)))))
