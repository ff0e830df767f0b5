"""Baselines for the attention scores: heads and trees that follow a fixed rule and know no syntax.

Many dependencies join neighbours, and many English phrases run to the end of the sentence, so simple rules score far
above zero. A model's attention shows syntax only where it beats them.
"""

from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import NamedTuple

import pandas as pd

from polyprobe.checks import check_text, check_type
from polyprobe.data.phrase_trees import Span
from polyprobe.data.sentence import Sentence, checked_trees, heads_of
from polyprobe.errors import InputError, suggest
from polyprobe.probes.gold_trees import (
    DEPENDENCIES,
    SUBWORDS,
    Alignment,
    align,
    checked_alignment,
    count_edges,
    count_span_matches,
    edge_matrix,
    with_ratios,
)
from polyprobe.text.words import has_letter_or_digit

_UNITS = ("words", "subwords")


class _Row(NamedTuple):
    """One baseline's counts for one target in one sentence."""

    control: str
    target: str
    hit: float
    found: float
    gold: float


def balanced_tree(first: int, last: int) -> Iterator[Span]:
    """The span from `first` to `last`, its two halves, their halves, and so on, down to spans of two tokens.

    Where the number of tokens is odd, the right half is the longer.
    """
    if first < last:
        middle = (first + last + 1) // 2
        yield first, last
        yield from balanced_tree(first, middle - 1)
        yield from balanced_tree(middle, last)


def right_branching_tree(first: int, last: int) -> Iterator[Span]:
    """Every span of two or more tokens that starts at `first` or later and ends at `last`."""
    return ((start, last) for start in range(first, last))


_NEIGHBOUR_HEADS = {"previous-token head": -1, "next-token head": 1}  # where each looks, relative to its own token
_TREES = {"balanced tree": balanced_tree, "right-branching tree": right_branching_tree}


def attention_baselines(
    sentences: Iterable[Sentence],
    word_ids: Sequence[Sequence[int]] | None = None,
    *,
    over: str = "words",
    whole_sentence: bool = False,
) -> pd.DataFrame:
    """Score heads and trees that know no syntax in the way that attention is scored.

    Against the dependencies, there is a head that always looks at the previous token and one that always looks at
    the next. Against the phrases, there is a balanced tree and a right-branching tree. A tree's recall is that of all
    its spans together. So compare it with a bridge's recall, and not with the mean recall of single heads.

    Args:
        sentences: The sentences with their gold trees. Those without a phrase tree are scored on dependencies only.
        word_ids: For each sentence, the word of each of a model's tokens, as in `Encoded.word_ids`. By default each
            word is one token.
        over: With `"words"`, the baselines are built over whole words, and a tree's closing punctuation is put directly
            under its root. Neither needs any knowledge of syntax, so both are fair help for a baseline. With
            `"subwords"`, they are built over all the subwords in `word_ids`, and are far easier to beat. Spans inside
            one word are always scored over the subwords.
        whole_sentence: Whether the span of the whole sentence counts as a phrase.

    Returns:
        A row per `control` and `target`, with `hit`, `found`, `gold`, `precision` and `recall` as in
        `attention_scores`, pooled over the sentences.

    Raises:
        InputError: If `over` is unknown, or `word_ids` does not fit the sentences.

    Examples:
        In this sentence, each of the two dependencies joins neighbours.

        >>> from polyprobe import data, probes
        >>> sentence = data.Sentence(["Old", "clocks", "tick"], ["ADJ", "NOUN", "VERB"], [2, 3, 0])
        >>> probes.attention_baselines([sentence])[["control", "hit", "found", "recall"]]
                       control  hit  found  recall
        0  previous-token head    2      3     1.0
        1      next-token head    2      3     1.0
    """
    check_type(word_ids, Sized | None, "word_ids", "a list for each sentence")
    check_text(over=over)
    if over not in _UNITS:
        raise InputError(f"Baselines cannot be built over '{over}'. {suggest(over, _UNITS)}")
    treebank = checked_trees(sentences, "sentences")
    if word_ids is not None and len(word_ids) != len(treebank):
        raise InputError(f"There are {len(treebank)} sentences but {len(word_ids)} lists of word_ids. Give one each.")

    rows = []
    for number, sentence in enumerate(treebank):
        words = align(range(len(sentence.words)))
        subwords = words if word_ids is None else checked_alignment(word_ids[number], sentence)
        word_rows = _score_baselines(sentence, words, _last_before_closing_marks(sentence.words), whole_sentence)
        subword_rows = _score_baselines(sentence, subwords, subwords.size - 1, whole_sentence)
        for word_row, subword_row in zip(word_rows, subword_rows, strict=True):
            needs_subwords = over == "subwords" or word_row.target == SUBWORDS
            rows.append(subword_row if needs_subwords else word_row)
    totals = pd.DataFrame(rows).groupby(["control", "target"], sort=False).sum()
    return with_ratios(totals.reset_index())


def _last_before_closing_marks(words: Sequence[str]) -> int:
    """The place of the last word that has a letter or a digit. If none has, it is the place of the last word."""
    places = [place for place, word in enumerate(words) if has_letter_or_digit(word)]
    return max(places, default=len(words) - 1)


def _score_baselines(sentence: Sentence, alignment: Alignment, tree_end: int, whole_sentence: bool) -> Iterator[_Row]:
    """Score each baseline on one sentence, over the tokens of `alignment`.

    A baseline tree is built over the tokens from 0 to `tree_end`. Any later tokens hang from its root.
    """
    edges = edge_matrix(heads_of(sentence), alignment)
    for control, offset in _NEIGHBOUR_HEADS.items():
        # Each token gives a weight of 1. The first or last token has no such neighbour, so its weight is a miss.
        hit = edges.diagonal(offset).sum()
        yield _Row(control, DEPENDENCIES, hit, found=alignment.size, gold=count_edges(edges))
    if sentence.spans is None:
        return
    for control, build_tree in _TREES.items():
        spans = set(build_tree(0, tree_end))
        # Stretch the root over the tokens after `tree_end`.
        spans.discard((0, tree_end))
        spans.add((0, alignment.size - 1))
        for target, counts in count_span_matches(spans, sentence.spans, alignment, whole_sentence).items():
            yield _Row(control, target, *counts)
