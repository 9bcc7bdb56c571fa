"""Pascal VOC: one XML file a photo."""

from xml.etree.ElementTree import Element

from pcb_boards.formats.annotation import Annotation, Drawn, class_name, corners
from pcb_boards.formats.parsing import number, picture_size
from pcb_boards.paths import posix, without_suffix

FORMAT = "Pascal VOC"
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def describes_photo(root: Element) -> bool:
    return root.tag == "annotation" or root.find("object/bndbox") is not None


def read(name: str, root: Element) -> Annotation:
    return Annotation(
        FORMAT,
        name,
        without_suffix(name),
        tuple(map(_shape, root.iter("object"))),
        picture_size(root.findtext("size/width"), root.findtext("size/height")),
        recorded=posix(root.findtext("filename") or ""),
    )


def _shape(entry: Element) -> Drawn:
    label = class_name(entry.findtext("name"))
    polygon = [number(corner.text) for corner in entry.iterfind("polygon//*") if corner.tag[0] in "xy"]
    sides = {side.tag: side.text or "" for box in entry.findall("bndbox")[:1] for side in box}
    if polygon and not sides:
        return Drawn(label, corners(polygon))
    if missing := [corner for corner in _CORNERS if corner not in sides]:
        raise ValueError(f"an object has no <bndbox> with <{missing[0]}>")
    return Drawn(label, corners(polygon), box=corners([number(sides[corner]) for corner in _CORNERS]))
