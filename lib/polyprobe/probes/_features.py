"""An encoder's output as arrays. Large ones are mapped from a temporary file, so memory does not bound a task."""

import math
import tempfile
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from polyprobe._errors import InputError
from polyprobe.encoders._protocol import Encoder

_IN_MEMORY = 2**26  # values; 256 MB
_KEPT: WeakKeyDictionary[Encoder, dict[Any, Any]] = WeakKeyDictionary()
Result = TypeVar("Result")
Extractor = Callable[[Encoder, Sequence[Sequence[str]], Sequence[int]], Result]


def remembering(encoder: Encoder) -> Encoder:
    """Keep the features that were last asked of an encoder that nobody will change."""
    _KEPT[encoder] = {}
    return encoder


def _remembered(count: int) -> Callable[[Extractor[Result]], Extractor[Result]]:
    def wrap(extract: Extractor[Result]) -> Extractor[Result]:
        @wraps(extract)
        def wrapped(encoder: Encoder, sentences: Sequence[Sequence[str]], layers: Sequence[int]) -> Result:
            if not any(encoder is known for known in _KEPT):
                return extract(encoder, sentences, layers)
            kept, key = _KEPT[encoder], (extract, tuple(map(tuple, sentences)), tuple(layers))
            if key not in kept:
                for old in list(kept)[: max(0, len(kept) - count + 1)]:
                    del kept[old]
                kept[key] = extract(encoder, sentences, layers)
            return kept[key]

        return wrapped

    return wrap


def _scratch(*shape: int) -> np.ndarray:
    if math.prod(shape) <= _IN_MEMORY:
        return np.empty(shape, np.float32)
    with tempfile.TemporaryFile() as file:  # the mapping outlives the handle
        return np.memmap(file, np.float32, "w+", shape=shape)


def _check(values: np.ndarray, number: int) -> None:
    if not np.isfinite(values).all():
        raise InputError(f"The vector of sentence {number} holds NaN or infinity. Check the encoder.")


@_remembered(1)
def sentence_vectors(encoder: Encoder, sentences: Sequence[Sequence[str]], layers: Sequence[int]) -> np.ndarray:
    """[layer, sentence, dim]. A repeated sentence is encoded once, and word states are let go as they come."""
    rows: dict[tuple[str, ...], list[int]] = {}
    for row, words in enumerate(sentences):
        rows.setdefault(tuple(words), []).append(row)
    features = np.empty(0, np.float32)
    for places, encoded in zip(rows.values(), encoder.stream(map(list, rows), layers), strict=True):
        if not places[0]:
            features = _scratch(len(layers), len(sentences), encoded.vectors.shape[1])
        _check(encoded.vectors, places[0] + 1)
        features[:, places] = encoded.vectors[:, None]
    return features


@_remembered(3)  # train, dev and test
def word_states(encoder: Encoder, sentences: Sequence[Sequence[str]], layers: Sequence[int]) -> list[np.ndarray]:
    """[layer, word, dim] for each sentence, as views of one array in which a layer's words lie together."""
    whole, end, states = np.empty(0, np.float32), 0, []
    for number, (words, encoded) in enumerate(zip(sentences, encoder.stream(sentences, layers), strict=True), 1):
        if not end:
            whole = np.asarray(_scratch(len(layers), sum(map(len, sentences)), encoded.states.shape[2]))
        if encoded.states.shape[1] != len(words):
            raise InputError(
                f"The encoder gave {encoded.states.shape[1]} states for {len(words)} words. Merge subwords."
            )
        _check(encoded.states, number)
        states.append(whole[:, end : (end := end + len(words))])
        states[-1][:] = encoded.states
    return states
