"""A source as a Pascal VOC folder, the way a labelling tool would leave it."""

from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, SubElement, tostring

from pcb_boards.records import Sample, Source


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
