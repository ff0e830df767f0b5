"""Word states that a model computes once, and that many probes then read from temporary files.

The states of a large treebank do not fit in memory: 200,000 words in 13 layers of width 768 take 8 GB. So each layer
has a file of its own, with a row for each word, and a probe reads only the layer that it is fitted to.

`read_once` keeps the latest states of each model. A second task on the same sentences then costs no forward pass.
"""

import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from polyprobe.encoders.batched import BatchedEncoder, normed_layer, weights_version
from polyprobe.encoders.loading import untrained_on
from polyprobe.encoders.protocol import Encoded, Encoder, Layers, chosen_layers
from polyprobe.probes.features import checked_states
from polyprobe.probes.saved_probes import describe_encoder
from polyprobe.text.written import reading_key, with_words_apart

_MAX_IDLE_BYTES = 2**32  # A model's states are dropped when new ones are added, if this much of them is not asked for.
_BYTES_PER_VALUE = 4
_SET_APART = "set apart"  # in a saved file, the name of the array that marks those words
_FINAL_NORM = "final norm"

# For each model, its own states under None, and those of its untrained twin under the twin's seed.
_LATEST: weakref.WeakKeyDictionary[Encoder, dict[int | None, "StoredStates"]] = weakref.WeakKeyDictionary()


class StoredStates(Encoder):
    """The word states of some sentences. It serves as an encoder for those sentences, and holds no model.

    Attributes:
        description: The `describe_encoder` of the model that the states come from.
        has_final_norm: Whether the top one of these layers has passed that model's final norm.
        version: That model's `weights_version` when it was read.
    """

    pooling = "mean"

    def __init__(self, layers: Sequence[int], description: Mapping[str, Any], has_final_norm: bool) -> None:
        self.layers = tuple(layers)
        self.has_final_norm = has_final_norm
        self.version: object = None
        self.description = dict(description)
        self._files = {layer: tempfile.TemporaryFile() for layer in layers}  # noqa: SIM115
        weakref.finalize(self, _close, list(self._files.values()))
        self._first_rows: dict[object, int] = {}  # the row of each sentence's first word, by its `reading_key`
        self._is_set_apart: list[bool] = []  # [row]
        self._row_count = 0
        self._width = 0

    def add(self, words: Sequence[str], states: np.ndarray, set_apart: Sequence[int]) -> None:
        """Store one sentence's states [layer, word, width], and which of its words were set apart."""
        self._width = states.shape[2]
        for file, layer_states in zip(self._files.values(), states, strict=True):
            file.seek(self._row_count * self._width * _BYTES_PER_VALUE)
            file.write(np.ascontiguousarray(layer_states, np.float32).data)
        self._first_rows[reading_key(words)] = self._row_count
        self._is_set_apart += [word in set_apart for word in range(len(words))]
        self._row_count += len(words)

    def missing(self, sentences: Iterable[Sequence[str]]) -> list[Sequence[str]]:
        """Those of the sentences that are not stored, each once."""
        by_key = {reading_key(words): words for words in sentences}
        return [words for key, words in by_key.items() if key not in self._first_rows]

    def idle_bytes(self, wanted: Iterable[Sequence[str]]) -> int:
        """The size of the states of all other sentences than the `wanted` ones."""
        lengths = {reading_key(words): len(words) for words in wanted}
        wanted_rows = sum(length for key, length in lengths.items() if key in self._first_rows)
        return (self._row_count - wanted_rows) * len(self.layers) * self._width * _BYTES_PER_VALUE

    def first_rows(self, sentences: Iterable[Sequence[str]]) -> np.ndarray:
        """[sentence]: the row of each one's first word. Its other words follow."""
        return np.array([self._first_rows[reading_key(words)] for words in sentences])

    def read(self, layer: int, rows: np.ndarray) -> np.ndarray:
        """The states [row, width] of these rows in one layer."""
        start = rows.min()
        stretch = np.empty((rows.max() + 1 - start, self._width), np.float32)
        file = self._files[layer]
        file.seek(start * self._width * _BYTES_PER_VALUE)
        file.readinto(stretch.data)
        return stretch[rows - start]

    def is_set_apart(self, rows: np.ndarray) -> np.ndarray:
        """[row]: whether the word would have shared a subword in the text as written."""
        return np.array([self._is_set_apart[row] for row in rows], bool)

    def save(self, path: Path, sentences: Sequence[Sequence[str]]) -> None:
        """Write the states of these sentences as safetensors, with each layer's [word, width] under its number."""
        rows = np.concatenate([self._rows_of(words) for words in sentences])
        arrays = {str(layer): self.read(layer, rows) for layer in self.layers}
        arrays[_SET_APART] = self.is_set_apart(rows)
        arrays[_FINAL_NORM] = np.array([self.has_final_norm])
        save_file(arrays, path, metadata=self.description)

    @classmethod
    def load(cls, path: Path, sentences: Sequence[Sequence[str]]) -> "StoredStates":
        """Read what `save` wrote for the same sentences."""
        with safe_open(path, "np") as file:
            names = file.keys()
            layers = sorted(int(name) for name in names if name.isdecimal())
            stored = cls(layers, file.metadata(), file.get_tensor(_FINAL_NORM).item())
            is_set_apart = file.get_tensor(_SET_APART)
            start = 0
            for words in sentences:
                end = start + len(words)
                states = np.stack([file.get_slice(str(layer))[start:end] for layer in layers])
                stored.add(words, states, np.flatnonzero(is_set_apart[start:end]).tolist())
                start = end
        return stored

    def stream(
        self, sentences: Iterable[Sequence[str]], layers: Layers = None, attention: bool = False
    ) -> Iterator[Encoded]:
        layers = chosen_layers(self, layers)
        for words in sentences:
            rows = self._rows_of(words)
            states = np.stack([self.read(layer, rows) for layer in layers])
            word_ids = list(range(len(words)))
            set_apart = tuple(np.flatnonzero(self.is_set_apart(rows)).tolist())
            yield Encoded(layers, states, states.mean(axis=1), list(words), word_ids, set_apart=set_apart)

    def _rows_of(self, words: Sequence[str]) -> np.ndarray:
        return self._first_rows[reading_key(words)] + np.arange(len(words))


