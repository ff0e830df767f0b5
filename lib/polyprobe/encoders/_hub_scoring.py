"""The log-probabilities of Hugging Face models. These classes are the other half of `HubEncoder`."""
# ruff: noqa: SLF001

from collections.abc import Sequence
from typing import TYPE_CHECKING

from torch import Tensor

from polyprobe.encoders._hub_output import logits_at
from polyprobe.encoders.alignment import Pieces
from polyprobe.encoders.language_model import CAUSAL, MASKED, TRANSLATION, LanguageModel, Query
from polyprobe.errors import InputError
from polyprobe.hub.languages import LanguageCue, language_cue
from polyprobe.text.written import Written

if TYPE_CHECKING:
    from polyprobe.encoders._hub import HubEncoder


class HubLanguageModel(LanguageModel):
    """A causal or a masked model."""

    encoder: "HubEncoder"

    def __init__(self, encoder: "HubEncoder") -> None:
        super().__init__(encoder)
        self.kind = CAUSAL if encoder._traits.is_causal else MASKED
        self.mask_id = encoder._tokenizer.mask_token_id
        self._model = encoder._with_output_layer().to(encoder.device)
        if self.kind == MASKED and self.mask_id is None:
            raise InputError(f"The tokenizer of {encoder.name} has no mask token. Save the model's own with it.")

    def pieces(self, number: int, sentence: Written) -> Pieces:
        self.encoder._select_language_of(sentence.language, [sentence.text])
        return super().pieces(number, sentence)

    def _logits(self, batch: Sequence[Query], rows: Tensor, positions: Tensor) -> Tensor:
        self.encoder._select_language_of(batch[0].language or "en", [])
        inputs = self.encoder._inputs([query.pieces for query in batch])
        options = {"use_cache": False} if self.kind == CAUSAL else {}
        with self.encoder._at_speed():
            return logits_at(self._model, inputs | options, rows, positions)


class HubTranslator(LanguageModel):
    """A model with an encoder and a decoder."""

    kind = TRANSLATION
    encoder: "HubEncoder"

    def __init__(self, encoder: "HubEncoder") -> None:
        super().__init__(encoder)
        self._model = encoder._model
        self._tokenizer = encoder._tokenizer
        self._cues: dict[str | None, LanguageCue] = {}
        if encoder._new_weights or not self._model.can_generate():
            raise InputError(f"{encoder.name} has no trained decoder and output layer. Give the whole translator.")
        if encoder._source_languages.codes and not encoder.target_languages:
            raise InputError(f"{encoder.name} cannot be told its target language. Use Marian, NLLB, M2M-100 or T5.")

    def translation_query(self, number: int, source: Written, text: str, language: str | None) -> Query:
        if language not in self._cues:
            self._cues[language] = self._cue(language)
        cue = self._cues[language]
        self.encoder._select_language_of(None, [source.text])
        pieces = self.encoder._insert_prefix(self.pieces(number, source), cue.prefix)
        self.encoder._check_length(f"With its language prefix, source {number}", len(pieces.ids))

        given = [self._model.config.decoder_start_token_id]
        options = {"split_special_tokens": True, "verbose": False}
        if cue.first_token is None:
            scored = self._tokenizer(text_target=text, **options)["input_ids"]
        else:
            given.append(cue.first_token)
            body = self._tokenizer(text, add_special_tokens=False, **options)["input_ids"]
            scored = [*body, self._tokenizer.eos_token_id]
        target = (*given, *scored[:-1])
        self.encoder._check_length(f"Sentence {number}", len(target))
        return Query(pieces, tuple(enumerate(scored, start=len(given) - 1)), target, language)

    def _cue(self, language: str | None) -> LanguageCue:
        targets = self.encoder.target_languages
        if not targets:
            return LanguageCue()
        return language_cue(self._model.config, self._tokenizer, self.target_language(language), code=None)

    def _logits(self, batch: Sequence[Query], rows: Tensor, positions: Tensor) -> Tensor:
        inputs = self.encoder._inputs([query.pieces for query in batch])
        target = self.encoder._as_batch([query.target for query in batch])  # No token sees the padding after it.
        with self.encoder._at_speed(attention=True):  # The decoder has not been tried with fused attention.
            return logits_at(self._model, inputs | {"decoder_input_ids": target, "use_cache": False}, rows, positions)
