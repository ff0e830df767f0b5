"""NLI pairs, as SNLI, NLI-TR and Hugging Face write them."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from polyprobe._errors import fault
from polyprobe._files import PathLike, write_text
from polyprobe._lines import in_code_page
from polyprobe._tables import Layout, field, read_records, spelled, text_field
from polyprobe.data._parallel import fingerprint

LABELS = ("entailment", "neutral", "contradiction")

_COLUMNS = {
    "premise": ("premise", "sentence1", "sent1", "s1", "text1", "text_a", "sentence_a"),
    "hypothesis": ("hypothesis", "sentence2", "hypo", "sent2", "s2", "text2", "text_b", "sentence_b"),
    "label": ("gold_label", "label", "gold", "labels", "entailment_label", "entailment_judgment", "class", "relation"),
}
_LAYOUT = Layout(
    _COLUMNS, lambda cells, delimiter: list(_COLUMNS), "With no header, the columns are premise, hypothesis and label."
)
# Integers follow Hugging Face's order for SNLI, MultiNLI, XNLI and NLI-TR.
_SPELLINGS: dict[str, str | None] = {
    **{spelling: label for index, label in enumerate(LABELS) for spelling in (label, label[0], str(index))},
    **dict.fromkeys(("entails", "entail"), "entailment"),
    **dict.fromkeys(("contradictory", "contradicts", "contradict"), "contradiction"),
    **dict.fromkeys(("-", "-1", "")),
}


def read_nli(path: PathLike, language: str | None = None, *, encoding: str | None = None) -> pd.DataFrame:
    """Columns premise, hypothesis and label, then the file's other fields. With no gold, the label is missing.

    From a file with a `language` field, such as XNLI's, `language` keeps that language's pairs. `encoding` names a
    legacy code page. `attrs["dropped"]` of the result counts the rows left out, by reason.
    """
    rows, dropped = [], Counter[str]()
    for line, record in read_records(in_code_page(path, encoding), _LAYOUT, dropped):
        tag = next((record[name] for name in ("language", "Language", "LANGUAGE") if name in record), language)
        if language and str(tag).strip().lower() != language.lower():
            dropped["in another language"] += 1
        elif (pair := _pair(record, path, line))["hypothesis"].strip() or spelled(record["label"]):
            rows.append(pair)
        else:
            dropped["with neither hypothesis nor label"] += 1
    if not rows:
        raise fault(
            path, None, f"no pairs{f' in {language!r}' if language else ''}", "Check the file and the language."
        )
    # Inferring types where a field is sometimes absent would turn integer ids into floats.
    pairs = pd.DataFrame(rows, dtype=object)
    pairs = pairs.assign(**{name: pairs[name].infer_objects() for name in pairs if pairs[name].notna().all()})
    pairs.attrs["dropped"] = dict(dropped)
    return pairs


def _pair(record: dict[str, Any], path: PathLike, line: int) -> dict[str, Any]:
    pair: dict[str, Any] = {name: text_field(record, name, _LAYOUT, path, line) for name in ("premise", "hypothesis")}
    if (spelling := spelled(field(record, "label", _LAYOUT, path, line)).lower()) not in _SPELLINGS:
        remedy = f"Use {', '.join(LABELS)} (or 0, 1, 2 in that order), and - where there is no gold label."
        raise fault(path, line, f"unknown label {record['label']!r:.60}", f"{remedy} {_LAYOUT.remedy}")
    pair["label"] = _SPELLINGS[spelling]
    if (named := spelled(record.get("label_text")).lower()) in LABELS and named != pair["label"]:
        remedy = "The file numbers its classes in another order. Remove that column, and rename label_text to label."
        raise fault(path, line, f"the label {spelling} means {pair['label']}, but label_text says {named}", remedy)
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
