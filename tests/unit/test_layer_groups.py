"""Probing several layers together, as a GPU does, gives each layer the result that it has alone."""

import numpy as np
import pandas as pd
import pytest
import torch

from polyprobe import data, encoders, probes
from polyprobe.probes import online_code
from polyprobe.probes import probe as probe_path
from polyprobe.probes.label_probe import SentenceProbe
from polyprobe.probes.probe import Fitting, evaluate, layer_groups
from polyprobe.probes.settings import Classifier
from polyprobe.probes.states import Features
from polyprobe.probes.task import sentence_task
from polyprobe.training import workspace

GRID = {"hidden": [0, 5], "dropout": [0.0, 0.2], "weight_decay": [1e-2, 1e-5], "tenacity": 1, "device": "cpu"}


def of_size(values):
    return [Features(lambda layer: np.broadcast_to(0, values), None)]


@pytest.fixture
def group_as_on_a_gpu(monkeypatch):
    """After a call of this, the layers 1 to 3 are trained as the groups [1, 2] and [3]."""

    def groups_of_two(layers, features, device):
        return layer_groups(layers, of_size(2**28), torch.device("cuda"))

    def switch():
        for module in (probe_path, online_code):
            monkeypatch.setattr(module, "layer_groups", groups_of_two)

    return switch


@pytest.fixture
def task():
    splits = np.repeat(["train", "dev", "test"], 30)
    return pd.DataFrame({"split": splits, "label": list("abc") * 30, "sentence": [f"w{row}" for row in range(90)]})


@pytest.fixture
def encoder(task):
    """Its three layers hold the labels of `task` under more and more noise."""
    noise = np.random.default_rng(0).normal(size=(90, 3, 1, 140)) * np.array([0.5, 2.0, 8.0])[:, None, None]
    signal = np.resize(np.eye(3), (90, 3))[:, None, None, np.arange(140) % 3]
    return encoders.from_arrays([[word] for word in task.sentence], signal + noise)


def test_a_gpu_groups_the_layers_that_fit_into_2_gib():
    gpu = torch.device("cuda")
    assert layer_groups([0, 4, 8], of_size(2**28), gpu) == [[0, 4], [8]]
    assert layer_groups([0, 4], of_size(2**31), gpu) == [[0], [4]]
    assert layer_groups([0, 4], of_size(10), torch.device("cpu")) == [[0], [4]]


@pytest.mark.filterwarnings("ignore:Layer")
@pytest.mark.parametrize(("probe", "max_epochs"), [(probes.sentence, 20), (probes.description_length, 1)])
def test_sentence_probes(probe, max_epochs, encoder, task, group_as_on_a_gpu):
    alone = probe(encoder, task, max_epochs=max_epochs, **GRID)
    assert not alone.drop(columns="layer").duplicated().any()
    group_as_on_a_gpu()
    pd.testing.assert_frame_equal(probe(encoder, task, max_epochs=max_epochs, **GRID), alone)


def test_structural_probes(group_as_on_a_gpu):
    trees = data.examples()
    rng = np.random.default_rng(0)
    states = [rng.normal(size=(3, len(tree.words), 7)) * np.array([1, 10, 100])[:, None, None] for tree in trees]
    encoder = encoders.from_arrays([tree.words for tree in trees], states)
    settings = {"rank": 4, "batch_size": 4, "max_epochs": 3, "learning_rate": 0.02, "device": "cpu"}
    alone = probes.tree_probe(encoder, trees[:8], trees[8:], **settings)
    group_as_on_a_gpu()
    together = probes.tree_probe(encoder, trees[:8], trees[8:], **settings)
    for layer in (1, 2, 3):
        expected = alone.parse(trees[0], layer)
        parse = together.parse(trees[0], layer)
        np.testing.assert_allclose(parse.distances, expected.distances, atol=1e-5)
        np.testing.assert_allclose(parse.depths, expected.depths, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Layer")
def test_a_job_goes_on_from_a_groups_checkpoint(encoder, task, group_as_on_a_gpu, tmp_path, monkeypatch):
    group_as_on_a_gpu()
    monkeypatch.setattr(workspace, "WORTH_SAVING", 0)
    fitting = Fitting(Classifier(hidden=[5], max_epochs=1), 1, "cpu", workspace.Checkpoints(tmp_path))
    arguments = (SentenceProbe, probes.States(encoder), sentence_task(task), None, fitting)
    computed = evaluate(*arguments)["scores"]
    monkeypatch.setattr(SentenceProbe, "_fit_layers", lambda *_: pytest.fail("a saved fit was computed again"))
    pd.testing.assert_frame_equal(evaluate(*arguments)["scores"], computed)
