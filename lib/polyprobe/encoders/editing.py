"""Apply edits to a running model, by torch's hooks. They last for one `with` block, so the model never changes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from polyprobe.encoders.alignment import SPECIAL, Pieces, extents_of
from polyprobe.encoders.edits import SUBJECT, Edit
from polyprobe.errors import InputError
from polyprobe.training.device import move


class Sites(NamedTuple):
    """The places in a model at which it can be edited."""

    blocks: Sequence[nn.Module]  # Layer n is the input of blocks[n].
    top: nn.Module  # Its output is the top layer.
    width: int
    head_outputs: Sequence[nn.Module]  # Each block's layer W_O, whose input is its heads, end to end. Empty if unknown.
    head_count: int
    can_replay: bool = True  # Whether the states stay the same under `replaying`.


def block_input(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Tensor:
    """The states among the arguments that a block is called with."""
    return args[0] if args else kwargs["hidden_states"]


def check_edit(edit: Edit, sites: Sites, model: str) -> None:
    """Refuse an edit that does not fit the model that has this description."""
    if not isinstance(edit, Edit):
        raise InputError(f"A {type(edit).__name__} is no edit. Get one from behaviour.erase, flip or silence.")
    block_count = len(sites.blocks)
    if edit.layer is not None and (len(edit.centre) != sites.width or edit.layer > block_count):
        raise InputError(
            f"The edit is for layer {edit.layer} of a model of width {len(edit.centre)}, but {model} has layers 0 to "
            f"{block_count} of width {sites.width}. Fit it to this model."
        )
    if edit.heads and not sites.head_outputs:
        raise InputError(f"The heads of {model} cannot be silenced. Edit its states, with behaviour.erase or flip.")
    for layer, head in edit.heads:
        if layer > block_count or head > sites.head_count:
            raise InputError(
                f"There is no head {head} in layer {layer} of {model}. Its layers go from 1 to {block_count}, and its "
                f"heads from 1 to {sites.head_count}."
            )


@contextmanager
def applying(edits: Sequence[Edit], sites: Sites, batch: Sequence[Pieces]) -> Iterator[None]:
    """Edit whatever the model computes for this batch, which is padded on the right."""
    device = next(sites.top.parameters()).device
    with ExitStack() as hooks:
        for edit in edits:
            is_edited = move(_edited_tokens(edit, batch), device)[..., None]  # [batch, token, 1]
            for layer, head in edit.heads:
                silence = partial(_silence, head, sites.head_count, is_edited)
                hooks.enter_context(sites.head_outputs[layer - 1].register_forward_pre_hook(silence))
            if edit.layer == len(sites.blocks):
                hooks.enter_context(sites.top.register_forward_hook(partial(_edit_output, edit, is_edited)))
            elif edit.layer is not None:
                edit_input = partial(_edit_input, edit, is_edited)
                hooks.enter_context(sites.blocks[edit.layer].register_forward_pre_hook(edit_input, with_kwargs=True))
        yield


def _edited_tokens(edit: Edit, batch: Sequence[Pieces]) -> np.ndarray:
    """[batch, token]: whether the edit applies there."""
    is_edited = np.zeros((len(batch), max(len(pieces.ids) for pieces in batch)), bool)
    for row, pieces in zip(is_edited, batch, strict=True):
        if edit.words is None:
            # A silenced head is silent for [CLS] too, just as if its weights were 0.
            row[: len(pieces.ids)] = True if edit.heads else np.array(pieces.word_ids) != SPECIAL
            continue
        extents = pieces.extents or extents_of(pieces.word_ids)
        for word in _chosen_words(edit, pieces, len(extents)):
            first, last = extents[word]
            row[first : last + 1] = True
    return is_edited


def _chosen_words(edit: Edit, pieces: Pieces, word_count: int) -> Sequence[int]:
    if isinstance(edit.words, tuple):
        if max(edit.words) >= word_count:
            opening = " ".join(pieces.tokens[:8])
            raise InputError(f"{edit!r} cannot apply to {opening!r}..., which has {word_count} words. Count from 0.")
        return edit.words
    if not pieces.subject:
        raise InputError(
            f'An edit of the "{SUBJECT}" needs pairs that say where it stands, as those of data.agreement_pairs do. '
            "For other text, give the places of words, or edit them all."
        )
    return pieces.subject


def _silence(head: int, head_count: int, is_edited: Tensor, _: nn.Module, args: tuple[Tensor]) -> Tensor:
    """Set one head's part of Concat(head_1, ..., head_h) to 0."""
    by_head = args[0].unflatten(-1, (head_count, -1)).clone()  # [batch, token, head, head_width]
    by_head[:, :, head - 1] *= ~is_edited
    return by_head.flatten(-2)


def _edit_input(edit: Edit, is_edited: Tensor, _: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    _edit_states(edit, is_edited, block_input(args, kwargs))


def _edit_output(edit: Edit, is_edited: Tensor, _: nn.Module, args: Any, output: Any) -> None:
    _edit_states(edit, is_edited, output if isinstance(output, Tensor) else output[0])


def _edit_states(edit: Edit, is_edited: Tensor, states: Tensor) -> None:
    """h ← h − (h − centre) R W. This is done in place, so that the probes and the next block see the same states."""
    centre, reads, writes = (move(array, states.device) for array in (edit.centre, edit.reads, edit.writes))
    with torch.autocast(states.device.type, enabled=False):
        moves = (states.float() - centre) @ reads @ writes  # [batch, token, width]
    states.sub_(moves * is_edited)


@contextmanager
def recording(blocks: Sequence[nn.Module]) -> Iterator[list[Any]]:
    """Yield a list that fills with a copy of each block's output."""
    outputs: list[Any] = []
    with ExitStack() as hooks:
        for block in blocks:
            hooks.enter_context(block.register_forward_hook(lambda _, args, output: outputs.append(_copy(output))))
        yield outputs


@contextmanager
def replaying(blocks: Sequence[nn.Module], outputs: Sequence[Any]) -> Iterator[None]:
    """Have the first blocks compute nothing, and give these recorded outputs again."""
    with ExitStack() as replaced:
        for block, output in zip(blocks, outputs, strict=False):
            block.forward = partial(_copy, output)
            replaced.callback(delattr, block, "forward")  # The block then has the method of its class again.
        yield


def _copy(output: Any, /, *unused: Any, **also_unused: Any) -> Any:
    """A block gives a tensor, or a tuple that holds some."""
    return tree_map_only(Tensor, torch.clone, output)
