"""The outside models that training can start from. They are checked without torch, so a run stops at once."""

from pathlib import Path

from pcb_baseline.classifier.timm_models import require_timm
from pcb_baseline.runtime.model_folders import config_labels, is_timm, model_folder

_IMAGENET_CLASSES = 1000


def base_folder(model: str) -> Path:
    """The folder of a model to train from, if the libraries that it needs are installed."""
    if model.startswith("timm/") and not Path(model).exists():
        require_timm(model)  # before its download
    folder = model_folder(model)
    if folder is None:
        raise ValueError(f"{model} is a file; training starts from a transformers folder or a Hub id")
    if is_timm(folder):
        require_timm(model)
    return folder


def is_general(folder: Path) -> bool:
    """Whether it is a backbone or an ImageNet classifier, which we take to have seen no circuit boards."""
    return not 0 < len(config_labels(folder)) < _IMAGENET_CLASSES
