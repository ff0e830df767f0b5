"""The language of a typed sentence: telling it, and splitting the sentence into words by it."""

from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import Any

import regex

from polyprobe.errors import InputError
from polyprobe.text.words import word_pattern
from polyprobe.text.written import Written, split_as_treebank

SOURCE = "en"  # the language that every translator translates from

# A short sentence fits many languages. An expected language wins if it is at least this share as probable as the best.
_BENEFIT_OF_DOUBT = 0.3
_CLEARLY_NOT = 1e-3  # A text is clearly not in a language that is less probable than this.
_SAMPLE_SENTENCES = 200
# A tag such as <unk> or [MASK]; a word with inner hyphens and apostrophes; any other mark.
_WORD = regex.compile(r"</?\w+>|\[[A-Z]+\]|" + word_pattern("'’-") + r"|\S", regex.VERSION1)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # It takes a second, and only typed text needs it.

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def guess_language(text: str, expected: Iterable[str]) -> str:
    """The code of the text's language, such as "tr". Where that is in doubt, one of the `expected` ones is taken."""
    probabilities = dict(_identifier().rank(text))
    likeliest = max(probabilities, key=lambda code: probabilities[code])
    likeliest_expected = max(expected, key=lambda code: probabilities.get(code, 0))
    is_plausible = probabilities.get(likeliest_expected, 0) >= _BENEFIT_OF_DOUBT * probabilities[likeliest]
    return likeliest_expected if is_plausible else likeliest


def require_english(model_name: str, texts: Iterable[str]) -> None:
    """Text of no stated language is tagged as English. Refuse it if it is clearly in another."""
    sample = " ".join(islice(texts, _SAMPLE_SENTENCES))
    probabilities = dict(_identifier().rank(sample))
    if probabilities["en"] < _CLEARLY_NOT:
        likeliest = max(probabilities, key=lambda code: probabilities[code])
        raise InputError(
            f"{model_name} must be told the language that it reads, and {sample[:40]!r} does not look like "
            f"English. Give its code as `language`, such as language={likeliest!r}."
        )


def split_in_language(text: str, language: str) -> Written:
    """Split English as its treebanks do, and any other language at spaces and punctuation."""
    if language == "en":
        return split_as_treebank(text)
    matches = list(_WORD.finditer(text))
    return Written([match[0] for match in matches], text, [match.span() for match in matches], language)
