"""A model's states, computed once and then read by any number of probes.

The states of a large treebank do not fit in memory: 200,000 words in 13 layers of width 768 take 8 GB. So each layer
has a temporary file, with a row for each vector, and a probe reads only the layer that it is fitted to.
"""

import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from polyprobe.encoders.arrays import as_array
from polyprobe.encoders.batched import BatchedEncoder, normed_layer
from polyprobe.encoders.loading import untrained_on
from polyprobe.encoders.protocol import Encoded, Encoder, Layers, Words, checked_words, chosen_layers, pick_layers
from polyprobe.errors import InputError
from polyprobe.probes.saved_probes import Record, describe_encoder
from polyprobe.probes.task import SENTENCE, TREE, Task
from polyprobe.text.written import reading_key, with_words_apart
from polyprobe.training.workspace import Checkpoints, Part

# Sentences in one checkpoint. It is a multiple of the number that an encoder sorts into batches at a time, so that a
# resumed job forms the same batches as an unbroken one.
_BLOCK_SIZE = 512
_SET_APART = "set apart"  # in a saved file, the name of the array that marks those words
_FINAL_NORM = "final norm"


class Features(NamedTuple):
    """The vectors of a task's examples: one for a sentence or a word, and for a tree one for each of its words."""

    at: Callable[[int], np.ndarray]  # from a layer to a new array [vector, width]
    is_set_apart: np.ndarray  # [vector]: whether the word would have shared a subword in the text as written


