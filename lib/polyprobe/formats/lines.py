"""The one way in for text files: any accepted encoding, compression and line end, as numbered lines.

Most readers call `read_lines`. It is built on `read_pieces`, which also serves files whose lines may be of any
length, such as a JSON array. Both turn every failure into an InputError that names the file and, if it can, the line.

A file is taken to be UTF-8, unless it has a byte order mark or its path is an `InCodePage`.
"""

import codecs
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

from polyprobe.checks import check_type
from polyprobe.errors import InputError, file_error
from polyprobe.formats.archives import DAMAGE_ERRORS, open_unpacked
from polyprobe.formats.files import PathLike, as_path

MAX_LINE = 1_000_000  # characters; keeps a file with no line ends from filling the memory
_MAX_PIECE = MAX_LINE + len("\r\n")

_BYTE_ORDER_MARK = "\ufeff"
_ENCODING_BY_MARK = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# No text holds a NUL, and "surrogateescape" decodes each bad byte to a character from U+DC80 to U+DCFF.
NOT_TEXT = re.compile("[\x00\udc80-\udcff]")
ENCODING_REMEDY = (
    "Save the file as UTF-8, or name its code page, such as cp1252 or cp1254: "
    "as `encoding` to the reader, or under `encodings` in the catalog."
)


@dataclass(frozen=True)
class InCodePage:
    """A path that carries its file's encoding, and that can be used wherever a path can.

    Bytes cannot tell one legacy code page from another, so the user names it and none is guessed.
    """

    path: PathLike
    encoding: str
    errors: str = "surrogateescape"  # lets bad bytes through the decoder, so that their line can be named
    keep_bad_bytes: bool = False  # a line with one is then not refused, and the caller must look for NOT_TEXT

    def __post_init__(self) -> None:
        try:
            # Unlike codecs.lookup, this also refuses a codec that is not for text, such as "hex".
            b"a".decode(self.encoding, errors="ignore")
        except LookupError:
            raise InputError(f"There is no encoding '{self.encoding}'. Give one such as cp1252 or cp1254.") from None

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)


def in_code_page(path: PathLike, encoding: str | None) -> PathLike:
    """Join a reader's `path` and `encoding` arguments into one path. A path that has an encoding keeps its own."""
    if isinstance(path, InCodePage):
        return path
    check_type(encoding, str | None, "encoding", "the name of a code page, such as cp1254")
    if encoding:
        return InCodePage(as_path(path), encoding)
    return as_path(path)


def read_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Yield (line number from 1, text in NFC without its line end). A line of over MAX_LINE characters is refused.

    Only a line feed ends a line, since a stray carriage return would shift a corpus against its translation. The
    exception is a file with no line feed at all, as Excel for the Mac has written: it is cut at its carriage returns.
    """
    previous_number = 0
    for number, piece in _pieces_by_own_line_end(path):
        line = piece.rstrip("\r\n")
        continues_previous_piece = number == previous_number
        if len(line) > MAX_LINE or continues_previous_piece:
            raise file_error(path, number, f"the line has over {MAX_LINE:,} characters", "Check the file's line ends.")
        yield number, line
        previous_number = number


def read_pieces(path: PathLike, line_end: str = "\n") -> Iterator[tuple[int, str]]:
    """Yield (line number from 1, piece of text in NFC). The pieces keep their line ends, and make up the whole file.

    A piece is one line, except that a line of over MAX_LINE characters comes in several pieces with the same number.
    """
    number = 1
    keep_bad_bytes = isinstance(path, InCodePage) and path.keep_bad_bytes
    try:
        with _open_text(path, line_end) as file:
            for piece in iter(lambda: file.readline(_MAX_PIECE), ""):
                bad_character = NOT_TEXT.search(piece)
                if bad_character and not keep_bad_bytes:
                    is_nul = bad_character[0] == "\0"
                    cause = "binary data, or UTF-16 with no byte order mark" if is_nul else "a stray byte"
                    problem = f"this is not {file.encoding.upper()} text ({cause})"
                    raise file_error(path, number, problem, ENCODING_REMEDY)
                # Files that were joined have a byte order mark at the start of each part.
                yield number, unicodedata.normalize("NFC", piece.lstrip(_BYTE_ORDER_MARK))
                if piece.endswith(line_end):
                    number += 1
    except (FileNotFoundError, NotADirectoryError):
        raise file_error(path, None, "no such file", "Check the path.") from None
    except IsADirectoryError:
        raise file_error(path, None, "this is a folder", "Name a file inside it.") from None
    except PermissionError:
        raise file_error(path, None, "the file may not be read", "Check its permissions.") from None
    except UnicodeError:
        raise file_error(path, number, "the text cannot be decoded", ENCODING_REMEDY) from None
    except DAMAGE_ERRORS:
        raise file_error(path, number, "the compressed data is cut short or damaged", "Get the file again.") from None


def in_chunks(lines: Iterable[str], size: int) -> Iterator[list[str]]:
    """Yield the lines in lists of `size`, without holding them all. The last list may be shorter."""
    remaining = iter(lines)
    for first in remaining:
        yield [first, *islice(remaining, size - 1)]


@contextmanager
def _open_text(path: PathLike, line_end: str) -> Iterator[io.TextIOWrapper]:
    """Open a file as text. A byte order mark overrules the encoding that the path carries."""
    code_page = path if isinstance(path, InCodePage) else InCodePage(path, "utf-8")
    with open_unpacked(path) as stream:
        encoding = code_page.encoding
        for mark, marked_encoding in _ENCODING_BY_MARK.items():
            if stream.peek(len(mark)).startswith(mark):
                encoding = marked_encoding
        yield io.TextIOWrapper(stream, encoding, errors=code_page.errors, newline=line_end)


def _pieces_by_own_line_end(path: PathLike) -> Iterator[tuple[int, str]]:
    """Cut a file at its line feeds, or at its carriage returns if its first piece has those and no line feed."""
    pieces = read_pieces(path)
    first = next(pieces, None)
    if first is None:
        return
    _, text = first
    if "\n" in text or "\r" not in text[:MAX_LINE]:
        yield from chain([first], pieces)
        return
    for number, piece in read_pieces(path, line_end="\r"):
        if "\n" in piece:
            remedy = "Save it with one kind of line end."
            raise file_error(path, None, "some lines end in carriage returns alone", remedy)
        yield number, piece
