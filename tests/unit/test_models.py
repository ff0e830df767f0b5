import math

import pytest
import torch
from torch import nn

from polyprobe.config import load_profile
from polyprobe.nmt._model import Dropout
from polyprobe.nmt.bridge import AttentionBridge, BiGRU, overlap_penalty
from polyprobe.nmt.settings import BridgeShape
from polyprobe.nmt.transformer import Transformer, positional_encoding

SOURCE = torch.tensor([[5, 6, 7, 8, 9], [9, 4, 5, 0, 0]])
TARGET = torch.tensor([[3, 6, 7, 8, 9, 6, 5], [3, 9, 8, 7, 0, 0, 0]])


def test_positions_by_hand():
    expected = [[0, 1, 0, 1], [math.sin(1), math.cos(1), math.sin(0.01), math.cos(0.01)]]
    torch.testing.assert_close(positional_encoding(0, 2, 4, torch.device("cpu")), torch.tensor(expected))


def copy_attention(ours, peer):
    weights = {
        f"in_proj_{kind}": torch.cat([getattr(ours.query, kind), getattr(ours.key_value, kind)])
        for kind in ("weight", "bias")
    }
    peer.load_state_dict(weights | {"out_proj.weight": ours.output.weight, "out_proj.bias": ours.output.bias})


def peer_layer(block, kind):
    peer = kind(24, 3, 40, dropout=0.0, batch_first=True, norm_first=True)
    copy_attention(block.self_attention, peer.self_attn)
    peer.norm1, peer.linear1, peer.linear2 = block.self_norm, block.feed_forward[1], block.feed_forward[3]
    if kind is nn.TransformerEncoderLayer:
        peer.norm2 = block.feed_forward[0]
    else:
        copy_attention(block.cross_attention, peer.multihead_attn)
        peer.norm2, peer.norm3 = block.cross_norm, block.feed_forward[0]
    return peer


def test_the_transformer_equals_torchs_own_layers(new_translator):
    model = new_translator("transformer").model
    padding = SOURCE == 0
    weights = []
    for tensor in model.parameters():
        tensor.data += 0.1 * torch.randn_like(tensor)  # so that the norms differ from each other
    states = model.encode(SOURCE, weights)[0]
    for block, ours in zip(model.encoder, weights, strict=True):
        peer = peer_layer(block, nn.TransformerEncoderLayer)
        normed = peer.norm1(states)
        _, expected = peer.self_attn(normed, normed, normed, padding, average_attn_weights=False)
        torch.testing.assert_close(ours, expected)
        states = peer(states, src_key_padding_mask=padding)
    memory = model.encoder_norm(states)
    states = model._embed(model.target_embedding, TARGET)
    for block in model.decoder:
        future = nn.Transformer.generate_square_subsequent_mask(7)
        states = peer_layer(block, nn.TransformerDecoderLayer)(states, memory, future, memory_key_padding_mask=padding)
    torch.testing.assert_close(model(SOURCE, TARGET, "de")[0], model.decoder_norm(states))


def test_the_bigru_equals_torchs_packed_one():
    ours = BiGRU(6)
    peer = nn.GRU(6, 3, bidirectional=True, batch_first=True)
    states = torch.randn(2, 5, 6)
    peer.load_state_dict(
        ours.rightward.state_dict() | {f"{k}_reverse": v for k, v in ours.leftward.state_dict().items()}
    )
    packed = peer(nn.utils.rnn.pack_padded_sequence(states, [5, 3], batch_first=True))[0]
    expected = nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)[0]
    torch.testing.assert_close(ours(states, SOURCE != 0)[SOURCE != 0], expected[SOURCE != 0])


