"""Word probes, probes as objects, and their comparison."""

import subprocess
import sys

import hub_models
import numpy as np
import pandas as pd
import pytest
import torch
from benchmarks import interval_coverage
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import StandardScaler

from polyprobe import InputError, data, encoders, probes
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.probes import linear
from polyprobe.probes.classifier_network import Split
from polyprobe.probes.intervals import accuracy_interval
from polyprobe.probes.model_controls import control_task
from polyprobe.probes.saved_probes import PROBE_FILE, write_probe
from polyprobe.probes.task import word_task

LABELS = np.array(["Nom", "Gen", "Ine"])
SPLITS = np.repeat(["train", "dev", "test"], [100, 25, 25])  # of the sentences


@pytest.fixture(scope="module")
def known():
    """150 sentences of 4 words and 5 dimensions. Layer 0 is noise, and layer 1 has the labels under some noise."""
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=(150, 4))
    states = rng.normal(size=(150, 2, 4, 5))
    states[:, 1] += 2 * np.eye(5)[classes]
    sentences = [[f"w{rng.integers(30)}" for _ in range(3)] + [f"s{number}"] for number in range(150)]
    rows = [
        (SPLITS[number], LABELS[classes[number, index]], " ".join(words), index)
        for number, words in enumerate(sentences)
        for index in range(4)
    ]
    task = pd.DataFrame(rows, columns=["split", "label", "sentence", "index"])
    return encoders.from_arrays(sentences, list(states), layers=[0, 1]), task, states[:, 1].reshape(-1, 5)


def test_the_linear_probe_is_scikit_learns(known, monkeypatch):
    encoder, task, vectors = known
    monkeypatch.setattr(linear, "_MIN_GAIN", 1e-9)
    is_train = (task.split == "train").to_numpy()
    is_test = (task.split == "test").to_numpy()
    scaler = StandardScaler().fit(vectors[is_train])
    peer = LogisticRegression(C=1 / (0.01 * is_train.sum()), tol=1e-8)
    peer.fit(scaler.transform(vectors[is_train]), task.label[is_train])
    test_vectors = scaler.transform(vectors[is_test])

    probe = probes.word_probe(encoder, task, weight_decay=0.01)
    answers = probe.predict(task, probe.best_layer)
    assert answers.example.tolist() == np.flatnonzero(is_test).tolist()
    assert answers.predicted.tolist() == peer.predict(test_vectors).tolist()
    np.testing.assert_allclose(answers.confidence, peer.predict_proba(test_vectors).max(axis=1), atol=2e-3)
    score = probe.score(task, 1).iloc[0]
    assert score.macro_f1 == pytest.approx(f1_score(answers.label, answers.predicted, average="macro"))
    assert score.low < score.accuracy == (answers.label == answers.predicted).mean() < score.high


def test_unscaled_states_with_two_huge_dimensions_are_solved_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    labels = rng.integers(5, size=2000)
    features = rng.normal(size=(2000, 64)) + 2 * np.eye(64)[labels]
    features[:, -2:] = rng.normal(200, 30, size=(2000, 2))
    peer = LogisticRegression(C=1 / (0.1 * 2000), solver="newton-cholesky").fit(features, labels)
    train = Split(torch.tensor(features).float(), torch.tensor(labels))
    (weight, bias), _ = linear.solve_unscaled(train, 5, 0.1, 200)
    ours = (train.features @ weight + bias)[0].softmax(dim=1)
    np.testing.assert_allclose(ours, peer.predict_proba(features), atol=0.02)


def test_the_controls(known):
    encoder, task, _ = known
    both = probes.words(encoder, task)
    [top] = probes.words(encoder, task, layers=1).itertuples()
    assert both.best.tolist() == [False, True]
    assert (top.accuracy, top.layer_0) == (both.accuracy[1], both.accuracy[0])
    assert top.accuracy > 0.8 > 0.5 > top.control_task  # These states know nothing of the forms.
    assert top.selectivity == top.accuracy - top.control_task
    assert np.isnan(top.untrained)  # arrays have no twin
    forms = [sentence.split()[index] for sentence, index in zip(task.sentence, task["index"], strict=True)]
    assert control_task(word_task(task), seed=1).rows.label.groupby(forms).nunique().max() == 1


