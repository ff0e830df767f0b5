"""Run an encoder over many sentences, and collect its output in the arrays that probes are fitted to.

`sentence_vectors` gives a vector per sentence, and `word_states` a vector per word. Both are built for large inputs:

- An array that is too large for memory is mapped from a temporary file.
- Sentences are encoded in blocks. Inside a job of a study, each block is saved as a checkpoint, so an interrupted job
  goes on from there.
- For an encoder that was passed to `cache_features`, the latest results are reused.
"""

import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, wraps
from itertools import accumulate, islice, pairwise
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from polyprobe.encoders.batched import weights_version
from polyprobe.encoders.protocol import Encoded, Encoder
from polyprobe.errors import InputError
from polyprobe.runs.checkpoints import Part, compute_or_resume
from polyprobe.text.written import reading_key, with_words_apart

_IN_MEMORY = 2**26  # the most values that an array holds in memory: 256 MB of float32
# Sentences in a block. It is a multiple of the number that an encoder sorts into batches at a time (see
# `encoders.batched`), so that a resumed job forms the same batches as an unbroken one.
_BLOCK_SIZE = 512

Result = TypeVar("Result")
Extractor = Callable[[Encoder, Sequence[Sequence[str]], Sequence[int]], Result]

# For each encoder whose features are cached, its latest results from the oldest to the newest.
_CACHES: WeakKeyDictionary[Encoder, dict[Any, Any]] = WeakKeyDictionary()


def cache_features(encoder: Encoder) -> Encoder:
    """Reuse the latest features of `encoder` from now on, for as long as its weights stay the same, and return it."""
    _CACHES[encoder] = {}
    return encoder


def _cache_latest(size: int) -> Callable[[Extractor[Result]], Extractor[Result]]:
    """A decorator that caches an extractor's results. A new result leaves at most `size` in the encoder's cache."""

    def decorate(extract: Extractor[Result]) -> Extractor[Result]:
        @wraps(extract)
        def extract_or_reuse(encoder: Encoder, sentences: Sequence[Sequence[str]], layers: Sequence[int]) -> Result:
            # `encoder in _CACHES` would fail for a user's encoder that is not hashable.
            if not any(encoder is cached_encoder for cached_encoder in _CACHES):
                return extract(encoder, sentences, layers)
            version = weights_version(encoder)
            if version is None:
                return extract(encoder, sentences, layers)
            cache = _CACHES[encoder]
            key = (extract, version, tuple(map(reading_key, sentences)), tuple(layers))
            if key not in cache:
                while len(cache) >= size:  # free the memory before more is taken
                    oldest_key = next(iter(cache))
                    del cache[oldest_key]
                cache[key] = extract(encoder, sentences, layers)
            return cache[key]

        return extract_or_reuse

    return decorate


@_cache_latest(size=1)
def sentence_vectors(encoder: Encoder, sentences: Sequence[Sequence[str]], layers: Sequence[int]) -> np.ndarray:
    """The vectors [layer, sentence, dim]. A repeated sentence is encoded once, and no word states are held."""
    rows_by_sentence: dict[tuple[str, ...], list[int]] = {}
    for row, words in enumerate(sentences):
        rows_by_sentence.setdefault(tuple(words), []).append(row)
    distinct_sentences = [list(words) for words in rows_by_sentence]
    rows_of_distinct = list(rows_by_sentence.values())

    vectors = np.empty(0, np.float32)
    start = 0
    for block, _ in _BlockReader(encoder, distinct_sentences, layers, by_word=False):
        _, sentence_count, dim = block.shape
        if start == 0:  # the first block tells us `dim`
            vectors = _allocate(len(layers), len(sentences), dim)
        for place in range(sentence_count):
            vectors[:, rows_of_distinct[start + place]] = block[:, place, None]
        start += sentence_count
    return vectors


class WordStates(list[np.ndarray]):
    """Each sentence's states [layer, word, dim]. `set_apart` counts the words that would have shared a subword."""

    def __init__(self, states: Iterable[np.ndarray], set_apart: int) -> None:
        super().__init__(states)
        self.set_apart = set_apart


