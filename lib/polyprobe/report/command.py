"""`polyprobe run`: keep or execute each notebook, and write the report."""

import shlex
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, NamedTuple

from polyprobe.errors import InputError
from polyprobe.experiments.discovery import find_topics
from polyprobe.experiments.study import Study, load
from polyprobe.folders import output_root, project_root
from polyprobe.progress import duration
from polyprobe.report import keeping, runner
from polyprobe.report.inputs import read_declaration, settings_hash
from polyprobe.report.pages import write_report
from polyprobe.report.parameters import parameters_for
from polyprobe.report.sections import read_sections
from polyprobe.report.selection import select
from polyprobe.report.summary import write_summary
from polyprobe.runs.scratch import remove_abandoned

Say = Callable[[str], None]


class Request(NamedTuple):
    """The command's options."""

    given: dict[str, Any]  # the notebooks' parameters. One that was not given is None, and its cell then decides.
    only: list[str]
    out: Path | None
    summary: bool
    force: bool


def run_notebooks(request: Request, say: Say) -> list[str]:
    """Return the names of the notebooks that failed."""
    profile = request.given["profile"] or "quick"
    study = load(profile, request.given["data"], request.given["overrides"])
    notebook_folder = project_root() / "notebooks"
    profile_numbers = [str(number) for number in study.profile.notebooks]
    chosen = select(notebook_folder, request.only or profile_numbers)
    # The report covers every notebook of the profile, with what earlier runs left of those that were not chosen.
    notebooks = sorted({*select(notebook_folder, profile_numbers), *chosen})
    own_studies = {notebook.stem: _study_of(notebook, request) for notebook in notebooks}
    folder = request.out or output_root() / "reports" / study.profile.name
    if folder.resolve() == notebook_folder.resolve():
        raise InputError(f"{folder}: the report would overwrite the notebooks. Give --out another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    remove_abandoned(study.store.root)

    say(repr(study))
    start = time.monotonic()
    compute = study.profile.compute
    statuses = _Run(folder, own_studies, request, say).of_all(chosen, min(compute.notebooks_at_once, compute.workers))
    keeping.accept_new_translations(folder / notebook.name for notebook in chosen)
    if not any(statuses.values()):
        say("Nothing has changed. Add --force to run the notebooks anyway.")

    index = write_report(folder, read_sections(notebooks, folder, study, own_studies), study)
    say(f"Wrote {index} after {duration(time.monotonic() - start)}.")
    if request.summary:
        say(f"Wrote {write_summary(folder, notebooks, study, _command_line(request, profile, study))}.")
    return [notebook.stem for notebook, status in statuses.items() if status == runner.FAILED]


def _study_of(notebook: Path, request: Request) -> Study:
    try:
        return load(**parameters_for(notebook, request.given))
    except InputError as error:  # The command line has been checked, so the fault is the cell's.
        raise InputError(f"{notebook}, in its parameters cell: {error}") from None


@dataclass
class _Run:
    """Keeps or executes notebooks. Each one's status is that of its run, or None if its page is kept."""

    folder: Path
    own_studies: dict[str, Study]
    request: Request
    say: Say
    failed_jobs: dict[str, str] = field(default_factory=dict)  # so that no later notebook tries those jobs again

    def of_all(self, notebooks: list[Path], most_at_once: int) -> dict[Path, str | None]:
        series = _independent_series(notebooks)
        at_once = min(most_at_once, len(series))
        statuses: dict[Path, str | None] = dict.fromkeys(notebooks)

        def run_in_order(some_notebooks: list[Path]) -> None:
            for notebook in some_notebooks:
                self.say(f"[{notebooks.index(notebook) + 1}/{len(notebooks)}] {notebook.stem}")
                statuses[notebook] = self._of_one(notebook, at_once)

        if at_once <= 1:
            run_in_order(notebooks)
        else:
            with ThreadPool(at_once) as threads:  # Each thread only waits for its kernel.
                threads.map(run_in_order, series, chunksize=1)
        return statuses

    def _of_one(self, notebook: Path, at_once: int) -> str | None:
        def say(line: str) -> None:
            self.say(f"    {notebook.stem[:2]}: {line}" if at_once > 1 else f"    {line}")

        executed = self.folder / notebook.name
        parameters = parameters_for(notebook, self.request.given)
        settings = settings_hash(self.own_studies[notebook.stem], read_declaration(notebook).ignores)
        is_forced = self.request.force
        reason = "--force was given" if is_forced else keeping.reason_to_run(notebook, executed, parameters, settings)
        if reason is None:
            say("kept, since nothing that it depends on has changed")
            return None
        if executed.exists():
            say(f"running again, since {reason}")
        start = time.monotonic()
        before = keeping.conditions(notebook, parameters)
        status, cause = runner.execute(notebook, executed, parameters, settings, say, self.failed_jobs, at_once)
        keeping.record(executed, before)
        say(f"{status} after {duration(time.monotonic() - start)}")
        if cause:
            print(cause, file=sys.stderr, flush=True)
        return status


def _independent_series(notebooks: list[Path]) -> list[list[Path]]:
    """Group the notebooks that must run in order, with the longest series first.

    Each of ours computes the jobs that it needs, or waits for them. A user's may read whatever an earlier one wrote.
    """
    ordered_topics = [name for name, topic in find_topics().items() if topic.runs_in_order]
    series: dict[object, list[Path]] = {}
    for notebook in notebooks:
        declaration = read_declaration(notebook)
        if not declaration.is_ours:
            return [notebooks]
        name = declaration.topic if declaration.topic in ordered_topics else notebook
        series.setdefault(name, []).append(notebook)
    return sorted(series.values(), key=len, reverse=True)


def _command_line(request: Request, profile: str, study: Study) -> str:
    """The command that a summary shows its readers, with which they can make it again."""
    words = [
        "polyprobe",
        "run",
        "--profile",
        profile,
        "--data",
        request.given["data"] or study.profile.data,
        "--summary",
    ]
    if request.out and not request.out.is_absolute():  # an absolute path would mean nothing to them
        words += ["--out", request.out.as_posix()]
    if request.given["overrides"]:
        words += ["--set", *request.given["overrides"]]
    return shlex.join(words)
