"""A MODEL argument as something that classifies crops. Models trained here run in onnxruntime, without torch."""

from pathlib import Path

from pcb_baseline.runtime.classifying import Classifier, onnx_classifier
from pcb_baseline.runtime.model_folders import model_folder
from pcb_baseline.runtime.sessions import current_export, open_onnx


def load_classifier(model: str | Path) -> Classifier:
    """Open a transformers image classifier (a folder or a Hub id), or a file written by `export`."""
    folder = model_folder(model)
    if folder is None:
        return onnx_classifier(*open_onnx(Path(model).expanduser()))
    if exported := current_export(folder):
        return onnx_classifier(*exported)
    from pcb_baseline.classifier.networks import torch_classifier

    return torch_classifier(folder)
