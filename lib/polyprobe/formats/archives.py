"""Compressed files and archives, with a limit on how far they may expand.

`open_unpacked` gives the bytes of one file, compressed or not, and `extract` unpacks an archive into a folder. The
standard library does the decompressing. This module chooses the decompressor from the file's first bytes, and
refuses a small file that would unpack to fill the memory or the disk.
"""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from polyprobe.errors import file_error
from polyprobe.formats.files import PathLike

MAX_RATIO = 200  # unpacked size over packed size; real text shrinks only 3 to 20 times
ALWAYS_ALLOWED_BYTES = 4 * 10**6  # so little does no harm, whatever the ratio
MAX_UNPACKED_BYTES = 100 * 10**9  # the largest official file, CC-100 Turkish, is about 20 GB unpacked

# What the standard library raises for compressed data that is cut short or damaged.
DAMAGE_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)

# A signature is the bytes with which every file of a format starts. These are regular expressions.
_OPENER_BY_SIGNATURE: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"\xfd7zXZ": lzma.open,
    rb"BZh\d1AY&SY": bz2.open,
}
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")  # the second is an empty zip's
_LONGEST_SIGNATURE = 10  # bytes

_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)  # all that zipfile reads
_ZIP_PASSWORD_FLAG = 0x1
_WORKBOOK_MEMBER = "xl/workbook.xml"  # an Excel workbook is a zip that holds this file

_BUFFER_BYTES = 2**16
_SKIP_BYTES = 2**20  # read at a time where the data is thrown away


@contextmanager
def open_unpacked(path: PathLike) -> Iterator[io.BufferedReader]:
    """Open a plain, gzip, xz or bzip2 file, or the one file in a zip, as a stream of unpacked bytes."""
    with open(path, "rb") as file:
        first_bytes = file.peek(_LONGEST_SIGNATURE)
        openers = [opener for signature, opener in _OPENER_BY_SIGNATURE.items() if re.match(signature, first_bytes)]
        if first_bytes.startswith(_ZIP_SIGNATURES):
            archive = _open_zip(path, file)
            with archive.open(_only_member(path, archive)) as member:
                yield io.BufferedReader(member)  # type: ignore[arg-type]
        elif openers:
            with openers[0](file) as stream:
                yield io.BufferedReader(_SizeCheckedStream(path, file, stream), _BUFFER_BYTES)
        else:
            yield file


def is_workbook(path: PathLike) -> bool:
    """Whether the file is an Excel workbook. One that cannot be opened is not, and the text reader will say why."""
    try:
        with open(path, "rb") as file:
            if file.read(2) != b"PK":
                return False
            return _WORKBOOK_MEMBER in _open_zip(path, file).namelist()
    except (OSError, *DAMAGE_ERRORS):
        return False


def verify_compressed(path: Path) -> None:
    """Read a gzip, xz or bzip2 file to its end. Raise one of DAMAGE_ERRORS if it is damaged, or is no such file."""
    with open_unpacked(path) as stream:
        if not isinstance(stream.raw, _SizeCheckedStream):
            raise EOFError("it is not compressed")
        _read_to_end(stream)


def extract(path: Path, folder: Path) -> None:
    """Unpack a zip or a compressed tar. Nothing is written outside `folder`."""
    if path.suffix == ".zip":
        with path.open("rb") as file:
            # zipfile strips `..` and leading slashes from the names, and makes no links.
            _open_zip(path, file).extractall(folder)
    else:
        extract_tar(path, folder)


def extract_tar(path: Path, folder: Path) -> None:
    """As `extract`, for a tar with any name."""
    unpacked_bytes = 0

    def check_member(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
        nonlocal unpacked_bytes
        # All links are refused, because chains of them are a known way past tarfile's own filter.
        if member.issym() or member.islnk():
            raise tarfile.TarError(f"{member.name} is a link")
        # The stream's own check is not enough: a sparse file takes more room on disk than in the stream.
        unpacked_bytes += member.size
        check_size(path, path.stat().st_size, unpacked_bytes)
        return tarfile.data_filter(member, destination)

    with open_unpacked(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        archive.extractall(folder, filter=check_member)
        _read_to_end(stream)


def _read_to_end(stream: IO[bytes]) -> None:
    """Read and discard the rest of a stream. A decompressor compares its checksum only at the very end."""
    while stream.read(_SKIP_BYTES):
        pass


def check_size(path: PathLike, packed_bytes: int, unpacked_bytes: int, remedy: str = "unpack it yourself") -> None:
    allowed_bytes = max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * packed_bytes)
    if unpacked_bytes > min(allowed_bytes, MAX_UNPACKED_BYTES):
        problem = f"it unpacks to over {MAX_RATIO} times its size, or over {MAX_UNPACKED_BYTES // 10**9} GB"
        raise file_error(path, None, problem, f"If you trust the file, {remedy}.")


class _SizeCheckedStream(io.RawIOBase):
    """Passes on a decompressor's bytes, and raises once they exceed the limit.

    The unpacked size of a gzip, xz or bzip2 file is known only by reading it, so each read compares the bytes that
    have come out with the bytes that have gone in.
    """

    def __init__(self, path: PathLike, packed: IO[bytes], unpacked: io.BufferedIOBase) -> None:
        self._path = path
        self._packed = packed
        self._unpacked = unpacked

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._unpacked.readinto1(buffer)
        except OSError as error:
            if error.errno:  # the operating system failed, which says nothing about the data
                raise
            # bz2 reports damage as a bare OSError, which is too broad to list in DAMAGE_ERRORS.
            raise EOFError(error) from None
        check_size(self._path, self._packed.tell(), self._unpacked.tell())
        return size


def _open_zip(path: PathLike, file: IO[bytes]) -> zipfile.ZipFile:
    """Open a zip, after checking that it is within the size limit and that zipfile can read all of it."""
    archive = zipfile.ZipFile(file)
    members = archive.infolist()
    # The sizes that a zip declares can be trusted, because zipfile never reads past them.
    check_size(path, Path(path).stat().st_size, sum(member.file_size for member in members))
    for member in members:
        if member.flag_bits & _ZIP_PASSWORD_FLAG or member.compress_type not in _ZIP_METHODS:
            raise file_error(path, None, "the zip has a password or an unusual compression", "Unpack it yourself.")
    return archive


def _only_member(path: PathLike, archive: zipfile.ZipFile) -> str:
    """Return the name of the one file in a zip."""
    if _WORKBOOK_MEMBER in archive.namelist():
        raise file_error(path, None, "this is an Excel workbook, where plain text is needed", "Save it as UTF-8 text.")
    files = [name for name in archive.namelist() if not name.endswith("/")]
    # A zip made on a Mac carries a hidden twin of every file.
    visible_files = [name for name in files if not PurePosixPath(name).name.startswith(".")]
    if len(visible_files) != 1:
        remedy = "Unpack it, and name the one to read."
        raise file_error(path, None, f"the zip holds {len(visible_files)} files", remedy)
    return visible_files[0]
