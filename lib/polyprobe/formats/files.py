"""Writing a file so that a crash never leaves half of it, and reading back polyprobe's own JSON.

Every write goes to a scratch file beside its target, which is then renamed. A rename is atomic, so a reader sees
either the old file or the whole new one.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polyprobe.checks import check_type
from polyprobe.errors import file_error

PathLike = str | os.PathLike[str]
SCRATCH_GLOB = ".*.part"  # matches the scratch files that a killed writer leaves behind


def as_path(path: PathLike) -> Path:
    """Turn a path from the user into a Path, reading ~ as the home folder."""
    check_type(path, str | os.PathLike, "path", "the path of a file or a folder")
    return Path(path).expanduser()


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write to. It replaces `path` if the block ends without error, and is removed if not."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield scratch
        os.replace(scratch, path)
    except OSError as error:
        # A failed write, as on a full disk, does not say which file it was.
        if error.errno and not error.filename:
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file atomically, making its folder if needed. A file that already holds `content` keeps its date."""
    if path.is_dir():
        raise file_error(path, None, "this is a folder", "Name a file inside it.")
    if _already_holds(path, content):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as scratch, scratch.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _already_holds(path: Path, content: bytes) -> bool:
    try:
        return path.stat().st_size == len(content) and path.read_bytes() == content
    except OSError:
        return False


def write_text(path: Path, text: str) -> None:
    """Write text as UTF-8, in the way of `write_bytes`."""
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any) -> None:
    """Write a value as indented JSON, in the way of `write_bytes`."""
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def read_json(path: Path) -> Any:
    """Read a file that `write_json` wrote. A user's JSON goes through `tables`, which accepts more forms."""
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError:
        raise file_error(path, None, "the file is cut short or damaged", "Restore it from a copy.") from None


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def refuse_newer(saved: Mapping[str, Any], known: int, path: Path) -> None:
    """Raise if `saved`, read from `path`, has a "format" number above `known`, the newest that this version reads."""
    if saved.get("format", 0) > known:
        raise file_error(path, None, "a newer polyprobe wrote this", "Upgrade polyprobe.")
