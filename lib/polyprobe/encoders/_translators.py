"""The encoders of our own translation models."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from polyprobe._errors import InputError, suggest
from polyprobe._files import PathLike
from polyprobe.config._sections import SOURCE
from polyprobe.encoders._protocol import Encoded, Encoder, checked_words, chosen_layers
from polyprobe.nmt._bridge import AttentionBridge
from polyprobe.nmt._transformer import Transformer
from polyprobe.nmt._translator import Translator
from polyprobe.nmt._vocabulary import PAD, by_tokens, pad

_WINDOW = 512  # sentences sorted by length together
_BATCH_TOKENS = 2048


def load(name_or_path: PathLike, *, pooling: str = "mean", device: str = "auto") -> Encoder:
    """The encoder of a translation model that polyprobe saved.

    A Transformer's sentence vector is the `mean` or `max` over subwords. An Attention Bridge's is the `mean` of
    the rows of M, or all of them (`flatten`). The bridge has one layer, its top one, and its attention is one
    "head" whose rows are the k bridge heads.
    """
    return TranslatorEncoder(Translator.load(name_or_path, device), pooling)


class TranslatorEncoder(Encoder):
    def __init__(self, translator: Translator, pooling: str = "mean") -> None:
        self._translator, self.pooling = translator, pooling
        self._is_bridge = isinstance(translator._model, AttentionBridge)
        depth = translator._shape.encoder_layers
        self.layers = (depth,) if self._is_bridge else tuple(range(depth + 1))
        if pooling not in (poolings := ("mean", "flatten" if self._is_bridge else "max")):
            raise InputError(f"This encoder has no pooling '{pooling}'. {suggest(pooling, poolings)}")

    def stream(
        self, sentences: Iterable[Sequence[str]], layers: Sequence[int] | None = None, attention: bool = False
    ) -> Iterator[Encoded]:
        chosen = chosen_layers(self, layers)
        segmented = (self._segment(checked_words(number, words)) for number, words in enumerate(sentences, 1))
        while window := list(islice(segmented, _WINDOW)):
            lengths = [sum(map(len, words)) for words in window]
            results: dict[int, Encoded] = {}
            for batch in by_tokens(sorted(range(len(window)), key=lengths.__getitem__), lengths, _BATCH_TOKENS):
                results |= zip(batch, self._encode([window[index] for index in batch], chosen, attention), strict=True)
            yield from (results[index] for index in range(len(window)))

    def _segment(self, words: list[str]) -> list[list[str]]:
        return self._translator._text.segment([unicodedata.normalize("NFC", word) for word in words], SOURCE)

    def _encode(self, batch: list[list[list[str]]], layers: tuple[int, ...], attention: bool) -> Iterator[Encoded]:
        tokens = [[piece for word in words for piece in word] for words in batch]
        source = pad([self._translator._source.ids(pieces) for pieces in tokens]).to(self._translator._device)
        states, vectors, weights = (part.cpu().numpy() for part in self._forward(source, layers, attention))
        for index, (words, pieces) in enumerate(zip(batch, tokens, strict=True)):
            sizes, count = np.array([len(word) for word in words]), len(pieces)
            sums = np.add.reduceat(states[index, :, :count], np.cumsum(sizes) - sizes, axis=1)
            rows = [f"head {head + 1}" for head in range(weights.shape[3])] if self._is_bridge else pieces
            yield Encoded(
                layers,
                sums / sizes[:, None].astype(np.float32),
                vectors[index].copy(),
                pieces,
                np.repeat(np.arange(len(words)), sizes).tolist(),
                weights[index, :, :, : len(rows), :count].copy() if attention else None,
                rows if attention else None,
            )

    @torch.no_grad()
    def _forward(self, source: Tensor, layers: tuple[int, ...], attention: bool) -> tuple[Tensor, Tensor, Tensor]:
        """States [batch, layer, n, dim], vectors [batch, layer, dim] and attention [batch, layer, head, row, n]."""
        model = self._translator._model
        if isinstance(model, AttentionBridge):
            top, heads, matrix = model.encode(source)
            vectors = matrix.mean(1) if self.pooling == "mean" else matrix.flatten(1)
            return top[:, None], vectors[:, None], heads[:, None, None]
        assert isinstance(model, Transformer)
        blocks: list[Tensor] = []
        encoded = model.encode(source, blocks if attention else None)
        states, real = torch.stack([encoded[layer] for layer in layers], 1), (source != PAD)[:, None, :, None]
        if self.pooling == "mean":
            vectors = (states * real).sum(2) / real.sum(2)
        else:
            vectors = states.masked_fill(~real, -torch.inf).amax(2)
        weights = torch.stack(blocks, 1)[:, [layer - 1 for layer in layers if layer]] if attention else torch.empty(0)
        return states, vectors, weights
