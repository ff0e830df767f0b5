"""Find where a Hugging Face model can be edited. Each place is tried on a few tokens before it is trusted."""

from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from polyprobe.encoders._hub_shortcuts import block_list
from polyprobe.encoders.editing import Sites, block_input, recording, replaying

# What a block calls the layer W_O, which follows its self-attention heads.
_HEAD_OUTPUT_NAMES = (
    "attention.output.dense",  # BERT, RoBERTa, XLM-R, ELECTRA, DeBERTa
    "attention.out_lin",  # DistilBERT
    "attention.attn.o",  # MPNet
    "attn.Wo",  # ModernBERT
    "attn.c_proj",  # GPT-2
    "attention.dense",  # GPT-NeoX
    "self_attn.o_proj",  # Llama, Qwen, Gemma
    "self_attn.out_proj",  # BART, Marian, NLLB, OPT
    "layer.0.SelfAttention.o",  # T5
)


@torch.no_grad()
def find_sites(encoder: Any, block_count: int) -> Sites | None:
    """None if a change to a block's input would not be a change to the layer that the probes see."""
    blocks = list(block_list(encoder, block_count))
    ids = torch.arange(4, 9, device=encoder.device)[None]
    inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    head_outputs = _head_outputs(blocks)
    block_inputs: list[Tensor] = []
    head_inputs: list[Tensor] = []

    def keep_input(block: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        block_inputs.append(block_input(args, kwargs))

    with ExitStack() as hooks, recording(blocks) as block_outputs:
        for block in blocks:
            hooks.enter_context(block.register_forward_pre_hook(keep_input, with_kwargs=True))
        for layer in head_outputs:
            hooks.enter_context(layer.register_forward_pre_hook(lambda _, args: head_inputs.append(args[0])))
        output = encoder(**inputs, output_hidden_states=True)

    edited_in_place = [states.data_ptr() for states in (*block_inputs, output[0])]
    if edited_in_place != [states.data_ptr() for states in output.hidden_states]:
        return None
    head_count = getattr(encoder.config, "num_attention_heads", 0)
    are_called = [heads.shape[:-1] for heads in head_inputs] == [ids.shape] * block_count
    if not (are_called and isinstance(head_count, int) and head_count > 0):
        head_outputs = []
    can_replay = _can_replay(encoder, inputs, blocks, block_outputs, output[0])
    return Sites(blocks, encoder, output[0].shape[-1], head_outputs, head_count, can_replay)


def _head_outputs(blocks: list[nn.Module]) -> list[nn.Module]:
    layers_by_name = [dict(block.named_modules()) for block in blocks]
    for name in _HEAD_OUTPUT_NAMES:
        if all(name in layers for layers in layers_by_name):
            return [layers[name] for layers in layers_by_name]
    return []


def _can_replay(encoder: Any, inputs: dict[str, Tensor], blocks: Any, outputs: list[Any], top: Tensor) -> bool:
    """A block that also passes something on behind the scenes, such as its keys, has to be run."""
    try:
        with replaying(blocks, outputs[:-1]):
            return torch.equal(encoder(**inputs)[0], top)
    except Exception:  # Such a model fails in a way of its own.
        return False
