"""The three tasks that damage about half of their sentences, and ask which sentences were damaged.

Each rule makes an edited copy of every sentence that it can edit, and then keeps either the original or the copy. Both
classes thus come from the sentences that could be edited, so being editable does not give the label away.
"""

from collections import defaultdict
from random import Random
from typing import NamedTuple

from polyprobe.data.phrase_trees import category
from polyprobe.probes.tasks.corpus import (
    BOUNDARY,
    PUNCTUATION_TAGS,
    Candidates,
    Corpus,
    Example,
    ParsedSentence,
    lower_case,
)
from polyprobe.text.casing import capitalise
from polyprobe.text.words import has_letter_or_digit, is_letters

# SentEval's labels.
_ORIGINAL = "O"
_INVERTED = "I"
_CHANGED = "C"

VOCABULARY_FOLDS = 5  # the parts that SemanticOddManOut divides its words into, unless the profile sets its folds
_DOUBLE_QUOTES = frozenset('"“”')
_REPLACEABLE_TAGS = frozenset(["NN", "NNS", "VB", "VBD", "VBG", "VBN", "VBP", "VBZ"])
_REPLACEABLE_FREQUENCIES = (40, 400)  # in SentEval's corpus, a word that is replaced occurs between so many times
_MAX_BIGRAM_RATIO = 2  # a new bigram is at most this many times as common, or as rare, as the one that it replaces


def _original_or_edited(original: Example, edited: Example, corpus: Corpus, rng: Random) -> list[Example]:
    """A list with one of the two, at random. It is empty if the edit made a sentence that the corpus has too."""
    if lower_case(edited.words) in corpus.texts:
        return []
    return [rng.choice([original, edited])]


def bigram_shift(corpus: Corpus, rng: Random) -> Candidates:
    """Were two neighbouring words swapped?

    The first word and punctuation are never moved, and sentences with double quotes are left out.
    """
    examples = []
    for sentence in corpus.sentences:
        words = sentence.words
        can_move = [_is_real_word(word, tag) for word, tag in zip(words, sentence.tags, strict=True)]
        places = [place for place in range(1, len(words) - 1) if can_move[place] and can_move[place + 1]]
        if not places or _DOUBLE_QUOTES.intersection(words):
            continue
        place = rng.choice(places)
        swapped = list(words)
        swapped[place], swapped[place + 1] = words[place + 1], words[place]
        original = Example(_ORIGINAL, words, sentence.source)
        edited = Example(_INVERTED, swapped, sentence.source)
        examples += _original_or_edited(original, edited, corpus, rng)
    return Candidates(examples)


def _is_real_word(word: str, tag: str) -> bool:
    return tag not in PUNCTUATION_TAGS and has_letter_or_digit(word)


def odd_man_out(corpus: Corpus, rng: Random, folds: int = VOCABULARY_FOLDS) -> Candidates:
    """Was a noun or a verb replaced by another one?

    The new word has the old one's tag, and is about as common next to both neighbours. So only its meaning is odd.

    The target word is the old word in an original sentence, and the new word in an edited one. The vocabulary is
    divided into `folds` parts first, and a word is replaced only by one from its own part. Otherwise a word that is a
    replacement in train would be an original in test, and word counts would predict the wrong label, far below chance.
    """
    words_by_tag, band = _replaceable_words(corpus)
    vocabulary = sorted(set().union(*words_by_tag.values()))
    rng.shuffle(vocabulary)
    fold_of_word = {word: number % folds for number, word in enumerate(vocabulary)}
    contexts = _BigramContexts(corpus)

    examples = []
    for words, tags, _, source in corpus.sentences:
        places = [place for place, word in enumerate(words) if word in words_by_tag[tags[place]]]
        rng.shuffle(places)
        for place in places:  # the first place that has a replacement is used
            old_word = words[place]
            substitutes = contexts.substitutes(words, place, among=words_by_tag[tags[place]])
            replacements = [word for word in substitutes if fold_of_word[word] == fold_of_word[old_word]]
            if replacements:
                new_word = rng.choice(replacements)
                original = Example(_ORIGINAL, words, source, target=old_word)
                edited = Example(_CHANGED, [*words[:place], new_word, *words[place + 1 :]], source, target=new_word)
                examples += _original_or_edited(original, edited, corpus, rng)
                break
    return Candidates(examples, scaling={"band": list(band)}, fold_of_target=fold_of_word)


