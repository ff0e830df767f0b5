"""What a probe may ask of a model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from polyprobe._errors import InputError

SPECIAL = -1  # the word id of a token such as [CLS], which the model adds


@dataclass(frozen=True)
class Encoded:
    """One sentence. Layer 0 is the embeddings, and blocks count from 1."""

    layers: tuple[int, ...]
    states: np.ndarray  # [layer, word, dim]: by default the mean of each word's subwords
    vectors: np.ndarray  # [layer, dim]: the sentence, pooled as the encoder's `pooling` says
    tokens: list[str]  # the subwords, which label the attention's columns
    word_ids: list[int]  # each subword's word, from 0; -1 for a token that the model adds, such as [CLS]
    attention: np.ndarray | None = None  # [layer, head, row, column], for `attention_layers`
    rows: list[str] | None = None  # the labels of the attention's rows

    @property
    def attention_layers(self) -> tuple[int, ...]:
        """The embeddings have no attention."""
        return tuple(layer for layer in self.layers if layer)


class Tokens(NamedTuple):
    """The labels of one axis of attention."""

    tokens: list[str]
    word_ids: list[int]  # as in `Encoded`
    words: list[str]


@dataclass(frozen=True)
class Attended:
    """Attention from one sequence to another: a translation to its source, or a hypothesis to its premise."""

    layers: tuple[int, ...]
    attention: np.ndarray  # [layer, head, row, column]
    rows: Tokens
    columns: Tokens
    outcome: str  # the translation, or the predicted label


class Encoder(Protocol):
    """Sentences come already split into words. Results are in input order and do not depend on the batch."""

    layers: tuple[int, ...]
    pooling: str

    def stream(
        self, sentences: Iterable[Sequence[str]], layers: Sequence[int] | None = None, attention: bool = False
    ) -> Iterator[Encoded]:
        """As `encode`, but holding only a few hundred sentences at a time."""

    def encode(
        self, sentences: Iterable[Sequence[str]], layers: Sequence[int] | None = None, attention: bool = False
    ) -> list[Encoded]:
        """The given layers in the given order; all of them by default."""
        return list(self.stream(sentences, layers, attention))


def chosen_layers(encoder: Encoder, layers: Sequence[int] | None) -> tuple[int, ...]:
    chosen = tuple(encoder.layers if layers is None else layers)
    if not chosen or not set(chosen) <= set(encoder.layers):
        raise InputError(f"Cannot give layers {list(chosen)}. Choose from this encoder's: {list(encoder.layers)}.")
    return chosen


def checked_words(number: int, words: Sequence[str]) -> list[str]:
    if isinstance(words, str):
        raise InputError(f"Sentence {number} is a string. Give each sentence as a list of words: [['Dogs', 'bark']].")
    if not len(words) or not all(isinstance(word, str) and word.strip() for word in words):
        raise InputError(f"Sentence {number} is empty or has an empty word. Remove it.")
    return list(words)
