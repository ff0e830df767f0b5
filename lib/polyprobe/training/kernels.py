"""The one place that chooses the kernel of a model's large matrix products. The kernels differ only in rounding.

On AMD's processors, torch's usual library, MKL, multiplies float32 at half of oneDNN's speed. Our own layers call
`linear`. A Hugging Face model's layers call torch, so it runs inside `fast_products`.
"""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from polyprobe.training.device import cpu_has

MIN_ONEDNN_MULTIPLICATIONS = 2**23  # in a smaller product, a call of oneDNN costs more than it saves

# oneDNN and torch each keep a kernel for every shape of product, up to 1,024, and nearly every batch has a new shape.
# With that many kept, the heap grows by gigabytes in the course of an epoch.
# Both limits are read at the first product.
_KEPT_KERNELS = "32"
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", _KEPT_KERNELS)
os.environ.setdefault("LRU_CACHE_CAPACITY", _KEPT_KERNELS)


def has_faster_kernel(device: torch.device) -> bool:
    return device.type == "cpu" and cpu_has("sse4a") and cpu_has("avx512_f")  # Only AMD's processors have SSE4a.


def _has_no_gaps(matrix: Tensor) -> bool:
    """oneDNN takes a thousand times as long with a weight that is a slice of a larger tensor."""
    return matrix.is_contiguous() or matrix.T.is_contiguous()


def _suits_onednn(inputs: Tensor, weight: Tensor) -> bool:
    is_plain = inputs.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    is_large = weight.ndim == 2 and inputs.numel() * len(weight) >= MIN_ONEDNN_MULTIPLICATIONS
    return is_plain and is_large and _has_no_gaps(weight) and has_faster_kernel(inputs.device)


def _onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")  # noqa: SLF001


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `inputs @ weight.T + bias`, by the faster kernel unless a gradient is needed."""
    needs_gradient = torch.is_grad_enabled() and (inputs.requires_grad or weight.requires_grad)
    if _suits_onednn(inputs, weight) and not needs_gradient:
        return _onednn_linear(inputs, weight, bias)
    return F.linear(inputs, weight, bias)


class _LinearWithGradient(torch.autograd.Function):
    """Y = X Wᵀ + b by oneDNN. Given G = ∂L/∂Y, the gradients are ∂L/∂X = G W, ∂L/∂W = Gᵀ X and ∂L/∂b = Σ G."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        return _onednn_linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        inputs, weight = context.saved_tensors
        input_rows = inputs.flatten(0, -2).contiguous()  # [row, in]; below, it stands in the place of a weight
        gradient_rows = gradient.flatten(0, -2)  # [row, out]
        of_bias = gradient_rows.sum(dim=0) if context.needs_input_grad[2] else None
        return _onednn_linear(gradient, weight.T), _onednn_linear(gradient_rows.T, input_rows.T), of_bias


class _FastProducts(TorchFunctionMode):
    """torch passes each of its calls through here, for as long as a `with` block lasts, and in this thread only."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function is F.linear and len(args) == 3 and _suits_onednn(args[0], args[1]):
            return _LinearWithGradient.apply(*args)
        if function is torch.addmm and not kwargs and args[0].ndim == 1:  # GPT-2 holds its weights as [in, out].
            bias, inputs, weight = args
            if _suits_onednn(inputs, weight.T):
                return _LinearWithGradient.apply(inputs, weight.T, bias)
        return function(*args, **(kwargs or {}))


def fast_products(device: torch.device) -> AbstractContextManager[object]:
    """Return a context in which any model's linear layers use the faster kernel, if this device has one."""
    return _FastProducts() if has_faster_kernel(device) else nullcontext()
