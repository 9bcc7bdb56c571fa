"""What each view is labelled with: a mask, or the shapes of any format that pcb_boards reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcb_baseline.counting.maps import Size
from pcb_baseline.counting.masks import MaskKind, MaskReader, label_map_of, mask_files, photo_files, view_paths
from pcb_boards.formats import read_annotations
from pcb_boards.formats.annotation import Annotation
from pcb_boards.formats.yolo_project import Project
from pcb_boards.images import Header, Turn
from pcb_boards.importing.placing import place_ignored, place_shapes
from pcb_boards.importing.summary import Summary
from pcb_boards.parquet.reader import is_built
from pcb_boards.paths import is_image, without_suffix
from pcb_boards.records import ImageFile, Sample, Shape, Source, SourceOptions
from pcb_boards.sources import open_source
from pcb_boards.storage.files import StoredFile, files_at
from pcb_precision import order_classes


class Reference(NamedTuple):
    defects: np.ndarray | Sequence[Shape]
    size: Size  # that they are drawn at
    ignored: np.ndarray | Sequence[Shape] | None = None
    kind: MaskKind | None = None


class Label(NamedTuple):
    file: str
    paths: tuple[str, ...]  # without suffix: where a score map of this view may be
    read: Callable[[Size, bool], Reference]  # from the map's size, and whether a mask's white is void
    is_good: bool = False  # known to have no defect
    photo: ImageFile | None = None


@dataclass(frozen=True)
class Labelled:
    labels: list[Label]
    classes: list[str] = field(default_factory=list)
    own_order: list[str] = field(default_factory=list)  # of the ids in its label files
    source: Source | None = None
    photos: list[StoredFile] = field(default_factory=list)  # the pictures beside mask images


def open_labels(masks: str | Path, options: SourceOptions, class_names: Sequence[str] = ()) -> Labelled:
    path = Path(masks).expanduser()
    if not path.exists() or is_built(path) or path.suffix.lower() in (".yaml", ".yml"):
        return _of_source(open_source(masks, options, to_split=False))
    files = files_at(path)
    annotations = read_annotations(files, Project(files))
    if annotations and not any(is_image(file.name) for file in files):
        return _of_annotations(annotations)
    if any(not annotation.problem for annotation in annotations):
        return _of_source(open_source(masks, options, to_split=False))
    return _of_masks(path, files, tuple(class_names))


def _of_masks(folder: Path, files: list[StoredFile], class_names: tuple[str, ...]) -> Labelled:
    masks = mask_files(files)
    reader = MaskReader(label_map_of(folder, files, masks), class_names)

    def pixels(file: StoredFile, _: Size, white_is_void: bool) -> Reference:
        ids, void, kind = reader.read(file, white_is_void)
        return Reference(ids, (ids.shape[1], ids.shape[0]), void, kind)

    labels = [Label(file.name, view_paths(without_suffix(file.name)), partial(pixels, file)) for file in masks]
    return Labelled(labels, list(reader.label_map.names) if reader.label_map else [], photos=photo_files(files, masks))


def _of_source(source: Source) -> Labelled:
    def shapes(sample: Sample, *_: object) -> Reference:
        return Reference(sample.shapes, sample.size, sample.ignored or None)

    labels = [
        Label(s.name, (without_suffix(s.name), without_suffix(s.image.name)), partial(shapes, s), not s.shapes, s.image)
        for s in source.samples
    ]
    return Labelled(labels, list(source.classes), list(filter(None, source.label_order)), source)


def _of_annotations(annotations: list[Annotation]) -> Labelled:
    """Annotations without their photos, which counting does not need."""

    def shapes(annotation: Annotation, map_size: Size, _: bool) -> Reference:
        if fault := annotation.problem or annotation.unlabelled:
            raise ValueError(f"{annotation.name}: {fault}")
        size = (round(annotation.size[0]), round(annotation.size[1])) if annotation.size else map_size
        header, summary = Header("", size, Turn()), Summary()
        placed = place_shapes(annotation, header, summary)
        for left in summary.bad + summary.left_out:
            raise ValueError(f"{left.name}: {left.reason} ({left.detail})")
        return Reference(placed or (), size, place_ignored(annotation, header) or None)

    labels = [
        Label(a.name, view_paths(without_suffix(a.target) if is_image(a.target) else a.target), partial(shapes, a))
        for a in annotations
    ]
    names = [name for a in annotations for name in [s.label for s in a.shapes if not s.ignored] or a.tags]
    own_order = next((a.label_order for a in annotations if a.label_order), ())
    return Labelled(labels, order_classes(names), list(filter(None, own_order)))
