"""What a probe may ask of a model: the `Encoder` protocol, its results, and the checks of its arguments.

Layers are numbered alike for every model. Layer 0 is the embeddings, and the blocks count from 1.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np

from polyprobe.data.sentence import Sentence, words_with_text
from polyprobe.encoders.alignment import Extents
from polyprobe.encoders.edits import Edit
from polyprobe.errors import InputError
from polyprobe.text.written import Written, split_as_treebank

Words = Sequence[str] | Sentence  # one sentence, as an encoder takes it
Layers = Iterable[int] | int | None  # several layers, one layer, or None for all of them


@dataclass(frozen=True)
class Encoded:
    """What an encoder gives for one sentence.

    Attributes:
        layers: The numbers of the layers in `states` and `vectors`. 0 is the embeddings, and blocks count from 1.
        states: `[layer, word, width]`. By default a word's state is the mean of its subwords' states.
        vectors: `[layer, width]`: the whole sentence, pooled as the encoder's `pooling` says.
        tokens: The subwords, which label the columns of `attention`.
        word_ids: The word of each subword, from 0. A token that the model adds, such as [CLS], has -1.
        attention: `[layer, head, row, column]` for the `attention_layers`, or None if it was not asked for.
        rows: The labels of the rows of `attention`.
        words: The labels of `states`.
        extents: Each word's first and last subword. They are needed where words share a subword, since `word_ids`
            names only the first of those words.
        set_apart: The words that would have shared a subword, had a word or tree probe not asked for them apart.

    Examples:
        One layer, and two words of one subword each:

        >>> import numpy as np
        >>> from polyprobe import encoders
        >>> states = np.array([[[1.0, 0.0], [3.0, 2.0]]])
        >>> encoded = encoders.Encoded((1,), states, states.mean(axis=1), ["Dogs", "bark"], [0, 1])
        >>> encoded.vectors.tolist()
        [[2.0, 1.0]]
    """

    layers: tuple[int, ...]
    states: np.ndarray
    vectors: np.ndarray
    tokens: list[str]
    word_ids: list[int]
    attention: np.ndarray | None = None
    rows: list[str] | None = None
    words: list[str] | None = None
    extents: Extents | None = None
    set_apart: tuple[int, ...] = ()

    @property
    def attention_layers(self) -> tuple[int, ...]:
        """The numbers of the layers in `attention`: all of `layers` but the embeddings, which have no attention."""
        return tuple(layer for layer in self.layers if layer != 0)


class Tokens(NamedTuple):
    """The labels of one axis of attention."""

    tokens: list[str]
    word_ids: list[int]  # for each token, its place in `words`, or -1 if the model has added it
    words: list[str]


@dataclass(frozen=True)
class Attended:
    """Attention from one sequence to another: a translation to its source, or a hypothesis to its premise.

    Attributes:
        layers: The numbers of the blocks, from 1.
        attention: `[layer, head, row, column]`.
        rows: The sequence that attends, with its `tokens`, `word_ids` and `words`.
        columns: The sequence that is attended to, in the same form.
        outcome: The translation, or the predicted label.

    Examples:
        >>> from polyprobe import encoders, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> attended = encoders.pair_attention(bert, "The dog sleeps", "It rests")
        >>> attended.columns.words
        ['The', 'dog', 'sleeps']
    """

    layers: tuple[int, ...]
    attention: np.ndarray
    rows: Tokens
    columns: Tokens
    outcome: str


class Encoder(Protocol):
    """A model, as the probes and the views see it.

    Results come in the order of the sentences, and do not depend on which sentences are encoded together. To wrap a
    model of your own, subclass `Encoder`, set the two attributes and write `stream`.

    Attributes:
        layers: The numbers of the layers that it can give. 0 is the embeddings, and blocks count from 1.
        pooling: The name of the way in which it makes a sentence's vector.

    Examples:
        This encoder knows only how long each word is:

        >>> import numpy as np
        >>> from polyprobe import encoders
        >>> class Lengths(encoders.Encoder):
        ...     layers = (0,)
        ...     pooling = "sum"
        ...
        ...     def stream(self, sentences, layers=None, attention=False):
        ...         for words in sentences:
        ...             states = np.array([[[len(word)] for word in words]])
        ...             word_ids = list(range(len(words)))
        ...             yield encoders.Encoded((0,), states, states.sum(axis=1), list(words), word_ids)
        >>> Lengths().encode([["Dogs", "sleep"]])[0].vectors.tolist()
        [[9]]
    """

    layers: tuple[int, ...]
    pooling: str

    def stream(
        self, sentences: Iterable[Sequence[str]], layers: Sequence[int] | None = None, attention: bool = False
    ) -> Iterator[Encoded]:
        """Encode sentences as `encode` does, but hold only a few hundred of them at a time.

        Args:
            sentences: Each is a list of words.
            layers: The layers to give, in this order. By default, all of them.
            attention: Whether to give the attention weights too.

        Returns:
            An iterator with an `Encoded` for each sentence.

        Examples:
            >>> from polyprobe import encoders, studies
            >>> bert = studies.your_model(studies.load("quick")).encoder
            >>> [encoded.states.shape[1] for encoded in bert.stream([["Dogs", "bark"], ["Rain"]])]
            [2, 1]
        """

    def encode(self, sentences: Iterable[Words], layers: Layers = None, attention: bool = False) -> list[Encoded]:
        """Encode sentences that are already split into words.

        Args:
            sentences: Each is a list of words, or a `data.Sentence`, which also keeps the spacing of its text.
            layers: One layer, or several in the order wanted. By default, all of them.
            attention: Whether to give the attention weights too.

        Returns:
            An `Encoded` for each sentence.

        Raises:
            InputError: If a sentence is a string, is empty or is too long for the model, or a layer does not exist.
            NotAvailable: If attention is asked of a model that has none.

        Examples:
            >>> from polyprobe import encoders, studies
            >>> bert = studies.your_model(studies.load("quick")).encoder
            >>> [encoded] = bert.encode([["The", "dog", "sleeps"]], layers=[0, 1], attention=True)
            >>> encoded.states.shape[:2]
            (2, 3)
            >>> encoded.attention_layers
            (1,)
        """
        numbered = enumerate(checked_iterable(sentences), start=1)
        word_lists = [checked_words(number, words) for number, words in numbered]
        layer_numbers = None if layers is None else chosen_layers(self, layers)
        return list(self.stream(word_lists, layer_numbers, attention))

    def encode_text(self, texts: Iterable[str], layers: Layers = None, attention: bool = False) -> list[Encoded]:
        """Encode strings as they were typed. A Hugging Face model gets exactly its tokenizer's own tokens.

        Args:
            texts: One sentence in each string.
            layers: One layer, or several in the order wanted. By default, all of them.
            attention: Whether to give the attention weights too.

        Returns:
            An `Encoded` for each string. Its `words` show how the string was split: as in an English treebank or, for
            an OpenNMT-py checkpoint, at spaces.

        Examples:
            >>> from polyprobe import encoders, studies
            >>> bert = studies.your_model(studies.load("quick")).encoder
            >>> bert.encode_text(["It's late."])[0].words
            ['It', "'s", 'late', '.']
        """
        return self.encode(map(split_as_treebank, checked_texts(texts)), layers, attention)

    def edited(self, edit: Edit) -> "Encoder":
        """Return a new model that applies an edit whenever it runs. This one stays as it is.

        Every probe, score and explorer takes the new model. The two share their weights, so it takes no more memory.

        Args:
            edit: From `behaviour.erase`, `flip` or `silence`. It is added to any that this model already has.

        Returns:
            The edited model.

        Raises:
            InputError: If the edit is for another width, names a layer or head that the model lacks, or cannot be
                applied to a model of this family.

        Examples:
            >>> from polyprobe import behaviour, studies
            >>> bert = studies.your_model(studies.load("quick")).encoder
            >>> without_head = bert.edited(behaviour.silence([(2, 1)]))
            >>> [before], [after] = bert.encode([["Dogs", "bark"]]), without_head.encode([["Dogs", "bark"]])
            >>> (before.states == after.states).all(axis=(1, 2)).tolist()
            [True, True, False]
        """
        raise InputError("Only a model from encoders.load can be edited, since the edit changes what it computes.")


def pick_layers(available: Iterable[int], layers: Layers) -> tuple[int, ...]:
    """Turn a user's choice of layers into their numbers, and refuse any that is not available."""
    available = tuple(available)
    if layers is None:
        return available
    wanted: list[Any] = [layers]
    if isinstance(layers, Iterable) and not isinstance(layers, str):
        wanted = list(layers)
    if not wanted or not all(isinstance(layer, Integral) and layer in available for layer in wanted):
        raise InputError(f"Cannot give layers {wanted}. Choose from these: {list(available)}.")
    return tuple(int(layer) for layer in wanted)


