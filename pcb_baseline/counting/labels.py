"""What each view is labelled with: a mask image, or the shapes of any format that pcb_boards reads."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pcb_baseline.counting.maps import Size, holds_pixels, read_mask
from pcb_boards.formats import read_annotations, yolo
from pcb_boards.formats.annotation import Annotation
from pcb_boards.images import Header, Turn
from pcb_boards.importing.placing import place_shapes
from pcb_boards.importing.summary import Summary
from pcb_boards.parquet.reader import is_built
from pcb_boards.paths import is_image, without_suffix
from pcb_boards.records import Sample, Source, SourceOptions
from pcb_boards.sources import open_source
from pcb_boards.storage.files import StoredFile, files_at
from pcb_precision import order_classes

_LABEL_ENDING = re.compile(r"[_.-](?:mask|gt|labels?|annotations?)$", re.IGNORECASE)


class Label(NamedTuple):
    file: str
    paths: tuple[str, ...]  # without suffix: where a score map of this view may be
    read: Callable[[Size], tuple[Any, Size]]  # from the map's size: the mask or shapes, and the size they are drawn at


@dataclass(frozen=True)
class Labelled:
    labels: list[Label]
    classes: list[str] = field(default_factory=list)
    source: Source | None = None


def open_labels(masks: str | Path, options: SourceOptions) -> Labelled:
    path = Path(masks).expanduser()
    if not path.exists() or is_built(path) or path.suffix.lower() in (".yaml", ".yml"):
        return _of_source(open_source(masks, options))
    files = files_at(path)
    annotations = read_annotations(files, yolo.Project(files))
    pictures = list(filter(holds_pixels, files))
    if annotations and not any(is_image(file.name) for file in files):
        return _of_annotations(annotations)
    if any(not annotation.problem for annotation in annotations):
        return _of_source(open_source(masks, options))
    return Labelled([Label(file.name, _paths(without_suffix(file.name)), partial(_mask, file)) for file in pictures])


def _paths(path: str) -> tuple[str, ...]:
    return path, _LABEL_ENDING.sub("", path)


def _mask(file: StoredFile, _: Size) -> tuple[Any, Size]:
    mask = read_mask(file)
    return mask, (mask.shape[1], mask.shape[0])


def _of_source(source: Source) -> Labelled:
    def shapes(sample: Sample, _: Size) -> tuple[Any, Size]:
        return sample.shapes, sample.size

    labels = [
        Label(sample.name, (without_suffix(sample.name), without_suffix(sample.image.name)), partial(shapes, sample))
        for sample in source.samples
    ]
    return Labelled(labels, list(source.classes), source)


def _of_annotations(annotations: list[Annotation]) -> Labelled:
    """Annotations without their photos, which counting does not need."""

    def shapes(annotation: Annotation, map_size: Size) -> tuple[Any, Size]:
        if annotation.problem:
            raise ValueError(f"{annotation.name}: {annotation.problem}")
        size = (round(annotation.size[0]), round(annotation.size[1])) if annotation.size else map_size
        summary = Summary()
        placed = place_shapes(annotation, Header("", size, Turn()), summary)
        for fault in summary.bad + summary.left_out:
            raise ValueError(f"{fault.name}: {fault.reason} ({fault.detail})")
        return placed, size

    labels = [
        Label(a.name, _paths(without_suffix(a.target) if is_image(a.target) else a.target), partial(shapes, a))
        for a in annotations
    ]
    return Labelled(labels, order_classes(shape.label for a in annotations for shape in a.shapes))
