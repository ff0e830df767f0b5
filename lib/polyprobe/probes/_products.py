"""The large matrix products of the probes, by the fastest kernel that the processor offers.

They take over half of a probe's time. In float32, every kernel gives `left @ right` up to rounding. A probe's setting
`precision: bfloat16` lets the factors be rounded to 8 significant bits, on a CPU where that is faster.
"""

import torch
from torch import Tensor

from polyprobe.training.device import cpu_has
from polyprobe.training.kernels import MIN_ONEDNN_MULTIPLICATIONS, linear


def stack_product(left: Tensor, right: Tensor, precision: str = "float32") -> Tensor:
    """`left @ right` in the classifier, for [network, row, inner] and [inner, column] or [network, inner, column].

    oneDNN compiles a kernel for each new shape, which suits the classifier, whose batches are all alike.
    """
    is_large = left.numel() * right.shape[-1] >= MIN_ONEDNN_MULTIPLICATIONS
    if left.device.type != "cpu" or right.ndim > 2 or not is_large:
        return left @ right
    if precision == "bfloat16" and cpu_has("amx_bf16"):
        return _product_with_amx(left, right)
    return linear(left, right.T)


def _product_with_amx(left: Tensor, right: Tensor) -> Tensor:
    """oneDNN rounds the factors as it reads them, which is faster than making copies in bfloat16. Sums are float32."""
    settings = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = settings.fp32_precision
    settings.fp32_precision = "bf16"
    try:
        return left @ right
    finally:
        settings.fp32_precision = before


def state_type(precision: str, device: torch.device) -> torch.dtype:
    """The type in which the structural probe holds the word states, and so multiplies them."""
    if precision == "bfloat16" and device.type == "cpu" and cpu_has("avx512_bf16"):
        return torch.bfloat16
    return torch.float32
