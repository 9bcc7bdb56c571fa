"""LabelMe: one JSON file a photo, which may hold the photo too."""

import base64
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcb_boards.decoding import open_picture
from pcb_boards.formats import drawing
from pcb_boards.formats.annotation import VOID, Annotation, Drawn, class_name
from pcb_boards.formats.parsing import is_set, number, picture_size, read_json
from pcb_boards.paths import posix, without_suffix
from pcb_boards.storage.files import StoredFile

FORMAT = "LabelMe"
_IGNORE, _BACKGROUND = "__ignore__", "_background_"


@dataclass(frozen=True)
class EmbeddedPhoto(StoredFile):
    """The photo inside the JSON file, taken out anew for each read so that photos never pile up in memory."""

    def read_bytes(self, limit: int = 0) -> bytes:
        return base64.b64decode(read_json(StoredFile(self.name, self.path, self.member))["imageData"].split(",")[-1])


def describes_photo(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read(file: StoredFile, document: dict[str, Any]) -> Annotation:
    flags = _flags(document)
    return Annotation(
        FORMAT,
        file.name,
        without_suffix(file.name),
        _objects(document["shapes"]),
        picture_size(document.get("imageWidth"), document.get("imageHeight")),
        recorded=posix(document.get("imagePath") or ""),
        embedded=EmbeddedPhoto(file.name, file.path, file.member) if document.get("imageData") else None,
        tags=tuple(flags),
        unlabelled=f"it is flagged {_IGNORE}" if _IGNORE in flags else "",
    )


def _flags(entry: dict[str, Any]) -> list[str]:
    return [class_name(name) for name, value in (entry.get("flags") or {}).items() if is_set(value)]


def _objects(entries: list[dict[str, Any]]) -> tuple[Drawn, ...]:
    """A point in the group of a box or an outline of another class is its keypoint, and no object."""
    owners = {entry.get("group_id"): entry["label"] for entry in entries if entry.get("shape_type") != "point"}

    def is_object(entry: dict[str, Any]) -> bool:
        group, label = entry.get("group_id"), entry["label"]
        is_keypoint = entry.get("shape_type") == "point" and group is not None and owners.get(group, label) != label
        return not is_keypoint and label != _BACKGROUND

    return drawing.grouped((entry.get("group_id"), _shape(entry)) for entry in entries if is_object(entry))


def _shape(entry: dict[str, Any]) -> Drawn:
    label, points = class_name(entry["label"]), tuple((number(x), number(y)) for x, y in entry["points"])
    ignored = VOID if label == _IGNORE or {_IGNORE, "ignore"}.intersection(_flags(entry)) else ""
    raster = None
    match entry.get("shape_type") or "polygon":
        case "circle" if len(points) == 2:  # the centre, then any point of the rim
            points = drawing.ellipse(*points[0], math.dist(*points), math.dist(*points))
        case "line" | "linestrip" if points:
            raster = drawing.line(points)
        case "point" | "points" if points:
            raster = drawing.dots(points)
        case "mask":
            (x, y), _ = drawing.bounds(points)
            picture = open_picture(base64.b64decode(entry["mask"])).convert("L")
            raster = drawing.trimmed(np.asarray(picture) > 0, int(x), int(y))
        case "polygon" | "rectangle" | "rotation" | "oriented_rectangle":  # the last two list their four corners
            pass
        case kind if len(points) < 3:
            raise ValueError(f"a shape is a {kind} of {len(points)} points, which is not read")
    return Drawn(label, () if raster else points, raster=raster, ignored=ignored)
