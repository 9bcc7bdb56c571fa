"""`evaluate`: a model's score on one split of a source."""

from pathlib import Path
from typing import Unpack

from pcb_baseline.classifier.split_predictions import classify_shifted, classify_split, cut_split
from pcb_baseline.report.page import check_report
from pcb_baseline.report.scores_page import write_scores_report
from pcb_baseline.results.classified import Scores
from pcb_baseline.results.made_from import options_given
from pcb_baseline.results.storing import check_predictions, write_predictions
from pcb_baseline.runtime.model_folders import find_model, model_digest, model_name
from pcb_baseline.scoring.scores import summarize_split
from pcb_baseline.torch_backend import processes
from pcb_boards.crop_sets import check_box_scale
from pcb_boards.records import SourceArguments, SourceOptions
from pcb_boards.sources import open_source
from pcb_boards.splits import SHIFTED


def evaluate(
    model: str | Path,
    source: str | Path,
    *,
    config: str = "paper",
    split: str = "test",
    split_seed: int = 0,
    box_scale: float = 1.0,
    predictions: str | Path | None = None,
    report: str | Path | None = None,
    device: str = "auto",
    **source_options: Unpack[SourceArguments],
) -> Scores:
    """Score any image classifier on a split, or on "all", without the photos that it is recorded to have trained on.

    `predictions` and `report` name a CSV and an HTML file to write.
    """
    check_box_scale(box_scale)
    if config == SHIFTED and split not in ("test", "all"):
        raise ValueError(f"the config shifted has only a test split, and no {split}")
    if predictions:
        check_predictions(predictions, shifted=config == SHIFTED)
    if report:
        check_report(report)
    if processes.count() > 1:
        from pcb_baseline.torch_backend.devices import choose_device

        processes.connect(on_cpu=choose_device(device).type == "cpu")
    options = SourceOptions(**source_options)
    boards = open_source(source, options)
    if config == SHIFTED:
        unshifted = classify_split(model, cut_split(boards, "paper", "test", split_seed), device=device)
        classified = classify_shifted(model, unshifted, box_scale, device)
    else:
        classified = classify_split(model, cut_split(boards, config, split, split_seed), box_scale, device)
    results = summarize_split(classified)
    results["model"] = model_name(model)
    if box_scale != 1 and (data := results["data"]):  # other crops: neither the digest nor the paper's figure applies
        data.update({"box_scale": box_scale, "digest": f"{data['digest']}-x{box_scale:g}"})
        results.pop("paper", None)
    if predictions and processes.is_first():
        write_predictions(predictions, classified.predictions)
    if report and processes.is_first():
        folder = find_model(Path(model).expanduser())  # many a model's folder is called just `model`
        settings = {"model_digest": folder and model_digest(folder), "box_scale": box_scale, **options_given(options)}
        write_scores_report(report, results, classified.predictions, classified.split.crops, settings)
    return results
