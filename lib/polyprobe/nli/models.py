"""Load a Hugging Face model as an NLI classifier, with its labels matched by name, and save one."""

from pathlib import Path
from typing import Any

import pandas as pd
import torch

from polyprobe.data.nli_pairs import LABELS
from polyprobe.errors import InputError
from polyprobe.hub.files import cause_of, silence_transformers
from polyprobe.hub.languages import SourceLanguages
from polyprobe.hub.loading import family_of, load_config, load_model
from polyprobe.text.languages import guess_language, require_english

_PADDING_TOLERANCE = 1e-3  # as a share of the largest logit
_SAMPLE_PAIRS = 200  # from which a table's language is told


def load_classifier(name: str, revision: str | None = None) -> tuple[Any, Any]:
    """Return a three-way classifier and its tokenizer. A model with no three-way head gets a new, untrained one."""
    model, tokenizer, _ = _load(name, revision)
    return model, tokenizer


def load_trained_classifier(name: str, revision: str | None = None) -> tuple[Any, Any]:
    """As `load_classifier`, but refuse a model whose answers would come from a new, random head."""
    remedy = "Give a model that was trained on NLI, or train this one with nli.fine_tune."
    own_labels = _own_labels(load_config(name, revision))
    if len(own_labels) != len(LABELS):
        raise InputError(f"{name} has the classes {', '.join(own_labels):.80}, not {', '.join(LABELS)}. {remedy}")
    model, tokenizer, new_weights = _load(name, revision)
    if new_weights:
        raise InputError(f"{name} lacks some of its classifier's weights, such as {new_weights[0]}. {remedy}")
    return model, tokenizer


def _load(name: str, revision: str | None) -> tuple[Any, Any, list[str]]:
    """The classifier, its tokenizer, and the names of the weights that its files lack."""
    config = load_config(name, revision)
    labels = _label_order(config, name)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}
    options = {"ignore_mismatched_sizes": True, "dtype": torch.float32}
    model, tokenizer, new_weights = load_model(name, revision, config, "AutoModelForSequenceClassification", **options)
    if tokenizer.pad_token is None:  # as GPT-2's is
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
    # A causal model's classifier reads the last token that its configuration does not call padding.
    model.config.get_text_config().pad_token_id = tokenizer.pad_token_id
    SourceLanguages(name, model, tokenizer).select_any()
    model.ignores_padding = _choose_padding_side(name, model, tokenizer)
    return model, tokenizer, new_weights


@torch.no_grad()
def _choose_padding_side(name: str, model: Any, tokenizer: Any) -> bool:
    """Make the tokenizer pad where that leaves a pair's logits as they are. Return False if neither side does.

    That is the right for most models, and the left for XLNet. FNet mixes padding into every state.
    """
    premises = ["a", "a a a a"]
    try:
        alone = model(**tokenizer(premises[0], "a", return_tensors="pt")).logits[0]
    except Exception as error:  # A model that needs more than a tokenizer gives fails in a way of its own.
        problem = f"{name} is a {family_of(model)}, which cannot classify a pair ({cause_of(error)})"
        raise InputError(f"{problem}. Give another model.") from error
    sides = ("right", "left") if tokenizer.pad_token is not None else ()
    for side in sides:
        inputs = tokenizer(premises, ["a", "a"], padding=True, padding_side=side, return_tensors="pt")
        padded = model(**inputs).logits[0]
        if (padded - alone).abs().max() <= _PADDING_TOLERANCE * alone.abs().max():
            tokenizer.padding_side = side
            return True
    return False


def select_language(model: Any, tokenizer: Any, pairs: pd.DataFrame, language: str | None) -> None:
    """Tell a model such as XLM the language of the pairs. If none is given, they must be English."""
    languages = SourceLanguages(model.name_or_path, model, tokenizer)
    if language is None and languages.codes:
        require_english(model.name_or_path, pairs.premise)
        language = "en"
    if language is not None:
        languages.select(language)


def select_language_by_text(model: Any, tokenizer: Any, pairs: pd.DataFrame) -> None:
    """For a study, whose tables are long enough to show their language."""
    languages = SourceLanguages(model.name_or_path, model, tokenizer)
    if languages.codes:
        languages.select(guess_language(" ".join(pairs.premise[:_SAMPLE_PAIRS]), expected=["en"]))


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
