"""The models and commands of pcb-defects, as functions. Each is imported on first use, since some need torch."""

from importlib import import_module
from typing import Any

_HOMES = {
    "benchmark": "classifier.benchmarking",
    "train": "classifier.training",
    "evaluate": "classifier.evaluation",
    "predict": "classifier.prediction",
    "export": "classifier.exporting",
    "inspect": "inspection",
    "score": "scoring",
    "count": "counting",
    "publish": "hub.publishing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
