"""What an encoder needs to know of a Hugging Face model.

A little is in its config. How it behaves is found by running it on a few tokens: no list of families could be complete.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from polyprobe.encoders._hub_shortcuts import fused_attention, lower_layers

_HALF = 4  # The test sentence has two halves of this many tokens.
_CAUSAL_TOLERANCE = 1e-6  # Both tolerances are shares of a state's norm. Inputs of one length are rounded alike.
_MIN_PADDING_TOLERANCE = 1e-4  # Inputs of different lengths are not rounded alike, so this one is wider.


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


class Traits(NamedTuple):
    block_count: int
    is_causal: bool  # A token sees only the tokens before it.
    ignores_padding: bool  # A sentence has the same states when it is padded to the length of a longer one.
    lists_embeddings: bool  # Its `hidden_states` begin with the embeddings. Mamba's begin with the first block.
    has_final_norm: bool  # The last of its `hidden_states` has passed a norm that belongs to no block.
    can_stop_early: bool  # `lower_layers` gives its states.
    can_fuse_attention: bool  # It gives the same states under `fused_attention`.


@torch.no_grad()
def find_traits(encoder: Any, vocabulary_size: int) -> Traits:
    """Test how the states of one half of a sentence change with its other half, and with padding."""
    first_id = vocabulary_size // 2  # Ids from the middle of a vocabulary are ordinary tokens, not special ones.
    sentence = torch.arange(first_id, first_id + 2 * _HALF) % vocabulary_size
    first_half, second_half = sentence.split(_HALF)
    states = _states(encoder, sentence)  # [layer, token, width]

    with_other_ending = _states(encoder, torch.cat([first_half, first_half]))
    is_causal = not _differ(states[-1, :_HALF], with_other_ending[-1, :_HALF], _CAUSAL_TOLERANCE)

    with_other_opening = _states(encoder, torch.cat([second_half, second_half]))
    sees_context_at_once = _differ(states[0, _HALF:], with_other_opening[0, _HALF:], _CAUSAL_TOLERANCE)
    # Embeddings may see context too, as MobileBERT's do, but then they are no block's output.
    lists_embeddings = not (sees_context_at_once and _is_output_of(_blocks(encoder), encoder, sentence, layer=0))

    alone = _states(encoder, first_half)
    with_padding = _states(encoder, sentence, mask_second_half=True)
    rounding = max(_MIN_PADDING_TOLERANCE, 8 * torch.finfo(encoder.dtype).eps)
    ignores_padding = not _differ(alone[-1], with_padding[-1, :_HALF], rounding)

    has_final_norm = _is_output_of(_norms_outside_blocks(encoder), encoder, sentence, layer=-1)
    block_count = len(states) - 1

    def stopping_early() -> Tensor:
        inputs = _inputs(encoder, sentence, mask_second_half=True)
        return torch.cat(lower_layers(encoder, inputs, block_count, top_layer=block_count - 1))

    def fusing() -> Tensor:
        with fused_attention(encoder):
            return _states(encoder, sentence, mask_second_half=True)

    can_stop_early = lists_embeddings and _gives(stopping_early, with_padding[:-1], rounding)
    # The fused kernel leaves out Gemma 2's cap on attention scores, which a short sentence would not show.
    has_cap = getattr(encoder.config, "attn_logit_softcapping", None) is not None
    can_fuse_attention = not has_cap and _gives(fusing, with_padding, rounding)
    return Traits(
        block_count, is_causal, ignores_padding, lists_embeddings, has_final_norm, can_stop_early, can_fuse_attention
    )


def _gives(shortcut: Callable[[], Tensor], expected: Tensor, tolerance: float) -> bool:
    """Tell whether a shortcut gives these states, `[layer, token, width]`, for the half that is not padding."""
    try:
        states = shortcut()
    except Exception:  # A model that a shortcut does not suit fails in a way of its own.
        return False
    return states.shape == expected.shape and not _differ(expected[:, :_HALF], states[:, :_HALF], tolerance)


def _blocks(encoder: Any) -> list[nn.Module]:
    """A block is an item of a list, so its name ends in its number, as in `layers.3`."""
    return [module for name, module in encoder.named_modules() if name.rpartition(".")[2].isdecimal()]


def _norms_outside_blocks(encoder: Any) -> list[nn.Module]:
    norms = []
    for name, module in encoder.named_modules():
        is_in_block = any(part.isdecimal() for part in name.split("."))
        if "Norm" in type(module).__name__ and not is_in_block:
            norms.append(module)
    return norms


def _is_output_of(modules: list[nn.Module], encoder: Any, ids: Tensor, layer: int) -> bool:
    """Tell whether one of the modules gives exactly the states that `hidden_states` has in this place."""
    outputs = []

    def keep_output(module: nn.Module, arguments: Any, output: Any) -> None:
        outputs.append(output[0] if isinstance(output, tuple) else output)

    with ExitStack() as hooks:
        for module in modules:
            hooks.enter_context(module.register_forward_hook(keep_output))
        states = _states(encoder, ids)[layer]
    return any(isinstance(output, Tensor) and torch.equal(output.squeeze(0), states) for output in outputs)


def _inputs(encoder: Any, ids: Tensor, mask_second_half: bool) -> dict[str, Tensor]:
    input_ids = ids[None].to(encoder.device)  # [1, token]
    mask = torch.ones_like(input_ids)
    if mask_second_half:
        mask[:, _HALF:] = 0
    return {"input_ids": input_ids, "attention_mask": mask}


def _states(encoder: Any, ids: Tensor, mask_second_half: bool = False) -> Tensor:
    """Return transformers' `hidden_states` for one sentence, as `[layer, token, width]`."""
    output = encoder(**_inputs(encoder, ids, mask_second_half), output_hidden_states=True)
    shapes = {states.shape for states in output.hidden_states}
    if len(shapes) > 1 or shapes.pop()[:-1] != (1, len(ids)):
        raise ValueError("it does not keep one state of one width for each token and layer")
    return torch.cat(list(output.hidden_states))


def _differ(first: Tensor, second: Tensor, tolerance: float) -> bool:
    """Tell whether any token's two states, `[token, width]`, differ by more than `tolerance` times their norm."""
    distances = (first - second).float().norm(dim=-1)
    norms = first.float().norm(dim=-1)
    return bool((distances > tolerance * norms).any())


@torch.no_grad()
def has_square_attention(encoder: Any, block_count: int) -> bool:
    """Tell whether each block gives attention from every token to every token, `[batch, head, token, token]`.

    A band of fixed width, such as Longformer's, is square at one length. So two lengths are tried.
    """
    for length in (6, 7):
        ids = torch.zeros(1, length, dtype=torch.long, device=encoder.device)
        output = encoder(input_ids=ids, attention_mask=torch.ones_like(ids), output_attentions=True)
        blocks = output.get("attentions") or []
        if len(blocks) != block_count:
            return False
        for weights in blocks:
            if not isinstance(weights, Tensor) or weights.shape[2:] != (length, length):
                return False
    return True