def test_the_best_layer_ignores_test(known):
    encoder, task, _ = known
    [noise] = probes.word_probe(encoder, task, layers=0).predict(task).groupby("layer").predicted
    rigged = task.copy()
    rigged.loc[task.split == "test", "label"] = noise[1].to_numpy()
    scores = probes.words(encoder, rigged, controls=False)
    assert (scores.accuracy[0], scores.best.tolist()) == (1, [False, True])


def test_baselines_and_unseen_labels_by_hand():
    train = [("x", "A"), ("x", "A"), ("x", "B"), ("y", "B"), ("z", "B"), ("z", "B")]
    test = [("x", "A"), ("y", "A"), ("new", "B"), ("z", "C")]
    rows = [("train", *row) for row in train] + [("dev", "x", "A")] + [("test", *row) for row in test]
    task = pd.DataFrame(rows, columns=["split", "sentence", "label"]).assign(index=0)
    encoder = encoders.from_arrays([["x"], ["y"], ["z"], ["new"]], list(np.eye(4)[:, None]))
    with pytest.warns(UserWarning, match="1 of 4 test rows have a label that train lacks, such as 'C'"):
        [score] = probes.words(encoder, task, controls=False).itertuples()
    assert (score.word_form, score.majority, score.unseen, score.rare) == (0.5, 0.25, 1, 4)


def test_one_class_and_a_missing_split_are_refused(known):
    encoder, task, _ = known
    with pytest.raises(InputError, match="one class only, 'Nom'"):
        probes.words(encoder, task.assign(label="Nom"))
    with pytest.raises(InputError, match=r"no dev rows.*complete_splits"):
        probes.word_probe(encoder, task[task.split != "dev"])


@pytest.fixture(scope="module", params=["bert", "gpt2", "t5"])
def folder(request, tmp_path_factory, toy_text):
    torch.manual_seed(0)
    return hub_models.build(request.param, tmp_path_factory.mktemp(request.param), toy_text)[0]


@pytest.fixture(scope="module")
def treebank(toy_text):
    lines = [line.split() for line in toy_text["en"]]
    return [data.Sentence(words, ["X"] * len(words), list(range(len(words))), id=words[1]) for words in lines]


def length_task(*splits):
    return data.word_task(lambda sentence, index: len(sentence.words[index]) > 3, *splits)


@pytest.mark.filterwarnings("ignore:.*one class only")
def test_a_model_reads_each_sentence_once_for_all_tasks(folder, treebank, monkeypatch):
    encoder = encoders.load(folder, subwords="last")
    read = []
    encode_batch = BatchedEncoder._encode_batch
    monkeypatch.setattr(
        BatchedEncoder,
        "_encode_batch",
        lambda self, batch, *rest: read.extend(batch) or encode_batch(self, batch, *rest),
    )
    splits = (treebank[:2], treebank[2:3], treebank[3:])
    states = probes.States(encoder)
    scores = probes.words(states, length_task(*splits))
    probes.words(states, data.word_task(lambda _, index: index % 2, *splits), layers=1)
    assert len(read) == 2 * len(treebank)  # by the model and by its untrained copy
    assert scores.layer.tolist() == [0, 1, 2]
    assert scores.untrained.notna().all()

    probes.words(encoder, length_task(*splits), controls=False)
    assert len(read) == 3 * len(treebank)


@pytest.mark.filterwarnings("ignore:.*one class only")
@pytest.mark.parametrize("kind", ["word", "sentence", "tree"])
def test_a_saved_probe_gives_the_same_answers_and_knows_its_model(kind, folder, treebank, tmp_path):
    encoder = encoders.load(folder)
    scored = treebank[3:]
    if kind == "tree":
        probe = probes.tree_probe(encoder, treebank[:2], treebank[2:3], [2, 1], rank=3, max_epochs=2)
    else:
        scored = length_task(treebank[:2], treebank[2:3], scored)
        if kind == "sentence":
            scored = scored.drop(columns="index")
        fit = probes.word_probe if kind == "word" else probes.sentence_probe
        probe = fit(encoder, scored, [2, 1], hidden=[4], dropout=[0.0], weight_decay=[0.0], max_epochs=4)
    probe.save(tmp_path / "new" / "probe")
    loaded = probes.load(tmp_path / "new" / "probe", encoders.load(folder))
    assert (loaded.layers, loaded.best_layer) == ((2, 1), probe.best_layer)
    pd.testing.assert_frame_equal(loaded.predict(scored), probe.predict(scored), atol=1e-5)
    pd.testing.assert_frame_equal(loaded.score(scored), probe.score(scored), atol=1e-5)

    with pytest.warns(UserWarning, match="another encoder: this one has fingerprint"):
        probes.load(tmp_path / "new" / "probe", encoders.untrained(encoder))
    narrow = encoders.from_arrays([treebank[3].words], [np.ones((2, 5, 3))])
    with pytest.warns(UserWarning, match="fitted to another encoder"):
        misused = probes.load(tmp_path / "new" / "probe", narrow)
    with pytest.raises(InputError, match="but this model's have width 3"):
        misused.score(scored)


