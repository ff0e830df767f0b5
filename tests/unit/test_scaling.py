"""A score does not depend on the units of the features, and a doubtful one comes with a warning."""

import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from test_structural import Planted, random_heads

from polyprobe import InputError, data, encoders, probes
from polyprobe.config import load_profile
from polyprobe.probes._scaling import median_length, rescale, standardising_terms

FACTORS = [0.001, 0.3, 1, 70, 10_000]
GRID = {"hidden": [0, 20], "dropout": [0.0], "weight_decay": [1e-4]}


def noisy_task(size=1500):
    """Two classes whose means are 2.4 spreads apart, so that the best accuracy is 88.5%."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=size)
    splits = np.resize(["train", "train", "train", "dev", "test"], size)
    return rng.normal(3, size=(size, 36)) + 0.4 * labels[:, None], pd.DataFrame({"split": splits, "label": labels})


def test_standardising_by_hand():
    train = torch.tensor([[1.0, 7], [5, 7]])
    test = torch.tensor([[9.0, 8]])
    mean, factor = standardising_terms(train)
    assert (((train - mean) * factor).tolist(), ((test - mean) * factor).tolist()) == ([[-1, 0], [1, 0]], [[3, 0]])


def test_rescaling_by_hand():
    """The lengths are 5, 10 and 500. The last counts as 1.5 times the median."""
    states = np.array([[3.0, 4], [6, 8], [300, 400], [0, 0]])
    assert median_length(states) == 10
    np.testing.assert_allclose(rescale(states, 10), [[0.6, 0.8], [1.2, 1.6], [1.8, 2.4], [0, 0]])


@pytest.mark.filterwarnings("ignore:Layer 0")
def test_a_sentence_probe_ignores_units_unless_told_not_to():
    vectors, task = noisy_task()
    scaled = pd.concat([probes.sentence(factor * vectors, task, **GRID) for factor in FACTORS])
    assert np.ptp(scaled.accuracy) <= 0.01
    assert scaled.accuracy.min() > 0.84
    literal = probes.sentence(0.001 * vectors, task, scale="none", **GRID)
    assert literal.accuracy.item() < 0.6
    assert (set(scaled.scale), literal.scale.item()) == ({"standard"}, "none")


def test_test_rows_do_not_enter_the_statistics():
    vectors, task = noisy_task()
    changed = vectors.copy()
    changed[(task.split == "test").to_numpy()] *= 1000
    first, second = (probes.sentence(given, task, **GRID).iloc[0] for given in (vectors, changed))
    assert (first.dev_accuracy, first.train_accuracy) == (second.dev_accuracy, second.train_accuracy)


def test_a_structural_probe_ignores_units_and_a_few_huge_words():
    rng = np.random.default_rng(0)
    trees = {tuple(random_heads(rng, rng.integers(7, 11))): None for _ in range(500)}
    sentences = [data.Sentence(list(map(str, heads)), ["X"] * len(heads), list(heads)) for heads in trees]
    states = [encoded.states[0] for encoded in Planted().encode(sentences, [1])]
    states = [words + rng.normal(0, 0.15, words.shape) for words in states]
    for words in states[:300:10]:
        words[0] *= 150

    def uuas(factor, **scale):
        encoder = encoders.from_arrays(sentences, [factor * words for words in states])
        splits = sentences[:300], sentences[300:350], sentences[350:]
        return probes.structural(encoder, *splits, rank=16, learning_rate=0.01, **scale).uuas.item()

    scaled = [uuas(factor) for factor in FACTORS]
    assert np.ptp(scaled) <= 0.01
    assert min(scaled) > 0.8 > uuas(10_000, scale="none")


def test_only_the_papers_profile_is_literal():
    for name in ("quick", "laptop", "laptop-short", "rehearsal", "paper"):
        profile = load_profile(name)
        scales = {profile.probing.classifier.scale, profile.structural.probe.scale}
        assert scales == {"none" if name == "paper" else "standard"}


def test_a_probe_that_learned_nothing_warns_and_a_sound_one_does_not():
    vectors, task = noisy_task()
    with pytest.warns(UserWarning, match="one class only; .* no better than the majority class on its own training"):
        assert probes.sentence(np.ones_like(vectors), task, **GRID).warning.item()
    with warnings.catch_warnings(action="error"):
        assert probes.sentence(vectors, task, **GRID).warning.item() == ""


def test_labels_that_train_lacks_are_counted_and_1_is_1_point_0():
    vectors, task = noisy_task()
    expected = probes.sentence(vectors, task, **GRID).accuracy.item()
    labels = task.label.astype(object)
    labels[task.split == "test"] = [float(label) for label in labels[task.split == "test"]]
    assert probes.sentence(vectors, task.assign(label=labels), **GRID).accuracy.item() == expected
    labels[[4, 9, 14]] = "other"
    with pytest.warns(UserWarning, match="3 of 300 test rows have a label that train lacks, such as 'other'"):
        probes.sentence(vectors, task.assign(label=labels), **GRID)


def test_cross_validation_scores_each_row_once_by_a_probe_that_never_saw_its_fold():
    vectors, task = noisy_task(600)
    task["cv_fold"] = np.arange(600) // 120
    by_hand = 0
    for fold in range(5):
        split = np.select([task.cv_fold == fold, task.cv_fold == (fold + 1) % 5], ["test", "dev"], "train")
        by_hand += probes.sentence(vectors, task[["label"]].assign(split=split), **GRID).correct.item()
    assert probes.sentence(vectors, task, **GRID)[["correct", "examples", "rounds"]].values.tolist() == [
        [by_hand, 600, 5]
    ]


def test_completed_splits_keep_their_rows_beside_their_vectors():
    labels = np.arange(400) % 2
    task = pd.DataFrame(
        {"split": "train", "label": labels, "sentence": map(str, range(400))}, index=range(900, 500, -1)
    )
    completed = data.complete_splits(task)
    pd.testing.assert_frame_equal(completed.drop(columns="split"), task.drop(columns="split"))
    vectors = np.tile(labels[:, None], 20)
    assert probes.sentence(vectors, completed, **GRID).accuracy.item() == 1
    task.loc[900, "sentence"] = "2"
    with pytest.raises(InputError, match="399 rows"):
        probes.sentence(vectors, data.complete_splits(task), **GRID)
