"""The encoder of a Hugging Face model: an encoder such as BERT, a translator's encoder, or a decoder such as GPT-2.

`open_hub` loads the model (`_hub_loading.py`), wraps its tokenizer (`_hub_tokens.py`) and tests how it behaves
(`_hub_traits.py`). `HubEncoder` puts those together.
"""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from polyprobe.encoders._hub_labels import pair_axis, translation_axis
from polyprobe.encoders._hub_loading import (
    is_classifier,
    load_model,
    load_tokenizer,
    neutral_opening_ids,
)
from polyprobe.encoders._hub_tokens import SPACINGS, TextReader
from polyprobe.encoders._hub_traits import Traits, find_traits, has_square_attention
from polyprobe.encoders.alignment import SPECIAL
from polyprobe.encoders.batched import BatchedEncoder, Output, Pieces, stack_attention
from polyprobe.encoders.protocol import Attended, Tokens
from polyprobe.errors import InputError, NoAttention, suggest
from polyprobe.hub import encoder_of, language_cue, max_tokens, silence_transformers, target_languages
from polyprobe.nmt.search import length_limit
from polyprobe.nmt.vocabulary import pad
from polyprobe.text.written import Written
from polyprobe.training.device import pick_device

_DTYPES = ("float32", "bfloat16", "float16")
_DECODER_VIEW_BEAM = 4


def open_hub(
    name: str,
    pooling: str,
    subwords: str,
    language: str | None,
    device: str,
    revision: str | None,
    dtype: str,
    spacing: str,
) -> "HubEncoder":
    """Open a hub name or a folder. `encoders.load` describes the arguments."""
    if spacing not in SPACINGS:
        raise InputError(f"There is no spacing '{spacing}'. {suggest(spacing, SPACINGS)}")
    dtype = str(dtype).removeprefix("torch.")  # A user may give torch.bfloat16 itself.
    if dtype not in _DTYPES:
        raise InputError(f"A model cannot be loaded as '{dtype}'. {suggest(dtype, _DTYPES)}")
    torch_device = pick_device(device)

    tokenizer = load_tokenizer(name, revision, language)
    model = load_model(name, revision, dtype).to(torch_device).eval()
    encoder = encoder_of(model)
    vocabulary_size = len(encoder.get_input_embeddings().weight)
    reader = TextReader(name, tokenizer, spacing)
    reader.check(vocabulary_size)
    with silence_transformers():
        traits = find_traits(encoder, vocabulary_size)
    return HubEncoder(name, model, tokenizer, reader, traits, pooling, subwords)