@pytest.mark.filterwarnings("ignore:.*one class only")
def test_a_translation_of_a_training_sentence_gives_a_warning(treebank):
    translation = data.Sentence(["Hunde", "bellen", "so"], ["X"] * 3, [2, 0, 2], id=treebank[0].id)
    sentences = [*treebank, translation]
    states = [np.random.default_rng(0).normal(size=(len(sentence.words), 4)) for sentence in sentences]
    encoder = encoders.from_arrays([sentence.words for sentence in sentences], states)
    with pytest.warns(UserWarning, match="1 test sentences have the id of one that the probe was fitted on"):
        probes.word_probe(encoder, length_task(treebank[:2], treebank[2:])).score(
            length_task(None, None, [translation])
        )
    with pytest.warns(UserWarning, match="such as 'dogs'"):
        probes.tree_probe(encoder, treebank[:2], treebank[2:], rank=2, max_epochs=1).score([translation])


def test_the_objects_score_as_the_functions_do(known):
    encoder, task, _ = known
    sentence_task = task[task["index"] == 0].drop(columns="index")
    options = {"hidden": [0, 4], "dropout": [0.0], "weight_decay": [1e-3], "max_epochs": 8}
    expected = probes.sentence(encoder, sentence_task, **options)
    scores = probes.sentence_probe(encoder, sentence_task, **options).score(sentence_task)
    columns = ["layer", "accuracy", "majority", "hidden", "dev_accuracy"]
    pd.testing.assert_frame_equal(scores[columns], expected[columns])

    trees = [data.Sentence(words.split(), ["X"] * 4, [3, 3, 0, 3]) for words in sentence_task.sentence]
    expected = probes.structural(encoder, trees[:20], trees[20:30], trees[30:60], rank=3, max_epochs=2)
    probe = probes.tree_probe(encoder, trees[:20], trees[20:30], rank=3, max_epochs=2)
    scores = probe.score(trees[30:60])
    pd.testing.assert_frame_equal(scores[list(expected)], expected)
    assert scores.chain_uuas.tolist() == [2 / 3, 2 / 3]
    assert scores.dev_uuas.tolist() == probe.score(trees[20:30]).uuas.tolist()
    edges = probe.predict(trees[30:60])
    assert (edges.predicted == "edge").groupby(edges.layer).mean().tolist() == scores.uuas.tolist()


def answers(is_right, layer=1):
    examples = np.arange(len(is_right))
    columns = {"layer": layer, "example": examples, "label": "a", "sentence": examples}
    return pd.DataFrame(columns).assign(predicted=np.where(is_right, "a", "b"))


@pytest.mark.slow
def test_intervals_cover_when_the_words_of_a_sentence_go_together():
    runs = 300
    accuracy, difference, by_words = interval_coverage.coverage(sentences=100, runs=runs)
    three_standard_errors = 3 * (0.95 * 0.05 / runs) ** 0.5
    assert (accuracy, difference) == pytest.approx((0.95, 0.95), abs=three_standard_errors)
    assert by_words < 0.85


def test_comparing_pairs_by_example_and_layer():
    first = pd.concat([answers([True] * 30 + [False] * 10, layer=1), answers([True] * 20 + [False] * 20, layer=2)])
    second = answers([True] * 20 + [False] * 20, layer=7).sample(frac=1, random_state=0)
    better, same = probes.compare(first, second).itertuples()
    assert (better.first_layer, better.second_layer, better.difference) == (1, 7, 0.25)
    assert (better.low, better.high) == pytest.approx((0.125, 0.4), abs=0.026)  # quantiles of a binomial(40, 0.25)
    assert (same.difference, same.p, same.high) == (0, 1, pytest.approx(1 - 0.025 ** (1 / 40)))
    assert accuracy_interval([1] * 40, range(40)) == (pytest.approx(0.025 ** (1 / 40)), 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[1:], "1 are in one table only, such as 0"),
        (lambda table: table.assign(label="b"), "example 0 has another label"),
        (lambda table: table.assign(sentence=table.sentence + 1), "example 0 has another sentence"),
        (lambda table: pd.concat([table, table]), "an example twice"),
    ],
)
def test_different_examples_are_not_compared(change, message):
    table = answers([True, False] * 15)
    with pytest.raises(InputError, match=message):
        probes.compare(table, change(table))


