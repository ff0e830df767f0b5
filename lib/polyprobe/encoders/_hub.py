"""The encoder of a Hugging Face model: an encoder such as BERT, a translator's encoder, or a decoder such as GPT-2.

`HubEncoder` loads the model (`hub.loading`), wraps its tokenizer (`_hub_tokens.py`) and tests how it behaves
(`_hub_traits.py`).
"""

import copy
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, cached_property, partial
from typing import Any

import torch
from torch import Tensor

from polyprobe.encoders._hub_output import with_output_layer, with_untrained_output_layer
from polyprobe.encoders._hub_shortcuts import fused_attention, lower_layers
from polyprobe.encoders._hub_sites import find_sites
from polyprobe.encoders._hub_tokens import BYTE_LEVEL_SPACE, SPACINGS, TextReader
from polyprobe.encoders._hub_traits import (
    Traits,
    auto_class_name,
    find_traits,
    has_square_attention,
    is_classifier,
    neutral_opening_ids,
)
from polyprobe.encoders.alignment import SPECIAL
from polyprobe.encoders.batched import BatchedEncoder, Output, Pieces, stack_layers, translation_axis
from polyprobe.encoders.editing import Sites
from polyprobe.encoders.language_model import LanguageModel
from polyprobe.encoders.protocol import Attended, Encoded, Tokens
from polyprobe.errors import InputError, NoAttention, NotAvailable, suggest
from polyprobe.hub.files import cause_of, silence_transformers
from polyprobe.hub.languages import SourceLanguages, feed_language_embeddings, language_cue, target_languages
from polyprobe.hub.loading import (
    embedding_table,
    encoder_of,
    family_of,
    load_config,
    load_model,
    max_tokens,
    text_model_of,
)
from polyprobe.nmt.search import length_limit
from polyprobe.nmt.vocabulary import pad
from polyprobe.text.languages import require_english
from polyprobe.text.subwords import WORD_START
from polyprobe.text.written import Written, as_written
from polyprobe.training.device import is_out_of_memory, pick_device
from polyprobe.training.kernels import fast_products

_DTYPES = ("float32", "bfloat16", "float16")
_DECODER_VIEW_BEAM = 4
_CPU_BATCH_TOKENS = 1024  # A CPU is no faster on a larger batch, and that holds more padding.
_FINGERPRINT_SAMPLE = "Émile's DOGS don't bark at 学生, 12 times."


