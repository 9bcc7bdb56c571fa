"""Whole photos and their boxes, laid out for COCO's and YOLO's tools."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from pcb_boards.build_summary import BuildSummary, summarize_build, summarize_samples
from pcb_boards.catalog import ENTRIES
from pcb_boards.images import read_image
from pcb_boards.photo_sets import PhotoRow, category_ids, photos_digest, plan_photos
from pcb_boards.records import Shape, Source
from pcb_boards.sharing import shareable
from pcb_boards.splits import seed_in_use
from pcb_boards.workers import map_photos


class _Export(NamedTuple):
    source: Source
    folder: Path
    plan: Mapping[str, Sequence[PhotoRow]]
    about: Mapping[str, object]
    digests: dict[str, str]  # by split


def write_export(source: Source, format: str, config: str, split_seed: int, folder: Path, out: str) -> BuildSummary:
    """Fill an empty folder, which its user will know as `out`."""
    if not any(sample.shapes for sample in source.samples):
        raise ValueError(f"{source.name}: no defect is annotated, so a detector has nothing to learn")
    split_seed = seed_in_use(source, split_seed)
    plan = plan_photos(source, config, split_seed)
    about = {
        "description": source.name,
        "terms": ENTRIES[source.kind].terms,
        "config": config,
        "split_seed": split_seed,
    }
    digests = {split: photos_digest(rows) for split, rows in plan.items()}
    WRITERS[format](_Export(source, folder, plan, about, digests))
    splits = {
        split: summarize_samples(source, [row.sample for row in rows], len(rows), digests[split])
        for split, rows in plan.items()
    }
    return summarize_build(source, out, format, split_seed, {config: splits}, {})


def _write_coco(export: _Export) -> None:
    categories = category_ids(export.source)
    (export.folder / "annotations").mkdir()
    for split, rows in export.plan.items():
        objects = [
            {"image_id": row.image_id, "category_id": categories[shape.label], **_coco_box(shape), "iscrowd": is_crowd}
            for row in rows
            # Only beside a defect: a photo with nothing but a crowd is no good board.
            for is_crowd, shapes in enumerate([row.sample.shapes, row.sample.ignored if row.sample.shapes else ()])
            for shape in shapes
            if shape.label in categories
        ]
        document = {
            "info": {**export.about, "split": split, "digest": export.digests[split]},
            "licenses": [],
            "categories": [{"id": number, "name": name} for name, number in categories.items()],
            "images": [
                {"id": row.image_id, "file_name": name, "width": row.sample.size[0], "height": row.sample.size[1]}
                for row, name in zip(rows, _write_photos(export.folder / split, rows), strict=True)
            ],
            "annotations": [{"id": number, **entry} for number, entry in enumerate(objects, 1)],
        }
        (export.folder / "annotations" / f"instances_{split}.json").write_text(json.dumps(document))


def _coco_box(shape: Shape) -> dict[str, object]:
    x0, y0, x1, y1 = shape.box
    return {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0)}


def _write_yolo(export: _Export) -> None:
    classes = export.source.classes
    for split, rows in export.plan.items():
        _write_photos(export.folder / "images" / split, rows)
        (labels := export.folder / "labels" / split).mkdir(parents=True)
        for row in rows:
            lines = (f"{classes.index(each.label)} {_yolo_box(each, *row.sample.size)}\n" for each in row.sample.shapes)
            (labels / f"{row.stem}.txt").write_text("".join(lines))
    # With no `path`, Ultralytics looks beside this file, so the folder can be moved.
    settings = {
        **{split: f"images/{split}" for split in export.plan},
        "names": dict(enumerate(classes)),
        "info": {**export.about, "digests": export.digests},
    }
    text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=1 << 30)
    (export.folder / "data.yaml").write_text(text, encoding="utf-8")


def _yolo_box(shape: Shape, width: int, height: int) -> str:
    x0, y0, x1, y1 = shape.box
    fractions = (x0 + x1) / 2 / width, (y0 + y1) / 2 / height, (x1 - x0) / width, (y1 - y0) / height
    return " ".join(f"{fraction:.8f}" for fraction in fractions)


def _write_photos(folder: Path, rows: Sequence[PhotoRow]) -> list[str]:
    """Returns the files' names."""

    def write(row: PhotoRow) -> str:
        read_image(row.sample.image)  # a detector would train on the grey that other decoders paint over damage
        data, suffix = shareable(row.sample.image)
        (folder / f"{row.stem}{suffix}").write_bytes(data)
        return f"{row.stem}{suffix}"

    folder.mkdir(parents=True)
    return list(map_photos(write, rows, f"Writing {folder.name}"))


WRITERS: dict[str, Callable[[_Export], None]] = {"coco": _write_coco, "yolo": _write_yolo}