def _replaceable_words(corpus: Corpus) -> tuple[dict[str, set[str]], tuple[int, int]]:
    """The lower-case nouns and verbs of middling frequency by their tag, and the band of those frequencies."""
    tagged_words = set()
    for sentence in corpus.sentences:
        for word, tag in zip(sentence.words, sentence.tags, strict=True):
            if tag in _REPLACEABLE_TAGS and is_letters(word) and word.islower():
                tagged_words.add((word, tag))
    low, high = corpus.frequency_band((word for word, _ in tagged_words), *_REPLACEABLE_FREQUENCIES)
    words_by_tag: dict[str, set[str]] = defaultdict(set)
    for word, tag in tagged_words:
        if low <= corpus.counts[word] <= high:
            words_by_tag[tag].add(word)
    return words_by_tag, (low, high)


class _BigramContexts:
    """Finds the words that fit between two neighbours as well as a given word does, by a corpus's bigram counts."""

    def __init__(self, corpus: Corpus) -> None:
        self._counts = corpus.bigrams
        self._words_after: dict[str, set[str]] = defaultdict(set)
        self._words_before: dict[str, set[str]] = defaultdict(set)
        for left, right in corpus.bigrams:
            self._words_after[left].add(right)
            self._words_before[right].add(left)

    def substitutes(self, words: list[str], place: int, among: set[str]) -> list[str]:
        """The words from `among`, sorted, whose two bigrams at `place` are about as common as the present word's."""
        padded = [BOUNDARY, *lower_case(words), BOUNDARY]
        left, old, right = padded[place : place + 3]
        seen_beside_both = self._words_after[left] & self._words_before[right] & among
        return [
            new
            for new in sorted(seen_beside_both - {old})
            if self._about_as_common((left, new), (left, old)) and self._about_as_common((new, right), (old, right))
        ]

    def _about_as_common(self, new_bigram: tuple[str, str], old_bigram: tuple[str, str]) -> bool:
        ratio = self._counts[new_bigram] / self._counts[old_bigram]
        return 1 / _MAX_BIGRAM_RATIO <= ratio <= _MAX_BIGRAM_RATIO


class _Coordination(NamedTuple):
    """The words of a sentence like "Dogs ran , but we sat .", in four parts."""

    first: list[str]  # Dogs ran
    link: list[str]  # , but
    second: list[str]  # we sat
    end: list[str]  # .


def coordination_inversion(corpus: Corpus, rng: Random) -> Candidates:
    """Were the two clauses around a conjunction such as "and" or "but" swapped?

    The stratum says which clause is the longer in the sentence as it is shown, so length does not give the label away.
    """
    examples = []
    for sentence in corpus.sentences:
        parts = _split_coordination(sentence)
        if parts is None or not _starts_with_capital(sentence.words):
            continue
        new_first = [capitalise(parts.second[0], "en"), *parts.second[1:]]
        new_second = [_as_inside_sentence(parts.first[0], sentence.tags[0]), *parts.first[1:]]
        if not _starts_with_capital(new_first):  # the missing capital would give the label away
            continue
        inverted = [*new_first, *parts.link, *new_second, *parts.end]
        original = Example(_ORIGINAL, sentence.words, sentence.source, stratum=_longer(parts.first, parts.second))
        edited = Example(_INVERTED, inverted, sentence.source, stratum=_longer(new_first, new_second))
        examples += _original_or_edited(original, edited, corpus, rng)
    return Candidates(examples)


def _split_coordination(sentence: ParsedSentence) -> _Coordination | None:
    """The parts of a sentence of the form `S (,) CC S (.)` that has no other conjunction. None for any other."""
    categories = [category(child) for child in sentence.top]
    pattern = " ".join(categories).removesuffix(" .")
    if sentence.tags.count("CC") != 1 or pattern not in ("S CC S", "S , CC S"):
        return None
    link_length = categories.index("CC")  # 2 words with a comma, and 1 without
    first_clause = sentence.top[0]
    second_clause = sentence.top[link_length + 1]
    first_end = len(first_clause.leaves())
    second_start = first_end + link_length
    second_end = second_start + len(second_clause.leaves())
    return _Coordination(
        first=sentence.words[:first_end],
        link=sentence.words[first_end:second_start],
        second=sentence.words[second_start:second_end],
        end=sentence.words[second_end:],
    )


def _starts_with_capital(words: list[str]) -> bool:
    return words[0][0].isupper()


def _as_inside_sentence(first_word: str, tag: str) -> str:
    """A sentence's first word as it is written elsewhere. Names, "I" and words like "DVDs" keep their capital."""
    has_inner_capital = first_word[1:] != first_word[1:].lower()
    if tag.startswith("NNP") or first_word == "I" or has_inner_capital:
        return first_word
    return first_word.lower()


def _longer(first: list[str], second: list[str]) -> int:
    """1 if the first clause is the longer, -1 if the second is, and 0 if they are equally long."""
    if len(first) == len(second):
        return 0
    return 1 if len(first) > len(second) else -1
