"""Check labels and reduce them to a tally of how often each reference met each prediction."""

from collections import Counter
from collections.abc import Callable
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
    pairs: Counter[tuple[Label, Label]] = field(default_factory=Counter)  # reference, prediction
    logit_widths: set[int] = field(default_factory=set)
    # Examples with photos are also kept one by one, as columns of three codes: photo, reference, prediction.
    coded: list[np.ndarray] = field(default_factory=list)
    photo_codes: dict[Any, int] = field(default_factory=dict)
    label_codes: dict[Any, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.pairs.total()

    def add_batch(self, predictions: Any, references: Any, photos: Any = None) -> Tally:
        """Add examples: all of them or, on an error, none."""
        predictions, width = _predicted_labels(as_column(predictions, "predictions"))
        references = _flat(as_column(references, "references"), "references")
        photos = None if photos is None else _flat(as_column(photos, "photos"), "photos")
        check_lengths(predictions=predictions, references=references, photos=photos)
        added: Counter[tuple[Label, Label]] = Counter()
        as_reference, as_prediction = _Labels("references"), _Labels("predictions")
        try:
            for (reference, prediction), number in _count_pairs(references, predictions).items():
                if as_reference[reference] != IGNORED_REFERENCE:
                    added[as_reference[reference], as_prediction[prediction]] += number
            if photos is not None:
                columns = (photos, _photo), (references, as_reference.get), (predictions, as_prediction.get)
                self._keep([_distinct(column, convert) for column, convert in columns])
        except TypeError as error:
            raise ValueError(f"each example needs one id or name for its class and its photo ({error})") from None
        self.pairs.update(added)
        self.logit_widths.update([width] if width else [])
        return self

    def state(self) -> Any:
        """Plain values that `merge` takes in another process."""
        coded = np.hstack(self.coded).tolist() if self.coded else None
        return list(self.pairs.items()), list(self.logit_widths), coded, list(self.photo_codes), list(self.label_codes)

    def merge(self, state: Any) -> None:
        pairs, widths, coded, photos, labels = state
        self.pairs.update({tuple(pair): number for pair, number in pairs})
        self.logit_widths.update(widths)
        if coded:
            self._keep(list(zip((photos, labels, labels), np.array(coded, int), strict=True)))

    def _keep(self, columns: list[tuple[list[Any], np.ndarray]]) -> None:
        coded = np.array(
            [
                np.array([codes.setdefault(value, len(codes)) for value in values], int)[indices]
                for codes, (values, indices) in zip((self.photo_codes, *[self.label_codes] * 2), columns, strict=True)
            ]
        )
        self.coded.append(coded[:, coded[1] != self.label_codes.get(IGNORED_REFERENCE, -1)])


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


def _photo(value: Any) -> Label:
    value = value if type(value) in (int, str) else _plain(value)
    if value is None or (isinstance(value, float) and np.isnan(value)):
        raise ValueError(f"photos must name the photo of every example, but one is {value!r}")
    return value if isinstance(value, int) else str(value)


def _distinct(column: Any, convert: Callable[[Any], Any]) -> tuple[list[Any], np.ndarray]:
    """The different values, converted, and each example's index among them."""
    if _is_numeric(column):
        values, indices = np.unique(column, return_inverse=True)
        return list(map(convert, values.tolist())), indices
    column = _as_list(column)
    index = {value: position for position, value in enumerate(dict.fromkeys(column))}
    return list(map(convert, index)), np.fromiter(map(index.__getitem__, column), int, len(column))


def _is_numeric(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "biuf"


def _as_list(column: Any) -> list[Any]:
    return column.tolist() if isinstance(column, np.ndarray) else column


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
    if not _is_numeric(column) or np.isnan(column).any():
        raise ValueError("a matrix of predictions must hold numbers only, with no NaN or None")
    return column.argmax(axis=1), column.shape[1]


def _count_pairs(references: Any, predictions: Any) -> Counter[tuple[Any, Any]]:
    quick = _is_numeric(references) and _is_numeric(predictions) and _count_id_pairs(references, predictions)
    return quick or Counter(zip(_as_list(references), _as_list(predictions), strict=True))


def _count_id_pairs(references: np.ndarray, predictions: np.ndarray) -> Counter[tuple[Any, Any]] | None:
    """None unless they are small whole numbers."""
    pairs: Counter[tuple[Any, Any]] = Counter()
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
