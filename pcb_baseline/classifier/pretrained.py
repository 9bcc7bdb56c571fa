"""A small ResNet's first weights: the most used filters of an ImageNet ResNet-18."""

from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from pcb_baseline.classifier.settings import PRETRAINED_REPO

_REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"


@torch.no_grad()
def copy_pretrained_filters(network: Any) -> None:
    """Fill the stem and each stage's one block from ResNet-18's stem and the first block of the same stage."""
    weights = load_file(_download())

    def strongest(norm: str, reader: str, count: int) -> torch.Tensor:
        """The channels that their batch norm scales up most and the next convolution reads most."""
        use = weights[f"{reader}.weight"].square().sum(dim=(0, 2, 3)).sqrt()
        return (weights[f"{norm}.weight"].abs() * use).topk(count).indices

    def copy(layer: Any, convolution: str, norm: str, outputs: torch.Tensor, inputs: torch.Tensor) -> None:
        filters = weights[f"{convolution}.weight"][outputs][:, inputs]
        layer.convolution.weight.copy_(filters)
        layer.normalization.weight.copy_(weights[f"{norm}.weight"][outputs])
        layer.normalization.bias.copy_(weights[f"{norm}.bias"][outputs])

    kept = strongest("bn1", "layer1.0.conv1", network.config.embedding_size)
    copy(network.resnet.embedder.embedder, "conv1", "bn1", kept, torch.arange(3))
    for number, (stage, width) in enumerate(
        zip(network.resnet.encoder.stages, network.config.hidden_sizes, strict=True)
    ):
        block, theirs = stage.layers[0], f"layer{number + 1}.0"
        inputs, middle = kept, strongest(f"{theirs}.bn1", f"{theirs}.conv2", width)
        if number:  # the first stage adds its input unchanged, so it keeps the stem's channels
            kept = strongest(f"{theirs}.bn2", f"layer{number + 1}.1.conv1", width)
            copy(block.shortcut, f"{theirs}.downsample.0", f"{theirs}.downsample.1", kept, inputs)
        copy(block.layer[0], f"{theirs}.conv1", f"{theirs}.bn1", middle, inputs)
        copy(block.layer[1], f"{theirs}.conv2", f"{theirs}.bn2", kept, middle)


def _download() -> str:
    try:
        return hf_hub_download(PRETRAINED_REPO, "model.safetensors", revision=_REVISION)
    except Exception as error:  # the Hub client passes its HTTP library's errors on
        raise ValueError(
            f"the default model starts from {PRETRAINED_REPO}, which could not be downloaded ({type(error).__name__}); "
            "--model scratch needs no network"
        ) from error