def chosen_layers(encoder: Encoder, layers: Layers) -> tuple[int, ...]:
    """Pick among an encoder's layers. Most probes call this first, so it also checks that they have an encoder."""
    if not hasattr(encoder, "stream"):
        raise InputError(
            f"This needs an encoder, but was given a {type(encoder).__name__}. Open a model with encoders.load(name), "
            "or wrap word states with encoders.from_arrays."
        )
    return pick_layers(encoder.layers, layers)


def checked_iterable(sentences: Any) -> Iterable[Any]:
    """Return `sentences`, unless the user has given a single object in place of several."""
    if not isinstance(sentences, Iterable):
        raise InputError(f"Give a list of sentences, not one {type(sentences).__name__}: write [sentence].")
    return sentences


def checked_texts(texts: Iterable[str]) -> list[str]:
    """Return `texts` as a list, if it is a collection of strings."""
    if isinstance(texts, str):
        raise InputError("encode_text takes a list of strings. Write [text] for one.")
    text_list = list(checked_iterable(texts))
    for number, text in enumerate(text_list, start=1):
        if not isinstance(text, str):
            raise InputError(f"Text {number} is a {type(text).__name__}. Give strings, or use encode for split words.")
    return text_list


def checked_words(number: int, words: Words) -> list[str]:
    """Return a sentence as a list of words, none of them empty. `number` names the sentence in an error.

    A `Sentence` or a `Written` comes back as a `Written`, which is a list that also keeps the text.
    """
    if isinstance(words, Sentence):
        return words_with_text(words)
    if isinstance(words, str) or not isinstance(words, Iterable):
        type_name = "string" if isinstance(words, str) else type(words).__name__
        raise InputError(
            f"Sentence {number} is a {type_name}. Give each sentence as a list of words, [['Dogs', 'bark']], or give "
            "strings to encode_text."
        )
    word_list = words if isinstance(words, Written) else list(words)
    if not word_list or not all(isinstance(word, str) and word.strip() for word in word_list):
        raise InputError(f"Sentence {number} is empty or has an empty word. Remove it.")
    return word_list
