"""The temporary files of an import or an export, which the next run removes if their process was killed.

Each has a hidden folder in the store, and holds that folder's lock. The system frees the lock when its holder dies.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from polyprobe.formats.files import SCRATCH_GLOB, write_atomically
from polyprobe.runs.job_folder import LOCK

IMPORT_PREFIX = ".import-"
_EXPORT_PREFIX = ".export-"
_LINK = "half-written"  # in an export's folder: a file that holds the path of the one being written


@contextmanager
def locked_folder(root: Path, prefix: str) -> Iterator[Path]:
    remove_abandoned(root)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=root) as folder, FileLock(Path(folder) / LOCK):
        yield Path(folder)


@contextmanager
def export_file(root: Path, path: Path) -> Iterator[Path]:
    """As `write_atomically`. The scratch file lies beside `path`, so a store that can be written to notes where."""
    with ExitStack() as stack:
        scratch = stack.enter_context(write_atomically(path))
        if os.access(root, os.W_OK):
            folder = stack.enter_context(locked_folder(root, _EXPORT_PREFIX))
            (folder / _LINK).write_text(str(scratch.absolute()), "utf-8")
        yield scratch


def remove_abandoned(root: Path) -> None:
    for folder in [*root.glob(f"{IMPORT_PREFIX}*/"), *root.glob(f"{_EXPORT_PREFIX}*/")]:
        with suppress(Timeout, OSError), FileLock(folder / LOCK).acquire(blocking=False):
            if (folder / _LINK).exists():
                half_written = Path((folder / _LINK).read_text("utf-8"))
                if half_written.match(SCRATCH_GLOB):
                    half_written.unlink(missing_ok=True)
            shutil.rmtree(folder)
