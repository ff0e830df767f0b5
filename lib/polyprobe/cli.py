"""The `polyprobe` command: `run`, `plan`, `fetch`, `store` and `init`.

Each subcommand imports what it needs when it is called, so that `--help` need not wait for torch.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from polyprobe import InputError, __version__
from polyprobe.formats.files import as_path, write_text
from polyprobe.runs.process import collect_garbage_rarely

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
    print(line + "\n", end="", flush=True)  # in one write, since two threads may speak at once


def _say_indented(line: str) -> None:
    _say(f"    {line}")


def _init(arguments: argparse.Namespace) -> int:
    """Copy the notebooks and params that came with this version. A file that is already there is left as it is."""
    from polyprobe.folders import shipped_root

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
    from polyprobe.experiments.plan_text import plan_text

    study = studies.load(arguments.profile, arguments.data, arguments.set)
    _say(f"{study!r}\nTiming a few steps of each kind of model...")
    _say(plan_text(studies.plan(study), study.store))
    return 0


def _fetch(arguments: argparse.Namespace) -> int:
    from polyprobe import studies
    from polyprobe.runs.failures import error_message
    from polyprobe.studies import fetching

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
    from polyprobe.experiments import usage
    from polyprobe.experiments.store_text import count_and_size, store_text
    from polyprobe.runs.scratch import remove_abandoned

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
    from polyprobe.experiments.listing import list_exports
    from polyprobe.experiments.plan_text import size_text
    from polyprobe.runs.exporting import export_jobs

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
    from polyprobe.folders import default_store
    from polyprobe.runs.importing import import_jobs

    root = default_store()
    counts = import_jobs(root, arguments.file)
    _say(f"Store: {root}")
    _say(f"Jobs added: {counts.added:,}. Completed: {counts.completed:,}. Already there: {counts.present:,}.")
    return 0


def _run(arguments: argparse.Namespace) -> int:
    from polyprobe.report.command import Request, run_notebooks

    given = {"profile": arguments.profile, "data": arguments.data, "overrides": arguments.set}
    failed = run_notebooks(Request(given, arguments.only, arguments.out, arguments.summary, arguments.force), _say)
    if failed:
        print(f"Failed: {', '.join(failed)}. Finished jobs are kept, so a rerun goes on from here.", file=sys.stderr)
        return _PART_FAILED
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return its exit status."""
    arguments = _argument_parser().parse_args(argv)
    # OpenMP's threads spin while they wait. Beside any other process, long spins make a job many times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    collect_garbage_rarely()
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
