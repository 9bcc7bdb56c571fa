"""The refiner's network and its training."""

import math
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from tqdm import trange

from pcb_baseline.inspection.refiner import PATCH_SIZE
from pcb_baseline.torch_backend.devices import memory_format
from pcb_baseline.torch_backend.onnx_export import to_onnx

_WIDTHS = ((24, 2), (32, 2), (32, 1), (64, 2), (64, 1), (96, 2))  # channels and stride of each convolution
_VOTER_WIDTH = 64
_BATCH_SIZE = 64
_MOST_SLIP = 3  # pixels of a patch
_ETCHED = 7  # one template in so many is made wider, and one thinner
_BOX_WEIGHT = 8.0


class Network(nn.Module):
    """N x 6 x 48 x 48 patches in grey levels, to log-probabilities ("no defect" first) and boxes."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        blocks: list[nn.Module] = []
        channels, side = 8, PATCH_SIZE
        for width, stride in _WIDTHS:
            convolution = nn.Conv2d(channels, width, 3, stride, 1, bias=False)
            blocks.append(nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)))
            channels, side = width, side // stride
        self.body = nn.Sequential(*blocks[:-1])
        self.summary = nn.Sequential(blocks[-1], nn.Flatten(), nn.Linear(channels * side**2, 128), nn.ReLU())
        self.classes, self.context = nn.Linear(128, 1 + classes), nn.Linear(128, _VOTER_WIDTH)
        self.local, self.votes = nn.Linear(_WIDTHS[-2][0], _VOTER_WIDTH), nn.Linear(_VOTER_WIDTH, 8)
        # A cell is centred on its first pixel.
        steps = torch.arange(2 * side) / (2 * side) - 0.5 + 0.5 / PATCH_SIZE
        self.cells = nn.Buffer(torch.cartesian_prod(steps, steps).flip(1).repeat(1, 2))

    def forward(self, patches: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        photo, template = patches[:, :3], patches[:, 3:]
        difference, brightness = photo - template, template.mean(1, keepdim=True) / 4 - 32
        pattern = template - template.mean(dim=(2, 3), keepdim=True)
        inputs = torch.cat([pattern, difference, brightness, difference.abs().mean(1, keepdim=True)], dim=1) / 32
        features = self.body(inputs / (1 + inputs.abs() / 2))  # so that glare cannot drown a faint track
        summary = self.summary(features)
        # Each cell votes for each edge of the box, from its own place: that is learned far sooner than a whole box.
        voters = self.local(features.flatten(2).transpose(1, 2)) + self.context(summary)[:, None]
        distances, weights = self.votes(voters.relu()).chunk(2, dim=2)
        return self.classes(summary).log_softmax(1), ((self.cells + distances / 4) * weights.softmax(1)).sum(1)


def fit(
    patches: np.ndarray,
    labels: np.ndarray,
    boxes: np.ndarray,
    classes: int,
    seen: int,
    seed: int,
    device: torch.device,
    ragged: bool,
) -> Network:
    """Train until `seen` patches have been shown. They are N x side x side x 6, with room to move the frame.

    With `ragged`, it learns to bear edges that fit worse than the source's do.
    """
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = Network(classes).to(device, memory_format=memory_format(device))  # type: ignore[call-overload]
        data = [torch.from_numpy(array).to(device) for array in (patches, labels, boxes)]
        steps = math.ceil(seen / _BATCH_SIZE)
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=steps, pct_start=0.15)
        order = torch.cat([torch.randperm(len(labels)) for _ in range(steps * _BATCH_SIZE // len(labels) + 1)])
        for step in trange(steps, desc="Training the refiner", leave=False, delay=1, disable=None):
            patch, label, box = (array[order[step * _BATCH_SIZE :][:_BATCH_SIZE]] for array in data)
            patch, box = _move(patch.permute(0, 3, 1, 2).float(), box)
            patch = _misregister(patch) if ragged else patch
            logits, fitted = network(_recapture(patch).contiguous(memory_format=memory_format(device)))
            misfit = functional.smooth_l1_loss(fitted, box, reduction="none", beta=0.02).mean(1) * (label > 0)
            loss = functional.cross_entropy(logits, label, label_smoothing=0.02) + _BOX_WEIGHT * misfit.mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
    return network.cpu().eval()


def exported(network: Network, stored: dict[str, Any]) -> bytes:
    return to_onnx(network, torch.zeros(2, 6, PATCH_SIZE, PATCH_SIZE), "patches", ["classes", "boxes"], stored)


def _move(patches: torch.Tensor, boxes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Mirror, transpose, shift and zoom each patch, and its box with it."""
    count, device = len(patches), patches.device
    signs = torch.randint(2, (count, 2), device=device) * 2.0 - 1
    zoom = signs * torch.exp(0.04 * _either_way(count, 2, device=device))
    shift = 0.05 * _either_way(count, 2, device=device)  # in frame sides
    theta = torch.cat([torch.diag_embed(zoom), 2 * shift[..., None]], dim=2) * PATCH_SIZE / patches.shape[-1]
    grid = functional.affine_grid(theta, [count, 6, PATCH_SIZE, PATCH_SIZE], align_corners=False)
    ends = ((boxes.view(count, 2, 2) - shift[:, None]) / zoom[:, None]).sort(dim=1).values
    half = count // 2
    grid = torch.cat([grid[:half].transpose(1, 2), grid[half:]])
    ends = torch.cat([ends[:half].flip(2), ends[half:]])
    return functional.grid_sample(patches, grid, padding_mode="border", align_corners=False), ends.flatten(1)


def _misregister(patches: torch.Tensor) -> torch.Tensor:
    """Let every other template slip and bend against its photo, and make some templates' tracks wider or thinner."""
    templates = patches[::2, 3:]
    count, device = len(templates), patches.device
    slip = _either_way(count, 2, 1, 1, device=device) + 0.5 * _either_way(count, 2, 3, 3, device=device)
    slip = slip * torch.rand(count, 1, 1, 1, device=device) * _MOST_SLIP * 2 / PATCH_SIZE
    slip = functional.interpolate(slip, PATCH_SIZE, mode="bilinear", align_corners=True).permute(0, 2, 3, 1)
    still = functional.affine_grid(torch.eye(2, 3, device=device)[None], [1, 1, PATCH_SIZE, PATCH_SIZE], False)
    patches[::2, 3:] = functional.grid_sample(templates, still + slip, padding_mode="border", align_corners=False)
    for first, sign in ((0, 1), (3, -1)):
        side = 3 + 2 * int(torch.randint(2, ()))
        patches[first::_ETCHED, 3:] = sign * functional.max_pool2d(
            sign * patches[first::_ETCHED, 3:], side, 1, side // 2
        )
    return patches


def _recapture(patches: torch.Tensor) -> torch.Tensor:
    """Another camera: other colours in both pictures, softer focus for some, and noise in the photo."""
    count, device = len(patches), patches.device
    gain = torch.exp(
        0.3 * _either_way(count, 1, 1, 1, device=device) + 0.1 * _either_way(count, 3, 1, 1, device=device)
    )
    patches = patches * gain.repeat(1, 2, 1, 1)
    patches[::4] = functional.avg_pool2d(patches[::4], 3, 1, 1, count_include_pad=False)
    noise = torch.randn(3, PATCH_SIZE, PATCH_SIZE, device=device)
    patches[:, :3] += noise * 4 * torch.rand(count, 1, 1, 1, device=device) ** 2
    return patches


def _either_way(*shape: int, device: torch.device) -> torch.Tensor:
    return torch.rand(shape, device=device) * 2 - 1
