"""AP_c, mAP, and view and region counts, as plain functions. `evaluate.load(PATH)` gives the same as a metric."""

from pathlib import Path

from .average_precision import mean_average_precision
from .classification import classification_scores, compare, compute_metrics
from .counter import COUNT_CONFIGS, ViewCounter, count_regions, count_views
from .detection import detection_scores
from .detector_training import detection_hooks
from .names import CLASSES, canonical_name, order_classes

PATH = str(Path(__file__).resolve().parent)

__all__ = [
    "CLASSES",
    "COUNT_CONFIGS",
    "PATH",
    "ViewCounter",
    "canonical_name",
    "classification_scores",
    "compare",
    "compute_metrics",
    "count_regions",
    "count_views",
    "detection_hooks",
    "detection_scores",
    "mean_average_precision",
    "order_classes",
]
