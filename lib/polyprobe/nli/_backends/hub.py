"""Hugging Face translation models. Each family is told the target language in its own way."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from polyprobe._errors import InputError, suggest
from polyprobe.nli._backends import by_length, content_id
from polyprobe.nli._models import loading
from polyprobe.training._device import pick_device

# For Marian and NLLB, which use three letters. Any other language needs `language_code`.
_ISO_639_3 = {
    "bg": "bul", "cs": "ces", "de": "deu", "el": "ell", "es": "spa", "fi": "fin", "fr": "fra", "hi": "hin",
    "it": "ita", "nl": "nld", "pl": "pol", "pt": "por", "ro": "ron", "ru": "rus", "tr": "tur", "vi": "vie",
}  # fmt: skip


def steering(config: Any, tokenizer: Any, language: str, code: str | None) -> tuple[str, int | None]:
    """The text to put before each sentence, and the token that must open its translation."""
    wanted = [code] if code else [language, _ISO_639_3.get(language, language)]

    def pick(offered: dict[str, Any]) -> Any:
        matches = [name for name in offered if name in wanted or name.split("_")[0] in wanted]
        if len(matches) != 1:
            remedy = (
                f"Set language_code to the model's name for it, or use another model. {suggest(wanted[-1], offered)}"
            )
            raise InputError(f"{config.name_or_path} has no single target language '{wanted[0]}'. {remedy}")
        return offered[matches[0]]

    if hasattr(tokenizer, "lang_code_to_token"):  # M2M-100
        tokenizer.src_lang = "en"
        return "", tokenizer.get_lang_id(pick({name: name for name in tokenizer.lang_code_to_token}))
    if "eng_Latn" in (vocabulary := tokenizer.get_vocab()):  # NLLB
        tokenizer.src_lang = "eng_Latn"
        return "", pick({name: at for name, at in vocabulary.items() if len(name) == 8 and name[3] == "_"})
    if config.model_type == "marian":
        if tags := tokenizer.supported_language_codes:
            return pick({tag.strip("<>"): f"{tag} " for tag in tags}), None
        return pick({tokenizer.target_lang or wanted[0]: ""}), None
    tasks = getattr(config, "task_specific_params", None) or {}
    if prefixes := {
        task.removeprefix("translation_en_to_"): tasks[task]["prefix"]
        for task in tasks
        if task.startswith("translation_en_to_")
    }:
        return pick(prefixes), None  # T5
    raise InputError(
        f"{config.name_or_path} does not say how to pick its target language. Use Marian, NLLB, M2M-100 or T5."
    )


class Hub:
    price = 0.0

    def __init__(self, model: str, language: str, code: str | None, beam: int, device: str) -> None:
        identity = f"Hugging Face model {content_id(Path(model))}" if Path(model).is_dir() else model
        self.name, self.language = f"{identity}{f' ({code})' if code else ''}, beam {beam}", language
        self._model, self._code, self._beam, self._device = model, code, beam, device

    def translate(self, sentences: Sequence[str]) -> Iterator[dict[str, str]]:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        with loading(self._model):
            tokenizer, model = (
                AutoTokenizer.from_pretrained(self._model),
                AutoModelForSeq2SeqLM.from_pretrained(self._model),
            )
        prefix, first = steering(model.config, tokenizer, self.language, self._code)
        model.to(pick_device(self._device)).eval()
        limit = getattr(model.config, "max_position_embeddings", None) or 512
        for batch in by_length(sentences):
            inputs = tokenizer(
                [prefix + sentence for sentence in batch], padding=True, return_tensors="pt", verbose=False
            )
            if (length := inputs["input_ids"].shape[1]) > limit:
                longest = batch[int(inputs["attention_mask"].sum(1).argmax())]
                raise InputError(
                    f"A sentence has {length} tokens, over the model's {limit}: {longest[:60]!r}... Split it."
                )
            options = {"num_beams": self._beam, "do_sample": False, "max_length": min(limit, 3 * length + 10)}
            with torch.no_grad():
                ids = model.generate(
                    **inputs.to(model.device), **options, **({} if first is None else {"forced_bos_token_id": first})
                )
            # The start token, and the language's token if there is one, are not text.
            texts = tokenizer.batch_decode(ids[:, 1 + (first is not None) :], skip_special_tokens=True)
            yield {sentence: text.strip() for sentence, text in zip(batch, texts, strict=True)}
