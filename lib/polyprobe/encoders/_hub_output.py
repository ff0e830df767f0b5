"""The output layer of a Hugging Face model, which the probes do not need, and so is loaded only for a first score."""

import copy
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from polyprobe.errors import InputError
from polyprobe.hub.files import silence_transformers
from polyprobe.hub.loading import family_of, load_config, load_model

_SAME_LOGITS = 1e-3  # as a share of the largest logit


def with_output_layer(encoder: Any, name: str, revision: str | None, is_causal: bool) -> Any:
    """Load the language model, and put `encoder` in the place of its own, so that the weights are held only once."""
    remedy = "Give the model as it was pretrained, with its language-model head."
    config = load_config(name, revision)
    if not _has_language_model_class(config, is_causal):
        raise InputError(f"{name} is a {family_of(encoder)}, which has no language-model head. Give another model.")
    kind = "AutoModelForCausalLM" if is_causal else "AutoModelForMaskedLM"
    model, _, new_weights = load_model(name, revision, config, kind, attn_implementation="eager", dtype=encoder.dtype)
    missing = [weight for weight in new_weights if "pooler" not in weight]
    if missing:
        raise InputError(f"{name} has no trained language-model head: it lacks {missing[0]}. {remedy}")
    if type(model.base_model) is not type(encoder):
        raise InputError(f"{name} is a {family_of(model)}, which cannot be scored. Give a model of text alone.")

    sample = torch.arange(4, 9)[None]
    with torch.no_grad(), silence_transformers():
        as_saved = model(input_ids=sample).logits.float()
        model = _around(model, encoder)
        as_loaded = model(input_ids=sample.to(encoder.device)).logits.float().cpu()
    rounding = max(_SAME_LOGITS, 32 * torch.finfo(encoder.dtype).eps)
    if (as_saved - as_loaded).abs().max() > rounding * as_saved.abs().max():
        raise InputError(f"The files of {name} have changed since it was loaded. Load it again.")
    return model


def with_untrained_output_layer(encoder: Any, trained: Any, seed: int) -> Any:
    """A language model of the class of `trained`, with random weights around an untrained `encoder`."""
    with torch.random.fork_rng(devices=[]), silence_transformers():
        torch.default_generator.manual_seed(seed)
        model = type(trained)(copy.deepcopy(trained.config))
    return _around(model.to(trained.dtype).eval(), encoder)


def _has_language_model_class(config: Any, is_causal: bool) -> bool:
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

    return type(config) in (MODEL_FOR_CAUSAL_LM_MAPPING if is_causal else MODEL_FOR_MASKED_LM_MAPPING)


def _around(model: Any, encoder: Any) -> Any:
    output_layer = model.get_output_embeddings()
    is_tied = output_layer is not None and output_layer.weight is model.get_input_embeddings().weight
    setattr(model, model.base_model_prefix, encoder)
    if is_tied:
        output_layer.weight = encoder.get_input_embeddings().weight
    return model.to(encoder.device)


def logits_at(model: Any, inputs: dict[str, Any], rows: Tensor, positions: Tensor) -> Tensor:
    """Return `[place, vocabulary]`. The output layer, which is as wide as the vocabulary, gets these places alone."""
    picked = []

    def pick_places(_: nn.Module, args: tuple[Tensor]) -> Tensor:
        picked.append(True)
        return args[0][rows, positions][None]  # [1, place, width]

    with ExitStack() as hooks:
        if model.get_output_embeddings() is not None:
            hooks.enter_context(model.get_output_embeddings().register_forward_pre_hook(pick_places))
        logits = model(**inputs).logits
    return logits[0] if picked else logits[rows, positions]  # MobileBERT uses that layer's weights without calling it.
