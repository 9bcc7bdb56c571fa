"""Lists, arrays, tensors and table columns, brought to plain Python and numpy."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np


def as_array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        # A torch tensor may carry a gradient, lie on a GPU, or have a type that numpy lacks (bfloat16).
        values = values.detach().cpu()
        if values.is_floating_point() and str(values.dtype) not in ("torch.float16", "torch.float64"):
            values = values.float()
    elif isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [as_array(value) for value in values]
    return np.asarray(values)


def as_column(values: Any, what: str) -> np.ndarray | list[Any]:
    """One entry an example. Lists stay lists: numpy would turn `[1, "a"]` into two strings."""
    if hasattr(values, "__array__"):
        if (array := as_array(values)).ndim:
            return array
    elif hasattr(values, "__iter__") and not isinstance(values, str | bytes | Mapping | Set):
        return values if isinstance(values, list) else list(values)
    raise ValueError(f"{what} must be a list, array or tensor with one entry an example, not {type(values).__name__}")


def check_lengths(**columns: Any) -> None:
    lengths = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(lengths.values())) > 1:
        raise ValueError("the lengths differ: " + ", ".join(f"{length} {name}" for name, length in lengths.items()))
