"""Pascal VOC: one XML file a photo."""

from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, SubElement, tostring

from pcb_boards.formats.annotation import Annotation, Drawn, class_name, corners
from pcb_boards.formats.parsing import number, picture_size
from pcb_boards.paths import posix, without_suffix
from pcb_boards.records import Sample, Source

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
