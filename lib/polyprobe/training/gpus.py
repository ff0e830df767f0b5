"""How many NVIDIA GPUs torch can use, and what to tell a user whose GPUs it sees but cannot use.

`torch.cuda.device_count()` asks the driver's management library, which lists the cards whatever the driver's age.
`torch.cuda.is_available()` starts CUDA, which fails if the driver is older than torch's build needs. Even
then, the build may have no kernels for an old card, which would show only in the middle of a job.
"""

import re
from functools import cache
from itertools import takewhile

from polyprobe.errors import warn
from polyprobe.progress import say


def usable_count() -> int:
    """CUDA lists the fastest cards first, so those that are too old come last."""
    import torch  # here, so that a process which runs no job need not load it

    cards = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    return len(list(takewhile(_has_kernels, cards)))


def _has_kernels(card: int) -> bool:
    """A kernel for `sm_80` runs on any card from 8.0 to 8.9, and the source for `compute_80` on any from 8.0 on."""
    import torch

    targets = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not targets:  # as in a build for AMD's cards
        return True
    major, minor = torch.cuda.get_device_capability(card)
    for kind, target_major, target_minor in targets:
        is_new_enough = (major, minor) >= (int(target_major), int(target_minor))
        if is_new_enough and (kind == "compute" or major == int(target_major)):
            return True
    return False


def driver_problem() -> str | None:
    """Say why this machine's GPUs cannot be used, and what to do. None if they can, or if there are none."""
    import torch

    if usable_count() > 0 or torch.cuda.device_count() == 0:
        return None
    release = torch.__version__.split("+")[0]
    command = f"    pip install torch=={release}+cu126 --index-url https://download.pytorch.org/whl/cu126"
    if torch.cuda.is_available():
        major, minor = torch.cuda.get_device_capability(0)
        return (
            f"This machine's GPU has compute capability {major}.{minor}, for which this build of torch has no kernels. "
            f"For a card older than 7.5, such as a V100, install this one:\n{command}"
        )
    return (
        f"This machine has a GPU, but torch {release} cannot start CUDA {torch.version.cuda} on it. The driver is most "
        "likely too old: CUDA 13 needs version 580 or newer, and nvidia-smi shows yours. Update it, or install the "
        f"build for drivers from 525 on:\n{command}"
    )


def warn_if_unusable() -> None:
    """Tell the user that `auto` has to leave a GPU idle."""
    problem = driver_problem()
    if problem:
        _tell_once(f"The work runs on the CPU. {problem}")


@cache
def _tell_once(message: str) -> None:
    warn(message)
    say(message)  # Under `polyprobe run`, a warning reaches only the notebook's page, and this reaches the terminal.
