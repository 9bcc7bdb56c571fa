"""The networks that `--model` names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from pcb_baseline.classifier.pretrained import pretrained_filters
from pcb_baseline.classifier.settings import DEFAULT_MODEL, Settings
from pcb_baseline.classifier.symmetry import TURNS, tie_first_weights
from pcb_baseline.classifier.timm_models import require_timm, store_preprocessing, timm_arguments, timm_preprocessing
from pcb_baseline.runtime.classifying import Classifier
from pcb_baseline.runtime.model_folders import has_processor, is_timm
from pcb_baseline.runtime.preprocessing import Preprocessing
from pcb_baseline.torch_backend.devices import choose_device
from pcb_boards.crops import CROP_SIZE
from pcb_boards.errors import first_line

# The stem is as wide as the first stage. A second block helps most where the picture is still fine.
_WIDTHS, _DEPTHS = (24, 48, 96), (2, 1, 1)
_MEAN, _STD = (0.45,) * 3, (0.225,) * 3  # the same for each channel, so that a turn of hue leaves their sum as it is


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


def new_network(settings: Settings, base: Path | None, classes: Sequence[str]) -> tuple[Any, Preprocessing]:
    """A network to train on these classes, and its preprocessing. `base` is the folder of an outside model."""
    head: dict[str, Any] = {
        "id2label": dict(enumerate(classes)),
        "label2id": {name: index for index, name in enumerate(classes)},
        "problem_type": "single_label_classification",
    }
    if base:
        return _outside_network(base, head, settings)
    shape: dict[str, Any] = {"embedding_size": _WIDTHS[0], "hidden_sizes": list(_WIDTHS), "depths": list(_DEPTHS)}
    network = transformers.ResNetForImageClassification(transformers.ResNetConfig(layer_type="basic", **shape, **head))
    tie_first_weights(network, pretrained_filters(_WIDTHS[0] // TURNS) if settings.model == DEFAULT_MODEL else None)
    return network, Preprocessing(settings.image_size or CROP_SIZE, _MEAN, _STD)


def _outside_network(folder: Path, head: dict[str, Any], settings: Settings) -> tuple[Any, Preprocessing]:
    model, image_size = settings.model, settings.image_size
    # timm's wrapper sizes its head by num_labels alone.
    network, _ = _open_network(folder, ignore_mismatched_sizes=True, num_labels=len(head["id2label"]), **head)
    if has_processor(folder):
        theirs = saved_preprocessing(folder)
    else:
        theirs = Preprocessing(getattr(network.config, "image_size", CROP_SIZE))
    # Enlarging a crop adds time and no detail, so only a network that is tied to its own size keeps it.
    has_positions = any("position" in name or "pos_embed" in name for name, _ in network.named_parameters())
    sizes = [image_size] if image_size else [theirs.size] if has_positions else [CROP_SIZE, theirs.size]
    size = next((size for size in sizes if _takes(network, size)), None)
    if size is None:
        raise ValueError(f"{model} does not take RGB pictures of {sizes[0]} pixels; its own size is {theirs.size}")
    return network, Preprocessing(size, theirs.mean, theirs.std)


@torch.no_grad()
def _takes(network: Any, size: int) -> bool:
    try:
        network.eval()(pixel_values=torch.zeros(1, 3, size, size))
    except ValueError, RuntimeError, AssertionError:
        return False
    return True


@quiet_library()
def save_network(network: Any, inputs: Preprocessing, folder: Path) -> None:
    """With a processor under which a stock `pipeline` predicts what we do."""
    if hasattr(network.config, "pretrained_cfg"):
        store_preprocessing(network.config, inputs)
    else:  # ResNet's own would cut off the crop's rim
        size, mean, std = {"height": inputs.size, "width": inputs.size}, [*inputs.mean], [*inputs.std]
        processor = transformers.ViTImageProcessorPil(size=size, image_mean=mean, image_std=std, do_convert_rgb=True)
        processor.save_pretrained(folder)
    network.save_pretrained(folder)


def trained_network(folder: Path) -> Any:
    network, missing = _open_network(folder)
    if missing:
        raise ValueError(f"{folder} is not a trained image classifier: it has no weights for {min(missing)}")
    return network.eval()


def network_labels(network: Any) -> list[str]:
    return [str(name) for _, name in sorted(network.config.id2label.items())]


def saved_preprocessing(folder: Path) -> Preprocessing:
    processor = _open_processor(folder)
    return timm_preprocessing(processor) if is_timm(folder) else Preprocessing.of_processor(processor)


def _open_processor(folder: Path) -> Any:
    if not has_processor(folder):
        raise ValueError(f"{folder} has no preprocessor_config.json; save the model's image processor there too")
    return transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)


def torch_classifier(folder: Path, device_name: str = "auto") -> Classifier:
    """Any transformers image classifier, with its own processor."""
    device = choose_device(device_name)
    network, processor = trained_network(folder).to(device), _open_processor(folder)

    @torch.inference_mode()
    def logits(pictures: Sequence[np.ndarray]) -> np.ndarray:
        inputs = processor(images=[Image.fromarray(picture) for picture in pictures], return_tensors="pt")
        return network(**inputs.to(device)).logits.cpu().numpy()

    return Classifier(network_labels(network), logits, uses_all_cores=True)


@quiet_library()
def _open_network(folder: Path, **changes: Any) -> tuple[Any, set[str]]:
    """The network, and the names of the weights that the folder lacks."""
    if is_timm(folder):
        require_timm(folder)
        changes |= timm_arguments(folder)
    try:
        network, report = transformers.AutoModelForImageClassification.from_pretrained(
            folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, **changes
        )
    except Exception as error:  # a damaged file or a missing library surfaces as any type
        cause = first_line(error).removesuffix(":")
        raise ValueError(f"{folder} does not open as a transformers image classifier: {cause}") from error
    return network, set(report["missing_keys"])
