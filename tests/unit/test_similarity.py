import language_models
import numpy as np
import pytest
from scipy.stats import ortho_group
from sklearn.metrics.pairwise import cosine_similarity

from polyprobe import InputError, encoders, probes
from polyprobe.probes import parallel_states


def similarity(first, second):
    names = [[[f"{side}{number}"] for number in range(len(first))] for side in "ab"]
    encoder = encoders.from_arrays(names[0] + names[1], np.concatenate([first, second])[:, None])
    return probes.similarity(encoder, *names).iloc[0]


def test_centring_finds_translations_that_a_raw_cosine_misses():
    first = np.random.default_rng(0).normal(size=(50, 7))
    first, second = first + 100 * np.eye(7)[0], first + 100 * np.eye(7)[1]
    assert (cosine_similarity(first, second).argmax(axis=1) == np.arange(50)).mean() < 0.2
    row = similarity(first, second)
    assert (row.retrieval, row.chance, row.cka) == (1, 0.02, pytest.approx(1))


def test_cka_does_not_see_a_rotation_and_retrieval_does():
    first = np.random.default_rng(0).normal(size=(200, 7))
    row = similarity(first, 3 * first @ ortho_group.rvs(7, random_state=0))
    assert row.cka == pytest.approx(1)
    assert max(row.retrieval, row.shuffled_cka) < 0.1


def test_both_equal_their_definitions_by_gram_matrices(monkeypatch):
    monkeypatch.setattr(parallel_states, "_QUERIES_AT_ONCE", 16)
    rng = np.random.default_rng(1)
    first = rng.normal(size=(40, 5))
    second = first + rng.normal(size=(40, 5))
    centring = np.eye(40) - 1 / 40
    k, m = (centring @ side @ side.T @ centring for side in (first, second))
    cosines = cosine_similarity(centring @ first, centring @ second)
    row = similarity(first, second)
    assert row.cka == pytest.approx(np.trace(k @ m) / np.sqrt(np.trace(k @ k) * np.trace(m @ m)), rel=1e-5)
    assert row.retrieval == pytest.approx(np.mean([cosines.argmax(axis) == np.arange(40) for axis in (0, 1)]))


def test_vectors_that_are_all_equal_are_at_chance():
    assert similarity(np.ones((10, 3)), np.ones((10, 3))).retrieval == pytest.approx(0.1)


def test_the_controls_of_a_loaded_model(tmp_path):
    language_models.save("bert", tmp_path)
    first = ["dog bark", "cat bark", "wolf bark", "old bark", "dog bark"]
    second = ["the dog", "the cat", "猫", "狗", "sleep"]
    row = probes.similarity(encoders.load(tmp_path), first, second, layers=1).iloc[0]
    assert row.sentences == 4
    assert row.shared_subwords == pytest.approx((1 + 1 + 1 / 4 + 1 / 4) / 4)
    assert 0 < row.untrained_cka != row.cka
    with pytest.raises(InputError, match="5 sentences but 4 translations"):
        probes.similarity(encoders.load(tmp_path), first, second[1:])
