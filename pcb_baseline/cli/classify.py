"""The classifier's commands: benchmark, train, evaluate, predict and export."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import pcb_baseline
from pcb_baseline.classifier import processes

from . import options
from .printing import print_table, run
from .score import show_scores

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


def benchmark(
    context: typer.Context,
    source: options.Source = "synthetic",
    out: Annotated[Path, typer.Option(help="The folder for the model, results and report.")] = Path("out/benchmark"),
    config: Annotated[str, typer.Option(help="paper, unseen-boards-K, or unseen-boards for all folds.")] = "paper",
    seed: Seed = 0,
    split_seed: options.SplitSeed = 0,
    model: BaseModel = None,
    epochs: Epochs = None,
    image_size: ImageSize = None,
    inspector: Inspector = True,
    templates: options.Templates = None,
    board_pattern: options.BoardPattern = None,
    photo_pattern: options.PhotoPattern = None,
    offsets: options.Offsets = None,
    skip_bad: options.SkipBad = False,
    as_json: options.Json = False,
) -> None:
    """The main job: cut crops, train, test and report."""

    def show(results: dict[str, Any]) -> None:
        show_scores(results)
        print(f"Report: {out / 'report.html'}")
        if results["data"]["kind"] == "synthetic":
            print("\nThese were synthetic boards. For the real HRIPCB (a 1.9 GB download), run:")
            print("  pcb-defects benchmark hripcb --out out/hripcb")

    _call("benchmark", context, show)


def train(
    context: typer.Context,
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The folder for the model.")],
    config: options.Config = "paper",
    seed: Seed = 0,
    split_seed: options.SplitSeed = 0,
    model: BaseModel = None,
    epochs: Epochs = None,
    image_size: ImageSize = None,
    inspector: Inspector = True,
    templates: options.Templates = None,
    board_pattern: options.BoardPattern = None,
    photo_pattern: options.PhotoPattern = None,
    offsets: options.Offsets = None,
    skip_bad: options.SkipBad = False,
    as_json: options.Json = False,
) -> None:
    """Train a classifier. The same command resumes an interrupted run."""

    def show(results: dict[str, Any]) -> None:
        show_scores(results)
        print(f"Model: {out}")

    _call("train", context, show)


def evaluate(
    context: typer.Context,
    model: Model,
    source: options.Source,
    config: options.Config = "paper",
    split: Annotated[str, typer.Option(help="train, val, test or all.")] = "test",
    split_seed: options.SplitSeed = 0,
    box_scale: Annotated[float, typer.Option(help="Cut the crops with boxes this many times as large.")] = 1.0,
    predictions: Annotated[Path | None, typer.Option(help="Write each crop's prediction to this CSV file.")] = None,
    report: options.Report = None,
    templates: options.Templates = None,
    board_pattern: options.BoardPattern = None,
    photo_pattern: options.PhotoPattern = None,
    offsets: options.Offsets = None,
    skip_bad: options.SkipBad = False,
    as_json: options.Json = False,
) -> None:
    """Score a classifier, leaving out the photos that it trained on."""
    _call("evaluate", context, show_scores)


def predict(
    context: typer.Context,
    model: Model,
    paths: Annotated[list[Path], typer.Argument(help="Crops: image files, or folders or zips of them.")],
    as_json: options.Json = False,
) -> None:
    """Name the defect in each crop. It always names one, and cannot answer "good"."""

    def show(answers: list[dict[str, Any]]) -> None:
        rows = ((answer["image"], answer["label"], f"{answer['confidence']:.3f}") for answer in answers)
        print_table(("image", "label", "confidence"), rows)

    _call("predict", context, show)
    typer.echo('The classifier always names a defect and cannot answer "good"; `inspect` judges boards.', err=True)


def export(
    context: typer.Context,
    model: Model,
    out: Annotated[Path | None, typer.Option(help="The file to write. By default NAME.onnx, here.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write one ONNX file with the model, its labels and its preprocessing."""

    def show(exported: dict[str, Any]) -> None:
        print(
            f"Wrote {exported['file']}; its probabilities are within {exported['largest_difference']:.0e} of torch's."
        )

    _call("export", context, show)


def _call(function: str, context: typer.Context, show: Callable[[Any], None]) -> None:
    """Call the function of that name with the command's arguments. Of several processes, only the first prints."""
    arguments = dict(context.params)
    as_json = arguments.pop("as_json")
    if not processes.is_first():
        show, as_json = (lambda _: None), False
    run(lambda: getattr(pcb_baseline, function)(**arguments), show, as_json)
