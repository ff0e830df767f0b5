"""The truecasers and the joint BPE that every scenario, and all probing data, share (Mareček §3).

A sentence becomes a translator's input in three steps, which `decode` undoes:

    The dogs bark.  ->  The dogs bark .  ->  the dogs bark .  ->  ▁the ▁dog s ▁bark ▁.
                 tokenise             truecase                BPE

That is for `moses.LANGUAGES`. Any other language keeps its case, and is tokenised so that `decode` is exact.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from polyprobe.formats import older
from polyprobe.formats.files import read_json, write_json
from polyprobe.text import moses, reversible
from polyprobe.text.casing import Truecaser, detruecase, lower
from polyprobe.text.subwords import ATTACHED, BPE, WORD_START, subwords_to_words
from polyprobe.text.words import WORD, is_letters

FILE = "text.json"  # holds a saved preprocessor, inside a model's folder
_UNSEEN_RANK = 10**7  # for a word that a language's training text lacks; beyond any real vocabulary


def tokenise(sentence: str, language: str) -> list[str]:
    """Split a sentence as `Preprocessor.train` takes it."""
    return moses.tokenise(sentence, language) if language in moses.LANGUAGES else reversible.tokenise(sentence)


class Preprocessor:
    """Turns text into subwords and back.

    Args:
        truecasers: One for each language. That of a reversible language only lists its words, for `identify`.
        bpe: The merges, learnt from all languages together.
        subwords: For each language, the pieces and single characters of its training text. A word of that language
            is cut into these only, as far as its characters allow.
        reversible_languages: Those that Moses does not tokenise.
    """

    def __init__(
        self,
        truecasers: Mapping[str, Truecaser],
        bpe: BPE,
        subwords: Mapping[str, Sequence[str]],
        reversible_languages: Collection[str] = (),
    ) -> None:
        self.reversible_languages = list(reversible_languages)
        self.truecasers = truecasers
        self.bpe = bpe
        self.subwords = subwords
        self._allowed_pieces = {language: set(pieces) for language, pieces in subwords.items()}
        self._split_words: dict[tuple[str, str], list[str]] = {}  # a cache, by language and word

    @classmethod
    def train(cls, corpus: Mapping[str, Sequence[Sequence[str]]], merges: int) -> "Preprocessor":
        """Learn from tokenised training sentences, given by language."""
        reversible_languages = [language for language in corpus if language not in moses.LANGUAGES]
        truecasers = {}
        for language, sentences in corpus.items():
            if language in reversible_languages:
                truecasers[language] = Truecaser(_commonest_words(sentences), language)
            else:
                truecasers[language] = Truecaser.train(sentences, language)
        vocabularies: dict[str, set[str]] = {language: set() for language in corpus}

        def truecased_sentences() -> Iterator[Sequence[str]]:
            """Stream the corpus to the BPE trainer, and collect each language's words on the way, to save a pass."""
            for language, sentences in corpus.items():
                for sentence in sentences:
                    words = sentence if language in reversible_languages else truecasers[language](sentence)
                    vocabularies[language].update(words)
                    yield words

        bpe = BPE.train(truecased_sentences(), merges)
        subwords = {language: _pieces_and_characters(words, bpe) for language, words in vocabularies.items()}
        return cls(truecasers, bpe, subwords, reversible_languages)

    def segment(self, words: Sequence[str], language: str) -> list[list[str]]:
        """Truecase words that are already split, by Moses or by a treebank, and return the subwords of each."""
        if language == "en":
            words = moses.moses_style(words)
        if language not in self.reversible_languages:
            words = self.truecasers[language](words)
        for word in words:
            if (language, word) not in self._split_words:
                self._split_words[language, word] = self.bpe.split(word, self._allowed_pieces[language])
        return [self._split_words[language, word] for word in words]

    def encode(self, sentence: str, language: str) -> list[str]:
        """Turn raw text into subwords."""
        is_reversible = language in self.reversible_languages
        words = reversible.tokenise(sentence) if is_reversible else moses.tokenise(sentence, language)
        pieces_by_word = self.segment(words, language)
        return [piece for pieces in pieces_by_word for piece in pieces]

    def decode(self, pieces: Sequence[str], language: str) -> str:
        """Turn subwords into text with its usual capitals and spacing."""
        words = subwords_to_words(pieces)
        if language in self.reversible_languages:
            return " ".join(words)
        return moses.detokenise(detruecase(words, language), language)

    def identify(self, sentence: str) -> str | None:
        """Return the language in which a sentence's words are likeliest, or None if all languages tie.

        By Zipf's law, the probability of a word is about proportional to 1 / its rank by frequency. So the likeliest
        language is the one with the smallest sum of log ranks.
        """
        words = list(filter(is_letters, WORD.findall(sentence)))
        costs = {}
        for language, rank_by_word in self._word_ranks.items():
            ranks = [rank_by_word.get(lower(word, language), _UNSEEN_RANK) for word in words]
            costs[language] = sum(math.log(rank) for rank in ranks)
        if len(set(costs.values())) <= 1:
            return None
        return min(costs, key=lambda language: costs[language])

    @cached_property
    def _word_ranks(self) -> dict[str, dict[str, int]]:
        """For each language and lower-case word, the rank from 1 of its commonest spelling in the training text."""
        ranks: dict[str, dict[str, int]] = {}
        for language, truecaser in self.truecasers.items():
            ranks[language] = {}
            for rank, form in enumerate(truecaser.forms, 1):
                ranks[language].setdefault(lower(form, language), rank)
        return ranks

    def save(self, folder: Path) -> None:
        forms = {language: truecaser.forms for language, truecaser in self.truecasers.items()}
        saved = {"truecase": forms, "merges": self.bpe.merges, "subwords": self.subwords}
        write_json(folder / FILE, saved | {"reversible": self.reversible_languages})

    @classmethod
    def load(cls, folder: Path) -> "Preprocessor":
        saved = older.preprocessor(read_json(folder / FILE))
        truecasers = {language: Truecaser(forms, language) for language, forms in saved["truecase"].items()}
        return cls(truecasers, BPE(saved["merges"]), saved["subwords"], saved["reversible"])


def _commonest_words(sentences: Iterable[Sequence[str]]) -> list[str]:
    """List the words of a reversible language, the commonest first."""
    counts = Counter(word for tokens in sentences for word in WORD.findall(reversible.detokenise(tokens)))
    return [word for word, _ in counts.most_common() if is_letters(word)]


def _pieces_and_characters(words: set[str], bpe: BPE) -> list[str]:
    """Return, sorted, the subwords of these words and the characters into which a new word may have to be cut."""
    pieces = {WORD_START}
    for word in words:
        pieces.update(bpe.split(word))
        pieces.update(word.removeprefix(ATTACHED))  # each of its characters
    return sorted(pieces)
