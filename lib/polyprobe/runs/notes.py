"""What a notebook's kernel tells `polyprobe run`, besides the notebook's outputs.

A note is a line of JSON, `[kind, value]`, in a file next to the one for progress.
In a notebook that was opened by hand there is no such file, and notes go nowhere.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from polyprobe.progress import PROGRESS_VARIABLE

# The kinds of note.
VERSION = "versions"  # a library that made a stored result, with its version
FILE = "stamps"  # the `stamp` of data or of a model that results rest on
PATTERN = "patterns"  # a catalog's root, an entry, and how many files that matched
STORED = "stored"  # the `stamp` of a job's folder, or of the raters' sheets
FAILED = "failed"  # a job's key and error, so that no later notebook of the run tries that job again
MISSING = "missing"  # a sentence on the results that such a job left out of this notebook
UNCACHEABLE = "uncacheable"  # why the same inputs may give another page next time


def is_followed() -> bool:
    """Whether `polyprobe run` started this process, and reads its notes."""
    return bool(os.environ.get(PROGRESS_VARIABLE))


def _notes_file(progress_file: Path | None) -> Path:
    return Path(f"{progress_file or os.environ[PROGRESS_VARIABLE]}.notes")


def add(kind: str, values: Iterable[Any], progress_file: Path | None = None) -> None:
    """Write a note for each distinct value. Outside the kernel, its `progress_file` says whose notes are meant."""
    if not (progress_file or is_followed()):
        return
    lines = [json.dumps([kind, value]) + "\n" for value in values]
    with _notes_file(progress_file).open("a", encoding="utf-8") as file:
        file.writelines(dict.fromkeys(lines))


def read(kind: str, progress_file: Path | None = None) -> list[Any]:
    """The distinct values of one kind, in the order in which they were first noted."""
    if not (progress_file or is_followed()) or not _notes_file(progress_file).exists():
        return []
    # What follows the last line break is empty, or a line that is still being written.
    whole_lines = _notes_file(progress_file).read_text("utf-8").split("\n")[:-1]
    notes = [json.loads(line) for line in dict.fromkeys(whole_lines)]
    return [value for note_kind, value in notes if note_kind == kind]


def stamp(path: Path) -> list[Any]:
    """A path with the size and date of its file, or of each file in its folder. An edit changes the stamp."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and not file.name.startswith("."))
    else:
        files = [path]
    statuses = [file.stat() for file in files if file.exists()]
    return [str(path), [[status.st_size, status.st_mtime_ns] for status in statuses]]
