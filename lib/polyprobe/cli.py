"""The `polyprobe` command: `run`, `plan`, `fetch`, `store` and `init`.

Each subcommand imports what it needs when it is called, so that `--help` need not wait for torch.
"""

import argparse
import io
import os
import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polyprobe import InputError, __version__
from polyprobe.formats.files import as_path, write_text

if TYPE_CHECKING:
    from polyprobe.report.keeping import Keeper

__all__: list[str] = []

_PART_FAILED = 1  # a notebook failed, or something could not be fetched
_BAD_INPUT = 2
_INTERRUPTED = 130  # what a shell reports for Ctrl-C


def _add_study_arguments(command: argparse.ArgumentParser, default_profile: str | None = "quick") -> None:
    command.add_argument(
        "--profile", default=default_profile, metavar="P", help="quick (the default), laptop, paper, or a YAML file"
    )
    command.add_argument(
        "--data", metavar="D", help="builtin, open-samples, official, or a YAML file; default: the profile's"
    )
    _add_list_argument(command, "--set", "key=value", "change settings, such as corpus.merges=2000")


def _add_list_argument(command: argparse.ArgumentParser, flag: str, metavar: str, explanation: str) -> None:
    """A flag that takes one or more values, and may be given more than once."""
    command.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=explanation)


