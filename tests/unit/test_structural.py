"""The structural probe on planted trees, and its loss, trees and scores against hand-worked cases and libraries."""

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

from polyprobe import encoders, probes
from polyprobe.data import Sentence, read_treebank
from polyprobe.probes.settings import StructuralProbe
from polyprobe.probes.structural_training import fit_matrices, gradient, squared_depths, squared_distances, summed_loss
from polyprobe.probes.tree_metrics import compare_trees, spanning_tree, spearman, summarise, tree_depths, tree_distances


def random_heads(rng, length):
    order = rng.permutation(length)
    heads = [0] * length
    for at in range(1, length):
        heads[order[at]] = int(order[rng.integers(at)]) + 1
    return heads


class Planted(encoders.Encoder):
    """In layer 1 a word marks the edges between it and the root, rotated and mixed with noise. Layer 0 is noise.

    Each word spells the number of its head.
    """

    layers, pooling = (0, 1), "none"

    def __init__(self):
        self.rng = np.random.default_rng(1)
        self.rotation = np.linalg.qr(self.rng.normal(size=(16, 16)))[0]

    def stream(self, sentences, layers=None, attention=False):
        for words in sentences:
            states = self.rng.normal(size=(2, len(words), 16))
            states[1, :, :10] = 0
            for word in range(len(words)):
                node = word
                while int(words[node]):
                    states[1, word, node] = 1
                    node = int(words[node]) - 1
            states = (states @ self.rotation)[list(layers)]
            yield encoders.Encoded(tuple(layers), states, states.mean(1), words, list(range(len(words))))


def test_planted_trees_are_recovered_and_noise_is_not():
    rng = np.random.default_rng(0)
    trees = [random_heads(rng, rng.integers(6, 11)) for _ in range(600)]
    sentences = [Sentence(list(map(str, heads)), ["X"] * len(heads), heads) for heads in trees]
    scores = probes.structural(
        Planted(), sentences[:400], sentences[400:450], sentences[450:], rank=16, learning_rate=0.01
    )
    noise, planted = (row for _, row in scores.iterrows())
    assert min(planted[["uuas", "uas", "root_accuracy"]]) > 0.98
    assert min(planted[["distance_spearman", "depth_spearman"]]) > 0.9
    assert max(noise[["uuas", "uas", "root_accuracy"]]) < 0.32  # a random tree on 8 words shares a quarter of its edges
    assert abs(noise.depth_spearman) < 0.15


def test_the_losses_by_hand():
    identity = torch.eye(2)
    states = np.array([[0, 0], [1, 1], [3, 1]], dtype=np.float32)
    gold = tree_distances([0, 1, 2])
    # Squared distances 2, 10 and 4 against 1, 2 and 1, both ways; then 2 against 1 in the shorter sentence.
    batch = [(states, gold), (states[:2], gold[:2, :2])]
    assert summed_loss(squared_distances, identity, batch).item() == pytest.approx(24 / 9 + 2 / 4)
    batch = [(states, np.array([0, 1, 2])), (states[1:], np.array([0, 1]))]
    assert summed_loss(squared_depths, identity, batch).item() == pytest.approx(9 / 3 + 11 / 2)


@pytest.mark.parametrize("seed", range(20))
def test_tree_algorithms_against_networkx(seed):
    rng = np.random.default_rng(seed)
    heads = random_heads(rng, 8)
    points = rng.normal(size=(8, 3))
    depths = rng.random(8)
    gold = nx.Graph((word, head - 1) for word, head in enumerate(heads) if head)
    np.testing.assert_array_equal(tree_distances(heads), nx.floyd_warshall_numpy(gold, range(8)))
    distances = np.square(points[:, None] - points).sum(-1)
    assert spanning_tree(distances) == {tuple(sorted(e)) for e in nx.minimum_spanning_tree(nx.Graph(distances)).edges}
    arcs = nx.minimum_spanning_arborescence(nx.DiGraph(distances * (depths[:, None] < depths))).edges
    assert {(head - 1, word) for word, head in enumerate(probes.directed_tree(distances, depths)) if head} == set(arcs)


def test_ties_give_one_tree():
    assert probes.directed_tree(np.ones((3, 3)), [0.2, 0.2, 1.0]) == [0, 1, 1]
    assert spanning_tree(np.zeros((3, 3))) == {(0, 1), (0, 2)}


def test_spearman_against_scipy():
    predicted = np.random.default_rng(0).random((6, 6))
    gold = tree_distances([2, 0, 2, 3, 3, 2])
    expected = np.mean([spearmanr(a, b).statistic for a, b in zip(predicted, gold, strict=True)])
    assert spearman(predicted, gold) == pytest.approx(expected)


def summary(sentences, distances, depths, punctuation="upos"):
    return summarise(*compare_trees(sentences, distances, depths, punctuation)[:2])


def chain(length):
    return np.abs(np.arange(length)[:, None] - np.arange(length))


