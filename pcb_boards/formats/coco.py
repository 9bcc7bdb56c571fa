"""COCO: one JSON file for many photos."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pcb_boards.formats.annotation import Annotation, Drawn, class_name, corners, id_order
from pcb_boards.formats.parsing import FAULTS, explain, number, picture_size
from pcb_boards.paths import file_name, parent, posix, split_named
from pcb_boards.records import Outline

FORMAT = "COCO"


def describes_photos(document: Any) -> bool:
    return isinstance(document, dict) and "images" in document and "annotations" in document


def read(name: str, document: dict[str, Any]) -> Iterator[Annotation]:
    categories, images = _by_id(document, "categories"), _by_id(document, "images")
    entries = defaultdict(list)
    for entry in document["annotations"]:
        entries[_id(entry["image_id"])].append(entry)
    split = next(filter(None, map(split_named, re.split(r"[\W_]+", file_name(name)))), None)
    order = id_order({int(key): class_name(entry["name"]) for key, entry in categories.items() if key.isdecimal()})
    for image_id, image in images.items():
        photo = posix(image["file_name"])
        size = picture_size(image.get("width"), image.get("height"))
        annotation = Annotation(
            FORMAT, name, parent(name) + photo, size=size, recorded=photo, split=split, label_order=order
        )
        try:
            yield replace(annotation, shapes=tuple(_shape(entry, categories) for entry in entries[image_id]))
        except FAULTS as error:
            yield replace(annotation, problem=f"{photo}: {explain(error)}")
    for image_id in sorted(entries.keys() - images.keys()):
        yield Annotation(FORMAT, name, "", problem=f"the image id {image_id} is not among its images")


def _id(value: object) -> str:
    return str(value).strip().removesuffix(".0")


def _by_id(document: dict[str, Any], key: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for entry in document[key]:
        if found.setdefault(_id(entry["id"]), entry) != entry:
            raise ValueError(f"two of its {key} have the id {entry['id']}")
    return found


def _shape(entry: dict[str, Any], categories: dict[str, Any]) -> Drawn:
    category = categories.get(_id(entry["category_id"]))
    if category is None:
        raise ValueError(f"the category id {entry['category_id']} is not among its categories")
    label, outline = class_name(category["name"]), _outline(entry.get("segmentation"))
    if outline and not entry.get("bbox"):
        return Drawn(label, outline)
    if len(entry["bbox"]) != 4:
        raise ValueError("a bbox is not x, y, width and height")
    x, y, width, height = map(number, entry["bbox"])
    return Drawn(label, outline, box=((x, y), (x + width, y + height)))


def _outline(segmentation: Any) -> Outline:
    """Polygons as one outline: it goes out to each further piece and comes back the same way."""
    if not isinstance(segmentation, list) or not segmentation:
        return ()
    polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
    first, *others = [corners([number(value) for value in piece]) for piece in polygons if len(piece) >= 6] or [()]
    return first + tuple(point for piece in others for point in (first[0], *piece, piece[0], first[0]))
