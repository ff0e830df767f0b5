"""Muon (Jordan et al. 2024) for the matrices inside a model, and AdamW for the rest.

With Adam alone, a small Transformer that has several targets and few updates squeezes its encoder's states into a few
directions and hardly reads the source. Muon's updates have full rank. torch's own Muon works in bfloat16, which most
CPUs emulate slowly, and is a second optimiser to checkpoint.
"""

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_QUINTIC = 3.4445, -4.775, 2.0315


def hidden_matrices(model: nn.Module) -> list[nn.Parameter]:
    """All but the embeddings, which are the output layers too."""
    tables = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}
    return [tensor for tensor in model.parameters() if tensor.ndim == 2 and id(tensor) not in tables]


def orthogonalised(matrix: Tensor) -> Tensor:
    """Near U Vᵀ for U S Vᵀ, by five Newton-Schulz steps X ← a X + (b X Xᵀ + c (X Xᵀ)²) X."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    (a, b, c), matrix = _QUINTIC, matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.AdamW):
    """Groups with `muon` set move by lr × 0.2 √max(rows, columns) × their orthogonalised Nesterov momentum.

    That scale (Liu et al. 2025) gives the updates the size of Adam's.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        scale = getattr(self, "grad_scale", 1.0)  # how a CPU clips
        for group in (group for group in self.param_groups if group.get("muon")):
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                gradient, weight.grad = weight.grad / scale, None  # so that Adam passes it over
                # Adam's loader expects a step count in every state.
                state = self.state[weight] or {"step": torch.zeros(()), "momentum": torch.zeros_like(weight)}
                self.state[weight] = state
                update = orthogonalised(gradient.lerp(state["momentum"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update, alpha=-group["lr"] * 0.2 * max(weight.shape) ** 0.5)
        super().step()
