"""Detections from a table with one row a box."""

import re
from pathlib import Path

import numpy as np

from pcb_baseline.scoring.detection_kinds import box_columns, layout_of
from pcb_baseline.scoring.detections import Detections
from pcb_precision.box_checks import CENTRES, CORNERS
from pcb_precision.box_inputs import corners_of
from pcb_precision.table import Column, Table, take_rows
from pcb_precision.table_class_scores import as_number
from pcb_precision.table_rows import refuse_gaps, without_blank_rows

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_BARE_NUMBER = re.compile(rf"(?<![\w.]){_NUMBER}")  # not the 32 of np.float32(1.5)
_NAMED_NUMBER = re.compile(rf"""(\w+)["']\s*:\s*(?:[\w.]+\()?({_NUMBER})""")


def read_box_table(path: Path, named: dict[str, str]) -> Detections:
    from pcb_precision.table_formats import read_columns  # loads pyarrow

    wanted = box_columns(named)
    table = without_blank_rows(read_columns(path, wanted), wanted)
    photo_role = _first_of(table, ("photo", "image_id"), "photo column; name it with --photo-column")
    class_role = _first_of(table, ("prediction", "category_id"), "class column; name it with --prediction-column")
    _first_of(table, ("confidence",), "confidence column, and mAP ranks the boxes by their confidence")
    if not (found := layout_of(table)):
        raise ValueError("it has no columns for the boxes, such as x0, y0, x1 and y1")
    layout, form = found
    refuse_gaps(table, photo_role, [""])
    photos = table[photo_role].map(lambda name: int(name) if photo_role == "image_id" and name.isdecimal() else name)
    failed = table["status"].equals("error") if "status" in table else np.zeros(len(photos), bool)
    # A photo with no detections may have a row with nothing but its name.
    rows = np.flatnonzero(~np.logical_and.reduce([table[role].equals("") for role in (*layout, "confidence")]))
    needed = {role: table[role] for role in (photo_role, "confidence", *layout)} | {"class": table[class_role]}
    table = take_rows(needed, rows)
    refuse_gaps(table, "class", [""])
    if len(layout) == 1:
        cells = table[layout[0]]
        form = CORNERS if any(map(_NAMED_NUMBER.search, cells.values[:1])) else form
        boxes = np.array(list(map(_box_in_cell, cells.values)), float).reshape(-1, 4)[cells.codes]
    else:
        boxes = np.column_stack([_numbers(table[role], role) for role in layout])
    return Detections(
        photos.values,
        photos.codes[rows],
        table["class"],
        boxes,
        _numbers(table["confidence"], "confidence"),
        form,
        in_fractions=form == CENTRES and not (np.abs(boxes) > 2).any(),
        first_id=int(class_role == "category_id"),
        not_inspected=len(np.unique(photos.codes[failed])),
    )


def _first_of(table: Table, roles: tuple[str, ...], missing: str) -> str:
    if role := next((role for role in roles if role in table), None):
        return role
    raise ValueError(f"it has no {missing}")


def _numbers(column: Column, role: str) -> np.ndarray:
    numbers = np.array(list(map(as_number, column.values)), float)
    if (bad := np.flatnonzero(~np.isfinite(numbers))).size:
        raise ValueError(f"a box has the {role} {column.values[bad[0]][:40]!r}, which is no number")
    return numbers[column.codes]


def _box_in_cell(text: str) -> list[float]:
    """A list in any spelling, or an object that names its edges."""
    try:
        numbers = corners_of(dict(_NAMED_NUMBER.findall(text)) or _BARE_NUMBER.findall(text))
    except KeyError:
        numbers = []
    if len(numbers) != 4:
        raise ValueError(f"the box {text[:60]!r} is neither four numbers nor xmin, ymin, xmax and ymax")
    return list(map(float, numbers))
