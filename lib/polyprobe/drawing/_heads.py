"""The attention of all heads on one sentence, in the units that a figure shows, and a score for each head.

`gather_heads` brings the three kinds of attention into one form, `Heads`: self-attention, a bridge's attention, and
attention between two sequences. On the way it can merge subwords into words and drop special tokens such as [CLS].
`_overlays` then picks one head from it, and `_head_maps` draws that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polyprobe.checks import check_type
from polyprobe.data import Sentence
from polyprobe.encoders.alignment import SPECIAL, Extents, extents_of
from polyprobe.encoders.protocol import Attended, Encoded, Tokens, checked_words
from polyprobe.errors import InputError, suggest
from polyprobe.probes.gold_trees import DEPENDENCIES, PHRASES, Alignment, align
from polyprobe.probes.self_attention import count_heads

# The kinds of attention. They differ in what a row of weights stands for.
SELF = "self"  # a token of the same sentence as the columns
BRIDGE = "bridge"  # one of the k heads of an attention bridge
BETWEEN = "between"  # a token of another sequence: the translation, or the other sentence of a pair

# Where the table of `count_heads` has each measure: its target, reading and column.
_TREE_MEASURES = {
    "dependency precision": (DEPENDENCIES, "sharpened", "precision"),
    "dependency recall": (DEPENDENCIES, "sharpened", "recall"),
    "phrase precision": (PHRASES, "runs", "precision"),
    "phrase recall": (PHRASES, "runs", "recall"),
}
LARGEST_WEIGHT = "largest weight"  # the one measure that needs no tree


@dataclass(frozen=True)
class Heads:
    """All heads of one model on one sentence. A bridge counts as one layer with one head."""

    kind: str  # SELF, BRIDGE or BETWEEN
    layers: tuple[int, ...]
    weights: np.ndarray  # [layer, head, row, column]
    rows: Tokens
    columns: Tokens
    tree: Sentence | None = None
    extents: Extents | None = None  # each word's first and last column; None between two sequences
    unit: str = "subword"  # what a column stands for: "subword" or "word"

    @property
    def heads_per_layer(self) -> int:
        return self.weights.shape[1]

    @property
    def alignment(self) -> Alignment:
        """Where the sentence's words lie among the columns."""
        return align(self.columns.word_ids, self.extents)

    @property
    def measures(self) -> list[str]:
        """The names of the measures that `score_heads` can give here. The first is the default."""
        if self.kind != SELF or self.tree is None:
            return [LARGEST_WEIGHT]
        targets = [DEPENDENCIES] if self.tree.spans is None else [DEPENDENCIES, PHRASES]
        names = [name for name, (target, _, _) in _TREE_MEASURES.items() if target in targets]
        return [*names, LARGEST_WEIGHT]


def gather_heads(
    encoded: Encoded | Attended, sentence: Sentence | Sequence[str] | None, *, words: bool, specials: bool
) -> Heads:
    """The heads of an encoder's result, with the tree of the `sentence` if it has one.

    With `words`, the subwords of each word are merged. Without `specials`, tokens such as [CLS] are dropped.
    """
    check_type(encoded, Encoded | Attended, "encoded", "one result of encoder.encode(sentences, attention=True)")
    check_type(sentence, Sentence | Sequence | None, "sentence", "a data.Sentence, or a list of words")
    if isinstance(encoded, Attended):
        heads = Heads(BETWEEN, encoded.layers, np.asarray(encoded.attention), encoded.rows, encoded.columns)
    else:
        heads = _heads_on_sentence(encoded, sentence)
    rows = _group_tokens(heads.rows, words=words, specials=specials)
    columns = _group_tokens(heads.columns, words=words, specials=specials)
    return replace(
        heads,
        weights=_merge_weights(heads.weights, rows, columns),
        rows=rows.labels,
        columns=columns.labels,
        extents=None if heads.extents is None else _extents_in_groups(heads.extents, columns),
        unit="word" if words else "subword",
    )


