"""What the store holds, which studies use each job, and removing a job.

A stored job is in use if some study lists it. The hard case is a job that no study lists just now, because its data
file or hub model is out of reach. Such a job must be kept, so its manifest is searched for the names of those.
"""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from polyprobe.errors import InputError
from polyprobe.experiments.discovery import find_steps
from polyprobe.experiments.listing import list_needs
from polyprobe.experiments.study import KNOWN_STUDIES, Study, load
from polyprobe.folders import project_root
from polyprobe.formats.files import read_json
from polyprobe.formats.left_out import MANIFEST
from polyprobe.runs.job_folder import FORMAT, LOCK, STARTED

# What `used_by` says of a job that no study lists.
UNUSED = ""
UNKNOWN = "?"
_KEY = re.compile("[0-9a-f]{20}")


def known_studies(root: Path) -> Iterator[Study]:
    """Every profile in params/ with every catalog there, and each profile and catalog that have run on this store."""
    params = project_root() / "params"
    profiles = sorted(path.stem for path in params.glob("*.yaml"))
    catalogs = sorted(path.stem for path in (params / "data").glob("*.yaml"))
    choices = list(product(profiles, catalogs))
    for path in sorted((root / KNOWN_STUDIES).glob("*.json")):
        record = read_json(path)
        names = (record["profile"], record["data"])
        was_deleted = any(Path(name).is_absolute() and not Path(name).exists() for name in names)
        if not was_deleted:
            choices.append(names)
    for profile, catalog in dict.fromkeys(choices):
        yield load(profile, catalog, store=root)


def _read_record(folder: Path) -> dict[str, Any]:
    """A job's manifest, or its first fields if the job is unfinished. Empty if neither can be read."""
    for name in (MANIFEST, STARTED):
        try:
            return read_json(folder / name)
        except (OSError, InputError):
            continue
    return {}


def _named_inputs(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a record's inputs, with the field that holds it.

    A needed job comes as ("job", address), a file as ("file", name), and a folder as ("folder", ""), since a folder's
    name is not recorded.
    """
    if isinstance(value, dict):
        if "folder" in value:
            yield "folder", ""
        for inner_field, item in value.items():
            yield from _named_inputs(item, inner_field)
    elif isinstance(value, list):
        for item in value:
            yield from _named_inputs(item, field)
    elif isinstance(value, str):
        yield field, value


class _Usage:
    """Which of these studies use which jobs of a store. A job is known by its address, `step/key`."""

    def __init__(self, root: Path, studies: Sequence[Study]) -> None:
        self._root = root
        self._listed_by: dict[str, list[str]] = defaultdict(list)
        self._out_of_reach: set[str] = set()
        self._doubt_by_address: dict[str, bool] = {}
        steps = find_steps(sorted({file for study in studies for file in study.profile.experiments}))
        self._known_steps = {step.name for step in steps}
        self._unplannable_steps = {step.name for step in steps if not step.plannable}
        for study in studies:
            needs = list_needs(study)
            self._out_of_reach |= needs.out_of_reach
            for job in needs.jobs:
                self._listed_by[job.address].append(f"{study.label} on {study.catalog.name}")

    def used_by(self, address: str, record: dict[str, Any]) -> str:
        """The names of the studies, or UNKNOWN, or UNUSED."""
        users = self._listed_by.get(address) or self._users_of_unplannable_job(address, record)
        if users:
            return "; ".join(dict.fromkeys(users))
        is_unreadable = not record or record["format"] > FORMAT
        is_foreign = address.split("/")[0] not in self._known_steps  # such as a user's step that no profile names
        return UNKNOWN if is_unreadable or is_foreign or self._may_rest_on_missing_input(address) else UNUSED

    def _users_of_unplannable_job(self, address: str, record: dict[str, Any]) -> list[str]:
        """No plan lists such a job. It is in use as long as all the jobs that it needs are."""
        step_name, _ = address.split("/")
        if step_name not in self._unplannable_steps:
            return []
        needs = [name for field, name in _named_inputs(record.get("inputs")) if field == "job"]
        if needs and all(need in self._listed_by for need in needs):
            return self._listed_by[needs[-1]]
        return []

    def _may_rest_on_missing_input(self, address: str) -> bool:
        if address not in self._doubt_by_address:
            inputs = _named_inputs(_read_record(self._root / address).get("inputs"))
            self._doubt_by_address[address] = any(self._may_be_missing(field, name) for field, name in inputs)
        return self._doubt_by_address[address]

    def _may_be_missing(self, field: str, name: str) -> bool:
        if field == "job":
            return self._may_rest_on_missing_input(name)
        if field == "folder":  # any missing entry with no suffix could be that folder
            return any(not Path(entry).suffix for entry in self._out_of_reach)
        if name in self._out_of_reach:  # a hub model
            return True
        # An entry may be a pattern, and its file may have a further suffix such as .gz.
        return field == "file" and any(fnmatch(name, f"{Path(entry).name}*") for entry in self._out_of_reach)


def contents(root: Path, studies: Sequence[Study]) -> pd.DataFrame:
    """A row for each job in a store: its step, label, whether it is done, its bytes, its folder, and `used_by`."""
    usage = _Usage(root, studies)
    rows = []
    for folder in sorted(root.glob("[!.]*/*/")):
        if not _KEY.fullmatch(folder.name):
            continue
        step_name = folder.parent.name
        record = _read_record(folder)
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        used_by = usage.used_by(f"{step_name}/{folder.name}", record)
        rows.append((step_name, record.get("label", ""), "files" in record, size, folder, used_by))
    return pd.DataFrame(rows, columns=["step", "label", "done", "bytes", "folder", "used_by"])


def remove_job(folder: Path) -> bool:
    """Delete a job's folder. If a run is computing that job, leave it and return False."""
    try:
        with FileLock(folder / LOCK).acquire(blocking=False):
            (folder / MANIFEST).unlink(missing_ok=True)  # first, so that half a job never counts as done
            shutil.rmtree(folder, ignore_errors=True)
    except Timeout:
        return False
    return True
