"""Write finished jobs to one file, for `polyprobe store export`. `importing` reads it into another store.

The file is a compressed tar. `export.json` lists the jobs, each after those that it needs, and the jobs' files follow
as `<step>/<key>/<name>`. docs/store.md describes the format.
"""

import io
import tarfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, Field, NonNegativeInt

from polyprobe.errors import InputError
from polyprobe.formats.files import sha256_of
from polyprobe.formats.left_out import MANIFEST, is_weights
from polyprobe.runs.job import Job, key_of
from polyprobe.runs.scratch import export_file
from polyprobe.runs.store import Store

FORMAT = 1
INDEX = "export.json"

Content = Literal["all", "no-weights", "scores"]


def _check_file_name(name: str) -> str:
    """Refuse a name that would lead out of a job's folder, or stand for one of the store's own files."""
    parts = name.split("/")
    if name == MANIFEST or "\\" in name or "\0" in name or any(not part or part.startswith(".") for part in parts):
        raise ValueError(f"{name!r} is no name for a job's file")
    return name


FileName = Annotated[str, AfterValidator(_check_file_name)]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Manifest(BaseModel, extra="allow"):
    """A job's manifest, as it will be written into the other store."""

    format: int
    label: str
    step: Annotated[str, Field(pattern=r"^\w[\w -]*$")]
    version: int
    inputs: dict[str, Any]
    versions: dict[str, str]
    files: dict[FileName, NonNegativeInt]  # the size of each file that is in the export
    left_out: dict[FileName, Sha256] = {}  # the checksum of each that is not


class ExportedJob(BaseModel):
    manifest: Manifest
    checksums: dict[FileName, Sha256]  # of `manifest.files`

    @property
    def address(self) -> PurePosixPath:
        """`step/key`. The key is computed from the manifest, so that a job cannot be filed under another's."""
        description = self.manifest.model_dump(include={"step", "version", "inputs"})
        return PurePosixPath(self.manifest.step, key_of(description))


class Index(BaseModel):
    format: int
    jobs: list[ExportedJob]


class Exported(NamedTuple):
    """How many of the jobs that could be exported were, and why the others were not."""

    written: int
    unfinished: int
    held_back: int  # finished, but an unfinished job still needs a file that would have been left out


def export_jobs(store: Store, jobs: Sequence[Job], path: Path, content: Content = "all") -> Exported:
    """Write those of `jobs` that are finished. `jobs` must include all that they need."""
    candidates = [job for job in _needs_first(jobs) if content != "scores" or job.step.scores]
    entries = {}
    for job in candidates:
        manifest = store.manifest(job)
        if manifest is not None:
            entries[job.key] = _describe(job, Manifest(**manifest), store.folder(job), content)

    blocked = _blocked_keys(jobs, entries)
    chosen = [entry for key, entry in entries.items() if key not in blocked]
    if not chosen:
        raise InputError(f"{store.root} has nothing to export for this study. Run it first, or export with weights.")
    _write(path, Index(format=FORMAT, jobs=chosen), store.root, content)
    return Exported(len(chosen), unfinished=len(candidates) - len(entries), held_back=len(entries) - len(chosen))


def _needs_first(jobs: Sequence[Job]) -> list[Job]:
    ordered: dict[str, Job] = {}

    def add(job: Job) -> None:
        if job.key not in ordered:
            for need in job.needs:
                add(need)
            ordered[job.key] = job

    for job in sorted(jobs, key=lambda job: job.address):
        add(job)
    return list(ordered.values())


def _is_wanted(name: str, job: Job, content: Content) -> bool:
    if content == "scores":
        return name in job.step.scores
    return content == "all" or not is_weights(name)


def _describe(job: Job, manifest: Manifest, folder: Path, content: Content) -> ExportedJob:
    sizes = {}
    checksums = {}
    left_out = dict(manifest.left_out)
    for name, size in manifest.files.items():
        if _is_wanted(name, job, content):
            sizes[name] = size
            checksums[name] = sha256_of(folder / name)
        else:
            left_out[name] = sha256_of(folder / name)
    return ExportedJob(manifest=manifest.model_copy(update={"files": sizes, "left_out": left_out}), checksums=checksums)


def _blocked_keys(jobs: Sequence[Job], entries: dict[str, ExportedJob]) -> set[str]:
    """The jobs that must stay behind, so that the other store can finish the study.

    That store would not compute a job that it has imported, and could not read the files that were left out of it. So
    such a job travels only if all the jobs that need it do. If it stays, so do they: the other store will train its
    own model, and their scores would not be that model's.
    """
    blocked: set[str] = set()
    while True:
        newly_blocked = set()
        for job in jobs:
            travels = job.key in entries and job.key not in blocked
            for need in job.needs:
                if need.key in blocked:
                    newly_blocked.add(job.key)
                elif not travels and need.key in entries and entries[need.key].manifest.left_out:
                    newly_blocked.add(need.key)
        if newly_blocked <= blocked:
            return blocked
        blocked |= newly_blocked


def _write(path: Path, index: Index, root: Path, content: Content) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with export_file(root, path) as scratch, _open_tar(scratch, content) as archive:
        listing = index.model_dump_json().encode()
        _add(archive, INDEX, io.BytesIO(listing), len(listing))
        # Files of one kind are much alike, and so compress best side by side.
        for job in sorted(index.jobs, key=lambda job: job.address):
            for name, size in job.manifest.files.items():
                with (root / job.address / name).open("rb") as file:
                    _add(archive, str(job.address / name), file, size)


def _open_tar(path: Path, content: Content) -> tarfile.TarFile:
    """Weights hardly compress, so a file with them gets the fastest method."""
    if content == "all":
        return tarfile.open(path, "w:gz", compresslevel=1)
    return tarfile.open(path, "w:xz")


def _add(archive: tarfile.TarFile, name: str, file: IO[bytes], size: int) -> None:
    """Add a file with no date and no owner."""
    member = tarfile.TarInfo(name)
    member.size = size
    archive.addfile(member, file)
