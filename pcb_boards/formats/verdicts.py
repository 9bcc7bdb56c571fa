"""The verdicts that an operator saves from an inspection's report. docs/review.md describes the file.

A verdict belongs to a box on a photo, and a photo is known by its content. No name, order or run matters.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pcb_boards.formats.annotation import Annotation, Drawn, class_name, corners, means_good
from pcb_boards.formats.parsing import FAULTS, explain, number
from pcb_boards.images import read_pages
from pcb_boards.paths import file_name, is_image, posix, stem, suffix_of, without_suffix
from pcb_boards.records import Box
from pcb_boards.storage.cache import kept_copy
from pcb_boards.storage.files import StoredFile

FORMAT = "pcb-defects verdicts"
FORMAT_VERSION = 1
FILE_NAME = "verdicts.json"
SAME_PLACE = 0.5  # the IoU above which boxes from two runs on one photo are of one thing
VERDICTS = OPEN, CONFIRMED, REJECTED, MISSED, WITHDRAWN = "open", "confirmed", "rejected", "missed", "withdrawn"

_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class MarkedBox:
    """A call of the inspection, or a box that the operator drew."""

    box: Box
    label: str
    verdict: str
    at: str | None = None  # when the operator last changed it, in ISO 8601
    was_found: bool = False  # by a reference that learned from it: so must every later one, even if it was missed

    @property
    def is_defect(self) -> bool:
        return self.verdict in (CONFIRMED, MISSED)

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.at).astimezone(UTC) if self.at else _NEVER


@dataclass(frozen=True)
class ReviewedPhoto:
    image: str  # its name in the inspection's results
    digest: str  # of its file
    file_size: int
    page: int
    designs: tuple[str, ...]
    sensitivity: float
    paths: tuple[str, ...]  # where its file, or the zip with it, may lie
    boxes: tuple[MarkedBox, ...]

    @property
    def has_verdicts(self) -> bool:
        return any(each.is_defect or each.verdict == REJECTED for each in self.boxes)

    @property
    def is_touched(self) -> bool:
        """A verdict that was taken back still overrules an older file."""
        return self.has_verdicts or any(each.at for each in self.boxes)

    @property
    def key(self) -> tuple[str, int]:
        return self.digest, self.page

    def file_name(self, *, unique: bool) -> str:
        """A plain one. Decoders go by content, but a source's photo must have an image's suffix."""
        name = file_name(posix(self.image))
        mark, suffix = f"-{self.digest[:12]}" * unique, suffix_of(name) if is_image(name) else "png"
        return f"{stem(name).lstrip('.')}{mark}.{suffix}"


def describes_photos(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def read(file: StoredFile, document: dict[str, Any]) -> list[ReviewedPhoto]:
    """Paths in the file start from its own folder, or from that of the report that it was saved from."""
    try:
        if number(document["format_version"]) > FORMAT_VERSION:
            raise ValueError("they were saved by a later release of pcb-defects; upgrade to use them")
        folders = [Path(file.path).absolute().parent]
        if report := document.get("report"):
            folders.append(Path(unquote(report)).parent)
        return [_photo(entry, folders) for entry in document["photos"]]
    except FAULTS as error:
        raise ValueError(f"the verdicts in {file.name} cannot be read: {explain(error)}") from None


def as_text(photos: Iterable[ReviewedPhoto]) -> str:
    return json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, "photos": [*map(asdict, photos)]}, indent=1)


def merged(photos: Iterable[ReviewedPhoto]) -> list[ReviewedPhoto]:
    """Each photo once, with every box. Of two verdicts on one place the later counts, whatever the order of files."""
    by_key: dict[tuple[str, int], ReviewedPhoto] = {}
    for photo in photos:
        if earlier := by_key.get(photo.key):
            photo = replace(
                earlier,
                sensitivity=max(earlier.sensitivity, photo.sensitivity),
                paths=tuple(dict.fromkeys(earlier.paths + photo.paths)),
                boxes=_merged_boxes(earlier.boxes, photo.boxes),
            )
        by_key[photo.key] = photo
    return list(by_key.values())


def annotations(name: str, photos: Sequence[ReviewedPhoto], files: Iterable[StoredFile]) -> Iterator[Annotation]:
    """A photo is labelled only once every call on it has a verdict: an open one is neither a defect nor background."""
    with_digest = defaultdict(list)
    for file in files:
        if is_image(file.name):
            with_digest[file.digest()].append(file)
    for photo in photos:
        drawn = tuple(Drawn(each.label, corners([*each.box])) for each in photo.boxes if each.is_defect)
        annotation = Annotation(FORMAT, name, "", drawn)
        if open_calls := sum(each.verdict == OPEN for each in photo.boxes):
            annotation = replace(annotation, shapes=(), unlabelled=f"calls without a verdict: {open_calls}")
        elif not photo.has_verdicts:
            annotation = replace(annotation, unlabelled="it has no verdict")
        if not with_digest[photo.digest]:
            yield replace(annotation, problem=not_found(photo))
        for file in with_digest[photo.digest]:
            yield replace(annotation, target=file.name) if photo.page == 1 else _of_page(annotation, file, photo.page)


def none_in(where: object) -> str:
    return (
        f"{where} holds no verdicts, and an inspection's calls are no labels. Review them in the page from "
        f"`inspect --report`, and save its {FILE_NAME}"
    )


def not_found(photo: ReviewedPhoto) -> str:
    return f"{photo.image} is gone, or has changed since its review; put the verdicts in a folder with that photo"


def iou(first: Box, second: Box) -> float:
    width, height = (max(0, min(first[i + 2], second[i + 2]) - max(first[i], second[i])) for i in (0, 1))
    return width * height / (sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (first, second)) - width * height)


def _of_page(annotation: Annotation, file: StoredFile, page: int) -> Annotation:
    from pcb_boards.sharing import as_png  # a line PC reads verdicts too, and lacks this one's libraries

    for pixels in islice(read_pages(file), page - 1, None):
        picture = StoredFile(f"{without_suffix(file.name)}-{page}.png", str(kept_copy(as_png(pixels))))
        return replace(annotation, embedded=picture)
    return replace(annotation, problem=f"{file.name} has no page {page}")


def _photo(entry: dict[str, Any], folders: list[Path]) -> ReviewedPhoto:
    return ReviewedPhoto(
        str(entry["image"]),
        str(entry["digest"]),
        int(number(entry["file_size"])),
        max(1, int(number(entry["page"]))),
        tuple(map(str, entry["designs"])),
        number(entry["sensitivity"]),
        tuple(str(folder / path) for folder in folders for path in entry["paths"]),
        tuple(map(_marked_box, entry["boxes"])),
    )


def _marked_box(entry: dict[str, Any]) -> MarkedBox:
    edges = [round(number(edge)) for edge in entry["box"]]
    if len(edges) != 4 or edges[0] >= edges[2] or edges[1] >= edges[3]:
        raise ValueError(f"{entry['box']} is no box x0, y0, x1, y1")
    if (verdict := str(entry["verdict"]).strip().lower()) not in VERDICTS:
        raise ValueError(f"{entry['verdict']!r} is none of {', '.join(VERDICTS)}")
    label, at = class_name(entry["label"]), entry.get("at")
    if verdict in (CONFIRMED, MISSED) and means_good(label):
        raise ValueError(f"a defect is called {label}; reject the call instead")
    x0, y0, x1, y1 = edges
    at = at and datetime.fromisoformat(at).astimezone(UTC).isoformat()
    return MarkedBox((x0, y0, x1, y1), label, verdict, at, entry.get("was_found") is True)


def _merged_boxes(first: Sequence[MarkedBox], second: Sequence[MarkedBox]) -> tuple[MarkedBox, ...]:
    """Boxes pair off one to one, best overlap first."""
    overlaps = [(-iou(a.box, b.box), i, j) for i, a in enumerate(first) for j, b in enumerate(second)]
    firsts, seconds, pairs = dict(enumerate(first)), dict(enumerate(second)), []
    for _, i, j in sorted(each for each in overlaps if -each[0] > SAME_PLACE):
        if i in firsts and j in seconds:
            pairs.append(_later(firsts.pop(i), seconds.pop(j)))
    return (*pairs, *firsts.values(), *seconds.values())


def _later(first: MarkedBox, second: MarkedBox) -> MarkedBox:
    """Taking a drawn box away says nothing of a call at its place."""
    if {first.verdict, second.verdict} == {OPEN, WITHDRAWN}:
        return first if first.verdict == OPEN else second
    return max(first, second, key=lambda each: (each.time, each.verdict != OPEN, each.was_found))
