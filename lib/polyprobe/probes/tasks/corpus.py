"""The input and the output of a task's rule, which is the function that picks the task's sentences and labels them.

A rule takes a `Corpus` of parsed sentences and returns `Candidates`. Those are later divided into splits (train, dev
and test) or, for a small task, into folds, which take turns as the test set.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from polyprobe.text.moses import moses_style

if TYPE_CHECKING:
    from nltk import Tree

# A task's sentences have between these numbers of tokens, as in SentEval.
SHORTEST = 5
LONGEST = 28
# Penn Treebank tags. -LRB- and -RRB- are brackets, HYPH is a hyphen, and NFP is a stray mark such as * or an emoticon.
PUNCTUATION_TAGS = frozenset([".", ",", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "NFP"])
BOUNDARY = ""  # stands before the first word and after the last one in a bigram
_BAND_TOP_QUANTILE = 0.95  # `frequency_band` ends no higher than this quantile of the words' frequencies


class ParsedSentence(NamedTuple):
    """A sentence with its Penn Treebank tags and phrase tree."""

    words: list[str]
    tags: list[str]
    tree: Tree
    source: str  # the sentence that this one was written from, such as an NLI premise, or this sentence itself

    @property
    def top(self) -> Tree:
        """The node under ROOT, which is usually the main clause. If there are several, it is ROOT itself."""
        return self.tree[0] if len(self.tree) == 1 else self.tree


class Example(NamedTuple):
    """A labelled sentence that may go into a task."""

    label: str
    words: list[str]
    source: str
    # The word that decides the label, such as the verb whose tense is asked for. All examples with one target word go
    # into the same split or fold, so that a probe gains nothing by memorising words.
    target: str | None = None
    # The value of a property that must not give the label away, such as length. The examples with one value form a
    # stratum, and every label gets equally many examples from each stratum.
    stratum: int = 0


@dataclass
class Candidates:
    """All the examples that a rule finds in a corpus, before they are balanced and divided.

    Attributes:
        examples: The labelled sentences.
        scaling: The thresholds that the rule chose for this corpus. A study shows them in the task's notes. The keys
            are "band" (the lowest and highest frequency of a target word), "depths" (the lowest and highest class of
            Depth) and "first rank" (the frequency rank from which WordContent takes its words).
        fold_of_target: The fold of each target word, if the rule has divided those words itself. Only
            SemanticOddManOut does.
    """

    examples: list[Example]
    scaling: dict[str, Any] = field(default_factory=dict)
    fold_of_target: dict[str, int] | None = None


class Corpus:
    """Parsed sentences without repeats, and counts of their words. Case is ignored in both.

    Attributes:
        sentences: The distinct sentences of 5 to 28 tokens, from which tasks are built.
        texts: Every distinct sentence of any length, as a tuple of lower-case words.
        counts: How often each word occurs in `texts`.
        bigrams: How often each pair of neighbours occurs in `texts`, with BOUNDARY at the ends of a sentence.
    """

    def __init__(self, trees: Iterable[Tree | tuple[Tree, str | None]]) -> None:
        """Each item is a tree, or a tree with its `ParsedSentence.source`, as `read_sourced_trees` gives."""
        sentence_by_text: dict[tuple[str, ...], ParsedSentence] = {}
        for item in trees:
            sentence = _parsed_sentence(*item) if isinstance(item, tuple) else _parsed_sentence(item)
            sentence_by_text.setdefault(lower_case(sentence.words), sentence)
        self.sentences = [
            sentence for sentence in sentence_by_text.values() if SHORTEST <= len(sentence.words) <= LONGEST
        ]
        self.texts = sentence_by_text.keys()
        self.counts = Counter(word for text in self.texts for word in text)
        self.bigrams = Counter(pair for text in self.texts for pair in pairwise((BOUNDARY, *text, BOUNDARY)))

    def frequency_band(self, words: Iterable[str], low: int, high: int) -> tuple[int, int]:
        """Return the lowest and the highest number of occurrences that a target word may have in this corpus.

        `words` are the lower-case words that the rule could use as targets, such as all main verbs. The rule then keeps
        only those whose count is within the band. SentEval's own band, from `low` to `high`, suits a very large corpus.
        So the top is lowered to the 95th percentile of the counts of the distinct `words`, and the bottom in
        proportion. The band is never raised.
        """
        frequencies = [self.counts[word] for word in set(words)]
        if not frequencies:
            return low, high
        top = min(high, int(np.quantile(frequencies, _BAND_TOP_QUANTILE, method="higher")))
        bottom = max(1, round(top * low / high))
        return bottom, top


def _parsed_sentence(tree: Tree, source: str | None = None) -> ParsedSentence:
    words, tags = zip(*tree.pos(), strict=True)
    return ParsedSentence(moses_style(words), list(tags), tree, source or " ".join(words))


def lower_case(words: Iterable[str]) -> tuple[str, ...]:
    """The words in lower case, as a tuple that can be looked up in `Corpus.texts`."""
    return tuple(word.lower() for word in words)


def one_per_source(examples: Iterable[Example]) -> list[Example]:
    """Keep one example from each source.

    Sentences from one source say much the same, so two of them must not land in different splits or folds. The sources
    are taken in turn, and each gives the example whose label has been taken least often so far. This greedy choice
    favours rare labels, but need not give the most even classes.
    """
    by_source: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        by_source[example.source].append(example)
    times_taken: Counter[str] = Counter()
    choices = []
    for group in by_source.values():
        choice = min(group, key=lambda example: times_taken[example.label])
        times_taken[choice.label] += 1
        choices.append(choice)
    return choices
