"""`polyprobe run`: keep or execute each notebook, and write the report."""

import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from polyprobe.errors import InputError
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
    failed_jobs: dict[str, str] = {}  # filled by each notebook, so that no later one tries those jobs again
    statuses = {}
    for number, notebook in enumerate(chosen, 1):
        say(f"[{number}/{len(chosen)}] {notebook.stem}")
        statuses[notebook] = _keep_or_run(notebook, folder, own_studies[notebook.stem], request, failed_jobs, say)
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


def _keep_or_run(
    notebook: Path, folder: Path, study: Study, request: Request, failed_jobs: dict[str, str], say: Say
) -> str | None:
    """Return the status of the notebook's run, or None if its page is kept."""
    executed = folder / notebook.name
    parameters = parameters_for(notebook, request.given)
    settings = settings_hash(study, read_declaration(notebook).ignores)
    reason = "--force was given" if request.force else keeping.reason_to_run(notebook, executed, parameters, settings)
    if reason is None:
        say("    kept, since nothing that it depends on has changed")
        return None
    if executed.exists():
        say(f"    running again, since {reason}")
    start = time.monotonic()
    before = keeping.conditions(notebook, parameters)
    status, cause = runner.execute(
        notebook, executed, parameters, settings, lambda line: say(f"    {line}"), failed_jobs
    )
    keeping.record(executed, before)
    say(f"    {status} after {duration(time.monotonic() - start)}")
    if cause:
        print(cause, file=sys.stderr, flush=True)
    return status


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
