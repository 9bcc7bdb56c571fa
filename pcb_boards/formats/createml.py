"""CreateML, as Roboflow and labelImg write it: a JSON list of photos, with each box given by its centre."""

from collections.abc import Iterator
from typing import Any

from pcb_boards.formats.annotation import Annotation, Drawn, class_name
from pcb_boards.formats.drawing import centred_box
from pcb_boards.formats.parsing import number
from pcb_boards.paths import parent, posix, split_in_name

FORMAT = "CreateML"


def describes_photos(entries: list[dict[str, Any]]) -> bool:
    if not all(isinstance(_photo(entry), str) and isinstance(_objects(entry), list) for entry in entries):
        return False
    return all(isinstance(each, dict) and "coordinates" in each for entry in entries for each in _objects(entry))


def read(name: str, entries: list[dict[str, Any]]) -> Iterator[Annotation]:
    split = split_in_name(name) if len(entries) > 1 else None  # labelImg names a file after its one photo
    for entry in entries:
        photo, shapes = posix(_photo(entry)), tuple(map(_shape, _objects(entry)))
        yield Annotation(FORMAT, name, parent(name) + photo, shapes, recorded=photo, split=split)


def _photo(entry: dict[str, Any]) -> Any:
    return entry.get("image", entry.get("imagefilename"))


def _objects(entry: dict[str, Any]) -> Any:
    return entry.get("annotations", entry.get("annotation"))


def _shape(entry: dict[str, Any]) -> Drawn:
    box = centred_box(*(number(entry["coordinates"][key]) for key in ("x", "y", "width", "height")))
    return Drawn(class_name(entry["label"]), box)
