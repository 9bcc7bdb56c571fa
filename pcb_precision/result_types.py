"""The keys of each result. Results are plain dicts."""

from typing import TypedDict

from .tally import Label


class ClassScores(TypedDict):
    """Rates are in percent, and lists have one entry for each of `labels`."""

    average_precision_rate: float
    classification_precision_rate: list[float]
    labels: list[Label]
    support: list[int]
    interval: list[float]
    interval_method: str
    coverage: str | None
    accuracy: float
    precision: list[float | None]
    f1: list[float]
    confusion_matrix: list[list[int]]
    confusion_labels: list[Label]
