"""Which photos a model was trained on, so that no score counts them.

The record holds hashes only, since a model may be published while its boards stay secret.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pcb_baseline.runtime.model_folders import model_folder
from pcb_baseline.runtime.sessions import open_onnx
from pcb_boards.catalog import known_photo
from pcb_boards.crop_sets import CropRow
from pcb_boards.crops import crop
from pcb_boards.records import digest_of

RECORD_NAME = "training.json"
_MOST_CHANGED_BITS = 8  # of 64: saving a picture again changes a few, and another picture about half
_PLANES = np.frombuffer(hashlib.shake_128(b"look").digest(64 * 256), np.uint8).reshape(64, 256) - 127.5


def read_record(model: str | Path) -> dict[str, Any] | None:
    """What `train` stored about the model's training; None for a model from elsewhere."""
    folder = model_folder(model)
    if folder is None:
        return open_onnx(Path(model).expanduser())[1]["record"]
    return json.loads((folder / RECORD_NAME).read_bytes()) if (folder / RECORD_NAME).is_file() else None


def photo_marks(rows: Sequence[CropRow], crops: np.ndarray) -> dict[str, int | None]:
    """What `trained_on` will know these rows' photos by."""
    return {mark: _look(crops[place]) if needs_look else None for place, mark, needs_look in _marks(rows)}


def trained_on(model: str | Path, rows: Sequence[CropRow], crops: np.ndarray) -> set[str] | None:
    """The photos among `rows` that the model is recorded to have trained on; None if there is no record."""
    record = read_record(model)
    if record is None:
        return None
    known = record["photo_marks"]
    certain = set()
    votes: Counter[str] = Counter()  # one plain crop can look like another by chance, so most must agree
    for place, mark, needs_look in _marks(rows):
        if mark in known and needs_look:
            changed = (known[mark] ^ _look(crops[place])).bit_count()
            votes[rows[place].photo] += 1 if changed <= _MOST_CHANGED_BITS else -1
        elif mark in known:
            certain.add(rows[place].photo)
    return certain | {photo for photo, balance in votes.items() if balance > 0}


def _marks(rows: Sequence[CropRow]) -> Iterator[tuple[int, str, bool]]:
    """A row's place, a sign of its photo, and whether the sign only counts if the crop also looks the same."""
    seen = set()
    for place, row in enumerate(rows):
        if row.sample.name not in seen:
            seen.add(row.sample.name)
            yield place, _hash("file", row.sample.image.digest()), False
            if name := known_photo(row.photo):  # distinctive enough to follow turned and cut copies
                yield place, _hash("hripcb", name), False
        if row.offset == (0, 0):
            yield place, _hash("defect", row.photo.rpartition("/")[2], row.label, *row.box), True


def _hash(*parts: object) -> str:
    return digest_of("/".join(map(str, parts)).encode(errors="replace"))[:16]


def _look(pixels: np.ndarray) -> int:
    """On which side of 64 fixed planes the crop's thumbnail lies: similar crops share most of these bits."""
    cells = crop(pixels, (0, 0, *pixels.shape[1::-1]), 16).sum(axis=2).ravel()
    return int.from_bytes(np.packbits(_PLANES @ (cells - cells.mean()) > 0).tobytes())
