"""A MODEL argument as something that classifies crops. Models trained here run in onnxruntime, without torch."""

from pathlib import Path

from pcb_baseline.runtime.classifying import Classifier, onnx_classifier
from pcb_baseline.runtime.model_folders import model_folder
from pcb_baseline.runtime.sessions import current_export, open_onnx


def load_classifier(model: str | Path, device: str = "auto") -> Classifier:
    """Open a transformers image classifier (a folder or a Hub id), or a file written by `export`.

    ONNX runs on the CPU, so a model for which another `device` is named runs in torch.
    """
    folder, may_use_cpu = model_folder(model), str(device).strip().lower() in ("auto", "cpu")
    if folder is None:
        if not may_use_cpu:
            raise ValueError(
                f"{model} is an exported file, which runs on the CPU; for {device}, give its model's folder"
            )
        return onnx_classifier(*open_onnx(Path(model).expanduser()))
    if may_use_cpu and (exported := current_export(folder)):
        return onnx_classifier(*exported)
    from pcb_baseline.classifier.networks import torch_classifier

    return torch_classifier(folder, device)
