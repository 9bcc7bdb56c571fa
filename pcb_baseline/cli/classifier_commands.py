"""The classifier's commands: benchmark, train, evaluate, predict and export."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import pcb_baseline
from pcb_baseline.cli import options
from pcb_baseline.cli.printing import print_table, run
from pcb_baseline.cli.score_command import show_scores
from pcb_baseline.torch_backend import processes

Model = Annotated[
    str, typer.Argument(help="A transformers image classifier, local or on the Hub, or an exported file.")
]
BaseModel = Annotated[
    str | None,
    typer.Option(
        help="default (small, pretrained), scratch (no download; the default for synthetic boards), or any image "
        "classifier, local or on the Hub."
    ),
]
Seed = Annotated[int, typer.Option(help="Changes training only, never the split.")]
Epochs = Annotated[int | None, typer.Option(help="Passes over the training defects. The default fits the source.")]
ImageSize = Annotated[int | None, typer.Option(help="Resize the 64x64 crops to this for the network.")]
Inspector = Annotated[bool, typer.Option(help="Also train inspect's second look, if the source has templates.")]


@options.reads_a_source
def benchmark(
    source: options.Source = "synthetic",
    out: Annotated[Path, typer.Option(help="The folder for the model, results and report.")] = Path("out/benchmark"),
    config: Annotated[str, typer.Option(help="paper, unseen-boards-K, or unseen-boards for all folds.")] = "paper",
    seed: Seed = 0,
    split_seed: options.SplitSeed = 0,
    model: BaseModel = None,
    epochs: Epochs = None,
    image_size: ImageSize = None,
    inspector: Inspector = True,
    as_json: options.Json = False,
    **source_options: Any,
) -> None:
    """The main job: cut crops, train, test and report."""
    _run_on_all(pcb_baseline.benchmark, locals(), partial(_show_benchmark, out))


@options.reads_a_source
def train(
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The folder for the model.")],
    config: options.Config = "paper",
    seed: Seed = 0,
    split_seed: options.SplitSeed = 0,
    model: BaseModel = None,
    epochs: Epochs = None,
    image_size: ImageSize = None,
    inspector: Inspector = True,
    as_json: options.Json = False,
    **source_options: Any,
) -> None:
    """Train a classifier. The same command resumes an interrupted run."""
    _run_on_all(pcb_baseline.train, locals(), partial(_show_training, out))


@options.reads_a_source
def evaluate(
    model: Model,
    source: options.Source,
    config: options.Config = "paper",
    split: Annotated[str, typer.Option(help="train, val, test or all.")] = "test",
    split_seed: options.SplitSeed = 0,
    box_scale: Annotated[float, typer.Option(help="Cut the crops with boxes this many times as large.")] = 1.0,
    predictions: Annotated[Path | None, typer.Option(help="Write each crop's prediction to this CSV file.")] = None,
    report: options.Report = None,
    as_json: options.Json = False,
    **source_options: Any,
) -> None:
    """Score a classifier, leaving out the photos that it trained on."""
    _run_on_all(pcb_baseline.evaluate, locals(), show_scores)


def predict(
    model: Model,
    paths: Annotated[list[Path], typer.Argument(help="Crops: image files, or folders or zips of them.")],
    as_json: options.Json = False,
) -> None:
    """Name the defect in each crop. It always names one, and cannot answer "good"."""
    run(pcb_baseline.predict, locals(), _show_answers)
    typer.echo('The classifier always names a defect and cannot answer "good"; `inspect` judges boards.', err=True)


def export(
    model: Model,
    out: Annotated[Path | None, typer.Option(help="The file to write. By default NAME.onnx, here.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write one ONNX file with the model, its labels and its preprocessing."""
    run(pcb_baseline.export, locals(), _show_export)


def _run_on_all(function: Callable[..., Any], arguments: dict[str, Any], show: Callable[[Any], None]) -> None:
    """Under torchrun every process works, and only the first prints."""
    if processes.is_first():
        run(function, arguments, show)
    else:
        run(function, arguments | {"as_json": False}, lambda _: None)


def _show_benchmark(out: Path, results: dict[str, Any]) -> None:
    from pcb_boards.catalog import ENTRIES

    show_scores(results)
    print(f"Report: {out / 'report.html'}")
    if ENTRIES[results["data"]["kind"]].generated:
        print("\nFor the real HRIPCB (a 1.9 GB download), run:\n  pcb-defects benchmark hripcb --out out/hripcb")


def _show_training(out: Path, results: dict[str, Any]) -> None:
    show_scores(results)
    print(f"Model: {out}")


def _show_answers(answers: list[dict[str, Any]]) -> None:
    rows = ((answer["image"], answer["label"], f"{answer['confidence']:.3f}") for answer in answers)
    print_table(("image", "label", "confidence"), rows)


def _show_export(exported: dict[str, Any]) -> None:
    print(f"Wrote {exported['file']}; its probabilities differ from torch's by {exported['largest_difference']:.0e}.")
