"""Val decides whether the classes depend on colour or direction, which the usual augmentation erases.

A network first learns without either. If it then confuses classes on val, it trains on with one cue after the other
left in the crops, and keeps a trial's weights only if they are clearly better: each cue that it relies on ties it to
these boards.
"""

import logging
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch

from pcb_baseline.classifier.batches import FixedCrops, TrainingCrops
from pcb_baseline.classifier.fitting import Fitted, fit
from pcb_baseline.classifier.settings import Settings
from pcb_baseline.results.classified import Cue
from pcb_baseline.torch_backend import processes

_log = logging.getLogger(__name__)

_LEAST_GAIN = 0.1  # of one class's recall, summed over the classes
_STANDARD_ERRORS = 1.3  # chance gives a larger gain once in ten times
_SURE_MARGIN = 1.0  # between two logits


def fit_with_trials(
    network: Any, train: TrainingCrops, val: FixedCrops, settings: Settings, device: torch.device, checkpoints: Path
) -> Fitted:
    """Leave the chosen weights in `network`, and return them with the scores on val along the whole way."""
    labels, kept = val.labels.numpy(), list[Cue]()

    def train_on(start: Fitted, cues: list[Cue], name: str) -> Fitted:
        network.load_state_dict(start.weights)
        return fit(network, train.keeping(cues), val, settings, device, checkpoints / name, is_trial=True)

    def beats(one: Fitted, other: Fitted) -> bool:
        gains = _credits(one.val_logits, labels) - _credits(other.val_logits, labels)
        return one.val_rate >= other.val_rate and _is_clear_gain(gains, labels)

    best = fit(network, train, val, settings, device, checkpoints / "usual")
    history, recipe = best.history, best.recipe
    for cue in get_args(Cue):
        if not _is_clear_gain(1 - _credits(best.val_logits, labels), labels):  # not even a flawless trial would be kept
            break
        if processes.is_first():
            _log.info("Val AP_c is %.2f; trying whether the classes depend on %s", best.val_rate, cue)
        trial = train_on(best, [*kept, cue], cue)
        # More steps alone help a network that has had too few, so the trial must also beat as many without the cue.
        is_kept = beats(trial, best) and beats(trial, train_on(best, kept, f"without-{cue}"))
        recipe["trials"].append({"cue": cue, "val_average_precision_rate": trial.val_rate, "kept": is_kept})
        if is_kept:
            history = history + [look | {"epoch": history[-1]["epoch"] + look["epoch"]} for look in trial.history]
            recipe["steps"] += trial.recipe["steps"]
            best, kept = trial, [*kept, cue]
    network.load_state_dict(best.weights)
    return best._replace(history=history, recipe=recipe)


def _credits(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """1 for a right answer and 0 for a wrong one. A toss-up gets a half, or its luck would decide on a small val."""
    is_true = np.arange(logits.shape[1]) == labels[:, None]
    margins = logits[is_true] - np.where(is_true, -np.inf, logits).max(1)
    return (0.5 + margins / (2 * _SURE_MARGIN)).clip(0, 1)


def _is_clear_gain(gains: np.ndarray, labels: np.ndarray) -> bool:
    """`gains` has each val crop's change of credit. All classes weigh alike, as in AP_c."""
    shares = gains / np.bincount(labels)[labels]
    return bool(shares.sum() >= max(_LEAST_GAIN, _STANDARD_ERRORS * float(np.linalg.norm(shares))))
