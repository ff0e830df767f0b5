"""Jobs that were imported without some of their files.

Such a job counts as finished, and its manifest lists those files under `left_out`. They cannot be computed again under
the same key: a model that is trained anew has other weights than the one whose scores were imported.
"""

from collections.abc import Iterable
from pathlib import Path

from polyprobe.errors import AnswersLeftOut, LeftOut, WeightsLeftOut
from polyprobe.formats.files import read_json

MANIFEST = "manifest.json"
_WEIGHT_SUFFIXES = (".safetensors", ".udpipe", ".pt")


def is_weights(name: str) -> bool:
    return name.endswith(_WEIGHT_SUFFIXES)


def left_out_error(folder: Path, names: Iterable[str] | None = None) -> LeftOut | None:
    """The error for reading these files of a job, by default all of them. It is None if none of them was left out."""
    manifest = read_json(folder / MANIFEST) if (folder / MANIFEST).is_file() else {}
    missing = list(manifest.get("left_out", {}))
    if names is not None:
        missing = [name for name in names if name in missing]
    if not missing:
        return None
    error_class = WeightsLeftOut if any(map(is_weights, missing)) else AnswersLeftOut
    remedy = "Import a fuller export, or compute the study in a new store, which POLYPROBE_STORE names."
    return error_class(f"'{manifest['label']}' was imported without {', '.join(missing)}. {remedy}")


def require(folder: Path, name: str) -> Path:
    """The path of a job's file. LeftOut is raised if the job was imported without it."""
    path = folder / name
    error = None if path.exists() else left_out_error(folder, [name])
    if error:
        raise error
    return path
