"""`pcb-defects count`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import pcb_baseline
from pcb_baseline.cli import options
from pcb_baseline.cli.printing import print_result, print_table

if TYPE_CHECKING:
    from pcb_baseline.results.counted import FolderCounts
    from pcb_precision.result_types import CountRow

_LISTS = "Lists of views: text files with one path, stem or folder a line"
_MOST_SHOWN = 10


def count(
    scores: Annotated[Path, typer.Argument(help="A folder or zip of score maps: npy, PNG or TIFF.")],
    masks: Annotated[str, typer.Argument(help="A folder or zip of mask images or annotations, or any source.")],
    config: Annotated[str, typer.Option(help="regions, views, untrained-regions or untrained-views.")] = "regions",
    threshold: Annotated[
        str | None, typer.Option(help="Scores above it are bad: a number, or best. 0.5 for scores within 0..1.")
    ] = None,
    upper_threshold: Annotated[
        float | None, typer.Option(help="Scores between the two thresholds are intermediate, for review.")
    ] = None,
    defect_class: Annotated[str | None, typer.Option(help="Count one class, by its number or name.")] = None,
    labels: Annotated[str | None, typer.Option(help="The names of classes 1, 2, ..., with commas between.")] = None,
    margin: Annotated[int, typer.Option(help="Pixels around each region that are not background.")] = 0,
    spill_margin: Annotated[
        int | None, typer.Option(help="Tell how many false calls vanish at this margin. By default 3 more.")
    ] = None,
    area_threshold: Annotated[float | None, typer.Option(help="Add figures over pixels, at this threshold.")] = None,
    trained: Annotated[
        Path | None, typer.Option(help="Trained views, which are skipped.", rich_help_panel=_LISTS)
    ] = None,
    good: Annotated[Path | None, typer.Option(help="Good views, which need no mask.", rich_help_panel=_LISTS)] = None,
    bad: Annotated[Path | None, typer.Option(help="Bad views, which need no mask.", rich_help_panel=_LISTS)] = None,
    skip_unpaired: Annotated[
        bool, typer.Option("--skip-unpaired", help="Go on without maps, labels and listed names that have no partner.")
    ] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Go on without annotated photos that cannot be read.")
    ] = False,
    csv: Annotated[Path | None, typer.Option(help="Write one row a count to this file.")] = None,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """View and region counts from score maps and their labels."""
    print_result(
        lambda: pcb_baseline.count(
            scores,
            masks,
            config=config,
            threshold=threshold,
            upper_threshold=upper_threshold,
            defect_class=defect_class,
            labels=labels.split(",") if labels else None,
            margin=margin,
            spill_margin=spill_margin,
            area_threshold=area_threshold,
            trained=trained,
            good=good,
            bad=bad,
            skip_unpaired=skip_unpaired,
            skip_bad=skip_bad,
            csv=csv,
            report=report,
        ),
        as_json,
        show_counts,
    )


def show_counts(result: FolderCounts) -> None:
    from pcb_baseline.results import count_wording

    two = result["upper_threshold"] is not None
    chosen = "" if result["defect_class"] is None else f", class {result['defect_class']}"
    skipped = f" ({result['trained_views_skipped']:,} trained ones skipped)" if result["trained_views_skipped"] else ""
    fitted = " (fitted on this data)" if result["threshold_fitted"] else ""
    upper = f", upper threshold {result['upper_threshold']:g}" if two else ""
    print(
        f"{result['unit'].capitalize()}{chosen} in {result['views']:,} views{skipped}: "
        f"threshold {result['threshold']:g}{fitted}{upper}, margin {result['margin']}\n"
    )
    columns = ["predicted good", *["intermediate"] * two, "predicted bad"]
    print_table(["actual", *columns], [["good", *result["matrix"][0]], ["bad", *result["matrix"][1]]])
    print(f"\n{_ratios(result, 'precision', 'recall', 'f1')}")
    print(_ratios(result, "escape_rate", "false_call_rate", *["review_rate"] * two))
    spill = result["spill"]
    print(
        f"False calls that vanish at margin {spill['margin']}: {spill['false_calls']:,}; "
        f"precision without them {_ratio(spill['precision'])}"
    )
    if area := result["area"]:
        print(f"Over pixels, at threshold {area['threshold']:g}: {_ratios(area, 'precision', 'recall', 'f1')}")
    if best := result["best"]:
        curve = f"; ROC area {_ratio(result['roc']['area'])}" if result["roc"] else ""
        print(f"Best F1 {_ratio(best['f1'])} at threshold {best['threshold']:g}, fitted on this data{curve}")
    if len(result["per_class"]) > 1:
        print(f"\n{count_wording.class_line(result)}")
        print_table(*count_wording.class_table(result, _ratio))
    _show_errors(result["counts"])
    for note in result.get("notes", ()):
        print(note)


def _show_errors(counts: list[CountRow]) -> None:
    from pcb_baseline.results.count_wording import place

    errors = sorted((row for row in counts if row["outcome"] in ("fn", "fp")), key=lambda row: row["outcome"])
    if errors:
        rows = [
            [
                row["view"],
                "miss" if row["outcome"] == "fn" else "false call",
                place(row),
                f"{row['score']:.4g}",
            ]
            for row in errors[:_MOST_SHOWN]
        ]
        print()
        print_table(["view", "error", "where", "score"], rows)
    if len(errors) > _MOST_SHOWN:
        print(f"and {len(errors) - _MOST_SHOWN:,} more errors; --csv writes every count")


def _ratios(figures: Mapping[str, Any], *keys: str) -> str:
    return ", ".join(f"{_title(key)} {_ratio(figures[key])}" for key in keys)


def _ratio(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4f}"


def _title(key: str) -> str:
    return "F1" if key == "f1" else key.replace("_", " ")
