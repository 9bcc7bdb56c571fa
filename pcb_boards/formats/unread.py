"""Files that may hold labels, in formats that no reader here takes."""

import re
from collections.abc import Collection
from contextlib import suppress

from pcb_boards.formats.label_maps import FILE_NAMES
from pcb_boards.limits import MAX_JSON_BYTES
from pcb_boards.paths import file_name, is_archive, stem, suffix_of, without_suffix
from pcb_boards.storage.files import StoredFile

_TEXT = ("xml", "json", "txt")
_TABLES = ("csv", "tsv", "jsonl", "ndjson", "parquet", "arrow", "xlsx", "xls", "ods", "geojson")
_ARRAYS = ("tfrecord", "tfrecords", "record", "mat", "npy", "npz", "pkl", "pickle", "db", "sqlite", "sqlite3", "hdict")
_LABEL_WORD = re.compile(r"label|annot|defect|bbox|boxes|mask|truth|(?<![a-z])(?:gt|ann|via)(?![a-z])", re.IGNORECASE)
_PROSE = re.compile(r"readme|licen[cs]e|copying|requirements|changelog|dataset_infos?", re.IGNORECASE)
_USUAL_EXPORT = "export the labels as COCO, Pascal VOC or YOLO"
_FORMATS = {
    r"_via_|region_shape_attributes|shape_attributes": f"VIA's format; {_USUAL_EXPORT}",
    r"classTitle|geometryType": f"Supervisely's format; {_USUAL_EXPORT}",
    r"dm_format_version|\"items\"[\s\S]*\"label_id\"": f"Datumaro's format; {_USUAL_EXPORT}",
    r"\"asset\"[\s\S]*\"regions\"|\"assets\"[\s\S]*\"boundingBox\"": "VoTT's format; export Pascal VOC",
    r"\"data_row\"|\"Labeled Data\"": f"Labelbox's format; {_USUAL_EXPORT}",
    r"darwin-json|\"slots\"": f"V7 Darwin's format; {_USUAL_EXPORT}",
    r"source-ref": f"SageMaker's format; {_USUAL_EXPORT}",
    r"EncodedPixels": "Kaggle's run-length format; save the masks as PNG, in a folder called masks",
    r"<outputs>|\"outputs\"[\s\S]*\"time_labeled\"": "Colabeler's format; export the labels as Pascal VOC",
    r"\.(?:jpg|png) \d+,\d+,\d+,\d+,\d+": f"Keras YOLO's format; {_USUAL_EXPORT}",
}


def may_hold_labels(file: StoredFile, image_stems: Collection[str]) -> bool:
    """A table or an array; or text that is named like labels, is named after a photo, or names one."""
    name, suffix = file_name(file.name), suffix_of(file.name)
    if suffix in (*_TABLES, *_ARRAYS, "manifest"):
        return True
    if is_archive(name):
        return bool(_LABEL_WORD.search(name))
    if suffix not in _TEXT or _PROSE.match(name) or name.lower() in FILE_NAMES:
        return False
    if _LABEL_WORD.search(file.name) or stem(without_suffix(name)).casefold() in image_stems:
        return True
    words = re.findall(r"[^\s\"'<>,;:|=/\\]+", _text(file))
    return any(stem(word).casefold() in image_stems and not word.isdigit() for word in words)


def advice(file: StoredFile) -> str:
    """What the file is, if we know, and what would work."""
    if is_archive(file.name):
        return "it is an archive; unpack it first"
    if suffix_of(file.name) in ("xlsx", "xls", "ods"):
        return "it is a spreadsheet; save it as CSV, with the columns filename, class, xmin, ymin, xmax and ymax"
    if "record" in suffix_of(file.name):
        return f"it is a TFRecord file; {_USUAL_EXPORT}"
    start = _text(file)[: 1 << 14]
    known = next((text for sign, text in _FORMATS.items() if re.search(sign, start)), None)
    if not known and suffix_of(file.name) in ("csv", "tsv"):
        return "a table of labels has the columns filename and class, and for boxes xmin, ymin, xmax and ymax"
    return f"it is in {known}" if known else f"its format is not known; {_USUAL_EXPORT}"


def _text(file: StoredFile) -> str:
    with suppress(ValueError, OSError):
        return file.read_bytes(MAX_JSON_BYTES).decode(errors="replace")
    return ""
