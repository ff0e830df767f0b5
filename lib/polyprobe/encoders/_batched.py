"""What the encoders of torch models share: batches by length, and pooling subwords into words and sentences."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from polyprobe._errors import InputError, NotAvailable, suggest
from polyprobe.encoders._protocol import SPECIAL, Attended, Encoded, Encoder, checked_words, chosen_layers
from polyprobe.nmt._vocabulary import by_tokens
from polyprobe.training._device import autocast

_WINDOW, _ATTENTION_WINDOW = 512, 64  # sentences sorted by length together
_BATCH_TOKENS = 2048
_SUBWORDS = ("mean", "first", "last")


class Pieces(NamedTuple):
    """A sentence as the model gets it. Every word has at least one piece."""

    tokens: list[str]
    ids: list[int]
    word_ids: list[int]


class Output(NamedTuple):
    """A batch, padded on the right."""

    states: Tensor  # [batch, layer, n, dim]
    attention: Tensor | None = None  # [batch, layer, head, row, n]
    vectors: Tensor | None = None  # [batch, layer, dim], from a model that pools for itself


def word_ids(sizes: Sequence[int], before: int = 0, after: int = 0) -> list[int]:
    """From the number of pieces in each word, and of special tokens around them."""
    return [SPECIAL] * before + np.repeat(np.arange(len(sizes)), sizes).tolist() + [SPECIAL] * after


class Batched(Encoder):
    _poolings: tuple[str, ...] = ("mean", "max", "last")
    _limit: int | None = None  # tokens in a sentence
    _rows: list[str] | None = None  # where the attention's rows are not the tokens
    _languages: Sequence[str] = ()  # that `_decoder_attention` takes
    _precision = "float32"  # of states; attention stays in float32, since rounding would make ties

    def __init__(self, name: str, layers: Iterable[int], pooling: str, subwords: str) -> None:
        self._name, self.layers, self.pooling, self.subwords = name, tuple(layers), pooling, subwords
        if pooling not in self._poolings:
            raise InputError(f"This encoder has no pooling '{pooling}'. {suggest(pooling, self._poolings)}")
        if subwords not in _SUBWORDS:
            raise InputError(f"Subwords cannot be merged by '{subwords}'. {suggest(subwords, _SUBWORDS)}")

    def __repr__(self) -> str:
        layers = f"layers {self.layers[0]} to {self.layers[-1]}" if self.layers[1:] else f"layer {self.layers[0]}"
        return f"Encoder({self._name}; {layers}; pooling: {self.pooling}; subwords: {self.subwords})"

    def _segment(self, words: list[str]) -> Pieces:
        raise NotImplementedError

    def _forward(self, batch: list[Pieces], layers: tuple[int, ...], attention: bool) -> Output:
        raise NotImplementedError

    def _untrained(self) -> "Batched":
        """The same architecture and subwords, with the weights that training would start from."""
        raise NotImplementedError

    def _embeddings(self) -> Tensor:
        """[vocabulary, dim]."""
        raise NotImplementedError

    def _bags(self, sentences: Iterable[Sequence[str]]) -> np.ndarray:
        """[sentence, dim]: the mean of its subwords' embeddings, which knows nothing of their order."""
        table = self._embeddings().detach().float().cpu().numpy()
        segmented = (self._pieces(number, words) for number, words in enumerate(sentences, 1))
        bags = np.stack([table[np.array(p.ids)[np.array(p.word_ids) != SPECIAL]].mean(0) for p in segmented])
        return bags / table.std()  # as large as states are, since the classifier does not scale its input

    def _decoder_attention(self, words: list[str], language: str | None) -> Attended:
        raise NotAvailable("the decoder view needs a polyprobe or Hugging Face translation model")

    def _pair_attention(self, premise: str, hypothesis: str) -> tuple[Attended, list[int | None]]:
        """Attention over the whole pair, and each token's sentence: 0, 1 or None."""
        raise NotAvailable("the pair view needs a Hugging Face model that marks two sentences, such as BERT")

    def _pieces(self, number: int, words: Sequence[str]) -> Pieces:
        pieces = self._segment([unicodedata.normalize("NFC", word) for word in checked_words(number, words)])
        self._check_length(f"Sentence {number} ({' '.join(words[:6])!r}...)", len(pieces.ids))
        return pieces

    def _check_length(self, what: str, length: int) -> None:
        if self._limit and length > self._limit:
            raise InputError(f"{what} has {length} tokens, but {self._name} takes {self._limit}. Split or remove it.")

    def stream(
        self, sentences: Iterable[Sequence[str]], layers: Sequence[int] | None = None, attention: bool = False
    ) -> Iterator[Encoded]:
        chosen = chosen_layers(self, layers)
        segmented = (self._pieces(number, words) for number, words in enumerate(sentences, 1))
        while window := list(islice(segmented, _ATTENTION_WINDOW if attention else _WINDOW)):
            lengths = [len(pieces.ids) for pieces in window]
            results: dict[int, Encoded] = {}
            for batch in by_tokens(sorted(range(len(window)), key=lengths.__getitem__), lengths, _BATCH_TOKENS):
                results |= zip(batch, self._encode([window[index] for index in batch], chosen, attention), strict=True)
            yield from (results.pop(index) for index in range(len(window)))

    def _encode(self, batch: list[Pieces], layers: tuple[int, ...], attention: bool) -> Iterator[Encoded]:
        exact = attention or self._precision == "float32"
        with torch.no_grad(), nullcontext() if exact else autocast(self._precision, self._embeddings().device):
            output = self._forward(batch, layers, attention)
        states = output.states.float().cpu().numpy()
        weights, vectors = (None if part is None else part.float().cpu().numpy() for part in output[1:])
        for index, pieces in enumerate(batch):
            count, rows, owners = len(pieces.ids), self._rows or pieces.tokens, np.array(pieces.word_ids)
            start = int(np.argmax(owners != SPECIAL))
            sizes = np.bincount(owners[owners != SPECIAL])
            inside = states[index, :, start : start + sizes.sum()]
            yield Encoded(
                layers,
                self._merge(inside, sizes),
                (self._pool(inside, states[index]) if vectors is None else vectors[index]).copy(),
                pieces.tokens,
                pieces.word_ids,
                None if weights is None else weights[index, :, :, : len(rows), :count].copy(),
                rows if attention else None,
            )

    def _merge(self, inside: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """[layer, subword, dim] to [layer, word, dim]."""
        ends = np.cumsum(sizes)
        if self.subwords == "last":
            return inside[:, ends - 1]
        merged = inside[:, ends - sizes]
        if self.subwords == "mean":
            for word in np.flatnonzero(sizes > 1):
                merged[:, word] = inside[:, ends[word] - sizes[word] : ends[word]].mean(1)
        return merged

    def _pool(self, inside: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """[layer, subword, dim] to [layer, dim]. Only `cls` reads a special token."""
        if self.pooling in ("mean", "max"):
            return inside.mean(1) if self.pooling == "mean" else inside.max(1)
        return whole[:, 0] if self.pooling == "cls" else inside[:, -1]


def picked(blocks: Sequence[Tensor], layers: Sequence[int]) -> Tensor:
    """Each block's attention [batch, head, row, n] to [batch, layer, head, row, n], for the layers that are blocks."""
    chosen = [blocks[layer - 1] for layer in layers if layer]
    return torch.stack(chosen, 1) if chosen else blocks[0][:, None][:, :0]
