"""The classifier's commands: benchmark, train, evaluate, predict and export."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

import pcb_baseline
from pcb_baseline.classifier.settings import RunArguments
from pcb_baseline.cli import options
from pcb_baseline.cli.printing import print_result, print_table
from pcb_baseline.cli.score_command import show_scores
from pcb_baseline.results.delivered import Exported, Labelled
from pcb_baseline.torch_backend import processes
from pcb_boards.records import SourceArguments

if TYPE_CHECKING:
    from pcb_baseline.results.classified import Scores

Model = Annotated[
    str, typer.Argument(help="A transformers image classifier, local or on the Hub, or an exported file.")
]


@options.trains
def benchmark(
    source: options.Source = "synthetic",
    out: Annotated[Path, typer.Option(help="The folder for the model, results and report.")] = Path("out/benchmark"),
    as_json: options.Json = False,
    **arguments: Unpack[RunArguments],
) -> None:
    """The main job: cut crops, train, test and report."""
    _print_once(lambda: pcb_baseline.benchmark(source, out, **arguments), as_json, partial(_show_benchmark, out))


@options.trains
def train(
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The folder for the model.")],
    as_json: options.Json = False,
    **arguments: Unpack[RunArguments],
) -> None:
    """Train a classifier. The same command resumes an interrupted run."""
    _print_once(lambda: pcb_baseline.train(source, out, **arguments), as_json, partial(_show_training, out))


@options.reads_a_source
def evaluate(
    model: Model,
    source: options.Source,
    config: Annotated[str, typer.Option(help="paper, shifted, unseen-boards-K, or unseen-boards for all.")] = "paper",
    split: Annotated[str, typer.Option(help="train, val, test or all.")] = "test",
    split_seed: options.SplitSeed = 0,
    box_scale: Annotated[float, typer.Option(help="Cut the crops with boxes this many times as large.")] = 1.0,
    predictions: Annotated[Path | None, typer.Option(help="Write each crop's prediction to this CSV file.")] = None,
    report: options.Report = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    **source_options: Unpack[SourceArguments],
) -> None:
    """Score a classifier, leaving out the photos that it trained on."""
    _print_once(
        lambda: pcb_baseline.evaluate(
            model,
            source,
            config=config,
            split=split,
            split_seed=split_seed,
            box_scale=box_scale,
            predictions=predictions,
            report=report,
            device=device,
            **source_options,
        ),
        as_json,
        show_scores,
    )


def predict(
    model: Model,
    paths: Annotated[list[Path], typer.Argument(help="Crops: image files, or folders or zips of them.")],
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Name the defect in each crop. It always names one, and cannot answer "good"."""
    print_result(lambda: pcb_baseline.predict(model, paths, device=device), as_json, _show_answers)
    typer.echo('The classifier always names a defect and cannot answer "good"; `inspect` judges boards.', err=True)


@options.reads_a_source
def export(
    model: Model,
    out: Annotated[Path | None, typer.Option(help="The file to write. By default NAME.onnx, here.")] = None,
    boards: Annotated[
        str | None, typer.Option(help="A source like the model's training boards: inspect lets it name defects there.")
    ] = None,
    as_json: options.Json = False,
    **source_options: Unpack[SourceArguments],
) -> None:
    """Write one ONNX file with the model, its labels and its preprocessing."""
    print_result(lambda: pcb_baseline.export(model, out, boards=boards, **source_options), as_json, _show_export)


def _print_once(task: Callable[[], Scores], as_json: bool, show: Callable[[Scores], None]) -> None:
    """Under a launcher every process works, and only the first prints."""
    if processes.is_first():
        print_result(task, as_json, show)
    else:
        print_result(task, False, lambda _: None)


def _show_benchmark(out: Path, results: Scores) -> None:
    from pcb_boards.catalog import ENTRIES

    _show_run(results)
    print(f"Report: {out / 'report.html'}")
    if results["data"] and ENTRIES[results["data"]["kind"]].generated:
        print("\nFor the real HRIPCB (a 1.9 GB download), run:\n  pcb-defects benchmark hripcb --out out/hripcb")


def _show_training(out: Path, results: Scores) -> None:
    _show_run(results)
    print(f"Model: {out}")


def _show_run(results: Scores) -> None:
    from pcb_baseline.results import wording

    show_scores(results)
    if (training := results.get("training")) and "shots" in training:
        print(f"Trained on {wording.shots_line(training)}")
    if "shifted" in results:
        print(wording.shifted_line(results["shifted"]))


def _show_answers(answers: list[Labelled]) -> None:
    rows = ((answer["image"], answer["label"], f"{answer['confidence']:.3f}") for answer in answers)
    print_table(("image", "label", "confidence"), rows)


def _show_export(exported: Exported) -> None:
    print(f"Wrote {exported['file']}; its probabilities differ from torch's by {exported['largest_difference']:.0e}.")
