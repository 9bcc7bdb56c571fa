"""Which device a network runs on. Each process uses one, so the recipe is the same however many there are."""

import os
from typing import Literal

import torch

from pcb_baseline.torch_backend import processes


def choose_device(name: str = "auto") -> torch.device:
    """The device of this name, such as cpu, cuda, cuda:1 or mps. "auto" is the first GPU if there is one.

    Under a launcher, each process gets a GPU of its own.
    """
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    is_launched = processes.count() > 1
    if accelerator is None or (accelerator.type == "mps" and is_launched):  # processes cannot share Apple's GPU
        gpus = []
    else:
        gpus = [torch.device(accelerator.type, index) for index in range(torch.accelerator.device_count())]
    named = {"auto": torch.device("cpu"), "cpu": torch.device("cpu")}
    if gpus:
        own = gpus[int(os.environ.get("LOCAL_RANK", 0)) % len(gpus) if is_launched else 0]
        named |= {"auto": own, own.type: own} | ({} if is_launched else {str(gpu): gpu for gpu in gpus})
    if (device := named.get(str(name).strip().lower())) is None:
        where = "under a launcher" if is_launched else "here"
        raise ValueError(f"torch has no device {name!r} {where}; choose one of {', '.join(named)}")
    return device


def memory_format(device: torch.device) -> torch.memory_format:
    """For a convolutional network's weights and its inputs: either one in channels_last makes its layers run so.

    channels_last is faster, but on MPS batch norm's backward pass over it crashes or is wrong (pytorch issue 175189).
    """
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def training_precision(device: torch.device) -> Literal["bfloat16", "float32"]:
    """Of the forward pass; the weights stay float32. A CPU without bfloat16 instructions would emulate them slowly."""
    has_instructions = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return "bfloat16" if device.type == "cpu" and has_instructions else "float32"
