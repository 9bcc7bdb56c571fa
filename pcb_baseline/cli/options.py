"""Arguments that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from pcb_baseline.classifier.settings import Settings
from pcb_boards.records import SourceOptions

SOURCE_HELP = "A folder or zip of annotated boards, a built folder, a Hub dataset id, hripcb, deeppcb or synthetic."
_SPLIT_SEED_HELP = "Draw another split. 0 is the frozen one."
_DEVICE_HELP = "auto, cpu, cuda, cuda:N or mps."

Source = Annotated[str, typer.Argument(help=SOURCE_HELP)]
Config = Annotated[str, typer.Option(help="paper, or unseen-boards-0 to unseen-boards-4.")]
SplitSeed = Annotated[int, typer.Option(help=_SPLIT_SEED_HELP)]
Device = Annotated[str, typer.Option(help=_DEVICE_HELP)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Report = Annotated[Path | None, typer.Option(help="Write a self-contained HTML report to this file.")]

OptionTable = dict[str, tuple[Any, str]]  # a field's name, its type on the command line and its help

_SOURCE_OPTIONS: OptionTable = {
    "templates": (Path | None, "A folder of golden templates."),
    "board_pattern": (str | None, "A regular expression that finds the design in a file's path."),
    "photo_pattern": (str | None, "The same for the physical board, to keep its shots together."),
    "offsets": (bool | None, "Add a moved crop for each defect. On by default for HRIPCB."),
    "skip_bad": (bool, "Go on without files that cannot be read."),
}
_SETTINGS: OptionTable = {
    "config": (str, "paper or unseen-boards-K. benchmark also takes unseen-boards, for all folds."),
    "seed": (int, "Changes training only, never the split."),
    "split_seed": (int, _SPLIT_SEED_HELP),
    "model": (
        str | None,
        "default (small, pretrained), scratch (no download; the default for synthetic boards), or any image "
        "classifier, local or on the Hub.",
    ),
    "epochs": (int | None, "Passes over the training defects. The default fits the source."),
    "shots": (int | None, "Train on this many defects of each class, always the same ones."),
    "image_size": (int | None, "Resize the 64x64 crops to this for the network."),
    "inspector": (bool, "Also train inspect's refiner, if the source has templates."),
    "device": (str, _DEVICE_HELP),
}


def reads_a_source[Command: Callable[..., None]](command: Command) -> Command:
    """For a command with `**source_options: Unpack[SourceArguments]`."""
    return _spell_out(command, _SOURCE_OPTIONS, SourceOptions, "Your own boards")


def trains[Command: Callable[..., None]](command: Command) -> Command:
    """For a command with `**arguments: Unpack[RunArguments]`."""
    return reads_a_source(_spell_out(command, _SETTINGS, Settings, None))


def _spell_out[Command: Callable[..., None]](
    command: Command, table: OptionTable, defaults: type, panel: str | None
) -> Command:
    """Put options in the place of a command's `**` parameter, for typer, which reads signatures."""
    signature = inspect.signature(command)
    parameters = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    for name, (kind, text) in table.items():
        option = Annotated[kind, typer.Option(help=text, rich_help_panel=panel)]  # type: ignore[valid-type]
        default = getattr(defaults, name)
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=option))
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return command
