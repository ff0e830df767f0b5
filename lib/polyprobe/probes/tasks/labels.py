"""The seven tasks whose label is read off an untouched sentence or its tree."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from itertools import combinations
from typing import TYPE_CHECKING

from polyprobe.data.phrase_trees import category
from polyprobe.probes.tasks._clause_roles import direct_object, main_verb, subject, word_of
from polyprobe.probes.tasks.corpus import PUNCTUATION_TAGS, Candidates, Corpus, Example, lower_case, one_per_source
from polyprobe.text.words import is_letters

if TYPE_CHECKING:
    from nltk import Tree

# SentEval's settings.
_LENGTH_BIN_ENDS = (8, 12, 16, 20, 25, 28)  # tokens in the longest sentence of each class
_SKIPPED_RANKS = 2000  # WordContent passes over this many of the commonest words,
_TARGET_WORDS = 1000  # and takes this many of the next as its classes
_MIN_TARGET_LETTERS = 4
_DEPTHS = range(5, 13)
_NAMED_SEQUENCES = 19  # the classes of TopConstituents, apart from OTHER
_TARGET_FREQUENCIES = (100, 5000)  # a word that decides tense or number occurs between so many times

# Our limits, for corpora that are far smaller than SentEval's.
_MIN_TARGET_FREQUENCY = 30  # about how often the rarest of WordContent's words occurs
_MIN_SENTENCES_PER_WORD = 10  # for a class of WordContent
_MIN_SENTENCES_PER_CLASS = 50  # for a class of Depth or TopConstituents

_TENSE_OF_TAG = {"VBD": "PAST", "VBP": "PRES", "VBZ": "PRES"}
_NUMBER_OF_TAG = {"NN": "NN", "NNS": "NNS"}  # SentEval's labels for singular and plural are the tags themselves


def length(corpus: Corpus) -> Candidates:
    """How long is the sentence? The label is the number of its bin, from 0 to 5."""
    examples = []
    for sentence in corpus.sentences:
        bin_number = bisect_left(_LENGTH_BIN_ENDS, len(sentence.words))
        examples.append(Example(str(bin_number), sentence.words, sentence.source))
    return Candidates(examples)


def word_content(corpus: Corpus) -> Candidates:
    """Which word from a fixed list is in the sentence? Each sentence has exactly one of them, once, in lower case.

    SentEval skips the 2,000 commonest words, and lists the next 1,000 that have four letters or more. If fewer than
    3,000 words occur at least 30 times, both numbers shrink in proportion, so that the rarest listed word still occurs
    about that often. The word is the label itself, so it must occur in every split, and is no `Example.target`.
    """
    frequent_words = sum(count >= _MIN_TARGET_FREQUENCY for count in corpus.counts.values())
    scale = min(1.0, frequent_words / (_SKIPPED_RANKS + _TARGET_WORDS))
    skipped_ranks = round(_SKIPPED_RANKS * scale)
    target_count = round(_TARGET_WORDS * scale)
    commonest_first = sorted(corpus.counts, key=lambda word: (-corpus.counts[word], word))
    eligible = [
        word for word in commonest_first[skipped_ranks:] if len(word) >= _MIN_TARGET_LETTERS and is_letters(word)
    ]
    targets = set(eligible[:target_count])

    examples = []
    for sentence in corpus.sentences:
        matches = [word for word in sentence.words if word.lower() in targets]
        if len(matches) == 1 and matches[0].islower():
            examples.append(Example(matches[0], sentence.words, sentence.source))
    examples = one_per_source(examples)
    class_sizes = Counter(example.label for example in examples)
    examples = [example for example in examples if class_sizes[example.label] >= _MIN_SENTENCES_PER_WORD]
    return Candidates(examples, scaling={"first rank": skipped_ranks + 1})


def depth(corpus: Corpus) -> Candidates:
    """How deep is the tree? The label is the number of nodes on the longest path from ROOT to a tag, both included.

    The sentence's length is its stratum. So every depth gets the same lengths, and length gives nothing away.
    """
    examples = []
    for sentence in corpus.sentences:
        tree_depth = sentence.tree.height() - 1  # nltk's height also counts the word under the tag
        examples.append(Example(str(tree_depth), sentence.words, sentence.source, stratum=len(sentence.words)))
    depths = _usable_depths(examples)
    examples = [example for example in examples if int(example.label) in depths]
    return Candidates(examples, scaling={"depths": [depths[0], depths[-1]]})


def _usable_depths(examples: list[Example]) -> range:
    """The widest range within the depths 5 to 12 that leaves 50 sentences for each depth, once lengths are balanced.

    A small corpus has few lengths that all eight depths share. Among equally wide ranges, or if none leaves enough
    sentences, the one that leaves the most is taken.
    """
    counts = Counter((int(example.label), example.stratum) for example in examples)  # by depth and length
    lengths = {example.stratum for example in examples}

    def width_and_size(depths: range) -> tuple[int, int]:
        sentences_per_depth = 0
        for sentence_length in lengths:
            sentences_per_depth += min(counts[tree_depth, sentence_length] for tree_depth in depths)
        width = len(depths) if sentences_per_depth >= _MIN_SENTENCES_PER_CLASS else 0
        return width, sentences_per_depth

    ranges = [range(low, high + 1) for low, high in combinations(_DEPTHS, 2)]
    return max(ranges, key=width_and_size)


def top_constituents(corpus: Corpus) -> Candidates:
    """Which phrases lie directly under the main clause? A label is a sequence such as `NP_VP_.`.

    The sequence must end in the tag `.`, which is a full stop, a question mark or an exclamation mark, and have no
    other punctuation. Each of the 19 commonest sequences is a class, if it has at least 50 sentences. All the rest form
    the class OTHER, if that has at least 50.
    """
    examples = []
    for sentence in corpus.sentences:
        categories = [category(child) for child in sentence.top]
        if categories[-1] == "." and PUNCTUATION_TAGS.isdisjoint(categories[:-1]):
            examples.append(Example("_".join(categories), sentence.words, sentence.source))
    commonest = Counter(example.label for example in examples).most_common(_NAMED_SEQUENCES)
    classes = {label for label, size in commonest if size >= _MIN_SENTENCES_PER_CLASS}
    named = [example for example in examples if example.label in classes]
    others = [example._replace(label="OTHER") for example in examples if example.label not in classes]
    if len(others) < _MIN_SENTENCES_PER_CLASS:
        return Candidates(named)
    return Candidates(named + others)


def tense(corpus: Corpus) -> Candidates:
    """Is the verb of the main clause in the past or in the present?"""
    return _label_by_target_word(corpus, main_verb, _TENSE_OF_TAG)


def subject_number(corpus: Corpus) -> Candidates:
    """Is the subject of the main clause singular or plural?"""
    return _label_by_target_word(corpus, subject, _NUMBER_OF_TAG)


def object_number(corpus: Corpus) -> Candidates:
    """Is the direct object of the main clause singular or plural?"""
    return _label_by_target_word(corpus, direct_object, _NUMBER_OF_TAG)


def _label_by_target_word(
    corpus: Corpus, find_target: Callable[[Tree], Tree | None], label_of_tag: dict[str, str]
) -> Candidates:
    """Label each sentence by the tag of its target word, which `find_target` finds in the main clause.

    A sentence is kept only if that word's frequency lies in the band that `Corpus.frequency_band` gives.
    """
    examples = []
    for sentence in corpus.sentences:
        node = find_target(sentence.top)
        if node is None or node.label() not in label_of_tag:
            continue
        target = word_of(node)
        # `sentence.words` are split as the Moses tokenizer would, so the tree's "do n't" is "don 't", with no "do".
        if target in lower_case(sentence.words):
            examples.append(Example(label_of_tag[node.label()], sentence.words, sentence.source, target))
    targets = [str(example.target) for example in examples]
    low, high = corpus.frequency_band(targets, *_TARGET_FREQUENCIES)
    examples = [example for example in examples if low <= corpus.counts[str(example.target)] <= high]
    return Candidates(examples, scaling={"band": [low, high]})
