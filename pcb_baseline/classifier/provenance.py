"""What a model learned from: the record that training writes, and the classes and designs that it tells of."""

from collections.abc import Collection, Sequence
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from pcb_baseline.classifier.base_models import is_general
from pcb_baseline.classifier.overlap import read_record, recognised
from pcb_baseline.classifier.private_marks import keep_private, read_private
from pcb_baseline.classifier.settings import PRETRAINED_REPO, SCRATCH_MODEL
from pcb_baseline.results.classified import DataSplit, Overlap, Training
from pcb_baseline.results.storing import FORMAT_VERSION
from pcb_boards.catalog import ENTRIES
from pcb_boards.crop_sets import CropRow, is_whole_release, plan_crops, rows_digest
from pcb_boards.crop_store import Crops
from pcb_boards.records import Source, digest_of
from pcb_boards.splits import why_unavailable


class Record(TypedDict):
    """training.json. Photos and designs are hashed, since a model may be published while its boards stay secret."""

    format_version: int
    training: Training
    data: DataSplit
    photo_marks: dict[str, int | None]
    design_marks: NotRequired[list[str]]  # the first release stored none of the keys from here on
    private_marks: NotRequired[list[str]]  # the names of those that stay on the machine that made them
    classes: NotRequired[list[str]]  # those with training crops
    tones: NotRequired[list[Any]]  # of its training crops, by which `inspect` knows boards of their kind
    inherited: NotRequired[bool]  # whether its base model may have learned from boards
    complete: NotRequired[bool]  # False: it may have, and which ones was not recorded


def new_record(
    training: Training, data: DataSplit, rows: Sequence[CropRow], photo_marks: dict[str, int | None], base: Path | None
) -> Record:
    """Of a training on `rows`, with all that the model in `base` had learned before."""
    earlier = record_of(base) if base else None
    is_unrecorded = base is not None and earlier is None and not is_general(base)
    designs = map(_mark, {row.board for row in rows if row.board})
    return {
        "format_version": FORMAT_VERSION,
        "training": training,
        "data": data,
        "photo_marks": (earlier["photo_marks"] if earlier else {}) | photo_marks,
        "private_marks": earlier.get("private_marks", []) if earlier else [],
        "design_marks": sorted({*designs, *(earlier.get("design_marks", ()) if earlier else ())}),
        "classes": sorted({row.label for row in rows}),
        "inherited": earlier is not None or is_unrecorded,
        "complete": is_complete(earlier) if earlier else not is_unrecorded,
    }


def record_of(model: str | Path) -> Record | None:
    return cast(Record | None, read_record(model))


def is_complete(record: Record | None) -> bool:
    return record is not None and record.get("complete", True)


def add_tile_marks(record: Record, source: Source, marks: dict[str, int | None]) -> None:
    """They go with the model only if anyone can have its boards."""
    if is_whole_release(source) or ENTRIES[source.kind].generated:
        record["photo_marks"] |= marks
    elif marks:
        record["private_marks"] = sorted({*record.get("private_marks", ()), keep_private(marks)})


def trained_on(
    record: Record | None, source: Source, rows: Sequence[CropRow], crops: Crops
) -> tuple[set[str], Overlap]:
    """The photos among a source's `rows` that the model is recorded to have trained on, and what to say of that."""
    if record is None:
        return set(), {"known": False, "photos_left_out": 0}
    # A source keeps its own tiles with their photos, so all models that it trained are scored on the same rows.
    tiles = not learned_only_from(record, source) and not all(row.sample.is_crop for row in rows)
    private = [read_private(name) for name in record.get("private_marks", ()) if tiles]
    seen = recognised(reduce(or_, filter(None, private), record["photo_marks"]), rows, crops, tiles=tiles)
    overlap: Overlap = {"known": is_complete(record), "photos_left_out": len(seen)}
    if None in private:
        overlap["tiles_known"] = False
    return seen, overlap


def designs_trained_on(record: Record, rows: Sequence[CropRow], photos_trained_on: Collection[str]) -> set[str]:
    """The designs among `rows` that the model knows by one of their photos, or by their name."""
    known = {row.board for row in rows if row.board and row.photo in photos_trained_on}
    marks = set(record.get("design_marks", ()))
    return known | {design for design in {row.board for row in rows} if design and _mark(design) in marks}


def learned_only_from(record: Record, source: Source) -> bool:
    """Whether all its training photos are the source's. If not, it may have met a design under another name."""
    data = record["data"]
    if record.get("inherited", record["training"]["base_model"] not in (SCRATCH_MODEL, PRETRAINED_REPO)):
        return False
    if why_unavailable(source, data["config"]):
        return False
    plan = plan_crops(source, data["config"], data["split_seed"], record["training"].get("shots"))
    return rows_digest(plan.get("train", ())) == data["digest"]


def missing_classes(source: Source, model_classes: Collection[str], record: Record | None) -> list[str]:
    """The source's classes that the model has no output for, or was shown no crop of."""
    shown = record.get("classes", model_classes) if record else model_classes
    return [name for name in source.classes if name not in model_classes or name not in shown]


def _mark(design: str) -> str:
    return digest_of(f"design/{design}".encode(errors="replace"))[:16]
