"""Merge a file from `polyprobe store export` into a store, all or nothing.

The file is unpacked into a hidden folder of the store and checked there. Only then are its jobs moved into place, each
by one rename and after those that it needs. A job's lock is held from the look at what the store has until that rename.
If a job is refused or a move fails, the earlier moves are undone.
"""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from pydantic import ValidationError

from polyprobe.errors import InputError, file_error
from polyprobe.formats.archives import DAMAGE_ERRORS, extract_tar
from polyprobe.formats.files import read_json, refuse_newer, sha256_of, write_json
from polyprobe.formats.left_out import MANIFEST, is_weights
from polyprobe.runs import job_folder
from polyprobe.runs.exporting import FORMAT, INDEX, ExportedJob, Index, Manifest
from polyprobe.runs.scratch import IMPORT_PREFIX, locked_folder

_NEW_STORE = "Import into a new store, which POLYPROBE_STORE names. Nothing was imported."
_EXPORT_AGAIN = "Copy it again, or make it again with polyprobe store export. Nothing was imported."


class Imported(NamedTuple):
    added: int
    completed: int  # jobs that the store had in part, and that got further files
    present: int  # jobs that the store had already


def import_jobs(root: Path, path: Path) -> Imported:
    """Add the jobs in the file at `path` to the store at `root`. A job that the store has is never changed."""
    if not path.is_file():
        raise file_error(path, None, "no such file", "Check the path.")
    root.mkdir(parents=True, exist_ok=True)
    outcomes = Counter[str]()
    with job_folder.explain_full_disk(root), locked_folder(root, IMPORT_PREFIX) as scratch, ExitStack() as undo:

        def move(source: Path, target: Path) -> None:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            undo.callback(target.rename, source)

        for job in _unpack_and_check(path, scratch / "unpacked"):
            staged = scratch / "unpacked" / job.address
            staged.mkdir(parents=True, exist_ok=True)  # A job may come with none of its files.
            folder = root / job.address
            with _lock_unless_running(folder, job.manifest.label) as has_folder:
                outcome = _stage(path, job, staged, folder)
                if outcome != "present":
                    if has_folder:
                        move(folder, scratch / "replaced" / job.address)
                    move(staged, folder)
            outcomes[outcome] += 1
        undo.pop_all()
    return Imported(outcomes["added"], outcomes["completed"], outcomes["present"])


def _stage(path: Path, job: ExportedJob, staged: Path, folder: Path) -> str:
    """Make in `staged` what is to stand in `folder`. Return the field of `Imported` that counts this job."""
    stored = job_folder.read_manifest(folder)
    if stored is not None:
        return "completed" if _stage_completion(path, job, staged, Manifest(**stored), folder) else "present"

    # The job is unfinished or damaged. Any files of it that the export leaves out are kept.
    _refuse_other_weights(path, job, _undamaged_part(job, folder), folder)
    left_out = dict(job.manifest.left_out)
    sizes = dict(job.manifest.files)
    for name, checksum in job.manifest.left_out.items():
        if (folder / name).is_file() and sha256_of(folder / name) == checksum:
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder / name, staged / name)
            sizes[name] = (staged / name).stat().st_size
            del left_out[name]
    has_weights_here = any(is_weights(file.name) for file in folder.rglob("*"))
    if has_weights_here and any(map(is_weights, left_out)):
        problem = f"it lacks the weights of '{job.manifest.label}', and would delete those in {folder}"
        raise file_error(path, None, problem, f"Finish that job, or remove its folder. Or: {_NEW_STORE}")
    _write_manifest(staged, job.manifest.model_copy(update={"files": sizes, "left_out": left_out}))
    return "added"


