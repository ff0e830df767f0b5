"""Translate with a Hugging Face model, from the hub or from a folder."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from polyprobe.errors import InputError, NotAvailable
from polyprobe.hub.files import current_commit
from polyprobe.hub.languages import SourceLanguages, language_cue
from polyprobe.hub.loading import load_config, load_model
from polyprobe.nli.backends import batches_by_length, hash_weights
from polyprobe.training.device import pick_device
from polyprobe.training.kernels import fast_products

_DEFAULT_MAX_TOKENS = 512  # for a model, such as T5, whose configuration names no limit


def load_translator(name: str, commit: str | None) -> tuple[Any, Any]:
    """Return a translation model and its tokenizer, ready to read English."""
    config = load_config(name, commit)
    model, tokenizer, new_weights = load_model(name, commit, config, "AutoModelForSeq2SeqLM", dtype=torch.float32)
    if new_weights:
        raise InputError(f"{name} lacks {len(new_weights)} of its weights, such as {new_weights[0]}. Save it again.")
    languages = SourceLanguages(name, model, tokenizer)
    if languages.codes:
        languages.select("en")
    return model, tokenizer


class HubModel:
    """A `Backend`. `code` is the model's own name for `language`, or None if it is to be guessed."""

    price = 0.0

    def __init__(
        self, model: str, language: str, code: str | None, beam: int, device: str, revision: str | None = None
    ) -> None:
        identity = model
        if Path(model).is_dir():
            identity = f"Hugging Face model {hash_weights(Path(model))}"
        if code:
            identity += f" ({code})"
        self.name = f"{identity}, beam {beam}"
        self.language = language
        self._name_or_folder = model
        self._code = code
        self._beam = beam
        self._device = device
        self._revision = revision

    @cached_property
    def commit(self) -> str | None:
        """The commit that the model's name stands for. None for a folder, and for a model that cannot be had."""
        if Path(self._name_or_folder).is_dir():
            return None
        try:
            return current_commit(self._name_or_folder, self._revision)
        except NotAvailable:
            return None  # The journal may still hold all that is asked for.

    def translate(self, sentences: Sequence[str]) -> Iterator[dict[str, str]]:
        model, tokenizer = load_translator(self._name_or_folder, self.commit or self._revision)
        # A model is told its target language by a prefix to its input, or by a token that opens its output.
        prefix, language_token = language_cue(model.config, tokenizer, self.language, self._code)
        model.to(pick_device(self._device)).eval()
        max_tokens = getattr(model.config, "max_position_embeddings", None) or _DEFAULT_MAX_TOKENS

        for batch in batches_by_length(sentences):
            prefixed = [prefix + sentence for sentence in batch]
            inputs = tokenizer(prefixed, padding=True, return_tensors="pt", verbose=False)
            _refuse_long_sentences(batch, inputs, max_tokens)
            ids = self._generate(model, inputs, language_token, max_tokens)
            texts = tokenizer.batch_decode(ids, skip_special_tokens=True)
            yield {sentence: text.strip() for sentence, text in zip(batch, texts, strict=True)}

    @torch.no_grad()
    def _generate(self, model: Any, inputs: Any, language_token: int | None, max_tokens: int) -> torch.Tensor:
        """Return the translations' ids `[sentence, token]`, without the start token and the language's token."""
        source_tokens = inputs["input_ids"].shape[1]
        max_length = min(max_tokens, 3 * source_tokens + 10)  # ends a translation that loops
        options = {"num_beams": self._beam, "do_sample": False, "max_length": max_length}
        if language_token is not None:
            options["forced_bos_token_id"] = language_token
        with fast_products(model.device):
            ids = model.generate(**inputs.to(model.device), **options)
        opening_tokens = 1 if language_token is None else 2
        return ids[:, opening_tokens:]


def _refuse_long_sentences(batch: list[str], inputs: Any, max_tokens: int) -> None:
    length = inputs["input_ids"].shape[1]
    if length > max_tokens:
        longest = batch[int(inputs["attention_mask"].sum(dim=1).argmax())]
        raise InputError(
            f"A sentence has {length} tokens, over the model's {max_tokens}: {longest[:60]!r}... Split it."
        )
