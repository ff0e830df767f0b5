"""One job's folder in the store.

While the job runs, the folder is locked and holds `.started.json` and any checkpoints. The job is done once
`manifest.json` is in place and every file that it lists has its recorded size.
"""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from polyprobe.errors import InputError, file_error
from polyprobe.formats.files import SCRATCH_GLOB, read_json, refuse_newer, write_json
from polyprobe.formats.left_out import MANIFEST
from polyprobe.progress import say
from polyprobe.runs.job import Job
from polyprobe.training.workspace import CHECKPOINT_PREFIX, versions

FORMAT = 1
LOCK = ".lock"
STARTED = ".started.json"

_DISK_FULL_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# What a killed job can leave: our half-written files, those of safetensors, and pretraining's token ids.
_LEFTOVER_PATTERNS = (SCRATCH_GLOB, ".tmp*", ".ids-*")
_SILENT_WAIT = 2  # seconds of waiting for a lock before the user is told


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The manifest of a finished job. None if the job is unfinished, or one of its files is lost or cut short."""
    try:
        manifest = read_json(folder / MANIFEST)
    except (FileNotFoundError, InputError):
        return None
    refuse_newer(manifest, FORMAT, folder)
    for name, size in manifest["files"].items():
        path = folder / name
        if not path.is_file() or path.stat().st_size != size:
            return None
    return manifest


@contextmanager
def hold_lock(folder: Path, label: str) -> Iterator[None]:
    """Keep two runs from computing one job. The system frees the lock if its holder dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        held = lock.acquire(timeout=_SILENT_WAIT)
    except Timeout:
        say(f"waiting for another run, which is computing {label}")
        held = lock.acquire()
    with held:
        yield


def begin(folder: Path, job: Job) -> None:
    """Clear what an interrupted run left, except its checkpoints, and record which job this folder is for."""
    if (folder / MANIFEST).exists():
        say(f"{folder}: the stored result is damaged, so it is computed again")
        (folder / MANIFEST).unlink()
    for pattern in _LEFTOVER_PATTERNS:
        for path in folder.glob(pattern):
            _delete(path)
    write_json(folder / STARTED, {"format": FORMAT, "label": job.label, **job.description})


def finish(folder: Path, job: Job, seconds: float, threads: int) -> None:
    """Write the manifest, and only then delete the checkpoints, so that a kill at any moment loses no work."""
    manifest = {
        "format": FORMAT,
        "label": job.label,
        **job.description,
        "files": _result_sizes(folder),
        "seconds": round(seconds, 2),
        "threads": threads,
        "versions": versions(),
    }
    write_json(folder / MANIFEST, manifest)
    for checkpoint in list(folder.glob(f"{CHECKPOINT_PREFIX}*")):
        checkpoint.unlink()
    (folder / STARTED).unlink()


def _result_sizes(folder: Path) -> dict[str, int]:
    """The size in bytes of each file of a job's result. Checkpoints and hidden files are no part of it."""
    sizes = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        is_hidden = name.startswith(".") or path.name.startswith(".")
        if path.is_file() and not is_hidden and not name.startswith(CHECKPOINT_PREFIX):
            sizes[name] = path.stat().st_size
    return sizes


def empty(folder: Path) -> None:
    """Delete all but the lock, which the caller holds."""
    for path in list(folder.iterdir()):
        if path.name != LOCK:
            _delete(path)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


@contextmanager
def explain_full_disk(folder: Path) -> Iterator[None]:
    """Turn any library's error for a full disk into ours, which gives the remedy."""
    try:
        yield
    except Exception as error:
        if not _is_disk_full(error):
            raise
        remedy = "Free some space there and in TMPDIR (see polyprobe store), and run again: finished work is kept."
        raise file_error(folder, None, "the disk is full", remedy) from None


def _is_disk_full(error: Exception) -> bool:
    """Libraries raise errors of their own types that quote the system's message. numpy only reports a short write."""
    message = str(error)
    is_short_write = isinstance(error, OSError) and " requested and " in message
    return is_short_write or any(os.strerror(code) in message for code in _DISK_FULL_CODES)
