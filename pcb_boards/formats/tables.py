"""Tables: a row a box, or a row a photo with its objects, mask or class. The Hub's `metadata` files are such."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pcb_boards.formats import coco, drawing
from pcb_boards.formats.annotation import CROWD, Annotation, Drawn, class_name, corners, id_order, means_good
from pcb_boards.formats.parsing import FAULTS, explain, is_set, number, parse_json, picture_size
from pcb_boards.formats.table_files import PHOTO_COLUMNS, Cells, Row, column_name, first_of, spelled
from pcb_boards.formats.yolo_project import Names
from pcb_boards.paths import file_name, parent, posix, split_in_name, split_named
from pcb_boards.records import Outline
from pcb_boards.storage.files import StoredFile

FORMAT = "a table"
SPLIT_COLUMNS = ("split", "subset", "set", "phase")
MASK_COLUMNS = ("mask", "maskpath", "maskfilename", "maskfile", "maskname", "labelfilename", "annotationfilename")
CLASS_COLUMNS = (
    *("classname", "labelname", "categoryname", "defecttype", "defectclass", "class", "label", "category", "defect"),
    *("classes", "labels", "categories", "classid", "labelid", "categoryid", "categoryids", "choice", "name", "type"),
)
_BBOX_COLUMNS = ("bbox", "bboxes", "boxes")
_OBJECT_COLUMNS = ("objects", "annotations", "defects")
_PREDICTION_COLUMNS = ("prediction", "predicted", "confidence", "conf", "score")


def _by_corners(*values: float) -> Outline:
    return corners(list(values))


_BOX_COLUMNS: dict[tuple[str, ...], Callable[..., Outline]] = {
    **{
        tuple(names.split()): _by_corners
        for names in ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom", "xtl ytl xbr ybr")
    },
    **{
        (*start.split(), *size.split()): box
        for box, starts in (
            (drawing.centred_box, ("xcenter ycenter", "xcentre ycentre", "centerx centery", "cx cy", "xc yc")),
            (drawing.sized_box, ("xmin ymin", "left top", "bboxx bboxy", "x y")),
        )
        for start in starts
        for size in ("w h", "bboxwidth bboxheight", "bboxw bboxh", "boxwidth boxheight", "width height")
    },
}


class Table:
    """What the columns of one file mean."""

    def __init__(self, name: str, rows: Sequence[Row], names: Callable[[], Names | None]) -> None:
        """`names` gives the classes that numbers stand for. It is called only if there are such."""
        self._name, self._rows, self._names, self._order = name, rows, names, tuple[str, ...]()
        columns = {column for row in rows for column in row}
        self._photo, self._mask = first_of(PHOTO_COLUMNS, columns), first_of(MASK_COLUMNS, columns)
        self._split, self._objects = first_of(SPLIT_COLUMNS, columns), first_of(_OBJECT_COLUMNS, columns)
        self._bbox = first_of(_BBOX_COLUMNS, columns)
        self._box = next((names for names in _BOX_COLUMNS if columns.issuperset(names)), ())
        self._class = first_of(CLASS_COLUMNS if self._box or self._bbox else CLASS_COLUMNS[:-2], columns)
        self._is_one_hot = file_name(name).lower() == "_classes.csv"  # Roboflow's
        # A table with places that are not understood must not pass for one of whole pictures.
        self._is_unclear = not self._box and any(names[0] in columns for names in _BOX_COLUMNS)
        self._is_unclear |= any(
            "box" in column or column in ("points", "polygon", "encodedpixels") for column in columns
        )

    @property
    def holds_labels(self) -> bool:
        """A model's output does not."""
        if not self._photo or any(
            row.get(c) not in (None, "", "1", 1) for row in self._rows for c in _PREDICTION_COLUMNS
        ):
            return False
        locates = self._box or self._bbox or self._objects or self._mask
        return bool(locates or ((self._class or self._is_one_hot) and not self._is_unclear))

    def annotations(self, find_mask: Callable[[str], StoredFile]) -> Iterator[Annotation]:
        photos: dict[object, list[Row]] = defaultdict(list)
        for row in self._rows:
            photos[row.get(self._photo)].append(row)
        for photo, rows in photos.items():
            split = split_named(str(rows[0].get(self._split)).strip()) or split_in_name(self._name)
            if isinstance(photo, StoredFile):
                blank = Annotation(FORMAT, self._name, "", recorded=file_name(photo.name), embedded=photo, split=split)
            else:
                path = posix(str(photo))
                blank = Annotation(FORMAT, self._name, parent(self._name) + path, recorded=path, split=split)
            try:
                if photo in (None, ""):
                    raise ValueError("a row names no photo")
                yield replace(self._filled(blank, rows, find_mask), label_order=self._order)
            except FAULTS as error:
                yield replace(blank, problem=f"{blank.recorded}: {explain(error)}")

    def _filled(self, blank: Annotation, rows: list[Row], find_mask: Callable[[str], StoredFile]) -> Annotation:
        first = rows[0]
        size = picture_size(first.get("imagewidth"), first.get("imageheight"))
        size = size or (None if "width" in self._box else picture_size(first.get("width"), first.get("height")))
        if self._box:
            shapes = tuple(shape for row in rows for shape in self._boxed(row))
            # In fractions, `x` is as often a box's centre as its left side.
            in_fractions = "x" not in self._box and _are_fractions(shapes)
            return replace(blank, shapes=shapes, size=None if in_fractions else size, fractions=in_fractions)
        if self._objects or self._bbox:
            shapes = tuple(self._object(entry) for row in rows for entry in self._entries(row))
            return replace(blank, shapes=shapes, size=size, sized_boxes=True)
        tags = tuple(dict.fromkeys(tag for row in rows for tag in self._tags(row)))
        if len(masks := {row.get(self._mask) for row in rows} - {None, ""}) > 1:
            raise ValueError("it has several masks")
        if mask := next(iter(masks), None):
            return replace(blank, tags=tags, mask=mask if isinstance(mask, StoredFile) else find_mask(posix(mask)))
        return replace(blank, tags=tags, unlabelled="" if tags else "its row gives no class")

    def _boxed(self, row: Row) -> Iterator[Drawn]:
        """A row with no box, and no class but `good`, stands for a good board."""
        cells, label = [row.get(column) for column in self._box], row.get(self._class)
        if all(cell in (None, "") or not number(cell) for cell in cells) and (not label or means_good(str(label))):
            return
        if turn := next((column for column in ("angle", "rotation", "theta") if number(row.get(column) or 0)), None):
            raise ValueError(f"its {turn} could be measured in several ways; export the turned boxes as COCO polygons")
        ignored = CROWD if is_set(row.get("iscrowd")) or is_set(row.get("isgroupof")) else ""
        box = _BOX_COLUMNS[self._box](*map(number, cells))
        yield Drawn(self._label(label) if self._class else "defect", box, ignored=ignored)

    def _entries(self, row: Row) -> list[Row]:
        """The Hub holds a photo's objects as a list of records, or as a record of lists."""
        found = (_parsed(row.get(self._objects)) if self._objects else row) or []
        if isinstance(found, list):
            return list(map(spelled, found))
        found = spelled(found)
        boxes = _parsed(found[first_of(_BBOX_COLUMNS, found) or "bbox"]) or []
        if boxes and not isinstance(boxes[0], list | tuple):
            return [found | {"bbox": boxes}]
        lists = {key: value for key, cell in found.items() if isinstance(value := _parsed(cell), list)}
        if len(lists.get(first_of(CLASS_COLUMNS, lists), boxes)) != len(boxes):
            raise ValueError("its boxes and its classes differ in number")
        lists = {key: values for key, values in lists.items() if len(values) == len(boxes)}
        return [
            found | {key: values[at] for key, values in lists.items()} | {"bbox": box} for at, box in enumerate(boxes)
        ]

    def _object(self, entry: Row) -> Drawn:
        column = first_of(CLASS_COLUMNS, entry)
        return coco.read_object(self._label(entry[column]) if column else "defect", entry)

    def _tags(self, row: Row) -> list[str]:
        if self._is_one_hot and isinstance(row, Cells):
            return [class_name(name) for name in row.header if is_set(row[column_name(name)])]
        cell = _parsed(row.get(self._class))
        # VisA lists the classes of a mask in one cell.
        values = cell if isinstance(cell, list) else cell.split(",") if self._mask and isinstance(cell, str) else [cell]
        if any(isinstance(value, dict) for value in values):
            raise ValueError("its classes come with shapes, as in Label Studio's CSV; export JSON instead")
        return [self._label(value) for value in values if value not in (None, "", -1, "-1")]

    def _label(self, value: Any) -> str:
        text = str(value).strip().removesuffix(".0")
        if not text.isdecimal():
            return class_name(value)
        if not (names := self._names()):
            return f"class_{text}"
        if int(text) not in names and text not in names.values():
            raise ValueError(f"class {text} has no name; the names are for {min(names)} to {max(names)}")
        self._order = self._order or id_order(names)
        return names.get(int(text), text)


def _parsed(cell: Any) -> Any:
    """A list or a record, which a CSV file holds as JSON or as pandas prints it."""
    if not isinstance(cell, str) or not cell.startswith(("[", "{")):
        return cell
    try:
        return parse_json(cell)
    except ValueError:
        return ast.literal_eval(cell)


def _are_fractions(shapes: Sequence[Drawn]) -> bool:
    values = [value for shape in shapes for point in shape.points for value in point]
    return any(value % 1 for value in values) and max(values) < 1.5
