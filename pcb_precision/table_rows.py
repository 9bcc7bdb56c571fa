"""One table of predictions: read, checked, put in order and scored."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .classification import classification_scores
from .names import canonical_name
from .result_types import ClassScores
from .table import Column, Table, take_rows
from .table_class_scores import is_answer
from .table_headers import Wanted
from .tally import IGNORED_REFERENCE
from .vocabulary import MAX_CLASSES

ID_ROLES = ("crop_id", "id", "file")  # the first that a table has names its rows

_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,15})([.,]\d*)?(e[-+]?\d{1,2})?", re.ASCII)  # "0402" is a name
_OUR_CROP_ID = re.compile(r"(.+)_d\d+(?:_[a-z]\w*)?")  # its photo, its defect, and a move or a shift
_UNNAMED_ID = re.compile(r"^label_(\d+)$", re.IGNORECASE)  # what transformers calls a class that has no name
_NO_VALUE = {"", "-", "nan", "na", "n/a", "<na>", "null", "#n/a", "#div/0!", "#name?", "#ref!", "#value!"}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")

Metric = Callable[..., Any]  # `classification_scores`, or the `compute` of the `evaluate` module that wraps it


@contextmanager
def about(*paths: Path | str) -> Iterator[None]:
    """Name the files in any complaint about their content."""
    try:
        yield
    except ValueError as error:
        cause = str(error).replace("give labels=", "give --labels").replace("give threshold=", "give --threshold")
        raise ValueError(f"{' and '.join(map(str, paths))}: {cause}") from None


def read_predictions(path: Path, wanted: Wanted, id_names: Sequence[str]) -> Table:
    return as_predictions(read_rows(path, wanted), id_names)


def as_predictions(table: Table, id_names: Sequence[str]) -> Table:
    """Rows of text, with classes as canonical names or, where `id_names` does not name them, as ids."""
    table["label"] = _classes(table, "label", id_names)
    if IGNORED_REFERENCE in table["label"].values:
        table = take_rows(table, np.flatnonzero(~table["label"].equals(IGNORED_REFERENCE)))
    if "photo" in table:
        refuse_gaps(table, "photo", [""])
    elif "file" in table and len(table["file"].values) < len(table["file"]) and "" not in table["file"].values:
        table["photo"] = table["file"]  # several crops of one picture
    elif "crop_id" in table and all(map(_OUR_CROP_ID.fullmatch, table["crop_id"].values)):
        table["photo"] = table["crop_id"].map(lambda crop_id: _OUR_CROP_ID.sub(r"\1", crop_id))
    if "crop_id" in table:
        refuse_repeats(table, "crop_id")
    table = with_predicted_classes(table, id_names)
    _refuse_lookalikes([*table["label"].values, *table["prediction"].values])
    return table


def score_table(table: Table, labels: Sequence[Any] | None, metric: Metric = classification_scores) -> ClassScores:
    photos = table["photo"].codes if "photo" in table else None
    return metric(
        predictions=table["prediction"].tolist(), references=table["label"].tolist(), labels=labels, photos=photos
    )


def read_rows(path: Path, wanted: Wanted) -> Table:
    """As text."""
    from .table_formats import read_columns  # loads pyarrow

    return filled_rows(read_columns(path, wanted), wanted)


def filled_rows(table: Table, wanted: Wanted) -> Table:
    """Without empty rows and columns."""
    table = without_blank_rows(table, wanted)
    if not len(table["prediction"]):
        raise ValueError("it has no rows")
    names = {*wanted.classes, *map(canonical_name, table["label"].values if "label" in table else ())}
    if not any(map(_UNNAMED_ID.fullmatch, names)):
        table["prediction"] = table["prediction"].map(lambda text: _UNNAMED_ID.sub(r"\1", text))
    return {role: column for role, column in table.items() if role in wanted.required or column.values != [""]}


def without_blank_rows(table: Table, wanted: Wanted) -> Table:
    """Nor the headers of files that were joined end to end."""
    if not table:
        return table
    is_blank = np.logical_and.reduce([column.equals("") for column in table.values()]) | _repeats_header(table, wanted)
    return take_rows(table, np.flatnonzero(~is_blank)) if is_blank.any() else table


def with_predicted_classes(table: Table, id_names: Sequence[str]) -> Table:
    return table | {"prediction": _classes(table, "prediction", id_names)}


def in_order_of(table: Table, key: str, ids: Sequence[str], other: str) -> Table:
    """The rows whose `key` is each of `ids` in turn. `other` says whose ids those are."""
    refuse_repeats(table, key)
    row_of = dict(zip(table[key].tolist(), range(len(table[key])), strict=True))
    rows = [row_of.pop(name, -1) for name in ids]
    missing = [name for name, row in zip(ids, rows, strict=True) if row < 0]
    faults = [f"no row for {len(missing):,} of the {len(ids):,} crops of {other} ({some(missing)})"] if missing else []
    faults += [f"{len(row_of):,} ids that are not in {other} ({some(list(row_of))})"] if row_of else []
    if faults:
        raise ValueError("it has " + ", and ".join(faults))
    return take_rows(table, np.array(rows))


def is_key(role: str, *tables: Table) -> bool:
    """A file name that repeats is a photo's, not a crop's."""
    return all(role in table and (role != "file" or len(table[role].values) == len(table[role])) for table in tables)


def refuse_repeats(table: Table, key: str) -> None:
    refuse_gaps(table, key, [""])
    ids = table[key]
    if len(ids.values) < len(ids):
        repeated = [ids.values[code] for code in np.flatnonzero(np.bincount(ids.codes) > 1).tolist()]
        raise ValueError(f"it has repeated rows for {len(repeated):,} of its crops ({some(repeated)})")


def as_class(text: str, id_names: Sequence[str]) -> str | int | float:
    """A class name, a class id, or a float if the text is a fraction."""
    name = canonical_name(text)
    if name in id_names or not _NUMBER.fullmatch(name):
        return name
    number = float(name.replace(",", "."))
    if not number.is_integer():
        return number
    return (0 <= number < len(id_names) and id_names[int(number)]) or int(number)


def _classes(table: Table, role: str, id_names: Sequence[str]) -> Column:
    texts = table[role].values
    refuse_gaps(table, role, [text for text in texts if text.lower() in _NO_VALUE])
    for text in texts[:MAX_CLASSES]:
        if is_answer(text):
            raise ValueError(f"the {role} {text[:40]!r} is several values; give one class name or id in each row")
        if _CONTROL.search(text):
            raise ValueError(f"the {role} {text[:40]!r} has a line break or a control character in it")
        if isinstance(as_class(text, id_names), float):
            raise ValueError(f"the {role} {text!r} is a fraction; give a class name or a whole id")
    if len(texts) > MAX_CLASSES:
        raise ValueError(f"the {role} column has {len(texts):,} different values; the limit is {MAX_CLASSES:,} classes")
    ids = {as_class(text, ()) for text in texts if canonical_name(text) not in id_names}
    if id_names and len(id_names) in ids and 0 not in ids:
        raise ValueError(
            f"its {role} ids seem to count from 1, but ids 0 to {len(id_names) - 1} are {', '.join(id_names)}; "
            "give class names, or ids from 0"
        )
    if any(isinstance(found, int) and found >= 0 for found in ids) and any(map(_NUMBER.fullmatch, id_names)):
        raise ValueError(f"its {role}s could be ids or names, since the classes are {', '.join(id_names)}; give names")
    return table[role].map(lambda text: as_class(text, id_names))


def _refuse_lookalikes(classes: list[str | int]) -> None:
    """A slip of the keyboard would be a class of its own, and weigh as much in AP_c as any other."""
    first: dict[str, str] = {}
    for name in (name for name in classes if isinstance(name, str)):
        if (other := first.setdefault(unicodedata.normalize("NFKC", name).rstrip(".,;"), name)) != name:
            raise ValueError(f"{other!r} and {name!r} seem to be one class; spell them alike")


def _repeats_header(table: Table, wanted: Wanted) -> np.ndarray:
    """Whether each row holds the columns' names again."""
    repeats = np.ones(len(next(iter(table.values()))), bool)
    for role, column in sorted(table.items(), key=lambda item: len(item[1].values)):
        if repeats.any():
            repeats &= np.isin(column.codes, wanted.matches(column.values)[role])
    return repeats


def refuse_gaps(table: Table, role: str, blanks: list[str]) -> None:
    rows = np.flatnonzero(sum((table[role].equals(blank) for blank in blanks), 0)).tolist()
    if rows:
        cells = ", ".join(str(column[rows[0]]) for column in table.values() if column[rows[0]] != "")
        scores = "; with a column a class, each needs a number" if role == "prediction" else ""
        raise ValueError(
            f"the {role} is missing in {len(rows):,} of its rows, first in data row {rows[0] + 1} ({cells[:100]})"
            + scores
        )


def some(names: Sequence[object]) -> str:
    return ", ".join(map(repr, names[:3])) + (", ..." if len(names) > 3 else "")
