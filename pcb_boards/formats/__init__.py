"""One reader a format. What a file is follows from its suffix and its content, never from a flag."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from pcb_boards.formats import coco, labelme, scan_pairs, voc, yolo
from pcb_boards.formats.annotation import Annotation
from pcb_boards.formats.parsing import FAULTS, explain, read_json, read_xml
from pcb_boards.paths import is_image, stem, without_suffix
from pcb_boards.storage.files import StoredFile

# Where one photo is described in several formats, the first of these counts.
PREFERENCE = (voc.FORMAT, scan_pairs.FORMAT, labelme.FORMAT, coco.FORMAT, yolo.FORMAT)


def read_annotations(files: Sequence[StoredFile], project: yolo.Project) -> list[Annotation]:
    """Every annotation among the files. One that cannot be read is returned too, with its `problem`."""
    image_stems = {stem(file.name).casefold() for file in files if is_image(file.name)}
    annotations = []
    for file in files:
        suffix, target = file.name.rpartition(".")[2].lower(), without_suffix(file.name)
        if suffix == "xml":
            annotations += _attempt(_read_xml, file, voc.FORMAT, target)
        elif suffix == "json":
            annotations += _attempt(_read_json, file, labelme.FORMAT, target)
        elif suffix == "txt" and scan_pairs.is_label_file(file.name, image_stems):
            annotations += _attempt(scan_pairs.read, file, scan_pairs.FORMAT, scan_pairs.target(file.name))
        elif suffix == "txt" and yolo.is_label_file(file, image_stems):
            annotations += _attempt(partial(yolo.read, names=project.names_for(file.name)), file, yolo.FORMAT, target)
    return annotations


def _attempt(
    read: Callable[[StoredFile], Annotation | Iterable[Annotation]], file: StoredFile, format: str, target: str
) -> list[Annotation]:
    try:
        found = read(file)
        return [found] if isinstance(found, Annotation) else list(found)
    except FAULTS as error:
        return [Annotation(format, file.name, target, problem=explain(error))]


def _read_xml(file: StoredFile) -> Annotation | Iterable[Annotation]:
    root = read_xml(file)
    return voc.read(file.name, root) if voc.describes_photo(root) else ()


def _read_json(file: StoredFile) -> Annotation | Iterable[Annotation]:
    document = read_json(file)
    if coco.describes_photos(document):
        return coco.read(file.name, document)
    return labelme.read(file, document) if labelme.describes_photo(document) else ()