def _undamaged_part(job: ExportedJob, folder: Path) -> Manifest:
    """A manifest of those files of a damaged job that still have their recorded size."""
    try:
        recorded = read_json(folder / MANIFEST)["files"]
    except (FileNotFoundError, InputError):
        recorded = {}
    present = {name: size for name, size in recorded.items() if (folder / name).is_file()}
    whole = {name: size for name, size in present.items() if (folder / name).stat().st_size == size}
    return job.manifest.model_copy(update={"files": whole, "left_out": {}})


def _unpack_and_check(path: Path, folder: Path) -> list[ExportedJob]:
    """Return the file's jobs, if it holds exactly the files that they list, each with its checksum."""
    try:
        extract_tar(path, folder)
    except (*DAMAGE_ERRORS, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        raise file_error(path, None, f"this is no export, or it is damaged ({error})", _EXPORT_AGAIN) from None
    jobs = _read_index(path, folder / INDEX).jobs

    listed = {folder / INDEX}
    for job in jobs:
        refuse_newer(job.manifest.model_dump(), job_folder.FORMAT, path)
        for name, size in job.manifest.files.items():
            file = folder / job.address / name
            if not file.is_file() or file.stat().st_size != size or sha256_of(file) != job.checksums.get(name):
                raise file_error(path, None, f"{job.address / name} is missing or altered", _EXPORT_AGAIN)
            listed.add(file)
    for file in folder.rglob("*"):
        if file.is_file() and file not in listed:
            raise file_error(path, None, f"{file.relative_to(folder)} belongs to no job", _EXPORT_AGAIN)
    if len({job.address for job in jobs}) < len(jobs):
        raise file_error(path, None, "a job is listed twice", _EXPORT_AGAIN)
    return jobs


def _read_index(path: Path, index_file: Path) -> Index:
    try:
        index = Index.model_validate_json(index_file.read_bytes())
    except (OSError, ValidationError):
        problem = f"its {INDEX} is missing, damaged or from a newer polyprobe"
        raise file_error(path, None, problem, _EXPORT_AGAIN) from None
    refuse_newer({"format": index.format}, FORMAT, path)
    return index


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    write_json(folder / MANIFEST, manifest.model_dump(exclude_defaults=True))


def _stage_completion(path: Path, job: ExportedJob, staged: Path, stored: Manifest, folder: Path) -> bool:
    """If the export has files that the stored job was imported without, make the whole job in `staged`."""
    _refuse_other_weights(path, job, stored, folder)
    new_names = [name for name, checksum in job.checksums.items() if stored.left_out.get(name) == checksum]
    if not new_names:
        return False
    for name in job.manifest.files.keys() - new_names:
        (staged / name).unlink()
    shutil.copytree(folder, staged, dirs_exist_ok=True)
    sizes = stored.files | {name: job.manifest.files[name] for name in new_names}
    left_out = {name: checksum for name, checksum in stored.left_out.items() if name not in new_names}
    _write_manifest(staged, stored.model_copy(update={"files": sizes, "left_out": left_out}))
    return True


def _refuse_other_weights(path: Path, job: ExportedJob, stored: Manifest, folder: Path) -> None:
    """Two machines that train one job end with different weights. The scores of the two must never be mixed."""
    for name, checksum in (job.checksums | job.manifest.left_out).items():
        if not is_weights(name):
            continue
        stored_checksum = sha256_of(folder / name) if name in stored.files else stored.left_out.get(name)
        if stored_checksum not in (checksum, None):
            problem = f"'{stored.label}' ({job.address}) was also trained in this store, and has other weights here"
            raise file_error(path, None, problem, _NEW_STORE)


@contextmanager
def _lock_unless_running(folder: Path, label: str) -> Iterator[bool]:
    """Yield whether the job has a folder. If it has none, and a run begins it meanwhile, the rename into it fails."""
    if not folder.exists():
        yield False
        return
    try:
        with FileLock(folder / job_folder.LOCK).acquire(blocking=False):
            yield True
    except Timeout:
        raise InputError(f"A run is computing '{label}'. Import when it has ended. Nothing was imported.") from None
