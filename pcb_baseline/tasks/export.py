"""`export`: one ONNX file that holds a classifier, its labels and its preprocessing."""

from pathlib import Path

from pcb_baseline.results.delivered import Exported
from pcb_baseline.runtime.model_folders import model_folder, model_name


def export(model: str | Path, out: str | Path | None = None) -> Exported:
    """Write the model to `out`, by default NAME.onnx in the working folder, once it is seen to predict the same."""
    folder = model_folder(model)
    if folder is None:
        raise ValueError(f"{model} is a file; export takes a transformers folder or a Hub id")
    from pcb_baseline.classifier.exporting import export_classifier

    return export_classifier(folder, Path(out or f"{model_name(model).rpartition('/')[2]}.onnx"))
