"""Detections from COCO results, a folder of YOLO labels, `inspect`'s results or a table."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from pcb_baseline.scoring.box_tables import read_box_table
from pcb_baseline.scoring.detection_kinds import Kind
from pcb_baseline.scoring.detections import Detections, PhotoName
from pcb_precision.box_checks import CENTRES, COCO, CORNERS
from pcb_precision.table import Column
from pcb_precision.whole_files import read_limited

_Four = tuple[float, float, float, float]
_NO_LABEL_FILE = re.compile(r"classes|labels|readme.*|licen[cs]e|\..*", re.IGNORECASE)


class _CocoBox(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    bbox: _Four
    score: float
    file_name: str | None = None


class _CocoImage(msgspec.Struct):
    id: int | str
    file_name: str | None = None


class _CocoCategory(msgspec.Struct):
    id: int | str
    name: str


class _CocoSet(msgspec.Struct):
    annotations: list[_CocoBox]
    images: list[_CocoImage] = []
    categories: list[_CocoCategory] = []


class _Defect(msgspec.Struct):
    box: _Four
    label: str
    score: float | None = None
    confidence: float = np.nan


class _Inspected(msgspec.Struct):
    image: str
    defects: list[_Defect] | None


class _Inspection(msgspec.Struct):
    photos: list[_Inspected]


def read_detections(path: Path, kind: Kind, named: dict[str, str]) -> Detections:
    """`named` are the user's names for a table's columns."""
    if kind == "yolo":
        return _read_yolo(path / "labels" if (path / "labels").is_dir() else path)
    if kind == "inspection":
        return _read_inspection(path / "results.json" if path.is_dir() else path)
    return _read_coco(path) if kind == "coco" else read_box_table(path, named)


def _decoded[Document](path: Path, decoder: msgspec.json.Decoder[Document], what: str) -> Document:
    try:
        return decoder.decode(read_limited(path))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"it cannot be read as {what} ({error})") from None


def _as_boxes(boxes: Sequence[_Four]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(boxes), float, 4 * len(boxes)).reshape(-1, 4)


def _read_coco(path: Path) -> Detections:
    decoder = msgspec.json.Decoder(list[_CocoBox] | _CocoSet, strict=False)
    found = _decoded(path, decoder, "COCO results, which have image_id, category_id, bbox and score")
    whole = _CocoSet(found) if isinstance(found, list) else found
    boxes = whole.annotations
    files = {image.id: image.file_name for image in whole.images if image.file_name}
    names = {category.id: category.name for category in whole.categories}
    photos = Column.of([box.file_name or files.get(box.image_id, box.image_id) for box in boxes])
    photos = photos.map(lambda name: int(name) if isinstance(name, str) and name.isdecimal() else name)
    return Detections(
        photos.values,
        photos.codes,
        Column.of([box.category_id for box in boxes]).map(lambda label: names.get(label, label)),
        _as_boxes([box.bbox for box in boxes]),
        np.array([box.score for box in boxes], float),
        COCO,
        first_id=1,
    )


def _read_inspection(path: Path) -> Detections:
    found = _decoded(path, msgspec.json.Decoder(list[_Inspected] | _Inspection), "the results of inspect")
    photos = found if isinstance(found, list) else found.photos
    defects = [defect for photo in photos for defect in photo.defects or ()]
    return Detections(
        [photo.image for photo in photos],
        np.repeat(np.arange(len(photos)), [len(photo.defects or ()) for photo in photos]),
        Column.of([defect.label for defect in defects]),
        _as_boxes([defect.box for defect in defects]),
        np.array([defect.confidence if defect.score is None else defect.score for defect in defects], float),
        CORNERS,
        not_inspected=sum(photo.defects is None for photo in photos),
    )


def _read_yolo(folder: Path) -> Detections:
    files = sorted(file for file in folder.rglob("*.[tT][xX][tT]") if not _NO_LABEL_FILE.fullmatch(file.stem))
    if not files:
        raise ValueError("it holds neither a benchmark's results, nor inspect's, nor YOLO label files")
    tables = [_yolo_lines(file) for file in files]
    numbers = np.vstack(tables)
    if (numbers[:, 0] % 1 != 0).any():
        raise ValueError("a line does not start with a whole class id")
    if (np.abs(numbers[:, 1:5]) > 2).any():
        raise ValueError("its boxes seem to be in pixels, but YOLO's are fractions of the photo's width and height")
    photos: list[PhotoName] = [file.absolute().with_suffix("").as_posix() for file in files]
    return Detections(
        photos,
        np.repeat(np.arange(len(files)), list(map(len, tables))),
        Column.of(numbers[:, 0].tolist()).map(int),
        numbers[:, 1:5],
        numbers[:, 5],
        CENTRES,
        in_fractions=True,
    )


def _yolo_lines(file: Path) -> np.ndarray:
    lines = list(filter(None, map(bytes.split, read_limited(file).splitlines())))
    if widths := set(map(len, lines)) - {6}:
        hint = "; Ultralytics writes confidences with save_conf=True" if widths == {5} else ""
        raise ValueError(f"{file.name} has a line of {min(widths)} values, not class, {CENTRES}, confidence{hint}")
    try:
        return np.array(list(map(float, chain.from_iterable(lines)))).reshape(-1, 6)
    except ValueError as error:
        raise ValueError(f"{file.name} holds something other than numbers ({error})") from None
