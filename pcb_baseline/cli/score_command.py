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
    from pcb_baseline.results.detected import DetectorComparison, DetectorScores
    from pcb_baseline.results.ranked import Ranking

_COLUMNS = "Columns with unusual names"
_FILES_HELP = (
    "Predictions as CSV, TSV, JSON Lines, JSON or Parquet, or benchmark folders. Or detections: COCO results, folders "
    "of YOLO labels, tables, or inspect's results. Two are compared, and more are ranked."
)
_CONFIG_HELP = "paper, shifted, unseen-boards-K, or unseen-boards for all folds."


@options.reads_a_source
def score(
    files: Annotated[list[Path], typer.Argument(help=_FILES_HELP)],
    source: Annotated[
        str | None, typer.Option(help=f"Take the labels or boxes from here. {options.SOURCE_HELP}")
    ] = None,
    config: Annotated[str, typer.Option(help=_CONFIG_HELP)] = "paper",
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
    threshold: Annotated[
        float | None, typer.Option(help="For detections: a line's figures count boxes above this.", show_default="0.5")
    ] = None,
    report: options.Report = None,
    table: Annotated[Path | None, typer.Option(help="Write the ranking to this .md, .tex or .csv file.")] = None,
    figure: Annotated[Path | None, typer.Option(help="Draw the confusion matrix to this .pdf, .svg or .png.")] = None,
    as_json: options.Json = False,
    **source_options: Unpack[SourceArguments],
) -> None:
    """AP_c from anyone's predictions, or mAP from anyone's detections: of one run, two or many."""
    print_result(
        lambda: pcb_baseline.score(
            *files,
            source=source,
            config=config,
            split=split,
            split_seed=split_seed,
            labels=labels.split(",") if labels else None,
            label_column=label_column,
            prediction_column=prediction_column,
            id_column=id_column,
            photo_column=photo_column,
            threshold=threshold,
            report=report,
            table=table,
            figure=figure,
            **source_options,
        ),
        as_json,
        _show,
    )


def _show(results: Scores | Comparison | DetectorScores | DetectorComparison | Ranking) -> None:
    if "ranking" in results:
        _show_ranking(cast("Ranking", results))
    elif "map50_difference" in results:
        _show_detectors(cast("DetectorComparison", results))
    elif "map50" in results:
        _show_detector(cast("DetectorScores", results))
    elif "difference" in results:
        _show_comparison(cast("Comparison", results))
    else:
        show_scores(results)


def _show_ranking(ranking: Ranking) -> None:
    from pcb_baseline.results.ranking_tables import footnotes, ranking_table

    print_table(*ranking_table(ranking))
    print()
    made_of = [
        f"{each['name']}: {', '.join(each['runs'])}" for each in ranking["ranking"] if each["runs"] != [each["name"]]
    ]
    _print_lines([*made_of, *footnotes(ranking)])


def _show_detector(results: DetectorScores) -> None:
    from pcb_baseline.results import detection_wording as wording

    by_design = [wording.board_table(results)] if len(results["boards"]) > 1 else []
    for table in (*by_design, wording.class_table(results), wording.count_table(results)):
        print_table(*table)
        print()
    data = f"Data: {wording.data_line(results['data'])}"
    _print_lines([wording.headline(results), wording.threshold_line(results), data, *wording.caveats(results)])


def _show_detectors(comparison: DetectorComparison) -> None:
    from pcb_baseline.results import detection_wording as wording

    print_table(*wording.comparison_table(comparison))
    print()
    for side, scores in (("A", comparison["a"]), ("B", comparison["b"])):
        details = (f"  {line}" for line in (wording.threshold_line(scores), *wording.caveats(scores)))
        _print_lines([f"{side}, {scores['file']}: {wording.headline(scores)}", *details])
    _print_lines([*wording.difference_lines(comparison), f"Data: {wording.data_line(comparison['data'])}"])


def _print_lines(lines: list[str]) -> None:
    """A name must not be able to steer the terminal."""
    for line in lines:
        print(line if line.isprintable() else repr(line)[1:-1])


def show_scores(results: Scores) -> None:
    from pcb_baseline.results import wording

    if len(results["boards"]) > 1:
        print_table(*wording.board_table(results))
        print()
    if "shifts" in results:
        print_table(*wording.shift_table(results))
        print()
    print_table(*wording.class_table(results))
    paper = f"; the paper: {results['paper']['average_precision_rate']}" if "paper" in results else ""
    print(f"\n{wording.headline(results)}{paper}")
    _show_context(results)


def _show_comparison(comparison: Comparison) -> None:
    from pcb_baseline.results import wording

    print_table(*wording.comparison_table(comparison))
    print()
    for side, scores in (("A", comparison["a"]), ("B", comparison["b"])):
        print(f"{side}, {scores['file']}: {wording.headline(scores)}")
    print(f"{wording.difference_line(comparison)}. {wording.verdict(comparison)}")
    _show_context(comparison["a"])


def _show_context(results: Scores) -> None:
    from pcb_baseline.results import wording

    if results["data"]:
        print(f"Data: {wording.data_line(results['data'])}")
    for caveat in wording.caveats(results):
        print(caveat)
