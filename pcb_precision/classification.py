"""AP_c and the scores around it. Rates are in percent."""

from collections import Counter
from typing import Any

import numpy as np

from .arrays import as_column
from .intervals import PhotoTable, closed_form_interval, paired_interval, percent_around, photo_interval
from .result_types import ClassScores, PairedScores
from .sign_test import sign_test
from .tally import Label, Tally
from .vocabulary import Vocabulary, read_vocabulary

MAX_PHOTO_CELLS = 100_000_000


def classification_scores(predictions: Any, references: Any, *, labels: Any = None, photos: Any = None) -> ClassScores:
    """Score N predictions (ids, names, or N x C logits) against N references (ids or names; -100 is skipped).

    `labels` are all the dataset's class names in id order. `photos` name each example's photo, for an interval that
    does not take crops of one photo as independent.
    """
    return score_tally(Tally().add_batch(predictions, references, photos), labels)


def score_tally(tally: Tally, labels: Any = None) -> ClassScores:
    vocabulary = read_vocabulary(tally, labels)
    columns = vocabulary.actual + vocabulary.only_predicted
    position = _positions(vocabulary, columns)
    matrix = [[0] * len(columns) for _ in vocabulary.actual]
    predicted: Counter[int] = Counter()
    for (reference, prediction), number in tally.pairs.items():
        matrix[position[reference]][position[prediction]] += number
        predicted[position[prediction]] += number

    classes = range(len(matrix))
    right, support = [matrix[c][c] for c in classes], [sum(row) for row in matrix]
    rates = [100 * right[c] / support[c] for c in classes]
    average = sum(rates) / len(rates)
    by_photo = bool(tally.coded)
    bounds = photo_interval(_photo_tables(tally, vocabulary)) if by_photo else closed_form_interval(right, support)
    return {
        "average_precision_rate": average,
        "classification_precision_rate": rates,
        "labels": vocabulary.actual,
        "support": support,
        "interval": percent_around(average, bounds),
        "interval_method": "photos" if by_photo else "closed form",
        "coverage": _coverage(vocabulary),
        "accuracy": 100 * sum(right) / sum(support),
        "precision": [100 * right[c] / predicted[c] if predicted[c] else None for c in classes],
        "f1": [200 * right[c] / (predicted[c] + support[c]) for c in classes],
        "confusion_matrix": matrix,
        "confusion_labels": columns,
    }


def compare(
    predictions_a: Any, predictions_b: Any, references: Any, *, labels: Any = None, photos: Any = None
) -> PairedScores:
    """AP_c of A minus AP_c of B on the same examples, with a paired 95 % interval."""
    references = as_column(references, "references")
    units = np.arange(len(references)) if photos is None else as_column(photos, "photos")
    tables = []
    for predictions in (predictions_a, predictions_b):
        tally = Tally().add_batch(predictions, references, units)
        vocabulary = read_vocabulary(tally, labels)
        tables.append(_photo_tables(tally, vocabulary))
    a, b = (table.rate for table in tables)
    return {
        "difference": a - b,
        "interval": percent_around(a - b, paired_interval(*tables)),
        "sign_test": sign_test(tables[:1], tables[1:]),
        "average_precision_rates": [a, b],
        "coverage": _coverage(vocabulary),
    }


def photo_table(predictions: Any, references: Any, *, labels: Any = None, photos: Any = None) -> PhotoTable:
    """What `rank_models` takes of one run. Without `photos`, each example is its own."""
    references = as_column(references, "references")
    tally = Tally().add_batch(predictions, references, np.arange(len(references)) if photos is None else photos)
    return _photo_tables(tally, read_vocabulary(tally, labels))


def compute_metrics(output: Any, labels: Any = None) -> dict[str, float]:
    """For `Trainer(compute_metrics=...)`: the scores that are single numbers, since loggers take nothing else."""
    logits = output.predictions[0] if isinstance(output.predictions, tuple) else output.predictions
    scores = classification_scores(logits, output.label_ids, labels=labels)
    rates = zip(scores["labels"], scores["classification_precision_rate"], strict=True)
    return {
        "average_precision_rate": scores["average_precision_rate"],
        "accuracy": scores["accuracy"],
        "classes_scored": len(scores["labels"]),
        **{f"precision_rate_{label}": rate for label, rate in rates},
    }


def _positions(vocabulary: Vocabulary, classes: list[Label]) -> dict[Label, int]:
    index = {name: position for position, name in enumerate(classes)}
    return {label: index.get(name, -1) for label, name in vocabulary.names.items()}


def _photo_tables(tally: Tally, vocabulary: Vocabulary) -> PhotoTable:
    """Right predictions and references, each photos x classes."""
    photos, actual, predicted = np.hstack(tally.coded)
    if len(photos) != len(tally):
        raise ValueError("photos were given for some batches only; give them for all or for none")
    shape = len(tally.photo_codes), len(vocabulary.actual)
    if shape[0] * shape[1] > MAX_PHOTO_CELLS:
        raise ValueError(f"{shape[0]:,} photos x {shape[1]:,} classes is past the limit of {MAX_PHOTO_CELLS:,}")
    position = _positions(vocabulary, vocabulary.actual)
    column = np.array([position.get(label, -1) for label in tally.label_codes])
    cells = photos * shape[1] + column[actual]
    right, support = (
        np.bincount(chosen, minlength=shape[0] * shape[1]).reshape(shape)
        for chosen in (cells[column[actual] == column[predicted]], cells)
    )
    scored = support.any(axis=1)
    return PhotoTable(right[scored], support[scored])


def _coverage(vocabulary: Vocabulary) -> str | None:
    scored = len(vocabulary.actual)
    return f"{scored} of {vocabulary.dataset_size} classes" if scored < vocabulary.dataset_size else None
