"""Where long work is done: a folder, a device, and the saved parts from which interrupted work goes on."""

import hashlib
import json
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from polyprobe import __version__
from polyprobe.formats.files import write_atomically

CHECKPOINT_PREFIX = "checkpoint"  # a file whose name starts so is no part of its job's result
WORTH_SAVING = 1.0  # seconds; a part that took less is computed again instead
_RECORDED_LIBRARIES = ("torch", "transformers", "tokenizers", "sacremoses", "sacrebleu", "numpy")

Part = dict[str, Any]  # arrays, and whatever JSON holds


@dataclass(frozen=True)
class Checkpoints:
    """The finished parts of work that has no training loop, such as a layer's probe. With no folder, none is kept."""

    folder: Path | None = None
    outer_names: tuple[str, ...] = ()

    def within(self, name: str) -> "Checkpoints":
        """The same folder, for parts that must be told from others of the same names, such as another task's."""
        return Checkpoints(self.folder, (*self.outer_names, name))

    def compute_or_resume(self, name: object, compute: Callable[[], Part]) -> Part:
        """The result of `compute()`, read from disk if an interrupted run saved it under this name."""
        if self.folder is None:
            return compute()
        full_name = "/".join([*self.outer_names, repr(name)])
        digest = hashlib.sha256(full_name.encode()).hexdigest()[:16]
        path = self.folder / f"{CHECKPOINT_PREFIX}-{digest}.safetensors"
        saved = _read_part(path)
        if saved is not None:
            return saved
        start = time.perf_counter()
        part = compute()
        if time.perf_counter() - start >= WORTH_SAVING:
            _write_part(path, part)
        return part


@dataclass(frozen=True)
class Workspace:
    """What a running job gets besides its inputs. None of it enters the key."""

    folder: Path  # the job's result is the files that it leaves here
    device: str
    report: Callable[[float], None]  # takes the finished share of the work, from 0 to 1
    cores: int = 1

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.folder)


@cache
def versions() -> dict[str, str]:
    """The versions of polyprobe, Python and the libraries that can change a result."""
    libraries = {name: metadata.version(name) for name in _RECORDED_LIBRARIES}
    return {"polyprobe": __version__, "python": platform.python_version(), **libraries}


def _read_part(path: Path) -> Part | None:
    """None if the file is missing or damaged."""
    try:
        with safe_open(path, "np") as file:
            array_names = file.keys()
            arrays = {name: file.get_tensor(name) for name in array_names}
            return json.loads(file.metadata()["values"]) | arrays
    except (FileNotFoundError, SafetensorError):
        return None


def _write_part(path: Path, part: Part) -> None:
    arrays = {name: np.ascontiguousarray(value) for name, value in part.items() if isinstance(value, np.ndarray)}
    other_values = {name: value for name, value in part.items() if name not in arrays}
    with write_atomically(path) as scratch:
        save_file(arrays, scratch, metadata={"values": json.dumps(other_values)})