@_cache_latest(size=3)  # train, dev and test
def word_states(encoder: Encoder, sentences: Sequence[Sequence[str]], layers: Sequence[int]) -> WordStates:
    """Each sentence's states, with subwords of its own for each word.

    They are views of one array [layer, all words, dim], so that a probe on one layer reads one stretch of memory.
    """
    boundaries = [0, *accumulate(map(len, sentences))]
    total_words = boundaries[-1]
    states = np.empty(0, np.float32)
    start = 0
    set_apart = 0
    for block, set_apart_in_block in _BlockReader(
        encoder, list(map(with_words_apart, sentences)), layers, by_word=True
    ):
        _, word_count, dim = block.shape
        if start == 0:  # the first block tells us `dim`
            states = _allocate(len(layers), total_words, dim)
        states[:, start : start + word_count] = block
        start += word_count
        set_apart += set_apart_in_block
    return WordStates((states[:, first:end] for first, end in pairwise(boundaries)), set_apart)


def _allocate(*shape: int) -> np.ndarray:
    """An unfilled float32 array: in memory if it is small, and otherwise mapped from a temporary file."""
    value_count = math.prod(shape)
    if value_count <= _IN_MEMORY:
        return np.empty(shape, np.float32)
    with tempfile.TemporaryFile() as file:  # the mapping stays valid after the file is closed
        if not hasattr(os, "posix_fallocate"):
            return np.asarray(np.memmap(file, np.float32, mode="w+", shape=shape))
        # With the space reserved, a full disk raises an error here, and does not kill the process as it writes.
        os.posix_fallocate(file.fileno(), 0, value_count * np.dtype(np.float32).itemsize)
        return np.asarray(np.memmap(file, np.float32, mode="r+", shape=shape))


class _BlockReader:
    """Yields an encoder's output for one block of sentences at a time: [layer, row, dim], and the words set apart.

    A row is a word if `by_word` is set, and a sentence otherwise. A block that has a checkpoint is not encoded again.
    """

    def __init__(self, encoder: Encoder, sentences: Sequence[list[str]], layers: Sequence[int], by_word: bool) -> None:
        self._encoder = encoder
        self._sentences = sentences
        self._layers = layers
        self._by_word = by_word
        # One stream serves consecutive blocks. A new one is opened only after a block was read from its checkpoint.
        self._stream: Iterator[Encoded] = iter(())
        self._stream_position: int | None = None  # the sentence that the stream gives next

    def __iter__(self) -> Iterator[tuple[np.ndarray, int]]:
        for start in range(0, len(self._sentences), _BLOCK_SIZE):
            block = self._sentences[start : start + _BLOCK_SIZE]
            checkpoint_name = (block, list(self._layers), self._by_word)
            part = compute_or_resume(checkpoint_name, partial(self._encode_block, block, start))
            yield part["rows"], part.get("set_apart", 0)  # Older checkpoints are of models that set no word apart.

    def _encode_block(self, block: Sequence[list[str]], start: int) -> Part:
        if self._stream_position != start:
            self._stream = iter(self._encoder.stream(self._sentences[start:], self._layers))
        self._stream_position = start + _BLOCK_SIZE
        outputs = islice(self._stream, _BLOCK_SIZE)
        rows = []
        set_apart = 0
        for words, encoded in zip(block, outputs, strict=True):
            rows.append(self._checked_rows(words, encoded))
            set_apart += len(encoded.set_apart)
        return {"rows": np.concatenate(rows, axis=1, dtype=np.float32), "set_apart": set_apart}

    def _checked_rows(self, words: Sequence[str], encoded: Encoded) -> np.ndarray:
        """One sentence's word states [layer, word, dim], or its vectors as [layer, 1, dim]."""
        if self._by_word:
            return checked_states(words, encoded)
        return _checked_finite(words, encoded.vectors[:, None])


def checked_states(words: Sequence[str], encoded: Encoded) -> np.ndarray:
    """A sentence's states [layer, word, dim], if the encoder gave a finite one for each word."""
    state_count = encoded.states.shape[1]
    if state_count != len(words):
        raise InputError(f"The encoder gave {state_count} states for {len(words)} words. Merge subwords.")
    return _checked_finite(words, encoded.states)


def _checked_finite(words: Sequence[str], rows: np.ndarray) -> np.ndarray:
    if not np.isfinite(rows).all():
        text = " ".join(words)
        raise InputError(f"The vector of sentence {text!r:.80} holds NaN or infinity. Check the encoder.")
    return rows
