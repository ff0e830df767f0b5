"""Fetch one file over HTTP, and go on from where it stopped if the connection breaks.

requests makes the requests, and tenacity repeats those that fail. The bytes so far wait in `<name>.partial`, and the
rest is asked for with the header `Range`. `<name>.version` holds the server's ETag or date of the file, so that the
start of one version is never joined to the end of another.
"""

import logging
import re
from pathlib import Path

import requests
import tenacity
from urllib3.exceptions import MaxRetryError

_CONNECT_TIMEOUT_SECONDS = 5
_READ_TIMEOUT_SECONDS = 60  # the longest wait for more data
_CHUNK_BYTES = 2**16  # a broken connection loses at most this much
_ATTEMPTS = 7  # in a row that bring the file no further
_FIRST_PAUSE_SECONDS = 1.0  # each later pause is twice the last, which makes about a minute in all
_TEMPORARY_STATUSES = (408, 429, 500, 502, 503, 504)
_ANSWERS_TO_A_RANGE = (206, 416)  # here it is, and there is no such range
_CONTENT_RANGE = re.compile(r"bytes (?P<start>\d+)-\d+/(?P<size>\d+)")
_BROKEN_CONNECTION = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)


class Transfer:
    """The download of `url` to `file`, which appears only once it is whole."""

    def __init__(self, url: str, file: Path) -> None:
        self._url = url
        self._file = file
        self._partial = file.with_name(f"{file.name}.partial")
        self._version_file = file.with_name(f"{file.name}.version")
        self._server_has_answered = False

    def run(self) -> None:
        """Fetch what is missing of the file. If that fails, raise an OSError, which `explain` puts into words."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with_retries = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._is_temporary),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            wait=tenacity.wait_exponential(multiplier=_FIRST_PAUSE_SECONDS),
            before_sleep=self._log_failure,
            reraise=True,
        )
        is_whole = False
        while not is_whole:
            is_whole = with_retries(self._fetch_more)
        self._partial.replace(self._file)

    def explain(self, error: BaseException) -> str:
        """A clause that says why the transfer failed, and how much of it is kept."""
        kept_bytes = self._kept_bytes()
        if kept_bytes:
            return f"{_describe(error)}; the first {kept_bytes:,} bytes are kept"
        return _describe(error)

    def _fetch_more(self) -> bool:
        """Make one request, and tell whether the file is now whole."""
        start = self._kept_bytes()
        headers = {"Accept-Encoding": "identity"}  # a range must count the file's own bytes, not compressed ones
        if start:
            headers["Range"] = f"bytes={start}-"
        timeouts = (_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS)
        with requests.get(self._url, headers=headers, stream=True, timeout=timeouts) as response:
            self._server_has_answered = True
            if start and response.status_code in _ANSWERS_TO_A_RANGE:
                return self._save_rest(response, start)
            response.raise_for_status()
            # This is the whole file: no range was asked for, or the server knows no ranges.
            self._partial.write_bytes(b"")
            self._version_file.write_text(_version_of(response), "utf-8")
            self._append(response)
            return True

    def _save_rest(self, response: requests.Response, start: int) -> bool:
        """Add the answer to a request for a range, and tell whether the file is now whole."""
        content_range = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
        is_same_version = _version_of(response) == self._kept_version()
        if content_range is None or int(content_range["start"]) != start or not is_same_version:
            self._partial.unlink()
            raise requests.ConnectionError("the server's answer does not continue the bytes so far")
        try:
            self._append(response)
        except _BROKEN_CONNECTION:
            if self._kept_bytes() == start:
                raise
        # A request that brought the file further is no failure, so a large file may break off any number of times.
        if self._kept_bytes() == start:
            raise requests.ConnectionError("the server sent an empty range")
        return self._kept_bytes() == int(content_range["size"])

    def _append(self, response: requests.Response) -> None:
        with self._partial.open("ab") as file:
            for chunk in response.iter_content(_CHUNK_BYTES):
                file.write(chunk)

    def _kept_version(self) -> str:
        return self._version_file.read_text("utf-8") if self._version_file.exists() else ""

    def _kept_bytes(self) -> int:
        """How many bytes can be gone on from. Those of an unknown version cannot."""
        if self._kept_version() and self._partial.exists():
            return self._partial.stat().st_size
        return 0

    def _is_temporary(self, error: BaseException) -> bool:
        if isinstance(error, requests.HTTPError):
            return error.response.status_code in _TEMPORARY_STATUSES
        if _could_not_connect(error):
            return self._server_has_answered  # a machine with no network should say so at once
        return isinstance(error, _BROKEN_CONNECTION)

    def _log_failure(self, attempt: tenacity.RetryCallState) -> None:
        assert attempt.outcome is not None
        error = attempt.outcome.exception()
        assert error is not None
        logging.getLogger("polyprobe").info(f"{self._url}: {self.explain(error)}; trying again")


def _version_of(response: requests.Response) -> str:
    """What changes when the server's file does. It is empty if the server does not say, or compresses the file."""
    if "Content-Encoding" in response.headers:
        return ""
    return response.headers.get("ETag") or response.headers.get("Last-Modified") or ""


def _could_not_connect(error: BaseException) -> bool:
    """requests has one error for a connection that was never made and one that broke. Only the first wraps this."""
    return any(isinstance(argument, MaxRetryError) for argument in error.args)


def _describe(error: BaseException) -> str:
    if isinstance(error, requests.HTTPError):
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if _could_not_connect(error):
        return f"no connection: {_first_cause(error)}"
    if isinstance(error, _BROKEN_CONNECTION):
        return f"the transfer broke off: {_first_cause(error)}"
    return str(error)


def _first_cause(error: BaseException) -> BaseException:
    """The error at the bottom of a chain, such as "Connection refused", which requests wraps three times."""
    while error.__context__ is not None:
        error = error.__context__
    return error
