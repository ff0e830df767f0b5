"""The `polyprobe` command."""

import argparse
import hashlib
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from polyprobe import InputError, __version__

__all__: list[str] = []


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="polyprobe", description="Ask what multilingual models learn.")
    parser.add_argument("--version", action="version", version=f"polyprobe {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="run the notebooks and write the report", allow_abbrev=False)
    run.add_argument(
        "--profile", default="quick", metavar="P", help="quick (the default), laptop, paper, or a YAML file"
    )
    run.add_argument(
        "--data", metavar="D", help="builtin, open-samples, official, or a YAML file; default: the profile's"
    )
    many = {"nargs": "+", "action": "extend", "default": []}
    run.add_argument("--only", metavar="NN", help="run these notebooks only, such as 01 02", **many)  # type: ignore[arg-type]
    run.add_argument("--set", metavar="key=value", help="change settings, such as corpus.merges=2000", **many)  # type: ignore[arg-type]
    run.add_argument("--out", type=Path, metavar="DIR", help="where the report goes; default: reports/<profile>")
    return parser


def _say(line: str) -> None:
    print(line, flush=True)


def _run(arguments: argparse.Namespace) -> int:
    # Imported here, so that --help need not wait for torch.
    from polyprobe import studies
    from polyprobe.config._home import home
    from polyprobe.report import _pages, _runner
    from polyprobe.runs._progress import duration

    study = studies.load(arguments.profile, arguments.data, arguments.set)
    notebooks = _runner.select(home() / "notebooks", arguments.only)
    folder = arguments.out or home() / "reports" / study.profile.name
    if folder.resolve() == (home() / "notebooks").resolve():
        raise InputError(f"{folder}: the report would overwrite the notebooks. Give --out another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    described = study.profile.model_dump_json(exclude={"compute"}) + study.catalog.model_dump_json()
    settings = hashlib.sha256(described.encode()).hexdigest()[:16]
    parameters = {"profile": arguments.profile, "data": arguments.data, "overrides": arguments.set}

    _say(repr(study))
    start, failed = time.monotonic(), []
    for number, notebook in enumerate(notebooks, 1):
        _say(f"[{number}/{len(notebooks)}] {notebook.stem}")
        began = time.monotonic()
        status, cause = _runner.execute(
            notebook, folder / notebook.name, parameters, settings, lambda line: _say(f"    {line}")
        )
        _say(f"    {status} after {duration(time.monotonic() - began)}")
        if cause:
            print(cause, file=sys.stderr, flush=True)
        if status == _runner.FAILED:
            failed.append(notebook.stem)
    index = _pages.write_report(folder, _runner.select(home() / "notebooks"), study, settings)
    _say(f"Wrote {index} after {duration(time.monotonic() - start)}.")
    if failed:
        print(f"Failed: {', '.join(failed)}. Finished jobs are kept, so a rerun goes on from here.", file=sys.stderr)
    return 1 if failed else 0


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return _run(arguments)
    except (InputError, OSError) as error:
        print(f"polyprobe: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("polyprobe: stopped. A rerun goes on from the last checkpoint.", file=sys.stderr)
        return 130
