from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar, Unpack

import typer

from pcb_baseline.cli import options, printing
from pcb_boards.records import SourceArguments

if TYPE_CHECKING:
    from pcb_boards.parquet.build_summary import BuildSummary, LeftOutFile

Value = TypeVar("Value")
_NAMES_SHOWN = 20


@options.reads_a_source
def build(
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    split_seed: options.SplitSeed = 0,
    as_json: options.Json = False,
    **source_options: Unpack[SourceArguments],
) -> None:
    """Write a source as Parquet with a card, which plain datasets.load_dataset opens."""
    from pcb_boards import building

    printing.print_result(lambda: building.build(source, out, split_seed=split_seed, **source_options), as_json, _show)


def _show(summary: "BuildSummary") -> None:
    counts = (
        f"files: {summary['files']:,}, photos: {summary['photos']:,}, good boards: {summary['good_boards']:,}, "
        f"boxes: {summary['boxes']:,}, designs: {summary['designs']:,}, templates: {summary['templates']:,}"
    )
    print(f"Built {summary['name']} in {summary['out']} ({counts})\n")
    splits, crops = summary["configs"]["boards"], summary["configs"].get("paper", {})
    printing.print_table(
        ["boxes", *splits],
        [
            *([name, *(split["boxes"][name] for split in splits.values())] for name in summary["classes"]),
            ["(photos)", *(split["photos"] for split in splits.values())],
            ["(crops)", *(crops[split]["rows"] if split in crops else None for split in splits)],
        ],
    )
    print(f"\nConfigs: {', '.join(summary['configs'])}")
    for reason, configs in _grouped((reason, config) for config, reason in summary["skipped_configs"].items()):
        print(f"Not built: {', '.join(configs)}\n  because {reason}")
    if missing := [split for split in ("train", "val", "test") if split not in crops]:
        print(f"There are no {' or '.join(missing)} crops: the source has no defects there, or too few to split.")
    for note in summary["notes"]:
        print(note)
    _show_left_out(summary["left_out"])
    print(f"\nOpen it with datasets.load_dataset({summary['out']!r}, {next(iter(summary['configs']))!r})")


def _show_left_out(left_out: list["LeftOutFile"]) -> None:
    if not left_out:
        print("Nothing was left out.")
    for reason, entries in _grouped((entry["reason"], entry) for entry in left_out):
        print(f"Left out ({len(entries)}): {reason}")
        for entry in entries[:_NAMES_SHOWN]:
            print(f"  {entry['name']}" + (f" ({entry['detail']})" if entry["detail"] else ""))
        if len(entries) > _NAMES_SHOWN:
            print(f"  and {len(entries) - _NAMES_SHOWN} more, which --json lists")


def _grouped(pairs: Iterable[tuple[str, Value]]) -> Iterable[tuple[str, list[Value]]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups.items()
