"""Cross-entropy with label smoothing, fused with the output layer."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

_ROWS = 512


def smoothed_loss(states: Tensor, weight: Tensor, bias: Tensor, gold: Tensor, smoothing: float) -> Tensor:
    """−Σ over tokens of (1 − ε) log p(gold) + ε mean(log p), for p = softmax(states [token, width] Wᵀ + b)."""
    if states.device.type == "cpu" and states.requires_grad and not torch.is_autocast_enabled("cpu"):
        return _InBlocks.apply(states, weight, bias, gold, smoothing)
    return F.cross_entropy(F.linear(states, weight, bias), gold, reduction="sum", label_smoothing=smoothing)


class _InBlocks(torch.autograd.Function):
    """On a CPU, passes over the logits [token, vocabulary] cost as much as making them. So a block of rows at a time
    goes all the way to its gradient, p − target, in place."""

    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, bias: Tensor, gold: Tensor, smoothing: float) -> Tensor:
        loss, gradients = states.new_zeros(()), [torch.empty_like(states), *map(torch.zeros_like, (weight, bias))]
        for rows, answers, out in zip(
            *(part.split(_ROWS) for part in (states, gold[:, None], gradients[0])), strict=True
        ):
            logs = F.linear(rows, weight, bias).log_softmax(1)
            loss -= (1 - smoothing) * logs.gather(1, answers).sum() + smoothing * logs.sum() / len(bias)
            slope = logs.exp_().sub_(smoothing / len(bias))
            slope.scatter_(1, answers, slope.gather(1, answers) - (1 - smoothing))
            torch.mm(slope, weight, out=out)
            gradients[1].addmm_(slope.T, rows)
            gradients[2] += slope.sum(0)
        context.save_for_backward(*gradients)
        return loss

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * scale for gradient in context.saved_tensors), None, None
