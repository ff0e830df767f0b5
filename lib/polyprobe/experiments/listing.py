"""List every job of a study, with its time and disk, without running, downloading or translating anything.

Each experiment is called on a stand-in for the study. The stand-in notes the jobs that it is asked to run, and stops
the experiment where it would first read a result. An experiment must therefore pass all its jobs to `Study.run` or
`Study.gather` by the time that it first calls `gather`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from polyprobe.config import downloads
from polyprobe.config.catalog import Catalog
from polyprobe.errors import InputError, NotAvailable
from polyprobe.experiments.catalog_files import CatalogFiles, grammar_job, with_root
from polyprobe.experiments.discovery import Experiment, find_experiments
from polyprobe.experiments.study import LabelledJob, ResultsAreRead, Study, check_study, not_run
from polyprobe.hub.files import cached_commit, silence_transformers
from polyprobe.runs.failures import Failures
from polyprobe.runs.job import Absent, Cost, Job, with_needs
from polyprobe.runs.pool import pool_size
from polyprobe.runs.process import torch_settings
from polyprobe.runs.store import Store

DONE = "done"
TO_DO = "to do"
_UNKNOWN_COST = Cost(math.nan, math.nan)


class Listing(NamedTuple):
    jobs: list[Job]
    not_run: dict[str, str]  # why a part of the study has no jobs, by the part's name


class Needs(NamedTuple):
    jobs: list[Job]
    out_of_reach: set[str]  # the names of the files and models without which further jobs cannot be listed


@dataclass(frozen=True)
class _NotingStore(Store):
    """A store that computes nothing, and notes the jobs that it is asked for."""

    requested: list[Job] = field(default_factory=list)

    def attempt(self, jobs: Sequence[Job]) -> Failures:
        self.requested.extend(jobs)
        return {}


class _FilesAtHand(CatalogFiles):
    """A catalog's files as they are now. A file that is still to be downloaded or made is `Absent`.

    Any other missing file is an error, unless `allow_any_missing` is set.
    """

    def __init__(self, rooted_catalog: Catalog, store: Store, allow_any_missing: bool) -> None:
        super().__init__(rooted_catalog, store)
        self.rooted_catalog = rooted_catalog
        self._allow_any_missing = allow_any_missing

    def one(self, entry: str) -> Any:
        return Absent(entry) if self._is_absent(entry) else super().one(entry)

    def _files_of(self, entry: str) -> list[Any]:
        return [Absent(entry)] if self._is_absent(entry) else super()._files_of(entry)

    def _in_utf8(self, entry: str, path: Path) -> Any:
        readable_file = super()._in_utf8(entry, path)
        return readable_file if readable_file.exists() else Absent(entry)

    def _is_absent(self, entry: str) -> bool:
        catalog = self.rooted_catalog
        is_downloadable = any(Path(entry).is_relative_to(download.folder) for download in catalog.downloads)
        may_be_missing = is_downloadable or self._allow_any_missing
        return may_be_missing and not downloads.matching_files(Path(catalog.root), entry)


class _PlannedStudy(Study):
    """The stand-in for a study. An `offline` one also asks nothing of the hub, and allows any file to be missing."""

    is_plan = True

    def __init__(self, study: Study, rooted_catalog: Catalog, offline: bool) -> None:
        self._noting_store = _NotingStore(study.store.root)
        self._offline = offline
        super().__init__(study.profile, study.catalog, self._noting_store, overrides=())
        self.files = _FilesAtHand(rooted_catalog, self._noting_store, allow_any_missing=offline)

    def hub_commit(self, name: str, revision: str | None = None) -> str:
        if self._offline:
            return cached_commit(name, revision) or Absent(name)
        return super().hub_commit(name, revision)

    def gather(self, jobs: Sequence[LabelledJob], table: str) -> pd.DataFrame:
        self.run(jobs)
        raise ResultsAreRead

    def list_jobs(self, experiments: Mapping[str, Experiment], skip_on: type[Exception]) -> Listing:
        """An experiment that raises `skip_on` is listed as not run."""
        reasons = {}
        for name, experiment in experiments.items():
            try:
                experiment(self)
            except ResultsAreRead:
                pass
            except skip_on as error:
                reasons[name] = str(error)
        return Listing(with_needs(self._noting_store.requested), reasons)


def list_jobs(study: Study, experiments: Mapping[str, Experiment] | None = None) -> Listing:
    """The jobs of these experiments, by default those of the profile's notebooks. The builtin data is generated."""
    planned = _PlannedStudy(study, study.files.rooted_catalog, offline=False)
    if experiments is None:
        experiments = find_experiments(notebooks=study.profile.notebooks, own_files=study.profile.experiments)
    listing = planned.list_jobs(experiments, skip_on=NotAvailable)
    # A table goes on without a hub model that cannot be had, so no experiment reports that model.
    return Listing(listing.jobs, listing.not_run | planned.missing_models())


def list_needs(study: Study, notebooks: Sequence[int] = ()) -> Needs:
    """The jobs that clean-up must keep for a study, or for some notebooks. It writes nothing, and uses no network."""
    catalog = study.catalog
    data_jobs = []
    if catalog.grammar:
        data_jobs = [grammar_job(catalog.grammar)]
        catalog = with_root(catalog, study.store.folder(data_jobs[0]))
    experiments = find_experiments(notebooks=notebooks, own_files=study.profile.experiments)
    planned = _PlannedStudy(study, catalog, offline=True)
    listing = planned.list_jobs(experiments, skip_on=InputError)
    out_of_reach = {str(name) for job in listing.jobs for name in job.inputs_of_type(Absent)}
    return Needs(data_jobs + listing.jobs, out_of_reach | planned.paths_out_of_reach)


def list_exports(study: Study) -> list[Job]:
    """The jobs of the profile's notebooks, and those of any other notebook that are finished."""
    of_profile = list_needs(study, study.profile.notebooks).jobs
    finished = [job for job in list_needs(study).jobs if study.store.manifest(job)]
    return with_needs([*of_profile, *finished])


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
