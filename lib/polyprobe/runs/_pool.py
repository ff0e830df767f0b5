"""A wave of jobs on this machine: a bounded pool, with the workers spread over the GPUs."""

import os
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import joblib
from filelock import FileLock, Timeout

from polyprobe._errors import InputError
from polyprobe.runs._job import Job

Compute = Callable[[Job, str, int], None]  # a job, its device and its threads
Failures = dict[str, BaseException]  # by the job's key
_last_slot = 0  # of this worker process


def by_model(jobs: Sequence[Job], least: int = 1) -> list[list[Job]]:
    """The jobs that read one model, together, so that it is loaded once. Groups are halved to keep `least` busy."""
    found: dict[object, list[Job]] = {}
    for job in jobs:
        model = job.inputs.get("model", job)
        found.setdefault(model.key if isinstance(model, Job) else model, []).append(job)
    # Seeds of one task come together too, and share its features.
    groups = [sorted(group, key=lambda job: job.label) for group in found.values()]
    while len(groups) < min(least, len(jobs)):
        groups.remove(largest := max(groups, key=len))
        groups += [largest[: len(largest) // 2], largest[len(largest) // 2 :]]
    return groups


def compute_each(compute: Compute, jobs: Sequence[Job], device: str, threads: int) -> Failures:
    failures: Failures = {}
    for job in jobs:
        try:
            compute(job, device, threads)
        except Exception as error:
            failures[job.key] = named(error, job)
            if not isinstance(error, InputError):  # a traceback does not survive the way back from a worker
                error.add_note("".join(traceback.format_tb(error.__traceback__)))
    return failures


def named(error: BaseException, job: Job) -> BaseException:
    error.__notes__ = [f"In the job '{job.label}' ({job.step}/{job.key}).", *getattr(error, "__notes__", [])]
    return error


def gpu_count(device: str) -> int:
    import torch

    return torch.cuda.device_count() if device in ("auto", "cuda") else 0


@contextmanager
def _slot(folder: Path, slots: int) -> Iterator[int]:
    """A number that no other worker holds; the same as last time if it is free, since that GPU has our context."""
    global _last_slot
    for slot in ((_last_slot + step) % slots for step in range(slots)):
        try:
            held = FileLock(folder / str(slot)).acquire(blocking=False)
        except Timeout:
            continue
        with held:
            _last_slot = slot
            yield slot
        return
    yield _last_slot  # the others moved while we looked


def _on_a_gpu(compute: Compute, jobs: list[Job], threads: int, folder: Path, slots: int, gpus: int) -> Failures:
    with _slot(folder, slots) as slot:
        return compute_each(compute, jobs, f"cuda:{slot % gpus}", threads)


def size(workers: int, device: str) -> tuple[int, int]:
    """The workers, at least one per GPU, and the threads of each.

    Sums depend on the number of threads, so it must not depend on how many jobs are left.
    """
    workers, asked = max(workers, gpu_count(device)), os.environ.get("OMP_NUM_THREADS", "")
    return workers, max(1, min(joblib.cpu_count() // workers, int(asked) if asked.isdecimal() else 2**16))


def run(compute: Compute, jobs: Sequence[Job], workers: int, device: str) -> Failures:
    (workers, threads), gpus = size(workers, device), gpu_count(device)
    groups = by_model(jobs, workers)
    with tempfile.TemporaryDirectory() as locks, warnings.catch_warnings():
        # joblib replaces a worker that has grown, between jobs, and warns of it. A crash still raises.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        calls = (
            joblib.delayed(_on_a_gpu)(compute, group, threads, Path(locks), workers, gpus)
            if gpus > 1
            else joblib.delayed(compute_each)(compute, group, device, threads)
            for group in groups
        )
        results = joblib.Parallel(workers if len(groups) > 1 else 1, batch_size=1)(calls)
    return {key: error for failures in results for key, error in failures.items()}
