"""Downloads from a server that fails in the ways that real ones do."""

import errno
import gzip
import hashlib
import random
import re
from http.server import BaseHTTPRequestHandler

import pytest
from loopback import serving

from polyprobe import InputError
from polyprobe.config import _transfer, downloads
from polyprobe.config.catalog import Catalog, Download
from polyprobe.errors import DownloadFailed

CHUNK = 1000
CONTENT = random.Random(0).randbytes(20 * CHUNK)
OTHER_CONTENT = random.Random(1).randbytes(20 * CHUNK)
CUT = "cut"  # the connection breaks after two chunks
SILENCE = "silence"  # it is closed with no answer


class Handler(BaseHTTPRequestHandler):
    """Each request meets the next of `server.faults`, which is a status, CUT or SILENCE. After those, all is well."""

    def do_GET(self):
        server = self.server
        asked_range = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(asked_range[1]) if asked_range else 0
        server.starts.append(start)
        fault = server.faults.pop(0) if server.faults else None
        if fault == SILENCE:
            return
        if isinstance(fault, int):
            self.send_error(fault)
            return

        body = server.content
        if asked_range and server.knows_ranges:
            start += server.range_error
            if start >= len(body):
                self.send_error(416)
                return
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
            body = body[start:]
        else:
            self.send_response(200)
        if server.always_compresses:
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        if server.version_header:
            self.send_header(server.version_header, hashlib.sha256(server.content).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: 2 * CHUNK] if fault == CUT else body)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(_transfer, "_FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setattr(_transfer, "_CHUNK_BYTES", CHUNK)
    with serving(Handler) as server:
        server.content = CONTENT
        server.faults = []
        server.knows_ranges = True
        server.range_error = 0
        server.always_compresses = False
        server.version_header = "ETag"
        server.starts = []  # the first byte that each request asked for
        yield server


@pytest.fixture
def fetch(server, tmp_path):
    def fetch(path="/a.bin", checksum=None):
        download = Download(url=server.url + path, folder="set", checksum=checksum)
        catalog = Catalog(name="mine", root=str(tmp_path), downloads=[download])
        return downloads.locate_one(catalog, "set/a.bin").read_bytes()

    return fetch


def leave_a_partial_file(server, fetch):
    server.faults = [CUT, 404]
    with pytest.raises(DownloadFailed, match="the first 2,000 bytes are kept"):
        fetch()
    server.starts.clear()


@pytest.mark.parametrize("version_header", ["ETag", "Last-Modified"])
def test_a_download_goes_on_from_each_break_however_many_there_are(server, fetch, tmp_path, version_header):
    server.version_header = version_header
    server.faults = [CUT] * 9
    assert fetch() == CONTENT
    assert server.starts == list(range(0, 20 * CHUNK, 2 * CHUNK))
    assert [path.name for path in tmp_path.iterdir() if path.suffix != ".lock"] == ["set"]


def test_the_next_run_goes_on_too(server, fetch):
    leave_a_partial_file(server, fetch)
    assert fetch() == CONTENT
    assert server.starts == [2 * CHUNK]


@pytest.mark.parametrize("fault", [503, 429, SILENCE])
def test_a_temporary_failure_is_tried_again(server, fetch, fault):
    server.faults = [fault, fault]
    assert fetch() == CONTENT
    assert len(server.starts) == 3


@pytest.mark.parametrize(
    ("status", "words", "requests"), [(404, "Not Found", 1), (403, "Forbidden", 1), (503, "Service Unavailable", 7)]
)
def test_a_lasting_failure_is_reported_with_its_status(server, fetch, status, words, requests):
    server.faults = [status] * 20
    with pytest.raises(DownloadFailed, match=rf"/a.bin \(the server answered {status} {words}\)"):
        fetch()
    assert len(server.starts) == requests


@pytest.mark.parametrize(
    "quirk",
    [{"knows_ranges": False}, {"version_header": None}, {"always_compresses": True}, {"range_error": 5}],
    ids=str,
)
def test_a_download_that_cannot_safely_go_on_starts_again(server, fetch, quirk):
    vars(server).update(quirk)
    server.faults = [CUT]
    assert fetch() == CONTENT


def test_a_server_with_no_ranges_that_always_breaks_off_is_given_up(server, fetch):
    server.knows_ranges = False
    server.faults = [CUT] * 20
    with pytest.raises(DownloadFailed, match="the transfer broke off"):
        fetch()
    assert len(server.starts) == 7


@pytest.mark.parametrize("new_content", [OTHER_CONTENT, b"short"], ids=["as long", "shorter"])
def test_two_versions_of_a_file_are_never_joined(server, fetch, new_content):
    leave_a_partial_file(server, fetch)
    server.content = new_content
    assert fetch() == new_content


def test_bytes_from_another_address_are_not_used(server, fetch):
    leave_a_partial_file(server, fetch)
    fetch("/mirror/a.bin")
    assert server.starts == [0]


def test_a_wrong_checksum_discards_the_kept_bytes(server, fetch, tmp_path):
    checksum = "sha256:" + hashlib.sha256(CONTENT).hexdigest()
    leave_a_partial_file(server, fetch)
    [partial] = tmp_path.rglob("*.partial")
    partial.write_bytes(bytes(2 * CHUNK))
    with pytest.raises(InputError, match="the checksum is"):
        fetch(checksum=checksum)
    assert fetch(checksum=checksum) == CONTENT
    assert server.starts == [2 * CHUNK, 0]


def test_a_full_disk_while_unpacking_does_not_cost_the_download(server, fetch, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(downloads, "_unpack", fill_the_disk)
        with pytest.raises(OSError, match="No space left"):
            fetch()
    assert fetch() == CONTENT
    assert server.starts == [0]


def test_with_no_network_nothing_is_tried_again(server, fetch, caplog):
    server.shutdown()
    server.server_close()
    with caplog.at_level("INFO", "polyprobe"), pytest.raises(DownloadFailed, match=r"no connection: .*refused"):
        fetch()
    assert "trying again" not in caplog.text
