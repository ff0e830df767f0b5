"""Moses tokenising, and the word-for-word differences between its English and a treebank's.

Moses cuts `don't` into `don 't`, and a treebank cuts it into `do n't`. Translators are trained on the first and
parsers on the second. `moses_style` and `treebank_style` convert without changing the number of words, so that a tree
over one fits the other.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

# The two papers' languages. Any other is tokenised by `reversible`.
LANGUAGES = ("en", "cs", "de", "el", "fi", "fr", "it", "tr")
_FINNISH_ENDING = re.compile(r"(?<=[A-ZÅÄÖ\d]): (?=(?:n|[aä]|(?:ss|st|ll|lt|n|t)[aä]|lle|ksi|h[aeiouyäö]n)\b)")
_PLAIN_QUOTES = {"``": '"', "''": '"', "`": "'"}  # by the Penn Treebank's spelling
_ELIDING_LANGUAGES = ("it", "fr", "ca")  # an apostrophe joins two words, as in l’acqua


@cache
def _tokenizer(language: str) -> Any:
    from sacremoses import MosesTokenizer  # slow to import

    return MosesTokenizer(language)


@cache
def _detokenizer(language: str) -> Any:
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer(language)


def tokenise(sentence: str, language: str) -> list[str]:
    """Split a sentence into words and punctuation. Characters such as & are not turned into XML escapes."""
    return _tokenizer(language).tokenize(sentence, escape=False)


def detokenise(words: Sequence[str], language: str) -> str:
    """Join words and punctuation into a sentence, undoing `tokenise`."""
    text = _detokenizer(language).detokenize(list(words), unescape=False)
    if language in _ELIDING_LANGUAGES:
        # Moses sets a typographic apostrophe apart and never joins it again, which would lower BLEU.
        text = text.replace(" ’ ", "’")
    if language == "fi":
        text = _FINNISH_ENDING.sub(":", text)  # An abbreviation takes its case after a colon, as in EU:ssa.
    return text


def moses_style(words: Sequence[str]) -> list[str]:
    """Turn `do n't` into `don 't`, and the Penn Treebank's quotes into plain ones."""
    result = [_PLAIN_QUOTES.get(word, word) for word in words]
    for index in range(1, len(result)):
        word = result[index]
        if word.lower() in ("n't", "n’t"):
            # The n and the t are taken from the word, so that they keep their case.
            result[index - 1] += word[0]
            result[index] = "'" + word[-1]
    return result


def treebank_style(words: Sequence[str]) -> list[str]:
    """Turn `don 't` into `do n't`."""
    result = list(words)
    for index in range(1, len(result)):
        previous = result[index - 1]
        if result[index] == "'t" and previous.endswith("n") and previous != "n":
            result[index - 1] = previous.removesuffix("n")
            result[index] = "n't"
    return result
