"""An encoder for vectors that were made elsewhere. It runs no model, and looks each sentence up by its words."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike

from polyprobe.checks import check_type, checked_list
from polyprobe.encoders.protocol import Encoded, Encoder, Layers, Words, checked_words, chosen_layers
from polyprobe.errors import InputError, NoAttention

# Two arrays count as equal if they differ by at most this share of their norm. bfloat16 rounds a value by up to 0.4%.
_ROUNDING_TOLERANCE = 0.02


def from_arrays(
    sentences: Sequence[Sequence[str]],
    states: Sequence[ArrayLike],
    attention: Sequence[ArrayLike] | None = None,
    layers: Sequence[int] | None = None,
) -> Encoder:
    """Wrap word states from any model as an encoder, so that every probe and explorer takes them.

    Args:
        sentences: Every sentence that the encoder will be asked for, each as a list of words.
        states: For each sentence, `[word, width]` or `[layer, word, width]`.
        attention: For each sentence, `[layer, head, word, word]` for the layers above 0.
        layers: The numbers of the layers. By default they count from 1, or from 0 if `attention` has one layer fewer
            than `states`.

    Returns:
        An encoder that looks up each of `sentences`. Its sentence vector is the mean over the words.

    Raises:
        InputError: If an array's shape does not fit its sentence, or a repeated sentence has different arrays.

    Examples:
        >>> from polyprobe import encoders
        >>> encoder = encoders.from_arrays([["Dogs", "bark"]], [[[1.0, 0.0], [3.0, 2.0]]])
        >>> encoder.layers
        (1,)
        >>> encoder.encode([["Dogs", "bark"]])[0].vectors.tolist()
        [[2.0, 1.0]]
    """
    sentences = checked_list(sentences, object, "sentences", "sentences")
    check_type(states, Iterable, "states", "an array for each sentence")
    check_type(attention, Iterable | None, "attention", "an array for each sentence")
    check_type(layers, Iterable | None, "layers", "a list of the layers' numbers")
    state_arrays = [as_array(values) for values in states]
    attention_arrays = None if attention is None else [as_array(values) for values in attention]
    _check_count(sentences, state_arrays, "states")
    if attention_arrays is not None:
        _check_count(sentences, attention_arrays, "attention")
    return _ArrayEncoder(sentences, state_arrays, attention_arrays, layers)


def as_array(values: ArrayLike) -> np.ndarray:
    """Take numbers from a list, an array or a torch tensor, which may be on any device and may have a gradient."""
    if isinstance(values, torch.Tensor):
        return values.detach().cpu().float().numpy()
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("The rows of an array differ in length. Give each the same number of values.") from None

    # A DataFrame's column of vectors arrives as a flat array of objects, each of them a row.
    is_list_of_objects = array.dtype == object and array.ndim == 1 and len(array) > 0
    if is_list_of_objects and np.ndim(array[0]) > 0:
        return as_array(array.tolist())

    is_numeric = array.dtype.kind in "biuf"  # boolean, integer, unsigned or float
    if not is_numeric or array.ndim == 0:
        raise InputError(f"Expected an array of numbers, but got {values!r:.60}. Give the model's vectors.")
    return array


class _ArrayEncoder(Encoder):
    pooling = "mean"

    def __init__(
        self,
        sentences: Sequence[Sequence[str]],
        states: list[np.ndarray],
        attention: list[np.ndarray] | None,
        layers: Sequence[int] | None,
    ) -> None:
        self._states = [array[None] if array.ndim == 2 else array for array in states]  # each [layer, word, width]
        self._attention = attention  # each [layer, head, word, word]
        self.layers = self._default_layers() if layers is None else tuple(layers)
        self._attention_layers = [layer for layer in self.layers if layer != 0]

        self._index_by_words: dict[tuple[str, ...], int] = {}
        for index, sentence in enumerate(sentences):
            words = checked_words(index + 1, sentence)
            self._check_shapes(index, len(words))
            first_index = self._index_by_words.setdefault(tuple(words), index)
            if first_index != index and not self._have_same_arrays(first_index, index):
                raise InputError(
                    f"Sentences {first_index + 1} and {index + 1} have the same words but different arrays, and a "
                    "sentence is looked up by its words. Keep one of the two."
                )

    def stream(self, sentences: Iterable[Words], layers: Layers = None, attention: bool = False) -> Iterator[Encoded]:
        layer_numbers = chosen_layers(self, layers)
        if attention and self._attention is None:
            raise NoAttention("these arrays came without attention")
        state_rows = [self.layers.index(layer) for layer in layer_numbers]
        attention_rows = [self._attention_layers.index(layer) for layer in layer_numbers if layer != 0]

        for number, sentence in enumerate(sentences, start=1):
            words = list(checked_words(number, sentence))
            index = self._index_by_words.get(tuple(words))
            if index is None:
                raise InputError(f"There are no arrays for {' '.join(words)!r}. Give from_arrays every sentence used.")
            states = self._states[index][state_rows].astype(np.float32)  # [layer, word, width]
            weights = None
            if attention and self._attention is not None:
                weights = self._attention[index][attention_rows]
            yield Encoded(
                layers=layer_numbers,
                states=states,
                vectors=states.mean(axis=1),
                tokens=words,
                word_ids=list(range(len(words))),
                attention=weights,
                rows=words if attention else None,
                words=words,
            )

    def _default_layers(self) -> tuple[int, ...]:
        """Number the layers from 1, or from 0 if one of them has no attention and so must be the embeddings."""
        layer_count = len(self._states[0])
        has_embeddings = self._attention is not None and len(self._attention[0]) == layer_count - 1
        first = 0 if has_embeddings else 1
        return tuple(range(first, first + layer_count))

    def _check_shapes(self, index: int, word_count: int) -> None:
        """Check that a sentence's arrays fit its words, and have the first sentence's width and number of heads."""

        def check(name: str, array: np.ndarray, expected: tuple[int, ...]) -> None:
            if array.shape != expected:
                raise InputError(
                    f"Sentence {index + 1} has {word_count} words, so its {name} should be {expected}, not "
                    f"{array.shape}. Merge subwords into words, and leave special tokens and padding out."
                )

        width = self._states[0].shape[-1]
        check("states", self._states[index], (len(self.layers), word_count, width))
        if self._attention is not None:
            head_axis = self._attention[0].shape[1:2]  # A slice does not fail on an array that lacks the axis.
            expected = (len(self._attention_layers), *head_axis, word_count, word_count)
            check("attention", self._attention[index], expected)

    def _have_same_arrays(self, first: int, second: int) -> bool:
        if _differ(self._states[first], self._states[second]):
            return False
        return self._attention is None or not _differ(self._attention[first], self._attention[second])


def _check_count(sentences: Sequence[Sequence[str]], arrays: list[np.ndarray], name: str) -> None:
    if len(arrays) != len(sentences) or len(sentences) == 0:
        raise InputError(f"There are {len(sentences)} sentences but {len(arrays)} arrays of {name}. Give one each.")


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether two arrays differ by more than the rounding that varies from batch to batch."""
    first = first.astype(float)
    return bool(np.linalg.norm(first - second) > _ROUNDING_TOLERANCE * np.linalg.norm(first))
