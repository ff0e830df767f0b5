"""A study: a profile, a catalog and a store, chosen together.

Every experiment is a function of a study, and has the same form. It builds its jobs from the profile's settings and
the catalog's files, and passes them to `Study.gather`, which computes the missing ones and stacks their tables.
"""

import hashlib
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from polyprobe.checks import check_type
from polyprobe.config import load_catalog, load_profile
from polyprobe.config.catalog import Catalog
from polyprobe.config.loading import portable_names, split_overrides
from polyprobe.config.profile import Profile
from polyprobe.errors import NotAvailable, warn
from polyprobe.experiments.catalog_files import CatalogFiles
from polyprobe.experiments.source_line import source_line
from polyprobe.folders import default_store
from polyprobe.formats.files import PathLike, as_path, write_json
from polyprobe.formats.left_out import require
from polyprobe.hub.files import current_commit
from polyprobe.runs import notes
from polyprobe.runs.failures import distinct_errors, error_message, message_with_job, raise_first
from polyprobe.runs.job import Job
from polyprobe.runs.store import Store

KNOWN_STUDIES = ".studies"  # the folder of the store that names the profiles and catalogs that have used it
PROVENANCE = ["catalog", "profile"]  # the columns that `Study.gather` puts last
RUN = "run"  # the status of a part of a study that could be run

Columns = dict[str, Any]  # values that say whose rows these are, such as {"model": "mine", "seed": 1}


class LabelledJob(NamedTuple):
    """A job, with the columns that go in front of the rows that it makes."""

    columns: Columns
    job: Job


class ResultsAreRead(Exception):
    """In a plan, this ends an experiment at the point where it would read its results."""


def check_study(study: object) -> None:
    check_type(study, Study, "study", "a Study, from studies.load(profile)")


def not_run(reason: object) -> str:
    """The status of a part of a study that could not be run."""
    return f"not run: {reason}"


def load(
    profile: PathLike = "quick",
    data: PathLike | None = None,
    overrides: str | Sequence[str] = (),
    store: PathLike | None = None,
) -> "Study":
    """Choose the settings and the data of a study. Nothing is computed yet.

    Args:
        profile: The name of a file in `params/`, such as "quick", "laptop" or "paper", or the path of a YAML file.
        data: The name of a catalog in `params/data/`, or the path of one. By default, the profile's.
        overrides: Changed settings, each written as `dotted.key=value`.
        store: The folder of computed results. By default POLYPROBE_STORE, or `store/` in the project.

    Returns:
        The study, which the other functions of this package take as their first argument.

    Examples:
        >>> from polyprobe import studies
        >>> studies.load("quick", overrides=["seeds=[1, 2]"])
        Study(profile: quick with seeds=[1, 2], data: builtin, seeds: [1, 2])
    """
    changes = split_overrides(overrides)
    settings = load_profile(profile, changes)
    catalog_name = settings.data if data is None else data
    root = default_store() if store is None else as_path(store).absolute()
    compute = settings.compute
    return Study(
        settings,
        load_catalog(catalog_name),
        Store(root, compute.device, compute.workers, compute.cluster()),
        changes,
        portable_names(profile, catalog_name),
    )


