"""What earlier releases stored, which every later version must open; and `polyprobe store`."""

import io
import json
import os
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock
from make_fixture import OWN, SENTENCE, fixture_study, tables
from make_probe_fixture import scored_by_kind

from polyprobe import data, encoders, nli, nmt, probes, studies
from polyprobe.cli import main
from polyprobe.probes.fitted_trees import TreeProbe
from polyprobe.runs import job_folder
from polyprobe.runs.job import Job, Step

FIXTURE = Path(__file__).with_name("store-0.1.0.zip")
UNCORRECTED = {"corpus", "subwords", "translator", "translations", "text", "pretrain"}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    zipfile.ZipFile(FIXTURE).extractall(tmp_path)
    monkeypatch.setenv("POLYPROBE_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("POLYPROBE_USER_DATA", str(tmp_path / "user-data"))
    return tmp_path


def test_no_translator_is_trained_again_and_only_corrected_steps_are_redone(stored, monkeypatch):
    begin, held, redone = job_folder.begin, {folder.parent.name for folder in folders(stored)}, set()

    def noting(folder, job):
        redone.add(job.step.name)
        begin(folder, job)

    monkeypatch.setattr(job_folder, "begin", noting)
    expected, study = json.loads((stored / "expected.json").read_text()), fixture_study(stored)
    found = tables(study)
    assert held - redone == UNCORRECTED
    saved = pd.read_json(io.StringIO(expected["bleu"]), orient="table")
    pd.testing.assert_frame_equal(found["bleu"][saved.columns], saved, check_dtype=False)
    assert studies.trained_models(study).own_seed.tolist() == [1, 1]  # which they shared
    translator = nmt.Translator.load(studies.trained_models(study).folder[0])
    assert translator.translate([SENTENCE], "de") == expected["translation"]


def test_the_results_of_corrected_steps_still_open(stored):
    [classifier] = stored.glob("store/fine-tune/*")
    assert encoders.load(classifier).encode([["The", "cat"]])[0].states.shape == (2, 2, 4)
    [structure] = stored.glob("store/structural/*")
    model = studies.trained_models(fixture_study(stored), "Transformer").folder[0]
    heads = TreeProbe.load(structure, model).parse(data.examples()[0].words, 1).heads
    assert (
        heads == pd.read_parquet(structure / "words.parquet").query("layer == 1 and sentence == 0").predicted.tolist()
    )


def test_a_checkpoint_goes_on(stored):
    history = studies.training_history(fixture_study(stored, "seeds=[2]"), "Transformer")
    assert history["update"].tolist() == [20, 40]
    assert history.dev_loss[0] == json.loads((stored / "expected.json").read_text())["checkpoint"]
    assert history.seconds[0] == 1234  # which no new run would record
    assert history.dev_loss[1] < history.dev_loss[0]
    assert studies.trained_models(fixture_study(stored, "seeds=[2]"), "Transformer").own_seed.tolist() == [2]


def test_translations_and_ratings_open(stored):
    paid = nli.translator("amazon", "tr")  # at a max_cost of 0, it could not be called
    assert nli.translate(OWN, paid).hypothesis.tolist() == OWN.hypothesis.str.upper().tolist()
    ratings = nli.read_ratings(stored / "user-data/ratings/mine")
    assert ratings.dropna(subset="score")[["rater", "score"]].values.tolist() == [[1, 5], [2, 2]]


def folders(root):
    return set(root.glob("store/[!.]*/*"))


def test_the_store_is_listed_and_only_what_no_profile_uses_is_removed(stored, capsys):
    stale = {folder for folder in folders(stored) if folder.parent.name not in UNCORRECTED}
    tables(study := fixture_study(stored))  # by which the store comes to know this profile
    [unfinished], used = stored.glob("store/*/*/checkpoint*"), folders(stored)
    variant = fixture_study(stored, "decoding.beam=1")
    studies.translation_scores(variant, "Transformer")
    [wanted] = folders(stored) - used
    busy, idle = (study.store.get(Job(Step("corpus", 0, lambda workspace, n: None), "", {"n": n})) for n in (1, 2))
    (mine := stored / "store/translator/my notes").mkdir()
    before = folders(stored)

    assert main(["store"]) == 0
    printed = capsys.readouterr().out
    size = sum(path.stat().st_size for folder in before for path in folder.rglob("*"))
    assert f"In all: {len(before) - 1} jobs, {size / 1e3:.1f} kB." in printed
    assert f"Used by no profile: {4 + len(stale)} jobs" in printed
    assert folders(stored) == before

    with FileLock(busy / ".lock"):
        assert main(["store", "--remove", "--profile", str(stored / "profile.yaml"), "--set", "decoding.beam=1"]) == 0
    assert before - folders(stored) == {idle, unfinished.parent, *stale}
    assert all(path.exists() for path in (wanted, mine, stored / "user-data/ratings/mine/plan.json"))


def test_results_are_kept_while_their_data_is_out_of_reach_and_go_once_it_is_edited(stored):
    tables(fixture_study(stored))
    models = set(stored.glob("store/translator/*"))
    shutil.move(stored / "data", stored / "unplugged")
    assert main(["store", "--remove"]) == 0
    assert set(stored.glob("store/translator/*")) == models
    shutil.move(stored / "unplugged", stored / "data")
    os.truncate(stored / "data/own.de", 50)
    assert main(["store", "--remove"]) == 0
    assert (list(stored.glob("store/translator/*")), len(list(stored.glob("store/fine-tune/*")))) == ([], 1)


@pytest.fixture
def stored_by_438636f(tmp_path, monkeypatch):
    zipfile.ZipFile(FIXTURE.with_name("store-438636f.zip")).extractall(tmp_path)
    monkeypatch.setenv("POLYPROBE_STORE", str(tmp_path / "store"))
    return tmp_path


def saved_table(folder, name):
    return pd.read_json(io.StringIO(json.loads((folder / "expected.json").read_text())[name]), orient="table")


@pytest.mark.parametrize("way", ["store", "export"])
def test_the_jobs_of_438636f_are_used_as_they_are(stored_by_438636f, monkeypatch, way):
    if way == "export":
        shutil.rmtree(stored_by_438636f / "store")
        assert main(["store", "import", str(stored_by_438636f / "export.tar.xz")]) == 0
    monkeypatch.setattr(job_folder, "begin", lambda folder, job: pytest.fail(f"{job.address} was computed again"))
    study = fixture_study(stored_by_438636f)
    for name, table in {
        "bleu": studies.translation_scores(study),
        "structure": studies.structural_scores(study),
    }.items():
        saved = saved_table(stored_by_438636f, name)
        pd.testing.assert_frame_equal(table[saved.columns], saved, check_dtype=False)
    assert studies.tree_probes(study)["transformer de seed 1"].parse(["The", "cat"], 1).heads.count(0) == 1


@pytest.mark.filterwarnings("ignore:Layer")
@pytest.mark.parametrize("kind", ["word", "sentence", "tree"])
def test_a_probe_that_438636f_saved_gives_its_answers(stored_by_438636f, kind):
    model = studies.trained_models(fixture_study(stored_by_438636f), "Transformer").folder[0]
    probe = probes.load(stored_by_438636f / "probes" / kind, encoders.load(model))
    scored = scored_by_kind()[kind]
    for name, table in {"answers": probe.predict(scored), "scores": probe.score(scored)}.items():
        saved = saved_table(stored_by_438636f, f"{kind} {name}")
        pd.testing.assert_frame_equal(table[saved.columns], saved, check_dtype=False, atol=1e-4)
