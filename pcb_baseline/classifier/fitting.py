"""One `Trainer` run: its schedule, the choice of a checkpoint on val, and resuming."""

import copy
import json
import logging
import math
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import PrinterCallback, ProgressCallback, Trainer

import pcb_precision
from pcb_baseline.classifier.batches import Batch, FixedCrops, TrainingCrops
from pcb_baseline.classifier.networks import quiet_library
from pcb_baseline.classifier.optimizer import MuonAdamW
from pcb_baseline.classifier.settings import Settings
from pcb_baseline.classifier.symmetry import keeping_ties
from pcb_baseline.results.classified import Recipe, Validation
from pcb_baseline.runtime.memory import reuse_freed_memory
from pcb_baseline.torch_backend import processes
from pcb_baseline.torch_backend.devices import memory_format, training_precision
from pcb_baseline.torch_backend.one_device import training_arguments

_log = logging.getLogger(__name__)

_BATCH_SIZE = 64
_STEPS, _FINE_TUNING_STEPS = (800, 2800), (150, 500)  # the least and the most
_LEAST_EPOCHS, _USUAL_EPOCHS, _FINE_TUNING_EPOCHS = 5, 90, 40
_WARM_UP, _FINE_TUNING_WARM_UP = 0.05, 0.15  # of the steps
_HARDEST, _HARDEST_FROM = 32, 0.15  # crops of a batch, and a share of the steps
_FINISHED_BONUS = 1.0  # points of AP_c
_FINE_TUNING_RATE = 3e-4
_SMOOTHING = 0.1
_CHECKPOINTS = 10
_TRIAL_SHARE = 1 / 3  # of the first run's epochs


class Fitted(NamedTuple):
    history: list[Validation]
    weights: dict[str, torch.Tensor]  # of the best checkpoint
    val_logits: np.ndarray  # by those weights
    val_rate: float  # their AP_c
    recipe: Recipe


