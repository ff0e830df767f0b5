"""A fitted probe on disk, and the checks that it is used with the model and on the sentences that it can be.

A saved probe is one safetensors file. The tensors are its weights, and the file's header holds the rest as JSON: the
`kind` of probe, the `format`, its settings, the `encoder` that it was fitted to and the ids of its training sentences.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from polyprobe.errors import InputError, file_error, warn
from polyprobe.formats.files import PathLike, as_path, refuse_newer, write_atomically
from polyprobe.runs.left_out import require

PROBE_FILE = "probes.safetensors"
_FORMAT = 1
_HEADER_KEY = "polyprobe"
_DESCRIBED_ATTRIBUTES = ("subwords", "pooling", "spacing", "precision", "fingerprint")

Record = dict[str, Any]  # whatever JSON holds


def write_probe(folder: PathLike, arrays: Mapping[str, np.ndarray], record: Record) -> None:
    path = as_path(folder) / PROBE_FILE
    if path.parent.is_file():
        raise file_error(path.parent, None, "this is a file", "Name a folder to save the probe in.")
    path.parent.mkdir(parents=True, exist_ok=True)
    header = {_HEADER_KEY: json.dumps({"format": _FORMAT, **record})}
    with write_atomically(path) as scratch:
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, scratch, metadata=header)


def read_probe(folder: PathLike) -> tuple[dict[str, np.ndarray], Record]:
    """The weights and the record. The record is empty for a tree probe of version 0.1.0."""
    path = require(as_path(folder), PROBE_FILE)
    if not path.is_file():
        raise file_error(folder, None, f"no {PROBE_FILE} here", "Give the folder that a probe's `save` wrote.")
    try:
        with safe_open(path, "np") as file:
            array_names = file.keys()
            arrays = {name: file.get_tensor(name) for name in array_names}
            header = file.metadata() or {}
    except SafetensorError:
        raise file_error(path, None, "the file is cut short or damaged", "Copy it or fit the probe again.") from None
    record = json.loads(header.get(_HEADER_KEY, "{}"))
    refuse_newer(record, _FORMAT, path)
    return arrays, record


def describe_encoder(encoder: Any) -> Record:
    """The model's name, a hash of its weights and the options by which it is read, as far as the encoder has them."""
    if isinstance(getattr(encoder, "description", None), dict):  # `StoredStates` speak for the model that made them
        return dict(encoder.description)
    description = {option: str(getattr(encoder, option, "")) for option in _DESCRIBED_ATTRIBUTES}
    description["name"] = Path(str(getattr(encoder, "name", ""))).name  # a model may move to another folder
    return description


def warn_of_other_encoder(fitted_to: Record, encoder: Any) -> None:
    """Two models may have one width, and a probe then gives the other one's states a meaningless score."""
    given = describe_encoder(encoder)
    shared = [key for key in fitted_to if key in given]
    changes = [f"{key} {given[key]!r}, not {fitted_to[key]!r}" for key in shared if given[key] != fitted_to[key]]
    if changes:
        warn(f"The probe was fitted to another encoder: this one has {'; '.join(changes)}.")


def check_width(fitted_width: int, width: int) -> None:
    if width != fitted_width:
        raise InputError(
            f"The probe was fitted to states of width {fitted_width}, but this model's have width {width}. Load the "
            "probe with the model that it was fitted to, or fit a new one."
        )


def shared_ids_warning(fitted_ids: Iterable[str], scored_ids: Iterable[str | None]) -> str:
    """What to say if a probe is scored on sentences that it has seen, perhaps in another language. Else ""."""
    shared = sorted(set(fitted_ids).intersection(scored_ids))
    if not shared:
        return ""
    return (
        f"{len(shared)} test sentences have the id of one that the probe was fitted on, such as {shared[0]!r:.40}. If "
        "they are the same sentences or translations of them, the score is too high; score other ids"
    )
