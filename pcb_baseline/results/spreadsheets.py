"""CSV files that a spreadsheet can open without running anything."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pcb_boards.storage.outputs import write_file

# Text that a spreadsheet would run is written behind an apostrophe. Text that already has apostrophes there gets one
# more, so that a reader can always take exactly one off.
FORMULA = "'*\\s*[-=+@\uff0d\uff1d\uff0b\uff20]"
_is_formula = re.compile(FORMULA).match


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write the file whole or not at all. It replaces only a file with the same header."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_as_text, header))
    mark = text.getvalue().rstrip().encode()
    writer.writerows(map(_as_text, row) for row in rows)
    write_file(Path(path), text.getvalue().encode(), mark=mark)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _is_formula(cell) else cell