def _argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="polyprobe", description="Ask what multilingual models learn.")
    parser.add_argument("--version", action="version", version=f"polyprobe {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    run = commands.add_parser("run", help="run the notebooks and write the report", allow_abbrev=False)
    _add_study_arguments(run, default_profile=None)  # without the option, a notebook's own cell decides
    _add_list_argument(run, "--only", "NN", "run these notebooks only, such as 01 02")
    run.add_argument("--out", type=as_path, metavar="DIR", help="where the report goes; default: reports/<profile>")
    run.add_argument("--summary", action="store_true", help="also write README.md with images and CSV, to publish")
    run.add_argument("--force", action="store_true", help="run a notebook even if nothing has changed for it")
    run.set_defaults(action=_run)

    plan = commands.add_parser("plan", help="list the jobs, and the time and disk that they need", allow_abbrev=False)
    _add_study_arguments(plan)
    plan.set_defaults(action=_plan)

    fetch = commands.add_parser("fetch", help="download the data and the models that a run needs", allow_abbrev=False)
    _add_study_arguments(fetch)
    fetch.set_defaults(action=_fetch)

    store = commands.add_parser("store", help="list what is stored, with sizes", allow_abbrev=False)
    store.description = "--profile, --data and --set name one more study whose jobs are in use."
    store.add_argument("--all", action="store_true", help="a line for each job")
    store.add_argument("--remove", action="store_true", help="remove the jobs that no profile uses")
    _add_study_arguments(store)
    store.set_defaults(action=_store)
    transfers = store.add_subparsers(metavar="{export,import}")

    export = transfers.add_parser("export", help="write a study's finished jobs to one file", allow_abbrev=False)
    export.add_argument("file", type=as_path, metavar="FILE")
    # These may also stand before the word `export`, where a default given here would overwrite them.
    export.add_argument("--profile", default=argparse.SUPPRESS, metavar="P", help="quick (the default), or another")
    export.add_argument("--data", default=argparse.SUPPRESS, metavar="D", help="default: the profile's")
    export.add_argument("--set", nargs="+", action="extend", default=[], dest="more_settings", metavar="key=value")
    content = export.add_mutually_exclusive_group()
    choice: dict[str, Any] = {"action": "store_const", "dest": "content", "default": "all"}
    content.add_argument("--no-weights", const="no-weights", help="leave out the models' weights", **choice)
    content.add_argument("--scores-only", const="scores", help="take the scores alone, with no sentence", **choice)
    export.set_defaults(action=_export)

    importer = transfers.add_parser("import", help="merge such a file into the store", allow_abbrev=False)
    importer.add_argument("file", type=as_path, metavar="FILE")
    importer.set_defaults(action=_import)

    init = commands.add_parser("init", help="copy the notebooks and params into a folder, to edit them")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.set_defaults(action=_init)
    return parser


def _say(line: str) -> None:
    print(line, flush=True)


def _say_indented(line: str) -> None:
    _say(f"    {line}")


def _init(arguments: argparse.Namespace) -> int:
    """Copy the notebooks and params that came with this version. A file that is already there is left as it is."""
    from polyprobe.config.folders import shipped_root

    edited_files = []
    for pattern in ("notebooks/*.ipynb", "params/**/*.yaml"):
        for source in sorted(shipped_root().glob(pattern)):
            copy = arguments.folder.expanduser() / source.relative_to(shipped_root())
            if not copy.exists():
                write_text(copy, source.read_text("utf-8"))
            elif copy.read_bytes() != source.read_bytes():
                edited_files.append(str(copy))
    _say(f"Notebooks and params are in {arguments.folder.absolute()}. Start polyprobe run or jupyter lab there.")
    if edited_files:
        _say(f"Kept your versions of: {', '.join(edited_files)}")
    return 0


def _plan(arguments: argparse.Namespace) -> int:
    from polyprobe import studies
    from polyprobe.report.plan_listing import plan_text

    study = studies.load(arguments.profile, arguments.data, arguments.set)
    _say(f"{study!r}\nTiming a few steps of each kind of model...")
    _say(plan_text(studies.plan(study), study.store))
    return 0


def _fetch(arguments: argparse.Namespace) -> int:
    from polyprobe import studies
    from polyprobe.runs.failures import error_message
    from polyprobe.studies.planning import fetching

    study = studies.load(arguments.profile, arguments.data, arguments.set)
    _say(repr(study))
    items = fetching.list_items(study.profile, study.catalog)
    failures = []
    for number, item in enumerate(items, 1):
        _say(f"[{number}/{len(items)}] {item.name}")
        try:
            item.get()
        except Exception as error:  # whatever stops one item, the others may still be had
            _say_indented("failed")
            failures.append(f"    {item.name}: {error_message(error)}")
    for service in fetching.services(study.profile, study.catalog):
        _say(f"A run still calls {service}, for whatever it has not stored yet.")
    if failures:
        print(f"Could not get {len(failures)} of {len(items)}:", *failures, sep="\n", file=sys.stderr)
        return _PART_FAILED
    _say("All the data and models are here." if items else "This study downloads nothing.")
    return 0


def _store(arguments: argparse.Namespace) -> int:
    from polyprobe import studies
    from polyprobe.report.store_listing import count_and_size, store_text
    from polyprobe.runs.scratch import remove_abandoned
    from polyprobe.studies.planning import usage

    named_study = studies.load(arguments.profile, arguments.data, arguments.set)
    root = named_study.store.root
    _say(f"Store: {root}")
    remove_abandoned(root)
    if not any(root.glob("[!.]*/*/")):
        _say("It is empty.")
        return 0
    jobs = usage.contents(root, [*usage.known_studies(root), named_study])
    _say(store_text(jobs, every_job=arguments.all))
    unused = jobs[jobs.used_by == usage.UNUSED]
    if arguments.remove:
        removed_folders = [folder for folder in unused.folder if usage.remove_job(folder)]
        _say(f"Removed: {count_and_size(unused[unused.folder.isin(removed_folders)])}.")
    elif len(unused):
        _say(f"Used by no profile: {count_and_size(unused)}. Add --remove to remove them, or --set to keep a variant.")
    return 0


def _export(arguments: argparse.Namespace) -> int:
    from polyprobe import studies
    from polyprobe.report.plan_listing import size_text
    from polyprobe.runs.exporting import export_jobs
    from polyprobe.studies.planning.listing import list_exports

    study = studies.load(arguments.profile, arguments.data, [*arguments.set, *arguments.more_settings])
    _say(repr(study))
    counts = export_jobs(study.store, list_exports(study), arguments.file, arguments.content)
    _say(f"Wrote {counts.written:,} jobs to {arguments.file} ({size_text(arguments.file.stat().st_size)}).")
    if counts.unfinished:
        _say(f"{counts.unfinished:,} of the study's jobs are not finished.")
    if counts.held_back:
        _say(f"{counts.held_back:,} finished jobs stay behind, since their models are still to be scored in part.")
    return 0


def _import(arguments: argparse.Namespace) -> int:
    from polyprobe.config.folders import default_store
    from polyprobe.runs.importing import import_jobs

    root = default_store()
    counts = import_jobs(root, arguments.file)
    _say(f"Store: {root}")
    _say(f"Jobs added: {counts.added:,}. Completed: {counts.completed:,}. Already there: {counts.present:,}.")
    return 0


def _summary_command(arguments: argparse.Namespace, data: str) -> str:
    """The command that a summary shows its readers, with which they can make it again."""
    words = ["polyprobe", "run", "--profile", arguments.profile, "--data", data, "--summary"]
    if arguments.out and not arguments.out.is_absolute():  # an absolute path would mean nothing to them
        words += ["--out", arguments.out.as_posix()]
    if arguments.set:
        words += ["--set", *arguments.set]
    return shlex.join(words)


def _settings_of(notebook: Path, parameters: dict[str, Any]) -> str:
    """The hash of the settings that a notebook runs with."""
    from polyprobe import studies
    from polyprobe.report.sections import settings_hash

    try:
        return settings_hash(studies.load(**parameters))
    except InputError as error:  # The command line has been checked, so the fault is the cell's.
        raise InputError(f"{notebook}, in its parameters cell: {error}") from None


def _run_notebooks(
    notebooks: list[Path], folder: Path, arguments: argparse.Namespace, settings: dict[str, str], keeper: "Keeper"
) -> list[str]:
    """Keep each notebook's page or execute it into the report's folder, and return the names of those that failed."""
    from polyprobe.report import runner
    from polyprobe.report.parameters import parameters_for
    from polyprobe.runs.progress import duration

    failed_jobs: dict[str, str] = {}  # filled by each notebook, so that no later one tries those jobs again
    failed_notebooks = []
    for number, notebook in enumerate(notebooks, 1):
        _say(f"[{number}/{len(notebooks)}] {notebook.stem}")
        reason = "--force was given" if arguments.force else keeper.reason_to_run(notebook)
        if reason is None:
            keeper.keep(notebook)
            _say_indented("kept, since nothing that it depends on has changed")
            continue
        if keeper.has_page(notebook):
            _say_indented(f"running again, since {reason}")
        start = time.monotonic()
        output = folder / notebook.name
        parameters = parameters_for(notebook, arguments.given)
        status, cause = runner.execute(
            notebook, output, parameters, settings[notebook.stem], _say_indented, failed_jobs, keeper
        )
        _say_indented(f"{status} after {duration(time.monotonic() - start)}")
        if cause:
            print(cause, file=sys.stderr, flush=True)
        if status == runner.FAILED:
            failed_notebooks.append(notebook.stem)
    return failed_notebooks


def _run(arguments: argparse.Namespace) -> int:
    """Find out whether there is anything to do, which needs neither torch nor a kernel, and then do it."""
    from polyprobe.config import load_catalog, load_profile
    from polyprobe.config.folders import default_store, output_root, project_root
    from polyprobe.report.conditions import conditions
    from polyprobe.report.keeping import Keeper
    from polyprobe.report.selection import select
    from polyprobe.runs.scratch import remove_abandoned

    arguments.given = {"profile": arguments.profile, "data": arguments.data, "overrides": arguments.set}
    arguments.profile = arguments.profile or "quick"
    profile = load_profile(arguments.profile, arguments.set)
    catalog = load_catalog(arguments.data or profile.data)
    notebook_folder = project_root() / "notebooks"
    profile_numbers = [str(number) for number in profile.notebooks]
    chosen_notebooks = select(notebook_folder, arguments.only or profile_numbers)
    # The report covers every notebook of the profile, with what earlier runs left of those that were not chosen.
    all_notebooks = sorted({*select(notebook_folder, profile_numbers), *chosen_notebooks})
    folder = arguments.out or output_root() / "reports" / profile.name
    if folder.resolve() == notebook_folder.resolve():
        raise InputError(f"{folder}: the report would overwrite the notebooks. Give --out another folder.")

    remove_abandoned(default_store())
    keeper = Keeper(folder, conditions(profile, catalog, arguments.given))
    is_work_asked_for = arguments.force or arguments.summary
    if not is_work_asked_for and keeper.has_nothing_to_do(chosen_notebooks, all_notebooks):
        numbers = " ".join(notebook.stem[:2] for notebook in chosen_notebooks)
        _say(f"Nothing has changed. Kept {folder / 'index.html'} and these notebooks: {numbers}.")
        _say("Add --force to run them anyway.")
        return 0
    return _run_and_report(chosen_notebooks, all_notebooks, folder, arguments, keeper)


def _run_and_report(
    chosen_notebooks: list[Path],
    all_notebooks: list[Path],
    folder: Path,
    arguments: argparse.Namespace,
    keeper: "Keeper",
) -> int:
    from polyprobe import studies
    from polyprobe.report import pages, sections, summary
    from polyprobe.report.parameters import parameters_for
    from polyprobe.runs.progress import duration

    study = studies.load(arguments.profile, arguments.data, arguments.set)
    settings = {path.stem: _settings_of(path, parameters_for(path, arguments.given)) for path in all_notebooks}
    folder.mkdir(parents=True, exist_ok=True)

    _say(repr(study))
    start = time.monotonic()
    failed = _run_notebooks(chosen_notebooks, folder, arguments, settings, keeper)
    index = pages.write_report(folder, all_notebooks, study, settings)
    keeper.save_report(all_notebooks)
    _say(f"Wrote {index} after {duration(time.monotonic() - start)}.")
    if arguments.summary:
        command = _summary_command(arguments, arguments.data or study.profile.data)
        readme = summary.write_summary(folder, all_notebooks, study, sections.settings_hash(study), command)
        _say(f"Wrote {readme}.")
    if failed:
        print(f"Failed: {', '.join(failed)}. Finished jobs are kept, so a rerun goes on from here.", file=sys.stderr)
        return _PART_FAILED
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return its exit status."""
    arguments = _argument_parser().parse_args(argv)
    # OpenMP's threads spin while they wait. Beside any other process, long spins make a job many times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of a path
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return arguments.action(arguments)
    except (InputError, OSError) as error:
        print(f"polyprobe: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("polyprobe: stopped. A rerun goes on from the last checkpoint.", file=sys.stderr)
        return _INTERRUPTED