class HubEncoder(BatchedEncoder):
    """Its layers are transformers' `hidden_states`: the embeddings, and then each block."""

    _limit: int

    def __init__(
        self, name: str, model: Any, tokenizer: Any, reader: TextReader, traits: Traits, pooling: str, subwords: str
    ) -> None:
        self._model = model
        self._encoder = encoder_of(model)
        self._tokenizer = tokenizer
        self._reader = reader
        self._traits = traits
        self._ignores_padding = traits.ignores_padding
        self._limit = max_tokens(model, tokenizer)
        self.spacing = reader.spacing
        if model.config.is_encoder_decoder:
            self.target_languages = target_languages(model.config, tokenizer)

        opens_with_special_token = len(reader.ids_before) > 0
        self._opening_ids = []
        if traits.is_causal and not opens_with_special_token:
            # A causal model gives its first token much of its attention and a huge state, whatever that token is. So a
            # token is put in front, to keep that from happening to a word.
            self._opening_ids = neutral_opening_ids(model.config, tokenizer)
        if opens_with_special_token and not traits.is_causal:
            # A causal model cannot pool by `cls`, because its first token sees nothing of the sentence.
            self._poolings = (*self._poolings, "cls")
        super().__init__(name, range(model.config.num_hidden_layers + 1), pooling, subwords)

    def segment(self, words: list[str]) -> Pieces:
        return self._reader.read_words(words, self._opening_ids)

    def _segment_text(self, sentence: Written) -> Pieces:
        return self._reader.read_text(sentence)

    def _forward(self, batch: list[Pieces], layers: tuple[int, ...], attention: bool) -> Output:
        if attention:
            self._require_square_attention()
        lengths = [len(pieces.ids) for pieces in batch]
        inputs = {
            "input_ids": [pieces.ids for pieces in batch],
            "attention_mask": [[1] * length for length in lengths],
        }
        if self._reader.has_type_ids:
            inputs["token_type_ids"] = [self._reader.type_ids(length) for length in lengths]
        tensors = {name: self._as_batch(rows) for name, rows in inputs.items()}  # each [batch, token]
        output = self._encoder(**tensors, output_hidden_states=True, output_attentions=attention)

        states_by_layer = output.hidden_states  # each [batch, token, width]
        shapes = {states.shape for states in states_by_layer}
        if len(states_by_layer) != len(self.layers) or len(shapes) > 1:
            raise InputError(f"{self.name} does not keep one state per token and layer. Write an Encoder for it.")
        states = torch.stack([states_by_layer[layer] for layer in layers], dim=1)  # [batch, layer, token, width]
        return Output(states, stack_attention(output.attentions, layers) if attention else None)

    def _embeddings(self) -> Tensor:
        return self._encoder.get_input_embeddings().weight

    def _telling_weights(self) -> list[Tensor]:
        """A checkpoint may lack the pooler, which is then drawn anew each time."""
        return [weights for name, weights in self._encoder.named_parameters() if "pooler" not in name]

    def untrained_twin(self) -> "HubEncoder":
        model_class = type(self._model)
        with silence_transformers():
            twin = model_class(copy.deepcopy(self._model.config))
        twin.to(self._model.device, self._model.dtype).eval()
        return HubEncoder(self.name, twin, self._tokenizer, self._reader, self._traits, self.pooling, self.subwords)

    @torch.no_grad()
    def decoder_attention(self, words: list[str], language: str | None) -> Attended:
        """Translate by beam search, and then feed the translation to the decoder again to read its attention."""
        if not self.target_languages or not self._model.can_generate():
            return super().decoder_attention(words, language)
        cue = language_cue(self._model.config, self._tokenizer, language or self.target_languages[0], code=None)
        pieces = self._insert_prefix(self._pieces(1, words, as_typed=True), cue.prefix)
        self._check_length("With its language prefix, the sentence", len(pieces.ids))

        source = self._as_batch([pieces.ids])  # [1, source]
        target = self._generate(source, cue.first_token)  # [1, 1 + target], opening with the decoder's start token
        output = self._model(input_ids=source, decoder_input_ids=target[:, :-1], output_attentions=True)

        rows = translation_axis(self._tokenizer, target[0, 1:].tolist(), cue.first_token)
        columns = Tokens(pieces.tokens, pieces.word_ids, words)
        return self._as_attended(output.cross_attentions, rows, columns, outcome=" ".join(rows.words))

    @torch.no_grad()
    def pair_attention(self, premise: str, hypothesis: str) -> tuple[Attended, list[int | None]]:
        if not self._can_read_pairs():
            return super().pair_attention(premise, hypothesis)
        self._require_square_attention()
        encoding = self._tokenizer(premise, hypothesis, split_special_tokens=True, verbose=False)
        self._check_length("The pair", len(encoding["input_ids"]))
        inputs = {name: self._as_batch([row]) for name, row in encoding.items()}  # each [1, token]

        if is_classifier(self._model.config):
            output = self._model(**inputs, output_attentions=True)
            probability, label_id = output.logits[0].softmax(-1).max(-1)
            outcome = f"{self._model.config.id2label[int(label_id)]} ({float(probability):.0%})"
        else:
            output = self._encoder(**inputs, output_attentions=True)
            outcome = "no label: the model is not a classifier"

        texts = [premise, hypothesis]
        axis = pair_axis(encoding, texts, self._reader.labels(encoding, texts))
        # A classifier that has a decoder too, such as BART, uses the second name.
        weights_by_block = output.get("attentions") or output.get("encoder_attentions")
        return self._as_attended(weights_by_block, axis, axis, outcome), encoding.sequence_ids()

    def _as_batch(self, rows: Sequence[Sequence[int]]) -> Tensor:
        return pad(rows).to(self._model.device)

    @cached_property
    def _has_square_attention(self) -> bool:
        with silence_transformers():
            return has_square_attention(self._encoder, block_count=len(self.layers) - 1)

    def _require_square_attention(self) -> None:
        if not self._has_square_attention:
            family = type(self._model.config).__name__.removesuffix("Config")
            raise NoAttention(
                f"{self.name} is a {family}, which does not give attention from every token to every token; "
                "its states can still be probed"
            )

    def _insert_prefix(self, pieces: Pieces, prefix: str) -> Pieces:
        """Put the tokens of a text such as ">>tur<<" after the special tokens that open a sentence."""
        prefix_ids = self._tokenizer(prefix.strip(), add_special_tokens=False)["input_ids"]
        prefix_tokens = self._tokenizer.convert_ids_to_tokens(prefix_ids)
        start = len(self._reader.ids_before)
        return Pieces(
            tokens=pieces.tokens[:start] + prefix_tokens + pieces.tokens[start:],
            ids=pieces.ids[:start] + prefix_ids + pieces.ids[start:],
            word_ids=pieces.word_ids[:start] + [SPECIAL] * len(prefix_ids) + pieces.word_ids[start:],
        )

    def _generate(self, source: Tensor, first_token: int | None) -> Tensor:
        options = {
            "num_beams": _DECODER_VIEW_BEAM,
            "do_sample": False,
            "max_length": min(self._limit, length_limit(source.shape[1])),
        }
        if first_token is not None:
            options["forced_bos_token_id"] = first_token
        with silence_transformers():
            return self._model.generate(source, **options)

    def _can_read_pairs(self) -> bool:
        if not self._tokenizer.is_fast:  # Only a fast tokenizer says which sentence each token comes from.
            return False
        if is_classifier(self._model.config):
            return True
        is_translator = len(self.target_languages) > 0
        return bool(self._tokenizer.sep_token) and not is_translator

    def _as_attended(self, weights_by_block: Any, rows: Tokens, columns: Tokens, outcome: str) -> Attended:
        """Join each block's weights `[1, head, row, column]`, if the model has given them."""
        if not weights_by_block or any(weights is None or weights.ndim != 4 for weights in weights_by_block):
            raise NoAttention(f"{self.name} gives no attention weights")
        attention = torch.cat(list(weights_by_block)).float().cpu().numpy()  # [layer, head, row, column]
        layers = tuple(range(1, len(attention) + 1))
        return Attended(layers, attention, rows, columns, outcome)
