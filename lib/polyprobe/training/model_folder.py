"""The folder into which a function trains a model: the model, its learning curve, and a record of what made it.

The record also lists the folder's files. Only those are ever replaced, so a folder with no record is never written to.
"""

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe.errors import InputError, file_error
from polyprobe.formats.files import read_json, refuse_newer, write_json, write_text
from polyprobe.formats.folders import finish_replacing, replacing_files
from polyprobe.training.workspace import versions

HISTORY_FILE = "training.csv"
_FORMAT = 1
_WORK_PREFIX = ".training-"

Record = dict[str, Any]


def checksum_of(table: pd.DataFrame) -> str:
    return hashlib.sha256(table.to_json(orient="values").encode()).hexdigest()


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    function: str  # the public name of the one that writes it
    record_file: str
    key_file: str  # without which no program opens the model

    def check(self) -> None:
        """Refuse a folder in which saving would destroy something."""
        if self.path.is_file():
            raise file_error(self.path, None, "this is a file", "Give `out` a new folder.")
        finish_replacing(self.path)
        if any(self.path.glob("[!.]*")) and not self._own_files():
            problem = f"this folder holds other files, and no {self.record_file} of {self.function}'s"
            raise file_error(self.path, None, problem, "Give `out` a new or empty folder.")

    def _own_files(self) -> list[str]:
        """The files that an earlier call wrote, by its record."""
        try:
            record = read_json(self.path / self.record_file)
        except (FileNotFoundError, InputError):
            return []
        if not isinstance(record, dict) or "polyprobe" not in record.get("versions", {}):
            return []
        refuse_newer(record, _FORMAT, self.path)
        return record["files"]

    def work_folder(self, record: Record) -> Path:
        """The checkpoint's folder is named after the record, so that a call with other inputs never goes on from it."""
        digest = hashlib.sha256(json.dumps(record).encode()).hexdigest()[:16]
        path = self.path / f"{_WORK_PREFIX}{digest}"
        path.mkdir(parents=True, exist_ok=True)
        return path

    def save(self, write_model: Callable[[Path], None], history: pd.DataFrame, record: Record) -> None:
        """Replace the folder's model as a whole, and then delete the checkpoints."""
        old_names = self._own_files()
        with replacing_files(self.path, old_names, self.key_file) as staging:
            write_model(staging)
            write_text(staging / HISTORY_FILE, history.to_csv(index=False))
            names = sorted([self.record_file, *(path.name for path in staging.iterdir())])
            write_json(
                staging / self.record_file, {"format": _FORMAT, **record, "versions": versions(), "files": names}
            )
            for name in set(names) - set(old_names):
                if (self.path / name).exists():
                    remedy = "Move it away, and repeat the call, which goes on from its checkpoint."
                    raise file_error(self.path / name, None, "the model would replace this file of yours", remedy)
        for finished in self.path.glob(f"{_WORK_PREFIX}*"):
            shutil.rmtree(finished)
