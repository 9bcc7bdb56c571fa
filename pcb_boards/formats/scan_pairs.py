"""DeepPCB: `X_test.jpg`, its template `X_temp.jpg`, and `X.txt` with lines of `x0 y0 x1 y1 class`."""

from pcb_boards.catalog.deeppcb import ENTRY, FORMAT, SCAN
from pcb_boards.formats.annotation import Annotation, Drawn, corners
from pcb_boards.formats.parsing import located, numbers, read_lines
from pcb_boards.paths import file_name, parent, without_suffix
from pcb_boards.storage.files import StoredFile

_CLASSES = dict(enumerate(ENTRY.classes, 1))


def is_label_file(name: str, image_stems: set[str]) -> bool:
    scan = without_suffix(file_name(name)).casefold()
    in_its_folder = parent(name).endswith("_not/") and scan.isdigit()
    return scan not in image_stems and (in_its_folder or scan + SCAN in image_stems)


def target(name: str) -> str:
    return without_suffix(name) + SCAN


def read(file: StoredFile) -> Annotation:
    shapes = []
    for row, line in read_lines(file):
        with located(f"line {row}"):
            *box, kind = numbers(line)
            if len(box) != 4 or kind not in _CLASSES:
                raise ValueError("expected x0 y0 x1 y1 and a class from 1 to 6")
            shapes.append(Drawn(_CLASSES[int(kind)], corners(box)))
    return Annotation(FORMAT, file.name, target(file.name), tuple(shapes), label_order=("", *ENTRY.classes))
