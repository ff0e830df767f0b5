"""Decide whether a notebook's page can be kept, or the notebook must run again.

A page is kept only where all its inputs are known. The notebook must be one of ours and unedited, and its results must
not be out of date. Its jobs, its ratings and the `conditions` of the run must be the same. Any other notebook runs
again, which is cheap since its jobs are stored.
"""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from polyprobe.errors import InputError
from polyprobe.folders import default_store, user_data
from polyprobe.formats.files import read_json, write_json
from polyprobe.hub.files import current_commit
from polyprobe.report.inputs import changed_file, changed_input, read_declaration
from polyprobe.report.runner import DONE
from polyprobe.runs import notes, provenance
from polyprobe.runs.job import key_of

_PACKAGE = Path(__file__).parents[1]
_RECORDS = ".kept"  # the report's folder that has each page's conditions
_EXECUTED = "its executed copy"
_TRANSLATIONS = "a journal of translations"


def conditions(notebook: Path, parameters: Mapping[str, Any]) -> dict[str, str]:
    """A hash of each thing that any page rests on, by the name that a message gives it."""
    code = [path for path in sorted(_PACKAGE.rglob("*.*")) if "__pycache__" not in path.parts]
    values = {
        "the notebook": notes.stamp(notebook),
        "the choice of --profile, --data and --set": parameters,
        "polyprobe's code": list(map(notes.stamp, code)),
        "an installed package": [sorted(path.name for path in Path(folder).glob("*.dist-info")) for folder in sys.path],
        "the place of the store or of your data": [str(default_store()), str(user_data())],
        "an environment variable": {name: value for name, value in os.environ.items() if name.startswith("POLYPROBE_")},
        _TRANSLATIONS: notes.stamp(user_data() / "translations"),
    }
    return {name: key_of({"value": value}) for name, value in values.items()}


def _record_path(executed: Path) -> Path:
    return executed.parent / _RECORDS / f"{executed.stem}.json"


def record(executed: Path, conditions_before: dict[str, str]) -> None:
    """Remember the conditions under which a notebook began, so that an edit during its run counts as a change."""
    write_json(_record_path(executed), conditions_before | {_EXECUTED: notes.stamp(executed.absolute())})


def accept_new_translations(executed_copies: Iterable[Path]) -> None:
    """A run's later notebooks add to the journals. No translation is replaced, so its earlier pages still hold."""
    journals = key_of({"value": notes.stamp(user_data() / "translations")})
    for path in map(_record_path, executed_copies):
        if path.exists():
            write_json(path, read_json(path) | {_TRANSLATIONS: journals})


def reason_to_run(notebook: Path, executed: Path, parameters: Mapping[str, Any], settings: str) -> str | None:
    """A clause that says why the notebook must run, or None if its page can be kept."""
    if not read_declaration(notebook).is_ours:
        return "it is your own notebook, or you have edited it"
    try:
        recorded = read_json(_record_path(executed))
        run = read_json(executed)["metadata"]["polyprobe"]
    except (OSError, InputError, KeyError):
        return "there is no record of its last run"
    if run["status"] != DONE:
        return f'its last status was "{run["status"]}"'
    for name, value in (conditions(notebook, parameters) | {_EXECUTED: notes.stamp(executed.absolute())}).items():
        if recorded.get(name) != value:
            return f"{name} has changed"
    if changed_file(run[notes.STORED]):
        return "a stored job or a rating has changed"
    reasons = [changed_input(run, settings), *run[notes.UNCACHEABLE]]
    reasons += map(_new_commit, run["provenance"][provenance.MODELS])
    return next(filter(None, reasons), None)


def _new_commit(model: dict[str, Any]) -> str | None:
    try:
        if "commit" in model and current_commit(model["source"], model["revision"]) != model["commit"]:
            return f"the hub has another commit of {model['source']}"
    except InputError:
        return f"{model['source']} cannot be had"
    return None