def _heads_on_sentence(encoded: Encoded, sentence: Sentence | Sequence[str] | None) -> Heads:
    """Self-attention or a bridge's attention, over all the tokens that the model read."""
    if encoded.attention is None or not len(encoded.attention):
        raise InputError("This sentence has no attention. Encode it with attention=True and a layer above 0.")
    if not sentence:
        sentence = [] if encoded.words is None else encoded.words
    words = checked_words(1, sentence)
    extents = encoded.extents or extents_of(encoded.word_ids)
    if len(words) != len(extents):
        raise InputError("The sentence is not the one that was encoded. Give the same words to both.")

    columns = Tokens(encoded.tokens, encoded.word_ids, _word_labels(words, encoded.word_ids))
    if encoded.rows is None or encoded.rows == encoded.tokens:
        kind = SELF
        rows = columns
    else:
        kind = BRIDGE
        # Each of the bridge's heads counts as a word of its own, so that no two are ever merged.
        rows = Tokens(encoded.rows, list(range(len(encoded.rows))), encoded.rows)
    tree = sentence if isinstance(sentence, Sentence) else None
    return Heads(kind, encoded.attention_layers, np.asarray(encoded.attention), rows, columns, tree, extents)


def _word_labels(words: list[str], word_ids: list[int]) -> list[str]:
    """A word with no subword of its own is named with the word before it, as in `in dem` for German `im`."""
    labels = list(words)
    for word in reversed(range(1, len(words))):
        if word not in word_ids:
            labels[word - 1] += f" {labels[word]}"
    return labels


class _Groups(NamedTuple):
    """How the tokens of one axis become the rows or the columns of the figure. A group is a token or a word."""

    positions: list[int]  # of the tokens that are not dropped
    starts: np.ndarray  # [group]: where each group starts in `positions`
    labels: Tokens  # one for each group


def _group_tokens(axis: Tokens, *, words: bool, specials: bool) -> _Groups:
    positions: list[int] = []
    starts: list[int] = []
    labels: list[str] = []
    word_ids: list[int] = []  # of the groups
    for position, word in enumerate(axis.word_ids):
        if word == SPECIAL and not specials:
            continue
        is_merged = words and word != SPECIAL
        continues_group = is_merged and len(word_ids) > 0 and word_ids[-1] == word
        if not continues_group:
            starts.append(len(positions))
            labels.append(axis.words[word] if is_merged else axis.tokens[position])
            word_ids.append(word)
        positions.append(position)
    return _Groups(positions, np.array(starts), Tokens(labels, word_ids, axis.words))


def _merge_weights(weights: np.ndarray, rows: _Groups, columns: _Groups) -> np.ndarray:
    """From `[layer, head, token, token]` to `[layer, head, group, group]`.

    A word receives the sum of what its subwords receive, and gives the mean of what they give (Clark et al. 2019), so
    merging leaves each row's sum at 1. The weight of a dropped token is lost: the rows are not scaled up again.
    """
    if weights.shape[2:] == (len(rows.starts), len(columns.starts)):  # each token is a group
        return weights
    column_sums = np.add.reduceat(weights[..., columns.positions], columns.starts, axis=-1)
    block_sums = np.add.reduceat(column_sums[..., rows.positions, :], rows.starts, axis=-2)
    tokens_per_row = np.diff(rows.starts, append=len(rows.positions))
    return block_sums / tokens_per_row[:, None]


def _extents_in_groups(extents: Extents, columns: _Groups) -> Extents:
    """From each word's first and last token to the groups that hold those two tokens."""
    first_tokens = np.array(columns.positions)[columns.starts]  # [group]
    groups = np.searchsorted(first_tokens, extents, side="right") - 1  # [word, 2]
    return [(first, last) for first, last in groups.tolist()]


def score_heads(heads: Heads, measure: str) -> np.ndarray:
    """One of `heads.measures` for each head, `[layer, head]`.

    Precision and recall are Mareček's Eq. 3-6 on this sentence alone. A head that gives no phrase has a phrase
    precision of NaN.
    """
    if measure not in heads.measures:
        raise InputError(f"This sentence has no score '{measure}'. {suggest(measure, heads.measures)}")
    if measure == LARGEST_WEIGHT or heads.tree is None:
        return _mean_largest_weight(heads)
    target, reading, column = _TREE_MEASURES[measure]
    counts = count_heads([(heads.weights, heads.tree, heads.alignment)], heads.layers, [reading])
    scores = counts[counts.target == target][column].to_numpy()
    return scores.reshape(len(heads.layers), heads.heads_per_layer)


def _mean_largest_weight(heads: Heads) -> np.ndarray:
    """How sharply each head points, `[layer, head]`: the mean of its rows' largest weights, without special tokens."""
    is_word_row = np.array(heads.rows.word_ids) != SPECIAL
    is_word_column = np.array(heads.columns.word_ids) != SPECIAL
    largest = heads.weights[..., is_word_column].max(axis=-1)  # [layer, head, row]
    return largest[..., is_word_row].mean(axis=-1)