class HubEncoder(BatchedEncoder):
    """Its layers are the embeddings, and then the output of each block. As in transformers, the top one may be normed.

    Attributes:
        language: The language that every sentence is read as. If it is None, each is read as its own.
    """

    _limit: int

    def __init__(
        self,
        name: str,
        pooling: str,
        subwords: str,
        language: str | None,
        device: str,
        revision: str | None,
        dtype: str,
        spacing: str,
    ) -> None:
        """Open a hub name or a folder. `encoders.load` describes the arguments."""
        if spacing not in SPACINGS:
            raise InputError(f"There is no spacing '{spacing}'. {suggest(spacing, SPACINGS)}")
        dtype = str(dtype).removeprefix("torch.")  # A user may give torch.bfloat16 itself.
        if dtype not in _DTYPES:
            raise InputError(f"A model cannot be loaded as '{dtype}'. {suggest(dtype, _DTYPES)}")
        torch_device = pick_device(device)

        config = load_config(name, revision)
        # The default kernel of attention gives no weights, and no error either.
        options = {"attn_implementation": "eager", "dtype": getattr(torch, dtype)}
        whole_model, tokenizer, self._new_weights = load_model(
            name, revision, config, auto_class_name(config), **options
        )
        model = text_model_of(whole_model)

        self.name = name
        self.language = language
        self.spacing = spacing
        self._tokenizer = tokenizer
        self._readers: dict[str | None, TextReader] = {}
        self._hold(model)
        self.move_to(torch_device)
        self._source_languages.select_any()
        self._select_language(language)

        self._traits = self._find_traits()
        self._ignores_padding = self._traits.ignores_padding
        self._with_output_layer: Callable[[], Any] = cache(
            partial(with_output_layer, self._encoder, name, revision, self._traits.is_causal)
        )
        if torch_device.type == "cpu":
            self._batch_tokens = _CPU_BATCH_TOKENS
        self.has_final_norm = self._traits.has_final_norm
        self._limit = max_tokens(model, tokenizer)
        if model.config.is_encoder_decoder:
            self.target_languages = target_languages(model.config, tokenizer)

        opens_with_special_token = len(self._reader.ids_before) > 0
        self._opening_ids = []
        if self._traits.is_causal and not opens_with_special_token:
            # A causal model gives its first token much of its attention and a huge state, whatever that token is. So a
            # token is put in front, to keep that from happening to a word.
            self._opening_ids = neutral_opening_ids(model.config, tokenizer)
        if opens_with_special_token and not self._traits.is_causal:
            # A causal model cannot pool by `cls`, because its first token sees nothing of the sentence.
            self._poolings = (*self._poolings, "cls")
        super().__init__(name, range(self._traits.block_count + 1), pooling, subwords)

    def _hold(self, model: Any) -> None:
        self._model = model
        self.network = model
        self._encoder = encoder_of(model)
        self._source_languages = SourceLanguages(self.name, model, self._tokenizer)
        self._find_sites = cache(partial(find_sites, self._encoder))

    def _find_traits(self) -> Traits:
        vocabulary_size = len(embedding_table(self.name, self._model))
        try:
            with silence_transformers():
                return find_traits(self._encoder, vocabulary_size)
        except Exception as error:  # A model that needs more than token ids fails in a way of its own.
            if isinstance(error, RuntimeError) and is_out_of_memory(error):
                raise
            raise InputError(
                f"{self.name} is a {family_of(self._model)}, which gives no states for a plain sentence "
                f"({cause_of(error)}). Write an Encoder for it; docs/own-model.md shows how."
            ) from error

    @cached_property
    def tokenizer_fingerprint(self) -> str:
        """A short hash of the vocabulary and of how a sample is cut, which tells two tokenizers apart."""
        vocabulary = sorted(self._tokenizer.get_vocab().items())
        sample = self._tokenizer(_FINGERPRINT_SAMPLE, add_special_tokens=False)["input_ids"]
        return hashlib.sha256(repr((vocabulary, sample)).encode()).hexdigest()[:12]

    def _select_language(self, language: str | None) -> None:
        """Read this language from now on. With None, the model goes on with the one that it has."""
        if language is not None:
            self._source_languages.select(language)
        code = self._source_languages.selected
        if code not in self._readers:  # Each language has its own frame.
            self._readers[code] = TextReader(self.name, self._tokenizer, self.spacing)
        self._reader = self._readers[code]

    def _select_language_of(self, language: str | None, texts: list[str]) -> None:
        """Get ready to read texts whose own `language` may be unknown."""
        if not self._source_languages.codes:
            return
        if self.language is None and language is None:
            require_english(self.name, texts)
        self._select_language(self.language or language or "en")

    def _encode_window(
        self, window: dict[int, list[str]], layers: tuple[int, ...], attention: bool, as_typed: bool
    ) -> dict[int, Encoded]:
        """The model reads one language at a time."""
        by_language: dict[str | None, dict[int, list[str]]] = {}
        for number, words in window.items():
            by_language.setdefault(as_written(words).language, {})[number] = words
        results: dict[int, Encoded] = {}
        for language, sentences in by_language.items():
            self._select_language_of(language, [" ".join(words) for words in sentences.values()])
            results |= super()._encode_window(sentences, layers, attention, as_typed)
        return results

    def segment(self, words: list[str]) -> Pieces:
        return self._reader.read_words(words, self._opening_ids)

    def _segment_text(self, sentence: Written) -> Pieces:
        return self._reader.read_text(sentence)

    def _forward(self, batch: list[Pieces], layers: tuple[int, ...], attention: bool) -> Output:
        if attention:
            self._require_square_attention()
        tensors = self._inputs(batch)
        with self._at_speed(attention):
            states_by_layer, weights_by_block = self._run(tensors, max(layers), attention)
        if any(states.shape[:2] != tensors["input_ids"].shape for states in states_by_layer):
            raise InputError(f"{self.name} does not keep one state per token and layer. Write an Encoder for it.")
        return stack_layers(states_by_layer, weights_by_block, layers, attention)

    def _inputs(self, batch: Sequence[Pieces]) -> dict[str, Tensor]:
        """Each is `[batch, token]`."""
        lengths = [len(pieces.ids) for pieces in batch]
        inputs = {
            "input_ids": [pieces.ids for pieces in batch],
            "attention_mask": [[1] * length for length in lengths],
        }
        if self._reader.has_type_ids:
            inputs["token_type_ids"] = [self._reader.type_ids(length) for length in lengths]
        return {name: self._as_batch(rows) for name, rows in inputs.items()}

    @contextmanager
    def _at_speed(self, attention: bool = False) -> Iterator[None]:
        is_fused = self._traits.can_fuse_attention and not attention
        with fast_products(self._model.device), fused_attention(self._encoder) if is_fused else nullcontext():
            yield

    def _run(self, tensors: dict[str, Tensor], top_layer: int, attention: bool) -> tuple[Sequence[Tensor], Any]:
        """Return the states `[batch, token, width]` of each layer up to at least `top_layer`, and any attention."""
        block_count = self._traits.block_count
        if self._traits.can_stop_early and top_layer < block_count and not attention:
            return lower_layers(self._encoder, tensors, block_count, top_layer), []
        output = self._encoder(**tensors, output_hidden_states=True, output_attentions=attention)
        states_by_layer = output.hidden_states
        if not self._traits.lists_embeddings:  # Such a model lists its top block twice: before and after the norm.
            embedded = self._encoder.get_input_embeddings()(tensors["input_ids"])
            states_by_layer = (embedded, *states_by_layer[:-2], states_by_layer[-1])
        return states_by_layer, output.attentions if attention else []

    def _embeddings(self) -> Tensor:
        return self._encoder.get_input_embeddings().weight

    def _telling_weights(self) -> list[Tensor]:
        """A checkpoint may lack the pooler, which is then drawn anew each time."""
        return [weights for name, weights in self._encoder.named_parameters() if "pooler" not in name]

    def untrained_copy(self) -> "HubEncoder":
        model_class = type(self._model)
        with silence_transformers():
            model = model_class(copy.deepcopy(self._model.config))
        feed_language_embeddings(model)
        untrained_model = copy.copy(self)  # It shares the tokenizer and the traits.
        untrained_model._hold(model.to(self._model.dtype).eval())  # noqa: SLF001
        untrained_model.move_to(self._model.device)
        untrained_model.edits = ()  # They were fitted to the trained weights.
        encoder = encoder_of(model)
        seed = torch.initial_seed()
        trained = self._with_output_layer
        untrained_model._with_output_layer = cache(lambda: with_untrained_output_layer(encoder, trained(), seed))  # noqa: SLF001
        return untrained_model

    @property
    def sites(self) -> Sites:
        with silence_transformers():
            sites = self._find_sites(self._traits.block_count) if self._traits.can_stop_early else None
        if sites is None:
            problem = f"{self.name} is a {family_of(self._model)}, whose layers cannot be edited one by one"
            raise NotAvailable(f"{problem}. Give a model of another family.")
        return sites

    def language_model(self) -> LanguageModel:
        from polyprobe.encoders._hub_scoring import HubLanguageModel, HubTranslator  # It imports this module.

        return HubTranslator(self) if self._model.config.is_encoder_decoder else HubLanguageModel(self)

    @torch.no_grad()
    def decoder_attention(self, words: list[str], language: str | None) -> Attended:
        """Translate by beam search, and then feed the translation to the decoder again to read its attention."""
        if not self.target_languages or not self._model.can_generate():
            return super().decoder_attention(words, language)
        self._select_language_of(as_written(words).language, [" ".join(words)])
        cue = language_cue(self._model.config, self._tokenizer, language or self.target_languages[0], code=None)
        pieces = self._insert_prefix(self.checked_pieces(1, words, as_typed=True), cue.prefix)
        self._check_length("With its language prefix, the sentence", len(pieces.ids))

        source = self._as_batch([pieces.ids])  # [1, source]
        with self.editing([pieces]):
            target = self._generate(source, cue.first_token)  # [1, 1 + target], opening with the decoder's start token
            output = self._model(input_ids=source, decoder_input_ids=target[:, :-1], output_attentions=True)

        rows = self._translation_axis(target[0, 1:].tolist(), cue.first_token)
        columns = Tokens(pieces.tokens, pieces.word_ids, words)
        return self._as_attended(output.cross_attentions, rows, columns, outcome=" ".join(rows.words))

    @torch.no_grad()
    def pair_attention(self, premise: str, hypothesis: str) -> tuple[Attended, list[int | None]]:
        if not self._can_read_pairs():
            return super().pair_attention(premise, hypothesis)
        self._select_language_of(None, [premise, hypothesis])
        self._require_square_attention()
        encoding = self._tokenizer(premise, hypothesis, split_special_tokens=True, verbose=False)
        self._check_length("The pair", len(encoding["input_ids"]))
        inputs = {name: self._as_batch([row]) for name, row in encoding.items()}  # each [1, token]

        texts = [premise, hypothesis]
        axis = _pair_axis(encoding, texts, self._reader.labels(encoding, texts))

        network = self._model if is_classifier(self._model.config) else self._encoder
        with self.editing([Pieces(axis.tokens, encoding["input_ids"], axis.word_ids)]):
            output = network(**inputs, output_attentions=True)
        if is_classifier(self._model.config):
            probability, label_id = output.logits[0].softmax(-1).max(-1)
            outcome = f"{self._model.config.id2label[int(label_id)]} ({float(probability):.0%})"
        else:
            outcome = "no label: the model is not a classifier"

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
            family = family_of(self._model)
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
            extents=[(first + len(prefix_ids), last + len(prefix_ids)) for first, last in pieces.extents or []],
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

    def _translation_axis(self, ids: list[int], language_tag: int | None) -> Tokens:
        """The tag of the translation's language counts as a special token."""

        def spell(tokens: list[str]) -> str:
            """A word of nothing but a space is shown as its token."""
            return self._tokenizer.convert_tokens_to_string(tokens).strip() or tokens[0]

        # A model may have more outputs than its tokenizer has tokens. The tokenizer gives None for those.
        tokens = [token or "<unk>" for token in self._tokenizer.convert_ids_to_tokens(ids)]
        special_ids = {language_tag, *self._tokenizer.all_special_ids}
        is_special = [token_id in special_ids for token_id in ids]
        return translation_axis(tokens, is_special, (WORD_START, BYTE_LEVEL_SPACE), spell)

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


def _pair_axis(encoding: Any, texts: list[str], labels: list[str]) -> Tokens:
    """Group the tokens of a pair into words. The second text's words are numbered after the first's, and not from 0."""
    words: list[str] = []
    word_ids = []
    pair_word_ids: dict[tuple[int, int], int] = {}  # from a text and one of its words to that word's place in `words`
    for text_index, word in zip(encoding.sequence_ids(), encoding.word_ids(), strict=True):
        if text_index is None:
            word_ids.append(SPECIAL)
            continue
        if (text_index, word) not in pair_word_ids:
            pair_word_ids[text_index, word] = len(words)
            start, end = encoding.word_to_chars(word, sequence_index=text_index)
            words.append(texts[text_index][start:end].strip())
        word_ids.append(pair_word_ids[text_index, word])
    return Tokens(labels, word_ids, words)
