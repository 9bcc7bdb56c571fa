"""What commands print: one JSON document, or text for a person."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from typing import Any, TypeVar

Result = TypeVar("Result")


def run(job: Callable[[], Result], show: Callable[[Result], None], as_json: bool) -> Result:
    """Run a command's one function and print its result. Whatever libraries print meanwhile goes to stderr."""
    with redirect_stdout(sys.stderr):
        result = job()
    if as_json:
        print(json.dumps(result, indent=2, allow_nan=False))
    else:
        show(result)
    return result


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for index, title in enumerate(header):
        table.add_column(Text(title), justify="right" if index else "left", overflow="fold")
    for row in rows:
        # Text() keeps a name such as "[red]" from being read as markup.
        table.add_row(*(Text("-" if cell is None else str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
