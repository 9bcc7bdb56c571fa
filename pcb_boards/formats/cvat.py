"""CVAT for images: one XML file for many photos."""

from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from pcb_boards.formats import drawing
from pcb_boards.formats.annotation import Annotation, Drawn, class_name, corners
from pcb_boards.formats.parsing import FAULTS, explain, number, picture_size
from pcb_boards.paths import parent, posix, split_named

FORMAT = "CVAT"


def describes_photos(root: Element) -> bool:
    return root.tag == "annotations" and any(child.tag in ("image", "track") for child in root)


def read(name: str, root: Element) -> Iterator[Annotation]:
    if root.find("track") is not None:
        raise ValueError("it is CVAT for video, which is not read; export it as CVAT for images 1.1")
    order = tuple(dict.fromkeys(class_name(label.text) for label in root.iterfind("meta/*/labels/label/name")))
    for image in root.iterfind("image"):
        photo, subset = posix(image.attrib["name"]), image.get("subset", "")
        annotation = Annotation(
            FORMAT,
            name,
            f"{parent(name)}{subset and subset + '/'}{photo}",  # a project's export has a folder for each subset
            size=picture_size(image.get("width"), image.get("height")),
            recorded=photo,
            split=split_named(subset),
            label_order=order,
        )
        try:
            shapes = drawing.grouped((_group(entry), _shape(entry)) for entry in image if entry.tag != "tag")
            tags = tuple(class_name(tag.get("label")) for tag in image.iterfind("tag"))
            yield replace(annotation, shapes=shapes, tags=tags)
        except FAULTS as error:
            yield replace(annotation, problem=f"{photo}: {explain(error)}")


def _group(entry: Element) -> str | None:
    return None if entry.get("group_id", "0") == "0" else entry.get("group_id")


def _shape(entry: Element) -> Drawn:
    def values(*names: str) -> list[float]:
        return [number(entry.attrib[name]) for name in names]

    def listed(name: str) -> list[float]:
        return [number(value) for value in entry.attrib[name].replace(";", ",").split(",")]

    label, degrees = class_name(entry.get("label")), number(entry.get("rotation", 0))
    match entry.tag:
        case "box":
            return Drawn(label, drawing.rotated(corners(values("xtl", "ytl", "xbr", "ybr")), degrees))
        case "ellipse":
            return Drawn(label, drawing.rotated(drawing.ellipse(*values("cx", "cy", "rx", "ry")), degrees))
        case "polygon":
            return Drawn(label, corners(listed("points")))
        case "polyline":
            return Drawn(label, (), raster=drawing.line(corners(listed("points"))))
        case "points":
            return Drawn(label, (), raster=drawing.dots(corners(listed("points"))))
        case "mask":
            x, y, width, height = map(int, values("left", "top", "width", "height"))
            pixels, first_row = drawing.from_runs(list(map(int, listed("rle"))), width, height)
            return Drawn(label, (), raster=drawing.trimmed(pixels, x, y + first_row))
    raise ValueError(f"a {entry.tag} is not read; draw the defect as a box, a polygon or a mask")
