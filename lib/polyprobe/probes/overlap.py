"""Is a probe scored on sentences that it was fitted on? Its score is then too high.

The same sentence is found by its words. A translation is found by its id, which parallel treebanks share.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_RUNNING_NUMBER = re.compile(r"\D*\d{1,6}")  # an id such as 17 or train-s17, which unrelated files share
_FEWEST_TO_CORRELATE = 20
_MIN_CORRELATION = 0.6  # of the lengths of sentences and their translations


class Overlap(NamedTuple):
    sentences: float  # how many of the scored ones the probe was fitted on. NaN if the probe has no record of those.
    warning: str


def remember(rows: pd.DataFrame) -> dict[str, Any]:
    """What a probe keeps of its train and dev sentences. None of it gives their text away."""
    sentences = _ids_and_texts(rows)
    lengths = {sentence_id: len(text) for sentence_id, text in sentences if sentence_id is not None}
    return {
        "sentence_ids": list(lengths),
        "sentence_lengths": list(lengths.values()),
        "sentence_hashes": sorted({_hash(text) for _, text in sentences}),
    }


def find_overlap(record: Mapping[str, Any], rows: pd.DataFrame) -> Overlap:
    """Compare the sentences of a task's test rows with a record from `remember`, or with as much of one as was kept."""
    scored = _ids_and_texts(rows)
    hashes = set(record.get("sentence_hashes") or [])
    repeated = [text for _, text in scored if _hash(text) in hashes]
    others = {sentence_id: text for sentence_id, text in scored if _hash(text) not in hashes}
    translated = _ids_of_translations(record, others)

    reasons = []
    if repeated:
        reasons.append(
            f"{len(repeated)} of {len(scored)} test sentences are also in train or dev, such as {repeated[0]!r:.50}, "
            "which flatters the score"
        )
    if translated:
        reasons.append(
            f"{len(translated)} test sentences have the id of one that the probe was fitted on, such as "
            f"{translated[0]!r:.40}. If they are translations of those, the score is too high; score other ids"
        )
    return Overlap(len(repeated) if hashes else np.nan, "; ".join(reasons))


def _ids_and_texts(rows: pd.DataFrame) -> list[tuple[str | None, str]]:
    """Each of the rows' sentences once. Vectors that were made elsewhere may have none."""
    sentences = rows.reindex(columns=["sentence_id", "sentence"]).dropna(subset="sentence").drop_duplicates()
    return [(None if pd.isna(name) else str(name), str(text)) for name, text in sentences.itertuples(index=False)]


def _ids_of_translations(record: Mapping[str, Any], texts: Mapping[str | None, str]) -> list[str]:
    """Running numbers are shared by chance, unless the sentences that share them are also alike in length."""
    fitted_ids = record.get("sentence_ids") or []
    shared = sorted(set(fitted_ids).intersection(texts))
    if not all(_RUNNING_NUMBER.fullmatch(sentence_id) for sentence_id in shared):
        return shared
    if len(shared) < _FEWEST_TO_CORRELATE or not record.get("sentence_lengths"):
        return []
    fitted_lengths = pd.Series(record["sentence_lengths"], index=fitted_ids)[shared]
    lengths = pd.DataFrame({"fitted": fitted_lengths, "scored": [len(texts[sentence_id]) for sentence_id in shared]})
    return shared if lengths.corr("spearman").fitted.scored >= _MIN_CORRELATION else []


def _hash(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]
