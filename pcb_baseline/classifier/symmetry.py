"""Ties among our ResNet's weights, which make it blind to hue and nearly so to quarter turns.

Each four channels hold one filter in its four turns (Cohen and Welling, "Group Equivariant Convolutional Networks",
2016), so a crop teaches all four at the price of one. The ties hold only in training: the result is a stock ResNet.
"""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch

from pcb_baseline.results.classified import Cue

TURNS = 4
_LEAST_SCALE = 0.01


@torch.no_grad()
def tie_first_weights(network: Any, stem_filters: torch.Tensor | None = None) -> None:
    """`stem_filters`, one for each four channels, take the place of the stem's random ones."""
    for weight, tied in _turn_ties(network):
        weight.copy_(tied(weight) * (TURNS**0.5 if weight.ndim == 4 else 1))  # a mean of random filters is weaker
    stem = _stem(network).weight
    filters = stem[::TURNS, :1] if stem_filters is None else stem_filters
    stem.copy_(torch.stack([filters.rot90(turns, (2, 3)) for turns in range(TURNS)], 1).flatten(0, 1))


@contextmanager
def keeping_ties(network: Any, cues: Collection[Cue], layout: torch.memory_format) -> Iterator[None]:
    """Weights that are tied get equal gradients, except those that must part to learn the `cues`."""
    with ExitStack() as ties:
        if "direction" not in cues:
            for weight, tied in _turn_ties(network):
                ties.enter_context(weight.register_hook(tied))
        embedder = network.resnet.embedder
        embedder.forward = partial(_embed, embedder, layout, sees_colour="colour" in cues)
        ties.callback(delattr, embedder, "forward")
        yield


def _stem(network: Any) -> Any:
    return network.resnet.embedder.embedder.convolution


def _embed(embedder: Any, layout: torch.memory_format, pixels: torch.Tensor, *, sees_colour: bool) -> torch.Tensor:
    """What the stock embedder gives, with far less work.

    While the weights for red, green and blue are equal, their sum will do. And while batch norm's scale is positive,
    pooling may come before it, which leaves it a quarter of the values.
    """
    stem, norm = embedder.embedder.convolution, embedder.embedder.normalization
    norm.weight.data.clamp_(min=_LEAST_SCALE)
    filters = stem.weight
    if not sees_colour:
        pixels, filters = pixels[:, :1] + pixels[:, 1:2] + pixels[:, 2:], filters.mean(1, keepdim=True)
    pixels, filters = pixels.to(memory_format=layout), filters.to(memory_format=layout)
    return norm(embedder.pooler(torch.nn.functional.conv2d(pixels, filters, None, stem.stride, stem.padding))).relu()


def _turn_ties(network: Any) -> Iterator[tuple[torch.Tensor, Any]]:
    """Each tied parameter, with the function that gives the nearest tied tensor of its shape."""
    for weight in network.parameters():
        if weight.ndim == 4:
            yield weight, partial(_tied_filters, input_turns=1 if weight is _stem(network).weight else TURNS)
        elif weight is not network.classifier[-1].bias:
            yield weight, _tied_channels


def _tied_filters(filters: torch.Tensor, input_turns: int) -> torch.Tensor:
    """Turning the picture turns each filter, and moves each channel to the next of its four."""
    fours = filters.unflatten(1, (-1, input_turns)).unflatten(0, (-1, TURNS))
    for turns in (2, 1):
        fours = fours + fours.roll((turns, turns), (1, 3)).rot90(turns, (4, 5))
    return (fours / TURNS).reshape(filters.shape)


def _tied_channels(values: torch.Tensor) -> torch.Tensor:
    return values.unflatten(-1, (-1, TURNS)).mean(-1).repeat_interleave(TURNS, -1)
