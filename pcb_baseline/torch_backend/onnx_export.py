"""A torch network as an ONNX file that `open_onnx` reads."""

import json
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass

from pcb_baseline.runtime.sessions import METADATA_KEY

PRODUCER = "pcb-defects"


def to_onnx(
    network: torch.nn.Module,
    example: torch.Tensor,
    input_name: str,
    output_names: list[str],
    metadata: Mapping[str, object],
) -> bytes:
    """A file that `open_onnx` reads, for batches of any size. The network and the example are on the CPU."""
    with _quiet_exporter():
        program = torch.onnx.export(
            network.eval(),
            (torch.cat([example[:1]] * 2),),  # a batch of one would be taken for a constant
            input_names=[input_name],
            output_names=output_names,
            dynamic_shapes=({0: "batch"},),
            verbose=False,
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # its stack traces name local paths
    program.model.producer_name = PRODUCER
    program.model.metadata_props[METADATA_KEY] = json.dumps(metadata)
    return program.model_proto.SerializeToString()


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """It warns of torch's own deprecations and that torchvision is not installed, and lists its rewrites."""
    levels = {log: log.level for log in map(logging.getLogger, ("torch.onnx", "onnxscript", "onnx_ir"))}
    try:
        for log in levels:
            log.setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
