"""`polyprobe fetch` against a server on loopback, which stands in for the publishers and the model hub."""

import json
from urllib.parse import urlsplit

import pandas as pd
import pytest
from hub_models import build
from loopback_hub import serving
from test_downloads import publisher_file

from polyprobe import nli, studies
from polyprobe.cli import main
from polyprobe.config import load_catalog, load_profile
from polyprobe.experiments.listing import list_needs
from polyprobe.studies import fetching

NO_MODELS = ["your_model.source=tiny:english", "nli.models=[{name: a, source: 'tiny:target'}]"]
NO_STANZA = "syntax.phrase_parser=null"


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("POLYPROBE_STORE", str(tmp_path / "store"))
    with serving(monkeypatch, tmp_path / "cache") as server:
        yield server


@pytest.fixture
def mirror(server, write):
    """The official catalog, with its downloads on the server."""
    downloads = []
    for download in load_catalog("official").downloads:
        path = urlsplit(download.url).path
        server.files[path] = publisher_file(path)
        downloads.append({"url": server.url + path, "folder": download.folder})
    return str(write("mirror.yaml", json.dumps({"extends": "official", "root": "files", "downloads": downloads})))


def fetch(catalog, *changes):
    return main(["fetch", "--profile", "paper", "--data", catalog, "--set", NO_STANZA, *changes])


def test_every_file_of_the_plan_is_fetched_and_nothing_is_computed(server, mirror, tmp_path, capsys):
    study = studies.load("paper", mirror, [*NO_MODELS, "corpus={dev: 2, test: 2}"])
    assert len(list_needs(study).out_of_reach) > 30
    assert fetch(mirror, *NO_MODELS) == 0
    assert "A run still calls Amazon Translate" in capsys.readouterr().out
    assert set(server.requests) == set(server.files)
    assert not (tmp_path / "store").exists()

    server.stop()
    assert list_needs(study).out_of_reach == set()
    assert studies.corpus_splits(study).shape == (12, 7)
    assert fetch(mirror, *NO_MODELS) == 0


def test_languages_and_tasks_that_the_profile_leaves_out_are_not_fetched():
    profile = load_profile("paper", ["scenarios.languages=[de]", "probing.tasks=[Tense]"])
    names = [item.name.split("/")[-1] for item in fetching.list_items(profile, load_catalog("official"))]
    assert [name for name in names if name.endswith((".tgz", ".txt"))] == ["de-en.tgz", "past_present.txt"]
    assert sum("Stanza" in name for name in names) == 1


def test_quick_needs_nothing(server, capsys):
    assert main(["fetch"]) == 0
    assert "This study downloads nothing." in capsys.readouterr().out


def test_it_goes_on_after_a_failure_and_lists_each(server, mirror, tmp_path, capsys):
    del server.files["/europarl/v7/cs-en.tgz"]
    assert fetch(mirror, *NO_MODELS, "your_model.source=me/absent") == 1
    heading, first, second = capsys.readouterr().err.splitlines()[-3:]
    assert heading.startswith("Could not get 2 of ")
    assert "cs-en.tgz: Could not download" in first
    assert "me/absent, to probe: " in second
    assert (tmp_path / "files/boun/tr_boun-ud-test.conllu").exists()


@pytest.mark.slow
def test_each_kind_of_hub_model_works_once_the_hub_is_gone(server, toy_text, tmp_path, write):
    for name, family in {"me/probed": "gpt2", "me/tuned": "bert", "me/translator": "t5"}.items():
        folder, _ = build(family, tmp_path / family, toy_text)
        server.publish(name, folder, commit=family.encode().hex().ljust(40, "0"))
    rows = "".join(f"the dogs {n},a cat,{label}\n" for n in range(8) for label in ("entailment", "neutral"))
    write("pairs.csv", "premise,hypothesis,label\n" + rows)
    catalog = str(write("mine.yaml", "nli: [{name: Mine, translated: {test: pairs.csv}}]"))
    changes = ["your_model.source=me/probed", "nli.models=[{name: a, source: me/tuned}]"]
    changes += ["nli.translation.translator=me/translator", "nli.training={epochs: 1, evaluations: 1, max_length: 32}"]
    assert fetch(catalog, *changes) == 0

    server.stop()
    study = studies.load("paper", catalog, changes)
    assert studies.your_model(study).encoder.encode([["the", "dogs"]])[0].states.shape == (3, 2, 12)
    assert set(studies.pretrained_encoders(study).accuracy.status) == {"run"}
    pairs = pd.DataFrame({"premise": ["the dogs"], "hypothesis": ["a cat"]})
    translator = nli.translator("me/translator", "tr", beam=1)
    assert nli.translate(pairs, translator, journal=tmp_path / "journal.jsonl").shape == (1, 2)


@pytest.mark.slow
def test_a_fetched_revision_is_the_one_that_a_notebook_opens_offline(server, toy_text, tmp_path):
    server.publish("me/probed", build("bert", tmp_path, toy_text)[0], commit="b" * 40)
    changes = ["across_languages.models=[{source: me/probed, revision: " + "b" * 40 + "}]"]
    assert main(["fetch", "--set", *changes]) == 0
    server.stop()
    study = studies.load(overrides=changes)
    assert studies.your_model(study, study.profile.across_languages.models[0]).encoder.layers == (0, 1, 2)
