"""Cross-entropy with label smoothing, fused with the output layer."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

_ROWS = 512


def smoothed_loss(states: Tensor, weight: Tensor, bias: Tensor, gold: Tensor, smoothing: float) -> Tensor:
    """−Σ over tokens of (1 − ε) log p(gold) + ε mean(log p), for p = softmax(states [token, width] Wᵀ + b)."""
    if states.device.type == "cpu" and states.requires_grad:
        kind = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else states.dtype
        with torch.autocast("cpu", enabled=False):
            return _InBlocks.apply(states.to(kind), weight, bias, gold, smoothing)
    return F.cross_entropy(F.linear(states, weight, bias), gold, reduction="sum", label_smoothing=smoothing)


class _InBlocks(torch.autograd.Function):
    """On a CPU, passes over the logits [token, vocabulary] cost as much as making them. So a block of rows at a time
    goes all the way to its gradient, p − target, in place. Blocks have the precision of `states`."""

    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, bias: Tensor, gold: Tensor, smoothing: float) -> Tensor:
        gradients = [torch.empty_like(states), *map(torch.zeros_like, (weight, bias))]
        # log p = logits − log Z, and the mean of a row's logits needs no pass over them.
        loss = -smoothing * (states.to(weight.dtype) @ weight.mean(0) + bias.mean()).sum()
        weight, bias = weight.to(states.dtype), bias.to(states.dtype)
        for rows, answers, out in zip(
            *(part.split(_ROWS) for part in (states, gold[:, None], gradients[0])), strict=True
        ):
            slope = (logits := F.linear(rows, weight, bias)).softmax(1)
            top, chance, right = (x.to(loss.dtype) for x in (logits.amax(1), slope.amax(1), logits.gather(1, answers)))
            loss += (top - chance.log()).sum() - (1 - smoothing) * right.sum()
            slope.sub_(smoothing / len(bias)).scatter_(1, answers, slope.gather(1, answers) - (1 - smoothing))
            torch.mm(slope, weight, out=out)
            gradients[1] += slope.T @ rows
            gradients[2] += slope.sum(0)
        context.save_for_backward(*gradients)
        return loss

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * scale for gradient in context.saved_tensors), None, None
