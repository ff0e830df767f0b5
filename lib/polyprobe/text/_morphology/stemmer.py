"""One analysis for each word type, and text rewritten with it."""

import re
import unicodedata
from collections.abc import Sequence
from importlib.util import find_spec

from polyprobe._errors import InputError, NotAvailable, suggest
from polyprobe.text._casing import capitalise, lower
from polyprobe.text._morphology import parsers
from polyprobe.text._morphology.parsers import Analysis

TOKEN = re.compile(r"\w+(?:['’]\w+)*|\S")
_LONGEST = 60  # letters; no real word is longer, and the parsers' search grows fast


def choose(word: str, analyses: Sequence[Analysis]) -> Analysis | None:
    """A name only where an apostrophe marks one or nothing else fits; then the fewest derivations and suffixes,
    then the shortest stem.

    The paper does not say which analysis it takes. This rule needs no context, so it can be cached by type. Of six
    such rules, it was the best for all three local parsers on UD Turkish BOUN's dev set.
    """
    named = word[:1].isupper() and "'" in word
    return min(
        analyses, key=lambda a: (a.proper != named, a.derivations, len(a.suffixes), len(a.stem), a), default=None
    )


class Stemmer:
    def __init__(self, parser: parsers.Parser) -> None:
        self._parser = parser
        self._cache: dict[str, Analysis | None] = {}

    def _analyse(self, word: str) -> Analysis | None:
        """None for a word that the parser does not know. The stem keeps the word's opening capital."""
        if word not in self._cache:
            form = unicodedata.normalize("NFC", word).replace("’", "'")
            usable = TOKEN.fullmatch(form) and form[0].isalnum() and len(form) <= _LONGEST
            if best := choose(form, self._parser(form) if usable else []):
                stem = lower(best.stem, "tr")
                best = best._replace(stem=capitalise(stem, "tr") if form[0].isupper() else stem)
            self._cache[word] = best
        return self._cache[word]

    def __call__(self, words: Sequence[str]) -> list[str]:
        if isinstance(words, str):
            raise InputError("A stemmer takes a list of words. Split the sentence first.")
        return [analysis.stem if (analysis := self._analyse(word)) else word for word in words]


def require(name: str, url: str | None) -> None:
    """Raise NotAvailable, without loading anything, unless the parser can be tried."""
    if name == "boun":
        if url is None:
            raise NotAvailable("BOUN needs your own server, named by nli.morphology.boun_url")
    elif name not in parsers.PACKAGES:
        raise InputError(f"There is no parser '{name}'. {suggest(name, [*parsers.PACKAGES, 'boun'])}")
    elif not all(map(find_spec, parsers.PACKAGES[name])):
        raise NotAvailable(f'{name} is not installed; in the checkout, run pip install ".[{name}]"')


def stemmer(name: str, *, url: str | None = None) -> Stemmer:
    """A callable from a list of Turkish words to their stems: "zemberek", "google", "starlang", or "boun" at `url`.

    Each word type is parsed once, out of context. An unknown word stays as it is.
    """
    require(name, url)
    return Stemmer(parsers.boun(str(url)) if name == "boun" else getattr(parsers, name)())
