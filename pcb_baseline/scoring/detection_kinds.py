"""Whether a file holds detections, and in which form, from the names near its start."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from pcb_baseline.scoring.headers import USUAL_NAMES, Wanted
from pcb_precision.box_checks import CENTRES, COCO, CORNERS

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
_BETWEEN_NAMES = re.compile(r"[,;\t|\r\n:{}\[\]]")
_JSON_KEY = re.compile(r'"(\w+)"\s*:')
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
    names = _parquet_names(path) if start.startswith(b"PAR1") else list(set(_BETWEEN_NAMES.split(text)))
    of_crops, of_boxes = (_roles(wanted.matches, names) for wanted in (Wanted((), named), box_columns(named)))
    if "crop_id" in of_crops or {"label", "prediction"} <= of_crops:
        return None
    if text.startswith(("[", "{")) and not _JSON_LINES.search(text):
        keys = set(_JSON_KEY.findall(text))
        if "defects" in keys:
            return "inspection"
        is_set = keys & {"annotations", "categories"} or {"images", "file_name"} <= keys
        if is_set or (text[0] == "[" and keys >= {"image_id", "category_id", "bbox"}) or "".join(text.split()) == "[]":
            return "coco"
    names_crops = "id" in of_crops and not of_boxes & {"photo", "image_id"}
    is_classifier = names_crops or ("prediction" in of_crops and "confidence" not in of_boxes)
    return "table" if layout_of(of_boxes) and not is_classifier else None


def box_columns(named: dict[str, str]) -> Wanted:
    return Wanted((), named, names=BOX_NAMES)


def _roles(matches: Callable[[list[str]], dict[str, list[int]]], names: list[str]) -> set[str]:
    return {role for role, places in matches(names).items() if places}


def _parquet_names(path: Path) -> list[str]:
    import pyarrow.parquet

    try:
        return pyarrow.parquet.read_schema(path).names
    except (pyarrow.ArrowException, OSError):
        return []  # the reader says what is wrong with it
