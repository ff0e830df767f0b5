"""Tokenising that can be undone exactly, for a language that Moses has no rules for.

Moses forgets where the spaces were, and guesses them back by rules for a few European languages. In Persian or Hindi it
would cut words apart for good. Here, a token that follows no space says so, and its subwords get no start mark:

    वह सोता है।  ->  वह  सोता  है  (attached)।  ->  ▁वह ▁सो ता ▁है ।
"""

from collections.abc import Iterable

from polyprobe.text.subwords import ATTACHED
from polyprobe.text.words import RUN_OR_MARK


def tokenise(sentence: str) -> list[str]:
    """Split a sentence at spaces and around punctuation. BPE then finds the words of a script that has no spaces."""
    tokens = []
    for between_spaces in sentence.split():
        first, *others = RUN_OR_MARK.findall(between_spaces)
        tokens += [first, *(ATTACHED + token for token in others)]
    return tokens


def detokenise(tokens: Iterable[str]) -> str:
    return " ".join(tokens).replace(f" {ATTACHED}", "")
