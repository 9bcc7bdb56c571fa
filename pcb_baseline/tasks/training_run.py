"""What `train` and `benchmark` share: from their arguments to a model's folder and its scores."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pcb_baseline.classifier.base_models import base_folder
from pcb_baseline.classifier.repeating import command_line
from pcb_baseline.classifier.settings import DEFAULT_MODEL, SCRATCH_MODEL, RunArguments, Settings, read_arguments
from pcb_baseline.classifier.split_predictions import classify_shifted, classify_split
from pcb_baseline.classifier.training_data import load_split, plan_training
from pcb_baseline.hub.model_card import write_model_card
from pcb_baseline.results.classified import Scores, Training
from pcb_baseline.results.data_split import ClassifiedSplit
from pcb_baseline.scoring.scores import loaded_metric, summarize_split
from pcb_baseline.torch_backend import processes
from pcb_boards.catalog import ENTRIES
from pcb_boards.records import Source, SourceOptions
from pcb_boards.sources import open_source
from pcb_boards.splits import split_samples
from pcb_boards.storage.outputs import beside

if TYPE_CHECKING:
    import torch


class Scored(NamedTuple):
    results: Scores
    classified: ClassifiedSplit
    shifted: ClassifiedSplit | None = None  # beside the test split of `paper`


@dataclass(frozen=True)
class TrainingRun:
    command: str
    named_source: str | Path
    source: Source
    settings: Settings
    options: SourceOptions
    base: Path | None  # the outside model's folder
    device: torch.device

    @staticmethod
    def open(command: str, source: str | Path, arguments: RunArguments) -> TrainingRun:
        """Check the settings, the model and the device, and only then open the source, which may be a download."""
        settings, options = read_arguments(arguments)
        base = base_folder(settings.outside_model) if settings.outside_model else None
        from pcb_baseline.torch_backend.devices import choose_device

        device = choose_device(settings.device)
        processes.connect(on_cpu=device.type == "cpu")
        boards = open_source(source, options)
        # Synthetic boards are the offline demonstration, so their default needs no download.
        model = settings.model or (SCRATCH_MODEL if ENTRIES[boards.kind].generated else DEFAULT_MODEL)
        return TrainingRun(command, source, boards, replace(settings, model=model), options, base, device)

    def with_config(self, config: str) -> TrainingRun:
        return replace(self, settings=replace(self.settings, config=config))

    def train_and_score(self, split: str, name: str, folder: Path, checkpoints: Path) -> Scored:
        """Fill `folder` with the model and its card, which gives its scores on `split`."""
        rows = plan_training(self.source, self.settings)["train"]
        # Before the training, so that a photo that cannot be read costs no time.
        splits = {each: load_split(self.source, self.settings, each) for each in dict.fromkeys(("val", split))}
        loaded_metric()
        from pcb_baseline.classifier.training import train_classifier

        training = train_classifier(rows, splits["val"], self.settings, self.base, self.device, folder, checkpoints)
        # The refiner would learn from every training photo, and the model's record names only the shots.
        if self.settings.inspector and not self.settings.shots and processes.is_first():
            self._train_refiner(training, folder)
        training = processes.gather(training)[0]
        device = "cpu" if self.device.type == "cpu" else "auto"
        classified, shifted = classify_split(folder, splits[split], device=device), None
        results = self.summarize(classified, name)
        results["training"] = training
        if (self.settings.config, split) == ("paper", "test"):
            shifted = classify_shifted(folder, classified, device=device)
            results["shifted"] = summarize_split(shifted)
        if processes.is_first():
            write_model_card(folder, results)
        return Scored(results, classified, shifted)

    def summarize(self, classified: ClassifiedSplit, model_name: str) -> Scores:
        results = summarize_split(classified, loaded_metric())
        results["model"] = model_name
        results["command"] = command_line(self.command, self.named_source, self.settings, self.options)
        if "/" in (named := str(self.named_source)) and not Path(named).expanduser().exists():
            results["hub_dataset"] = named
        return results

    def _train_refiner(self, training: Training, folder: Path) -> None:
        from pcb_baseline.tasks.inspecting.train_refiner import train_refiner

        splits = split_samples(self.source, self.settings.config, self.settings.split_seed)
        training["inspector"] = train_refiner(self.source, splits, folder, self.settings.seed, self.device)


@contextmanager
def resumable_stage(out: str | Path, kind: str) -> Iterator[tuple[Path, Path]]:
    """The folder that will become `out`, and one for checkpoints that stays until the run has succeeded."""
    checkpoints = beside(Path(out).expanduser().resolve(), "checkpoints")
    with processes.shared_stage(out, kind) as stage:
        yield stage, checkpoints
        if processes.is_first():
            shutil.rmtree(checkpoints, ignore_errors=True)
