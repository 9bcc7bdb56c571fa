"""COCO: one JSON file for many photos."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from pcb_boards.formats import drawing
from pcb_boards.formats.annotation import CROWD, VOID, Annotation, Drawn, Raster, class_name, corners, id_order
from pcb_boards.formats.parsing import FAULTS, explain, is_set, number, picture_size
from pcb_boards.paths import parent, posix, split_in_name

FORMAT = "COCO"
_OTHER_TASK = re.compile(r"(?<![^/])(?:captions|person_keypoints|panoptic|stuff|labels|image_info)(?=_[^/]+$)")
_XYWH = 1  # Detectron2's bbox_mode


def describes_photos(document: Any) -> bool:
    if not isinstance(document, dict) or not {"images", "annotations"} <= document.keys():
        return False
    entries = document["annotations"]
    return not (entries and all(isinstance(entry, dict) and "caption" in entry for entry in entries))


def is_other_task(name: str, names: Collection[str]) -> bool:
    """COCO's layout has a file for each task, and `instances_...` is the one that has every object."""
    instances = _OTHER_TASK.sub("instances", name)
    return instances != name and instances in names


def read(name: str, document: dict[str, Any]) -> Iterator[Annotation]:
    categories = {
        key: class_name(each["name"]) for key, each in _by_id(document, "categories").items() if each["name"] != ""
    }
    images, entries = _by_id(document, "images"), defaultdict(list)
    for entry in document["annotations"]:
        entries[_id(entry["image_id"])].append(entry)
    order = id_order({int(key): label for key, label in categories.items() if key.isdecimal()})
    common = Annotation(FORMAT, name, "", split=split_in_name(name), label_order=order, sized_boxes=True)
    for image_id, image in images.items():
        photo, size = posix(image["file_name"]), picture_size(image.get("width"), image.get("height"))
        annotation = replace(common, target=parent(name) + photo, size=size, recorded=photo)
        try:
            yield replace(annotation, shapes=tuple(_shape(entry, categories) for entry in entries[image_id]))
        except FAULTS as error:
            yield replace(annotation, problem=f"{photo}: {explain(error)}")
    for image_id in sorted(entries.keys() - images.keys()):
        yield Annotation(FORMAT, name, "", problem=f"the image id {image_id} is not among its images")


def read_object(label: str, entry: dict[str, Any]) -> Drawn:
    """From `bbox`, `segmentation`, `iscrowd` and the like, which the Hub's datasets have too."""
    ignored = CROWD if is_set(entry.get("iscrowd")) else VOID if is_set(entry.get("ignore")) else ""
    shape = replace(_segmented(label, entry.get("segmentation")), ignored=ignored)
    if shape.extent and not any(entry.get("bbox") or ()):
        return shape
    if len(entry["bbox"]) != 4 or entry.get("bbox_mode", _XYWH) != _XYWH:
        raise ValueError("a bbox is not x, y, width and height")
    if turn := next((key for key in ("rotation", "angle") if number(entry.get(key) or 0)), None):
        raise ValueError(f"a bbox has an unknown kind of {turn}; export the turned boxes as polygons")
    box = drawing.sized_box(*map(number, entry["bbox"]))
    attributes = entry.get("attributes")
    degrees = number(attributes.get("rotation") or 0) if isinstance(attributes, dict) else 0
    if degrees % 360 and not shape.extent:  # CVAT writes the box as it was before its turn
        return replace(shape, points=drawing.rotated(box, degrees))
    return replace(shape, box=box)


def _id(value: object) -> str:
    return str(value).strip().removesuffix(".0")


def _by_id(document: dict[str, Any], key: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for entry in document[key]:
        if found.setdefault(_id(entry["id"]), entry) != entry:
            raise ValueError(f"two of its {key} have the id {entry['id']}")
    return found


def _shape(entry: dict[str, Any], categories: dict[str, str]) -> Drawn:
    if "segments_info" in entry:
        raise ValueError("it is panoptic COCO, which is not read; export COCO instances")
    if (label := categories.get(_id(entry["category_id"]))) is None:
        raise ValueError(f"the category id {entry['category_id']} is not among its categories")
    return read_object(label, entry)


def _segmented(label: str, segmentation: Any) -> Drawn:
    if isinstance(segmentation, dict) and segmentation.get("counts"):
        raster = _run_lengths(segmentation)
        return Drawn(label, (), raster=raster if raster.width else None)
    if not isinstance(segmentation, list) or not segmentation:
        return Drawn(label, ())
    polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
    pieces = [Drawn(label, corners([number(value) for value in piece])) for piece in polygons if len(piece) >= 6]
    return drawing.joined(pieces) if pieces else Drawn(label, ())


def _run_lengths(segmentation: dict[str, Any]) -> Raster:
    """Not through pycocotools, which paints a whole picture for each object and trusts the counts."""
    (height, width), counts = map(int, segmentation["size"]), segmentation["counts"]
    runs = _unpacked(counts) if isinstance(counts, str) else list(map(int, counts))
    columns, x = drawing.from_runs(runs, height, width)  # COCO runs down the columns
    return drawing.trimmed(columns.T, x, 0)


def _unpacked(text: str) -> list[int]:
    """Each count is signed, five bits a character; from the fourth on, it is the change from two before."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        code = ord(character) - 48
        value, shift = value | (code & 0x1F) << shift, shift + 5
        if not 0 <= code < 64 or shift > 40:
            raise ValueError("a run-length mask is damaged")
        if not code & 0x20:
            runs.append(value - ((code & 0x10) << (shift - 4)) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
