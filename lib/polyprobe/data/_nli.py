"""NLI pairs, as SNLI, NLI-TR and Hugging Face write them."""

import json
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from polyprobe._errors import fault
from polyprobe._files import PathLike, write_text
from polyprobe._tables import read_records
from polyprobe.data._parallel import fingerprint

LABELS = ("entailment", "neutral", "contradiction")

_COLUMNS = {
    "premise": ("premise", "sentence1"),
    "hypothesis": ("hypothesis", "sentence2", "hypo"),
    "label": ("gold_label", "label"),
}
# Integers follow Hugging Face's order for SNLI, MultiNLI, XNLI and NLI-TR.
_SPELLINGS: dict[str, str | None] = {
    **{label: label for label in LABELS},
    **{str(index): label for index, label in enumerate(LABELS)},
    "contradictory": "contradiction",
    **dict.fromkeys(("-", "-1", "")),
}


def read_nli(path: PathLike, language: str | None = None) -> pd.DataFrame:
    """Columns premise, hypothesis and label, then the file's other fields. With no gold, the label is missing.

    From a file with a `language` field, such as XNLI's, `language` keeps that language's pairs.
    """
    records = read_records(path, _is_header, list(_COLUMNS))
    rows = [_pair(r, path, line) for line, r in records if language is None or r.get("language", language) == language]
    if not rows:
        raise fault(
            path, None, f"no pairs{f' in {language!r}' if language else ''}", "Check the file and the language."
        )
    # Inferring types where a field is sometimes absent would turn integer ids into floats.
    pairs = pd.DataFrame(rows, dtype=object)
    return pairs.assign(**{name: pairs[name].infer_objects() for name in pairs if pairs[name].notna().all()})


def _is_header(row: list[str]) -> bool:
    return any(cell.strip().lower() in _COLUMNS["premise"] for cell in row)


def _pair(record: dict[str, Any], path: PathLike, line: int) -> dict[str, Any]:
    by_folded, pair = {name.lower(): name for name in record}, {}
    for column, names in _COLUMNS.items():
        if (found := next((by_folded[name] for name in names if name in by_folded), None)) is None:
            raise fault(path, line, f"no {column}", f"Name the field {' or '.join(names)}.")
        pair[column] = record.pop(found)
    for column in ("premise", "hypothesis"):
        if not isinstance(pair[column], str):
            raise fault(path, line, f"the {column} is {pair[column]!r}", "Give it as text.")
        pair[column] = unicodedata.normalize("NFC", pair[column])  # JSON escapes get past the line reader
    spelling = "" if pair["label"] is None else str(pair["label"]).strip().lower()
    if spelling not in _SPELLINGS:
        remedy = f"Use {', '.join(LABELS)} (or 0, 1, 2 in that order), and - where there is no gold label."
        raise fault(path, line, f"unknown label {pair['label']!r}", remedy)
    pair["label"] = _SPELLINGS[spelling]
    return pair | {name: value for name, value in record.items() if name not in pair}


def write_nli(pairs: pd.DataFrame, path: PathLike) -> None:
    """NLI-TR's JSON Lines: sentence1, sentence2, gold_label (`-` for none) and every other field."""
    names = {"premise": "sentence1", "hypothesis": "sentence2", "label": "gold_label"}
    records = (
        pairs.assign(label=pairs.label.astype(object).where(pairs.label.notna(), "-"))
        .rename(columns=names)
        .to_dict("records")
    )
    present = ({name: value for name, value in record.items() if value == value} for record in records)  # not NaN
    write_text(Path(path), "".join(json.dumps(record, ensure_ascii=False, sort_keys=True) + "\n" for record in present))


def labelled(pairs: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The pairs that have a gold label, and how many were dropped for having none."""
    return pairs[pairs.label.notna()].reset_index(drop=True), int(pairs.label.isna().sum())


def split_by_premise(pairs: pd.DataFrame, share: float, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rest, and about `share` of the premises with all their pairs."""
    premises = pairs.premise.map(fingerprint)
    distinct = np.random.default_rng(seed).permutation(sorted(set(premises)))
    chosen = premises.isin(distinct[: max(1, round(share * len(distinct)))].tolist())
    return pairs[~chosen], pairs[chosen]


def without_premises(pairs: pd.DataFrame, *others: pd.DataFrame) -> pd.DataFrame:
    taken = {fingerprint(premise) for other in others for premise in other.premise}
    return pairs[~pairs.premise.map(fingerprint).isin(taken)]
