"""Which photos a model was trained on, so that no score counts them.

A model may be published while its boards stay secret, so the record holds no name and no picture: only digests, and
for each defect its place in the photo and a perceptual hash; for a ready crop, its size. `tile_marks` tell more, and
are stored apart.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pcb_baseline.classifier.crop_marks import by_crop_marks, crop_marks
from pcb_baseline.classifier.defect_marks import by_defect_marks
from pcb_baseline.classifier.disc_hashes import disc_marks
from pcb_baseline.classifier.layout_marks import by_layout_marks
from pcb_baseline.classifier.picture_marks import (
    WITH_DISCS,
    Picture,
    Seen,
    mark_of,
    marked_pictures,
    pictures_of,
    planes,
)
from pcb_baseline.classifier.tile_marks import by_tile_marks
from pcb_baseline.runtime.model_folders import model_folder
from pcb_baseline.runtime.sessions import open_onnx
from pcb_boards.catalog import known_photo
from pcb_boards.crop_sets import CropRow
from pcb_boards.crop_store import Crops
from pcb_boards.crops import crop
from pcb_boards.importing.rules import origin, spelling
from pcb_boards.paths import stem
from pcb_boards.records import Sample
from pcb_boards.workers import map_photos

RECORD_NAME = "training.json"
_KNOWN_PHOTO = "hripcb"  # salts the mark of any named dataset's photo; stored records need this word
_LEAST_BORNE_OUT = 0.25  # of the photos with a training photo's name, by their content
_MOST_CHANGED_IN_FORMAT_1 = 8  # of 64


def read_record(model: str | Path) -> dict[str, Any] | None:
    """What `train` stored about the model's training; None for a model from elsewhere."""
    folder = model_folder(model)
    if folder is None:
        return open_onnx(Path(model).expanduser())[1]["record"]
    return json.loads((folder / RECORD_NAME).read_bytes()) if (folder / RECORD_NAME).is_file() else None


def photo_marks(rows: Sequence[CropRow], crops: Crops) -> dict[str, int | None]:
    """What `recognised` will know these rows' photos by. A crop's mark comes with the bits that may change."""
    names = (_name_marks(sample)[0] for sample in _samples(rows))
    pictures = (picture.key for _, picture in pictures_of(rows, crops))
    return dict.fromkeys([*(mark for _, mark in _sure_marks(rows)), *names, *pictures]) | crop_marks(rows, crops)


def tile_marks(rows: Sequence[CropRow], crops: Crops) -> dict[str, int | None]:
    """More marks, by which `recognised` knows a tile after any turn and zoom. They show what lies around a defect."""

    def marked(seen: Seen) -> Picture:
        sample, picture = seen
        return picture._replace(discs=disc_marks(sample, picture.hashes))

    return dict.fromkeys(each.key for each in map_photos(marked, list(pictures_of(rows, crops))) if each.discs)


def recognised(marks: Mapping[str, Any], rows: Sequence[CropRow], crops: Crops, *, tiles: bool = True) -> set[str]:
    """The photos among `rows` that have these marks. The search for `tiles` decodes every photo again."""
    found = {rows[at].photo for at, mark in _sure_marks(rows) if mark in marks}
    if any(value is not None and ":" not in key for key, value in marks.items()):
        found |= _by_format_1_marks(marks, rows, crops)
    found |= by_crop_marks(marks, rows, crops)
    marked, seen = marked_pictures(marks), list(pictures_of(rows, crops))
    for search in (by_defect_marks, by_layout_marks):
        found |= search(marked, [each for each in seen if each[0].photo not in found])
    if tiles:
        found |= by_tile_marks(
            marked_pictures(marks, WITH_DISCS), [each for each in seen if each[0].photo not in found]
        )
    # An exporter's copies can be changed beyond recognition, but keep their names. Unrelated sets share names too.
    namesakes = {sample.photo for sample in _samples(rows) if any(mark in marks for mark in _name_marks(sample)[1:])}
    return found | namesakes if len(found & namesakes) >= _LEAST_BORNE_OUT * len(namesakes) else found


def _samples(rows: Sequence[CropRow]) -> Iterable[Sample]:
    return {row.sample.name: row.sample for row in rows}.values()


def _name_marks(sample: Sample) -> tuple[str, ...]:
    """Its own mark, and those of the files that it is tied to by name: one of the two must be an exporter's copy."""
    name = stem(sample.name)
    as_copy, as_photo = (mark_of(kind, spelling(origin(name))) for kind in ("copy of", "named"))
    return (as_photo, as_copy) if origin(name) == name else (as_copy, as_copy, as_photo)


def _sure_marks(rows: Sequence[CropRow]) -> Iterator[tuple[int, str]]:
    """A row's position, and a sign of its photo that needs no look at it."""
    for at in {row.sample.name: at for at, row in enumerate(rows)}.values():
        yield at, mark_of("file", rows[at].sample.image.digest())
        if name := known_photo(rows[at].photo):  # distinctive enough to follow cut copies too
            yield at, mark_of(_KNOWN_PHOTO, name)


def _by_format_1_marks(marks: Mapping[str, Any], rows: Sequence[CropRow], crops: Crops) -> set[str]:
    """The first release marked a defect by a digest of its photo's name, its class and its box, with a 64-bit hash."""
    votes: Counter[str] = Counter()
    for row, pixels in zip(rows, crops, strict=True):
        mark = mark_of("defect", row.photo.rpartition("/")[2], row.label, *row.box)
        if row.offset == (0, 0) and mark in marks:
            cells = crop(pixels, (0, 0, *pixels.shape[1::-1]), 16).sum(axis=2).ravel()
            bits = int.from_bytes(np.packbits(planes(64, cells.size) @ (cells - cells.mean()) > 0).tobytes())
            votes[row.photo] += 1 if (marks[mark] ^ bits).bit_count() <= _MOST_CHANGED_IN_FORMAT_1 else -1
    return {photo for photo, balance in votes.items() if balance > 0}
