"""The transfer study: one training for each model, every test set scored, and scores that remake its tables."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pages import write_tiny_bert

from polyprobe import InputError, data, nli, studies
from polyprobe.cli import main
from polyprobe.config import load_profile
from polyprobe.data.grammar.files import generate
from polyprobe.errors import AnswersLeftOut
from polyprobe.experiments.listing import list_jobs
from polyprobe.formats.files import sha256_of
from polyprobe.runs.importing import import_jobs
from polyprobe.runs.store import Store
from polyprobe.studies.budur.results import Results
from polyprobe.studies.listed_models import find_listed_model

pytestmark = pytest.mark.filterwarnings("ignore:With two seeds")
FILES = {
    "Mine": {
        side: {"a": f"nli/rich/{code}-train.jsonl", "b": f"nli/rich/{code}-test.jsonl"}
        for side, code in {"english": "en", "translated": "tr"}.items()
    },
    "People": {"english": {"test": "nli/human/en-test.jsonl"}, "translated": {"test": "nli/human/tr-test.jsonl"}},
}


def pair_set(name, fold, language, **more):
    return {"data": name, "fold": fold, "language": language, **more}


TRAIN = [pair_set("Mine", "a", "en"), pair_set("Mine", "a", "tr")]
TEST = [pair_set("People", "test", "tr"), pair_set("Mine", "b", "tr"), pair_set("Mine", "b", "en")]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transfer")
    generate(folder, 0, 200)
    write_tiny_bert(folder / "bert", layers=1)
    checksums = {file.relative_to(folder).as_posix(): sha256_of(file) for file in folder.glob("nli/*/*")}
    human_test = {"name": "People", "trained_on": "Mine", **FILES["People"]}
    catalog = {"nli": [{"name": "Mine", **FILES["Mine"]}], "human_test": human_test, "checksums": checksums}
    (folder / "mine.yaml").write_text(json.dumps(catalog))
    return folder


def settings(root, test=TEST):
    models = [
        {"name": "A", "source": str(root / "bert"), "role": "multilingual"},
        {"name": "B", "source": str(root / "bert"), "role": "english", "seeds": [3]},
        {"name": "C", "source": "no/such-one", "role": "target"},
    ]
    transfer = {"train": TRAIN, "test": test, "fills_tables": True, "judged_model": "A"}
    changes = {"models": models, "transfer": transfer, "train": 40, "test": 90, "training": {"epochs": 1}}
    changes["morphology"] = {"parsers": [], "keep_suffixes": []}
    return ["compute.workers=1", "seeds=[1, 2]", "notebooks=[13]", f"nli={json.dumps(changes)}"]


def load(root, *changes, test=TEST):
    return studies.load("quick", root / "mine.yaml", [*settings(root, test), *changes], root / "store")


@pytest.fixture
def computed(monkeypatch):
    """The steps of the jobs that are computed."""
    steps = []
    compute = Store._compute

    def noting(store, job, *rest):
        steps.append(job.step.name)
        compute(store, job, *rest)

    monkeypatch.setattr(Store, "_compute", noting)
    return steps


def test_the_predictions_are_those_of_each_saved_model(root):
    results = studies.nli_transfer(load(root))
    finished = results.accuracy.query("status == 'run'")
    assert finished.groupby("model").seed.unique().map(list).to_dict() == {"A": [1, 2], "B": [3]}
    assert (len(finished), finished.folder.nunique()) == (18, 6)
    assert results.accuracy.query("model == 'C'").status.str.startswith("not run").tolist() == [True] * 4

    run = finished.query("trained_on == 'Mine' and fold == 'People-TR test'").iloc[1]
    rows = results.predictions.query("model == 'A' and seed == 2 and trained_on == 'Mine' and fold == @run.fold")
    pairs = data.read_nli(root / "nli/human/tr-test.jsonl").loc[rows.row]
    direct = nli.predict(run.folder, pairs)
    assert (rows.premise.tolist(), rows.label.tolist()) == (pairs.premise.tolist(), pairs.label.tolist())
    assert rows.predicted.tolist() == direct.predicted.tolist()
    assert rows.confidence.tolist() == pytest.approx(direct.confidence.tolist(), abs=1e-3)
    assert run.accuracy == (direct.predicted == direct.label).mean()


def test_a_further_test_set_trains_nothing_and_loses_its_training_premises(root, tmp_path, computed):
    studies.nli_transfer(load(root))
    computed.clear()
    data.write_nli(data.read_nli(root / "nli/rich/tr-train.jsonl"), tmp_path / "leaky.jsonl")
    study = load(root, test=[pair_set("Leaky", None, "tr", file=str(tmp_path / "leaky.jsonl"))])
    counts = studies.human_splits(study).set_index("set")
    assert counts.index.tolist() == ["Mine a", "Mine-TR a", "Leaky-TR"]
    assert counts.premise_in_training["Leaky-TR"] >= 40
    studies.nli_transfer(study)
    assert set(computed) == {"nli-set", "nli-control", "nli-answers"}


def test_the_tables_and_claims_rest_on_the_same_models(root, computed):
    study = load(root)
    all_runs = studies.nli_transfer(study).accuracy
    tables = [studies.human_translations(study), *(studies.pretrained_encoders(study, side) for side in (False, True))]
    assert [table.predictions[["trained_on", "fold"]].drop_duplicates().to_numpy().tolist() for table in tables] == [
        [["Mine-TR", "People-TR test"]],
        [["Mine-TR", "Mine-TR b"]],
        [["Mine", "Mine b"]],
    ]
    effects = studies.verdicts(study, "budur").set_index("id").effect
    means = 100 * all_runs.groupby(["model", "trained_on", "fold"])[["accuracy", "hypothesis_only"]].mean()
    on_human = means.loc["A", "Mine-TR", "People-TR test"]
    assert effects["B14"] == pytest.approx(on_human.accuracy - on_human.hypothesis_only)
    assert effects["B15"] == pytest.approx(on_human.accuracy - means.accuracy["A", "Mine-TR", "Mine-TR b"])
    assert effects["B9"] == pytest.approx(means.accuracy["B", "Mine", "Mine b"] - means.accuracy["A", "Mine", "Mine b"])
    assert all(step.startswith("nli-") for step in computed)
    assert studies.nli_examples(study, tables[0]).premise_en.notna().all()


def test_the_gain_by_hand():
    """Of 40 pairs, the English training gets the first 20 right, and the Turkish the first 30."""
    rows = pd.DataFrame({"row": range(40), "premise": range(40), "label": "neutral", "model": "A", "fold": "test"})
    runs = [
        rows.assign(trained_on=name, seed=1, predicted=["neutral"] * right + ["entailment"] * (40 - right))
        for name, right in {"en": 20, "tr": 30}.items()
    ]
    gains = studies.transfer_gains(Results(pd.DataFrame(), pd.DataFrame(), pd.concat(runs)))
    assert (gains.accuracy.tolist(), gains.gain.tolist()[1:]) == ([50, 75], [25])
    # The differences are 100 on a quarter of the pairs, so the standard error is 100 √(3 / 16 / 40) = 6.85.
    assert (gains.gain_low[1], gains.gain_high[1]) == pytest.approx((25 - 13.4, 25 + 13.4), abs=2.5)


def test_a_file_of_one_language_is_never_read_as_another(root):
    with pytest.raises(InputError, match=r"tr-test.jsonl: it has no field `language`, and so no pairs in 'de'"):
        studies.nli_transfer(load(root, test=[pair_set("People", "test", "de")]))


def test_a_file_of_many_languages_gives_any_of_them(root, tmp_path):
    pairs = data.read_nli(root / "nli/human/tr-test.jsonl")
    data.write_nli(pd.concat([pairs.assign(language="tr"), pairs[:7].assign(language="de")]), tmp_path / "all.jsonl")
    catalog = json.loads((root / "mine.yaml").read_text())
    catalog["human_test"]["translated"]["test"] = str(tmp_path / "all.jsonl")
    (tmp_path / "many.yaml").write_text(json.dumps(catalog | {"root": str(root)}))
    study = studies.load("quick", tmp_path / "many.yaml", settings(root, [pair_set("People", "test", "de")]), tmp_path)
    assert studies.human_splits(study).set_index("set").pairs["People-DE test"] == 7


def test_the_translation_of_a_training_fold_is_no_test_set(root):
    with pytest.raises(InputError, match="Mine-DE a holds training pairs or their translations"):
        load(root, test=[pair_set("Mine", "a", "de")])


def test_a_listed_model_is_the_one_that_the_study_trained(root):
    listed = f"across_languages.models=[{{source: {root / 'bert'}, fine_tuned_on: Mine-TR}}]"
    study = load(root, listed)
    model = find_listed_model(study, study.profile.across_languages.models[0])
    run = studies.nli_transfer(study).accuracy.query("model == 'A' and trained_on == 'Mine-TR' and seed == 1")
    assert set(run.folder) == {str(study.store.folder(model.weights))}
    assert model.name.endswith("bert after Mine-TR")
    scores = studies.your_model(study, study.profile.across_languages.models[0]).encoder.encode([["Dogs", "bark"]])
    assert scores[0].states.shape[:2] == (2, 2)


def test_the_scores_hold_no_text_and_remake_the_tables_without_the_data(root, tmp_path, monkeypatch, computed):
    def tables(study):
        gains = studies.transfer_gains(studies.nli_transfer(study))
        return [gains, studies.human_splits(study), studies.verdicts(study, "budur").drop(columns="profile")]

    expected = tables(load(root))
    monkeypatch.setenv("POLYPROBE_STORE", str(root / "store"))
    options = ["--scores-only", "--data", str(root / "mine.yaml"), "--set", *settings(root)]
    assert main(["store", "export", str(tmp_path / "scores.tar.xz"), *options]) == 0
    monkeypatch.setenv("POLYPROBE_STORE", str(tmp_path / "store"))
    assert main(["store", "import", str(tmp_path / "scores.tar.xz")]) == 0
    cells = {cell for file in tmp_path.glob("store/*/*/*.parquet") for cell in pd.read_parquet(file).to_numpy().flat}
    assert [cell for cell in cells if isinstance(cell, str) and " " in cell] == []

    computed.clear()
    study = studies.load("quick", shutil.copy(root / "mine.yaml", tmp_path), settings(root))  # No file lies beside it.
    for found, table in zip(tables(study), expected, strict=True):
        pd.testing.assert_frame_equal(found, table)
    assert computed == []
    with pytest.raises(AnswersLeftOut):
        studies.nli_examples(study, studies.human_translations(study))
    with pytest.raises(InputError, match="no such file"):
        studies.nli_transfer(studies.load("quick", tmp_path / "mine.yaml", [*settings(root), "seeds=[9]"]))


def test_stored_only_trains_nothing_and_takes_a_model_with_all_its_seeds_or_not_at_all(root, computed):
    trained = studies.nli_transfer(load(root)).accuracy.query("model == 'B'")
    computed.clear()
    study = load(root, "seeds=[1, 2, 9]", "nli.transfer.stored_only=true")  # B has its own seed, which is stored.
    results = studies.nli_transfer(study)
    assert computed == []
    assert set(results.predictions.model) == {"B"}
    assert results.accuracy.query("model == 'B'").accuracy.tolist() == trained.accuracy.tolist()
    assert results.accuracy.query("model == 'A'").status.str.contains("the store lacks").tolist() == [True] * 6
    assert studies.verdicts(study, "budur").set_index("id").verdict["B14"] == "not run"


def test_stored_only_still_refuses_a_revision_of_a_folder(root):
    models = [{"name": "A", "source": str(root / "bert"), "revision": "0" * 40, "role": "multilingual"}]
    with pytest.raises(InputError, match="is not on the hub, so it has no revision"):
        studies.nli_transfer(load(root, f"nli.models={json.dumps(models)}", "nli.transfer.stored_only=true"))


def test_the_turkish_profile_trains_only_the_models_of_its_plan(root):
    models = [
        model.model_dump() | {"source": str(root / "bert"), "revision": None}
        for model in load_profile("turkish").nli.models
    ]
    study = studies.load("turkish", overrides=[f"nli.models={json.dumps(models[:2])}"])
    jobs = list_jobs(study).jobs
    assert {job.step.name for job in jobs} == {"nli-set", "nli-control", "nli-model", "nli-answers"}
    # With one folder for both models, the second one's three seeds are jobs of the first.
    assert sum(job.step.name == "nli-model" for job in jobs) == 2 * 10


def test_the_committed_scores_are_the_turkish_studys(samples, tmp_path, monkeypatch):
    """The scores cost hours of training, and a changed key would strand them."""
    monkeypatch.setenv("POLYPROBE_DATA", str(samples))
    monkeypatch.setattr("polyprobe.experiments.study.current_commit", lambda name, revision: revision or "0" * 40)
    study = studies.load("turkish", "open-samples", store=tmp_path / "store")
    imported = import_jobs(study.store.root, Path(__file__).parents[2] / "reports/turkish/scores.tar.xz")
    found = [job for job in list_jobs(study).jobs if study.store.manifest(job)]
    assert len(found) == imported.added > 0
