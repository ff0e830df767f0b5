"""Stopping early, fused attention and the faster kernel give the results of the plain way."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import transformers as hf
from hub_models import build

from polyprobe import encoders
from polyprobe.training import kernels

SENTENCES = [["the", "dog", "sees", "a", "plan"], ["the", "cat"]]
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN here")


@pytest.fixture
def always_onednn(monkeypatch):
    """Use oneDNN on any processor and at any size, and list the shapes of its products."""
    shapes = []
    product = kernels._onednn_linear
    monkeypatch.setattr(kernels, "has_faster_kernel", lambda device: True)
    monkeypatch.setattr(kernels, "MIN_ONEDNN_MULTIPLICATIONS", 0)
    monkeypatch.setattr(kernels, "_onednn_linear", lambda *given: shapes.append(given[1].shape) or product(*given))
    return shapes


@pytest.fixture(params=["bert", "gpt2", "t5"])
def folder(request, tmp_path, toy_text):
    torch.manual_seed(0)
    return build(request.param, tmp_path, toy_text)[0]


def plain_states(folder):
    encoder = encoders.load(folder)
    encoder._traits = encoder._traits._replace(can_stop_early=False, can_fuse_attention=False)
    return [encoded.states for encoded in encoder.encode(SENTENCES)]


@needs_onednn
def test_each_layer_alone_is_right_and_runs_only_its_own_blocks(folder, request):
    expected = plain_states(folder)
    encoder = encoders.load(folder)
    products = request.getfixturevalue("always_onednn")
    counts = []
    for layer in encoder.layers:
        products.clear()
        for encoded, states in zip(encoder.encode(SENTENCES, layer), expected, strict=True):
            np.testing.assert_allclose(encoded.states[0], states[layer], atol=1e-5)
        counts.append(len(products))
    assert counts[0] == 0 < 2 * counts[1] <= counts[2]


def test_attention_still_has_its_weights_after_a_fused_pass(folder, monkeypatch):
    encoder = encoders.load(folder)
    calls = []
    fused = F.scaled_dot_product_attention
    monkeypatch.setattr(
        F, "scaled_dot_product_attention", lambda *given, **named: calls.append(1) or fused(*given, **named)
    )
    encoder.encode(SENTENCES)
    assert len(calls) == 2 * encoder._traits.can_fuse_attention
    [encoded] = encoder.encode(SENTENCES[:1], attention=True)
    np.testing.assert_allclose(encoded.attention.sum(axis=-1), 1, atol=1e-5)
    assert encoder._traits.can_fuse_attention or "t5" in encoder.network.config.model_type


@pytest.mark.parametrize(
    ("config", "trait"),
    [
        (
            hf.AlbertConfig(embedding_size=8, hidden_size=8, num_attention_heads=2, intermediate_size=8),
            "can_stop_early",
        ),
        (hf.Gemma2Config(hidden_size=8, head_dim=4, intermediate_size=8, vocab_size=500), "can_fuse_attention"),
    ],
)
def test_a_model_that_a_shortcut_does_not_suit_goes_without_it(config, trait, tmp_path, toy_text):
    folder, _ = build("bert", tmp_path, toy_text)
    config.num_hidden_layers = 2
    config.layer_types = getattr(config, "layer_types", [])[:2] or None
    hf.AutoModel.from_config(config).save_pretrained(folder)
    encoder = encoders.load(folder)
    assert not getattr(encoder._traits, trait)
    np.testing.assert_allclose(encoder.encode(SENTENCES, 1)[0].states[0], plain_states(folder)[0][1], atol=1e-5)


@needs_onednn
@pytest.mark.parametrize("bias", [True, False])
def test_the_faster_kernel_has_autograds_gradients(always_onednn, bias):
    layer = torch.nn.Linear(5, 7, bias=bias)
    inputs = torch.randn(2, 3, 5, requires_grad=True)
    tensors = [inputs, *layer.parameters()]
    expected = torch.autograd.grad(layer(inputs).square().sum(), tensors)
    with kernels.fast_products(inputs.device):
        loss = layer(inputs).square().sum()
    torch.testing.assert_close(torch.autograd.grad(loss, tensors), expected)
    assert len(always_onednn) == 3


@needs_onednn
@pytest.mark.slow
@pytest.mark.parametrize(("users_limit", "builds"), [(None, 2), ("1024", 1)])
def test_the_kernel_of_a_shape_from_long_ago_is_not_kept(users_limit, builds):
    program = (
        "import torch; from polyprobe.training import kernels\n"
        "for rows in [777, *range(2, 100), 777]: kernels._onednn_linear(torch.ones(rows, 8), torch.ones(8, 8))"
    )
    environment = {name: value for name, value in os.environ.items() if not name.endswith("CACHE_CAPACITY")}
    environment["ONEDNN_VERBOSE"] = "profile_create"
    if users_limit:
        environment["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] = users_limit
    log = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
    built = [line for line in log.stdout.splitlines() if "create:cache_miss" in line and ",reorder," not in line]
    assert sum("777" in line.rpartition(",")[0] for line in built) == builds  # The last field is a time.
