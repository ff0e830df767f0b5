"""Turn a catalog's entries into files, downloading and unpacking what is not there yet.

`locate` first looks for an entry below the catalog's root. If it is absent and lies in the folder of one of the
catalog's downloads, that download is fetched (`_transfer.py`), checked against its checksum and unpacked.
"""

import hashlib
import os
import shutil
import unicodedata
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from polyprobe.config.catalog import Catalog, Download
from polyprobe.errors import DownloadFailed, InputError, file_error
from polyprobe.formats.archives import DAMAGE_ERRORS, extract, open_unpacked, verify_compressed

_ARCHIVE_ENDINGS = (".zip", ".tgz", ".tar.gz")  # these are unpacked
_COMPRESSED_SUFFIXES = (".gz", ".xz", ".bz2")  # these stay as they are, since the readers take them
_LOCAL_COPIES_VARIABLE = "POLYPROBE_DATA"


def locate(catalog: Catalog, entry: str) -> list[Path]:
    """The files that `entry` names below the catalog's root, sorted, and downloaded first if need be.

    The entry may be a glob pattern, and it may leave off a final `.gz`. There is always at least one file.
    """
    root = Path(catalog.root)
    files = matching_files(root, entry)
    if files:
        return files

    download = next((download for download in catalog.downloads if Path(entry).is_relative_to(download.folder)), None)
    if download is None:
        remedy = f"Correct the path in the catalog '{catalog.name}'"
        if catalog.root_variable:
            remedy += f", or set {catalog.root_variable} to the folder that holds the data"
        raise file_error(root / entry, None, "no such file", f"{remedy}.")

    _fill_folder(download, root)
    files = matching_files(root, entry)
    if not files:
        remedy = f"It should come from {download.url}. Correct the entry, or remove the folder to fetch it again."
        raise file_error(root / entry, None, "no such file in the download", remedy)
    return files


def locate_one(catalog: Catalog, entry: str) -> Path:
    """As `locate`, for an entry that must name exactly one file."""
    files = locate(catalog, entry)
    if len(files) > 1:
        raise file_error(Path(catalog.root) / entry, None, f"{len(files)} files match", "Name one of them.")
    return files[0]


def matching_files(root: Path, entry: str) -> list[Path]:
    """As `locate`, but nothing is downloaded, so the list may be empty."""
    with_slashes = entry.replace("\\", "/")  # the catalog may have been written on Windows
    decomposed = unicodedata.normalize("NFD", with_slashes)  # a Mac stores the ü in a name as u and a combining mark
    for spelling in (entry, with_slashes, decomposed):
        for name in (spelling, f"{spelling}.gz"):
            path = root / Path(name).expanduser()
            if path.exists():
                return [path]

    if Path(entry).is_absolute():  # `glob` takes only relative patterns
        paths = Path(Path(entry).anchor).glob(with_slashes.lstrip("/"))
    else:
        paths = root.glob(with_slashes)
    # Archives made on a Mac carry a hidden twin of every file.
    return sorted(path for path in paths if not path.name.startswith("."))


def _fill_folder(download: Download, root: Path) -> None:
    """Make the download's folder, unless it already has files.

    The work is done in a hidden folder that is renamed at the end, so the real one appears only once it is whole.
    A lock keeps two processes from doing it at once. After a failed transfer, a kill or a full disk, the hidden folder
    keeps what has been downloaded, and the next run goes on from there.
    """
    folder = root / download.folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if folder.is_dir() and any(folder.iterdir()):
            return
        staging = folder.with_name(f".{folder.name}.part")
        unpacked = staging / "unpacked"
        shutil.rmtree(unpacked, ignore_errors=True)  # a killed run may have left it
        file = _get_file(download, root, staging)
        unpacked.mkdir(parents=True)
        try:
            _verify_checksum(download, file)
            _unpack(download, file, unpacked)
        except InputError:
            shutil.rmtree(staging, ignore_errors=True)  # the file is wrong, so the next run must start afresh
            raise
        except OSError:
            shutil.rmtree(unpacked, ignore_errors=True)  # the disk may be full
            raise
        unpacked.replace(folder)
        shutil.rmtree(staging, ignore_errors=True)


def _published_name(download: Download) -> str:
    return Path(urlsplit(download.url).path).name


def _get_file(download: Download, root: Path, staging: Path) -> Path:
    """The published file: a copy that the user has, in `root` or in POLYPROBE_DATA, or a download in `staging`."""
    name = _published_name(download)
    users_copy = root / name
    if users_copy.is_file():
        return users_copy
    data_folder = os.environ.get(_LOCAL_COPIES_VARIABLE)
    if data_folder and download.local_copy is not None:
        local_copy = Path(data_folder).expanduser() / download.local_copy
        if local_copy.is_file():
            return _as_published(local_copy, staging / name)

    # Each address has a folder of its own, so that bytes from an address that the catalog no longer has are not used.
    file = staging / hashlib.sha256(download.url.encode()).hexdigest()[:16] / name
    if file.exists():
        return file

    from polyprobe.config._transfer import Transfer  # most runs download nothing, and need not wait for this import

    transfer = Transfer(download.url, file)
    try:
        transfer.run()
    except OSError as error:
        cause = transfer.explain(error)
        remedy = f"Try again, or get the file yourself and save it as {users_copy}."
        raise DownloadFailed(f"Could not download {download.url} ({cause}). {remedy}") from None
    return file


def _as_published(copy: Path, file: Path) -> Path:
    """The copy itself, or `file` with its unpacked content if it was gzipped after it was downloaded."""
    if copy.name != f"{file.name}.gz":
        return copy
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open_unpacked(copy) as content, file.open("wb") as unpacked:
            shutil.copyfileobj(content, unpacked)
    except DAMAGE_ERRORS as error:
        raise file_error(copy, None, f"the file is damaged ({error})", "Remove it, to have it downloaded.") from None
    return file


def _verify_checksum(download: Download, file: Path) -> None:
    if download.checksum is None:
        return
    kind, _ = download.checksum.split(":")
    actual = f"{kind}:{_digest(file, kind)}"
    if actual != download.checksum:
        remedy = f"Get it again from {download.url}; if the publisher changed it, update the catalog."
        raise file_error(file, None, f"the checksum is {actual}, not {download.checksum}", remedy)


def _digest(file: Path, kind: str) -> str:
    """The file's SHA-256, or for the kind "git" its blob id: the SHA-1 of a short header and the content.

    A blob id is the only checksum that a file in a git repository is published with.
    """
    git_header = b"blob %d\0" % file.stat().st_size
    hasher = hashlib.sha1(git_header) if kind == "git" else hashlib.sha256()
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hasher).hexdigest()


def _unpack(download: Download, file: Path, folder: Path) -> None:
    """Extract an archive into `folder`, or copy any other file there under its published name."""
    name = _published_name(download)
    try:
        if name.endswith(_ARCHIVE_ENDINGS):
            extract(file, folder)
            return
        if file.suffix in _COMPRESSED_SUFFIXES:
            verify_compressed(file)  # where there is no checksum, only this shows that the file came whole
        shutil.copyfile(file, folder / name)
    except DAMAGE_ERRORS as error:
        problem = f"the archive is damaged or unsafe ({error})"
        raise file_error(file, None, problem, f"Get it again from {download.url}.") from None
