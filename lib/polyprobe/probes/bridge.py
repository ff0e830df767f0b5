"""Phrases from the attention bridge (Mareček §4.3).

A bridge has a fixed number of heads, and each head spreads a weight of 1 over the tokens of the sentence. A head's
phrase runs from its leftmost to its rightmost token whose weight is above a threshold. `bridge_phrases` reads those
phrases off one sentence, and `score_encoder` compares them with the phrase trees of a treebank.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from polyprobe.checks import check_number
from polyprobe.data.phrase_trees import Span
from polyprobe.data.sentence import Sentence, words_with_text
from polyprobe.encoders.protocol import Encoder
from polyprobe.probes.gold_trees import (
    COUNT_COLUMNS,
    PHRASES,
    SUBWORDS,
    align,
    checked_weights,
    count_span_matches,
    with_ratios,
)


def bridge_phrases(weights: ArrayLike, threshold: float = 0.1) -> set[Span]:
    """Find the phrases that the heads of an attention bridge cover in one sentence (Mareček §4.3).

    With A the weights, head k gives the span (min T, max T), where T = {i : A[k, i] > threshold}.

    Args:
        weights: The bridge's attention, `[head, token]`.
        threshold: A token belongs to a head if its weight is above this.

    Returns:
        The distinct spans of two or more tokens, as `(first, last)`, counted from 0 and inclusive.

    Raises:
        InputError: If `weights` is not a matrix of finite numbers.

    Examples:
        The first head covers tokens 0 to 2, the weak one between them included. The second rests on a single token.

        >>> from polyprobe import probes
        >>> probes.bridge_phrases([[0.5, 0.05, 0.4, 0.05], [0.0, 0.0, 0.05, 0.95]])
        {(0, 2)}
    """
    check_number(threshold=threshold)
    return {(first, last) for first, last in _head_spans(weights, threshold) if first < last}


def _head_spans(weights: ArrayLike, threshold: float) -> list[Span]:
    """Each head's leftmost and rightmost token above the threshold. A head with no such token is left out."""
    matrix = checked_weights(weights, "[head, token]", square=False)
    # A model's 0.1 in single precision is a little more than Python's 0.1, so both sides are rounded alike.
    is_above = matrix.astype(np.float32) > np.float32(threshold)
    spans = []
    for head in is_above:
        tokens = np.flatnonzero(head)
        if len(tokens):
            spans.append((int(tokens[0]), int(tokens[-1])))
    return spans


def score_encoder(
    encoder: Encoder, sentences: Sequence[Sentence], threshold: float, whole_sentence: bool = False
) -> pd.DataFrame:
    """Count the exact matches between a bridge's phrases and the phrase trees, pooled over `sentences`.

    Returns a row per target (phrases and subwords) with hit, found, gold, precision and recall, all as in `gold_trees`.
    Three more columns count heads over all sentences: `heads_scored` is all of them, `heads_silent` had no token above
    the threshold, and `heads_on_one_token` had exactly one. The last two kinds give no phrase.
    """
    totals = {target: np.zeros(len(COUNT_COLUMNS), dtype=int) for target in (PHRASES, SUBWORDS)}
    heads_scored = 0
    heads_silent = 0
    heads_on_one_token = 0
    stream = encoder.stream(map(words_with_text, sentences), attention=True)
    for encoded, sentence in zip(stream, sentences, strict=True):
        assert encoded.attention is not None
        assert sentence.spans is not None
        weights = encoded.attention[0, 0]  # an encoder gives a bridge's attention as [1, 1, head, token]
        spans = _head_spans(weights, threshold)
        matches = count_span_matches(spans, sentence.spans, align(encoded.word_ids), whole_sentence)
        for target, counts in matches.items():
            totals[target] += counts
        heads_scored += len(weights)
        heads_silent += len(weights) - len(spans)
        heads_on_one_token += sum(first == last for first, last in spans)
    rows = [(target, *total) for target, total in totals.items()]
    scores = with_ratios(pd.DataFrame(rows, columns=["target", *COUNT_COLUMNS]))
    return scores.assign(heads_scored=heads_scored, heads_silent=heads_silent, heads_on_one_token=heads_on_one_token)
