"""Each kernel of the probes' large products against float64, and the setting `precision`."""

import numpy as np
import pytest
import torch

from polyprobe import data, encoders, probes
from polyprobe.probes import _products
from polyprobe.probes.classifier import fit_settings
from polyprobe.probes.classifier_network import Split
from polyprobe.probes.settings import Classifier, StructuralProbe
from polyprobe.probes.structural_training import gradient, squared_depths, squared_distances
from polyprobe.probes.tree_metrics import tree_depths, tree_distances
from polyprobe.training import kernels

needs_amx = pytest.mark.skipif(not _products.cpu_has("amx_bf16"), reason="this processor has no AMX")


def pretend_cpu_has(monkeypatch, *features):
    monkeypatch.setattr(_products, "cpu_has", lambda feature: feature in features)
    monkeypatch.setattr(kernels, "cpu_has", lambda feature: feature in features)


def relative_error(found, expected):
    return float((found - expected).norm() / expected.norm())


def product_error(precision):
    generator = torch.Generator().manual_seed(0)
    left = torch.randn(5, 70, 500, generator=generator)
    right = torch.randn(500, 50, generator=generator)
    return relative_error(_products.stack_product(left, right, precision), left.double().matmul(right.double()))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
def test_amd_gets_onednn_and_the_same_product(monkeypatch):
    pretend_cpu_has(monkeypatch, "sse4a", "avx512_f")
    monkeypatch.setattr(torch.nn.functional, "linear", lambda *_: pytest.fail("torch's usual kernel was called"))
    assert product_error("float32") < 1e-6


def test_a_linear_layer_on_amd_adds_its_bias_and_keeps_its_gradient(monkeypatch):
    pretend_cpu_has(monkeypatch, "sse4a", "avx512_f")
    layer = torch.nn.Linear(100, 900)
    inputs = torch.randn(200, 100)
    with torch.no_grad():
        assert relative_error(kernels.linear(inputs, layer.weight, layer.bias), layer(inputs)) < 1e-6
    kernels.linear(inputs, layer.weight, layer.bias).sum().backward()
    assert layer.bias.grad.tolist() == [200] * 900


def test_a_weight_with_gaps_keeps_torchs_kernel(monkeypatch):
    pretend_cpu_has(monkeypatch, "sse4a", "avx512_f")
    monkeypatch.setattr(kernels, "_onednn_linear", lambda *_: pytest.fail("oneDNN was called"))
    inputs, weight = torch.randn(200, 100), torch.randn(900, 200)[:, :100]
    assert relative_error(kernels.linear(inputs, weight), inputs.double() @ weight.double().T) < 1e-6


def test_a_processor_without_bfloat16_stays_in_float32(monkeypatch):
    pretend_cpu_has(monkeypatch)
    assert product_error("bfloat16") < 1e-6
    assert _products.state_type("bfloat16", torch.device("cpu")) == torch.float32


@needs_amx
def test_amx_rounds_only_when_asked():
    assert 1e-4 < product_error("bfloat16") < 2**-8
    assert product_error("float32") < 1e-6


@needs_amx
def test_the_classifier_takes_its_precision():
    features = torch.randn(128, 400, generator=torch.Generator().manual_seed(0))
    splits = [Split(features, (features[:, 0] > 0).long())]
    weights = []
    for precision in ("float32", "bfloat16"):
        options = Classifier(max_epochs=1, precision=precision)
        [fit] = fit_settings(splits, splits, [400, 350, 2], [(0.0, 0.0)], options, seed=1)
        weights.append(fit.weights[0])
    assert 1e-5 < relative_error(*weights) < 0.05


@pytest.mark.parametrize(("predict", "gold"), [(squared_distances, tree_distances), (squared_depths, tree_depths)])
def test_the_structural_gradient_in_bfloat16_is_near_float32s(predict, gold):
    generator = torch.Generator().manual_seed(0)
    trees = [[2, 0, 2], [0], [3, 3, 0, 5, 3]]
    exact = [(torch.randn(2, len(heads), 7, generator=generator), gold(heads)) for heads in trees]
    rounded = [(states.bfloat16(), values) for states, values in exact]
    matrices = torch.randn(2, 7, 4, generator=generator) / 4
    assert 1e-4 < relative_error(gradient(predict, matrices, rounded), gradient(predict, matrices, exact)) < 0.02


def test_the_structural_probe_takes_its_precision(monkeypatch):
    pretend_cpu_has(monkeypatch, "avx512_bf16")
    trees = data.examples()
    rng = np.random.default_rng(0)
    encoder = encoders.from_arrays([t.words for t in trees], [rng.normal(size=(len(t.words), 7)) for t in trees])
    distances = []
    for precision in ("float32", "bfloat16"):
        probe = probes.tree_probe(encoder, trees, trees, rank=4, max_epochs=5, device="cpu", precision=precision)
        distances.append(torch.tensor(probe.parse(trees[0], 1).distances))
    assert 0 < relative_error(*distances) < 0.05


@pytest.mark.parametrize("section", [Classifier, StructuralProbe])
def test_only_bfloat16_goes_into_job_keys(section):
    assert "precision" not in section(precision="float32").model_dump()
    assert section(precision="bfloat16").model_dump()["precision"] == "bfloat16"
