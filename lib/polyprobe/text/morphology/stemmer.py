"""Stemming Turkish: one analysis for each word type, chosen by a fixed rule and then remembered.

A parser offers several analyses of most words. `choose_analysis` picks one without looking at the sentence, so each
distinct word, or type, has to be parsed only once. `Stemmer` keeps the results, in memory and optionally in a file.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import joblib
import regex

from polyprobe.checks import check_text
from polyprobe.errors import InputError, NotAvailable, suggest
from polyprobe.formats.files import PathLike, as_path
from polyprobe.formats.journal import Journal
from polyprobe.formats.lines import in_chunks
from polyprobe.text.casing import capitalise, lower
from polyprobe.text.morphology.parsers import PACKAGES, Analysis, Parser, load_parser
from polyprobe.text.words import WORD_WITH_APOSTROPHES, is_letters, word_pattern

# A word with its apostrophes, or one other character.
TOKEN = regex.compile(word_pattern("'’") + r"|\S", regex.VERSION1)
_NAME_AND_SUFFIX = regex.compile(r"(?P<name>.+)['’](?P<suffix>.+)")  # cut at the last apostrophe

MAX_WORD_LENGTH = 60  # letters; no real word is longer, and the parsers' search grows fast
_BATCH_SIZE = 1000  # word types that go to a worker, and then into the cache file, together
_MIN_TYPES_FOR_WORKERS = 10_000  # fewer do not repay the time that each worker takes to load the parser


def stemmer(name: str, *, url: str | None = None, cache: PathLike | None = None, workers: int = 1) -> "Stemmer":
    """Make a function that turns a list of Turkish words into their stems (Budur §4.2).

    Each distinct word is parsed once, out of context. A word that the parser does not know loses only the suffix
    after its apostrophe, if it has one.

    Args:
        name: The parser: `"zemberek"`, `"google"` or `"starlang"`, each installed by the extra of that name, or
            `"boun"`, which is a server.
        url: The address of your own BOUN server. The other parsers ignore it.
        cache: A file that keeps the parsed words from one run to the next. Each parser needs its own.
        workers: How many processes share a call that brings 10,000 or more new words.

    Returns:
        A `Stemmer`. Call it with a list of words to get a list of as many stems. Its method `analyses` gives the
        suffixes too.

    Raises:
        NotAvailable: The parser is not installed, or `"boun"` has no `url`.
        InputError: There is no parser of this name, or `cache` belongs to another parser.

    Examples:
        >>> from polyprobe import text
        >>> stem = text.stemmer("zemberek")
        >>> stem(["Ankara'da", "kitabı", "okumadık", "."])
        ['Ankara', 'kitap', 'oku', '.']
    """
    check_text(name=name)
    require_parser(name, url)
    cache_path = None if cache is None else as_path(cache)
    return Stemmer(name, url, cache_path, workers)


def require_parser(name: str, url: str | None) -> None:
    """Raise NotAvailable if a parser is not installed or lacks its address. Nothing is loaded, so this is quick."""
    if name == "boun":
        if url is None:
            raise NotAvailable("BOUN needs your own server, named by nli.morphology.boun_url")
    elif name not in PACKAGES:
        raise InputError(f"There is no parser '{name}'. {suggest(name, [*PACKAGES, 'boun'])}")
    elif not is_installed(name):
        raise NotAvailable(f'{name} is not installed; in the checkout, run pip install ".[{name}]"')


@cache
def is_installed(name: str) -> bool:
    return all(find_spec(module) is not None for module in PACKAGES[name])


class Stemmer:
    """Stems Turkish words with one parser. Make it with `text.stemmer`, which explains the arguments."""

    def __init__(self, name: str, url: str | None, cache: Path | None, workers: int) -> None:
        self._name = name
        self._url = url
        self._workers = workers
        self._journal = None if cache is None else Journal(cache, parser=name)
        self._parsed: dict[str, Analysis | None] = {}  # None for a word that the parser does not know
        if self._journal is not None:
            for record in self._journal.records():
                self._parsed[record["word"]] = _analysis_from_json(record["analysis"])

    def __call__(self, words: Sequence[str]) -> list[str]:
        """Stem words.

        Args:
            words: A list of words, such as one sentence or a whole corpus.

        Returns:
            The stem of each word, with the word's opening capital. A word with no analysis is returned as it is.
        """
        if isinstance(words, str):
            raise InputError("A stemmer takes a list of words. Split the sentence first.")
        words = list(words)
        analyses = self.analyses(words)
        return [word if analysis is None else analysis.stem for word, analysis in zip(words, analyses, strict=True)]

    def analyses(self, words: Sequence[str]) -> list[Analysis | None]:
        """Analyse words.

        Args:
            words: A list of words.

        Returns:
            For each word, a named tuple of its `stem`, its `suffixes`, whether it is a `proper` name, and its number
            of `derivations`. A word that the parser does not know, and that has no suffix after an apostrophe, gives
            None.
        """
        word_types = dict.fromkeys(words)  # each word once, in order
        self._parse_and_remember([word for word in word_types if word not in self._parsed])
        return [self._parsed[word] or _split_at_apostrophe(word) for word in words]

    def _parse_and_remember(self, new_words: list[str]) -> None:
        """Parse in batches, and save each batch as it arrives, so that a kill loses little."""
        batches = list(in_chunks(new_words, _BATCH_SIZE))
        analyse = partial(_analyse_batch, self._name, self._url)
        results: Iterable[list[Analysis | None]]
        if self._workers > 1 and len(new_words) >= _MIN_TYPES_FOR_WORKERS:
            pool = joblib.Parallel(n_jobs=self._workers, backend="loky", return_as="generator", batch_size=1)
            results = pool(joblib.delayed(analyse)(batch) for batch in batches)
        else:
            results = (analyse(batch) for batch in batches)

        for batch, analyses in zip(batches, results, strict=True):
            self._parsed.update(zip(batch, analyses, strict=True))
            if self._journal is not None:
                self._journal.append({"word": word, "analysis": self._parsed[word]} for word in batch)


def _analysis_from_json(saved: list[Any] | None) -> Analysis | None:
    """JSON holds an Analysis as a list of its fields, and its suffixes as a list too."""
    if saved is None:
        return None
    stem, suffixes, *other_fields = saved
    return Analysis(stem, tuple(suffixes), *other_fields)


@lru_cache(maxsize=1)
def _parser(name: str, url: str | None) -> Parser:
    """Load a parser once in each process. Only the latest is kept, since a lexicon takes much memory."""
    return load_parser(name, url)


def _analyse_batch(name: str, url: str | None, words: list[str]) -> list[Analysis | None]:
    """A worker gets the parser's name and loads it itself, because a loaded parser cannot be sent to a process."""
    return [analyse_word(_parser(name, url), word) for word in words]


