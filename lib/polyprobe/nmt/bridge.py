"""The Attention Bridge (Mareček §3.2, Figure 1): a translator whose decoders see only a fixed-size matrix.

    H = BiGRU(source)                                          [source, width]   the encoder's states
    A = softmax over tokens of (ReLU(H W₁ + b₁) W₂ + b₂)ᵀ      [head, source]    where each bridge head looks
    M = A H                                                    [head, width]     the sentence matrix

Each bridge head is one weighted mean of the encoder's states, and gives one row of M. Each target language has its own
GRU `Decoder`, which attends to the rows of M and never sees H. So all that a translation needs has to pass through M,
however long the sentence is. The paper gives no equations; these are what its authors' code computes.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from polyprobe.nmt._model import Dropout, RealTokens, TranslationNetwork, new_embedding
from polyprobe.nmt.settings import BridgeShape
from polyprobe.nmt.vocabulary import PAD


def overlap_penalty(attention: Tensor, squared: bool) -> Tensor:
    """Compute ‖A Aᵀ − I‖_F, or its square, for A `[batch, head, source]`, and average it over the batch.

    ‖·‖_F is the Frobenius norm, the root of the sum of the squared entries. The penalty (Lin et al. 2017, §2.2) is zero
    only if each head looks at a single token, and no two heads at the same one. So it pushes the heads apart.
    """
    overlaps = attention @ attention.mT  # [batch, head, head]
    identity = torch.eye(attention.shape[1], device=attention.device)
    norms = torch.linalg.matrix_norm((overlaps - identity).float())  # [batch]
    return norms.pow(2 if squared else 1).mean()


class BiGRU(nn.Module):
    """One bidirectional GRU layer that ignores padding. Each direction gives half of a state's width.

    The leftward GRU reads each sentence reversed, with its padding still at the end. That is faster than torch's
    packed sequences.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rightward = nn.GRU(width, width // 2, batch_first=True)
        self.leftward = nn.GRU(width, width // 2, batch_first=True)

    def forward(self, states: Tensor, is_real: Tensor) -> Tensor:
        """Map states `[batch, source, width]` to new ones. `is_real` `[batch, source]` is False at padding."""
        reversal = _reversed_positions(is_real)[..., None]  # [batch, source, 1]
        # Under autocast, cuDNN runs a GRU in float16 even if bfloat16 was asked for, and small gradients become zero.
        # The decoder's GRUCell does not go through cuDNN, and takes the type that was asked for.
        with torch.autocast("cuda", enabled=False):
            reversed_output, _ = self.leftward(states.take_along_dim(reversal, dim=1))
            leftward = reversed_output.take_along_dim(reversal, dim=1)  # [batch, source, width / 2]
            rightward, _ = self.rightward(states)  # [batch, source, width / 2]
        return torch.cat([rightward, leftward], dim=-1)


def _reversed_positions(is_real: Tensor) -> Tensor:
    """Return the positions `[batch, source]` that reverse each sentence: 2 1 0 3 4 for three tokens and two pads."""
    positions = torch.arange(is_real.shape[1], device=is_real.device)
    lengths = is_real.sum(dim=1, keepdim=True)  # [batch, 1]
    return torch.where(is_real, lengths - 1 - positions, positions)


class DecoderState(NamedTuple):
    """What a decoder remembers between steps."""

    matrix: Tensor  # [batch, head, width]: M
    keys: Tensor  # [batch, head, width]: U mᵢ for each row of M, which is the same at every step
    output: Tensor  # [batch, width]: the output of the last step
    hidden: list[Tensor]  # [batch, width] for each GRU layer


class Decoder(nn.Module):
    """A GRU decoder for one language, with additive attention (Bahdanau et al. 2015) over the rows mᵢ of M.

    At step t it reads the embedding eₜ of the latest token:

        hₜ = GRU([eₜ; oₜ₋₁], hₜ₋₁)                  the hidden state
        αₜ = softmax over i of vᵀ tanh(W hₜ + U mᵢ)   the attention
        cₜ = Σᵢ αₜᵢ mᵢ                               the context
        oₜ = Linear([cₜ; hₜ])                        the output, which predicts the next token

    Giving the GRU the last output oₜ₋₁ is called input feeding (Luong et al. 2015, §3.3). The embeddings are also
    the weights of the output layer.
    """

    def __init__(self, shape: BridgeShape, vocabulary_size: int) -> None:
        super().__init__()
        width = shape.width
        self.embedding = new_embedding(vocabulary_size, width)
        self.cells = nn.ModuleList([nn.GRUCell(2 * width, width)])  # The first layer reads [eₜ; oₜ₋₁].
        self.cells.extend(nn.GRUCell(width, width) for _ in range(shape.decoder_layers - 1))
        self.key = nn.Linear(width, width, bias=False)  # U
        self.query = nn.Linear(width, width)  # W
        self.score = nn.Linear(width, 1, bias=False)  # v
        self.join = nn.Linear(2 * width, width)
        self.output_bias = nn.Parameter(torch.zeros(vocabulary_size))
        self.dropout = Dropout(shape.dropout)

    def start(self, matrix: Tensor) -> DecoderState:
        """Return the state before the first token, in which each GRU layer holds the mean of M's rows."""
        mean_row = matrix.mean(dim=1)  # [batch, width]
        return DecoderState(
            matrix=matrix,
            keys=self.key(matrix),
            output=torch.zeros_like(mean_row),
            hidden=[mean_row] * len(self.cells),
        )

    def embed(self, tokens: Tensor) -> Tensor:
        """Map ids of any shape to their embeddings `[..., width]`, scaled by √width."""
        return self.dropout(self.embedding(tokens) * math.sqrt(self.embedding.embedding_dim))

    def attend(self, hidden: Tensor, keys: Tensor) -> Tensor:
        """Return the attention αₜ `[batch, head]` of the top layer's hidden state `[batch, width]`.

        There is no mask, because M has no padding. The authors' code masks M by the source's length, which hides
        some heads from the decoder when a sentence is short.
        """
        query = self.query(hidden)[:, None]  # [batch, 1, width]
        scores = self.score(torch.tanh(keys + query))  # [batch, head, 1]
        return scores[..., 0].softmax(-1)

    def forward(self, embedded: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        """Take one step from the embeddings eₜ `[batch, width]`. Return oₜ `[batch, width]` and the new state."""
        gru_input = torch.cat([embedded, state.output], dim=-1)  # [batch, 2 × width]
        hidden = [self.cells[0](gru_input, state.hidden[0])]
        for layer in range(1, len(self.cells)):
            below = self.dropout(hidden[-1])
            hidden.append(self.cells[layer](below, state.hidden[layer]))
        top = hidden[-1]  # [batch, width]

        weights = self.attend(top, state.keys)  # [batch, head]
        context = (weights[..., None] * state.matrix).sum(dim=1)  # [batch, width]
        output = self.dropout(self.join(torch.cat([context, top], dim=-1)))
        return output, DecoderState(state.matrix, state.keys, output, hidden)


class BridgeEncoding(NamedTuple):
    """A batch of sources, after the encoder and the bridge."""

    states: Tensor  # [batch, source, width]: H
    attention: Tensor  # [batch, head, source]: A
    matrix: Tensor  # [batch, head, width]: M


class AttentionBridge(TranslationNetwork[DecoderState]):
    """One encoder, the bridge, and a decoder for each target language.

    `TranslationNetwork` describes the methods that training and beam search call.
    """

    def __init__(self, shape: BridgeShape, heads: int, source_size: int, target_sizes: Mapping[str, int]) -> None:
        super().__init__()
        self.shape = shape
        self.source_embedding = new_embedding(source_size, shape.width)
        self.encoder = nn.ModuleList(BiGRU(shape.width) for _ in range(shape.encoder_layers))
        self.bridge = nn.Sequential(
            nn.Linear(shape.width, shape.bridge_hidden),  # W₁ and b₁
            nn.ReLU(),
            nn.Linear(shape.bridge_hidden, heads),  # W₂ and b₂
        )
        # The decoders are not in a ModuleDict, because a code such as "to" (Tongan) cannot name a submodule.
        self.languages = list(target_sizes)
        self.decoders = nn.ModuleList(Decoder(shape, size) for size in target_sizes.values())
        self.dropout = Dropout(shape.dropout)

    def decoder(self, language: str) -> Decoder:
        decoder = self.decoders[self.languages.index(language)]
        assert isinstance(decoder, Decoder)
        return decoder

    def encode(self, source: Tensor) -> BridgeEncoding:
        """Compute H, A and M from the ids `[batch, source]`."""
        is_real = source != PAD  # [batch, source]
        states = self.source_embedding(source) * math.sqrt(self.shape.width)  # [batch, source, width]
        for layer in self.encoder:
            states = layer(self.dropout(states), is_real)

        scores = self.bridge(states).mT  # [batch, head, source]
        attention = scores.masked_fill(~is_real[:, None], -math.inf).softmax(-1)
        matrix = attention @ states  # [batch, head, width]
        return BridgeEncoding(states, attention, matrix)

    def forward(
        self, source: Tensor, target: Tensor, language: str, real: RealTokens | None = None
    ) -> tuple[Tensor, Tensor]:
        encoding = self.encode(source)
        decoder = self.decoder(language)
        state = decoder.start(encoding.matrix)
        outputs = []
        for embedded in decoder.embed(target).unbind(dim=1):
            output, state = decoder(embedded, state)  # [batch, width]
            outputs.append(output)

        states = torch.stack(outputs, dim=1)  # [batch, target, width]
        if real is not None:
            states = states.flatten(0, 1).index_select(0, real.target)  # [token, width]
        penalty = overlap_penalty(encoding.attention, squared=self.shape.penalty == "squared")
        return states, self.shape.penalty_weight * penalty

    def start(self, source: Tensor, language: str) -> DecoderState:
        return self.decoder(language).start(self.encode(source).matrix)

    def step(self, tokens: Tensor, state: DecoderState, language: str) -> tuple[Tensor, DecoderState]:
        decoder = self.decoder(language)
        return decoder(decoder.embed(tokens), state)

    def reorder(self, state: DecoderState, parents: Tensor, sentences: Tensor | None) -> DecoderState:
        """See `TranslationNetwork.reorder`. Each candidate has its own copy of M, so `sentences` is not needed."""
        return DecoderState(
            matrix=state.matrix.index_select(0, parents),
            keys=state.keys.index_select(0, parents),
            output=state.output.index_select(0, parents),
            hidden=[layer.index_select(0, parents) for layer in state.hidden],
        )

    def attention(self, source: Tensor, target: Tensor, language: str) -> Tensor:
        decoder = self.decoder(language)
        state = self.start(source, language)
        weights_by_step = []
        for tokens in target.unbind(dim=1):
            _, state = self.step(tokens, state, language)
            weights_by_step.append(decoder.attend(state.hidden[-1], state.keys))
        weights = torch.stack(weights_by_step, dim=1)  # [batch, target, row of M]
        return weights[:, None, None]  # The decoder's attention is one layer with one head.

    def output_layer(self, language: str) -> tuple[Tensor, Tensor]:
        decoder = self.decoder(language)
        return decoder.embedding.weight, decoder.output_bias
