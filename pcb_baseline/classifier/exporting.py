"""One ONNX file that holds a classifier, its labels and its preprocessing."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pcb_baseline.classifier.networks import network_labels, saved_preprocessing, torch_classifier, trained_network
from pcb_baseline.classifier.overlap import read_record
from pcb_baseline.results.delivered import Exported
from pcb_baseline.results.storing import FORMAT_VERSION
from pcb_baseline.runtime.classifying import ClassifierMetadata, onnx_classifier
from pcb_baseline.runtime.model_folders import ONNX_NAME, model_digest
from pcb_baseline.runtime.preprocessing import Preprocessing
from pcb_baseline.runtime.sessions import open_onnx
from pcb_baseline.torch_backend.onnx_export import PRODUCER, to_onnx
from pcb_boards.errors import first_line
from pcb_boards.storage.outputs import check_file, write_file

_log = logging.getLogger(__name__)

_TOLERANCE = 1e-3  # of a probability


def export_classifier(folder: Path, out: Path, tones: list[Any] | None = None) -> Exported:
    """Write the file once it is seen to predict as the model in `folder` does."""
    check_file(out, PRODUCER.encode())
    network = trained_network(folder)
    inputs = saved_preprocessing(folder)
    metadata: ClassifierMetadata = {
        "format_version": FORMAT_VERSION,
        "labels": network_labels(network),
        "preprocessing": asdict(inputs),
        "model_digest": model_digest(folder),
        "record": read_record(folder),
        "tones": tones,
    }
    example = torch.zeros((2, inputs.size, inputs.size, 3), dtype=torch.uint8)
    try:
        data = to_onnx(_FromPixels(network, inputs), example, "pixels", ["logits"], metadata)
    except RuntimeError as error:
        cause = error.__cause__ if isinstance(error.__cause__, Exception) else error  # torch wraps it in advice
        raise ValueError(f"{folder} cannot be exported: {first_line(cause)}") from error

    pictures = _trial_pictures()
    ours = onnx_classifier(*open_onnx(data)).probabilities(pictures)
    difference = float(np.abs(ours - torch_classifier(folder, "cpu").probabilities(pictures)).max())
    if difference > _TOLERANCE:
        raise ValueError(f"{folder}: its ONNX copy's probabilities differ by {difference:.2g}, so none was written")
    write_file(out, data, mark=PRODUCER.encode())
    return {"file": str(out), "labels": metadata["labels"], "input_size": inputs.size, "largest_difference": difference}


def export_into(folder: Path) -> None:
    """Keep a copy in a model's own folder, so that it classifies without torch."""
    try:
        export_classifier(folder, folder / ONNX_NAME)
    except ValueError as error:  # not every architecture can be exported, and the model is whole without
        _log.warning("The model will run in torch: %s", error)


class _FromPixels(torch.nn.Module):
    """Takes N x size x size x 3 bytes, so that a caller has only to resize."""

    def __init__(self, network: Any, inputs: Preprocessing) -> None:
        super().__init__()
        self.network, self.inputs = network, inputs

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.network(pixel_values=self.inputs.normalize(pixels.permute(0, 3, 1, 2).float())).logits


def _trial_pictures() -> list[np.ndarray]:
    """Coloured blocks, in several sizes and shapes, so that a wrong resize shows too."""
    blocks = np.random.default_rng(0).integers(0, 256, (5, 8, 8, 3), np.uint8)
    sizes = [(8, 8), (8, 8), (5, 13), (11, 6), (20, 20)]
    return [block.repeat(down, 0).repeat(across, 1) for block, (down, across) in zip(blocks, sizes, strict=True)]
