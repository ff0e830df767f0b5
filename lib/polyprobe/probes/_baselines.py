"""Heads and trees that know no syntax, scored as attention is."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from polyprobe.data._treebank import Sentence
from polyprobe.data._trees import Span
from polyprobe.probes import _gold
from polyprobe.probes._attention import without_specials


def balanced(first: int, last: int) -> Iterator[Span]:
    """Halves, and halves of those. An odd token goes to the right."""
    if first < last:
        middle = (first + last + 1) // 2
        yield from ((first, last), *balanced(first, middle - 1), *balanced(middle, last))


def right_branching(first: int, last: int) -> Iterator[Span]:
    return ((start, last) for start in range(first, last))


def _counts(sentence: Sentence, word_ids: Sequence[int]) -> Iterator[tuple[str, str, float, float, float]]:
    count, edges = len(word_ids), _gold.edge_matrix(sentence.heads, word_ids)
    for name, step in {"previous-token head": -1, "next-token head": 1}.items():
        # The token at the sentence's edge has no such neighbour, and rests on itself.
        yield name, _gold.DEPENDENCIES, edges.diagonal(step).sum(), count, edges.sum() / 2
    if sentence.spans is not None:
        gold = _gold.span_matrix(sentence.spans, word_ids)
        for name, tree in {"balanced tree": balanced, "right-branching tree": right_branching}.items():
            found = np.zeros_like(gold)
            for span in tree(0, count - 1):
                found[span] = True
            for target, kind in _gold.kinds(word_ids).items():
                yield name, target, (found & gold & kind).sum(), (found & kind).sum(), (gold & kind).sum()


def attention_baselines(sentences: Sequence[Sentence], word_ids: Sequence[Sequence[int]] | None = None) -> pd.DataFrame:
    """A row per `control` and target, with the columns of `attention_scores`: heads that always look at the previous
    or the next token, and balanced and right-branching trees. With each sentence's `word_ids`, tokens are subwords.

    A tree's recall is that of all its spans, so it compares with a bridge's, and not with the mean of single heads.
    """
    owners = [range(len(sentence.words)) for sentence in sentences] if word_ids is None else word_ids
    rows = [
        row
        for sentence, ids in zip(sentences, owners, strict=True)
        for row in _counts(sentence, without_specials(np.empty((0, 0)), list(ids))[1])
    ]
    counts = pd.DataFrame(rows, columns=["control", "target", "hit", "found", "gold"])
    return _gold.with_ratios(counts.groupby(["control", "target"], sort=False).sum().reset_index())
