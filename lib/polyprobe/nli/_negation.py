"""Negation in the translated text, and whether a tokenizer can see the Turkish suffix -mA (Budur §4.3.3)."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from polyprobe.text._casing import lower

# -mA before a tense or participle. Bare -mA and -mAk are left out: they make verbal nouns too.
_SUFFIX = re.compile(
    r"(?<=\w\w)(m[ae](?=d[ıi]|y[ae]c[ae][kğ]|m[ıi]ş|z|y[ae]n|m[ae]l[ıi]|y[ıi]p|ks[ıi]z[ıi]n)|m[ıiuü](?=yor))"
)
_NEGATIVE_WORDS = {
    "en": r"not|no|never|nobody|nothing|none|nowhere|neither|nor|cannot|\w+n['’]t",
    "tr": r"değil\w*|yok\w*|hiç\w*|asla|hayır|kimse\w*|ne|"
    r"\w+s[ıiuü]z\w*|\w\w+m[ae](?:m|yın|yin|dan|den|s[ae]\w*|y[ae]b\w+)",
    "de": r"nicht\w*|kein\w*|nie|niemals|niemand\w*|nirgend\w*|nein|weder|ohne",
    "fr": r"ne|n['’]\w+|pas|non|jamais|rien|aucun\w*|sans",
    "it": r"non|no|mai|niente|nulla|nessun\w*|né|senza",
    "es": r"no|nunca|nada|nadie|ning[uú]n\w*|ni|sin|tampoco",
}
_WORD = re.compile(r"\w+(?:['’]\w+)*")


def suffix_span(word: str) -> tuple[int, int] | None:
    match = _SUFFIX.search(lower(word, "tr"))
    return match.span() if match else None


def has_negation(text: str, language: str) -> bool | None:
    """None for a language with no list of negative words."""
    if language not in _NEGATIVE_WORDS:
        return None
    words = _WORD.findall(lower(text, language))
    return any(
        re.fullmatch(_NEGATIVE_WORDS[language], word) or (language == "tr" and suffix_span(word)) for word in words
    )


def pieces(tokenizer: Any, text: str) -> Any:
    """`tokenizer` is a `tokenizers.Tokenizer`, or a transformers tokenizer that wraps one."""
    return getattr(tokenizer, "backend_tokenizer", tokenizer).encode(text, add_special_tokens=False)


def negation_splits(sentences: Iterable[str], tokenizer: Any) -> pd.DataFrame:
    """A row per distinct negated Turkish verb, found by its spelling: word, count, pieces, and two findings.

    `starts_piece`: a subword begins where the suffix does. `own_piece`: that subword is the suffix alone.
    """
    counts = pd.Series(
        [word for sentence in sentences for word in _WORD.findall(sentence)], dtype=object
    ).value_counts()
    rows = []
    for word, count in counts.items():
        if span := suffix_span(word):
            split = pieces(tokenizer, word)
            rows.append((word, count, " ".join(split.tokens), span[0] in dict(split.offsets), span in split.offsets))
    return pd.DataFrame(rows, columns=["word", "count", "pieces", "starts_piece", "own_piece"])
