"""The commands of pcb-defects, as functions. Each is imported on first use, since some need torch."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Inspector",
    "benchmark",
    "count",
    "evaluate",
    "export",
    "inspect",
    "learn",
    "predict",
    "publish",
    "score",
    "train",
]

if TYPE_CHECKING:
    from pcb_baseline.tasks.benchmark import benchmark
    from pcb_baseline.tasks.count import count
    from pcb_baseline.tasks.evaluate import evaluate
    from pcb_baseline.tasks.export import export
    from pcb_baseline.tasks.inspect import inspect
    from pcb_baseline.tasks.inspector import Inspector
    from pcb_baseline.tasks.learn import learn
    from pcb_baseline.tasks.predict import predict
    from pcb_baseline.tasks.publish import publish
    from pcb_baseline.tasks.score import score
    from pcb_baseline.tasks.train import train
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.tasks.{name.lower()}"), name)
