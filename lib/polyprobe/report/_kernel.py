"""How `polyprobe run` starts a notebook's kernel."""

import os
from pathlib import Path
from typing import Any

from jupyter_client.manager import AsyncKernelManager
from traitlets import Dict
from traitlets.config import Config

from polyprobe.progress import PROGRESS_VARIABLE
from polyprobe.runs.pool import KERNELS_VARIABLE, pool_size

_COLLECT_RARELY = "__import__('polyprobe.runs.process').runs.process.collect_garbage_rarely()"  # It defines no name.
_START_SECONDS = 300
_MAX_SOCKET_FOLDER_BYTES = 90  # a socket's whole path may have about 100


class _KernelWithVariables(AsyncKernelManager):
    """Each kernel gets environment variables of its own, since several may run at once."""

    variables = Dict(config=True)

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        await super().start_kernel(**options, env=os.environ | self.variables)


def kernel_options(progress_file: Path, kernels_at_once: int) -> dict[str, Any]:
    """The keyword arguments of `papermill.execute_notebook`.

    We talk to the kernel through sockets in the private folder of its `progress_file`, which needs no network and
    opens no port. Where there can be no such sockets, Jupyter's default transport is used.
    """
    variables = {PROGRESS_VARIABLE: str(progress_file), KERNELS_VARIABLE: str(kernels_at_once)}
    if kernels_at_once > 1:  # NumPy and SciPy too must keep to the kernel's share of the cores.
        variables["OMP_NUM_THREADS"] = str(pool_size(kernels_at_once, "cpu").threads)
    scratch = progress_file.parent
    manager: dict[str, Any] = {"variables": variables}
    if os.name == "posix" and len(os.fsencode(scratch)) < _MAX_SOCKET_FOLDER_BYTES:
        manager |= {"transport": "ipc", "ip": f"{scratch}/kernel"}
    return {
        "kernel_name": "python3",
        "kernel_manager_class": _KernelWithVariables,
        "config": Config({"KernelManager": manager}),
        "start_timeout": _START_SECONDS,
        "extra_arguments": [
            "--log-level=CRITICAL",  # or it logs the interrupt before its shutdown as an error
            f"--IPKernelApp.code_to_run={_COLLECT_RARELY}",
        ],
    }
