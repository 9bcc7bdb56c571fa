"""Each dataset under new names, with 40 copies of each kind among its photos. Each copy was saved again as a JPEG.

A cell says how many copies a source joins to their photo, and then how many `evaluate` knows from all the marks of a
model that trained on the photos alone. Copies that show no whole defect are not counted. The search was developed on
these datasets, with other copies. Many of solder's photos are repeated shots of one board. For the last row, the record
holds only every other photo.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from pcb_baseline.classifier.overlap import photo_marks, recognised, tile_marks
from pcb_boards.crop_sets import CropRow, cut_crops
from pcb_boards.images import read_image
from pcb_boards.records import Sample, Shape
from pcb_boards.sources import open_source

_DATA = {"hripcb-rebuilt": ("Rebuilt HRIPCB", 600), "deeppcb": ("DeepPCB", 200), "real/solder": ("Solder", 360)}
_KINDS = (
    "mirrored and resized",
    "a tile",
    "a tile, resized",
    "turned about its middle",
    "turned, zoomed and shifted",
    "a tile, turned and resized",
)
_COPIES, _SEED = 40, 2027


def measure(data: Path) -> str:
    columns = [_column(open_source(data / folder).samples, tile) for folder, (_, tile) in _DATA.items()]
    head = ["Copy", *(title for title, _ in _DATA.values())]
    errors = "photos that a source joins to another photo", "copies of new photos that `evaluate` leaves out"
    rows = zip([*_KINDS, *errors], *columns, strict=True)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def _column(samples: Sequence[Sample], tile: int) -> list[str]:
    random, photos = np.random.default_rng(_SEED), list({s.photo: s for s in samples if s.shapes}.values())
    with TemporaryDirectory() as scratch:
        for at, photo in enumerate(photos):
            _save(Path(scratch, str(at)), photo.image.read_bytes(), photo.shapes)
        for kind in _KINDS:
            for at in random.choice(len(photos), _COPIES, replace=False):
                picture, shapes, size = _copy(photos[at], kind, tile, random)
                if any(shape.lies_within(size) for shape in shapes):
                    _save(Path(scratch, f"{at}~{kind}"), picture, shapes)
        files = {sample.name.removesuffix(".jpg"): sample for sample in open_source(scratch).samples}
        originals = [sample for name, sample in files.items() if "~" not in name]
        copies = [replace(sample, photo=name) for name, sample in files.items() if "~" in name]
        halves = [sorted({sample.photo for sample in originals})[start::2] for start in (0, 1)]
        half, rest = (_marks(*_crops([s for s in originals if s.photo in each])) for each in halves)
        known = recognised(half | rest, *_crops(copies))
        new = [copy for copy in copies if files[copy.photo.partition("~")[0]].photo in halves[1]]
        mistaken = recognised(half, *_crops(new))
    names = [copy.photo for copy in copies]
    joined = [name for name in names if files[name].photo == files[name.partition("~")[0]].photo]
    counts = [Counter(name.partition("~")[2] for name in each) for each in (joined, known, names)]
    cells = ["{} and {} of {}".format(*(count[kind] for count in counts)) for kind in _KINDS]
    merged = len(originals) - sum(map(len, halves))
    return [*cells, f"{merged} of {len(originals):,}", f"{len(mistaken)} of {len(new)}"]


def _copy(photo: Sample, kind: str, tile: int, random: np.random.Generator) -> tuple[bytes, list[Shape], tuple]:
    size, middle = np.array(photo.size), np.divide(photo.size, 2)
    if "tile" in kind:
        size, middle = np.array([tile, tile]), np.array(photo.shapes[random.integers(len(photo.shapes))].centre)
    scale = random.uniform(0.7, 1.3) if "resized" in kind or "zoomed" in kind else 1
    linear = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360) * ("turned" in kind), scale)[:, :2]
    linear[0] *= -1 if "mirrored" in kind else 1
    size = np.rint(size * scale).astype(int) if "resized" in kind else size
    moves = random.uniform(-0.2, 0.2, 2) * size * ("tile" in kind or "shifted" in kind)
    shift = np.rint(size / 2 + moves - linear @ middle)
    matrix, canvas = np.c_[linear, shift + linear @ (0.5, 0.5) - 0.5], tuple(size.tolist())
    pixels = cv2.warpAffine(read_image(photo.image), matrix, canvas)
    picture = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
    return picture, list(_moved(photo.shapes, linear, shift, size)), canvas


def _moved(shapes: Sequence[Shape], linear: np.ndarray, shift: np.ndarray, size: np.ndarray) -> Iterator[Shape]:
    for shape in shapes:
        corners = np.array([(x, y) for x in shape.box[::2] for y in shape.box[1::2]]) @ linear.T + shift
        start, end = np.rint([corners.min(axis=0), corners.max(axis=0)]).clip(0, size).astype(int)
        if (end - start).min() > 4:
            yield Shape(shape.label, (*start.tolist(), *end.tolist()))


def _save(stem: Path, picture: bytes, shapes: Sequence[Shape]) -> None:
    box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = (f"<object><name>{s.label}</name><bndbox>{box.format(*s.box)}</bndbox></object>" for s in shapes)
    stem.with_suffix(".xml").write_text(f"<annotation>{''.join(objects)}</annotation>")
    stem.with_suffix(".jpg").write_bytes(picture)


def _marks(rows: list[CropRow], crops: np.ndarray) -> dict[str, int | None]:
    return photo_marks(rows, crops) | tile_marks(rows, crops)


def _crops(samples: Sequence[Sample]) -> tuple[list[CropRow], np.ndarray]:
    rows = [CropRow(sample, "", shape.label, shape.box, (0, 0)) for sample in samples for shape in sample.shapes]
    return rows, cut_crops(rows)
