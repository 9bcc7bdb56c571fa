"""`Trainer` on the device that was chosen, and on no other."""

from typing import Any

import torch
from transformers import TrainingArguments


class _OneDeviceArguments(TrainingArguments):
    """The stock arguments take GPU 0 and, without a launcher, multiply the batch by the number of GPUs."""

    @property
    def n_gpu(self) -> int:
        return min(super().n_gpu, 1)

    @property
    def device(self) -> torch.device:
        stock = super().device
        if stock.type == "cpu" or stock.index is None:
            return stock
        return torch.device(stock.type, torch.accelerator.current_device_index())


def training_arguments(device: torch.device, **arguments: Any) -> TrainingArguments:
    made = _OneDeviceArguments(use_cpu=device.type == "cpu", **arguments)
    if device.index:  # accelerate puts the network and the batches on the current GPU
        torch.accelerator.set_device_index(device.index)
    return made
