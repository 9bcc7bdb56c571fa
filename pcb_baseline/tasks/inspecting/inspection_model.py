"""A MODEL argument as the inspection uses it, and its copy inside a reference."""

import logging
import shutil
from pathlib import Path

from pcb_baseline.classifier.loading import load_classifier
from pcb_baseline.classifier.provenance import record_of
from pcb_baseline.inspection.model import Model
from pcb_baseline.inspection.refiner import FILE_NAME, refiner_of
from pcb_baseline.runtime.model_folders import ONNX_NAME, find_model, model_folder, model_name
from pcb_baseline.runtime.sessions import current_export, open_onnx
from pcb_boards.paths import is_image

logger = logging.getLogger(__name__)


def names_a_model(argument: str | Path) -> bool:
    """As opposed to photos."""
    path = Path(argument).expanduser()
    if path.is_dir():
        return find_model(path) is not None
    is_hub_id = not path.exists() and len(path.parts) == 2 and not path.is_absolute() and not is_image(path.name)
    return is_hub_id or path.suffix.lower() == ".onnx"


def load_model(model: str | Path) -> Model:
    folder = model_folder(model)
    loaded = _opened(folder or Path(model).expanduser(), folder and folder / FILE_NAME)
    if not (loaded.tones or loaded.refiner):
        logger.warning(
            "%s does not record what its training boards look like, so it names no defect. To say which boards it "
            "knows, run `pcb-defects export MODEL --boards SOURCE`, and use that file.",
            model_name(model),
        )
    return loaded


def store_model(model: Model, folder: Path) -> None:
    """As ONNX, so that the reference needs nothing else, and no torch."""
    assert model.location
    home = model.location if model.location.is_dir() else model.location.parent
    if model.location.is_file() or current_export(home):
        shutil.copyfile(model.location if model.location.is_file() else home / ONNX_NAME, folder / ONNX_NAME)
    else:
        from pcb_baseline.classifier.exporting import export_classifier

        export_classifier(home, folder / ONNX_NAME)
    if model.refiner:
        shutil.copyfile(home / FILE_NAME, folder / FILE_NAME)


def stored_model(folder: Path) -> Model:
    return _opened(folder / ONNX_NAME, folder / FILE_NAME)


def _opened(location: Path, refiner_file: Path | None) -> Model:
    refiner = refiner_of(*open_onnx(refiner_file)) if refiner_file and refiner_file.is_file() else None
    classifier, record = load_classifier(location), record_of(location)
    return Model(classifier, refiner, classifier.tones or (record and record.get("tones")) or None, location.absolute())
