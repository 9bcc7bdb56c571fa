import shlex
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Unpack

import typer

from pcb_baseline.cli import options, printing
from pcb_boards.build_summary import PARQUET, BuildSummary, LeftOutFile
from pcb_boards.records import SPLITS, SourceArguments

_NAMES_SHOWN = 20


@options.reads_a_source
def build(
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    format: Annotated[str, typer.Option(help="parquet, or coco or yolo for a detector.")] = PARQUET,
    config: Annotated[
        str | None,
        typer.Option(help="For coco and yolo: paper (the default) or unseen-boards-K. For parquet: only this config."),
    ] = None,
    split_seed: options.SplitSeed = 0,
    as_json: options.Json = False,
    **source_options: Unpack[SourceArguments],
) -> None:
    """Write a source as Parquet with a card, which plain datasets.load_dataset opens, or as COCO or YOLO."""
    from pcb_boards import building

    printing.print_result(
        lambda: building.build(source, out, format=format, config=config, split_seed=split_seed, **source_options),
        as_json,
        _show,
    )


def _show(summary: BuildSummary) -> None:
    counts = (
        f"files: {summary['files']:,}, photos: {summary['photos']:,}, good boards: {summary['good_boards']:,}, "
        f"boxes: {summary['boxes']:,}, designs: {summary['designs']:,}, templates: {summary['templates']:,}"
    )
    print(f"Built {summary['name']} in {summary['out']} ({counts})\n")
    is_export = summary["format"] != PARQUET
    first, splits = next(iter(summary["configs"].items()))
    photos = splits if is_export else summary["configs"]["boards"]
    crops = summary["configs"].get("paper") if not is_export else None
    rows: list[list[object]] = [[name, *(s["boxes"][name] for s in photos.values())] for name in summary["classes"]]
    rows.append(["(photos)", *(split["photos"] for split in photos.values())])
    if is_export:
        rows.append(["(digest)", *(split["digest"] for split in photos.values())])
    elif crops:
        rows.append(["(crops)", *(crops[split]["rows"] if split in crops else None for split in photos)])
    printing.print_table(["boxes", *photos], rows)
    print(f"\n{'Config' if is_export else 'Configs'}: {', '.join(summary['configs'])}")
    for reason, configs in _grouped((reason, config) for config, reason in summary["skipped_configs"].items()):
        print(f"Not built: {', '.join(configs)}\n  because {reason}")
    if missing := [split for split in SPLITS if split not in photos or not any(photos[split]["boxes"].values())]:
        kind = "boxes" if is_export else "crops"
        print(f"There are no {' or '.join(missing)} {kind}: the source has no defects there, or too few to split.")
    for note in summary["notes"]:
        print(note)
    _show_left_out(summary["left_out"])
    if is_export:
        print(f"\nScore a detector's output with: pcb-defects score DETECTIONS --source {shlex.quote(summary['out'])}")
    else:
        print(f"\nOpen it with datasets.load_dataset({summary['out']!r}, {first!r})")


def _show_left_out(left_out: list[LeftOutFile]) -> None:
    if not left_out:
        print("Nothing was left out.")
    for reason, entries in _grouped((entry["reason"], entry) for entry in left_out):
        print(f"Left out ({len(entries)}): {reason}")
        for entry in entries[:_NAMES_SHOWN]:
            print(f"  {entry['name']}" + (f" ({entry['detail']})" if entry["detail"] else ""))
        if len(entries) > _NAMES_SHOWN:
            print(f"  and {len(entries) - _NAMES_SHOWN} more, which --json lists")


def _grouped[Value](pairs: Iterable[tuple[str, Value]]) -> Iterable[tuple[str, list[Value]]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups.items()
