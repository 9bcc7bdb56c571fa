"""Check labels and reduce them to a tally: how often each (reference, prediction, photo) occurs."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .arrays import as_array, as_column, check_lengths
from .names import canonical_name

Label = int | str

IGNORED_REFERENCE = -100
_MAX_BINS = 1 << 16
_CHUNK = 1 << 15  # labels; a chunk and its temporaries stay in the processor's cache


@dataclass
class Tally:
    cells: Counter[tuple[Label, Label, str | None]] = field(default_factory=Counter)
    logit_widths: set[int] = field(default_factory=set)

    def __len__(self) -> int:
        return self.cells.total()

    def add_batch(self, predictions: Any, references: Any, photos: Any = None) -> "Tally":
        """Add examples: all of them or, on an error, none."""
        predictions, width = _predicted_labels(as_column(predictions, "predictions"))
        references = _flat(as_column(references, "references"), "references")
        photos = None if photos is None else _flat(as_column(photos, "photos"), "photos")
        check_lengths(predictions=predictions, references=references, photos=photos)
        added: Counter[tuple[Label, Label, str | None]] = Counter()
        as_reference, as_prediction = _Labels("references"), _Labels("predictions")
        for (reference, prediction, *photo), number in _count_rows(references, predictions, photos).items():
            if as_reference[reference] != IGNORED_REFERENCE:
                added[as_reference[reference], as_prediction[prediction], _photo(*photo) if photo else None] += number
        self.cells.update(added)
        self.logit_widths.update([width] if width else [])
        return self

    def state(self) -> Any:
        """Plain values that `merge` takes in another process."""
        return [[[*cell, number] for cell, number in self.cells.items()], sorted(self.logit_widths)]

    def merge(self, state: Any) -> None:
        cells, widths = state
        self.cells.update({(reference, prediction, photo): number for reference, prediction, photo, number in cells})
        self.logit_widths.update(widths)


def as_label(value: Any, what: str) -> Label:
    """A class id, or a canonical class name."""
    value = _plain(value)
    if isinstance(value, str):
        if name := canonical_name(value):
            return name
    elif isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    hint = "; for scores, give a matrix with one column a class" if isinstance(value, float) and value == value else ""
    raise ValueError(f"{what} must be whole class ids or class names, but one is {value!r}{hint}")


class _Labels(dict[Any, Label]):
    """Checks each distinct value once."""

    def __init__(self, what: str) -> None:
        self.what = what

    def __missing__(self, value: Any) -> Label:
        return self.setdefault(value, as_label(value, self.what))


def _plain(value: Any) -> Any:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    return value.decode() if isinstance(value, bytes) else value


def _photo(value: Any) -> str:
    value = _plain(value)
    if value is None or (isinstance(value, float) and np.isnan(value)):
        raise ValueError(f"photos must name the photo of every example, but one is {value!r}")
    return str(value)


def _as_matrix(column: Any, what: str) -> Any:
    """Rows that are lists or arrays, as one array."""
    if len(column) and (isinstance(column[0], list | tuple) or getattr(column[0], "ndim", 0)):
        try:
            return as_array(column if getattr(column, "ndim", 0) > 1 else list(column))
        except ValueError:
            raise ValueError(f"the rows of {what} differ in length") from None
    return column


def _flat(column: Any, what: str) -> Any:
    column = _as_matrix(column, what)
    if getattr(column, "ndim", 1) == 1:
        return column
    if column.size != len(column):
        raise ValueError(f"{what} must hold one value an example, but have the shape {column.shape}")
    return column.ravel()


def _predicted_labels(column: Any) -> tuple[Any, int | None]:
    """The labels and, if they were taken from a matrix of logits, its width."""
    column = _as_matrix(column, "predictions")
    if getattr(column, "ndim", 1) != 2 or column.shape[1] < 2:
        return _flat(column, "predictions"), None
    if column.dtype.kind not in "biuf" or np.isnan(column).any():
        raise ValueError("a matrix of predictions must hold numbers only, with no NaN or None")
    return column.argmax(axis=1), column.shape[1]


def _count_rows(references: Any, predictions: Any, photos: Any) -> dict[tuple[Any, ...], int]:
    if photos is None and (pairs := _count_id_pairs(references, predictions)):
        return pairs
    columns = [references, predictions] if photos is None else [references, predictions, photos]
    try:
        return Counter(zip(*(c.tolist() if isinstance(c, np.ndarray) else c for c in columns), strict=True))
    except TypeError as error:
        raise ValueError(f"each example needs one class id or name as its label ({error})") from None


def _count_id_pairs(references: Any, predictions: Any) -> dict[tuple[Any, ...], int] | None:
    """The quick way, for arrays of small whole numbers. None for anything else."""
    if not all(isinstance(c, np.ndarray) and c.dtype.kind in "biuf" for c in (references, predictions)):
        return None
    pairs: Counter[tuple[Any, ...]] = Counter()
    for start in range(0, len(references), _CHUNK):
        actual, predicted = references[start : start + _CHUNK], predictions[start : start + _CHUNK]
        low = min(actual.min().item(), predicted.min().item())
        span = max(actual.max().item(), predicted.max().item()) - low + 1
        fractional = any(c.dtype.kind == "f" and (c != np.rint(c)).any() for c in (actual, predicted))
        if fractional or not (span * span <= _MAX_BINS and abs(low) <= _MAX_BINS):
            return None
        low, span = int(low), int(span)
        bins = actual.astype(np.intp, copy=False) * span
        bins += predicted.astype(np.intp, copy=False)
        if low:
            bins -= low * (span + 1)
        numbers = np.bincount(bins)
        for index in np.flatnonzero(numbers).tolist():
            pairs[index // span + low, index % span + low] += int(numbers[index])
    return pairs
