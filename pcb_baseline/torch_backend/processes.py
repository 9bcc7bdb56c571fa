"""Running under `torchrun` or `accelerate launch`: all processes compute, and the first one writes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pcb_boards.storage.outputs import staged_folder


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if count() > 1 else 0


def is_first() -> bool:
    return rank() == 0


def gather(value: Any) -> list[Any]:
    """Every process's value, in the order of their ranks. It returns once all have called it."""
    if count() == 1:
        return [value]
    import torch
    from accelerate import PartialState
    from accelerate.utils import gather_object

    PartialState(cpu=not torch.accelerator.is_available())
    return gather_object([value])


@contextmanager
def shared_stage(out: str | Path, kind: str) -> Iterator[Path]:
    """`staged_folder`, made by the first process and known to all."""
    if is_first():
        with staged_folder(out, kind) as stage:
            yield gather(stage)[0]
            gather(None)  # the others may still be reading from it
    else:
        yield gather(None)[0]
        gather(None)
