"""The paper's classifier and its training, from a third party's description, as the peer for training time."""

import numpy as np
import torch
from torch import nn

_GROWTH, _LAYERS_PER_BLOCK, _BATCH_SIZE = 32, 6, 8


def _convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.BatchNorm2d(inputs), nn.ReLU(), nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    )


class _DenseLayer(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.bottleneck = nn.Sequential(_convolution(inputs, 4 * _GROWTH, 1), _convolution(4 * _GROWTH, _GROWTH, 3))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return torch.cat([features, self.bottleneck(features)], 1)


def paper_network(classes: int) -> nn.Module:
    """A 7x7 stem and two dense blocks of six bottleneck layers."""
    grown = _GROWTH * _LAYERS_PER_BLOCK
    stem, between = 2 * _GROWTH, (2 * _GROWTH + grown) // 2
    return nn.Sequential(
        nn.Conv2d(3, stem, 7, 2, 3, bias=False),
        nn.BatchNorm2d(stem),
        nn.ReLU(),
        nn.MaxPool2d(3, 2, 1),
        *(_DenseLayer(stem + layer * _GROWTH) for layer in range(_LAYERS_PER_BLOCK)),
        _convolution(stem + grown, between, 1),
        nn.AvgPool2d(2),
        *(_DenseLayer(between + layer * _GROWTH) for layer in range(_LAYERS_PER_BLOCK)),
        nn.BatchNorm2d(between + grown),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(between + grown, classes),
    )


def as_tensor(crops: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(crops).permute(0, 3, 1, 2).contiguous() / 127.5 - 1


def train_paper_network(crops: np.ndarray, labels: list[int], epochs: int = 10) -> nn.Module:
    torch.manual_seed(0)
    inputs, targets, network = as_tensor(crops), torch.tensor(labels), paper_network(max(labels) + 1)
    optimizer = torch.optim.SGD(network.parameters(), 0.01, momentum=0.9)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 7, 0.1)
    for _ in range(epochs):
        for batch in torch.randperm(len(inputs)).split(_BATCH_SIZE):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(inputs[batch]), targets[batch]).backward()
            optimizer.step()
        schedule.step()
    return network.eval()
