"""Muon for the convolutions and AdamW for the rest, as the one optimizer that `Trainer` takes.

torch's own Muon takes only matrices and computes in bfloat16, which most CPUs emulate slowly.
"""

from typing import Any

import torch

_FILTER_RATE = 0.025  # a step's size, as a share of the filters' norm
_MOMENTUM = 0.9
_OTHER_RATE = 0.015
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEPS = 3


class MuonAdamW(torch.optim.AdamW):
    def __init__(self, network: torch.nn.Module) -> None:
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        others = [weight for weight in weights if weight.ndim != 4]
        filters = [weight for weight in weights if weight.ndim == 4]
        groups: list[dict[str, Any]] = [{"params": others}, {"params": filters, "lr": _FILTER_RATE}]
        super().__init__(groups, _OTHER_RATE, weight_decay=0.05)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        filters = self.param_groups[1]
        for weight in filters["params"]:
            if not self.state[weight]:  # AdamW expects every state to have a step
                self.state[weight].update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
            direction = orthogonalize(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
            size = filters["lr"] * weight.norm() / min(direction.shape) ** 0.5
            weight.sub_(direction.view(weight.shape) * size)
            weight.grad = None  # so that AdamW passes over it
        return super().step(closure)


def orthogonalize(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with the same singular vectors and its singular values pushed towards 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T.contiguous()
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
