"""An encoder as the two functions that SentEval asks for."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polyprobe.encoders.protocol import Encoder, chosen_layers


def callbacks(encoder: Encoder, layer: int | None = None) -> tuple[Callable[..., np.ndarray], Callable[..., None]]:
    """Wrap one layer of an encoder as SentEval's `batcher` and `prepare`.

    Args:
        encoder: The model whose sentence vectors are evaluated.
        layer: The layer to take them from. By default, the top one.

    Returns:
        `batcher` and `prepare`, in the order in which `SE` takes them: write `SE(params, *callbacks(encoder))`. The
        batcher turns a list of sentences, each a list of words, into vectors `[sentence, dim]`.

    Examples:
        This encoder's sentence vector is the mean of its two word states.

        >>> from polyprobe import encoders, senteval
        >>> encoder = encoders.from_arrays([["it", "rains"]], [[[1.0, 0.0], [3.0, 2.0]]])
        >>> batcher, prepare = senteval.callbacks(encoder)
        >>> batcher({}, [["it", "rains"]]).tolist()
        [[2.0, 1.0]]
    """
    if layer is None:
        layer = max(chosen_layers(encoder, None))
    layers = chosen_layers(encoder, [layer])

    def batcher(params: Any, batch: Sequence[Sequence[str]]) -> np.ndarray:
        # Some of SentEval's transfer tasks have empty lines. Its own examples encode a full stop in their place.
        sentences = [words if words else ["."] for words in batch]
        return np.stack([encoded.vectors[0] for encoded in encoder.stream(sentences, layers)])

    def prepare(params: Any, samples: Sequence[Sequence[str]]) -> None:
        """SentEval calls this so that a model can build its vocabulary. An encoder has one already."""

    return batcher, prepare
