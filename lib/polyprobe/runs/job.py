"""Steps and jobs: costly work, described so that it can be listed, keyed and run anywhere."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Concatenate, NamedTuple

from pydantic import BaseModel

from polyprobe.errors import InputError, file_error
from polyprobe.formats.files import sha256_of
from polyprobe.training.workspace import Workspace

_KEY_LENGTH = 20  # hexadecimal digits
_CLOCK_TICK = 2.0  # seconds between two dates that the coarsest file systems can tell apart


class Cost(NamedTuple):
    """A rough estimate for `polyprobe plan`."""

    seconds: float
    bytes: float


class Absent(str):
    """In a plan, the name of an input that has not been downloaded or made yet."""


@dataclass(frozen=True)
class KnownFile:
    """A file that is not here, but whose checksum is known. It gives the file's own key, so finished jobs are found."""

    name: str
    sha256: str
    why_absent: str  # the error of a job that would have to read it


@dataclass(frozen=True)
class Step:
    """A kind of costly work. The planner, Slurm and the store's clean-up know a step by these fields alone.

    Attributes:
        name: The folder of the store that holds this step's jobs.
        version: Enters every key. Raise it when `run` would give another result for the same inputs.
        run: Called as `run(workspace, **inputs)`. It writes its result into `workspace.folder`.
        gpu: Whether Slurm is asked for a GPU.
        cost: Called as `cost(job, store)` for a job that is still to do. Without it, the plan shows "?".
        plannable: False if the step's jobs can be listed only by doing the work that they rest on. Clean-up then
            keeps each of them for as long as the jobs that it needs are in use.
        scores: The files of a result that an export with `--scores-only` takes. They must be small, and hold no
            sentence of the data. A step without any is left out of such an export, and computed again.
        sizes: For a step that divides data. Called as `sizes(folder)`, it gives the size of each split, for the report.
    """

    name: str
    version: int
    run: Callable[Concatenate[Workspace, ...], None]
    gpu: bool = False
    cost: Callable[..., Cost] | None = None
    plannable: bool = True
    scores: tuple[str, ...] = ()
    sizes: Callable[[Path], Mapping[str, int]] | None = None

    def job(self, label: str, /, **inputs: Any) -> "Job":
        """This step on these inputs. The label says in words what the job is, and is no part of its key."""
        return Job(self, label, inputs)


@dataclass(frozen=True, eq=False)
class Job:
    """A step with its inputs.

    The step's function gets nothing that the key does not cover. An input can be one of these, or a list or dict of
    them:

    - a `Job`, which counts by its key, is computed first, and arrives as its folder;
    - a `Path` or a `KnownFile`, which counts by its content;
    - a section of a profile, or anything that JSON holds, which counts by its value.
    """

    step: Step
    label: str
    inputs: Mapping[str, Any]

    @cached_property
    def description(self) -> dict[str, Any]:
        """All that the key hashes, as it is written into the manifest."""
        inputs = _map_leaves(_describe_input, self.inputs)
        return {"step": self.step.name, "version": self.step.version, "inputs": inputs}

    @cached_property
    def key(self) -> str:
        return key_of(self.description)

    @property
    def address(self) -> str:
        """Where the job is in a store, as `step/key`."""
        return f"{self.step.name}/{self.key}"

    @cached_property
    def needs(self) -> list["Job"]:
        """The jobs among the inputs."""
        return self.inputs_of_type(Job)

    @cached_property
    def paths(self) -> list[Path]:
        """The files and folders among the inputs."""
        return self.inputs_of_type(Path)

    def inputs_of_type(self, kind: type) -> list[Any]:
        leaves: list[Any] = []
        _map_leaves(leaves.append, self.inputs)
        return [leaf for leaf in leaves if isinstance(leaf, kind)]

    def upstream(self, step: Step) -> "Job":
        """The job of the given step that this one rests on, or is."""
        jobs_of_step = [job for job in with_needs([self]) if job.step == step]
        return jobs_of_step[0]

    def arguments(self, folder_of: Callable[["Job"], Path]) -> dict[str, Any]:
        """The inputs as the step's function gets them, with each job replaced by its folder."""
        for file in self.inputs_of_type(KnownFile):
            raise InputError(file.why_absent)
        return _map_leaves(lambda leaf: folder_of(leaf) if isinstance(leaf, Job) else leaf, self.inputs)


def key_of(description: Mapping[str, Any]) -> str:
    text = json.dumps(description, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:_KEY_LENGTH]


def with_needs(jobs: Iterable[Job]) -> list[Job]:
    """The jobs and all the jobs that they rest on, each once."""
    by_key: dict[str, Job] = {}
    unvisited = list(jobs)
    while unvisited:
        job = unvisited.pop()
        if job.key not in by_key:
            by_key[job.key] = job
            unvisited += job.needs
    return list(by_key.values())


def _map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to every item in nested dicts and lists, and keep the nesting."""
    if isinstance(value, Mapping):
        return {name: _map_leaves(function, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_leaves(function, item) for item in value]
    return function(value)


def _describe_input(value: Any) -> Any:
    """What stands for one input in a job's key."""
    if isinstance(value, Job):
        return {"job": value.address}
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, Path):
        return _describe_path(value)
    if isinstance(value, KnownFile):
        return {"file": value.name, "sha256": value.sha256}
    return value


def checksums_of(path: Path) -> dict[str, str]:
    """The SHA-256 of a file, or of each file in a folder, by name. These are the ones that enter a key."""
    described = _describe_path(path)
    prefix = f"{path.name}/" if path.is_dir() else ""
    return {prefix + file["file"]: file["sha256"] for file in described.get("folder", [described])}


def _describe_path(path: Path) -> dict[str, Any]:
    if path.is_dir():
        files = [child for child in sorted(path.iterdir()) if child.is_file()]
        return {"folder": [_describe_path(file) for file in files]}
    if not path.exists():
        raise file_error(path, None, "no such file", "Check the path.")
    status = path.stat()
    # A file that was edited just now may be edited again without getting a new date, so its hash is not cached.
    is_fresh = time.time() - status.st_ctime < _CLOCK_TICK
    sha256 = sha256_of(path) if is_fresh else _cached_sha256(path, status.st_size, status.st_ctime_ns)
    return {"file": path.name, "sha256": sha256}


@cache
def _cached_sha256(path: Path, size: int, date_changed: int) -> str:
    """The size and the date are arguments only so that an edited file misses the cache."""
    return sha256_of(path)
