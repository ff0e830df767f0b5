"""The folder that `fine_tune` writes: a Hugging Face model, its learning curve, and a record of what made it.

The record also lists the folder's files. Only those are ever replaced, so a folder with no record is never written to.
"""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe.errors import InputError, file_error
from polyprobe.formats.files import PathLike, as_path, read_json, refuse_newer, sha256_of, write_json, write_text
from polyprobe.formats.folders import finish_replacing, replacing_files
from polyprobe.hub.files import current_commit
from polyprobe.nli import models
from polyprobe.training.workspace import versions

RECORD_FILE = "fine-tuning.json"
HISTORY_FILE = "training.csv"
_FORMAT = 1
_WORK_PREFIX = ".training-"

Record = dict[str, Any]


def checked_folder(out: PathLike, model: PathLike) -> Path:
    """Refuse a folder in which saving would destroy something."""
    folder = as_path(out).absolute()
    if folder.is_file():
        raise file_error(folder, None, "this is a file", "Give `out` a new folder.")
    if folder.resolve() == as_path(model).resolve():
        raise file_error(folder, None, "the new model would replace the one it starts from", "Give `out` a new folder.")
    finish_replacing(folder)
    if any(folder.glob("[!.]*")) and not _own_files(folder):
        problem = f"this folder holds other files, and no {RECORD_FILE} of nli.fine_tune's"
        raise file_error(folder, None, problem, "Give `out` a new or empty folder.")
    return folder


def _own_files(folder: Path) -> list[str]:
    """The files that an earlier call wrote, by its record."""
    try:
        record = read_json(folder / RECORD_FILE)
    except (FileNotFoundError, InputError):
        return []
    if not isinstance(record, dict) or "polyprobe" not in record.get("versions", {}):
        return []
    refuse_newer(record, _FORMAT, folder)
    return record["files"]


def describe_source(model: PathLike, revision: str | None) -> Record:
    """A hub model's name and commit, or a folder's path and the checksum of each of its files."""
    path = as_path(model)
    if not path.is_dir():
        return {"name": str(model), "commit": current_commit(str(path), revision)}
    finish_replacing(path)
    files = sorted(file for file in path.glob("[!.]*") if file.is_file())
    return {"name": str(model), "sha256": {file.name: sha256_of(file) for file in files}}


def describe_pairs(pairs: pd.DataFrame) -> Record:
    """The file that they were read from, if it is known, their counts, and a checksum of their text and labels."""
    return {
        "file": pairs.attrs.get("file"),
        "pairs": len(pairs),
        "labels": pairs.label.value_counts().sort_index().to_dict(),
        "sha256": hashlib.sha256(pairs.to_json(orient="values").encode()).hexdigest(),
    }


def work_folder(folder: Path, record: Record) -> Path:
    """The checkpoint's folder is named after the record, so that a call with other inputs never goes on from it."""
    digest = hashlib.sha256(json.dumps(record).encode()).hexdigest()[:16]
    path = folder / f"{_WORK_PREFIX}{digest}"
    path.mkdir(parents=True, exist_ok=True)
    return path


def save(folder: Path, classifier: Any, tokenizer: Any, history: pd.DataFrame, record: Record) -> None:
    """Replace the folder's model as a whole, and then delete the checkpoints."""
    old_names = _own_files(folder)
    with replacing_files(folder, old_names, key_name="config.json") as staging:
        models.save(classifier, tokenizer, staging)
        write_text(staging / HISTORY_FILE, history.to_csv(index=False))
        names = sorted([RECORD_FILE, *(path.name for path in staging.iterdir())])
        write_json(staging / RECORD_FILE, {"format": _FORMAT, **record, "versions": versions(), "files": names})
        for name in set(names) - set(old_names):
            if (folder / name).exists():
                remedy = "Move it away, and repeat the call, which goes on from its checkpoint."
                raise file_error(folder / name, None, "the model would replace this file of yours", remedy)
    for finished in folder.glob(f"{_WORK_PREFIX}*"):
        shutil.rmtree(finished)
