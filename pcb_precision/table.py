"""A table's column, held so that work on a million cells is done once for each distinct value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .names import canonical_name

# Text that a spreadsheet would run is written behind an apostrophe. Text that already has apostrophes there gets one
# more, so that a reader can always take exactly one off.
FORMULA = "'*\\s*[-=+@\uff0d\uff1d\uff0b\uff20]"


@dataclass(frozen=True)
class Column:
    values: list[Any]  # distinct, and each in use; "" is an empty cell
    codes: np.ndarray  # each row's place in `values`

    @staticmethod
    def of(cells: Sequence[Any]) -> Column:
        place = {value: index for index, value in enumerate(dict.fromkeys(cells))}
        return Column(list(place), np.fromiter(map(place.__getitem__, cells), np.int32, len(cells)))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> Any:
        return self.values[self.codes[row]]

    def map(self, change: Callable[[Any], Any]) -> Column:
        changed = Column.of(list(map(change, self.values)))
        return Column(changed.values, changed.codes[self.codes])

    def take(self, rows: np.ndarray) -> Column:
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        return Column([self.values[index] for index in np.flatnonzero(used).tolist()], (used.cumsum() - 1)[codes])

    def equals(self, value: Any) -> np.ndarray:
        return self.codes == (self.values.index(value) if value in self.values else -1)

    def places_in(self, values: Sequence[Any]) -> np.ndarray:
        """Each row's place among `values`, or -1."""
        place = {value: index for index, value in enumerate(values)}
        return np.array([place.get(value, -1) for value in self.values])[self.codes]

    def tolist(self) -> list[Any]:
        return np.array(self.values, object)[self.codes].tolist()


Table = dict[str, Column]  # by the names that predictions.csv gives its columns


def take_rows(table: Table, rows: np.ndarray) -> Table:
    return {name: column.take(rows) for name, column in table.items()}


def table_of(predictions: Sequence[Mapping[str, Any]]) -> Table:
    table = {name: Column.of([row[name] for row in predictions]) for name in (predictions[0] if predictions else ())}
    if not table:
        raise ValueError("there are no predictions to score")
    return table | {name: table[name].map(_spelled) for name in ("label", "prediction")}


def _spelled(label: str | int) -> str | int:
    return canonical_name(label) if isinstance(label, str) else label
