"""Replacing several files of a folder together, so that a crash never leaves new ones beside old ones.

The new files are written into a hidden folder. One rename of that folder then commits them, and they are moved into
place. If the process is killed while they move, whoever next opens the folder calls `finish_replacing`.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from polyprobe.formats.files import read_json, write_json

_UNCOMMITTED = ".writing"
_COMMITTED = ".written"
_PLAN = ".plan.json"


@contextmanager
def replacing_files(folder: Path, old_names: Iterable[str], key_name: str) -> Iterator[Path]:
    """Yield an empty folder, whose files take the place of `old_names` in `folder` if the block ends without error.

    `key_name` is the file without which other programs do not open the folder. It is absent while the files move.
    """
    staging = folder / _UNCOMMITTED
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        yield staging
        obsolete = [name for name in old_names if not (staging / name).exists()]
        write_json(staging / _PLAN, {"key": key_name, "obsolete": obsolete})
        staging.rename(folder / _COMMITTED)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    finish_replacing(folder)


def finish_replacing(folder: Path) -> None:
    """Move any committed files into place. A folder with none is left as it is."""
    committed = folder / _COMMITTED
    if not committed.is_dir():
        return
    new_files = list(committed.glob("[!.]*"))
    if new_files:
        plan = read_json(committed / _PLAN)
        for name in [plan["key"], *plan["obsolete"]]:
            (folder / Path(name).name).unlink(missing_ok=True)
        for path in sorted(new_files, key=lambda path: path.name == plan["key"]):
            path.replace(folder / path.name)
    shutil.rmtree(committed)
