"""Folders of finished jobs, and the order in which missing ones are computed."""

import platform
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock

from polyprobe import __version__
from polyprobe._errors import fault
from polyprobe._files import read_json, write_json
from polyprobe.config._profile import Slurm
from polyprobe.runs import _pool, _process, _progress, _slurm
from polyprobe.runs._job import Job, Workspace, with_needs

FORMAT = 1
MANIFEST = "manifest.json"
_LIBRARIES = ("torch", "transformers", "tokenizers", "sacremoses", "sacrebleu", "numpy")


@dataclass(frozen=True)
class Store:
    root: Path
    device: str = "auto"
    workers: int = 1
    slurm: Slurm | None = None

    def folder(self, job: Job) -> Path:
        return self.root / job.step / job.key

    def manifest(self, job: Job) -> dict[str, Any] | None:
        """The manifest of a finished job whose files are all there at their recorded size; else None."""
        folder = self.folder(job)
        try:
            manifest = read_json(folder / MANIFEST)
        except (FileNotFoundError, ValueError):
            return None
        if manifest["format"] > FORMAT:
            raise fault(folder, None, "a newer polyprobe wrote this result", "Upgrade, or use another store.")
        files = {folder / name: size for name, size in manifest["files"].items()}
        return manifest if all(path.is_file() and path.stat().st_size == size for path, size in files.items()) else None

    def pending(self, jobs: Iterable[Job]) -> list[list[Job]]:
        """What running `jobs` would compute, in waves: each wave needs only the waves before it."""
        waves: dict[str, tuple[int, Job]] = {}

        def visit(job: Job) -> int:
            if job.key not in waves:
                done = self.manifest(job) is not None
                waves[job.key] = (-1 if done else 1 + max(map(visit, job.needs), default=-1), job)
            return waves[job.key][0]

        depth = max(map(visit, jobs), default=-1)
        return [[job for wave, job in waves.values() if wave == number] for number in range(depth + 1)]

    def run(self, jobs: Sequence[Job]) -> list[Path]:
        """Compute whatever is missing, and return each job's folder.

        A job that fails stops only those that need it. Its error is raised once the others have finished.
        """
        failures: dict[str, BaseException] = {}
        for wave in self.pending(jobs):
            if not (ready := [job for job in wave if not any(n.key in failures for n in with_needs(job.needs))]):
                continue
            with _progress.watch(", ".join(dict.fromkeys(job.step for job in ready)), list(map(self.folder, ready))):
                if self.slurm:
                    failures |= _slurm.run(self._compute, ready, self.slurm, self.device, self.root / ".slurm")
                else:
                    failures |= _pool.run(self._compute, ready, self.workers, self.device)
        if failures:
            first, *others = failures.values()
            for other in others:
                first.add_note(f"{other.__notes__[0]} {type(other).__name__}: {other}")
            raise first
        _progress.made_with(manifest["versions"] for job in with_needs(jobs) if (manifest := self.manifest(job)))
        return [self.folder(job) for job in jobs]

    def get(self, job: Job) -> Path:
        return self.run([job])[0]

    def _compute(self, job: Job, device: str, threads: int) -> None:
        folder = self.folder(job)
        folder.mkdir(parents=True, exist_ok=True)
        # The system frees this lock when its holder dies.
        with FileLock(folder / ".lock"), _process.using(device, threads):
            if self.manifest(job) is not None:
                return
            (folder / MANIFEST).unlink(missing_ok=True)
            start = time.perf_counter()
            job.function(
                Workspace(folder, device, partial(_progress.record, folder), threads), **job.arguments(self.folder)
            )
            _write_manifest(job, folder, time.perf_counter() - start, threads)


def versions() -> dict[str, str]:
    own = {"polyprobe": __version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in _LIBRARIES}


def _write_manifest(job: Job, folder: Path, seconds: float, threads: int) -> None:
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.name.startswith(".")]
    record = {
        "format": FORMAT,
        "label": job.label,
        **job.description,
        "files": {path.relative_to(folder).as_posix(): path.stat().st_size for path in files},
        "seconds": round(seconds, 2),
        "threads": threads,
        "versions": versions(),
    }
    write_json(folder / MANIFEST, record)
