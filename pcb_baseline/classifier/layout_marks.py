"""Knowing a photo that was cut or turned by any angle: by how its defects lie to each other, and by their looks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from pcb_baseline.classifier.cut_layouts import Cut, Defect, shared_defects
from pcb_baseline.classifier.defect_marks import THUMBNAIL, label_mark, perceptual_hashes, photo_mark
from pcb_baseline.classifier.slanted_layouts import slanted_pairs
from pcb_boards.crop_sets import CropRow
from pcb_boards.crop_store import Crops
from pcb_boards.crops import crop
from pcb_boards.images import read_image
from pcb_boards.likeness import TURNS, thumbnail, turned_pictures
from pcb_boards.records import ImageFile, Sample, Shape
from pcb_boards.workers import map_photos

_LAYOUT = "layout"  # starts the key of a picture's mark
# The bits of a perceptual hash that a copy may change, if it shares one defect, two, or more: a layout is proof too.
_MOST_CHANGED_IF_CUT = 16, 40
_MOST_CHANGED_IF_SLANTED = 22, 44, 64
_LEAST_APART, _FAR = 12, 128  # bits
_MOST_CHANGED_IN_A_WORD = 16  # of 64: past this, the whole hash seldom differs by less than 50


class _Picture(NamedTuple):
    photo: str  # a digest, like its shapes' labels
    size: tuple[int, int]
    shapes: tuple[Shape, ...]  # each one's outline is its centre
    hashes: dict[int, np.ndarray]  # turns x words, for the shapes that have a crop

    @property
    def key(self) -> str:
        parts = [
            ",".join(map(str, (shape.label, *shape.box, *(round(each, 1) for each in shape.centre))))
            + ","
            + (self.hashes[at][0].tobytes().hex() if at in self.hashes else "")
            for at, shape in enumerate(self.shapes)
        ]
        return ":".join(map(str, (_LAYOUT, self.photo, *self.size, *parts)))

    @classmethod
    def of(cls, key: str) -> "_Picture":
        _, photo, width, height, *parts = key.split(":")
        shapes, hashes = [], dict[int, np.ndarray]()
        for at, (label, x0, y0, x1, y1, x, y, bits) in enumerate(part.split(",") for part in parts):
            shapes.append(Shape(label, (int(x0), int(y0), int(x1), int(y1)), ((float(x), float(y)),)))
            hashes |= {at: np.frombuffer(bytes.fromhex(bits), np.uint64)[None]} if bits else {}
        return cls(photo, (int(width), int(height)), tuple(shapes), hashes)


def layout_marks(rows: Sequence[CropRow], crops: Crops) -> dict[str, int | None]:
    return {picture.key: None for _, picture in _pictures(rows, crops)}


def by_layout_marks(marks: Mapping[str, Any], rows: Sequence[CropRow], crops: Crops, known: set[str]) -> set[str]:
    """The photos, besides the `known`, with a file that shares defects with a marked picture."""
    marked = _Marked([_Picture.of(key) for key in marks if key.startswith(f"{_LAYOUT}:")])
    if not marked.pictures or not (new := [each for each in _pictures(rows, crops) if each[0].photo not in known]):
        return set()
    found = {sample.photo for sample, picture in new if marked.has_cut_of(picture)}
    pictures, count = [*marked.pictures, *(picture for _, picture in new)], len(marked.pictures)
    as_boxes = [each._replace(shapes=tuple(Shape(s.label, s.box) for s in each.shapes)) for each in pictures]
    slants = defaultdict(list)
    # Outlines turn about other points than their boxes, and one side may have been exported without them.
    for layouts in (pictures, as_boxes) if _centres(pictures) != _centres(as_boxes) else (pictures,):
        for first, second, matrix, _ in slanted_pairs(layouts, any_class=False):
            if first > second:
                first, second, matrix = second, first, np.linalg.inv(matrix)
            if first < count <= second and (sample := new[second - count][0]).photo not in found:
                slants[sample.photo, sample.image].append((layouts[first], matrix, layouts[second]))

    def is_slanted_copy(file: tuple[str, ImageFile]) -> bool:
        pixels = read_image(file[1])
        tries = [(slant[0], _cut_again(*slant, pixels)) for slant in slants[file]]
        changed = [_median_change(*each) for each in tries]
        old, copies = tries[int(np.argmin(changed))]
        # Where the boxes are fixed, many photos fit, and a copy must be far nearer to one of them.
        others = [each for each, (other, _) in zip(changed, tries, strict=True) if other.photo != old.photo]
        return min(changed) <= _far_nearer_than(min(others, default=_FAR)) and marked.bears_out(old, copies)

    are_copies = map_photos(is_slanted_copy, list(slants))
    return found | {photo for (photo, _), is_copy in zip(slants, are_copies, strict=True) if is_copy}


def _centres(pictures: Sequence[_Picture]) -> list[tuple[float, float]]:
    return [shape.centre for picture in pictures for shape in picture.shapes]


class _Marked:
    def __init__(self, pictures: Sequence[_Picture]) -> None:
        self.pictures, by_label = pictures, defaultdict(list)
        for at, picture in enumerate(pictures):
            for shape, hashes in picture.hashes.items():
                by_label[picture.shapes[shape].label].append(((at, shape), hashes[0], picture.photo))
        self._tables = {label: list(map(np.array, zip(*own, strict=True))) for label, own in by_label.items()}

    def has_cut_of(self, picture: _Picture) -> bool:
        """A defect is laid on a marked one if it is far nearer to that than to any of another photo."""
        for shape, turned in picture.hashes.items():
            defects, changed, photos = self._near(picture.shapes[shape].label, turned)
            others = changed[photos != photos[changed.min(axis=1).argmin()]] if len(defects) else changed
            allowed = min(_MOST_CHANGED_IF_CUT[0], _far_nearer_than(others.min(initial=_FAR)))
            for near, turn in np.argwhere(changed <= allowed):
                old = self.pictures[defects[near, 0]]
                shared = shared_defects((old, picture), Cut(Defect(0, defects[near, 1]), Defect(1, shape)), TURNS[turn])
                copies = {a: picture.hashes[b][turn] for a, b in shared if a in old.hashes and b in picture.hashes}
                if self.bears_out(old, copies, _MOST_CHANGED_IF_CUT):
                    return True
        return False

    def bears_out(
        self, old: _Picture, copies: Mapping[int, np.ndarray], most_changed: Sequence[int] = _MOST_CHANGED_IF_SLANTED
    ) -> bool:
        """Whether these hashes are those of its shapes, and no other photo's. One alone must be unlike any other."""
        if (changed := _median_change(old, copies)) > most_changed[min(len(copies), len(most_changed)) - 1]:
            return False
        by_photo: dict[str, dict[int, int]] = defaultdict(lambda: dict.fromkeys(copies, _FAR))
        for shape, hashes in copies.items():
            _, apart, photos = self._near(old.shapes[shape].label, hashes[None])
            for photo, bits in zip(photos.tolist(), apart.ravel().tolist(), strict=True):
                by_photo[photo][shape] = min(by_photo[photo][shape], bits)
        rival = min((median(own.values()) for photo, own in by_photo.items() if photo != old.photo), default=_FAR)
        return rival >= (changed + _LEAST_APART / 3 if len(copies) > 1 else 2 * changed + _LEAST_APART)

    def _near(self, label: str, turned: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The marked defects that are anything like it, the bits that differ after each turn, and their photos."""
        if label not in self._tables:
            return np.empty((0, 2)), np.empty((0, len(turned))), np.empty(0)
        defects, hashes, photos = self._tables[label]
        hopeful = np.bitwise_count(hashes[:, 0] ^ turned[:, :1]).min(axis=0) <= _MOST_CHANGED_IN_A_WORD
        return defects[hopeful], _changed(hashes[hopeful, None], turned), photos[hopeful]


def _cut_again(old: _Picture, matrix: np.ndarray, picture: _Picture, pixels: np.ndarray) -> dict[int, np.ndarray]:
    """The hash of each marked defect that `matrix` lays on a new one, cut from the new picture and turned back."""
    import cv2

    linear = np.divide(picture.size, 2)[:, None] * matrix / np.divide(old.size, 2)
    centres, hashes = np.array([shape.centre for shape in picture.shapes]), {}
    for at in old.hashes:
        (x0, y0, x1, y1), centre = old.shapes[at].box, old.shapes[at].centre
        expected = linear @ (centre - np.divide(old.size, 2)) + np.divide(picture.size, 2)
        nearest = centres[np.linalg.norm(centres - expected, axis=1).argmin()]
        if (abs(np.linalg.solve(linear, nearest - expected)) < np.array([x1 - x0, y1 - y0]) / 4).all():
            corner = nearest - 0.5 + linear @ (np.add((x0, y0), 0.5) - centre)
            reach = abs(linear) @ (x1 - x0, y1 - y0) + 2
            (left, top), (right, bottom) = np.array([nearest - reach, nearest + reach]).clip(0).astype(int)
            around = pixels[top:bottom, left:right]  # OpenCV cannot turn a whole line scan
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            again = cv2.warpAffine(around, np.c_[linear, corner - (left, top)], (x1 - x0, y1 - y0), flags=flags)
            cells = thumbnail(crop(again, (0, 0, x1 - x0, y1 - y0)), THUMBNAIL)
            hashes[at] = perceptual_hashes(cells[None]).view(np.uint64)[0]
    return hashes


def _far_nearer_than(changed: float) -> float:
    return (float(changed) - _LEAST_APART / 2) / 2


def _median_change(old: _Picture, copies: Mapping[int, np.ndarray]) -> float:
    return median(int(_changed(old.hashes[at][0], hashes)) for at, hashes in copies.items()) if copies else _FAR


def _changed(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.bitwise_count(hashes ^ others).sum(axis=-1)


def _pictures(rows: Sequence[CropRow], crops: Crops) -> Iterator[tuple[Sample, _Picture]]:
    """A crop of one colour shows nothing to know it by."""
    places: dict[str, list[int]] = defaultdict(list)
    for at, row in enumerate(rows):
        if row.offset == (0, 0) and not row.sample.is_crop:
            places[row.sample.name].append(at)
    for own in places.values():
        sample = rows[own[0]].sample
        cells = np.array([thumbnail(crops[at], THUMBNAIL) for at in own])
        turned = np.stack([perceptual_hashes(turned_pictures(cells, turn)) for turn in TURNS], axis=1).view(np.uint64)
        by_box = {rows[at].box: hashes for at, hashes, seen in zip(own, turned, cells, strict=True) if seen.any()}
        shapes = tuple(Shape(label_mark(shape.label), shape.box, (shape.centre,)) for shape in sample.shapes)
        hashes = {at: by_box[shape.box] for at, shape in enumerate(shapes) if shape.box in by_box}
        yield sample, _Picture(photo_mark(sample.photo), sample.size, shapes, hashes)
