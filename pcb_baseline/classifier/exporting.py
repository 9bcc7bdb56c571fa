"""One ONNX file that holds a classifier, its labels and its preprocessing."""

import io
import json
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from pcb_boards.errors import first_line
from pcb_boards.outputs import check_file, write_file

from .loading import METADATA_KEY, ONNX_NAME, model_digest, model_folder, model_name, onnx_classifier, open_onnx
from .networks import network_labels, open_processor, torch_classifier, trained_network
from .overlap import read_record
from .preprocessing import Preprocessing

_PRODUCER = "pcb-defects"
_TOLERANCE = 1e-3  # of a probability


def export(model: str | Path, out: str | Path | None = None) -> dict[str, Any]:
    """Write the model to `out`, by default NAME.onnx in the working folder, once it is seen to predict the same."""
    folder = model_folder(model)
    if folder is None:
        raise ValueError(f"{model} is a file; export takes a transformers folder or a Hub id")
    out = Path(out or f"{model_name(model).rpartition('/')[2]}.onnx")
    check_file(out, _PRODUCER.encode())
    network = trained_network(folder)
    inputs = Preprocessing.of_processor(open_processor(folder))
    metadata = {
        "format_version": 1,
        "labels": network_labels(network),
        "preprocessing": asdict(inputs),
        "model_digest": model_digest(folder),
        "record": read_record(folder),
    }
    example = torch.zeros((2, inputs.size, inputs.size, 3), dtype=torch.uint8)
    try:
        data = to_onnx(_FromPixels(network, inputs), example, "pixels", ["logits"], metadata)
    except RuntimeError as error:
        raise ValueError(f"{model} cannot be exported: {first_line(error)}") from error

    pictures = _trial_pictures()
    ours = onnx_classifier(*open_onnx(data)).probabilities(pictures)
    difference = float(np.abs(ours - torch_classifier(folder, "cpu").probabilities(pictures)).max())
    if difference > _TOLERANCE:
        raise ValueError(f"{model}: its ONNX copy's probabilities differ by {difference:.2g}, so none was written")
    write_file(out, data, mark=_PRODUCER.encode())
    return {"file": str(out), "labels": metadata["labels"], "input_size": inputs.size, "largest_difference": difference}


def export_into(folder: Path) -> None:
    """Keep a copy in a model's own folder, so that it classifies without torch."""
    try:
        export(folder, folder / ONNX_NAME)
    except ValueError as error:  # not every architecture can be exported, and the model is whole without
        print(f"The model will run in torch: {error}", file=sys.stderr)


def to_onnx(
    network: torch.nn.Module, example: torch.Tensor, input_name: str, output_names: list[str], metadata: dict[str, Any]
) -> bytes:
    """A file that `open_onnx` reads, for batches of any size."""
    file: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (example,),
            file,
            input_names=[input_name],
            output_names=output_names,
            dynamic_axes={name: {0: "batch"} for name in (input_name, *output_names)},
            dynamo=False,  # tracing is much faster than the default exporter, and writes no source paths into the file
        )
    graph = onnx.load_from_string(file.getvalue())
    graph.producer_name = _PRODUCER
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(metadata)})
    return graph.SerializeToString()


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