def analyse_word(parser: Parser, word: str) -> Analysis | None:
    """Return a word's chosen analysis, or None if the parser has none. The stem keeps the word's opening capital."""
    form = unicodedata.normalize("NFC", word).replace("’", "'")
    is_one_word = WORD_WITH_APOSTROPHES.fullmatch(form) is not None
    if not is_one_word or len(form) > MAX_WORD_LENGTH:
        return None
    analysis = choose_analysis(form, parser(form))
    if analysis is None:
        return None
    stem = lower(analysis.stem, "tr")
    if form[0].isupper():
        stem = capitalise(stem, "tr")
    return analysis._replace(stem=stem)


def choose_analysis(word: str, analyses: Sequence[Analysis]) -> Analysis | None:
    """Pick one of a word's analyses, or None if there are none.

    The word is read as a name only if it has a capital and an apostrophe, or if nothing else fits. Among what is
    left, the fewest derivations win, then the fewest suffixes, then the shortest stem.

    The paper does not say which analysis it takes. This rule needs no context, so it can be cached by type. Of six
    such rules, it was the best for all three local parsers on UD Turkish BOUN's dev set.
    """
    is_written_as_name = word[:1].isupper() and "'" in word

    def cost(analysis: Analysis) -> tuple[bool, int, int, int, Analysis]:
        contradicts_spelling = analysis.proper != is_written_as_name
        # The analysis itself breaks ties, so that the order in which the parser lists them does not matter.
        return contradicts_spelling, analysis.derivations, len(analysis.suffixes), len(analysis.stem), analysis

    return min(analyses, key=cost, default=None)


def _split_at_apostrophe(word: str) -> Analysis | None:
    """Analyse a name with no lexicon. Turkish puts an apostrophe before a name's suffixes, as in `Kayleigh'nin`."""
    match = _NAME_AND_SUFFIX.fullmatch(unicodedata.normalize("NFC", word))
    if match is None or not WORD_WITH_APOSTROPHES.fullmatch(match[0]) or not is_letters(match["suffix"]):
        return None
    suffix = match["suffix"]
    if suffix.istitle() and len(suffix) > 1:  # the `Brien` of `O'Brien` is part of the name
        return None
    return Analysis(match["name"], (suffix,), proper=True)
