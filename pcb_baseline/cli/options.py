"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

SOURCE_HELP = "A folder or zip of annotated boards, a built folder, a Hub dataset id, hripcb, deeppcb or synthetic."
_OWN_BOARDS = "Your own boards"

Source = Annotated[str, typer.Argument(help=SOURCE_HELP)]
Config = Annotated[str, typer.Option(help="paper, or unseen-boards-0 to unseen-boards-4.")]
SplitSeed = Annotated[int, typer.Option(help="Draw another split. 0 is the frozen one.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Report = Annotated[Path | None, typer.Option(help="Write a self-contained HTML report to this file.")]

Templates = Annotated[Path | None, typer.Option(help="A folder of golden templates.", rich_help_panel=_OWN_BOARDS)]
BoardPattern = Annotated[
    str | None,
    typer.Option(help="A regular expression that finds the design in a file's path.", rich_help_panel=_OWN_BOARDS),
]
PhotoPattern = Annotated[
    str | None,
    typer.Option(help="The same for the physical board, to keep its shots together.", rich_help_panel=_OWN_BOARDS),
]
Offsets = Annotated[
    bool | None,
    typer.Option(help="Add a moved crop for each defect. On by default for HRIPCB.", rich_help_panel=_OWN_BOARDS),
]
SkipBad = Annotated[
    bool, typer.Option("--skip-bad", help="Go on without files that cannot be read.", rich_help_panel=_OWN_BOARDS)
]