def test_the_bridge_by_hand():
    shape = BridgeShape(encoder_layers=1, decoder_layers=1, width=2, bridge_hidden=2, dropout=0.0)
    model = AttentionBridge(shape, 2, 3, {"de": 5})
    model.encoder = nn.ModuleList()  # H is then the scaled embeddings
    states = torch.tensor([[9.0, 9.0], [math.log(3), -1.0], [0.0, 0.0]])
    model.source_embedding.weight.data = states / math.sqrt(2)
    for layer in (model.bridge[0], model.bridge[2]):
        layer.weight.data, layer.bias.data = torch.eye(2), torch.zeros(2)
    _, attention, matrix = model.encode(torch.tensor([[1, 2, 0]]))
    # Head 1 scores (ln 3, 0); ReLU makes head 2's (0, 0); the third token is padding.
    torch.testing.assert_close(attention[0], torch.tensor([[0.75, 0.25, 0], [0.5, 0.5, 0]]))
    torch.testing.assert_close(matrix[0], torch.tensor([[0.75 * math.log(3), -0.75], [0.5 * math.log(3), -0.5]]))


def test_the_penalty_by_hand():
    # A Aᵀ − I is zero, then [[0, 1], [1, 0]], whose norm is √2.
    attention = torch.tensor([[[1.0, 0, 0], [0, 1, 0]], [[1, 0, 0], [1, 0, 0]]])
    assert overlap_penalty(attention, squared=False).item() == pytest.approx(math.sqrt(2) / 2)
    assert overlap_penalty(attention, squared=True).item() == pytest.approx(1)


def test_all_bridge_heads_reach_the_decoder_for_a_short_sentence(new_translator):
    model = new_translator("bridge").model
    with torch.no_grad():
        state = model.start(torch.tensor([[5, 6, 7]]), "de")
    # Cut the path through the start state, which would carry every head even under a mask.
    matrix = state.matrix.clone().requires_grad_()
    output, _ = model.step(torch.tensor([3]), state._replace(matrix=matrix), "de")
    output.square().sum().backward()
    assert (matrix.grad[0].abs().sum(1) > 0).tolist() == [True] * 10


def test_a_batch_trains_only_its_own_decoder(new_translator):
    model = new_translator("bridge").model
    model.logits(model(SOURCE, TARGET, "it")[0], "it").sum().backward()
    assert [name for name, p in model.named_parameters() if (p.grad is None) != name.startswith("decoders.0.")] == []


def test_stepwise_decoding_equals_teacher_forcing(new_translator, architecture):
    model = new_translator(architecture).model
    expected, _ = model(SOURCE, TARGET, "de")
    state = model.start(SOURCE, "de")
    for position in range(TARGET.shape[1]):
        output, state = model.step(TARGET[:, position], state, "de")
        torch.testing.assert_close(output, expected[:, position])


def test_the_encoder_gives_the_same_for_every_target(new_translator, architecture):
    translator = new_translator(architecture)
    seen = []
    last = translator.model.encoder_norm if architecture == "transformer" else translator.model.bridge
    last.register_forward_hook(lambda module, inputs, output: seen.append(output))
    for language in ("de", "it"):
        translator.translate(["The dogs bark."], language)
    assert len(seen) == 2
    assert torch.equal(*seen)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    output = Dropout(0.3)(torch.ones(1001, 99))
    assert (output == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert output.max().item() == pytest.approx(1 / 0.7)


@pytest.mark.slow
def test_both_models_take_a_step_at_the_papers_size(architecture):
    """A joint BPE of 100k merges gives each of the six languages roughly 30k pieces."""
    paper = load_profile("paper")
    if architecture == "transformer":
        model = Transformer(paper.transformer.model, 30_000, 100_000)
        assert len(model.encoder) == 6
        assert model.encoder[0].self_attention.heads == 16
        assert model.encoder[0].feed_forward[1].out_features == 4096
    else:
        model = AttentionBridge(
            paper.bridge.model, max(paper.bridge.heads), 30_000, dict.fromkeys(paper.scenarios.languages, 30_000)
        )
        assert model.encode(SOURCE).matrix.shape == (2, 80, 512)

    def loss():
        states, extra = model.eval()(SOURCE, TARGET[:, :-1], "de")
        return nn.functional.cross_entropy(model.logits(states, "de").flatten(0, 1), TARGET[:, 1:].flatten()) + extra

    before = loss()
    before.backward()
    torch.optim.Adam(model.parameters(), 1e-5, fused=True).step()
    assert loss().item() < before.item()
