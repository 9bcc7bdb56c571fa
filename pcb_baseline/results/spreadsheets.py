"""CSV files that a spreadsheet can open without running anything, and that never replace a person's edits."""

import csv
import hashlib
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pcb_boards.storage.outputs import check_file, write_file
from pcb_precision.table import FORMULA

_is_formula = re.compile(FORMULA).match


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write the file whole or not at all. It replaces only what `check_csv` accepts."""
    data = _encoded(map(_as_text, row) for row in (header, *rows))
    check_csv(path, header)
    with suppress(OSError):  # without a record, the file is only never replaced
        record = _record(data)
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()
    write_file(path, data, mark=b"")


def check_csv(path: str | Path, header: Sequence[str]) -> None:
    """Refuse `path` unless it is absent, empty, or an untouched earlier CSV of ours with this header."""
    check_file(path, _encoded([[_as_text(header[0])]]).rstrip())
    file = Path(path).expanduser()
    if not file.exists() or not (data := file.read_bytes()):
        return
    if not _record(data).exists():
        raise ValueError(
            f"{path} exists, and pcb-defects did not write it here or it was changed since; "
            "move it or name another file"
        )
    if not data.startswith(_encoded([map(_as_text, header)])):
        raise ValueError(f"{path} exists and has other columns; move it or name another file")


def _record(data: bytes) -> Path:
    """Exists if we wrote these bytes. A CSV has no place for its own digest, so this lies in the cache."""
    from pcb_boards.storage.cache import cache_folder

    return cache_folder() / "csv" / hashlib.sha256(data).hexdigest()[:32]


def _encoded(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _is_formula(cell) else cell
