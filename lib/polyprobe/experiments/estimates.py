"""A study's plan: its jobs, with the time and the disk that each took or will take."""

import math

import pandas as pd

from polyprobe.experiments.listing import list_jobs
from polyprobe.experiments.study import Study, check_study, not_run
from polyprobe.hub.files import silence_transformers
from polyprobe.runs.job import Cost, Job
from polyprobe.runs.pool import pool_size
from polyprobe.runs.process import torch_settings
from polyprobe.runs.store import Store

DONE = "done"
TO_DO = "to do"
_UNKNOWN_COST = Cost(math.nan, math.nan)


def _estimated_cost(job: Job, store: Store) -> Cost:
    if job.step.cost is None:
        return _UNKNOWN_COST
    try:
        with silence_transformers():
            return job.step.cost(job, store)
    except ValueError:  # a model whose size cannot be told, such as an OpenNMT-py checkpoint
        return _UNKNOWN_COST


def plan(study: Study) -> pd.DataFrame:
    """List a study's jobs with their cost, without running, downloading or translating anything.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each job: its `step`, `label`, `status`, `seconds` and `bytes`. A job that is "done" has its recorded
        figures. One that is "to do" has rough ones, from a few timed steps of a model of its size on this machine. They
        are corrected by how long the step's finished jobs took, and are NaN for steps that only prepare data. A part of
        the study that cannot be run has one row, with no step, whose status says why.

    Examples:
        >>> from polyprobe import studies
        >>> jobs = studies.plan(studies.load("quick"))
        >>> int((jobs.step == "translator").sum())
        17
    """
    check_study(study)
    store = study.store
    listing = list_jobs(study)
    threads = store.slurm.cpus if store.slurm else pool_size(store.workers, store.device).threads
    manifests = {job: store.manifest(job) for job in listing.jobs}
    open_steps = {job.step.name for job, manifest in manifests.items() if manifest is None}
    rows = []
    with torch_settings(store.device, threads):  # the models are timed as a job would run them
        for job, manifest in manifests.items():
            estimate = _estimated_cost(job, store) if job.step.name in open_steps else _UNKNOWN_COST
            cost = estimate if manifest is None else (manifest["seconds"], sum(manifest["files"].values()))
            rows.append((job.step.name, job.label, TO_DO if manifest is None else DONE, *cost, estimate.seconds))
    for part, reason in listing.not_run.items():
        rows.append(("", part, not_run(reason), *_UNKNOWN_COST, math.nan))
    table = pd.DataFrame(rows, columns=["step", "label", "status", "seconds", "bytes", "estimate"])
    table = table.astype({"seconds": float, "bytes": float})

    finished = table[(table.status == DONE) & (table.estimate > 0)].groupby("step")
    correction = table.step.map(finished.seconds.sum() / finished.estimate.sum()).fillna(1)
    table.loc[table.status == TO_DO, "seconds"] *= correction
    return table.drop(columns="estimate")
