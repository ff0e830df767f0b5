"""The studies behind notebook 14 and the explorers."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hub_models import build
from huggingface_hub import constants

from polyprobe import InputError, NotAvailable, data, encoders, probes, studies
from polyprobe.errors import DownloadFailed
from polyprobe.runs.job import Job, Step
from polyprobe.studies.across_papers import pair_features
from polyprobe.studies.budur.fine_tuning import encoder_runs

SMALL = ["compute.workers=1", "structural={train: 20, dev: 5, test: 5}", "probing.tasks=[Tense]"]


def test_examples_get_their_own_english_and_genre(write, tmp_path):
    for name, premise in {"A": "One", "B": "Other"}.items():
        write(
            f"{name}.csv", f"premise,hypothesis,label,genre\n{premise} a.,x,neutral,news\n{premise} b.,y,neutral,law\n"
        )
        write(f"{name}-tr.csv", f"premise,hypothesis,label\n{name} bir.,x,neutral\n{name} iki.,y,neutral\n")
    sets = ", ".join(f"{{name: {n}, english: {{dev: {n}.csv}}, translated: {{dev: {n}-tr.csv}}}}" for n in "AB")
    run = {"model": "m", "trained_on": "t", "seed": 1}
    rows = pd.DataFrame({"row": [1, 0, 0], "premise": ["B iki .", "A bir.", "New."], "hypothesis": list("yxx"), **run})
    results = studies.Results(pd.DataFrame([run | {"folder": "f"}] * 2), None, rows.assign(fold="dev"))
    examples = studies.nli_examples(studies.load(data=write("c.yaml", f"nli: [{sets}]")), results).fillna("-")
    assert examples[["premise_en", "genre", "folder"]].to_numpy().tolist() == [
        ["Other b.", "law", "f"],
        ["One a.", "news", "f"],
        ["-", "-", "f"],
    ]


def test_pair_features_by_hand():
    assert pair_features(np.array([[1, -2]]), np.array([[4, 3]])).tolist() == [[1, -2, 4, 3, 3, 5, 4, -6]]


@pytest.mark.slow
def test_settings_reach_the_results_and_examples_keep_their_sentences(new_translator, tmp_path):
    new_translator("transformer").save(tmp_path)
    study = studies.load(overrides=[*SMALL, "your_model={layers: [2], pooling: max, subwords: last}"])
    subject, task = studies.your_model(study, tmp_path), studies.probing_task(study, "Tense")
    classifier = study.profile.probing.classifier.model_dump()
    direct = probes.sentence(encoders.load(tmp_path, pooling="max"), task, [2], **classifier)
    pd.testing.assert_frame_equal(subject.probing_scores()[direct.columns], direct)
    assert subject.structural_scores()[["layer", "subwords"]].to_numpy().tolist() == [[2, "last"]]
    labels, examples = dict(zip(task.sentence, task.label, strict=True)), subject.probing_examples()
    assert list(examples.sentence.map(labels)) == list(examples.label)


def test_bfloat16_rounds_the_states_but_not_the_attention(new_translator, tmp_path):
    new_translator("transformer").save(tmp_path)
    sentence, found = [["the", "dogs", "bark"]], []
    for precision in ("float32", "bfloat16"):
        subject = studies.your_model(studies.load(overrides=[f"your_model.precision={precision}"]), tmp_path)
        [attended] = subject.encoder.stream(sentence, attention=True)
        found.append((subject.encoder.encode(sentence)[0].states, attended.attention))
        assert ("states in bfloat16" in subject.source()) == (precision == "bfloat16")
    assert 0 < np.abs(found[0][0] - found[1][0]).max() < 0.1
    np.testing.assert_array_equal(found[0][1], found[1][1])


def test_a_stored_tree_probe_keeps_its_scale(new_translator, tmp_path):
    new_translator("transformer").save(tmp_path / "model")
    subject = studies.your_model(studies.load(overrides=SMALL, store=tmp_path / "store"), tmp_path / "model")
    trees = studies.structural_sentences(subject._study)
    heads = [head for tree in trees for head in subject.tree_probe().parse(tree, 1).heads]
    words = subject._study.gather(subject._structural_jobs(subject._with_each_seed()), "words")
    assert heads == words.predicted[words.layer == 1].tolist()
    assert [len(weights) for weights in subject.tree_probe()._weights.values()] == [2, 2, 2]  # matrices and median


def test_a_hub_models_commit_is_in_its_key(tmp_path, toy_text, monkeypatch):
    """A stand-in for the hub's cache, in which the main branch moves from one commit to another."""
    repository = tmp_path / "hub" / "models--someone--tiny"
    (repository / "refs").mkdir(parents=True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    keys = []
    states = []
    for commit in ("a" * 40, "b" * 40):
        shutil.copytree(build("bert", tmp_path / commit, toy_text)[0], repository / "snapshots" / commit)
        (repository / "refs" / "main").write_text(commit)
        study = studies.load(overrides=[*SMALL, "nli.models=[{name: mine, source: someone/tiny}]"])
        subject = studies.your_model(study, "someone/tiny")
        assert f"commit {commit[:7]}" in subject.source()
        [fine_tune] = encoder_runs(study, "", Job(Step("nli-pairs", 1, print), "", {}))
        keys += [subject._structural_jobs(subject._with_each_seed())[0].job.key, fine_tune.job.key]
        states.append(subject.encoder.encode([["the"]])[0].states)
    assert len(set(keys)) == 4
    assert not np.allclose(*states)
    earlier = encoders.load("someone/tiny", revision="a" * 40)
    np.testing.assert_array_equal(earlier.encode([["the"]])[0].states, states[0])


@pytest.mark.parametrize(
    ("name", "error"), [("nobody/nothing", DownloadFailed), ("tiny:englsh", InputError), ("./absent.pt", InputError)]
)
def test_a_model_that_cannot_be_had_fails_the_notebook(name, error):
    with pytest.raises(InputError) as caught:
        studies.your_model(studies.load(), name)
    assert caught.type is error


def test_the_parser_for_typed_text_trains_nothing(tmp_path):
    with pytest.raises(NotAvailable, match="run notebook 05"):
        studies.parser(studies.load(store=tmp_path))(["It", "rains"])


def test_states_come_back_from_their_files_in_any_order(new_translator, tmp_path):
    new_translator("transformer").save(tmp_path)
    encoder, words = encoders.load(tmp_path), [tree.words for tree in data.examples()] * 2
    states = probes.States(encoder, [2, 0])
    states.of_all_words(words[5:8])
    encoded = encoder.encode(words, [2, 0])
    for place, layer in enumerate([2, 0]):
        np.testing.assert_allclose(states.of_sentences(words).at(layer), [e.vectors[place] for e in encoded], atol=1e-5)
        all_words = np.concatenate([e.states[place] for e in encoded])
        np.testing.assert_allclose(states.of_all_words(words).at(layer), all_words, atol=1e-5)
