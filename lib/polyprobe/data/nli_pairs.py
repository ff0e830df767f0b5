"""Tables of natural language inference (NLI) pairs: which pairs are usable, and splits that share no premise.

A table has the columns premise, hypothesis and label. `_nli_files` reads one from a file, and saves it.
"""

import numpy as np
import pandas as pd

from polyprobe.checks import check_table
from polyprobe.text.words import fingerprint

LABELS = ("entailment", "neutral", "contradiction")


def has_text(pairs: pd.DataFrame) -> pd.Series:
    """For each pair, whether both its premise and its hypothesis hold some text."""
    sentences = pairs.filter(["premise", "hypothesis"])
    return sentences.map(_is_nonempty_text).all(axis=1)


def _is_nonempty_text(value: object) -> bool:
    return isinstance(value, str) and value.strip() != ""


def labelled(pairs: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Select the pairs that can be trained on or scored: those with a gold label and two non-empty sentences.

    Args:
        pairs: A table with the columns premise, hypothesis and label, as from `read_nli`.

    Returns:
        The usable pairs with all their columns, indexed anew from 0, and the number of pairs that were dropped.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import data
        >>> pairs = pd.DataFrame(
        ...     {"premise": "It snows.", "hypothesis": ["It is cold.", "It is May."], "label": ["entailment", None]}
        ... )
        >>> usable, dropped = data.labelled(pairs)
        >>> usable.hypothesis.tolist(), dropped
        (['It is cold.'], 1)
    """
    check_table(pairs, "pairs", ["label"], may_be_empty=True)
    is_usable = pairs.label.notna() & has_text(pairs)
    dropped_count = int((~is_usable).sum())
    return pairs[is_usable].reset_index(drop=True), dropped_count


def split_by_premise(pairs: pd.DataFrame, share: float, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Hold out `share` of the premises (at least one) with all their pairs. Return (the rest, those held out).

    Premises that differ only in case, spacing or punctuation count as one.
    """
    premises = pairs.premise.map(fingerprint)
    shuffled = np.random.default_rng(seed).permutation(sorted(set(premises)))
    held_out_count = max(1, round(share * len(shuffled)))
    is_held_out = premises.isin(shuffled[:held_out_count].tolist())
    return pairs[~is_held_out], pairs[is_held_out]


def without_premises(pairs: pd.DataFrame, *others: pd.DataFrame) -> pd.DataFrame:
    """The pairs whose premise is in none of the `others`, whatever its case, spacing or punctuation."""
    other_premises = {fingerprint(premise) for table in others for premise in table.premise}
    is_shared = pairs.premise.map(fingerprint).isin(other_premises)
    return pairs[~is_shared]
