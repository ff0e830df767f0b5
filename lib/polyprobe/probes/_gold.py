"""A sentence's trees, expanded to subwords as in Mareček and Rosa 2019."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from polyprobe._errors import InputError
from polyprobe.data._trees import Span

# Spans of several words, spans inside one word, and dependency edges. Pooling the first two would let a small
# vocabulary turn the phrase scores into a test of putting words together again.
PHRASES, SUBWORDS, DEPENDENCIES = "phrases", "subwords", "dependencies"


def extents(word_ids: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Each word's first and last subword."""
    words = np.arange(word_ids[-1] + 1)
    return np.searchsorted(word_ids, words), np.searchsorted(word_ids, words, "right") - 1


def span_matrix(spans: Iterable[Span], word_ids: Sequence[int]) -> np.ndarray:
    """[first, last] over subwords: true for each phrase, and for each word of several subwords."""
    first, last = extents(word_ids)
    gold = np.zeros((len(word_ids), len(word_ids)), dtype=bool)
    gold[first, last] = True
    for start, end in spans:
        gold[first[start], last[end]] = True
    return np.triu(gold, 1)


def edge_matrix(heads: Sequence[int], word_ids: Sequence[int]) -> np.ndarray:
    """[token, token], true in both directions between the last subwords of a word and its head. No root edge."""
    last = extents(word_ids)[1]
    gold = np.zeros((len(word_ids), len(word_ids)), dtype=bool)
    for word, head in enumerate(heads):
        if head:
            gold[last[word], last[head - 1]] = True
    return gold | gold.T


def kinds(word_ids: Sequence[int]) -> dict[str, np.ndarray]:
    """For each kind of span, [first, last] is true where such a span of two or more subwords lies."""
    same_word = np.equal.outer(word_ids, word_ids)
    return {PHRASES: np.triu(~same_word, 1), SUBWORDS: np.triu(same_word, 1)}


def with_ratios(counts: pd.DataFrame) -> pd.DataFrame:
    """Add precision = hit / found and recall = hit / gold. With nothing to divide by, they are missing."""
    found, gold = counts.found.where(counts.found > 0), counts.gold.where(counts.gold > 0)
    return counts.assign(precision=counts.hit / found, recall=counts.hit / gold)


def as_matrix(weights: object, axes: str, square: bool) -> np.ndarray:
    matrix = np.asarray(weights, dtype=float)
    if matrix.ndim != 2 or not matrix.size or (square and matrix.shape[0] != matrix.shape[1]):
        raise InputError(f"Expected {'square ' * square}weights {axes}, but the shape is {matrix.shape}.")
    if not np.isfinite(matrix).all():
        raise InputError("The weights hold NaN or infinity. Check the model that made them.")
    return matrix
