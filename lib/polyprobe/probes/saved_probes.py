"""A fitted probe on disk, and the checks that it is whole and is used with the model that it was fitted to.

A saved probe is one safetensors file. The tensors are its weights, and the file's header holds the rest as JSON: the
`kind` of probe, the `format`, its settings, the `encoder` and the sentences that it was fitted to. The header also has
a checksum of all that.
"""

import hashlib
import json
from collections.abc import Mapping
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
_DESCRIBED_ATTRIBUTES = (
    "subwords",
    "pooling",
    "spacing",
    "precision",
    "fingerprint",
    "language",
    "tokenizer_fingerprint",
)
_CHECKSUM_KEY = "sha256"
_DAMAGED = "the file is cut short or damaged", "Copy it or fit the probe again."

Record = dict[str, Any]  # whatever JSON holds


def write_probe(folder: PathLike, arrays: Mapping[str, np.ndarray], record: Record) -> None:
    path = as_path(folder) / PROBE_FILE
    if path.parent.is_file():
        raise file_error(path.parent, None, "this is a file", "Name a folder to save the probe in.")
    path.parent.mkdir(parents=True, exist_ok=True)
    record_text = json.dumps({"format": _FORMAT, **record})
    header = {_HEADER_KEY: record_text, _CHECKSUM_KEY: _checksum(arrays, record_text)}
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
    except (SafetensorError, TypeError):  # NumPy lacks some types, such as bfloat16, that no probe has
        raise file_error(path, None, *_DAMAGED) from None
    if _HEADER_KEY not in header and not _is_bare_tree_probe(arrays):
        raise file_error(path, None, "this is no probe of polyprobe's", "Give the folder that a probe's `save` wrote.")
    record_text = header.get(_HEADER_KEY, "{}")
    if _CHECKSUM_KEY in header and header[_CHECKSUM_KEY] != _checksum(arrays, record_text):
        raise file_error(path, None, *_DAMAGED)
    record = json.loads(record_text)
    refuse_newer(record, _FORMAT, path)
    return arrays, record


def _checksum(arrays: Mapping[str, np.ndarray], record_text: str) -> str:
    digest = hashlib.sha256(record_text.encode())
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()


def _is_bare_tree_probe(arrays: Mapping[str, np.ndarray]) -> bool:
    """With no record, a tree probe has each layer's two matrices under its number, and perhaps a median."""
    matrices = {name: array for name, array in arrays.items() if not name.startswith("median/")}
    are_pairs = all(name.isdecimal() and array.ndim == 3 and len(array) == 2 for name, array in matrices.items())
    return len(matrices) > 0 and are_pairs


def describe_encoder(encoder: Any) -> Record:
    """The model's name, hashes of its weights and tokenizer, and the options by which it is read."""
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
