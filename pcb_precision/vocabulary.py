"""Decide which classes a tally is about, and what its ids and names stand for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .arrays import as_column
from .names import CLASSES, order_classes
from .tally import Label, Tally, as_label

MAX_CLASSES = 5_000
NO_CLASS = "unknown"


@dataclass(frozen=True)
class Vocabulary:
    names: dict[Label, Label]  # of each id and name in the tally
    actual: list[Label]  # classes with references
    only_predicted: list[Label]
    dataset_size: int  # how many classes the dataset has, as far as can be told


def read_vocabulary(tally: Tally, labels: Any) -> Vocabulary:
    if not tally.pairs:
        raise ValueError("there is no data to score: no examples were given, or every reference is -100")
    by_id = read_labels(labels)
    listed = list(by_id.values())
    _check_logits(tally.logit_widths, listed)
    references, predictions = ({pair[side] for pair in tally.pairs} for side in (0, 1))
    if len(references | predictions) > MAX_CLASSES:
        raise ValueError(f"there are {len(references | predictions):,} different labels; the limit is {MAX_CLASSES:,}")
    names = {label: by_id.get(label, label) for label in references | predictions}
    actual, predicted = ({names[label] for label in side} for side in (references, predictions))

    if listed:
        known = set(listed)
        if actual - known:
            raise ValueError(f"the references {_some(actual - known)} are not among the labels {_some(listed)}")
    else:
        known = _likely_classes(actual, predicted, tally.logit_widths)
    if predicted.isdisjoint(known) and predicted != {NO_CLASS}:
        raise ValueError(
            f"the predictions ({_some(predicted)}) and the references ({_some(actual)}) have no class in common; "
            "give both the same names, or give labels= with all the dataset's classes"
        )
    order = listed + _in_order((actual | predicted).difference(listed))
    return Vocabulary(
        names,
        actual=[label for label in order if label in actual],
        only_predicted=[label for label in order if label in predicted and label not in actual],
        dataset_size=len(known if listed or actual <= set(CLASSES) or _are_ids(actual) else actual),
    )


def read_labels(labels: Any) -> dict[Label, Label]:
    """A list of names in id order, a `ClassLabel`, a model's `id2label`, or a list of the ids themselves."""
    if labels is None:
        return {}
    if isinstance(labels, Mapping):
        pairs = sorted((int(key), as_label(name, "labels")) for key, name in labels.items())
    else:
        pairs = list(
            enumerate(as_label(name, "labels") for name in as_column(getattr(labels, "names", labels), "labels"))
        )
    if len({name for _, name in pairs}) < len(pairs):
        raise ValueError(f"the labels name one class twice: {', '.join(str(name) for _, name in pairs)}")
    return {name if isinstance(name, int) else index: name for index, name in pairs}


def _check_logits(widths: set[int], listed: list[Label]) -> None:
    if len(widths) > 1:
        raise ValueError(f"the matrices of predictions differ in their number of columns: {_some(widths)}")
    if widths and listed and widths != {len(listed)}:
        raise ValueError(f"the matrix of predictions has {_some(widths)} columns, but there are {len(listed)} labels")
    if widths and listed and _are_ids(listed) and listed != list(range(len(listed))):
        raise ValueError(f"a matrix of predictions gives ids from 0, but the labels are the ids {_some(listed)}")


def _likely_classes(actual: set[Label], predicted: set[Label], logit_widths: set[int]) -> set[Label]:
    """The dataset's classes, when no labels list them."""
    if any(isinstance(label, int) for label in actual | predicted) and not _are_ids(actual | predicted - {NO_CLASS}):
        raise ValueError(
            f"class ids and names are mixed (predictions: {_some(predicted)}; references: {_some(actual)}); "
            "give labels= with the class names in id order"
        )
    if not _are_ids(actual):
        return actual if actual.isdisjoint(CLASSES) else actual.union(CLASSES)
    if not logit_widths:
        return actual | {label for label in predicted if isinstance(label, int) and label >= 0}
    columns: set[Label] = set(range(*logit_widths))
    if actual - columns:
        raise ValueError(f"the references {_some(actual - columns)} have no column among {len(columns)} of logits")
    return columns


def _are_ids(labels: Iterable[Label]) -> bool:
    return all(isinstance(label, int) for label in labels)


def _in_order(labels: Iterable[Label]) -> list[Label]:
    ids = sorted(label for label in labels if isinstance(label, int))
    return [*ids, *order_classes(label for label in labels if isinstance(label, str))]


def _some(labels: Iterable[Label]) -> str:
    ordered = _in_order(labels)
    return ", ".join(map(repr, ordered[:8])) + (", ..." if len(ordered) > 8 else "")
