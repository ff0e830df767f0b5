"""What an encoder needs to know of a Hugging Face model, and each family keeps in its own place."""

from typing import Any


def auto_class_name(config: Any) -> str:
    """Choose the class that keeps a model's classifier or decoder, for `pair_attention` and `decoder_attention`."""
    if is_classifier(config):
        return "AutoModelForSequenceClassification"
    if _has_architecture(config, ending="EncoderModel"):  # such as T5's encoder, saved without its decoder
        return "AutoModelForTextEncoding"
    if config.is_encoder_decoder:
        return "AutoModelForSeq2SeqLM"
    return "AutoModel"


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
