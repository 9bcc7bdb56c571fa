"""YOLO: one text file a photo, in fractions of its size, with the class names in a file of their own."""

import re

from pcb_boards.formats.annotation import Annotation, Drawn, corners, id_order
from pcb_boards.formats.drawing import centred_box
from pcb_boards.formats.parsing import located, numbers, read_lines
from pcb_boards.formats.yolo_project import Names, Project
from pcb_boards.paths import folder_words, stem, without_suffix
from pcb_boards.storage.files import StoredFile

FORMAT = "YOLO"
_DOTA = re.compile(r"(?:-?[\d.]+ +){8}[^\W\d]\S* +[012]|imagesource:.*")
_MOST_OVERHANG = 0.5  # of the photo's size; further out, the numbers are not fractions at all


def is_label_file(file: StoredFile, image_stems: set[str]) -> bool:
    """A text file that is named after a photo, or that looks like labels whose photo is missing."""
    return stem(without_suffix(file.name)).casefold() in image_stems or looks_like_labels(file)


def looks_like_labels(file: StoredFile) -> bool:
    try:
        lines = read_lines(file)
        return len(numbers(lines[0][1])) >= 5 if lines else "labels" in folder_words(file.name)
    except ValueError, OSError:
        return False


def read(file: StoredFile, project: Project) -> Annotation:
    names, shapes = project.names_for(file.name) or {}, []
    for row, line in read_lines(file):
        if _DOTA.fullmatch(line.strip()):
            raise ValueError("it is in DOTA's format, which is not read; export the labels as YOLO's oriented boxes")
        with located(f"line {row}"):
            shapes.append(_shape(numbers(line), names, project.keypoint_values))
    target = without_suffix(file.name)
    return Annotation(FORMAT, file.name, target, tuple(shapes), fractions=True, label_order=id_order(names))


def _shape(row: list[float], names: Names, keypoint_values: int) -> Drawn:
    index, *values = row
    if len(values) < 4 or index < 0 or not index.is_integer():
        raise ValueError("expected a class number, then x, y, width and height, or a polygon's corners")
    if names and index not in names:
        raise ValueError(f"class {index:.0f} has no name; the names are for {min(names)} to {max(names)}")
    if keypoint_values and len(values) > 4:
        if len(values) - 4 - keypoint_values not in (0, 1):
            raise ValueError(f"expected a box and the {keypoint_values} values of kpt_shape")
        values = values[:4]
    if len(values) % 2 and not 0 <= values.pop() <= 1:
        raise ValueError(
            "the odd last value is no model's confidence; an angle is not read, and keypoints need kpt_shape"
        )
    if any(abs(value - 0.5) > 0.5 + _MOST_OVERHANG for value in values):
        raise ValueError("the coordinates are not fractions of the photo's size, from 0 to 1")
    label = names[int(index)] if names else f"class_{index:.0f}"
    return Drawn(label, corners(values) if len(values) > 4 else centred_box(*values))
