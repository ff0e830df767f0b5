"""How a Hugging Face model behaves, found by running it on a few tokens. No list of families could be complete."""

from typing import Any, NamedTuple

import torch
from torch import Tensor


class Traits(NamedTuple):
    is_causal: bool  # a token sees only those before it
    ignores_padding: bool  # a sentence's states are the same beside a longer one


def _differs(first: Tensor, second: Tensor, tolerance: float) -> bool:
    """Whether two states [token, dim] differ by more than `tolerance`, as a share of their length."""
    return bool(((first - second).float().norm(dim=-1) > tolerance * first.float().norm(dim=-1)).any())


@torch.no_grad()
def find_traits(encoder: Any, vocabulary_size: int) -> Traits:
    def top_states(ids: Tensor, real: int) -> Tensor:
        """[token, dim], where the tokens after the first `real` are masked."""
        mask = (torch.arange(len(ids)) < real).long()
        inputs = {"input_ids": ids[None].to(encoder.device), "attention_mask": mask[None].to(encoder.device)}
        return encoder(**inputs, output_hidden_states=True).hidden_states[-1][0]

    ids = torch.arange(vocabulary_size // 2, vocabulary_size // 2 + 8) % vocabulary_size
    other_ending = torch.cat([ids[:4], ids[:4]])
    is_causal = not _differs(top_states(ids, 8)[:4], top_states(other_ending, 8)[:4], 1e-6)
    rounding = max(1e-4, 8 * torch.finfo(encoder.dtype).eps)
    ignores_padding = not _differs(top_states(ids[:4], 4), top_states(ids, 4)[:4], rounding)
    return Traits(is_causal, ignores_padding)


@torch.no_grad()
def has_square_attention(encoder: Any, blocks: int) -> bool:
    """Whether each block gives [batch, head, n, n]. A band of fixed width is square at one length, so two are tried."""
    for length in (6, 7):
        ids = torch.zeros(1, length, dtype=torch.long, device=encoder.device)
        weights = encoder(input_ids=ids, attention_mask=torch.ones_like(ids), output_attentions=True).get("attentions")
        shapes = [tuple(getattr(block, "shape", ()))[2:] for block in weights or []]
        if shapes != [(length, length)] * blocks:
            return False
    return True
