"""What earlier releases stored, turned into today's form. Every reader of a stored file passes it through here.

tests/faults/test_stored.py opens a store of each release.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.formats.files import read_json

Record = dict[str, Any]
Arrays = dict[str, np.ndarray]

FEWEST_SHEET_COLUMNS = 7  # A rating sheet of version 0.1.0 lacks the last two, `rater` and `instructions`.


def is_bare_tree_probe(arrays: Mapping[str, np.ndarray]) -> bool:
    """Version 0.1.0 saved a tree probe with no record: each layer's two matrices, and perhaps a median."""
    matrices = {name: array for name, array in arrays.items() if not name.startswith("median/")}
    are_pairs = all(name.isdecimal() and array.ndim == 3 and len(array) == 2 for name, array in matrices.items())
    return len(matrices) > 0 and are_pairs


def probe(arrays: Arrays, record: Record) -> tuple[Arrays, Record]:
    """In format 1, a tree probe had the arrays "3" and "median/3" for layer 3, and a list of its `dev_uuas`."""
    if record.get("format", 1) > 1 or record.get("kind", "tree") != "tree":
        return arrays, record
    layers = record.get("layers") or sorted(int(name) for name in arrays if name.isdecimal())
    renamed = {f"{layer}/0": arrays[str(layer)] for layer in layers}
    renamed |= {f"{layer}/1": arrays[f"median/{layer}"] for layer in layers if f"median/{layer}" in arrays}
    choices = [{"dev_uuas": score} for score in record.get("dev_uuas", [])] or [{} for _ in layers]
    return renamed, record | {"kind": "tree", "layers": layers, "choices": choices}


def preprocessor(saved: Record) -> Record:
    """A translator that names no reversible languages had all its text tokenised by Moses."""
    return {"reversible": []} | saved


def sentence(row: Record) -> Record:
    """A stored sentence of version 0.1.0 has no offsets."""
    return {"offsets": None} | row


def journal_entry(record: Mapping[str, Any], number: int) -> Record:
    """Version 0.1.0 kept no times of a rater's answers, so only their order is known, and none replaced another."""
    return {"time": number, "replaces": (), **record}


def translation(record: Record, commit: str) -> Record:
    """A translation of version 0.1.0 names no commit of its hub model, and counts for any."""
    return {"commit": commit} | record


def translator_seed(record: Path, profile_seed: int) -> int:
    """Version 0.1.0 trained every translator from the profile's seed, and wrote no record of it."""
    return read_json(record)["seed"] if record.exists() else profile_seed


def probe_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Structural scores that an earlier release stored have no `warning`."""
    return scores.assign(warning=scores.reindex(columns=["warning"]).warning.fillna(""))
