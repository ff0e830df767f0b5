"""A fitted probe on disk, and the checks that it is whole and is used with the model that it was fitted to.

A saved probe is one safetensors file. The tensors are its weights, and the file's header holds the rest as JSON: the
`kind` of probe, the `format`, its settings, the `encoder` and the sentences that it was fitted to. That JSON also has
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

from polyprobe.errors import file_error, warn
from polyprobe.formats import older
from polyprobe.formats.files import PathLike, as_path, refuse_newer, write_atomically
from polyprobe.formats.left_out import require

PROBE_FILE = "probes.safetensors"
_FORMAT = 2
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
Weights = list[np.ndarray]  # of one layer. In the file, the second array of layer 3 is called "3/1".


def write_probe(folder: PathLike, weights: Mapping[int, Weights], record: Record) -> None:
    arrays = {f"{layer}/{place}": array for layer, of_layer in weights.items() for place, array in enumerate(of_layer)}
    path = as_path(folder) / PROBE_FILE
    if path.parent.is_file():
        raise file_error(path.parent, None, "this is a file", "Name a folder to save the probe in.")
    path.parent.mkdir(parents=True, exist_ok=True)
    record = record | {"format": _FORMAT, "layers": list(weights)}
    # safetensors writes several keys in a random order. With one, the same probe always has the same bytes.
    header = {_HEADER_KEY: json.dumps(record | {_CHECKSUM_KEY: _checksum(arrays, record)})}
    with write_atomically(path) as scratch:
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, scratch, metadata=header)


def read_probe(folder: PathLike) -> tuple[dict[int, Weights], Record]:
    """Each layer's weights, and the record."""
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
    if _HEADER_KEY not in header and not older.is_bare_tree_probe(arrays):
        raise file_error(path, None, "this is no probe of polyprobe's", "Give the folder that a probe's `save` wrote.")
    try:
        record = json.loads(header.get(_HEADER_KEY, "{}"))
    except json.JSONDecodeError:
        raise file_error(path, None, *_DAMAGED) from None
    refuse_newer(record, _FORMAT, path)
    checksum = record.pop(_CHECKSUM_KEY, None)
    if checksum is not None and checksum != _checksum(arrays, record):
        raise file_error(path, None, *_DAMAGED)
    arrays, record = older.probe(arrays, record)
    weights = {}
    for layer in record["layers"]:
        weights[layer] = [arrays[name] for name in sorted(arrays) if name.startswith(f"{layer}/")]
    return weights, record


def _checksum(arrays: Mapping[str, np.ndarray], record: Record) -> str:
    digest = hashlib.sha256(json.dumps(record).encode())
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()


def describe_encoder(encoder: Any) -> Record:
    """The model's name, hashes of its weights and tokenizer, and the options by which it is read."""
    description = {option: str(getattr(encoder, option, "")) for option in _DESCRIBED_ATTRIBUTES}
    description["name"] = Path(str(getattr(encoder, "name", ""))).name  # a model may move to another folder
    return description


def warn_of_other_encoder(fitted_to: Record, given: Record) -> None:
    """Two models may have one width, and a probe then gives the other one's states a meaningless score."""
    shared = [key for key in fitted_to if key in given]
    changes = [f"{key} {given[key]!r}, not {fitted_to[key]!r}" for key in shared if given[key] != fitted_to[key]]
    if changes:
        warn(f"The probe was fitted to another encoder: this one has {'; '.join(changes)}.")
