"""What training and beam search ask of an architecture, and the two layers that both architectures use.

In the shapes of this package, `source` and `target` are the lengths of the padded sentences, and `token` counts the
tokens of a whole batch that are not padding.
"""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from polyprobe.training.kernels import linear

State = TypeVar("State")  # What a decoder remembers between steps. Each architecture has its own.


class RealTokens(NamedTuple):
    """The positions of the tokens that are not padding, in the flattened `[batch, length]` ids of each side.

    A few positions of padding may follow them. Those are computed too, and affect no real token.

    They are found on the CPU and passed in, because finding them on a GPU would make the CPU wait for it.
    """

    source: Tensor
    target: Tensor


class TranslationNetwork(nn.Module, ABC, Generic[State]):
    """An encoder and its decoders.

    Training calls `forward` on whole targets. Beam search calls `start` once, and then `step` and `reorder` for each
    token. Every target opens with its language's tag, and `language` picks the decoder where there are several.
    """

    @abstractmethod
    def forward(
        self, source: Tensor, target: Tensor, language: str, real: RealTokens | None = None
    ) -> tuple[Tensor, Tensor]:
        """Decode with the gold target as the decoder's input (teacher forcing).

        Args:
            source: Ids, `[batch, source]`.
            target: Ids, `[batch, target]`.
            language: The language of the targets.
            real: If given, only the states of the target's real tokens are returned.

        Returns:
            The decoder's states, `[batch, target, width]` or with `real` `[token, width]`, and a scalar penalty to
            add to the loss.
        """

    @abstractmethod
    def output_layer(self, language: str) -> tuple[Tensor, Tensor]:
        """Return the output layer's weights `[vocabulary, width]` and biases `[vocabulary]`."""

    def logits(self, states: Tensor, language: str) -> Tensor:
        """Map the decoder's states `[..., width]` to a score for each next token, `[..., vocabulary]`."""
        weight, bias = self.output_layer(language)
        return linear(states, weight, bias)

    @abstractmethod
    def start(self, source: Tensor, language: str) -> State:
        """Encode the ids `[batch, source]`, and return the decoder's state before its first token."""

    @abstractmethod
    def step(self, tokens: Tensor, state: State, language: str) -> tuple[Tensor, State]:
        """Feed each row its latest token `[batch]`. Return the decoder's output `[batch, width]` and its new state."""

    @abstractmethod
    def reorder(self, state: State, parents: Tensor, sentences: Tensor | None) -> State:
        """Carry a state over to the next candidates of a beam search.

        Args:
            state: The state of the old candidates.
            parents: For each new candidate, the row of the old one that it continues.
            sentences: The indices, among the old sentences, of those that go on. It is None if all of them do.
        """

    @abstractmethod
    def attention(self, source: Tensor, target: Tensor, language: str) -> Tensor:
        """Return where the decoder looks after each target token, as `[batch, layer, head, target, column]`.

        A Transformer's columns are the source's tokens. A bridge's columns are the rows of its matrix M.
        """


class Dropout(nn.Dropout):
    """Dropout with a faster way to draw its mask on a CPU, where torch's Bernoulli draws are slow."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p == 0 or input.device.type != "cpu":
            return super().forward(input)
        # The draws are uniform from −2¹⁵ to 2¹⁵ − 1, so a share p of them lies below the threshold.
        draws = _random_int16(input.numel()).view(input.shape)
        threshold = round(self.p * 2**16) - 2**15
        mask = (draws >= threshold).to(input.dtype)
        # Scaling up the values that stay keeps the mean as it was.
        return input * mask.mul_(1 / (1 - self.p))


def _random_int16(count: int) -> Tensor:
    """Draw `count` uniform 16-bit integers. Each 64-bit draw is cut into four of them."""
    wide_draws = torch.empty((count + 3) // 4, dtype=torch.int64)
    wide_draws.random_(-(2**63), to=None)
    return wide_draws.view(torch.int16)[:count]


def new_embedding(vocabulary_size: int, width: int) -> nn.Embedding:
    """Make an embedding table whose rows have about unit length, so that it can be the output layer too."""
    table = nn.Embedding(vocabulary_size, width)
    nn.init.normal_(table.weight, std=width**-0.5)
    return table
