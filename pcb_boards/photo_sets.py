"""Whole photos by split, under the names and ids that exports give them and that detections refer to."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from operator import attrgetter

from pcb_boards.paths import is_image, split_named, stem
from pcb_boards.records import Sample, Source
from pcb_boards.splits import ALL_FOLDS, SHIFTED, draw, fold_configs, split_samples

_UNSAFE = re.compile(r"[^\w.-]+")
# Windows keeps the first names for devices. A label file with one of the others would pass for a list of classes.
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|classes|labels|readme|licen[cs]e", re.IGNORECASE)
_NUMBER = re.compile(r"[0-9]{1,15}")  # more digits do not survive JavaScript's and pandas' floats
_LONGEST_STEM = 200  # bytes; file systems allow 255 for the whole name
_by_id = attrgetter("image_id")  # the order in which pycocotools breaks ties


@dataclass(frozen=True, slots=True)
class PhotoRow:
    """Its stem and id are unique in the source, and the same in every config and at every split seed."""

    sample: Sample
    stem: str  # of the exported file
    image_id: int  # COCO's. A stem of digits is its own id, since Ultralytics writes such a stem as a number


def plan_photos(source: Source, config: str = "paper", split_seed: int = 0) -> dict[str, list[PhotoRow]]:
    """Each split's photos in the order of their ids, good boards included. An empty split is left out."""
    if config == SHIFTED:
        raise ValueError("the config shifted has only crops; for whole photos choose paper or unseen-boards-K")
    rows = photo_rows(source)
    return {
        split: sorted((rows[sample.name] for sample in samples), key=_by_id)
        for split, samples in split_samples(source, config, split_seed).items()
    }


def split_photos(source: Source, config: str, split: str, split_seed: int) -> list[PhotoRow]:
    """A split's photos, or those of "all". The config `unseen-boards` pools the test splits of all folds."""
    if config == ALL_FOLDS:
        if split != "test":
            raise ValueError(f"only the test splits of unseen-boards can be pooled; for {split}, name one fold")
        return sorted(
            (row for fold in fold_configs(source) for row in split_photos(source, fold, split, split_seed)), key=_by_id
        )
    plan = plan_photos(source, config, split_seed)
    if split == "all":
        return sorted((row for rows in plan.values() for row in rows), key=_by_id)
    if split not in plan:
        raise ValueError(f"{source.name} has no {split} split in the config {config}; it has {', '.join(plan)}")
    return plan[split]


def photo_rows(source: Source) -> dict[str, PhotoRow]:
    """Every picture of the source, by its sample's name."""
    stems = _unique_stems(source.samples)
    numbers = {name: int(text) for name, text in stems.items() if _NUMBER.fullmatch(text)}
    taken = set(numbers.values())
    free = (number for number in count(1) if number not in taken)
    return {
        sample.name: PhotoRow(
            sample, stems[sample.name], numbers[sample.name] if sample.name in numbers else next(free)
        )
        for sample in sorted(source.samples, key=lambda sample: stems[sample.name])
    }


def category_ids(source: Source) -> dict[str, int]:
    """COCO's ids, from 1. YOLO's class numbers, like the labels of `boards`, are one less: the order of `classes`."""
    return {name: number for number, name in enumerate(source.classes, 1)}


def photos_digest(rows: Iterable[PhotoRow]) -> str:
    """Names a split by its stems, sizes, labels and boxes: scores compare if and only if their digests are equal."""
    content = sorted(
        (row.stem, row.sample.size, sorted((shape.label, shape.box) for shape in row.sample.shapes)) for row in rows
    )
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def _unique_stems(samples: Iterable[Sample]) -> dict[str, str]:
    """A file keeps its stem where it can. Those that would clash get a hash of their whole path after it."""
    stems = {sample.name: _safe(stem(sample.name)) for sample in samples}
    while True:
        uses = Counter(map(_identity, stems.values()))
        if len(uses) == len(stems):
            return stems
        stems |= {
            name: f"{text}-{draw(0, 'stem', name):016x}"[:-8]
            for name, text in stems.items()
            if uses[_identity(text)] > 1
        }


def _safe(text: str) -> str:
    text = _UNSAFE.sub("_", unicodedata.normalize("NFC", text)).encode()[:_LONGEST_STEM].decode(errors="ignore")
    text = text.strip(".-")
    if is_image(text):
        text = "_".join(text.rsplit(".", 1))
    is_odd_number = text.isnumeric() and not _NUMBER.fullmatch(text)
    return f"photo_{text}" if not text or is_odd_number or _RESERVED.fullmatch(text) or split_named(text) else text


def _identity(text: str) -> str:
    """Many file systems ignore case, and 007 is the id 7."""
    return str(int(text)) if _NUMBER.fullmatch(text) else text.casefold()
