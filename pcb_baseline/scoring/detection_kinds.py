"""Whether a file holds detections, and in which form, from the names near its start."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Literal

from pcb_precision.box_checks import CENTRES, COCO, CORNERS
from pcb_precision.table_headers import HEADER_WITHIN_ROWS, SEPARATORS, USUAL_NAMES, Wanted, likeness
from pcb_precision.table_rows import about
from pcb_precision.whole_files import read_limited

Kind = Literal["coco", "yolo", "inspection", "table"]

# Of each role's names, and of the layouts, the first that a table has is taken.
BOX_NAMES = {
    "photo": "file_name image_path img_path filepath path image_name image img file photo stem",
    "image_id": "image_id",
    "prediction": f"{USUAL_NAMES['prediction']} class_name category_name label class category name class_id cls",
    "category_id": "category_id",
    "confidence": "score confidence conf probability prob",
    "status": "status",
    "cx": "cx x_center center_x x_centre centre_x xc",
    "cy": "cy y_center center_y y_centre centre_y yc",
    "w": "box_width bbox_width bbox_w w width",
    "h": "box_height bbox_height bbox_h h height",
    "x": "bbox_x x",
    "y": "bbox_y y",
    "xmin": "xmin left",
    "ymin": "ymin top",
    "xmax": "xmax right",
    "ymax": "ymax bottom",
    **{name: name for name in ("x0", "y0", "x1", "y1", "x2", "y2", "bbox", "box")},
}
_LAYOUTS: dict[tuple[str, ...], str] = {
    ("x0", "y0", "x1", "y1"): CORNERS,
    ("x1", "y1", "x2", "y2"): CORNERS,
    ("xmin", "ymin", "xmax", "ymax"): CORNERS,
    ("bbox",): COCO,
    ("box",): CORNERS,
    ("cx", "cy", "w", "h"): CENTRES,
    **{(f"x{end}", f"y{end}", "w", "h"): COCO for end in ("min", "", "0", "1")},
}
_NAMES_WITHIN = 1 << 14  # bytes
_MOST_COLUMNS = 200
_SEPARATOR = re.compile(f"[{SEPARATORS}]")
_JSON_KEY = re.compile(r'"([\w -]+)"\s*:')
_JSON_COLUMN_KEY = re.compile(rb'"([A-Za-z][\w -]{0,40})"\s*:\s*[\[{]')
_JSON_COLUMNS = re.compile(r'"columns"\s*:\s*\[([^]]*)')
_JSON_LINES = re.compile(r"\}\s*\n\s*\{")


def layout_of(roles: Iterable[str]) -> tuple[tuple[str, ...], str] | None:
    """The roles that hold the box, and its form."""
    present = set(roles)
    return next(((layout, form) for layout, form in _LAYOUTS.items() if present.issuperset(layout)), None)


def detection_kind(path: Path, named: dict[str, str]) -> Kind | None:
    """None for a classifier's predictions. `named` are the user's names for columns."""
    if path.is_dir():
        return "inspection" if (path / "results.json").is_file() else "yolo"
    if not path.is_file() or "crop_id" in named or "label" in named:  # a pipe can be read only once
        return None
    with path.open("rb") as file:
        start = file.read(_NAMES_WITHIN)
    text = start.decode("utf-8-sig", "replace").strip()
    is_json, wanted = text.startswith(("[", "{")), (Wanted((), named), box_columns(named))
    if start.startswith(b"PAR1"):
        names = _parquet_names(path)
    elif is_json:
        names = _json_names(path, text)
    else:
        lines = [_SEPARATOR.split(line) for line in text.splitlines()[:HEADER_WITHIN_ROWS]]
        names = max(lines, key=lambda cells: likeness(cells, wanted[1]), default=[])
    of_crops, of_boxes = ({role for role, places in each.matches(names).items() if places} for each in wanted)
    if "crop_id" in of_crops or {"label", "prediction"} <= of_crops:
        return None
    if is_json and "prediction" not in of_crops and not _JSON_LINES.search(text):
        if "defects" in names:
            return "inspection"
        is_list = text[0] == "[" and {"image_id", "category_id", "bbox"}.issubset(names)
        if is_list or "annotations" in names or "".join(text.split()) == "[]":
            return "coco"
    names_crops = "id" in of_crops and not of_boxes & {"photo", "image_id"}
    is_classifier = names_crops or ("prediction" in of_crops and "confidence" not in of_boxes)
    return "table" if layout_of(of_boxes) and not is_classifier else None


def box_columns(named: dict[str, str]) -> Wanted:
    return Wanted((), named, names=BOX_NAMES)


def _json_names(path: Path, start: str) -> list[str]:
    """The keys near the start, pandas' list of columns, and the keys of columns, which may lie far apart."""
    names = _JSON_KEY.findall(start) + "".join(_JSON_COLUMNS.findall(start)).split(",")
    if start[0] == "{" and not _JSON_LINES.search(start):
        with about(path):
            keys = islice(_JSON_COLUMN_KEY.finditer(read_limited(path)), _MOST_COLUMNS)
        names += [key[1].decode() for key in keys]
    return names


def _parquet_names(path: Path) -> list[str]:
    import pyarrow.parquet

    try:
        return pyarrow.parquet.read_schema(path).names
    except pyarrow.ArrowException, OSError:
        return []  # the reader says what is wrong with it
