"""The store: a folder for each job, and the order in which missing jobs are computed.

Missing jobs are sorted into waves. The jobs of one wave need only finished jobs and earlier waves, so they can run at
the same time.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from polyprobe.config.profile import Slurm
from polyprobe.errors import InputError, NotAvailable
from polyprobe.formats.left_out import left_out_error
from polyprobe.progress import say
from polyprobe.runs import _slurm, job_folder, notes, pool, process, progress, provenance
from polyprobe.runs.failures import Failures, error_message, raise_first, with_job_note
from polyprobe.runs.job import Job, Workspace, with_needs
from polyprobe.runs.scratch import remove_abandoned
from polyprobe.training.workspace import CHECKPOINT_PREFIX

_DONE = -1  # the wave number of a job that needs no computing


@dataclass(frozen=True)
class Store:
    """The jobs under `root`. Missing ones are computed by `workers` processes here, or through `slurm` if it is set."""

    root: Path
    device: str = "auto"
    workers: int = 1
    slurm: Slurm | None = None

    def folder(self, job: Job) -> Path:
        """Where the job's result is, or will be."""
        return self.root / job.step.name / job.key

    def manifest(self, job: Job) -> dict[str, Any] | None:
        """The record of a finished job, or None if the job is not done."""
        return job_folder.read_manifest(self.folder(job))

    def get(self, job: Job) -> Path:
        """The job's folder, after computing the job if it was missing."""
        [folder] = self.run([job])
        return folder

    def run(self, jobs: Sequence[Job]) -> list[Path]:
        """As `get`, for many jobs. An error is raised only after all the jobs that it does not touch have finished."""
        failures = self.attempt(jobs)
        if failures:
            raise_first(failures)
        return [self.folder(job) for job in jobs]

    def attempt(self, jobs: Sequence[Job]) -> Failures:
        """Compute whatever is missing, and return the errors. A failed job stops only the jobs that need it."""
        failures: Failures = {}
        failed_in_earlier_notebooks = dict(notes.read(notes.FAILED))
        for wave in self.pending(jobs):
            ready = []
            for job in wave:
                failed_needs = [need for need in job.needs if need.key in failures]
                if job.key in failed_in_earlier_notebooks:
                    failures[job.key] = with_job_note(InputError(failed_in_earlier_notebooks[job.key]), job)
                elif failed_needs:
                    failures[job.key] = failures[failed_needs[0].key]
                else:
                    ready.append(job)
            if ready:
                failures |= self._run_wave(ready)
        if notes.is_followed():
            self._note_versions_and_files(with_needs(jobs))
        return failures

    def pending(self, jobs: Iterable[Job]) -> list[list[Job]]:
        """The jobs that `run` would compute, in waves. What a finished job rests on is not looked at."""
        wave_numbers: dict[str, int] = {}
        waves: list[list[Job]] = []

        def place(job: Job) -> int:
            """Put a missing job into the wave after the last of its needs, and return that wave's number."""
            if job.key in wave_numbers:
                return wave_numbers[job.key]
            number = _DONE
            if self.manifest(job) is None:
                number = 1 + max((place(need) for need in job.needs), default=_DONE)
                if number == len(waves):
                    waves.append([])
                waves[number].append(job)
            wave_numbers[job.key] = number
            return number

        for job in jobs:
            place(job)
        return waves

    def _run_wave(self, jobs: list[Job]) -> Failures:
        remove_abandoned(self.root)
        step_names = dict.fromkeys(job.step.name for job in jobs)
        folders = [self.folder(job) for job in jobs]
        with progress.watch(", ".join(step_names), folders):
            if self.slurm:
                failures = _slurm.run(self._compute, jobs, self.slurm, self.device, logs=self.root / ".slurm")
            else:
                failures = pool.run(self._compute, jobs, self.workers, self.device)
        for key, error in failures.items():
            # NotAvailable is an answer, which each notebook shows as "not run".
            if not isinstance(error, NotAvailable):
                notes.add(notes.FAILED, [[key, error_message(error)]])
            # A missing package shows among the installed ones. Any other cause may be gone next time, unseen.
            if not isinstance(error.__context__, ImportError):
                notes.add(notes.UNCACHEABLE, ["one of its jobs could not be computed"])
        return failures

    def _note_versions_and_files(self, jobs: list[Job]) -> None:
        """Tell the report which libraries made these results, and from which files and jobs.

        A stored result may be older than this run's libraries, and a data file may be edited after the report is made.
        """
        versions = []
        whole_jobs = []
        for job in jobs:
            manifest = self.manifest(job)
            if manifest is not None:
                versions += [f"{library} {version}" for library, version in manifest["versions"].items()]
                if not manifest.get("left_out"):
                    whole_jobs.append(job)
        provenance.note_splits((job, self.folder(job)) for job in whole_jobs)
        notes.add(notes.VERSION, versions)
        notes.add(notes.STORED, [notes.stamp(self.folder(job)) for job in jobs])
        paths = {path for job in jobs for path in job.paths}
        notes.add(notes.FILE, [notes.stamp(path) for path in paths])

    def _compute(self, job: Job, device: str, threads: int) -> None:
        """Compute one job in this process. Its needs are done."""
        folder = self.folder(job)
        with job_folder.explain_full_disk(folder), job_folder.hold_lock(folder, job.label):
            if self.manifest(job) is not None:  # another run computed it while this one waited
                return
            if _files_were_edited(job):
                raise _edit_error(job)
            for need in job.needs:
                error = left_out_error(self.folder(need))
                if error:
                    raise error
            job_folder.begin(folder, job)
            saved_parts = list(folder.glob(f"{CHECKPOINT_PREFIX}-*"))
            if saved_parts:
                say(f"{folder.name}: going on from {len(saved_parts)} saved parts")
            start = time.perf_counter()
            workspace = Workspace(folder, device, partial(progress.record_share, folder), threads)
            with process.torch_settings(device, threads):
                job.step.run(workspace, **job.arguments(self.folder))
            if _files_were_edited(job):
                job_folder.empty(folder)
                raise _edit_error(job)
            job_folder.finish(folder, job, time.perf_counter() - start, threads)


def _files_were_edited(job: Job) -> bool:
    """Whether an input file has changed since the job got its key. No result may then be stored under that key."""
    if not job.paths:
        return False
    same_job_now = Job(job.step, job.label, job.inputs)
    return same_job_now.description != job.description


def _edit_error(job: Job) -> InputError:
    paths = ", ".join(str(path) for path in job.paths)
    return InputError(f"One of {paths} was edited during the run. Run again.")
