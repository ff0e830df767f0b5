"""What a notebook's results were made from: its data files, the sizes of their splits, and its models.

The kernel notes each as it is used. `polyprobe run` keeps them with the executed notebook, and the report lists them.
No record holds a path of this machine, since a summary publishes them.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from polyprobe.runs import notes
from polyprobe.runs.job import Job, checksums_of, key_of

# Each is a kind of note, and a key of `Provenance`.
FILES = "files"
SPLITS = "splits"
MODELS = "models"

Provenance = dict[str, list[dict[str, Any]]]


def note_file(path: Path, dataset: str, is_generated: bool) -> None:
    """`dataset` is its name in the catalog, and is empty for a file that the profile names. A folder counts by file."""
    if notes.is_followed():
        notes.add(notes.FILE, [notes.stamp(path)])
        note_checksums(checksums_of(path), dataset, is_generated)


def note_checksums(checksums: Mapping[str, str], dataset: str, is_generated: bool) -> None:
    facts = {"dataset": dataset, "generated": is_generated}
    notes.add(FILES, [{**facts, "name": name, "sha256": checksum} for name, checksum in checksums.items()])


def note_splits(jobs_and_folders: Iterable[tuple[Job, Path]]) -> None:
    """For finished jobs. Only those that divide data have sizes."""
    for job, folder in jobs_and_folders:
        if job.step.sizes:
            notes.add(SPLITS, [{"part": job.label, "sizes": _sizes_as_text(job.step.sizes, folder)}])


@cache
def _sizes_as_text(read_sizes: Callable[[Path], Mapping[str, int]], folder: Path) -> str:
    return "; ".join(f"{name} {count:,}" for name, count in read_sizes(folder).items())


def note_hub_model(name: str, revision: str | None, commit: str) -> None:
    notes.add(MODELS, [{"source": name, "revision": revision, "commit": commit}])


def note_local_model(path: Path) -> None:
    if notes.is_followed() and path.exists():
        notes.add(notes.FILE, [notes.stamp(path)])
        notes.add(MODELS, [{"source": path.name, "content": key_of(checksums_of(path))}])


def read(progress_file: Path) -> Provenance:
    return {kind: notes.read(kind, progress_file) for kind in (FILES, SPLITS, MODELS)}
