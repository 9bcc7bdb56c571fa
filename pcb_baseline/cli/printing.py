"""What commands print: one JSON document, or text for a person."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from typing import Any


def print_result[Result](task: Callable[[], Result], as_json: bool, show: Callable[[Result], None]) -> Result:
    """Run a command's one task, and print what it returns."""
    with redirect_stdout(sys.stderr):  # whatever libraries print must not get into the JSON
        result = task()
    if as_json:
        from pcb_baseline.results import storing  # it brings numpy, which --help need not wait for

        print(storing.as_json(result))
    else:
        show(result)
    return result


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Plain columns, which stay fast with a row for each of many thousand files."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    layout = "   ".join([f"{{:<{first}}}", *(f"{{:>{width}}}" for width in others)])
    title, *body = (layout.format(*line) for line in lines)
    print("\n".join([title, "-" * len(title), *body]))


def printable(cell: Any) -> str:
    """A name must not be able to steer the terminal."""
    text = "-" if cell is None else str(cell)
    return text if text.isprintable() else repr(text)[1:-1]