def _close(files: list[IO[bytes]]) -> None:
    for file in files:
        file.close()


def read_once(
    encoder: Encoder, sentences: Sequence[Sequence[str]], layers: Sequence[int], untrained_seed: int | None = None
) -> StoredStates:
    """The states of the sentences in at least these layers. With a seed, they are those of the untrained twin.

    Each word has subwords of its own. Only the sentences that the model has not read yet are encoded. An encoder that
    may have changed since, as a user's own may, reads all sentences again.
    """
    if isinstance(encoder, StoredStates):
        return encoder
    version = weights_version(encoder)
    latest = {} if version is None else _LATEST.setdefault(encoder, {})
    description = describe_encoder(encoder)
    stored = latest.get(untrained_seed)
    if stored is None or stored.version != version or not _can_extend(stored, description, sentences, layers):
        stored = StoredStates(layers, description, has_final_norm=normed_layer(encoder) in layers)
        stored.version = version
        latest[untrained_seed] = stored

    new_sentences = [with_words_apart(words) for words in stored.missing(sentences)]
    if untrained_seed is None:
        _read_into(stored, encoder, new_sentences)
    elif new_sentences:
        assert isinstance(encoder, BatchedEncoder)
        with encoder.making_room() as device:
            _read_into(stored, untrained_on(device, encoder, untrained_seed), new_sentences)
    return stored


def _read_into(stored: StoredStates, encoder: Encoder, sentences: Sequence[Sequence[str]]) -> None:
    for words, encoded in zip(sentences, encoder.stream(sentences, stored.layers), strict=True):
        stored.add(words, checked_states(words, encoded), encoded.set_apart)


def _can_extend(
    stored: StoredStates, description: Mapping[str, Any], sentences: Sequence[Sequence[str]], layers: Sequence[int]
) -> bool:
    if stored.description != description or not set(layers) <= set(stored.layers):
        return False
    return not stored.missing(sentences) or stored.idle_bytes(sentences) < _MAX_IDLE_BYTES
