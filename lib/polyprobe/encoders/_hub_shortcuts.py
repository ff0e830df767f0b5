"""Two ways to get a Hugging Face model's states with less work. `_hub_traits` tests whether each suits a model."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from torch import Tensor, nn

from polyprobe.encoders.editing import block_input
from polyprobe.hub.files import silence_transformers


class _FarEnough(Exception):
    """Ends a forward pass."""


def block_list(encoder: Any, block_count: int) -> nn.ModuleList:
    lists = (module for module in encoder.modules() if isinstance(module, nn.ModuleList))
    return next(modules for modules in lists if len(modules) == block_count)


def lower_layers(encoder: Any, inputs: Mapping[str, Tensor], block_count: int, top_layer: int) -> list[Tensor]:
    """Run only the first `top_layer` blocks, and return the layers 0 to `top_layer`, each [batch, token, width].

    A layer is what the next block is given. So `top_layer` must be below `block_count`.
    """
    layers = []

    def keep_input(block: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        layers.append(block_input(args, kwargs))
        if len(layers) > top_layer:
            raise _FarEnough

    with ExitStack() as hooks, suppress(_FarEnough):
        for block in block_list(encoder, block_count):
            hooks.enter_context(block.register_forward_pre_hook(keep_input, with_kwargs=True))
        encoder(**inputs)
    return layers


@contextmanager
def fused_attention(encoder: Any) -> Iterator[None]:
    """Have torch compute each block's attention in one kernel, which never forms the weights."""
    with silence_transformers():
        encoder.set_attn_implementation("sdpa")
    try:
        yield
    finally:
        with silence_transformers():
            encoder.set_attn_implementation("eager")
