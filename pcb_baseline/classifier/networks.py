"""The networks that `--model` names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from pcb_baseline.classifier.pretrained import copy_pretrained_filters
from pcb_baseline.classifier.settings import DEFAULT_MODEL, OWN_MODELS
from pcb_baseline.runtime.classifying import Classifier
from pcb_baseline.runtime.model_folders import model_folder
from pcb_baseline.runtime.preprocessing import Preprocessing
from pcb_boards.crops import CROP_SIZE
from pcb_boards.errors import first_line

# The widest that trains in about a minute on two cores. The stem is as wide as the first stage.
_WIDTHS = (24, 48, 96)


@contextmanager
def quiet_library() -> Iterator[None]:
    """Without transformers' bars for each small file that it reads or writes, which would break up ours."""
    was_on = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        if was_on:
            transformers.logging.enable_progress_bar()


def new_network(model: str, classes: Sequence[str], image_size: int | None) -> tuple[Any, Preprocessing]:
    """A network to train on these classes, and its preprocessing."""
    head: dict[str, Any] = {
        "id2label": dict(enumerate(classes)),
        "label2id": {name: index for index, name in enumerate(classes)},
        "problem_type": "single_label_classification",
    }
    if model in OWN_MODELS:
        shape: dict[str, Any] = {"embedding_size": _WIDTHS[0], "hidden_sizes": list(_WIDTHS), "depths": [1, 1, 1]}
        config = transformers.ResNetConfig(layer_type="basic", **shape, **head)
        network = transformers.ResNetForImageClassification(config)
        if model == DEFAULT_MODEL:
            copy_pretrained_filters(network)
            network.resnet.embedder.requires_grad_(False)  # good as it is, and training it takes a third of a step
        channels_last = torch.nn.Module.to(network, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return channels_last, Preprocessing(image_size or CROP_SIZE)

    folder = model_folder(model)
    if folder is None:
        raise ValueError(f"{model} is a file; training starts from a transformers folder or a Hub id")
    network, _ = _open_network(folder, ignore_mismatched_sizes=True, **head)
    if (folder / "preprocessor_config.json").is_file():
        theirs = Preprocessing.of_processor(open_processor(folder))
    else:
        theirs = Preprocessing(getattr(network.config, "image_size", CROP_SIZE))
    # Enlarging a crop adds time and no detail, so only a network that has learned positions keeps its own size.
    needs_own_size = any("position" in name or "pos_embed" in name for name, _ in network.named_parameters())
    size = image_size or (theirs.size if needs_own_size else CROP_SIZE)
    return network, replace(Preprocessing(size), mean=theirs.mean, std=theirs.std)


def trained_network(folder: Path) -> Any:
    network, missing = _open_network(folder)
    if missing:
        raise ValueError(f"{folder} is not a trained image classifier: it has no weights for {min(missing)}")
    return network.eval()


def network_labels(network: Any) -> list[str]:
    return [str(name) for _, name in sorted(network.config.id2label.items())]


def open_processor(folder: Path) -> Any:
    if not (folder / "preprocessor_config.json").is_file():
        raise ValueError(f"{folder} has no preprocessor_config.json; save the model's image processor there too")
    return transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)


def torch_classifier(folder: Path, device: Any = None) -> Classifier:
    """Any transformers image classifier, with its own processor, on a GPU when there is one."""
    device = device or torch.accelerator.current_accelerator(check_available=True) or "cpu"
    network, processor = trained_network(folder).to(device), open_processor(folder)

    @torch.inference_mode()
    def logits(pictures: Sequence[np.ndarray]) -> np.ndarray:
        inputs = processor(images=[Image.fromarray(picture) for picture in pictures], return_tensors="pt")
        return network(**inputs.to(device)).logits.cpu().numpy()

    return Classifier(network_labels(network), logits, uses_all_cores=True)


@quiet_library()
def _open_network(folder: Path, **changes: Any) -> tuple[Any, set[str]]:
    """The network, and the names of the weights that the folder lacks."""
    try:
        network, report = transformers.AutoModelForImageClassification.from_pretrained(
            folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, **changes
        )
    except Exception as error:  # a damaged file or a missing library surfaces as any type
        cause = first_line(error).removesuffix(":")
        raise ValueError(f"{folder} does not open as a transformers image classifier: {cause}") from error
    return network, set(report["missing_keys"])