def test_scores_by_hand():
    # Gold: b is the root, over a, d and the stop; c is below d. Predicted: a chain that hangs from the stop.
    sentence = Sentence(list("abcd."), ["DET", "VERB", "ADP", "NOUN", "PUNCT"], [2, 0, 4, 2, 2], xpos=[*"XXXX", "HYPH"])
    prediction = [sentence], [chain(5)], [np.array([4, 3, 2, 1, 0])]
    scores = summary(*prediction)
    expected = {"uuas": 2 / 3, "uas": 2 / 5, "uas_without_punctuation": 2 / 4, "root_accuracy": 0}
    assert {name: scores[name] for name in expected} == expected
    assert summary(*prediction, "keep")["uuas"] == summary(*prediction, "xpos")["uuas"] == 2 / 4
    assert compare_trees(*prediction, "upos")[1].word_class.tolist() == ["closed", "open", "closed", "open", "other"]


def test_spearman_averages_per_length_inside_the_window():
    lengths = [5, 5, 5, 6, 4]
    signs = [1, 1, 1, -1, -1]
    sentences = [Sentence(["w"] * n, ["X"] * n, list(range(n))) for n in lengths]
    depths = [sign * np.arange(n) for sign, n in zip(signs, lengths, strict=True)]
    assert summary(sentences, list(map(chain, lengths)), depths)["depth_spearman"] == pytest.approx(0)


def test_the_neighbour_chain_on_ewt(samples):
    sentences = read_treebank(samples / "treebank/ewt/en_ewt-ud-test.conllu.gz")
    scores = summary(sentences, [chain(len(s.words)) for s in sentences], [np.arange(len(s.words)) for s in sentences])
    assert scores["edges"] == 19_952
    assert scores["uuas"] == scores["chain_uuas"] == 8_589 / 19_952


@pytest.mark.parametrize(("predict", "gold"), [(squared_distances, tree_distances), (squared_depths, tree_depths)])
def test_the_written_gradient_equals_autograds(predict, gold):
    rng = np.random.default_rng(0)
    trees = [[2, 0, 2], [0], [3, 3, 0, 5, 3]]  # the first two share a row of the batch
    batch = [(rng.normal(size=(len(heads), 7)).astype(np.float32), gold(heads)) for heads in trees]
    matrix = torch.tensor(rng.normal(size=(7, 4)) / 4).float()
    [expected] = torch.autograd.grad(plain_loss(matrix.requires_grad_(), batch), matrix)
    torch.testing.assert_close(gradient(predict, matrix.detach(), batch), expected)
    torch.testing.assert_close(summed_loss(predict, matrix, batch), 3 * plain_loss(matrix, batch))


def plain_loss(matrix, examples):
    """The mean loss of the sentences, from the definition, and one sentence at a time."""
    losses = []
    for states, gold in examples:
        vectors = torch.as_tensor(states)
        if gold.ndim == 2:
            vectors = vectors[:, None] - vectors
        predicted = (vectors @ matrix).square().sum(dim=-1)
        losses.append((predicted - torch.tensor(gold)).abs().mean())
    return torch.stack(losses).mean()


def plain_fit(train, dev, settings, seed):
    """One layer's probe, with autograd and torch's own Adam and schedule. Also returns the number of epochs."""
    rng = np.random.default_rng(seed)
    matrix = torch.tensor(rng.uniform(-0.05, 0.05, size=(7, settings.rank))).float().requires_grad_()
    optimizer = torch.optim.Adam([matrix], lr=settings.learning_rate)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.1, patience=0)
    best_loss = np.inf
    for epoch in range(settings.max_epochs):
        for batch in rng.permutation(len(train)).reshape(-1, settings.batch_size):
            optimizer.zero_grad()
            plain_loss(matrix, [train[index] for index in batch]).backward()
            optimizer.step()
        dev_loss = plain_loss(matrix, dev).item()
        schedule.step(dev_loss)
        if dev_loss < best_loss - 1e-4:
            best_matrix = matrix.detach().clone()
            best_loss = dev_loss
            best_epoch = epoch
        if epoch - best_epoch >= 5 or schedule.get_last_lr()[0] < settings.learning_rate / 500:
            break
    return best_matrix, epoch + 1


@pytest.mark.parametrize(("predict", "gold"), [(squared_distances, tree_distances), (squared_depths, tree_depths)])
def test_stacked_layers_equal_separate_fits(predict, gold):
    rng = np.random.default_rng(0)
    trees = [random_heads(rng, rng.integers(1, 9)) for _ in range(20)]
    layer_scales = torch.tensor([0.3, 1.0, 4.0])[:, None, None]
    examples = [(layer_scales * torch.tensor(rng.normal(size=(3, len(t), 7))).float(), gold(t)) for t in trees]
    settings = StructuralProbe(rank=4, batch_size=4, learning_rate=0.02)
    matrices = fit_matrices(predict, examples[:12], examples[12:], settings, seed=2)
    epoch_counts = set()
    for layer, matrix in enumerate(matrices):
        alone = [(states[layer], values) for states, values in examples]
        expected, epochs = plain_fit(alone[:12], alone[12:], settings, seed=2)
        torch.testing.assert_close(matrix, expected)
        epoch_counts.add(epochs)
    assert len(epoch_counts) > 1