class States:
    """A model with the states of all the sentences that it has read. Any probe takes it in place of the model.

    A second task on the same sentences then costs no forward pass. The states wait in the temporary folder until this
    object is released. They are those of the model as it was when it read them, so make a new one after you change it.

    Args:
        encoder: The model to probe.
        layers: The layers to keep. By default, all of them.

    Examples:
        >>> from polyprobe import data, probes, studies
        >>> states = probes.States(studies.your_model(studies.load("quick")).encoder, layers=[1, 2])
        >>> sentences = data.examples()
        >>> tagger = probes.word_probe(states, data.word_task("upos", sentences[:8], sentences[8:]))
        >>> probes.tree_probe(states, sentences[:8], sentences[8:], max_epochs=1).layers  # reads nothing again
        (1, 2)
    """

    def __init__(self, encoder: Encoder, layers: Layers = None) -> None:
        self._encoder = encoder
        self._start(chosen_layers(encoder, layers), normed_layer(encoder))

    def _start(self, layers: Sequence[int], layer_after_final_norm: int | None) -> None:
        self.layers = tuple(layers)
        self.normed_layer = layer_after_final_norm
        self.checkpoints = Checkpoints()  # where a job saves each block of sentences that has been read
        self._words = _VectorFiles(self.layers)
        self._sentences = _VectorFiles(self.layers)
        self._untrained_copies: dict[int, States] = {}

    @cached_property
    def description(self) -> Record:
        return describe_encoder(self._encoder)

    @property
    def loaded_model(self) -> BatchedEncoder | None:
        """The model, if it comes from `encoders.load`. Only those have embeddings and an untrained copy."""
        return self._encoder if isinstance(self._encoder, BatchedEncoder) else None

    def untrained(self, seed: int) -> "States | None":
        """The states of the same model with random weights, if it can have those."""
        if self.loaded_model is None:
            return None
        if seed not in self._untrained_copies:
            self._untrained_copies[seed] = _UntrainedStates(self.loaded_model, self.layers, seed)
        return self._untrained_copies[seed]

    def features(self, task: Task) -> Features:
        """The vectors of these examples. The model reads those of their sentences that are new."""
        if task.kind == SENTENCE:
            return self.of_sentences(task.each_sentence())
        if task.kind == TREE:
            return self.of_all_words(task.each_sentence())
        places, sentence_of_row = np.unique(task.rows.place, return_inverse=True)
        first_rows, _ = self._read([task.sentences[place] for place in places], by_word=True)
        return self._words.features(first_rows[sentence_of_row] + task.rows["index"].to_numpy())

    def of_sentences(self, sentences: Sequence[Words]) -> Features:
        """A vector for each sentence. Its words are read as they were written."""
        first_rows, _ = self._read(sentences, by_word=False)
        return self._sentences.features(first_rows)

    def of_all_words(self, sentences: Sequence[Words]) -> Features:
        """The states of the sentences' words, one sentence after another."""
        first_rows, lengths = self._read(sentences, by_word=True)
        rows = [np.arange(first, first + length) for first, length in zip(first_rows, lengths, strict=True)]
        return self._words.features(np.concatenate(rows))

    def _read(self, sentences: Sequence[Words], by_word: bool) -> tuple[np.ndarray, list[int]]:
        """Encode the sentences that are new. Returns each one's first row in the files, and its number of words."""
        files = self._words if by_word else self._sentences
        word_lists = [checked_words(number, words) for number, words in enumerate(sentences, start=1)]
        keys = list(map(reading_key, word_lists))
        new = {key: words for key, words in zip(keys, word_lists, strict=True) if key not in files.first_rows}
        if new:
            with self._model_in_use() as encoder:
                self._encode(encoder, list(new.values()), by_word)
        return np.array([files.first_rows[key] for key in keys]), list(map(len, word_lists))

    @contextmanager
    def _model_in_use(self) -> Iterator[Encoder]:
        yield self._encoder

    def _encode(self, encoder: Encoder, sentences: list[list[str]], by_word: bool) -> None:
        """Add the sentences to the files, a block at a time. Each word gets subwords of its own."""
        files = self._words if by_word else self._sentences
        if by_word:
            sentences = list(map(with_words_apart, sentences))
        streams: dict[int, Iterator[Encoded]] = {}  # An open stream is filed under the sentence that it gives next.

        def encode_block(start: int) -> Part:
            stream = streams.pop(start, None) or iter(encoder.stream(sentences[start:], self.layers))
            streams[start + _BLOCK_SIZE] = stream
            return _collect(sentences[start : start + _BLOCK_SIZE], stream, by_word)

        for start in range(0, len(sentences), _BLOCK_SIZE):
            block = sentences[start : start + _BLOCK_SIZE]
            part = self.checkpoints.compute_or_resume((block, self.layers, by_word), partial(encode_block, start))
            files.add(block, part["vectors"], part["is_set_apart"], by_word)

    def save(self, path: Path, sentences: Sequence[Words]) -> None:
        """Write the states of these sentences' words as safetensors, with each layer's [word, width] by its number."""
        features = self.of_all_words(sentences)
        arrays = {str(layer): features.at(layer) for layer in self.layers}
        arrays[_SET_APART] = features.is_set_apart
        arrays[_FINAL_NORM] = np.array([self.normed_layer in self.layers])
        save_file(arrays, path, metadata=self.description)


class _UntrainedStates(States):
    """The untrained copy exists only while it reads, and then has the device to itself."""

    def __init__(self, trained: BatchedEncoder, layers: Sequence[int], seed: int) -> None:
        super().__init__(trained, layers)
        self._trained = trained
        self._seed = seed

    @contextmanager
    def _model_in_use(self) -> Iterator[Encoder]:
        with self._trained.making_room() as device:
            yield untrained_on(device, self._trained, self._seed)


class SavedStates(States):
    """What `States.save` wrote for the same sentences. With no model, it can give no others."""

    loaded_model = None

    def __init__(self, path: Path, sentences: Sequence[Words]) -> None:
        with safe_open(path, "np") as file:
            names = file.keys()
            layers = sorted(int(name) for name in names if name.isdecimal())
            self._start(layers, max(layers) if file.get_tensor(_FINAL_NORM).item() else None)
            self.description = file.metadata()
            word_lists = [checked_words(number, words) for number, words in enumerate(sentences, start=1)]
            by_layer = (file.get_tensor(str(layer)) for layer in layers)
            self._words.add(word_lists, by_layer, file.get_tensor(_SET_APART), by_word=True)


