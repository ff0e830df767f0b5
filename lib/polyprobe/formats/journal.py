"""Append-only JSON Lines for what must never be lost, such as paid translations and people's ratings.

The first line is a header that says what the journal is for, and each further line is one record:

    {"format": 1, "rater": 3}
    {"item": "a1", "score": 5, "label": "neutral"}

A record is on disk before `append` returns, so a kill can damage only the last line. Reading passes over such a
line, and the next append removes it.
"""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from polyprobe.errors import file_error
from polyprobe.formats.files import refuse_newer

FORMAT = 1


class Journal:
    """The journal at `path`, which is created by the first append.

    `description` goes into the header, and a file with another header is refused. `append` holds `lock` while it
    writes. A caller may hold it for longer, to keep other processes out between reading and appending.
    """

    def __init__(self, path: Path, **description: Any) -> None:
        self.path = path
        self.lock = FileLock(path.with_name(f".{path.name}.lock"))
        self._description = description
        self._header = {"format": FORMAT, **description}

    def records(self) -> list[dict[str, Any]]:
        """Return all whole records, oldest first."""
        entries = self._read_entries()
        if not entries:
            return []
        header, *records = entries
        refuse_newer(header, FORMAT, self.path)
        if header != self._header:
            problem = f"this journal is for {header}, not {self._description}"
            raise file_error(self.path, 1, problem, "Use another file.")
        return records

    def append(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Add records at the end, and wait until they are on disk."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.lock, self.path.open("a+b") as file:
            self._mend_last_line()
            entries = list(records)
            if self.path.stat().st_size == 0:
                entries.insert(0, self._header)
            text = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries)
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())

    def _read_entries(self) -> list[dict[str, Any]]:
        """Parse the header and the records."""
        if not self.path.exists():
            return []
        lines = self.path.read_bytes().split(b"\n")
        entries = []
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                entries.append(json.loads(line))
            except ValueError:
                was_cut_by_a_kill = number == len(lines)  # no line feed follows it
                if not was_cut_by_a_kill:
                    remedy = "Mend the line or remove it."
                    raise file_error(self.path, number, "this record is damaged", remedy) from None
        return entries

    def _mend_last_line(self) -> None:
        """If the last line has no line feed, add one when the line is whole JSON, and remove the line when not."""
        with self.path.open("r+b") as file:
            size = file.seek(0, os.SEEK_END)
            if size == 0:
                return
            file.seek(size - 1)
            if file.read(1) == b"\n":
                return
            file.seek(0)
            _, _, last_line = file.read().rpartition(b"\n")
            try:
                json.loads(last_line)
            except ValueError:
                file.truncate(size - len(last_line))
            else:
                file.write(b"\n")
