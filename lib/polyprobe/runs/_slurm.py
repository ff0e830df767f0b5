"""Compute a wave of jobs as Slurm job arrays, through submitit.

The store must be on a file system that the nodes share: a node writes a job's result there, and sends back only its
errors. So must the Hugging Face cache: a node may have no network, so models are downloaded before their jobs are
submitted.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polyprobe.config.profile import Slurm
from polyprobe.errors import InputError
from polyprobe.hub.files import download_model
from polyprobe.progress import PROGRESS_VARIABLE
from polyprobe.runs.failures import Compute, Failures, compute_each, with_job_note
from polyprobe.runs.job import Job
from polyprobe.runs.pool import group_by_model

_LARGEST_ARRAY = 1000  # Slurm's default limit
_LONGEST_PAUSE = 30.0  # seconds between two looks at the queue
_MAX_FAILED_LOOKS = 20  # in a row, each after the longest pause
_RESULT_LAG = 15.0  # seconds that a shared file system may take to show a result

Handle = Any  # submitit's Job: one element of an array that was submitted


@dataclass(frozen=True)
class Task:
    """One element of a job array. It computes a group of our jobs, one after another."""

    compute: Compute
    jobs: list[Job]
    device: str
    threads: int
    progress_file: Path

    def __call__(self) -> Failures:
        # The inherited value names a file on the submitting machine.
        os.environ[PROGRESS_VARIABLE] = str(self.progress_file)
        return compute_each(self.compute, self.jobs, self.device, self.threads)

    def checkpoint(self) -> Any:
        """submitit calls this on preemption or near the time limit, and queues the task that it returns.

        The same task serves, since each of its jobs goes on from its own checkpoint.
        """
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def run(compute: Compute, jobs: Sequence[Job], settings: Slurm, device: str, logs: Path) -> Failures:
    """Submit jobs that do not need each other, wait for them, and return the errors of those that failed."""
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Run on the cluster's login node, or set compute.executor=local.")
    failures = _download_models(jobs)
    ready_jobs = [job for job in jobs if job.key not in failures]
    cpu_jobs = [job for job in ready_jobs if not job.step.gpu]
    gpu_jobs = [job for job in ready_jobs if job.step.gpu]
    submitted: list[tuple[Handle, Task]] = []
    try:
        for chosen_jobs, task_device, gpus in [(cpu_jobs, "cpu", 0), (gpu_jobs, device, settings.gpus)]:
            groups = group_by_model(chosen_jobs)
            tasks = [Task(compute, group, task_device, settings.cpus, logs / "progress.log") for group in groups]
            for start in range(0, len(tasks), _LARGEST_ARRAY):
                array = tasks[start : start + _LARGEST_ARRAY]
                handles = _submit_array(array, settings, gpus, logs)
                submitted += zip(handles, array, strict=True)
        _wait_for({handle.job_id for handle, _ in submitted})
    except BaseException:
        _cancel({handle.job_id for handle, _ in submitted})
        raise
    for handle, task in submitted:
        failures |= _failures_of(handle, task)
    return failures


def _download_models(jobs: Sequence[Job]) -> Failures:
    """Download each hub model that the jobs read, and return an error for each job whose model cannot be had."""
    jobs_by_model: dict[tuple[str, str], list[Job]] = {}
    for job in jobs:
        name = job.inputs.get("model") or job.inputs.get("pretrained")
        if isinstance(name, str) and "revision" in job.inputs:  # any other model is a path or a job
            jobs_by_model.setdefault((name, job.inputs["revision"]), []).append(job)

    failures: Failures = {}
    for (name, commit), its_jobs in jobs_by_model.items():
        try:
            download_model(name, commit)
        except InputError as error:
            with_job_note(error, its_jobs[0])
            failures |= {job.key: error for job in its_jobs}
    return failures


def _submit_array(tasks: list[Task], settings: Slurm, gpus: int, logs: Path) -> list[Handle]:
    import submitit

    sbatch_options: dict[str, Any] = {"requeue": True}
    if gpus:
        sbatch_options["gres"] = f"gpu:{gpus}"
        partition = settings.partition
    else:
        partition = settings.cpu_partition or settings.partition
    executor = submitit.SlurmExecutor(logs, max_num_timeout=settings.timeouts)
    executor.update_parameters(
        job_name=f"polyprobe-{tasks[0].jobs[0].step.name}",
        partition=partition,
        account=settings.account,
        cpus_per_task=settings.cpus,
        srun_args=[f"--cpus-per-task={settings.cpus}"],  # From 22.05 to 23.02, srun does not inherit it.
        mem=f"{settings.memory_gb}G",
        time=settings.minutes,
        array_parallelism=settings.parallel,
        setup=settings.setup,
        additional_parameters=sbatch_options | settings.options,
    )
    # Jobs that are submitted from inside an allocation would inherit its limits, so Slurm's variables are cleared.
    # These two stay, since they say where the cluster is.
    cluster = {name: value for name, value in os.environ.items() if name in ("SLURM_CONF", "SLURM_CONF_SERVER")}
    try:
        with submitit.helpers.clean_env():
            os.environ.update(cluster)
            return executor.submit_array(tasks)
    except submitit.core.utils.FailedJobError as error:
        cause = " ".join(str(error).split())
        remedy = "Check compute.slurm: partition, cpu_partition, gpus and sizes."
        raise InputError(f"Slurm refused the jobs ({cause}). {remedy}") from None


def _wait_for(slurm_ids: set[str]) -> None:
    start = time.monotonic()
    while not slurm_ids.isdisjoint(_queued_ids()):
        elapsed = time.monotonic() - start
        time.sleep(min(_LONGEST_PAUSE, max(1, elapsed / 20)))


def _queued_ids() -> list[str]:
    """Ask squeue, for hidden partitions too. submitit's own way needs accounting, which a cluster may not keep."""
    command = ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"]
    for _ in range(_MAX_FAILED_LOOKS):
        answer = subprocess.run(command, capture_output=True, text=True)
        if answer.returncode == 0:
            return answer.stdout.split()
        time.sleep(_LONGEST_PAUSE)  # The controller may only be busy.
    raise InputError(f"squeue keeps failing ({answer.stderr.strip()}). Run again once it works: finished work is kept.")


def _cancel(slurm_ids: set[str]) -> None:
    """An element's id is `<array>_<index>`, and whole arrays are cancelled."""
    array_ids = {slurm_id.partition("_")[0] for slurm_id in slurm_ids}
    if array_ids:
        subprocess.run(["scancel", *array_ids], capture_output=True)


def _failures_of(handle: Handle, task: Task) -> Failures:
    """The errors that an ended task sent back. If it sent nothing, all its jobs failed."""
    result_file = handle.paths.result_pickle
    deadline = time.monotonic() + _RESULT_LAG
    while not result_file.exists() and time.monotonic() < deadline:
        time.sleep(1)
    if result_file.exists():
        # submitit's public `result` needs accounting. This reads the file, and tries again if it is still empty.
        outcome, failures = handle._get_outcome_and_result()  # noqa: SLF001
        if outcome == "success":
            return failures
    problem = f"Slurm job {handle.job_id} ended without a result; see {handle.paths.stderr}"
    message = f"{problem}. If it ran out of memory, raise memory_gb."
    return {job.key: with_job_note(InputError(message), job) for job in task.jobs}
