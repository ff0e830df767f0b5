"""Choosing the device and the precision to compute in, and moving batches there."""

import numpy as np
import torch
from torch import Tensor

from polyprobe.checks import check_type
from polyprobe.errors import InputError
from polyprobe.training import gpus

# How MPS's errors begin when its memory is full, and when one tensor is larger than its largest buffer.
_MPS_MEMORY_ERRORS = ("MPS backend out of memory", "Invalid buffer size")


def pick_device(name: str | torch.device = "auto") -> torch.device:
    """Return the named device, if this machine has it. `auto` prefers CUDA, then MPS, and then the CPU."""
    check_type(name, str | torch.device, "device", "auto, cpu, mps, cuda or cuda:N")
    available = _available_device_types()
    try:
        device = torch.device(available[0] if name == "auto" else name)
    except (RuntimeError, TypeError):
        raise InputError(f"There is no device {name!r}. Give auto, cpu, mps, cuda or cuda:N.") from None
    if name == "auto":
        gpus.warn_if_unusable()
    if device.type not in available:
        problem = gpus.driver_problem() if device.type == "cuda" else None
        remedy = problem or "Set compute.device to auto or cpu."
        raise InputError(f"The device '{name}' is not available here. {remedy}")
    if device.type == "cuda" and device.index and device.index >= gpus.usable_count():
        raise InputError(f"The device '{name}' is not available here. The last GPU is cuda:{gpus.usable_count() - 1}.")
    return device


def _available_device_types() -> list[str]:
    """List the types of device that this machine has, the fastest first."""
    types = []
    if gpus.usable_count() > 0:
        types.append("cuda")
    if torch.backends.mps.is_available():
        types.append("mps")
    return [*types, "cpu"]


def autocast(precision: str, device: torch.device) -> torch.autocast:
    """Return a context that computes in `float32` or `bfloat16`.

    `auto` is bfloat16 on a GPU that has it natively. `fastest` is bfloat16 there, and on a CPU that has it natively.
    """
    if precision == "auto":
        use_bfloat16 = is_gpu_with_bfloat16(device)
    elif precision == "fastest":
        use_bfloat16 = is_gpu_with_bfloat16(device) or (device.type == "cpu" and cpu_has("avx512_bf16"))
    else:
        use_bfloat16 = precision == "bfloat16"
    return torch.autocast(device.type, torch.bfloat16, enabled=use_bfloat16)


def is_gpu_with_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def cpu_has(feature: str) -> bool:
    """Tell whether the processor has these instructions, such as `avx512_bf16`, and torch has oneDNN to use them."""
    return torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get(feature, False)


def move(values: Tensor | np.ndarray, device: torch.device) -> Tensor:
    """Copy a batch from the CPU to a device."""
    tensor = torch.as_tensor(values)
    if device.type == "cuda":
        # From pinned memory, the copy runs while the CPU goes on with its work.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Tell whether a GPU ran out of memory. CUDA has a class for that error, but MPS raises a plain `RuntimeError`."""
    return isinstance(error, torch.OutOfMemoryError) or str(error).startswith(_MPS_MEMORY_ERRORS)
