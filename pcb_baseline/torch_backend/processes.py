"""Running under `torchrun` or `accelerate launch`: all processes compute, and the first one writes.

A single process loads no torch here.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pcb_boards.storage.outputs import staged_folder


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if count() > 1 else 0


def is_first() -> bool:
    return rank() == 0


def connect(*, on_cpu: bool) -> None:
    """Meet the other processes, before any `gather`. The device decides how they talk: gloo on CPUs, nccl on GPUs."""
    if count() > 1:
        from accelerate import PartialState

        PartialState(cpu=on_cpu)


def gather[Value](value: Value) -> list[Value]:
    """Every process's value, in the order of their ranks. It returns once all have called it."""
    if count() == 1:
        return [value]
    import torch.distributed

    values = [value] * count()
    torch.distributed.all_gather_object(values, value)
    return values


@contextmanager
def shared_stage(out: str | Path, kind: str) -> Iterator[Path]:
    """`staged_folder`, made by the first process and known to all."""
    if is_first():
        with staged_folder(out, kind) as stage:
            yield gather(stage)[0]
            gather(None)  # the others may still be reading from it
    else:
        yield gather(Path())[0]
        gather(None)
