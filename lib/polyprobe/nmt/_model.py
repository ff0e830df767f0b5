"""What training and beam search ask of an architecture."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

State = list[Tensor]  # each [batch, ...], so that beam search can reorder any of them


class Real(NamedTuple):
    """The flat positions of the tokens that are not padding. Finding them on a GPU would make the host wait."""

    source: Tensor
    target: Tensor


class Model(nn.Module, ABC):
    """`language` picks a decoder where there are several. A target opens with its language's tag."""

    @abstractmethod
    def forward(self, source: Tensor, target: Tensor, language: str, real: Real | None = None) -> tuple[Tensor, Tensor]:
        """[batch, n] and [batch, m] ids to decoder states [batch, m, width], and a scalar to add to the loss.

        With `real`, only the states of the target's real tokens come back: [token, width].
        """

    @abstractmethod
    def output_layer(self, language: str) -> tuple[Tensor, Tensor]:
        """Its weights [vocabulary, width] and biases [vocabulary]."""

    def logits(self, states: Tensor, language: str) -> Tensor:
        """[..., width] to [..., vocabulary]."""
        return nn.functional.linear(states, *self.output_layer(language))

    @abstractmethod
    def start(self, source: Tensor, language: str) -> State: ...

    @abstractmethod
    def step(self, tokens: Tensor, state: State, language: str) -> tuple[Tensor, State]:
        """The last tokens [batch] to the decoder's next states [batch, width]."""

    def reorder(self, state: State, parents: Tensor, sentences: Tensor | None) -> State:
        """The state of the candidates `parents`. If some sentences have finished, `sentences` are the others."""
        return [part.index_select(0, parents) for part in state]

    @abstractmethod
    def attention(self, source: Tensor, target: Tensor, language: str) -> Tensor:
        """[batch, layer, head, m, column]: where the decoder looks after each target token. A bridge's columns are
        the rows of M."""


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p == 0 or input.device.type != "cpu":
            return super().forward(input)
        # The CPU draws Bernoulli masks slowly. One 64-bit draw gives four 16-bit ones.
        bits = torch.empty((input.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        keep = bits.view(torch.int16)[: input.numel()].view(input.shape) >= round(self.p * 2**16) - 2**15
        return input * keep.to(input.dtype).mul_(1 / (1 - self.p))


def embedding(size: int, width: int) -> nn.Embedding:
    """Rows of about unit length, so that the table can serve as the output layer too."""
    table = nn.Embedding(size, width)
    nn.init.normal_(table.weight, std=width**-0.5)
    return table
