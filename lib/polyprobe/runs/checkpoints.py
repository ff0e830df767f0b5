"""Checkpoints for jobs that have no training loop.

A long job passes each part of its work, such as one layer's probe, through `compute_or_resume`. The parts are saved in
the job's folder until the job is done, so a job that was killed goes on from the last saved part.
"""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from polyprobe.formats.files import write_atomically
from polyprobe.runs.progress import say

CHECKPOINT_PREFIX = "checkpoint"  # a file whose name starts so is no part of its job's result
WORTH_SAVING = 1.0  # seconds; a part that took less is computed again instead

Part = dict[str, Any]  # arrays, and whatever JSON holds
_job_folder: ContextVar[Path | None] = ContextVar("job_folder", default=None)
_outer_names: ContextVar[tuple[str, ...]] = ContextVar("outer_names", default=())


@contextmanager
def saving_parts_in(folder: Path) -> Iterator[None]:
    """Tell `compute_or_resume` which job is running, so that the probes need not pass a folder around."""
    saved_parts = list(folder.glob(f"{CHECKPOINT_PREFIX}-*"))
    if saved_parts:
        say(f"{folder.name}: going on from {len(saved_parts)} saved parts")
    token = _job_folder.set(folder)
    try:
        yield
    finally:
        _job_folder.reset(token)


@contextmanager
def parts_named(name: str) -> Iterator[None]:
    """Keep the parts of this block apart from those of the job's other blocks, such as its other tasks."""
    token = _outer_names.set((*_outer_names.get(), name))
    try:
        yield
    finally:
        _outer_names.reset(token)


def compute_or_resume(name: object, compute: Callable[[], Part]) -> Part:
    """The result of `compute()`, read from disk if an interrupted run of this job saved it.

    `name` tells this part from the job's other parts. Outside a job, nothing is saved or read.
    """
    folder = _job_folder.get()
    if folder is None:
        return compute()
    full_name = "/".join([*_outer_names.get(), repr(name)])
    digest = hashlib.sha256(full_name.encode()).hexdigest()[:16]
    path = folder / f"{CHECKPOINT_PREFIX}-{digest}.safetensors"
    saved = _read_part(path)
    if saved is not None:
        return saved
    start = time.perf_counter()
    part = compute()
    if time.perf_counter() - start >= WORTH_SAVING:
        _write_part(path, part)
    return part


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