@quiet_library()
def fit(
    network: Any,
    train: TrainingCrops,
    val: FixedCrops,
    settings: Settings,
    device: torch.device,
    checkpoints: Path,
    *,
    is_trial: bool = False,
) -> Fitted:
    """Train, and leave the best checkpoint's weights in `network`."""
    is_own = not settings.outside_model
    if is_own:
        torch.nn.Module.to(network, memory_format=memory_format(device))
    # The processes share each batch, so their number does not change the recipe.
    batch_size = max(min(_BATCH_SIZE, len(train)) // processes.count(), 1)
    steps_per_epoch = max(len(train) // (batch_size * processes.count()), 1)
    epochs = settings.epochs or _default_epochs(steps_per_epoch, is_own=is_own)
    interval = steps_per_epoch * math.ceil(epochs / _CHECKPOINTS)
    if is_trial:
        epochs = math.ceil(epochs * _TRIAL_SHARE)
    arguments = training_arguments(
        device,
        output_dir=str(checkpoints),
        seed=settings.seed,
        num_train_epochs=epochs,
        per_device_train_batch_size=batch_size,
        per_device_eval_batch_size=_BATCH_SIZE,
        learning_rate=_FINE_TUNING_RATE,
        weight_decay=0.05,
        warmup_steps=_WARM_UP if is_own else _FINE_TUNING_WARM_UP,
        max_grad_norm=0 if is_own else 1,
        label_smoothing_factor=_SMOOTHING,
        eval_strategy="steps",
        eval_steps=interval,
        save_steps=interval,
        logging_steps=interval,
        save_total_limit=2,
        load_best_model_at_end=True,
        metric_for_best_model="rank",
        greater_is_better=True,
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        ddp_find_unused_parameters=not is_own,
        report_to="none",
        disable_tqdm=True,
    )
    trainer: _CropTrainer = _CropTrainer(
        network,
        arguments,
        data_collator=partial(_laid_out_for, device),
        train_dataset=train,
        eval_dataset=val,
        compute_metrics=lambda output: _val_scores(output, trainer.state),
        optimizers=(MuonAdamW(network) if is_own else None, None),
        callbacks=[_Progress()],
    )
    trainer.hardest = max(_HARDEST // processes.count(), 2) if is_own else batch_size
    trainer.remove_callback(PrinterCallback)
    reuse_freed_memory()
    with keeping_ties(network, train.cues, memory_format(device)) if is_own else nullcontext():
        trainer.train(resume_from_checkpoint=_last_whole_checkpoint(checkpoints))
    recipe: Recipe = {
        "optimizer": "Muon and AdamW" if is_own else "AdamW",
        "steps": trainer.state.max_steps,
        "batch_size": batch_size * processes.count(),
        "precision": training_precision(device),
        "trials": [],
    }
    weights, on_val = copy.deepcopy(network.state_dict()), trainer.predict(val)
    rate = (on_val.metrics or {})["test_average_precision_rate"]
    return Fitted(_history(trainer.state.log_history), weights, _logits(on_val), rate, recipe)


def _default_epochs(steps_per_epoch: int, *, is_own: bool) -> int:
    """Learning goes by steps, so a small source gets more epochs and a large one fewer."""
    usual, (least_steps, most_steps) = (_USUAL_EPOCHS, _STEPS) if is_own else (_FINE_TUNING_EPOCHS, _FINE_TUNING_STEPS)
    steps = min(max(usual * steps_per_epoch, least_steps), most_steps)
    return max(round(steps / steps_per_epoch), _LEAST_EPOCHS)


class _CropTrainer(Trainer):
    hardest: int  # how many of a batch's crops a step learns from

    def compute_loss(self, model: Any, inputs: Any, *arguments: Any, **options: Any) -> Any:
        """Trainer's own `bf16` would round val too, which must be scored as the saved model will score it."""
        precision = training_precision(self.args.device)
        with torch.autocast("cpu", torch.bfloat16, enabled=model.training and precision == "bfloat16"):
            if model.training and self.state.global_step > _HARDEST_FROM * self.state.max_steps:
                inputs = hardest_of(inputs, self.model, self.hardest)
                options["num_items_in_batch"] = None  # Trainer counted the whole batch
            return super().compute_loss(model, inputs, *arguments, **options)

    def get_train_dataloader(self) -> Any:
        """Drop each epoch's last few crops, which would upset batch norm, while val keeps all of its own."""
        self.args.dataloader_drop_last = True
        loader = super().get_train_dataloader()
        self.args.dataloader_drop_last = False
        return loader


@torch.no_grad()
def hardest_of(batch: Batch, network: Any, count: int) -> Batch:
    """Most crops are soon named rightly and teach little. A look at one costs a third of learning from it."""
    if len(batch["labels"]) <= count:
        return batch
    logits = network(pixel_values=batch["pixel_values"]).logits
    # With the smoothing, or nothing would hold back the confidence on easy crops.
    losses = torch.nn.functional.cross_entropy(logits, batch["labels"], reduction="none", label_smoothing=_SMOOTHING)
    chosen = losses.topk(count).indices
    return _laid_out_for(logits.device, {key: values[chosen] for key, values in batch.items()})


class _Progress(ProgressCallback):
    """The stock bar, with the latest val score beside it in place of printed logs."""

    def on_prediction_step(self, *_: Any, **__: Any) -> None:
        pass

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        super().on_step_end(args, state, control)
        control.should_log |= control.should_evaluate  # the last step is evaluated, so it needs its loss too

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        if self.training_bar is not None and "eval_average_precision_rate" in logs:
            self.training_bar.set_postfix_str(f"val AP_c {logs['eval_average_precision_rate']:.2f}")

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        from tqdm.auto import tqdm

        self.current_step = state.global_step
        if state.is_world_process_zero:
            pause = 0.1 if sys.stderr.isatty() else 10  # a log file gets few lines
            self.training_bar = tqdm(
                desc="Training", total=state.max_steps, initial=self.current_step, mininterval=pause
            )


def _laid_out_for(device: torch.device, batch: Batch) -> Batch:
    return batch | {"pixel_values": batch["pixel_values"].contiguous(memory_format=memory_format(device))}


def _logits(output: Any) -> np.ndarray:
    return output.predictions[0] if isinstance(output.predictions, tuple) else output.predictions


def _val_scores(output: Any, state: Any) -> dict[str, float]:
    """Near 100, a crop or two decide AP_c, so an unfinished checkpoint ranks first only if it is clearly better."""
    score = pcb_precision.compute_metrics(output)["average_precision_rate"]
    return {"average_precision_rate": score, "rank": score + _FINISHED_BONUS * state.global_step / state.max_steps}


def _last_whole_checkpoint(checkpoints: Path) -> str | None:
    """Trainer writes a checkpoint's state file last, so a checkpoint is whole if that is."""
    states = checkpoints.glob("checkpoint-*/trainer_state.json")
    for state in sorted(states, key=lambda path: int(path.parent.name.partition("-")[2]), reverse=True):
        try:
            step = json.loads(state.read_bytes())["global_step"]
        except ValueError:
            continue
        if processes.is_first():
            _log.info("Resuming an interrupted run from step %d", step)
        return str(state.parent)
    return None


def _history(logs: list[dict[str, float]]) -> list[Validation]:
    losses = {log["step"]: log["loss"] for log in logs if "loss" in log}
    return [
        {
            "epoch": round(log["epoch"]),
            "loss": losses.get(log["step"]),
            "val_loss": log["eval_loss"],
            "val_average_precision_rate": log["eval_average_precision_rate"],
        }
        for log in logs
        if "eval_loss" in log
    ]
