"""Byte-pair encoding (BPE) of words that are already split.

A word starts out as a start mark followed by its characters. Training finds the commonest pair of neighbouring
pieces, merges it into one piece, and repeats. Splitting a new word replays these merges, the earliest first. With the
merges (a, b) and (▁, ab), the word `abc` goes from `▁ a b c` through `▁ ab c` to `▁ab c`.
"""

import json
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

WORD_START = "▁"
ATTACHED = "\x1f"  # opens a word that follows no space, and so gets no start mark. Python counts it as a space itself.
_ALPHABET_ROOM = 20_000  # the trainer's vocabulary holds the characters as well as the merges; this covers any script


class BPE:
    """A list of merges, each a pair of pieces, in the order in which they were learnt."""

    def __init__(self, merges: Iterable[Sequence[str]]) -> None:
        self.merges = [(left, right) for left, right in merges]
        self._rank = {pair: rank for rank, pair in enumerate(self.merges)}
        self._halves: dict[str, tuple[str, str]] = {}  # for each merged piece, the first merge that made it
        for left, right in self.merges:
            self._halves.setdefault(left + right, (left, right))

    @classmethod
    def train(cls, sentences: Iterable[Sequence[str]], merges: int) -> "BPE":
        """Learn up to `merges` merges. A pair must occur twice, so a small corpus gives fewer."""
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        trainer = trainers.BpeTrainer(vocab_size=merges + _ALPHABET_ROOM, min_frequency=2, show_progress=False)
        tokenizer.train_from_iterator(map(_mark_word_starts, sentences), trainer)
        learnt_merges = json.loads(tokenizer.to_str())["model"]["merges"]  # only its saved form shows them
        return cls(learnt_merges[:merges])

    def split(self, word: str, allowed: Container[str] | None = None) -> list[str]:
        """Return a word's subwords. Together they spell the start mark and the word, so there is at least one.

        A joint BPE can cut a new English word into pieces that only German uses. Pieces that are not in `allowed`
        are taken apart again, so that the model meets no embedding that it never trained.
        """
        pieces = self._apply_merges(list(_with_start_mark(word)))
        if allowed is None:
            return pieces
        return self._undo_merges(pieces, allowed)

    def _apply_merges(self, pieces: list[str]) -> list[str]:
        while True:
            pairs = enumerate(pairwise(pieces))
            candidates = [(self._rank[pair], index) for index, pair in pairs if pair in self._rank]
            if not candidates:
                return pieces
            _, index = min(candidates)  # the earliest merge, at its leftmost place
            pieces[index : index + 2] = [pieces[index] + pieces[index + 1]]

    def _undo_merges(self, pieces: Iterable[str], allowed: Container[str]) -> list[str]:
        """Halve each piece that is not allowed, again and again, down to single characters if need be."""
        result = []
        for piece in pieces:
            if piece in allowed or piece not in self._halves:
                result.append(piece)
            else:
                result += self._undo_merges(self._halves[piece], allowed)
        return result


def _with_start_mark(word: str) -> str:
    return word[1:] if word.startswith(ATTACHED) else WORD_START + word


def _mark_word_starts(words: Sequence[str]) -> str:
    return " ".join(map(_with_start_mark, words))


def subwords_to_words(pieces: Iterable[str]) -> list[str]:
    """Join subwords into words: `▁ab c ▁d` gives `abc d`."""
    return "".join(pieces).replace(WORD_START, " ").split()
