from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from pcb_baseline.cli import options, printing

_NAMES_SHOWN = 20


@options.reads_a_source
def build(
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    split_seed: options.SplitSeed = 0,
    as_json: options.Json = False,
    **source_options: Any,
) -> None:
    """Write a source as Parquet with a card, which plain datasets.load_dataset opens."""
    arguments = dict(locals())
    from pcb_boards.parquet import writer

    printing.run(writer.build, arguments, show_summary)


def show_summary(summary: dict[str, Any]) -> None:
    counts = ", ".join(f"{key}: {summary[key]:,}" for key in ("files", "photos", "boxes", "designs", "templates"))
    print(f"Built {summary['name']} in {summary['out']} ({counts})\n")
    splits, crops = summary["configs"]["boards"], summary["configs"].get("paper", {})
    printing.print_table(
        ["boxes", *splits],
        [
            *([name, *(split["boxes"][name] for split in splits.values())] for name in summary["classes"]),
            ["(photos)", *(split["photos"] for split in splits.values())],
            ["(crops)", *(crops.get(split, {}).get("rows") for split in splits)],
        ],
    )
    print(f"\nConfigs: {', '.join(summary['configs'])}")
    for reason, configs in _grouped((reason, config) for config, reason in summary["skipped_configs"].items()):
        print(f"Not built: {', '.join(configs)}\n  because {reason}")
    if missing := [split for split in ("train", "val", "test") if split not in crops]:
        print(
            f"There are no {' or '.join(missing)} crops: the source has no such split, and too few photos to cut one."
        )
    for note in summary["notes"]:
        print(note)
    _show_left_out(summary["left_out"])
    print(f"\nOpen it with datasets.load_dataset({summary['out']!r}, {next(iter(summary['configs']))!r})")


def _show_left_out(left_out: list[dict[str, str]]) -> None:
    if not left_out:
        print("Nothing was left out.")
    for reason, entries in _grouped((entry["reason"], entry) for entry in left_out):
        print(f"Left out ({len(entries)}): {reason}")
        for entry in entries[:_NAMES_SHOWN]:
            print(f"  {entry['name']}" + (f" ({entry['detail']})" if entry["detail"] else ""))
        if len(entries) > _NAMES_SHOWN:
            print(f"  and {len(entries) - _NAMES_SHOWN} more, which --json lists")


def _grouped(pairs: Iterable[tuple[str, Any]]) -> Iterable[tuple[str, list[Any]]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups.items()
