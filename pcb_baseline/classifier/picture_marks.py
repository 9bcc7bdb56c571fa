"""What a model's record holds of a picture: its size, and each defect's class, box and perceptual hashes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from pcb_boards.crop_sets import CropRow
from pcb_boards.crop_store import Crops
from pcb_boards.likeness import TURNS, thumbnail, turned_pictures
from pcb_boards.records import Sample, Shape, digest_of

PICTURE, WITH_DISCS = "layout", "discs"  # start the keys of a picture's marks
HASH_BITS, _THUMBNAIL = 256, 8
TURN_MATRICES = np.array([np.diag([1 - 2 * x, 1 - 2 * y])[:: 1 - 2 * swap] for x, y, swap in TURNS])


class Picture(NamedTuple):
    photo: str  # a digest, like its shapes' labels
    size: tuple[int, int]
    shapes: tuple[Shape, ...]  # each one's outline is its centre
    hashes: dict[int, np.ndarray]  # turns x words, for the shapes that have a crop; a mark has only the first turn
    discs: Mapping[int, np.ndarray] = {}  # discs x words, for some of those; only a tile mark has them

    @property
    def key(self) -> str:
        parts = [
            ",".join(map(str, (shape.label, *shape.box, *(round(each, 1) for each in shape.centre))))
            + ","
            + (self.hashes[at][0].tobytes().hex() if at in self.hashes else "")
            + (self.discs[at].tobytes().hex() if at in self.discs else "")
            for at, shape in enumerate(self.shapes)
        ]
        return ":".join(map(str, (WITH_DISCS if self.discs else PICTURE, self.photo, *self.size, *parts)))

    @classmethod
    def of(cls, key: str) -> Picture:
        _, photo, width, height, *parts = key.split(":")
        shapes, hashes, discs = [], dict[int, np.ndarray](), dict[int, np.ndarray]()
        for at, (label, x0, y0, x1, y1, x, y, bits) in enumerate(part.split(",") for part in parts):
            shapes.append(Shape(label, (int(x0), int(y0), int(x1), int(y1)), ((float(x), float(y)),)))
            words = np.frombuffer(bytes.fromhex(bits), np.uint64).reshape(-1, HASH_BITS // 64)
            hashes |= {at: words[:1]} if len(words) else {}
            discs |= {at: words[1:]} if len(words) > 1 else {}
        return cls(photo, (int(width), int(height)), tuple(shapes), hashes, discs)


Seen = tuple[Sample, Picture]


def marked_pictures(marks: Iterable[str], kind: str = PICTURE) -> list[Picture]:
    return [Picture.of(key) for key in marks if key.startswith(f"{kind}:")]


def pictures_of(rows: Sequence[CropRow], crops: Crops) -> Iterator[Seen]:
    """A crop of one colour shows nothing to know it by."""
    places: dict[str, list[int]] = defaultdict(list)
    for at, row in enumerate(rows):
        if row.offset == (0, 0) and not row.sample.is_crop:
            places[row.sample.name].append(at)
    for own in places.values():
        sample = rows[own[0]].sample
        by_box = {rows[at].box: hashes for at in own if (hashes := perceptual_hashes(crops[at])).any()}
        shapes = tuple(Shape(label_mark(shape.label), shape.box, (shape.centre,)) for shape in sample.shapes)
        hashes_of = {at: by_box[shape.box] for at, shape in enumerate(shapes) if shape.box in by_box}
        yield sample, Picture(photo_mark(sample.photo), sample.size, shapes, hashes_of)


def perceptual_hashes(crop: np.ndarray) -> np.ndarray:
    """Turns x words. All zeros for a crop of one colour."""
    sides = thumbnail(crop, _THUMBNAIL).ravel() @ _turned_planes() > 0
    return np.packbits(sides).view(np.uint64).reshape(len(TURNS), -1)


def changed_bits(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Another picture changes about half."""
    return np.bitwise_count(hashes ^ others).sum(axis=-1)


@cache
def label_mark(label: str) -> str:
    return mark_of("class", label)[:4]


def photo_mark(photo: str) -> str:
    return mark_of("photo", photo)[:8]


def mark_of(*parts: object) -> str:
    return digest_of("/".join(map(str, parts)).encode(errors="replace"))[:16]


@cache
def planes(bits: int, cells: int) -> np.ndarray:
    """A perceptual hash says on which side of each of these fixed planes a thumbnail lies."""
    return np.frombuffer(hashlib.shake_128(b"look").digest(bits * cells), np.uint8).reshape(bits, cells) - 127.5


@cache
def _turned_planes() -> np.ndarray:
    cells = np.eye(_THUMBNAIL**2).reshape(-1, _THUMBNAIL, _THUMBNAIL)
    turned = (turned_pictures(cells, turn).reshape(len(cells), -1) @ planes(HASH_BITS, len(cells)).T for turn in TURNS)
    return np.hstack(list(turned))
