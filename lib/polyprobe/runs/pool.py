"""Compute a wave of jobs on this machine, in a pool of worker processes that are spread over the GPUs."""

import os
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import joblib
from filelock import FileLock, Timeout
from joblib.externals.loky.process_executor import TerminatedWorkerError

from polyprobe.errors import InputError
from polyprobe.runs.failures import Compute, Failures, compute_each, with_job_note
from polyprobe.runs.job import Job
from polyprobe.training import gpus

KERNELS_VARIABLE = "POLYPROBE_KERNELS"  # `polyprobe run` sets it to the number of notebooks that share the workers
_WORKER_DIED = "Its process died, most likely for lack of memory. Lower compute.workers, or the job's size."
_last_slot = 0  # the slot that this worker process held last


class PoolSize(NamedTuple):
    workers: int
    threads: int  # of each worker


def run(compute: Compute, jobs: Sequence[Job], workers: int, device: str) -> Failures:
    """Compute jobs that do not need each other, and return the errors of those that failed."""
    size = pool_size(workers, device)
    size = size._replace(workers=max(1, size.workers // int(os.environ.get(KERNELS_VARIABLE, 1))))
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        # Between jobs, joblib replaces a worker whose memory has grown, and warns of it. A crash still raises.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        pool = _Pool(compute, device, size, gpu_count(device), Path(folder), os.getpid())
        return pool.run(jobs)


def pool_size(workers: int, device: str) -> PoolSize:
    """At least one worker for each GPU. The cores are shared out evenly, up to OMP_NUM_THREADS for each worker.

    The last digits of a sum depend on the number of threads, so that number never depends on how many jobs are left.
    """
    workers = max(workers, gpu_count(device))
    threads = joblib.cpu_count() // workers
    thread_limit = os.environ.get("OMP_NUM_THREADS", "")
    if thread_limit.isdecimal():
        threads = min(threads, int(thread_limit))
    return PoolSize(workers, max(1, threads))


def gpu_count(device: str) -> int:
    """The number of GPUs to spread the workers over. It is 0 for any other device, and for one named GPU."""
    if device == "auto":
        gpus.warn_if_unusable()
    return gpus.usable_count() if device in ("auto", "cuda") else 0


def group_by_model(jobs: Sequence[Job], min_groups: int = 1) -> list[list[Job]]:
    """Put the jobs that read the same model into one group, so that one worker loads that model once.

    A job reads a model if it has the input `model`. The largest group is halved until there are `min_groups`, so that
    no worker is idle.
    """
    by_model: dict[object, list[Job]] = {}
    for job in jobs:
        model = job.inputs.get("model", job)
        weights = model.key if isinstance(model, Job) else model
        by_model.setdefault((weights, job.inputs.get("untrained")), []).append(job)
    # Sorting by label puts the seeds of one task side by side, where they share its features.
    groups = [sorted(group, key=lambda job: job.label) for group in by_model.values()]
    while len(groups) < min(min_groups, len(jobs)):
        largest = max(groups, key=len)
        half = len(largest) // 2
        groups.remove(largest)
        groups += [largest[:half], largest[half:]]
    return groups


@dataclass(frozen=True)
class _Pool:
    compute: Compute
    device: str
    size: PoolSize
    gpus: int
    folder: Path  # holds a lock for each slot, and an empty file for each job that is under way
    parent_id: int  # of the process that started the pool

    def run(self, jobs: Sequence[Job], isolate: bool = False) -> Failures:
        """With `isolate`, even a single job gets a process of its own, so that its death does not end ours."""
        groups = group_by_model(jobs, self.size.workers)
        if isolate:
            processes = max(2, self.size.workers)
        elif len(groups) > 1:
            processes = self.size.workers
        else:
            processes = 1  # joblib then works in this process
        calls = [joblib.delayed(self._work)(group) for group in groups]
        try:
            results = joblib.Parallel(processes, batch_size=1)(calls)
        except TerminatedWorkerError:
            results = self._retry_after_death(jobs)
        return {key: error for failures in results for key, error in failures.items()}

    def _retry_after_death(self, jobs: Sequence[Job]) -> list[Failures]:
        """A dead worker takes the whole pool down. To find the cause, each job that was under way is run alone."""
        if len(jobs) == 1:
            [job] = jobs
            return [{job.key: with_job_note(InputError(_WORKER_DIED), job)}]
        suspects = [job for job in jobs if (self.folder / job.key).exists()] or list(jobs)
        others = [job for job in jobs if job not in suspects]
        results = [self.run([job], isolate=True) for job in suspects]
        if others:
            results.append(self.run(others, isolate=True))
        return results

    def _work(self, jobs: list[Job]) -> Failures:
        """What a worker does with one group of jobs."""
        _exit_with_parent(self.parent_id)
        if self.gpus <= 1:
            return compute_each(self._compute_with_mark, jobs, self.device, self.size.threads)
        with _free_slot(self.folder, self.size.workers) as slot:
            return compute_each(self._compute_with_mark, jobs, f"cuda:{slot % self.gpus}", self.size.threads)

    def _compute_with_mark(self, job: Job, device: str, threads: int) -> None:
        """The mark stays behind only if the process dies."""
        mark = self.folder / job.key
        mark.touch()
        try:
            self.compute(job, device, threads)
        finally:
            mark.unlink()


@contextmanager
def _free_slot(folder: Path, slots: int) -> Iterator[int]:
    """A number below `slots` that no other worker holds. It decides the worker's GPU.

    A worker tries its last slot first, since it already has a CUDA context on that GPU.
    """
    global _last_slot
    for offset in range(slots):
        slot = (_last_slot + offset) % slots
        try:
            lock = FileLock(folder / str(slot)).acquire(blocking=False)
        except Timeout:
            continue
        with lock:
            _last_slot = slot
            yield slot
        return
    # Other workers changed slots during the search, so each slot looked taken.
    yield _last_slot


@cache
def _exit_with_parent(parent_id: int) -> None:
    """End this worker when the run is killed. It would otherwise work on unseen, and hold its job's lock."""

    def watch_parent() -> None:
        while os.getppid() == parent_id:
            time.sleep(0.5)
        os._exit(1)

    is_worker = os.getppid() == parent_id
    if is_worker:
        threading.Thread(target=watch_parent, daemon=True).start()
