"""Label Studio's JSON and JSON-MIN: a list of tasks, with places in percent of the picture."""

import re
from base64 import urlsafe_b64decode
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from pcb_boards.formats import drawing
from pcb_boards.formats.annotation import Annotation, Drawn, Raster, class_name
from pcb_boards.formats.parsing import FAULTS, explain, number, picture_size
from pcb_boards.limits import MAX_PIXELS
from pcb_boards.paths import is_image, parent, posix, split_in_name

FORMAT = "Label Studio"
_UPLOAD_PREFIX = re.compile(r"^(?!20[0-3]\d[01]\d[0-3]\d)[0-9a-f]{8}(?:-|__)")  # a hash, and not a date
_DROPPED_FROM_NAMES = re.compile(r"[^-\w.]")
_ANSWERS = {"annotations", "completions", "predictions", "result"}
_PLACES = {"x", "points", "rle"}
_CHANNELS = 4  # a brush is stored as RGBA

Region = dict[str, Any]


def describes_photos(entries: list[dict[str, Any]]) -> bool:
    first = entries[0].get("task", entries[0])
    is_full = isinstance(first, dict) and isinstance(first.get("data"), dict)
    is_full = is_full and not _ANSWERS.isdisjoint(entries[0])
    return is_full or any("annotation_id" in entry and _regions_of_min(entry) for entry in entries)


def read(name: str, tasks: list[dict[str, Any]]) -> Iterator[Annotation]:
    for task in tasks:
        photo = _photo(task.get("task", task).get("data", task))
        blank = Annotation(FORMAT, name, parent(name) + photo, recorded=photo, split=split_in_name(name))
        try:
            answers = [_filled(blank, regions) for regions in _answers(task)]
            yield from answers or [replace(blank, unlabelled="its task was skipped or is not done")]
        except FAULTS as error:
            yield replace(blank, problem=f"{photo}: {explain(error)}")


def before_upload(stem: str) -> str:
    """Every kind of export names a picture with a prefix that the user's own file lacks, and perhaps as in a URL."""
    return as_uploaded(_UPLOAD_PREFIX.sub("", unquote(stem.removeprefix("?d="))))


def as_uploaded(stem: str) -> str:
    """An upload loses its blanks and punctuation."""
    return _DROPPED_FROM_NAMES.sub("", stem.strip().replace(" ", "_"))


def _photo(data: dict[str, Any]) -> str:
    found = []
    for address in (value for value in data.values() if isinstance(value, str)):
        parts = urlsplit(address)
        if stored := parse_qs(parts.query).get("fileuri"):  # in a cloud storage
            parts = urlsplit(urlsafe_b64decode(stored[0]).decode())
        if is_image(path := parse_qs(parts.query).get("d", [unquote(parts.path)])[0]):
            found.append(posix(path).lstrip("/"))
    if len(set(found)) != 1:
        raise ValueError(f"a task has {len(found)} pictures, not one")
    return found[0]


def _answers(task: dict[str, Any]) -> list[list[Region]]:
    """Each annotator's regions, or only the one that is marked as the ground truth. Predictions are no answers."""
    if "data" not in task and "task" not in task:
        return [_regions_of_min(task)] if task.get("annotation_id") else []
    given = [task] if "result" in task else task.get("annotations") or task.get("completions") or []
    done = [answer for answer in given if not answer.get("was_cancelled") and not answer.get("skipped")]
    return [_regions(answer["result"]) for answer in [each for each in done if each.get("ground_truth")] or done]


def _regions(results: list[dict[str, Any]]) -> list[Region]:
    """A shape and its class may be two results with one id. A point under another region is its keypoint."""
    regions: dict[object, Region] = defaultdict(dict)
    for position, result in enumerate(results):
        if "value" in result and not (result.get("parentID") and "keypoint" in result.get("type", "")):
            regions[result.get("id") or position] |= result | result["value"]
    return list(regions.values())


def _regions_of_min(task: dict[str, Any]) -> list[Region]:
    drawn = [each for value in task.values() if isinstance(value, list) for each in value if isinstance(each, dict)]
    choice = task.get("choice")
    return drawn + ([choice if isinstance(choice, dict) else {"choices": [choice]}] if choice else [])


def _filled(blank: Annotation, regions: list[Region]) -> Annotation:
    drawn = [region for region in regions if not _PLACES.isdisjoint(region)]
    tags = tuple(class_name(name) for each in regions if _PLACES.isdisjoint(each) for name in _choices(each))
    if regions and not drawn and not tags and any("labels" in key for region in regions for key in region):
        raise ValueError("its kind of region is not read; draw rectangles, polygons, ellipses or brush strokes")
    size = picture_size(drawn[0].get("original_width"), drawn[0].get("original_height")) if drawn else None
    shapes = tuple(_shape(region, size) for region in drawn)
    return replace(blank, shapes=shapes, size=size, fractions=not size, tags=tags)


def _choices(region: Region) -> list[str]:
    """Of a taxonomy, the last name of each path."""
    return [*region.get("choices", ()), *(path[-1] for path in region.get("taxonomy", ()))]


def _shape(region: Region, size: tuple[float, float] | None) -> Drawn:
    names = next((value for key, value in region.items() if key.endswith("labels") and value), _choices(region))
    if len(names) != 1:
        raise ValueError(f"a region has {len(names)} classes, not one")
    if number(region.get("image_rotation") or 0) % 360:
        raise ValueError("the picture was turned while it was labelled (image_rotation); turn it back and save again")
    label, degrees = class_name(names[0]), number(region.get("rotation") or 0)
    if not size and (degrees or not {"height", "points"}.intersection(region)):
        raise ValueError("a region has no original_width and original_height")
    width, height = size or (1, 1)

    def scaled(x: object, y: object) -> drawing.Point:
        return round(number(x) * width / 100, 6), round(number(y) * height / 100, 6)

    if "rle" in region:
        return Drawn(label, (), raster=_brush(bytes(region["rle"]), int(width), int(height)))
    if "points" in region:
        return Drawn(label, tuple(scaled(x, y) for x, y in region["points"]))
    at = scaled(region["x"], region["y"])
    if "radiusX" in region:
        return Drawn(
            label, drawing.rotated(drawing.ellipse(*at, *scaled(region["radiusX"], region["radiusY"])), degrees)
        )
    if "height" in region:  # it turns about its top left corner
        return Drawn(
            label, drawing.rotated(drawing.sized_box(*at, *scaled(region["width"], region["height"])), degrees, at)
        )
    return Drawn(label, (), raster=drawing.dots((at,)))


def _brush(data: bytes, width: int, height: int) -> Raster:
    """The format of thi.ng's rle-pack: a header, then runs that either repeat one value or list their values."""
    bits, at = format(int.from_bytes(data), f"0{8 * len(data)}b"), 0

    def take(count: int) -> int:
        nonlocal at
        at += count
        if at > len(bits):
            raise ValueError("a brush stroke is cut off")
        return int(bits[at - count : at], 2)

    total, word = take(32), take(5) + 1
    length_bits = [take(4) + 1 for _ in range(4)]
    if total != width * height * _CHANNELS or width * height > MAX_PIXELS:
        raise ValueError(f"a brush stroke is not of its picture's size, {width} x {height}")
    values, done = np.zeros(total, bool), 0
    while done < total:
        repeats, length = take(1), 1 + take(length_bits[take(2)])
        run = [take(word) >> (word - 1) for _ in range(1 if repeats else length)]  # half opaque or more
        if any(run):
            values[done : done + length] = run
        done += length
    return drawing.trimmed(values[_CHANNELS - 1 :: _CHANNELS].reshape(height, width))
