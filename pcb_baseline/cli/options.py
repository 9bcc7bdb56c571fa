"""Arguments that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

SOURCE_HELP = "A folder or zip of annotated boards, a built folder, a Hub dataset id, hripcb, deeppcb or synthetic."

Source = Annotated[str, typer.Argument(help=SOURCE_HELP)]
Config = Annotated[str, typer.Option(help="paper, or unseen-boards-0 to unseen-boards-4.")]
SplitSeed = Annotated[int, typer.Option(help="Draw another split. 0 is the frozen one.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Report = Annotated[Path | None, typer.Option(help="Write a self-contained HTML report to this file.")]

_SOURCE_OPTIONS: dict[str, tuple[Any, str]] = {
    "templates": (Path | None, "A folder of golden templates."),
    "board_pattern": (str | None, "A regular expression that finds the design in a file's path."),
    "photo_pattern": (str | None, "The same for the physical board, to keep its shots together."),
    "offsets": (bool | None, "Add a moved crop for each defect. On by default for HRIPCB."),
    "skip_bad": (bool, "Go on without files that cannot be read."),
}


def reads_a_source(command: Callable[..., None]) -> Callable[..., None]:
    """Spell out a command's `**source_options` for typer, which reads signatures."""
    signature = inspect.signature(command)
    *parameters, _ = signature.parameters.values()
    for name, (kind, text) in _SOURCE_OPTIONS.items():
        option = Annotated[kind, typer.Option(help=text, rich_help_panel="Your own boards")]  # type: ignore[valid-type]
        default = False if kind is bool else None
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=option))
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return command