class GivenVectors(States):
    """Vectors made elsewhere, with one for each example of a task: [example, dim] or [layer, example, dim]."""

    loaded_model = None

    def __init__(self, vectors: Any, task: Task) -> None:
        array = as_array(vectors)
        if array.ndim not in (2, 3) or array.shape[-2] != len(task):
            raise InputError(
                f"The task has {len(task)} rows, but the vectors are {array.shape}. Give [example, dim]. If rows were "
                "dropped after the vectors were made, as complete_splits drops repeats, give vectors[task.index]."
            )
        self._array = array.reshape(-1, *array.shape[-2:])
        self._start(range(len(self._array)), None)
        self.description = {"pooling": "given"}

    def features(self, task: Task) -> Features:
        examples = task.rows.example.to_numpy()

        def at(layer: int) -> np.ndarray:
            vectors = self._array[layer][examples].astype(np.float32, copy=False)
            broken = examples[~np.isfinite(vectors).all(axis=1)]
            if len(broken):
                raise InputError(f"The vector of row {broken[0] + 1} holds NaN or infinity. Check what made it.")
            return vectors

        return Features(at, np.zeros(len(examples), bool))


def states_of(model: Encoder | States, layers: Layers) -> tuple[States, tuple[int, ...]]:
    """The states that a probe reads, and the numbers of the chosen layers."""
    if isinstance(model, States):
        return model, pick_layers(model.layers, layers)
    states = States(model, layers)
    return states, states.layers


def _collect(sentences: list[list[str]], outputs: Iterator[Encoded], by_word: bool) -> Part:
    """The `vectors` [layer, row, width] of the next outputs, and `is_set_apart` [row], by word or by sentence."""
    row_count = sum(map(len, sentences)) if by_word else len(sentences)
    is_set_apart = np.zeros(row_count, bool)
    start = 0
    for words in sentences:
        encoded = next(outputs, None)
        if encoded is None:
            raise InputError("The encoder's `stream` ended early. Have it yield once for each sentence.")
        rows = encoded.states if by_word else encoded.vectors[:, None]  # [layer, row, width]
        layer_count, count, width = rows.shape
        if by_word and count != len(words):
            raise InputError(f"The encoder gave {count} states for {len(words)} words. Merge subwords.")
        if not np.isfinite(rows).all():
            text = " ".join(words)
            raise InputError(f"The vector of sentence {text!r:.80} holds NaN or infinity. Check the encoder.")
        if start == 0:
            vectors = np.empty((layer_count, row_count, width), np.float32)
        vectors[:, start : start + count] = rows
        is_set_apart[[start + word for word in encoded.set_apart if by_word]] = True
        start += count
    return {"vectors": vectors, "is_set_apart": is_set_apart}


class _VectorFiles:
    """A temporary file of float32 [row, width] for each layer."""

    def __init__(self, layers: Sequence[int]) -> None:
        self.first_rows: dict[object, int] = {}  # of each sentence, by its `reading_key`
        self._layers = layers
        self._is_set_apart = np.zeros(0, bool)  # [row]
        self._width = 0

    @cached_property
    def _files(self) -> dict[int, Any]:
        files = {layer: tempfile.TemporaryFile() for layer in self._layers}  # noqa: SIM115
        for file in files.values():
            weakref.finalize(self, file.close)
        return files

    def add(self, sentences: list[list[str]], by_layer: Any, is_set_apart: np.ndarray, by_word: bool) -> None:
        """Append each layer's vectors [row, width] of these sentences."""
        row = len(self._is_set_apart)
        for file, vectors in zip(self._files.values(), by_layer, strict=True):
            self._width = vectors.shape[1]
            file.seek(row * vectors[0].nbytes)
            file.write(vectors.data)
            file.flush()
        for words in sentences:
            self.first_rows[reading_key(words)] = row
            row += len(words) if by_word else 1
        self._is_set_apart = np.concatenate([self._is_set_apart, is_set_apart])

    def features(self, rows: np.ndarray) -> Features:
        def at(layer: int) -> np.ndarray:
            shape = (len(self._is_set_apart), self._width)
            return np.asarray(np.memmap(self._files[layer], np.float32, mode="r", shape=shape))[rows]

        return Features(at, self._is_set_apart[rows])
