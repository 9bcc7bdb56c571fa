"""`compute` through `evaluate.load`, against scikit-learn and torchmetrics, on random labels of six classes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import evaluate
import numpy as np
import torch
from sklearn.metrics import balanced_accuracy_score
from torchmetrics.functional.classification import multiclass_recall

import pcb_precision

from .harness import Row, best_time, speed_row

Peer = Callable[[Any, Any], float]


def measure(data: Path) -> list[Row]:
    random = np.random.default_rng(0)
    actual = random.integers(6, size=1_000_000)
    predicted = np.where(random.random(len(actual)) < 0.9, actual, random.integers(6, size=len(actual)))
    names = np.array(pcb_precision.CLASSES)
    scikit_learn = {"scikit-learn": _scikit_learn}
    return [
        _race("1e6 integer labels in arrays", predicted, actual, {**scikit_learn, "torchmetrics": _torchmetrics}, 10),
        _race("1,000 integer labels in arrays", predicted[:1000], actual[:1000], scikit_learn, 50),
        _race("1e6 names in lists", names[predicted].tolist(), names[actual].tolist(), scikit_learn, 2),
        _race("1e6 names in arrays", names[predicted], names[actual], scikit_learn, 2),
    ]


def _race(inputs: str, predicted: Any, actual: Any, peers: dict[str, Peer], repeats: int) -> Row:
    metric = evaluate.load(pcb_precision.PATH)

    def ours() -> float:
        return metric.compute(predictions=predicted, references=actual)["average_precision_rate"] / 100

    times = {}
    for name, peer in peers.items():
        np.testing.assert_allclose(ours(), peer(predicted, actual), rtol=1e-5)
        times[name] = best_time(lambda peer=peer: peer(predicted, actual), repeats)
    fastest = min(times, key=times.__getitem__)
    return speed_row(f"`compute` on {inputs}", best_time(ours, repeats), fastest, times[fastest])


def _scikit_learn(predicted: Any, actual: Any) -> float:
    return balanced_accuracy_score(actual, predicted)


def _torchmetrics(predicted: np.ndarray, actual: np.ndarray) -> float:
    return multiclass_recall(torch.from_numpy(predicted), torch.from_numpy(actual), 6, average="macro").item()
