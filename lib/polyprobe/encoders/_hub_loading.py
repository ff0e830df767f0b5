"""Loading a Hugging Face model and its tokenizer, and reading the facts that each family keeps in its own place."""

from typing import Any

import torch

from polyprobe.errors import InputError
from polyprobe.hub import encoder_of, load_pretrained, set_source_language


def load_tokenizer(name: str, revision: str | None, language: str | None) -> Any:
    tokenizer = load_pretrained("AutoTokenizer", name, revision=revision)
    # Where the files are missing, transformers makes a tokenizer with hardly more than the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        raise InputError(f"{name} has no tokenizer files. Save the tokenizer into the same folder.")
    set_source_language(name, tokenizer, language)
    return tokenizer


def load_model(name: str, revision: str | None, dtype: str) -> Any:
    """Load a model, and refuse it if any of its encoder's weights are missing from its files."""
    config = load_pretrained("AutoConfig", name, revision=revision)
    model, report = load_pretrained(
        _auto_class_name(config),
        name,
        revision=revision,
        attn_implementation="eager",  # The default kernel gives no attention, and no error either.
        dtype=getattr(torch, dtype),
        output_loading_info=True,
    )
    text_model = _text_model_of(model)
    missing = _missing_weights(model, encoder_of(text_model), report["missing_keys"])
    if missing:  # transformers has filled them with random numbers.
        raise InputError(f"{name} lacks {len(missing)} of its encoder's weights, such as {missing[0]}. Save it again.")
    return text_model


def _text_model_of(model: Any) -> Any:
    """Return the text part of a model that also reads images, such as Gemma 3, and any other model as it is.

    Such a model's own configuration has no layers or width. It nests that of the text part, which has them.
    """
    if hasattr(model.config, "text_config") and not model.config.is_encoder_decoder:
        return model.get_decoder()
    return model


def _auto_class_name(config: Any) -> str:
    """Choose the class that keeps a model's classifier or decoder, for `pair_attention` and `decoder_attention`."""
    if is_classifier(config):
        return "AutoModelForSequenceClassification"
    if _has_architecture(config, ending="EncoderModel"):  # such as T5's encoder, saved without its decoder
        return "AutoModelForTextEncoding"
    if config.is_encoder_decoder:
        return "AutoModelForSeq2SeqLM"
    return "AutoModel"


def _missing_weights(model: Any, encoder: Any, missing_names: list[str]) -> list[str]:
    """Pick the missing weights that states depend on. BERT's pooler is not among them."""
    encoder_weight_ids = {id(weight) for weight in encoder.parameters()}
    weights = dict(model.named_parameters(remove_duplicate=False))
    return sorted(
        name for name in missing_names if id(weights.get(name)) in encoder_weight_ids and "pooler" not in name
    )


def _has_architecture(config: Any, ending: str) -> bool:
    return any(architecture.endswith(ending) for architecture in config.architectures or [])


def is_classifier(config: Any) -> bool:
    return _has_architecture(config, ending="ForSequenceClassification")


def neutral_opening_ids(config: Any, tokenizer: Any) -> list[int]:
    """Find a token that can open a sentence and says nothing about it. GPT-2's end of text also begins a text."""
    for attribute in ("bos_token_id", "eos_token_id", "pad_token_id", "unk_token_id"):
        for owner in (tokenizer, config):
            token_id = getattr(owner, attribute, None)
            if isinstance(token_id, int) and 0 <= token_id < len(tokenizer):
                return [token_id]
    return tokenizer(".", add_special_tokens=False)["input_ids"]
