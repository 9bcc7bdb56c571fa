"""What `build` returns, prints and writes into the card."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

from pcb_boards.records import Sample, Source

PARQUET = "parquet"


class SplitSummary(TypedDict):
    rows: int
    digest: str
    photos: int
    designs: list[str]
    boxes: dict[str, int]  # by class


class LeftOutFile(TypedDict):
    name: str
    reason: str
    detail: str


class BuildSummary(TypedDict):
    out: str
    format: str
    name: str
    kind: str
    split_seed: int
    offsets: bool
    classes: list[str]
    files: int
    photos: int
    good_boards: int
    boxes: int
    designs: int
    templates: int
    configs: dict[str, dict[str, SplitSummary]]  # by config, then by split
    skipped_configs: dict[str, str]  # each with the reason
    left_out: list[LeftOutFile]
    notes: list[str]


def summarize_samples(source: Source, samples: Sequence[Sample], rows: int, digest: str) -> SplitSummary:
    boxes = Counter(shape.label for sample in samples for shape in sample.shapes)
    return {
        "rows": rows,
        "digest": digest,
        "photos": len({sample.photo for sample in samples}),
        "designs": sorted({sample.board for sample in samples if sample.board is not None}),
        "boxes": {label: boxes[label] for label in source.classes},
    }


def summarize_build(
    source: Source,
    out: str,
    format: str,
    split_seed: int,
    configs: dict[str, dict[str, SplitSummary]],
    skipped_configs: dict[str, str],
) -> BuildSummary:
    return {
        "out": out,
        "format": format,
        "name": source.name,
        "kind": source.kind,
        "split_seed": split_seed,
        "offsets": source.offsets,
        "classes": list(source.classes),
        "files": len(source.samples),
        "photos": len({sample.photo for sample in source.samples}),
        "good_boards": sum(not sample.shapes for sample in source.samples),
        "boxes": sum(len(sample.shapes) for sample in source.samples),
        "designs": len({sample.board for sample in source.samples} - {None}),
        "templates": len({sample.template for sample in source.samples} - {None}),
        "configs": configs,
        "skipped_configs": skipped_configs,
        "left_out": [{"name": each.name, "reason": each.reason, "detail": each.detail} for each in source.left_out],
        "notes": list(source.notes),
    }