def test_a_word_task_with_folds_scores_each_word_once_as_scikit_learn_does(known, monkeypatch):
    encoder, task, vectors = known
    monkeypatch.setattr(linear, "_MIN_GAIN", 1e-9)
    folds = np.arange(600) // 4 % 5  # whole sentences
    correct = 0
    for fold in range(5):
        is_train = (folds != fold) & (folds != (fold + 1) % 5)
        scaled = StandardScaler().fit(vectors[is_train]).transform(vectors)
        peer = LogisticRegression(C=1 / (0.01 * is_train.sum()), tol=1e-8).fit(scaled[is_train], task.label[is_train])
        correct += (peer.predict(scaled[folds == fold]) == task.label[folds == fold]).sum()
    [score] = probes.words(encoder, task.assign(cv_fold=folds), 1, controls=False, weight_decay=0.01).itertuples()
    assert (score.rounds, score.examples, score.sentences, score.correct, score.overlap) == (5, 600, 150, correct, 0)


def test_folds_that_cut_through_sentences_give_a_warning(known):
    encoder, task, _ = known
    with pytest.warns(UserWarning, match="test sentences are also in train or dev"):
        probes.words(encoder, task.assign(cv_fold=np.arange(600) % 3), 1, controls=False)


def test_a_word_task_has_a_description_length(known):
    encoder, task, _ = known
    noise, signal = probes.description_length(encoder, task, batch_size=8, max_epochs=40).itertuples()
    assert noise.uniform_bits == pytest.approx(400 * np.log2(3))
    assert noise.compression < 1.05 < 1.3 < signal.compression


def test_sentences_and_trees_have_intervals_controls_and_folds(known):
    encoder, task, _ = known
    sentence_task = task[task["index"] == 0].drop(columns="index")
    scores = probes.sentence(encoder, sentence_task, controls=True, hidden=0, weight_decay=1e-3, max_epochs=8)
    for score in scores.itertuples():  # 25 draws of a coin, to within one draw
        quantiles = binom.ppf([0.025, 0.975], 25, score.accuracy) / 25
        assert (score.low, score.high) == pytest.approx(quantiles, abs=0.041)
    assert scores.layer_0.tolist() == [scores.accuracy[0]] * 2

    trees = [data.Sentence(words.split(), ["X"] * 4, [3, 3, 0, 3]) for words in sentence_task.sentence]
    options = {"rank": 3, "max_epochs": 1, "controls": True}
    [score] = probes.structural(encoder, trees[:20], trees[20:30], trees[30:60], 1, folds=3, **options).itertuples()
    assert (score.rounds, score.edges, score.words) == (3, 3 * 60, 4 * 60)
    assert score.low < score.uuas < score.high
    assert 0 < score.layer_0 < 1


def test_the_encoder_gets_the_treebanks_own_sentence(monkeypatch):
    task = data.word_task("upos", test=data.examples())
    monkeypatch.setattr("polyprobe.data.word_rows.read_sentence", lambda **_: pytest.fail("it was parsed back"))
    assert word_task(task).sentences[0] is task.written[0]
    assert len(task.drop_duplicates()) == len(task)


def test_a_probe_loads_no_study_store_or_profile():
    code = "import sys, polyprobe.probes; print(*{name.split('.')[1] for name in sys.modules if 'polyprobe.' in name})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "encoders" in loaded
    assert not {"studies", "experiments", "runs", "config", "report"} & set(loaded)


def test_the_same_probe_is_always_saved_as_the_same_bytes(tmp_path):
    contents = set()
    for _ in range(20):
        write_probe(tmp_path, {1: [np.zeros(3, np.float32)]}, {"kind": "word"})
        contents.add((tmp_path / PROBE_FILE).read_bytes())
    assert len(contents) == 1
