"""The splits of a training run. Training crops are cut afresh at every step; val and test are the dataset's own."""

import numpy as np

from pcb_baseline.classifier.settings import Settings
from pcb_baseline.results.data_split import CropSplit
from pcb_boards.crop_sets import CropRow, plan_crops, split_rows
from pcb_boards.crop_store import CropStore
from pcb_boards.records import Source


def plan_training(source: Source, settings: Settings) -> dict[str, list[CropRow]]:
    """The splits' rows, if a classifier can be trained on them."""
    plan = plan_crops(source, settings.config, settings.split_seed, settings.shots)
    if missing := [split for split in ("train", "val") if split not in plan]:
        has = ", ".join(f"{len(rows)} {split} crops" for split, rows in plan.items()) or "no defects"
        raise ValueError(
            f"{source.name} has no {' and no '.join(missing)} split, only {has}. Training needs train and val, so "
            "at least three photos of a class outside a test folder; `evaluate` needs only test"
        )
    if len({row.label for row in plan["train"]}) < 2:
        raise ValueError(f"{source.name}: training needs two classes, and train has only {plan['train'][0].label}")
    return plan


def load_split(source: Source, settings: Settings, split: str) -> CropSplit:
    """A split as the `datasets` builder gives it. Streamed, so no other split is cut and no copy stays in a cache."""
    import pcb_defects

    examples = pcb_defects.load(source, settings.config, split_seed=settings.split_seed, streaming=True)[split]
    rows = split_rows(source, settings.config, split, settings.split_seed)  # the builder's, in its order
    crops = CropStore.of((np.asarray(example["image"]) for example in examples.select_columns("image")), len(rows))
    return CropSplit(source, settings.config, split, settings.split_seed, rows, crops)
