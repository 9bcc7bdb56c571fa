"""The default model's first filters: those that an ImageNet ResNet-18 uses most to see brightness."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from pcb_baseline.classifier.settings import PRETRAINED_REPO

_REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
_LEAST_BRIGHTNESS_SHARE = 0.6  # of a filter's norm; the others respond to colour


def pretrained_filters(count: int) -> torch.Tensor:
    """`count` x 1 x 7 x 7: those that their batch norm scales up most and the next convolution reads most."""
    weights = load_file(_download())
    filters = weights["conv1.weight"]
    grey = filters.mean(1, keepdim=True)
    share = grey.expand_as(filters).flatten(1).norm(dim=1) / filters.flatten(1).norm(dim=1).clamp(min=1e-6)
    use = weights["bn1.weight"].abs() * weights["layer1.0.conv1.weight"].square().sum(dim=(0, 2, 3)).sqrt()
    return grey[(use * (share > _LEAST_BRIGHTNESS_SHARE)).topk(count).indices]


def _download() -> str:
    try:
        return hf_hub_download(PRETRAINED_REPO, "model.safetensors", revision=_REVISION)
    except Exception as error:  # the Hub client passes its HTTP library's errors on
        raise ValueError(
            f"the default model starts from {PRETRAINED_REPO}, which could not be downloaded ({type(error).__name__}); "
            "--model scratch needs no network"
        ) from error
