"""The Transformer (Vaswani et al. 2017), with one encoder and one decoder for all target languages (Mareček §3.1).

The encoder is never told the target language, because the language's tag is the decoder's first input. So an English
sentence has the same states whatever it is translated into.

Unlike Vaswani's, the blocks are pre-norm: a sublayer f gives x + dropout(f(LayerNorm(x))), and one more LayerNorm
follows the last block. Attention itself is in `_attention.py`. Wherever a function takes a `Packing`, its states may
be packed as `[token, width]` in place of `[batch, length, width]`.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from polyprobe.nmt._attention import NO_PACKING, Memory, MultiHeadAttention, Packing
from polyprobe.nmt._model import Dropout, RealTokens, TranslationNetwork, new_embedding
from polyprobe.nmt.settings import TransformerShape
from polyprobe.nmt.vocabulary import PAD


def positional_encoding(first: int, count: int, width: int, device: torch.device) -> Tensor:
    """Encode `count` positions from `first` on, as `[count, width]` (Vaswani et al. 2017, §3.5).

    PE[position, 2i] = sin(position / 10000^(2i / width)), and PE[position, 2i + 1] is the cosine of the same angle.
    """
    even_dimensions = torch.arange(0, width, 2, device=device)  # 2i
    frequencies = torch.exp(even_dimensions * (-math.log(10_000) / width))  # [width / 2]
    positions = torch.arange(first, first + count, device=device)
    angles = positions[:, None] * frequencies  # [count, width / 2]
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class Block(nn.Module):
    """The layers that encoder and decoder blocks share: self-attention, and a feed-forward network.

    The network is FFN(x) = ReLU(x W₁ + b₁) W₂ + b₂ (Vaswani et al. 2017, §3.3, Eq. 2), with its LayerNorm in front.
    """

    def __init__(self, shape: TransformerShape) -> None:
        super().__init__()
        self.self_norm = nn.LayerNorm(shape.width)
        self.self_attention = MultiHeadAttention(shape.width, shape.heads)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(shape.width),
            nn.Linear(shape.width, shape.feed_forward),
            nn.ReLU(inplace=True),
            nn.Linear(shape.feed_forward, shape.width),
        )
        self.dropout = Dropout(shape.dropout)


class EncoderBlock(Block):
    """Self-attention over the source, and then the feed-forward network (Vaswani et al. 2017, §3.1)."""

    def forward(self, states: Tensor, visible: Tensor, attention: list[Tensor] | None, packing: Packing) -> Tensor:
        """Map states `[batch, source, width]` to new ones of the same shape.

        If `attention` is a list, the weights `[batch, head, source, source]` are appended to it.
        """
        normed = self.self_norm(states)
        memory = self.self_attention.memory(normed, packing)
        if attention is not None:
            attention.append(self.self_attention.weights(normed, memory, visible))
        attended = self.self_attention(normed, memory, visible=visible, packing=packing)
        states = states + self.dropout(attended)

        return states + self.dropout(self.feed_forward(states))


class BlockCache(NamedTuple):
    """The keys and values that one decoder block keeps, so that a step of decoding computes only its new token."""

    source: Memory  # It has a row for each sentence.
    target: Memory | None  # It has a row for each candidate, with the tokens so far. Before the first it is None.


class DecoderBlock(Block):
    """Self-attention over the target so far, attention to the source, and the feed-forward network (Vaswani, §3.1)."""

    def __init__(self, shape: TransformerShape) -> None:
        super().__init__(shape)
        self.cross_norm = nn.LayerNorm(shape.width)
        self.cross_attention = MultiHeadAttention(shape.width, shape.heads)

    def forward(
        self, states: Tensor, visible: Tensor, cache: BlockCache, attention: list[Tensor] | None, packing: Packing
    ) -> tuple[Tensor, BlockCache]:
        """Map states `[batch, target, width]` to new ones of the same shape, and add their tokens to the cache.

        If the cache already holds target tokens, `states` must be the one token that follows them. If `attention` is
        a list, the weights on the source, `[batch, head, target, source]`, are appended to it.
        """
        normed = self.self_norm(states)
        target_memory = self.self_attention.memory(normed, packing)
        if cache.target is None:
            # A whole target comes at once, so each token must be kept from seeing those after it.
            attended = self.self_attention(normed, target_memory, causal=True, packing=packing)
        else:
            # The one new token is the latest, so it may see all the others.
            target_memory = cache.target.followed_by(target_memory)
            attended = self.self_attention(normed, target_memory, packing=packing)
        states = states + self.dropout(attended)

        normed = self.cross_norm(states)
        if attention is not None:
            attention.append(self.cross_attention.weights(normed, cache.source, visible))
        attended = self.cross_attention(normed, cache.source, visible=visible, packing=packing)
        states = states + self.dropout(attended)

        states = states + self.dropout(self.feed_forward(states))
        return states, BlockCache(cache.source, target_memory)


class TransformerState(NamedTuple):
    """What the decoder remembers between steps."""

    visible: Tensor  # [sentence, 1, 1, source]: False at the source's padding
    caches: list[BlockCache]  # one for each decoder block

    @property
    def target_length(self) -> int:
        """The number of target tokens that the decoder has read."""
        target_memory = self.caches[0].target
        return 0 if target_memory is None else target_memory.length


class Transformer(TranslationNetwork[TransformerState]):
    """The embeddings, the encoder and the decoder (Vaswani et al. 2017, Figure 1).

    The target's embeddings are also the weights of the output layer (§3.4). `TranslationNetwork` describes the
    methods that training and beam search call. They ignore `language`, since the tag in the target already says it.
    """

    def __init__(self, shape: TransformerShape, source_size: int, target_size: int) -> None:
        super().__init__()
        self.width = shape.width
        self.source_embedding = new_embedding(source_size, shape.width)
        self.target_embedding = new_embedding(target_size, shape.width)
        self.encoder = nn.ModuleList(EncoderBlock(shape) for _ in range(shape.encoder_layers))
        self.decoder = nn.ModuleList(DecoderBlock(shape) for _ in range(shape.decoder_layers))
        self.encoder_norm = nn.LayerNorm(shape.width)
        self.decoder_norm = nn.LayerNorm(shape.width)
        self.output_bias = nn.Parameter(torch.zeros(target_size))
        self.dropout = Dropout(shape.dropout)

    def encode(
        self, source: Tensor, attention: list[Tensor] | None = None, packing: Packing = NO_PACKING
    ) -> list[Tensor]:
        """Run the encoder.

        Args:
            source: Ids, `[batch, source]`.
            attention: If this is a list, each block's weights `[batch, head, source, source]` are appended to it.
            packing: How to pack the states.

        Returns:
            The states `[batch, source, width]` of the embeddings and of each block. The last block's states have
            passed the final LayerNorm, so they are what the decoder sees.
        """
        visible = _visible_tokens(source)
        states = packing.pack(self._embed(self.source_embedding, source))
        layers = []
        for block in self.encoder:
            layers.append(states)
            states = block(states, visible, attention, packing)
        layers.append(self.encoder_norm(states))
        return layers

    def start(self, source: Tensor, language: str, packing: Packing = NO_PACKING) -> TransformerState:
        encoded = self.encode(source, packing=packing)[-1]  # [batch, source, width]
        caches = []
        for block in self.decoder:
            assert isinstance(block, DecoderBlock)
            source_memory = block.cross_attention.memory(encoded, packing)
            caches.append(BlockCache(source_memory, target=None))
        return TransformerState(_visible_tokens(source), caches)

    def forward(
        self, source: Tensor, target: Tensor, language: str, real: RealTokens | None = None
    ) -> tuple[Tensor, Tensor]:
        """See `TranslationNetwork.forward`. Here `target` may have several adjacent rows for each row of `source`."""
        source_packing = NO_PACKING if real is None else Packing(real.source, source.shape)
        target_packing = NO_PACKING if real is None else Packing(real.target, target.shape)
        state = self.start(source, language, source_packing)
        states, _ = self._decode(target, state, packing=target_packing)
        no_penalty = states.new_zeros(())
        return states, no_penalty

    def step(self, tokens: Tensor, state: TransformerState, language: str) -> tuple[Tensor, TransformerState]:
        states, state = self._decode(tokens[:, None], state)  # [batch, 1, width]
        return states[:, 0], state

    def reorder(self, state: TransformerState, parents: Tensor, sentences: Tensor | None) -> TransformerState:
        """A sentence's candidates share its source memory, so that is not copied at each step."""
        caches = []
        for source_memory, target_memory in state.caches:
            if sentences is not None:
                source_memory = source_memory.select(sentences)
            if target_memory is not None:
                target_memory = target_memory.select(parents)
            caches.append(BlockCache(source_memory, target_memory))
        visible = state.visible if sentences is None else state.visible.index_select(0, sentences)
        return TransformerState(visible, caches)

    def attention(self, source: Tensor, target: Tensor, language: str) -> Tensor:
        weights_by_block: list[Tensor] = []
        self._decode(target, self.start(source, language), attention=weights_by_block)
        return torch.stack(weights_by_block, dim=1)  # [batch, layer, head, target, source]

    def output_layer(self, language: str) -> tuple[Tensor, Tensor]:
        return self.target_embedding.weight, self.output_bias

    def _embed(self, table: nn.Embedding, ids: Tensor, first_position: int = 0) -> Tensor:
        """Map ids `[batch, length]` to √width × embedding + positional encoding, `[batch, length, width]`."""
        embeddings = table(ids) * math.sqrt(self.width)
        positions = positional_encoding(first_position, ids.shape[1], self.width, ids.device)  # [length, width]
        states = embeddings + positions
        if torch.is_autocast_enabled("cpu"):
            # The blocks keep the type that they are given. In float32, each of their products would convert its input.
            states = states.to(torch.get_autocast_dtype("cpu"))
        return self.dropout(states)

    def _decode(
        self,
        target: Tensor,
        state: TransformerState,
        attention: list[Tensor] | None = None,
        packing: Packing = NO_PACKING,
    ) -> tuple[Tensor, TransformerState]:
        """Run the decoder on the ids `[batch, target]` that follow `state`. Its output is `[batch, target, width]`."""
        embedded = self._embed(self.target_embedding, target, first_position=state.target_length)
        states = packing.pack(embedded)
        new_caches = []
        for block, cache in zip(self.decoder, state.caches, strict=True):
            states, new_cache = block(states, state.visible, cache, attention, packing)
            new_caches.append(new_cache)
        return self.decoder_norm(states), TransformerState(state.visible, new_caches)


def _visible_tokens(source: Tensor) -> Tensor:
    """Mark the tokens that are not padding, as `[batch, 1, 1, source]`. That broadcasts over heads and queries."""
    return (source != PAD)[:, None, None, :]
