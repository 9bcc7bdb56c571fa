"""The dataset's columns, and the records that fill them. The builder and `build` both write these."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from pcb_boards.crop_sets import CropRow, by_sample, check_shots, cut_photo, plan_crops
from pcb_boards.records import ImageFile, Sample, Source
from pcb_boards.sharing import as_png, shareable
from pcb_boards.splits import SHIFTED, split_samples
from pcb_boards.workers import map_photos

Record = dict[str, Any]
Feature = dict[str, Any]
Task = Sample | list[CropRow]  # what one picture gives: a row of `boards`, or its crops

_TEXT = {"_type": "Value", "dtype": "string"}
_INTEGERS = {"_type": "Sequence", "feature": {"_type": "Value", "dtype": "int32"}}
_PHOTO = {"_type": "Image", "mode": "RGB"}
_TABLE_BYTES = 8 << 20

TEMPLATE_FEATURES: Feature = {"template": _TEXT, "image": _PHOTO}


def features(config: str, classes: Sequence[str]) -> Feature:
    """The columns as `datasets.Features.from_dict` takes them, in a form that every release since 3.6 reads."""
    label = {"_type": "ClassLabel", "names": list(classes)}
    if config == "boards":
        objects = {
            "bbox": {"_type": "Sequence", "feature": _INTEGERS},
            "category": {"_type": "Sequence", "feature": label},
        }
        return {"image": _PHOTO, "photo": _TEXT, "board": _TEXT, "template": _TEXT, "objects": objects}
    ids = dict.fromkeys(("crop_id", "photo", "board"), _TEXT)
    shift = {"shift": _TEXT} if config == SHIFTED else {}
    return {"image": {"_type": "Image"}, "label": label, **ids, "box": _INTEGERS, "offset": _INTEGERS, **shift}


def arrow_type(feature: Feature) -> pa.DataType:
    match feature.get("_type"):
        case "Value":
            return pa.type_for_alias(feature["dtype"])
        case "ClassLabel":
            return pa.int64()
        case "Image":
            return pa.struct({"bytes": pa.binary(), "path": pa.string()})
        case "Sequence":
            return pa.list_(arrow_type(feature["feature"]))
        case _:
            return pa.struct({name: arrow_type(part) for name, part in feature.items()})


def plan_tasks(source: Source, config: str, split_seed: int, shots: int | None = None) -> dict[str, Sequence[Task]]:
    """Each split's work, one task a picture."""
    check_shots(shots, config)
    if config == "boards":
        return dict(split_samples(source, config, split_seed))
    if not (plan := plan_crops(source, config, split_seed, shots)):
        where = " in the test split" * (config == SHIFTED)
        raise ValueError(
            f"{source.name}: no defect is annotated{where}, so there are no crops; `boards` has the photos"
        )
    return {split: list(by_sample(rows)) for split, rows in plan.items()}


def make_tables(tasks: Iterable[Task], config: str, classes: Sequence[str], box_scale: float) -> Iterator[pa.Table]:
    """The tasks' rows, in order, a few megabytes at a time."""

    def records_of(task: Task) -> list[Record]:
        return [board_record(task, classes)] if isinstance(task, Sample) else crop_records(task, classes, box_scale)

    schema = pa.schema(arrow_type(features(config, classes)))
    batch: list[Record] = []
    size = 0
    for record in chain.from_iterable(map_photos(records_of, list(tasks))):
        batch.append(record)
        size += len(record["image"]["bytes"])
        if size >= _TABLE_BYTES:
            yield pa.Table.from_pylist(batch, schema)
            batch, size = [], 0
    if batch:
        yield pa.Table.from_pylist(batch, schema)


def crop_records(rows: Sequence[CropRow], classes: Sequence[str], box_scale: float = 1.0) -> list[Record]:
    """The records of rows that share one sample."""
    return [
        {
            "image": {"bytes": as_png(pixels)},
            "label": classes.index(row.label),
            "crop_id": row.crop_id,
            "photo": row.photo,
            "board": row.board,
            "box": row.box,
            "offset": row.offset,
            "shift": row.shift,
        }
        for row, pixels in zip(rows, cut_photo(rows, box_scale), strict=True)
    ]


def board_record(sample: Sample, classes: Sequence[str]) -> Record:
    boxes = [shape.box for shape in sample.shapes]
    return {
        "image": stored_image(sample.image),
        "photo": sample.photo,
        "board": sample.board,
        "template": sample.template and sample.template.name,
        "objects": {
            "bbox": [(x0, y0, x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes],
            "category": [classes.index(shape.label) for shape in sample.shapes],
        },
    }


def stored_image(file: ImageFile) -> Record:
    return {"bytes": shareable(file).data}
