"""Load a Hugging Face model as an NLI classifier, with its labels matched by name, and save one."""

from pathlib import Path
from typing import Any

import torch

from polyprobe.data.nli_pairs import LABELS
from polyprobe.errors import InputError
from polyprobe.hub import load_pretrained, silence_transformers


def load_classifier(name: str, revision: str | None = None) -> tuple[Any, Any]:
    """Return a three-way classifier and its tokenizer. A model with no three-way head gets a new, untrained one."""
    model, tokenizer, _ = _load(name, revision)
    return model, tokenizer


def load_trained_classifier(name: str, revision: str | None = None) -> tuple[Any, Any]:
    """As `load_classifier`, but refuse a model whose answers would come from a new, random head."""
    remedy = "Give a model that was trained on NLI, or train this one with nli.fine_tune."
    own_labels = _own_labels(load_pretrained("AutoConfig", name, revision=revision))
    if len(own_labels) != len(LABELS):
        raise InputError(f"{name} has the classes {', '.join(own_labels):.80}, not {', '.join(LABELS)}. {remedy}")
    model, tokenizer, new_weights = _load(name, revision)
    if new_weights:
        raise InputError(f"{name} lacks some of its classifier's weights, such as {new_weights[0]}. {remedy}")
    return model, tokenizer


def _load(name: str, revision: str | None) -> tuple[Any, Any, list[str]]:
    """The classifier, its tokenizer, and the names of the weights that its files lack."""
    config = load_pretrained("AutoConfig", name, revision=revision)
    labels = _label_order(config, name)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}
    model, report = load_pretrained(
        "AutoModelForSequenceClassification",
        name,
        revision=revision,
        config=config,
        ignore_mismatched_sizes=True,
        dtype=torch.float32,
        output_loading_info=True,
    )
    tokenizer = load_pretrained("AutoTokenizer", name, revision=revision)
    if tokenizer.pad_token is None:  # GPT-2 has none. Its classifier reads the last token that is not padding.
        tokenizer.pad_token = tokenizer.eos_token
        model.config.pad_token_id = tokenizer.pad_token_id
    mismatched = [weight for weight, *_ in report["mismatched_keys"]]
    return model, tokenizer, sorted([*report["missing_keys"], *mismatched])


def _own_labels(config: Any) -> list[str]:
    return [str(label).lower() for _, label in sorted(config.id2label.items())]


def _label_order(config: Any, name: str) -> list[str]:
    """Return the label of each output. A model that already names the three labels keeps its own order."""
    own_labels = _own_labels(config)
    if sorted(own_labels) == sorted(LABELS):
        return own_labels
    if len(own_labels) == len(LABELS):
        raise InputError(
            f"{name}: its three classes are called {', '.join(own_labels)}, so their order is unknown. "
            f"Set id2label in its config.json to {', '.join(LABELS)} in the model's order."
        )
    return list(LABELS)


def save(model: Any, tokenizer: Any, folder: Path) -> None:
    """Write a model and its tokenizer as a Hugging Face folder, with no progress bar."""
    with silence_transformers():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
