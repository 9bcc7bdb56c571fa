"""ONNX files that we wrote, opened in onnxruntime."""

import json
from pathlib import Path
from typing import Any

from pcb_baseline.runtime.model_folders import ONNX_NAME, model_digest

METADATA_KEY = "pcb-defects"


def current_export(folder: Path) -> tuple[Any, Any] | None:
    """The folder's ONNX copy, unless the model has been changed since it was made."""
    if not (folder / ONNX_NAME).is_file():
        return None
    try:
        session, metadata = open_onnx(folder / ONNX_NAME)
    except ValueError:  # another tool's export
        return None
    return (session, metadata) if metadata["model_digest"] == model_digest(folder) else None


def open_onnx(file: Path | bytes) -> tuple[Any, Any]:
    """A one-thread session, and the JSON that was stored with it."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        return session, json.loads(session.get_modelmeta().custom_metadata_map[METADATA_KEY])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise ValueError(f"{file!s:.200} is not an ONNX file written by `pcb-defects export`") from error
