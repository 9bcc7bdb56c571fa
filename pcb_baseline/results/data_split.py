"""Which data a result was taken on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pcb_baseline.results.classified import DataSplit, Overlap, Prediction
    from pcb_boards.crop_sets import CropRow
    from pcb_boards.crop_store import CropStore
    from pcb_boards.records import Source


@dataclass(frozen=True)
class CropSplit:
    """A split's rows, with their pictures."""

    source: Source
    config: str
    name: str
    split_seed: int
    rows: list[CropRow]
    crops: CropStore

    def describe(self) -> DataSplit:
        return describe_data(self.source, self.config, self.name, self.split_seed, self.rows)


@dataclass(frozen=True)
class ClassifiedSplit:
    """A model's predictions for the rows of a split that it did not train on."""

    split: CropSplit
    predictions: list[Prediction]
    overlap: Overlap
    missing_classes: list[str]


def describe_data(source: Source, config: str, split: str, split_seed: int, rows: Sequence[CropRow]) -> DataSplit:
    from pcb_boards.crop_sets import rows_digest
    from pcb_boards.splits import seed_in_use

    return {
        "name": source.name,
        "kind": source.kind,
        "config": config,
        "split": split,
        "split_seed": seed_in_use(source, split_seed),
        "digest": rows_digest(rows),
        "crops": len(rows),
        "photos": len({row.photo for row in rows}),
    }
