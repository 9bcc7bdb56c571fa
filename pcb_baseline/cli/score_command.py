"""`pcb-defects score`, and the printing of scores for every command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack, cast

import typer

import pcb_baseline
from pcb_baseline.cli import options
from pcb_baseline.cli.printing import print_result, print_table
from pcb_boards.records import SourceArguments

if TYPE_CHECKING:
    from pcb_baseline.results.classified import Comparison, Scores

_COLUMNS = "Columns with unusual names"


@options.reads_a_source
def score(
    file: Annotated[Path, typer.Argument(help="Predictions as CSV, TSV, JSON Lines, JSON or Parquet.")],
    file_b: Annotated[Path | None, typer.Argument(help="A second model's predictions, to compare with.")] = None,
    source: Annotated[
        str | None, typer.Option(help=f"Join on crop_id, and take the labels from here. {options.SOURCE_HELP}")
    ] = None,
    config: Annotated[str, typer.Option(help="paper, unseen-boards-K, or unseen-boards for all folds.")] = "paper",
    split: Annotated[str, typer.Option(help="train, val, test or all.")] = "test",
    split_seed: options.SplitSeed = 0,
    labels: Annotated[str | None, typer.Option(help="The names of class ids 0, 1, ..., with commas between.")] = None,
    label_column: Annotated[str | None, typer.Option(help="The actual class.", rich_help_panel=_COLUMNS)] = None,
    prediction_column: Annotated[
        str | None,
        typer.Option(help="The predicted class, or 'prob_*' for a column a class.", rich_help_panel=_COLUMNS),
    ] = None,
    id_column: Annotated[str | None, typer.Option(help="The crop's id or file.", rich_help_panel=_COLUMNS)] = None,
    photo_column: Annotated[str | None, typer.Option(help="The crop's photo.", rich_help_panel=_COLUMNS)] = None,
    report: options.Report = None,
    as_json: options.Json = False,
    **source_options: Unpack[SourceArguments],
) -> None:
    """AP_c from anyone's table of predictions, or the difference between two."""
    print_result(
        lambda: pcb_baseline.score(
            file,
            file_b,
            source=source,
            config=config,
            split=split,
            split_seed=split_seed,
            labels=labels.split(",") if labels else None,
            label_column=label_column,
            prediction_column=prediction_column,
            id_column=id_column,
            photo_column=photo_column,
            report=report,
            **source_options,
        ),
        as_json,
        _show,
    )


def _show(results: "Scores | Comparison") -> None:
    if "difference" in results:
        _show_comparison(cast("Comparison", results))
    else:
        show_scores(results)


def show_scores(results: "Scores") -> None:
    from pcb_baseline.results import wording

    if len(results["boards"]) > 1:
        print_table(*wording.board_table(results))
        print()
    print_table(*wording.class_table(results))
    paper = f"; the paper: {results['paper']['average_precision_rate']}" if "paper" in results else ""
    print(f"\n{wording.headline(results)}{paper}")
    _show_context(results)


def _show_comparison(comparison: "Comparison") -> None:
    from pcb_baseline.results import wording

    print_table(*wording.comparison_table(comparison))
    print()
    for side, scores in (("A", comparison["a"]), ("B", comparison["b"])):
        print(f"{side}, {scores['file']}: {wording.headline(scores)}")
    print(f"{wording.difference_line(comparison)}. {wording.verdict(comparison)}")
    _show_context(comparison["a"])


def _show_context(results: "Scores") -> None:
    from pcb_baseline.results import wording

    if results["data"]:
        print(f"Data: {wording.data_line(results['data'])}")
    for caveat in wording.caveats(results):
        print(caveat)
