"""Score self-attention heads against a treebank's trees: Eq. 3 to 6 of Mareček §4.2.

A *target* is what a head is compared with: the phrases of a sentence, or its dependencies. Each equation is a ratio of
two of the counts `hit`, `found` and `gold`. For one attention head in one sentence they are:

| Target | hit | found | gold |
|---|---|---|---|
| Phrases (Eq. 3, 4) | weight of its phrases that are in the tree | weight of all its phrases | phrases in the tree |
| Dependencies (Eq. 5, 6) | attention along the tree's edges | all its attention | edges in the tree |

Precision (Eq. 3, 5) is hit / found, and recall (Eq. 4, 6) is hit / gold. The counts are summed over the sentences
before they are divided.

The paper can be read in more than one way, so each target is scored under two readings. Phrases are `runs` or
`literal`, as `_head_phrases` explains with Eq. 1 and 2. Dependencies use the `sharpened` weights of Eq. 1, or the `raw`
ones. All heads of a model are scored at once: below, the axis `head` runs over the heads of all layers.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence, Sized

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from polyprobe.checks import check_type
from polyprobe.data.phrase_trees import Span
from polyprobe.data.sentence import Sentence, checked_trees, heads_of, words_with_text
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.encoders.protocol import Encoder, chosen_layers
from polyprobe.errors import InputError, NoAttention
from polyprobe.probes._head_phrases import PHRASE_READINGS, Peaks, Phrases, find_peaks
from polyprobe.probes.gold_trees import (
    COUNT_COLUMNS,
    DEPENDENCIES,
    Alignment,
    align,
    checked_alignment,
    checked_weights,
    count_edges,
    edge_matrix,
    span_matrix,
    target_masks,
    with_ratios,
)

_ALL_READINGS = (*PHRASE_READINGS, "sharpened", "raw")

Example = tuple[np.ndarray, Sentence, Alignment]  # attention [layer, head, row, column], and what it is scored against
_Counts = dict[tuple[str, str], np.ndarray]  # by target and reading: [3, head], whose rows are hit, found and gold


def attention(encoder: Encoder, sentences: Iterable[Sentence], *, whole_sentence: bool = False) -> pd.DataFrame:
    """Score every self-attention head of a model against a treebank (Mareček Eq. 3 to 6).

    The rows and columns of special tokens such as [CLS] are cut, and the remaining weights are not scaled up again.
    So a head that mostly rests on [SEP] counts for little.

    Args:
        encoder: A model with self-attention.
        sentences: The sentences with their gold trees. Those without a phrase tree are scored on dependencies only.
        whole_sentence: Whether the span of the whole sentence counts as a phrase.

    Returns:
        A row per `target`, `reading`, `layer` and `head`, with the columns of `attention_scores`, pooled over the
        sentences. Layers and heads count from 1. For the paper's figures by layer, sum `hit`, `found` and `gold` over
        a layer's heads before dividing.

    Raises:
        NotAvailable: If the encoder has no self-attention, as an attention bridge has none.

    Examples:
        This model has one layer with one head, in which each word looks at the next.

        >>> import numpy as np
        >>> from polyprobe import data, encoders, probes
        >>> sentence = data.Sentence(["Old", "clocks", "tick"], ["ADJ", "NOUN", "VERB"], [2, 3, 0])
        >>> head = [[0, 1, 0], [0, 0, 1], [0, 0, 1]]
        >>> encoder = encoders.from_arrays([sentence.words], [np.zeros((3, 4))], attention=[[[head]]])
        >>> probes.attention(encoder, [sentence])[["reading", "layer", "head", "hit", "found", "gold"]]
             reading  layer  head  hit  found  gold
        0  sharpened      1     1  2.0    3.0   2.0
        1        raw      1     1  2.0    3.0   2.0
    """
    layers = [layer for layer in chosen_layers(encoder, layers=None) if layer != 0]  # 0 is the embeddings
    treebank = checked_trees(sentences, "sentences")
    if isinstance(encoder, BatchedEncoder) and encoder.row_labels:  # the rows are a bridge's heads, and not tokens
        raise NoAttention("an Attention Bridge has no self-attention; probes.bridge_phrases reads its heads")
    return count_heads(_stream_examples(encoder, treebank, layers), layers, whole_sentence=whole_sentence)


def _stream_examples(encoder: Encoder, sentences: list[Sentence], layers: list[int]) -> Iterator[Example]:
    stream = encoder.stream(map(words_with_text, sentences), layers, attention=True)
    for encoded, sentence in zip(stream, sentences, strict=True):
        weights = np.asarray(encoded.attention)
        token_count = len(encoded.word_ids)
        if weights.shape[-2:] != (token_count, token_count):
            raise InputError("Self-attention has a row and a column for each token. Check the encoder's shapes.")
        yield weights, sentence, align(encoded.word_ids, encoded.extents)


def attention_scores(
    weights: ArrayLike, sentence: Sentence, word_ids: Sequence[int] | None = None, *, whole_sentence: bool = False
) -> pd.DataFrame:
    """Score one self-attention head against the trees of one sentence (Mareček Eq. 3 to 6).

    For phrases, `found` is the summed weight of the head's phrases (see `attention_phrases`), `hit` is the weight of
    those that the tree has too, and `gold` is the number of phrases in the tree. For dependencies, `found` is all of
    the head's attention, `hit` is the attention along the edges of the tree, and `gold` is the number of edges.
    Attention in either direction of an edge is a hit, so the recall of dependencies can be above 1.

    Args:
        weights: The head's attention, `[row, column]`, with a row and a column for each token.
        sentence: The sentence with its gold trees. Without a phrase tree, only dependencies are scored.
        word_ids: The word of each token, counted from 0. Tokens whose word is -1, such as [CLS], are left out.
            By default each word is one token.
        whole_sentence: Whether the span of the whole sentence counts as a phrase.

    Returns:
        A row per `target` and `reading`, with `hit`, `found`, `gold`, `precision` (hit / found) and `recall`
        (hit / gold). The targets `phrases` and `subwords` (spans inside one word) have the readings `runs` and
        `literal`. The target `dependencies` has the readings `sharpened` and `raw`.

    Raises:
        InputError: If `weights` is not a square matrix of finite numbers, or `word_ids` does not fit it and the words.

    Examples:
        The head proposes one phrase, "Old clocks", with a weight of 0.75. The tree has that phrase.

        >>> from polyprobe import data, probes
        >>> sentence = data.Sentence(["Old", "clocks", "tick"], ["ADJ", "NOUN", "VERB"], [2, 3, 0], {(0, 1), (0, 2)})
        >>> head = [[0.0, 1.0, 0.0], [0.25, 0.5, 0.25], [0.0, 0.0, 1.0]]
        >>> probes.attention_scores(head, sentence).head(1)
            target reading   hit  found  gold  precision  recall
        0  phrases    runs  0.75   0.75   1.0        1.0    0.75
    """
    check_type(word_ids, Sized | None, "word_ids", "a list with each token's word")
    check_type(sentence, Sentence, "sentence", "a data.Sentence")
    matrix = checked_weights(weights, "[row, column]", square=True)
    word_count = len(sentence.words)
    word_ids = list(range(word_count) if word_ids is None else word_ids)
    if len(word_ids) != len(matrix):
        raise InputError(f"Give word_ids that map the {len(matrix)} tokens onto the {word_count} words in order.")
    one_layer_of_one_head = matrix[None, None]
    example = (one_layer_of_one_head, sentence, checked_alignment(word_ids, sentence))
    return count_heads([example], layers=[1], whole_sentence=whole_sentence).drop(columns=["layer", "head"])


def count_heads(
    examples: Iterable[Example],
    layers: Sequence[int],
    readings: Collection[str] = _ALL_READINGS,
    whole_sentence: bool = False,
) -> pd.DataFrame:
    """Sum each head's counts over `examples`, and return the table that `attention` describes.

    `layers` gives the numbers of the layers along the first axis of each example's attention.
    """
    totals: _Counts = {}
    for all_weights, sentence, alignment in examples:
        without_special_tokens = all_weights[..., alignment.inside, alignment.inside]
        token_axes = without_special_tokens.shape[2:]
        weights = without_special_tokens.reshape(-1, *token_axes).astype(float)  # [head, row, column]
        peaks = find_peaks(weights)
        counts: _Counts = {}
        if sentence.spans is not None:
            counts.update(_phrase_counts(peaks, sentence.spans, alignment, readings, whole_sentence))
        counts.update(_dependency_counts(weights, peaks, edge_matrix(heads_of(sentence), alignment), readings))
        for measure, values in counts.items():
            totals[measure] = totals.get(measure, 0) + values
    if not totals:
        raise InputError("There are no sentences to score. Check the treebank.")
    return _table_by_head(totals, layers)


def _phrase_counts(
    peaks: Peaks, gold_spans: Iterable[Span], alignment: Alignment, readings: Collection[str], whole_sentence: bool
) -> _Counts:
    """The counts of Eq. 3 and 4 in one sentence."""
    head_count = len(peaks.weight)
    is_gold = span_matrix(gold_spans, alignment)
    masks = target_masks(alignment, whole_sentence)
    counts = {}
    for reading, find_phrases in PHRASE_READINGS.items():
        if reading not in readings:
            continue
        phrases = find_phrases(peaks)
        sum_weights = _sum_shared_spans if reading == "literal" else _sum_phrases
        for target, is_scored in masks.items():
            is_scored_gold = is_scored & is_gold
            hit = sum_weights(phrases, is_scored_gold, head_count)
            found = sum_weights(phrases, is_scored, head_count)
            counts[target, reading] = _stack_counts(hit, found, gold=is_scored_gold.sum())
    return counts


def _sum_phrases(phrases: Phrases, mask: np.ndarray, head_count: int) -> np.ndarray:
    """For each head, the summed weight of its phrases for which `mask` [first, last] is true. The result is [head]."""
    masked_weights = phrases.weight * mask[phrases.first, phrases.last]
    return np.bincount(phrases.head, weights=masked_weights, minlength=head_count)


def _sum_shared_spans(phrases: Phrases, mask: np.ndarray, head_count: int) -> np.ndarray:
    """The same sum as `_sum_phrases`, for heads that all have the same spans.

    The literal reading gives each head n (n − 1) / 2 spans. It is faster to look them up in `mask` once for all heads.
    """
    span_count = len(phrases.weight) // head_count
    in_mask = mask[phrases.first[:span_count], phrases.last[:span_count]]  # [span]
    return np.einsum("hs,s", phrases.weight.reshape(head_count, -1), in_mask)


def _dependency_counts(weights: np.ndarray, peaks: Peaks, edges: np.ndarray, readings: Collection[str]) -> _Counts:
    """The counts of Eq. 5 and 6 in one sentence, from weights [head, row, column] and gold edges [row, column]."""
    gold = count_edges(edges)
    counts = {}
    if "sharpened" in readings:
        rows = np.arange(len(edges))
        peak_is_on_edge = edges[rows, peaks.column]  # [head, row]
        hit = (peaks.weight * peak_is_on_edge).sum(axis=1)
        found = peaks.weight.sum(axis=1)
        counts[DEPENDENCIES, "sharpened"] = _stack_counts(hit, found, gold)
    if "raw" in readings:
        hit = weights[:, edges].sum(axis=-1)
        found = weights.sum(axis=(1, 2))
        counts[DEPENDENCIES, "raw"] = _stack_counts(hit, found, gold)
    return counts


def _stack_counts(hit: np.ndarray, found: np.ndarray, gold: float) -> np.ndarray:
    """Join `hit` [head], `found` [head] and `gold`, which is the same for every head, into [3, head]."""
    return np.stack([hit, found, np.full(len(hit), gold)])


def _table_by_head(totals: _Counts, layers: Sequence[int]) -> pd.DataFrame:
    rows = []
    for (target, reading), counts in totals.items():
        by_layer = counts.T.reshape(len(layers), -1, len(COUNT_COLUMNS))  # [layer, head in the layer, 3]
        for layer, by_head in zip(layers, by_layer, strict=True):
            for head, head_counts in enumerate(by_head, start=1):
                rows.append((target, reading, layer, head, *head_counts))
    return with_ratios(pd.DataFrame(rows, columns=["target", "reading", "layer", "head", *COUNT_COLUMNS]))
