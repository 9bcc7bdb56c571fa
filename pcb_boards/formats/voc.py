"""Pascal VOC: one XML file a photo."""

import math
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, SubElement, tostring

from pcb_boards.formats import drawing
from pcb_boards.formats.annotation import Annotation, Drawn, class_name, corners
from pcb_boards.formats.parsing import is_set, number, picture_size
from pcb_boards.paths import posix, without_suffix
from pcb_boards.records import Sample, Source

FORMAT = "Pascal VOC"
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def describes_photo(root: Element) -> bool:
    return root.tag == "annotation" or any(root.find(f"object/{box}") is not None for box in ("bndbox", "robndbox"))


def read(name: str, root: Element) -> Annotation:
    size = picture_size(root.findtext("size/width"), root.findtext("size/height"))
    objects = [entry for entry in root.iter("object") if not is_set(entry.findtext("deleted"))]
    return Annotation(
        FORMAT,
        name,
        without_suffix(name),
        tuple(_shape(entry, size or (math.inf, math.inf)) for entry in objects),
        size,
        recorded=posix(root.findtext("filename") or ""),
    )


def _shape(entry: Element, size: tuple[float, float]) -> Drawn:
    label = class_name(entry.findtext("name"))
    if (turned := entry.find("robndbox")) is not None:  # roLabelImg
        box = drawing.centred_box(*_numbers(turned, ("cx", "cy", "w", "h")))
        return Drawn(label, drawing.rotated(box, math.degrees(*_numbers(turned, ("angle",)))))
    polygon = corners([number(corner.text) for corner in entry.iterfind("polygon//*") if corner.tag[0] in "xy"])
    sides = entry.find("bndbox")
    if polygon and (sides is None or not len(sides)):
        return Drawn(label, polygon)
    if sides is None:
        raise ValueError("an object has no <bndbox>")
    x0, y0, x1, y1 = _numbers(sides, _CORNERS)
    if x0 or y0 or x1 or y1:  # VOC names a box's last pixel, so equal sides mean one pixel; four zeros mean no box
        (x0, x1), (y0, y1) = _at_least_one_pixel(x0, x1, size[0]), _at_least_one_pixel(y0, y1, size[1])
    attributes = {each.findtext("name"): each.findtext("value") for each in entry.iterfind("attributes/attribute")}
    if (degrees := number(attributes.get("rotation") or 0)) % 360 and not polygon:  # CVAT
        return Drawn(label, drawing.rotated(((x0, y0), (x1, y1)), degrees))
    if any(number(turn.text or 0) for turn in entry.iter() if turn.tag in ("angle", "rotation")):
        raise ValueError("an object has an unknown kind of <angle> or <rotation>; export the turned boxes as polygons")
    return Drawn(label, polygon, box=((x0, y0), (x1, y1)))


def _at_least_one_pixel(first: float, last: float, side: float) -> tuple[float, float]:
    if first != last:
        return first, last
    return (first - 1, first) if first == side else (first, first + 1)


def _numbers(element: Element, tags: Sequence[str]) -> list[float]:
    if missing := [tag for tag in tags if element.find(tag) is None]:
        raise ValueError(f"an object has no <{element.tag}> with <{missing[0]}>")
    return [number(element.findtext(tag)) for tag in tags]


def write_voc(source: Source, folder: str | Path) -> Path:
    """Write images/, Annotations/ and templates/DESIGN into `folder`, and return it. No existing file is replaced."""
    folder = Path(folder)
    for sample in source.samples:
        name = PurePosixPath(sample.name)
        _write(folder / "images" / name, sample.image.read_bytes())
        _write(folder / "Annotations" / name.with_suffix(".xml"), _annotation(sample))
    for board, template in {sample.board: sample.template for sample in source.samples}.items():
        if board and template:
            _write(folder / "templates" / f"{board}{PurePosixPath(template.name).suffix}", template.read_bytes())
    return folder


def _annotation(sample: Sample) -> bytes:
    root = _fill(Element("annotation"), filename=PurePosixPath(sample.name).name)
    _fill(SubElement(root, "size"), width=sample.size[0], height=sample.size[1], depth=3)
    for shape in sample.shapes:
        x0, y0, x1, y1 = shape.box
        entry = _fill(SubElement(root, "object"), name=shape.label)
        _fill(SubElement(entry, "bndbox"), xmin=x0, ymin=y0, xmax=x1, ymax=y1)
    return tostring(root, encoding="utf-8")


def _fill(element: Element, **children: object) -> Element:
    for tag, value in children.items():
        SubElement(element, tag).text = str(value)
    return element


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(data)
