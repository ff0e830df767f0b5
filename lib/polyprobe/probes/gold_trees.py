"""A sentence's gold trees as boolean matrices over its subwords, and the counts that compare a prediction with them.

A treebank's trees are over words, but attention is over subwords. As in Mareček and Rosa 2019, the trees are expanded
to subwords and the attention is left as it is. An `Alignment` says where each word lies. From it, `span_matrix` gives
the gold phrases and `edge_matrix` the gold dependencies.

Every score is kept as three counts, so that it can be pooled over sentences and heads:

- `found`: how much was predicted
- `gold`: how much the tree has
- `hit`: how much of what was predicted is in the tree

Precision is hit / found, and recall is hit / gold.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from polyprobe.data.phrase_trees import Span
from polyprobe.data.sentence import Sentence, words_with_text
from polyprobe.encoders.alignment import SPECIAL, Extents, extents_of
from polyprobe.encoders.arrays import as_array
from polyprobe.errors import InputError

# A target is a kind of gold structure that predictions are scored against. The first two are kept apart, because a
# small vocabulary cuts many words up, and a pooled score would then mostly measure putting words together again.
PHRASES = "phrases"  # spans that reach over several words
SUBWORDS = "subwords"  # spans inside one word
DEPENDENCIES = "dependencies"  # edges between a word and its syntactic head

COUNT_COLUMNS = ["hit", "found", "gold"]


class Alignment(NamedTuple):
    """Where a sentence's words lie among its subwords.

    Special tokens such as [CLS] are in no tree, so `first` and `last` count from the first real subword.
    """

    inside: slice  # the place of the real subwords among all the tokens
    first: np.ndarray  # [word]: each word's first subword
    last: np.ndarray  # [word]: each word's last subword

    @property
    def size(self) -> int:
        """The number of real subwords."""
        return self.inside.stop - self.inside.start


def align(word_ids: Sequence[int], extents: Extents | None = None) -> Alignment:
    """The alignment that an encoder reports in the `word_ids` and `extents` of an `Encoded`."""
    inside = _real_subwords(word_ids)
    if not extents:
        extents = extents_of(word_ids)
    first, last = np.array(extents).T - inside.start
    return Alignment(inside, first, last)


def checked_alignment(word_ids: Sequence[int], sentence: Sentence) -> Alignment:
    """The alignment for word ids that a user gave, after checking that they fit the sentence.

    Every word needs a token, with one exception. A word that is written with no space before it may share the token
    of the previous word, as `dem` shares German `im` with `in`.
    """
    inside = _real_subwords(word_ids)
    subword_ids = list(word_ids[inside])
    words = range(len(sentence.words))
    in_order = subword_ids == sorted(subword_ids)
    fits_the_words = _words_needing_a_token(sentence) <= set(subword_ids) <= set(words)
    if not (in_order and fits_the_words):
        raise InputError(f"Give word_ids that map the {len(word_ids)} tokens onto the {len(words)} words in order.")
    # For a word with no token of its own, both ends fall on the last token before it.
    last = np.searchsorted(subword_ids, words, side="right") - 1
    first = np.minimum(np.searchsorted(subword_ids, words, side="left"), last)
    return Alignment(inside, first, last)


def _real_subwords(word_ids: Sequence[int]) -> slice:
    """The tokens from the first to the last that belongs to a word. The slice is empty if none does."""
    places = np.flatnonzero(np.asarray(word_ids) != SPECIAL)
    if not len(places):
        return slice(0, 0)
    return slice(int(places[0]), int(places[-1]) + 1)


def _words_needing_a_token(sentence: Sentence) -> set[int]:
    """The first word, and each word that has a gap before it in the written text."""
    offsets = words_with_text(sentence).offsets
    words = {0}
    for word in range(1, len(offsets)):
        start, _ = offsets[word]
        _, previous_end = offsets[word - 1]
        if start > previous_end:
            words.add(word)
    return words


def span_matrix(spans: Iterable[Span], alignment: Alignment) -> np.ndarray:
    """The gold spans as a matrix [first subword, last subword].

    It is true for each of `spans`, which count words, and for each word that has several subwords.
    """
    gold = np.zeros((alignment.size, alignment.size), dtype=bool)
    gold[alignment.first, alignment.last] = True
    for first_word, last_word in spans:
        gold[alignment.first[first_word], alignment.last[last_word]] = True
    return np.triu(gold, k=1)  # a single subword is no span


def subword_edges(heads: Sequence[int], alignment: Alignment) -> list[tuple[int, int]]:
    """The gold dependencies, each as a dependent and its head. `heads` count words from 1, and 0 is the root.

    An edge joins the last subword of a word to the last subword of its head. The root has no edge, and there is none
    between two words that end in the same subword.
    """
    last = alignment.last.tolist()
    edges = [(last[word], last[head - 1]) for word, head in enumerate(heads) if head != 0]
    return [(dependent, head) for dependent, head in edges if dependent != head]


def edge_matrix(heads: Sequence[int], alignment: Alignment) -> np.ndarray:
    """The `subword_edges` as a symmetric matrix [subword, subword]."""
    gold = np.zeros((alignment.size, alignment.size), dtype=bool)
    for dependent, head in subword_edges(heads, alignment):
        gold[dependent, head] = True
    return gold | gold.T


def count_edges(edges: np.ndarray) -> float:
    """The number of dependencies in an `edge_matrix`, which holds each of them twice."""
    return edges.sum() / 2


def target_masks(alignment: Alignment, whole_sentence: bool) -> dict[str, np.ndarray]:
    """For PHRASES and for SUBWORDS, a matrix [first subword, last subword] of the spans that count toward it.

    A span has two or more subwords. The whole sentence is in every tree, so finding it shows nothing, and it counts
    only if `whole_sentence` is set.
    """
    is_scored = np.triu(np.ones((alignment.size, alignment.size), dtype=bool), k=1)
    if not whole_sentence:
        is_scored[0, -1] = False
    in_one_word = np.zeros_like(is_scored)
    for first, last in zip(alignment.first, alignment.last, strict=True):
        in_one_word[first : last + 1, first : last + 1] = True
    return {PHRASES: is_scored & ~in_one_word, SUBWORDS: is_scored & in_one_word}


def count_span_matches(
    predicted: Iterable[Span], gold_spans: Iterable[Span], alignment: Alignment, whole_sentence: bool
) -> dict[str, tuple[int, int, int]]:
    """For PHRASES and for SUBWORDS, the (hit, found, gold) of exact matches. A span predicted twice counts once.

    The `predicted` spans count subwords, and the `gold_spans` count words.
    """
    is_gold = span_matrix(gold_spans, alignment)
    is_predicted = np.zeros_like(is_gold)
    for first, last in predicted:
        is_predicted[first, last] = True
    counts = {}
    for target, mask in target_masks(alignment, whole_sentence).items():
        hit = (is_predicted & is_gold & mask).sum()
        found = (is_predicted & mask).sum()
        gold = (is_gold & mask).sum()
        counts[target] = (hit, found, gold)
    return counts


def with_ratios(counts: pd.DataFrame) -> pd.DataFrame:
    """Add the columns precision = hit / found and recall = hit / gold. Each is NaN where its divisor is 0."""
    found = counts.found.where(counts.found > 0)
    gold = counts.gold.where(counts.gold > 0)
    return counts.assign(precision=counts.hit / found, recall=counts.hit / gold)


def checked_weights(weights: ArrayLike, axes: str, *, square: bool) -> np.ndarray:
    """A user's attention weights as a matrix of finite floats. `axes` names the two axes in the error message."""
    matrix = as_array(weights).astype(float)
    if matrix.ndim != 2 or not matrix.size or (square and matrix.shape[0] != matrix.shape[1]):
        expected = "square weights" if square else "weights"
        raise InputError(f"Expected {expected} {axes}, but the shape is {matrix.shape}.")
    if not np.isfinite(matrix).all():
        raise InputError("The weights hold NaN or infinity. Check the model that made them.")
    return matrix