class Study:
    """The settings, the data and the stored results of one study. Get one from `studies.load`.

    Attributes:
        profile: The settings, with any overrides applied.
        catalog: Which files play which role.
    """

    is_plan = False  # in a plan, jobs are listed and not run, so their results cannot be read

    def __init__(
        self,
        profile: Profile,
        catalog: Catalog,
        store: Store,
        overrides: Sequence[str],
        origin: dict[str, str] | None = None,
    ) -> None:
        self.profile = profile
        self.catalog = catalog
        self.store = store
        self.files = CatalogFiles(catalog, store)
        self.label = f"{profile.name} with {'; '.join(overrides)}" if overrides else profile.name
        self.failures: dict[str, str] = {}  # the error of each job that failed, by the job's key
        self.paths_out_of_reach: set[str] = set()  # of models, whose jobs clean-up must keep all the same
        self._origin = origin  # the names or paths of the profile and the catalog
        self._warnings: set[str] = set()
        self._hub_answers: dict[tuple[str, str | None], str | NotAvailable] = {}

    def __repr__(self) -> str:
        return f"Study(profile: {self.label}, data: {self.catalog.name}, seeds: {self.profile.seeds})"

    def source(self, *roles: str) -> str:
        """The line to put under a figure or table: its data, the profile and the seeds.

        Args:
            *roles: The catalog's roles whose data went into the result, such as "parallel" and "probing". The
                further role "ratings" says where the ratings of `studies.ratings` come from, "agreement" is the
                treebanks of the profile's section `use`, and "transfer" is the sets of `nli.transfer`.

        Examples:
            >>> from polyprobe import studies
            >>> studies.load("quick").source("nli")
            'Demonstration on generated data, not evidence. Data (builtin): Plain; Rich. Profile: quick; seed 1.'
        """
        return source_line(self.profile, self.label, self.catalog, roles)

    def dataset(self, role: str) -> Any:
        """The catalog's entry for a role. NotAvailable is raised if it has none."""
        entry = getattr(self.catalog, role)
        if not entry:
            remedy = "docs/data.md shows how to add one."
            raise NotAvailable(
                f"The catalog '{self.catalog.name}' has no {role} entry. {remedy}", "Use a catalog that has it."
            )
        return entry

    def hub_commit(self, name: str, revision: str | None = None) -> str:
        """The commit that a hub model's name and revision stand for. NotAvailable is raised if it cannot be had.

        The hub is asked once for each study and name, since with no network each try can take long.
        """
        if (name, revision) not in self._hub_answers:
            try:
                self._hub_answers[name, revision] = current_commit(name, revision)
            except NotAvailable as error:
                self._hub_answers[name, revision] = error
                notes.add(notes.UNCACHEABLE, [f"{name} could not be had"])
        answer = self._hub_answers[name, revision]
        if isinstance(answer, NotAvailable):
            raise answer
        return answer

    def missing_models(self) -> dict[str, str]:
        """Why each hub model that was asked for cannot be had."""
        return {
            name: str(answer) for (name, _), answer in self._hub_answers.items() if isinstance(answer, NotAvailable)
        }

    def run(self, jobs: Sequence[LabelledJob]) -> list[LabelledJob]:
        """Compute the missing jobs, and return those that are done.

        A job's error is raised. Under `polyprobe run`, if other jobs are done, its results are merely missing,
        which a warning and the report point out.
        """
        self._tell_the_store()
        failures = self.store.attempt([job for _, job in jobs])
        done = [labelled for labelled in jobs if labelled.job.key not in failures]
        may_go_on = notes.is_followed() and len(done) > 0
        if failures and not may_go_on:
            raise_first(failures)
        for error in distinct_errors(failures):
            notes.add(notes.MISSING, [message_with_job(error)])
            warnings.warn(f"Results are missing. {message_with_job(error)}", stacklevel=1)
        self.failures |= {key: error_message(error) for key, error in failures.items()}
        return done

    def gather(self, jobs: Sequence[LabelledJob], table: str) -> pd.DataFrame:
        """Run the jobs, and stack the file `<table>.parquet` of each.

        A job's labelling columns come first, then its table's own, and last the names of the catalog and the profile.
        """
        frames = []
        for columns, job in self.run(jobs):
            frame = pd.read_parquet(require(self.store.folder(job), f"{table}.parquet"))
            own_columns = [name for name in frame if name not in columns]
            frames.append(frame.assign(**columns)[[*columns, *own_columns]])
        return pd.concat(frames, ignore_index=True).assign(catalog=self.catalog.name, profile=self.label)

    def warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            warn(message)

    def with_folders(self, jobs: Sequence[LabelledJob]) -> list[LabelledJob]:
        """The same jobs, each with its `folder` in the store as one more column."""
        return [LabelledJob(columns | {"folder": str(self.store.folder(job))}, job) for columns, job in jobs]

    def _tell_the_store(self) -> None:
        """Record this profile and catalog in the store, so that clean-up keeps their jobs."""
        if not self._origin:
            return
        name = hashlib.sha256(repr(self._origin).encode()).hexdigest()[:16]
        with suppress(OSError):  # a store may be read-only
            write_json(self.store.root / KNOWN_STUDIES / f"{name}.json", self._origin)
