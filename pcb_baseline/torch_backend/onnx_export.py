"""A torch network as an ONNX file that `open_onnx` reads."""

import io
import json
import warnings
from typing import Any

import onnx
import torch

from pcb_baseline.runtime.sessions import METADATA_KEY

PRODUCER = "pcb-defects"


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
    graph.producer_name = PRODUCER
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(metadata)})
    return graph.SerializeToString()
