"""The Hub's Parquet files, whose rows hold the pictures themselves."""

import json
from collections.abc import Iterator
from typing import Any

from pcb_boards.formats.annotation import class_name
from pcb_boards.formats.table_files import PHOTO_COLUMNS, Row, first_of, spelled
from pcb_boards.formats.tables import CLASS_COLUMNS, MASK_COLUMNS
from pcb_boards.formats.yolo_project import Names
from pcb_boards.paths import file_name, is_image, posix, without_suffix
from pcb_boards.storage.cache import kept_copy
from pcb_boards.storage.files import StoredFile

_ROWS_AT_ONCE = 16
_MASKS = (*MASK_COLUMNS, "label", "annotation", "segmentation", "groundtruth", "gt")


def read_rows(file: StoredFile) -> tuple[list[Row], Names]:
    """The rows, and the names of their `ClassLabel`.

    Each picture is copied into the cache, since Parquet can only be read a hundred pictures at a time.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(pa.BufferReader(file.read_bytes()) if file.member else file.path) as table:
            info = json.loads((table.schema_arrow.metadata or {}).get(b"huggingface", "{}")).get("info", {})
            rows = (spelled(row) for batch in table.iter_batches(_ROWS_AT_ONCE) for row in batch.to_pylist())
            return list(_with_files(without_suffix(file.name), rows)), _class_names(info.get("features", {}))
    except pa.ArrowException as error:
        raise ValueError(f"not a whole Parquet file: {error}") from error


def _with_files(folder: str, rows: Iterator[Row]) -> Iterator[Row]:
    taken = set()
    for position, row in enumerate(rows):
        pictures = {
            key: cell for key, cell in row.items() if isinstance(cell, dict) and cell.keys() == {"bytes", "path"}
        }
        if not pictures:
            yield row
            continue
        photo = first_of(PHOTO_COLUMNS, pictures) or next(iter(pictures))
        stated = (pictures[photo]["path"], *map(row.get, PHOTO_COLUMNS))
        name = next((file_name(posix(each)) for each in stated if isinstance(each, str) and is_image(each)), "")
        if not name or name in taken:
            name = f"{file_name(folder)}-{position:06}-{name}" if name else f"{file_name(folder)}-{position:06}.png"
        taken.add(name)
        plain = {key: cell for key, cell in row.items() if key not in (*pictures, *PHOTO_COLUMNS, *MASK_COLUMNS)}
        plain["image"] = _file(f"{folder}/{name}", pictures.pop(photo))
        if mask := first_of(_MASKS, pictures):
            plain["mask"] = _file(f"{folder}/masks/{name}", pictures[mask])
        yield plain


def _file(name: str, picture: dict[str, Any]) -> StoredFile | str:
    return StoredFile(name, str(kept_copy(picture["bytes"]))) if picture["bytes"] else picture["path"]


def _class_names(features: dict[str, Any]) -> Names:
    """Those of the objects, if there are such; else those of the whole picture."""

    def found_in(feature: Any, column: str, depth: int) -> Iterator[tuple[int, int, list[str]]]:
        if isinstance(feature, list):
            feature = {"feature": feature[0]}
        if not isinstance(feature, dict):
            return
        if feature.get("_type") == "ClassLabel" and column in CLASS_COLUMNS:
            yield -depth, CLASS_COLUMNS.index(column), feature["names"]
        for key, inner in spelled(feature).items():
            yield from found_in(inner, column if key == "feature" else key, depth + 1)

    *_, names = min(found_in(features, "", 0), default=(0, 0, []))
    return dict(enumerate(map(class_name, names)))
