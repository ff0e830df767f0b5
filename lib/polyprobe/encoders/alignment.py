"""Which of a sentence's tokens belong to which of its words.

There are two records of it. `word_ids` give each token its word. `Extents` give each word its first and last token, and
say more, because they may overlap: GPT-2 cuts `don't` into `don` and `'t`, so the words `do` and `n't` share the first
of those tokens. An *offset* is the (start, end) of a token or a word among the characters of the sentence's text.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from polyprobe.text.written import Offsets, Written

SPECIAL = -1  # the word id of a token such as [CLS], which the model adds
Extents = list[tuple[int, int]]  # for each word, its first and last token, from 0 and inclusive


class Pieces(NamedTuple):
    """A sentence as the model gets it. Every word has at least one token."""

    tokens: list[str]
    ids: list[int]
    word_ids: list[int]  # each token's word, or SPECIAL
    extents: Extents | None = None  # These may be left out if no two words share a token.
    set_apart: tuple[int, ...] = ()  # as in `Encoded`
    subject: tuple[int, ...] = ()  # the words of a minimal pair's subject, for an edit


def extents_by_offsets(token_offsets: Offsets, word_offsets: Offsets) -> Extents:
    """Give each word the tokens whose characters overlap its own, and any tokens of bare space just before them.

    A word that no token overlaps, such as a zero-width space, gets an empty extent: its last is before its first.
    """
    token_starts = [start for start, _ in token_offsets]
    token_ends = [end for _, end in token_offsets]
    extents: Extents = []
    first_unclaimed = 0  # the first token that no earlier word has
    for word, (start, end) in enumerate(word_offsets):
        if word > 0 and word_offsets[word - 1] == (start, end):
            # Two words are written as one, as `in` and `dem` are in German `im`.
            extents.append(extents[-1])
            continue
        first = bisect_right(token_ends, start)  # the first token that ends after the word's start
        last = bisect_left(token_starts, end) - 1  # the last token that starts before the word's end
        # A token with no characters is a space whose offsets the tokenizer has trimmed. It goes to the next word.
        while last > first and token_starts[last] == token_ends[last]:
            last -= 1
        extents.append((min(first, first_unclaimed), last))
        first_unclaimed = max(first_unclaimed, last + 1)
    return extents


def extents_by_prefixes(ids: list[int], sentence: Written, tokenise: Callable[[str], list[int]]) -> Extents:
    """Find the extents for a tokenizer that gives no offsets. `ids` are its tokens for the whole sentence.

    There is a boundary between tokens at a character if the text up to it is tokenised into a prefix of `ids`. A word
    reaches from the nearest boundary at or before its start to the nearest one at or after its end.
    """

    @cache
    def tokens_before(character: int) -> int | None:
        """Count the tokens before a boundary. Return None if there is no boundary at this character."""
        prefix = tokenise(sentence.text[:character].rstrip())
        return len(prefix) if prefix == ids[: len(prefix)] else None

    def tokens_before_first_boundary(characters: range, default: int) -> int:
        for character in characters:
            count = tokens_before(character)
            if count is not None:
                return count
        return default

    extents = []
    for start, end in sentence.offsets:
        leftwards = range(start, -1, -1)
        rightwards = range(end, len(sentence.text))
        first = tokens_before_first_boundary(leftwards, default=0)
        last = tokens_before_first_boundary(rightwards, default=len(ids)) - 1
        if last < first and tokenise(sentence.text[start:end]):
            # The word has tokens when alone, but adds none here: one unknown token stands for several words.
            first = last
        extents.append((first, last))
    return extents


def word_ids_of(extents: Extents, token_count: int) -> list[int]:
    """Give each token the first word whose extent holds it. Spaces at the sentence's end go to the last word."""
    last_word = len(extents) - 1
    word_ids = [last_word] * token_count
    for word in reversed(range(len(extents))):  # Going backwards lets an earlier word overwrite a later one.
        first, last = extents[word]
        word_ids[first : last + 1] = [word] * (last + 1 - first)
    return word_ids


def joined_words(extents: Extents) -> set[int]:
    """Find the words that begin in a token which an earlier word has too."""
    joined = set()
    last_taken = -1
    for word, (first, last) in enumerate(extents):
        if first <= min(last, last_taken):
            joined.add(word)
        last_taken = max(last_taken, last)
    return joined


def extents_of(word_ids: Sequence[int]) -> Extents:
    """Find the extents of a sentence in which no two words share a token."""
    positions = np.flatnonzero(np.asarray(word_ids) != SPECIAL)  # of the tokens that belong to a word
    sorted_word_ids = np.asarray(word_ids)[positions]
    words = np.arange(sorted_word_ids[-1] + 1)
    first = positions[np.searchsorted(sorted_word_ids, words, side="left")]
    last = positions[np.searchsorted(sorted_word_ids, words, side="right") - 1]
    return list(zip(first.tolist(), last.tolist(), strict=True))
