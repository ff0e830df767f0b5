"""What the encoders of torch models share.

`BatchedEncoder` takes each sentence through four steps. A family of models supplies the first and the third.

    1. `segment` cuts the words into subwords, and gives `Pieces`.
    2. Sentences of like length are put into a batch.
    3. `_forward` runs the model on the batch, and gives an `Output`.
    4. The subwords' states are pooled into words and a sentence vector, which gives an `Encoded`.

A `Written` is a list of words that also keeps the text they were cut from. A *typed string* is raw text from a user, as
in `encode_text`. It is segmented by `_segment_text`, which a family overrides to give its tokenizer's exact tokens.
"""

import copy
import hashlib
import unicodedata
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import groupby, islice
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from polyprobe.encoders._pooling import SUBWORD_MERGES, sentence_vectors, word_states
from polyprobe.encoders.alignment import SPECIAL, Extents, Pieces, extents_of
from polyprobe.encoders.editing import Sites, applying, check_edit
from polyprobe.encoders.edits import Edit
from polyprobe.encoders.language_model import LanguageModel
from polyprobe.encoders.protocol import (
    Attended,
    Encoded,
    Encoder,
    Layers,
    Tokens,
    Words,
    checked_iterable,
    checked_texts,
    checked_words,
    chosen_layers,
)
from polyprobe.errors import InputError, NotAvailable, suggest
from polyprobe.nmt.vocabulary import batch_by_tokens
from polyprobe.text.written import Written, as_written, split_as_treebank
from polyprobe.training.device import autocast, is_out_of_memory

# `stream` reads this many sentences at a time (a window), sorts them by length and holds their results in memory.
# Attention weights take more memory, so their window is smaller.
_WINDOW_SENTENCES = 512
_WINDOW_SENTENCES_WITH_ATTENTION = 64
_SAMPLED_WEIGHTS = 256  # of each matrix, for the fingerprint


class Output(NamedTuple):
    """What a model gives for a batch that is padded on the right."""

    states: Tensor  # [batch, layer, token, width]
    attention: Tensor | None = None  # [batch, layer, head, row, token]
    vectors: Tensor | None = None  # [batch, layer, width], from a model that pools the sentence itself


