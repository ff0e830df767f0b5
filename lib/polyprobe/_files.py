"""The one way in for text files, and the one way out that never leaves half a file."""

import codecs
import gzip
import io
import json
import lzma
import os
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polyprobe._errors import fault

PathLike = str | os.PathLike[str]

_UNDECODED = re.compile("[\x00\udc80-\udcff]")
_RESAVE = "Save the file as UTF-8 text (gzipped is fine)."


def read_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Yield (number from 1, NFC text) for a plain, gzip or xz file in UTF-8, or in UTF-16 with a BOM.

    Only a line feed ends a line: a stray carriage return would shift a corpus against its translation.
    """
    number = 0
    try:
        with _open_text(Path(path)) as file:
            for number, line in enumerate(file, 1):
                if _UNDECODED.search(line):
                    raise fault(path, number, "this is not UTF-8 text", _RESAVE)
                if number == 1 and not line.endswith("\n") and "\r" in line.rstrip("\r"):
                    raise fault(path, 1, "lines end in carriage returns alone", "Save the file with LF or CRLF ends.")
                yield number, unicodedata.normalize("NFC", line.rstrip("\r\n"))
    except FileNotFoundError:
        raise fault(path, None, "no such file", "Check the path.") from None
    except IsADirectoryError:
        raise fault(path, None, "this is a folder", "Name a file inside it.") from None
    except PermissionError:
        raise fault(path, None, "the file may not be read", "Check its permissions.") from None
    except UnicodeError:
        raise fault(path, number + 1, "the text cannot be decoded", _RESAVE) from None
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError):
        raise fault(path, number + 1, "the compressed data is cut short or damaged", "Get the file again.") from None


def _open_text(path: Path) -> io.TextIOWrapper:
    with path.open("rb") as file:
        opener: Any = {b"\x1f\x8b": gzip.open, b"\xfd7": lzma.open}.get(file.read(2), open)
    with opener(path, "rb") as file:
        wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    # Bad bytes are let through as surrogates, so that the caller can name their line.
    return opener(path, "rt", encoding="utf-16" if wide else "utf-8-sig", errors="surrogateescape", newline="\n")


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has ended without error."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomically(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
