"""Which data a result was taken on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pcb_boards.crop_sets import CropRow
    from pcb_boards.records import Source


def describe_data(source: Source, config: str, split: str, split_seed: int, rows: Sequence[CropRow]) -> dict[str, Any]:
    """What a score was taken on. Two scores compare when their digests are equal."""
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