class BatchedEncoder(Encoder):
    """The base of the encoders that `encoders.load` opens. A subclass writes the four abstract methods.

    Attributes:
        name: What messages and figures call the model.
        subwords: How a word's state is made from its subwords: `mean`, `first` or `last`.
        precision: The precision that states are computed in. With attention it is always float32, since rounding
            would make ties among the weights.
        row_labels: The labels of the attention's rows, where those are not the tokens but a bridge's heads.
        target_languages: The languages that `decoder_attention` can translate into.
        has_final_norm: Whether the top layer's states have passed a norm after their block, as GPT-2's have.
        network: The torch module that holds the weights, which `move_to` moves.
        edits: What `edited` has added, in the order in which it applies.
    """

    precision = "float32"
    row_labels: list[str] | None = None
    target_languages: Sequence[str] = ()
    has_final_norm = False
    network: nn.Module | None = None
    edits: tuple[Edit, ...] = ()
    _poolings: tuple[str, ...] = ("mean", "max", "last")
    _limit: int | None = None  # the most tokens that a sentence may have
    _batch_tokens = 2048  # the most tokens in a batch, padding included
    _ignores_padding = True  # If the model does not, only sentences of one length share a batch.

    def __init__(self, name: str, layers: Iterable[int], pooling: str, subwords: str) -> None:
        if pooling not in self._poolings:
            raise InputError(f"This encoder has no pooling '{pooling}'. {suggest(pooling, self._poolings)}")
        if subwords not in SUBWORD_MERGES:
            raise InputError(f"Subwords cannot be merged by '{subwords}'. {suggest(subwords, SUBWORD_MERGES)}")
        self.name = name
        self.layers = tuple(layers)
        self.pooling = pooling
        self.subwords = subwords

    def __repr__(self) -> str:
        layers = f"layers {self.layers[0]} to {self.layers[-1]}" if len(self.layers) > 1 else f"layer {self.layers[0]}"
        edits = "".join(f"; {edit}" for edit in self.edits)
        return f"Encoder({self.name}; {layers}; pooling: {self.pooling}; subwords: {self.subwords}{edits})"

    # What each family of models must supply.

    @abstractmethod
    def segment(self, words: list[str]) -> Pieces:
        """Cut a sentence's words into the model's tokens."""

    @abstractmethod
    def _forward(self, batch: list[Pieces], layers: tuple[int, ...], attention: bool) -> Output:
        """Run the model, and return the given layers in the given order."""

    @abstractmethod
    def _embeddings(self) -> Tensor:
        """Return the table of input embeddings, `[vocabulary, width]`."""

    @abstractmethod
    def untrained_copy(self) -> "BatchedEncoder":
        """Return the same architecture and subwords, with the random weights that training would start from."""

    @property
    def fingerprint(self) -> str:
        """A short hash of some of the weights, which tells two checkpoints of one model apart, and its edits."""
        matrices = [weights.detach().flatten() for weights in self._telling_weights()]
        sample = torch.cat([matrix[:: max(1, len(matrix) // _SAMPLED_WEIGHTS)] for matrix in matrices])
        rounded = sample.to(torch.bfloat16).float()  # so that a model loaded in bfloat16 has the same hash
        of_weights = hashlib.sha256(rounded.cpu().numpy().tobytes()).hexdigest()[:12]
        return "+".join([of_weights, *(edit.fingerprint for edit in self.edits)])

    # What a family may override.

    def _telling_weights(self) -> list[Tensor]:
        return [self._embeddings()]

    def _split_text(self, text: str) -> Written:
        """Split a typed string into words."""
        return split_as_treebank(text)

    def _segment_text(self, sentence: Written) -> Pieces:
        """Cut a typed string, whose words are known, into the model's tokens."""
        return self.segment(_to_nfc(sentence))

    def decoder_attention(self, words: list[str], language: str | None) -> Attended:
        """Translate a sentence, and return where the decoder looked."""
        raise NotAvailable("the decoder view needs a polyprobe or Hugging Face translation model")

    def pair_attention(self, premise: str, hypothesis: str) -> tuple[Attended, list[int | None]]:
        """Return the attention over a whole pair, and each token's sentence: 0, 1, or None for a special token."""
        raise NotAvailable("the pair view needs a Hugging Face model that marks two sentences, such as BERT")

    @property
    def sites(self) -> Sites:
        """Where the model can be edited."""
        raise NotAvailable(f"{self.name} cannot be edited. Give a Hugging Face model or a Transformer of polyprobe's.")

    def language_model(self) -> LanguageModel:
        """Return the model together with its output layer."""
        raise NotAvailable(f"{self.name} cannot score text. Give a Hugging Face model or a translator of polyprobe's.")

    # What all families share.

    @property
    def device(self) -> torch.device:
        return self._embeddings().device

    def edited(self, edit: Edit) -> Self:
        check_edit(edit, self.sites, self.name)
        edited_model = copy.copy(self)  # It shares the weights.
        edited_model.edits = (*self.edits, edit)
        return edited_model

    def editing(self, batch: Sequence[Pieces], further_edits: Sequence[Edit] = ()) -> AbstractContextManager[None]:
        """Return the context in which the model must run this batch, for its edits to apply."""
        edits = (*self.edits, *further_edits)
        return applying(edits, self.sites, batch) if edits else nullcontext()

    def stream(self, sentences: Iterable[Words], layers: Layers = None, attention: bool = False) -> Iterator[Encoded]:
        return self._stream(checked_iterable(sentences), layers, attention, as_typed=False)

    def encode_text(self, texts: Iterable[str], layers: Layers = None, attention: bool = False) -> list[Encoded]:
        return self.encode_written(map(self._split_text, checked_texts(texts)), layers, attention)

    def encode_written(self, sentences: Iterable[Written], layers: Layers, attention: bool) -> list[Encoded]:
        """Do what `encode_text` does, for typed strings that are already split into words."""
        return list(self._stream(sentences, layers, attention, as_typed=True))

    @contextmanager
    def making_room(self) -> Iterator[torch.device]:
        """Keep the weights on the CPU for a while, so that another model fits on their device, which is yielded."""
        device = self.device
        self.move_to("cpu")
        try:
            yield device
        finally:
            self.move_to(device)

    def move_to(self, device: torch.device | str) -> None:
        if self.network is None:
            return
        try:
            self.network.to(device)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            remedy = "Load it with dtype='bfloat16', or use the CPU."
            raise InputError(f"The weights of {self.name} do not fit into the GPU's memory. {remedy}") from None

    def bags_of_subwords(self, sentences: Iterable[Sequence[str]]) -> np.ndarray:
        """Average the embeddings of each sentence's subwords, `[sentence, width]`. This control knows no word order."""
        table = self._embeddings().detach().float().cpu().numpy()  # [vocabulary, width]
        bags = []
        for number, words in enumerate(sentences, start=1):
            pieces = self.checked_pieces(number, checked_words(number, words))
            is_subword = np.array(pieces.word_ids) != SPECIAL
            subword_ids = np.array(pieces.ids)[is_subword]
            bags.append(table[subword_ids].mean(axis=0))
        # The division makes the bags about as large as states, for a classifier that does not scale its input.
        return np.stack(bags) / table.std()

    def _stream(self, sentences: Iterable[Words], layers: Layers, attention: bool, as_typed: bool) -> Iterator[Encoded]:
        """Encode one window of sentences at a time, and yield its results in the order of the input."""
        layer_numbers = chosen_layers(self, layers)
        window_size = _WINDOW_SENTENCES_WITH_ATTENTION if attention else _WINDOW_SENTENCES
        numbered = enumerate(sentences, start=1)
        while True:
            window = {number: checked_words(number, words) for number, words in islice(numbered, window_size)}
            if not window:
                return
            results = self._encode_window(window, layer_numbers, attention, as_typed)
            for number in window:
                yield results.pop(number)

    def _encode_window(
        self, window: dict[int, list[str]], layers: tuple[int, ...], attention: bool, as_typed: bool
    ) -> dict[int, Encoded]:
        """Encode sentences in batches of like length. The sentences and their results are keyed by their numbers."""
        numbers = list(window)
        pieces = [self.checked_pieces(number, words, as_typed) for number, words in window.items()]
        lengths = [len(sentence.ids) for sentence in pieces]
        results: dict[int, Encoded] = {}
        for batch in self.batches(lengths):
            batch_numbers = [numbers[index] for index in batch]
            batch_words = [window[number] for number in batch_numbers]
            batch_pieces = [pieces[index] for index in batch]
            encoded = self._encode_within_memory(batch_words, batch_pieces, layers, attention)
            results.update(zip(batch_numbers, encoded, strict=True))
        return results

    def checked_pieces(self, number: int, words: Sequence[str], as_typed: bool = False) -> Pieces:
        """Segment sentence `number`, which has passed `checked_words`, and refuse it if it is too long."""
        sentence = as_written(words)
        pieces = self._segment_text(sentence) if as_typed else self.segment(_to_nfc(sentence))
        opening = " ".join(words[:6])
        self._check_length(f"Sentence {number} ({opening!r}...)", len(pieces.ids))
        return pieces

    def _check_length(self, description: str, token_count: int) -> None:
        if self._limit is not None and token_count > self._limit:
            raise InputError(
                f"{description} has {token_count} tokens, but {self.name} takes {self._limit}. Split or remove it."
            )

    def batches(self, lengths: list[int]) -> list[list[int]]:
        """Return the indices of the sentences in each batch, from the shortest to the longest."""
        shortest_first = sorted(range(len(lengths)), key=lambda index: lengths[index])
        if self._ignores_padding:
            return batch_by_tokens(shortest_first, lengths, self._batch_tokens)
        batches = []
        for _, same_length in groupby(shortest_first, key=lambda index: lengths[index]):
            batches += batch_by_tokens(same_length, lengths, self._batch_tokens)
        return batches

    def _encode_within_memory(
        self, sentences: list[list[str]], batch: list[Pieces], layers: tuple[int, ...], attention: bool
    ) -> list[Encoded]:
        """Encode a batch or, if the GPU's memory is too small for it, each of its halves."""
        try:
            return list(self._encode_batch(sentences, batch, layers, attention))
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        # Only outside `except` are the failed batch's tensors free.
        if len(batch) == 1:
            raise InputError(
                f"The GPU's memory is too small for {self.name} and one sentence of {len(batch[0].ids)} tokens. Load "
                "it with dtype='bfloat16', ask for fewer layers, or use the CPU."
            )
        half = len(batch) // 2
        first_half = self._encode_within_memory(sentences[:half], batch[:half], layers, attention)
        return first_half + self._encode_within_memory(sentences[half:], batch[half:], layers, attention)

    def _encode_batch(
        self, sentences: list[list[str]], batch: list[Pieces], layers: tuple[int, ...], attention: bool
    ) -> Iterator[Encoded]:
        """Run the model on a batch, and cut its output into sentences. Copies let the batch's arrays be freed."""
        in_float32 = attention or self.precision == "float32"
        precision = nullcontext() if in_float32 else autocast(self.precision, self.device)
        with torch.no_grad(), precision, self.editing(batch):
            output = self._forward(batch, layers, attention)
        extents = [pieces.extents or extents_of(pieces.word_ids) for pieces in batch]
        states, vectors = self._pool(output, batch, extents)
        batch_attention = None if output.attention is None else _to_numpy(output.attention)

        for index, pieces in enumerate(batch):
            rows = None
            weights = None
            if batch_attention is not None:
                rows = self.row_labels or pieces.tokens
                weights = batch_attention[index, :, :, : len(rows), : len(pieces.ids)].copy()  # without the padding
            yield Encoded(
                layers=layers,
                states=states[index].copy().swapaxes(0, 1),
                vectors=vectors[index].copy(),
                tokens=pieces.tokens,
                word_ids=pieces.word_ids,
                attention=weights,
                rows=rows,
                words=list(sentences[index]),
                extents=extents[index],
                set_apart=pieces.set_apart,
            )

    def _pool(self, output: Output, batch: list[Pieces], extents: list[Extents]) -> tuple[list[np.ndarray], np.ndarray]:
        """Return each sentence's word states `[word, layer, width]`, and the vectors `[batch, layer, width]`."""
        token_states = output.states.float()
        vectors = output.vectors
        if vectors is None:
            vectors = sentence_vectors(token_states, [pieces.word_ids for pieces in batch], self.pooling)
        states = _to_numpy(word_states(token_states, extents, self.subwords))
        sentence_ends = np.cumsum([len(sentence_extents) for sentence_extents in extents])
        return np.split(states, sentence_ends[:-1]), _to_numpy(vectors)


def word_ids(sizes: Sequence[int], before: int = 0, after: int = 0) -> list[int]:
    """List each token's word, given the number of tokens in each word and of special tokens before and after them."""
    subword_word_ids = np.repeat(np.arange(len(sizes)), sizes).tolist()
    return [SPECIAL] * before + subword_word_ids + [SPECIAL] * after


def stack_layers(states: Sequence[Tensor], weights: Sequence[Tensor], layers: Sequence[int], attention: bool) -> Output:
    """Pick the given layers from the `states` of all layers and the attention `weights` of all blocks.

    Each of the states is `[batch, token, width]`, and each of the weights `[batch, head, row, token]`. The embeddings
    have no attention, so if layer 0 is the only one, the attention's layer axis is empty.
    """
    chosen_states = torch.stack([states[layer] for layer in layers], dim=1)
    if not attention:
        return Output(chosen_states)
    chosen_weights = [weights[layer - 1] for layer in layers if layer != 0]
    if not chosen_weights:
        batch_size, heads, rows, tokens = weights[0].shape
        return Output(chosen_states, weights[0].new_empty(batch_size, 0, heads, rows, tokens))
    return Output(chosen_states, torch.stack(chosen_weights, dim=1))


def translation_axis(
    tokens: list[str], is_special: list[bool], start_marks: tuple[str, ...], join: Callable[[list[str]], str]
) -> Tokens:
    """Group a decoder's tokens into words. A word begins with one of the `start_marks`, and `join` spells it."""
    tokens_by_word: list[list[str]] = []
    ids = []
    for token, special in zip(tokens, is_special, strict=True):
        if special:
            ids.append(SPECIAL)
            continue
        if not tokens_by_word or token.startswith(start_marks):
            tokens_by_word.append([])
        tokens_by_word[-1].append(token)
        ids.append(len(tokens_by_word) - 1)
    return Tokens(tokens, ids, [join(word) for word in tokens_by_word])


def normed_layer(encoder: Encoder) -> int | None:
    """Return the number of the layer whose states have passed the model's final norm, if there is one."""
    return max(encoder.layers) if getattr(encoder, "has_final_norm", False) else None


def encode_as_typed(encoder: Encoder, sentence: Written) -> Encoded:
    """Give all layers and their attention for one typed string whose words are known, from any kind of encoder."""
    if isinstance(encoder, BatchedEncoder):
        return encoder.encode_written([sentence], layers=None, attention=True)[0]
    all_layers = None
    with_attention = True  # These go by position, since a user's `stream` may have its own names for them.
    return next(iter(encoder.stream([sentence], all_layers, with_attention)))


def _to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()


def _to_nfc(sentence: Written) -> Written:
    """Put a sentence into Unicode's composed form, NFC, which is the form that the readers of data give."""
    if unicodedata.is_normalized("NFC", sentence.text):
        return sentence

    def new_offset(old_offset: int) -> int:
        return len(unicodedata.normalize("NFC", sentence.text[:old_offset]))

    words = [unicodedata.normalize("NFC", word) for word in sentence]
    offsets = [(new_offset(start), new_offset(end)) for start, end in sentence.offsets]
    return Written(words, unicodedata.normalize("NFC", sentence.text), offsets, sentence.language, sentence.words_apart)
