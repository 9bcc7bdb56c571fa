"""LabelMe: one JSON file a photo, which may hold the photo too."""

import base64
import math
from dataclasses import dataclass
from typing import Any

from pcb_boards.formats.annotation import Annotation, Drawn, class_name
from pcb_boards.formats.parsing import number, picture_size, read_json
from pcb_boards.paths import posix, without_suffix
from pcb_boards.storage.files import StoredFile

FORMAT = "LabelMe"
_CIRCLE_CORNERS = 64


@dataclass(frozen=True)
class EmbeddedPhoto(StoredFile):
    """The photo inside the JSON file, taken out anew for each read so that photos never pile up in memory."""

    def read_bytes(self, limit: int = 0) -> bytes:
        return base64.b64decode(read_json(StoredFile(self.name, self.path, self.member))["imageData"].split(",")[-1])


def describes_photo(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read(file: StoredFile, document: dict[str, Any]) -> Annotation:
    return Annotation(
        FORMAT,
        file.name,
        without_suffix(file.name),
        tuple(map(_shape, document["shapes"])),
        picture_size(document.get("imageWidth"), document.get("imageHeight")),
        recorded=posix(document.get("imagePath") or ""),
        embedded=EmbeddedPhoto(file.name, file.path, file.member) if document.get("imageData") else None,
    )


def _shape(entry: dict[str, Any]) -> Drawn:
    points = tuple((number(x), number(y)) for x, y in entry["points"])
    if entry.get("shape_type") == "circle" and len(points) == 2:  # the centre, then any point of the rim
        (x, y), radius = points[0], math.dist(*points)
        angles = (math.tau * corner / _CIRCLE_CORNERS for corner in range(_CIRCLE_CORNERS))
        points = tuple((round(x + radius * math.cos(a), 3), round(y + radius * math.sin(a), 3)) for a in angles)
    return Drawn(class_name(entry["label"]), points)
