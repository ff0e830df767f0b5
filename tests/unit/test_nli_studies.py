"""The second study's bookkeeping, tiny, on catalogs of the user's own."""

import json
from pathlib import Path

import pandas as pd
import pytest

from polyprobe import NotAvailable, data, nli, studies, views
from polyprobe.data.grammar.files import generate
from polyprobe.studies.budur import stemming
from polyprobe.studies.budur.human_test import training_sets
from polyprobe.studies.steps.nli_pairs import read_pairs
from polyprobe.text.morphology.parsers import Analysis
from polyprobe.text.words import fingerprint

SMALL = [
    "compute.workers=1",
    "nli.models=[{name: A, source: 'tiny:target'}, {name: B, source: 'tiny:english'}, {name: C, source: no/such/one}]",
    "nli.training={epochs: 1, evaluations: 2}",
    "nli.morphology={parsers: [zemberek, boun], pretraining: {training: {updates: 2}}, training: {epochs: 1}}",
]
CATALOG = {
    "nli": [
        {
            "name": "Mine",
            "english": {"dev": "nli/rich/en-train.jsonl", "test": "nli/rich/en-test.jsonl"},
            "translated": {"dev": "nli/rich/tr-train.jsonl", "test": "nli/rich/tr-test.jsonl"},
        }
    ],
    "human_test": {
        "name": "People",
        "trained_on": "Mine",
        "other_translation": "nli/plain/tr-dev.jsonl",
        "paired": False,
        "english": {"test": "nli/human/en-test.jsonl"},
        "translated": {"test": "nli/human/tr-test.jsonl"},
    },
    "pretraining_text": {"name": "Text", "files": ["parallel/tr-en.tr"]},
    "lemmas": {"name": "Stems", "files": ["parallel/tr-stems.conllu"]},
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    generate(folder := tmp_path_factory.mktemp("nli"), 0, 200)
    return folder


@pytest.fixture
def load(root, tmp_path, monkeypatch):
    monkeypatch.setenv("POLYPROBE_USER_DATA", str(tmp_path / "user"))

    def make(*changes, **catalog):
        (root / "mine.yaml").write_text(json.dumps(CATALOG | catalog))
        return studies.load("quick", root / "mine.yaml", [*SMALL, *changes], root / "store")

    return make


def use_translator(monkeypatch, name, function, language="tr"):
    class Backend:
        price = 0.0

        def translate(self, sentences):
            yield {sentence: function(sentence) for sentence in sentences}

    Backend.name, Backend.language = name, language
    monkeypatch.setattr(nli, "translator", lambda *arguments, **options: Backend())
    return "nli.translation.translator=stand-in"


def test_no_premise_is_trained_on_and_scored(write, tmp_path):
    write(
        "dev.tsv",
        "".join(f"Premise {n}.\th{h}\t{'-' if n == h == 0 else 'neutral'}\n" for n in range(20) for h in range(3)),
    )
    write("test.tsv", "".join(f"premise {n}\th\tneutral\n" for n in range(10)))
    catalog = write("mine.yaml", "nli: [{name: mine, translated: {dev: dev.tsv, test: test.tsv}}]")
    counts = studies.nli_splits(study := studies.load("quick", catalog, store=tmp_path / "store"))
    assert (counts.pairs.tolist(), counts.no_gold_label.sum()) == ([48, 12, 10], 1)
    assert (counts.pairs == counts.no_gold_label + counts.premise_held_out + counts.used).all()
    train, scored = read_pairs(next(study.store.root.glob("nli-pairs/*")))
    assert len(train) > 0
    assert not set(train.premise.map(fingerprint)) & set(scored.premise.map(fingerprint))


def test_accuracy_curves_and_predictions_agree_and_a_missing_model_is_not_run(load):
    results = studies.pretrained_encoders(load())
    done, predictions = results.accuracy.query("status == 'run'"), results.predictions
    right = (predictions.label == predictions.predicted).groupby([predictions.model, predictions.fold]).mean()
    assert done.accuracy.tolist() == pytest.approx(right.tolist())
    assert results.curves.query("examples == @done.train_pairs[0]").accuracy.tolist() == pytest.approx(right.tolist())
    table = views.accuracy_table(results.accuracy, "", "")
    assert table.rows[2] == ["C", "not run", "not run"]
    assert "'no/such/one' could not be loaded" in table.source


def test_with_no_model_at_all_tables_and_figures_say_not_run(load):
    results = studies.pretrained_encoders(load("nli.models=[{name: C, source: no/such/model}]"))
    assert views.accuracy_table(results.accuracy, "", "").rows[0] == ["C", "not run"]
    assert views.accuracy_curves(results.curves, "", "").data[0].text == ("not run",)
    assert views.confusion(results.predictions, "", "").data[0].text == ("no pairs to show",)


def test_unpaired_training_sets_are_matched_and_marked(load):
    sets = training_sets(study := load())
    assert list(sets) == ["Mine-TR (unpaired)", "People's translation (unpaired)"]
    assert studies.human_splits(study)["from"][0] == "dev, whole"
    assert "Mine (its dev fold stands in for train)" in study.source("nli")
    for train, scored in map(read_pairs, study.store.run(list(sets.values()))):
        assert len(train) == 18
        assert pd.concat([train, scored]).premise.str.endswith(" .").all()


def test_table_9_needs_a_competent_translator(load, root, monkeypatch):
    english, turkish = (data.read_nli(root / f"nli/human/{code}-test.jsonl") for code in ("en", "tr"))
    human = dict(zip([*english.premise, *english.hypothesis], [*turkish.premise, *turkish.hypothesis], strict=True))
    study = load(use_translator(monkeypatch, "perfect", human.get))
    columns = ["model", "trained_on", "row", "label", "predicted"]
    machine, people = (studies.human_translations(study, flag).predictions[columns] for flag in (True, False))
    assert machine.values.tolist() == people.values.tolist()
    poor = studies.human_translations(load(use_translator(monkeypatch, "poor", str.upper)), machine=True)
    assert poor.accuracy.status.str.contains("not run: .*under min_chrf").all()


def test_disagreements_are_the_pairs_that_one_model_alone_gets_right(load):
    results = studies.human_translations(study := load())
    rows = results.predictions
    rows["predicted"] = rows.label.where(rows.row % rows.model.map({"A": 2, "B": 3}) == 0, "wrong")
    errors = studies.disagreements(study, results, "A", "B")
    assert sorted(errors.row) == [2, 4, 8, 10, 14, 16]
    assert errors.split_by_A.str.replace(" ##", "").tolist() == errors.hypothesis.tolist()


def test_a_data_set_without_a_translation_is_translated_exported_and_trained_on(load, monkeypatch):
    dataset = {"name": "Mine", "licence": "CC0", "english": CATALOG["nli"][0]["english"]}
    study = load(use_translator(monkeypatch, "shouting", str.upper, "de"), nli=[dataset], nli_language="de")
    assert studies.translation_plan(study).missing[0] > 0
    exported = studies.machine_translations(study)
    assert (exported.pairs.tolist(), studies.translation_plan(study).missing[0]) == ([60, 18], 0)
    card = (Path(exported.file[0]).parent / "README.md").read_text()
    assert all(fact in card for fact in ("Mine-DE", "shouting", "CC0", "| dev | 60 | 120 |"))
    assert studies.translation_checks(study).untranslated.all()
    assert studies.pretrained_encoders(study).predictions.premise.str.isupper().all()
    assert studies.parser_statistics(study).status[1] == "not run: the parser is for Turkish"


@pytest.mark.slow
def test_stemming_reaches_the_models_and_subsets_are_separate_runs(load, monkeypatch):
    parser = lambda word: [] if word == "ve" else [Analysis(word[:3], ("X",))]  # noqa: E731
    monkeypatch.setattr("polyprobe.text.morphology.stemmer._parser", lambda *_: parser)
    results = studies.morphological_parsers(study := load(), subsets=True)
    first = results.predictions.groupby("model").premise.first()
    stems = [word.rstrip(".")[:3] for word in first["No parser"].split()]
    assert first["Zemberek"] == " ".join(stems) + "."
    assert first["Zemberek with suffixes"] == " X ".join(stems) + " X."
    sizes = results.accuracy.query("model == 'Zemberek'").groupby("share").train_pairs.first()
    assert sizes.to_dict() == {0.25: 24, 1.0: 96}
    assert set(results.accuracy.query("status != 'run'").model) == {"BOUN"}
    row = studies.parser_statistics(study).iloc[1]
    words = pd.read_parquet(next(study.store.root.glob("word-types/*/words.parquet"))).set_index("word")["count"]
    assert (row.unanalysed, row.cache_hits) == pytest.approx((words["ve"] / words.sum(), 1 - len(words) / words.sum()))


def test_stem_accuracy_by_hand(monkeypatch):
    sentence = data.Sentence(
        ["Işık", "evde", "atı", "."], ["X", "X", "X", "PUNCT"], [0, 1, 1, 1], lemmas=["ışık", "ev", "at", "."]
    )
    monkeypatch.setattr(stemming, "read_sentences", lambda folder: [sentence])
    assert stemming.stem_accuracy(list, Path()) == 1 / 3


def test_ratings_say_where_they_come_from(load):
    assert load().source("nli", "ratings").startswith("SIMULATED")
    assert set(studies.ratings(load()).origin) == {"simulated"}
    with pytest.raises(NotAvailable, match="no translation_annotations"):
        studies.ratings(load("nli.quality.ratings=released"))
    study = load("nli.quality.ratings=collected")
    with pytest.raises(NotAvailable, match="no pair has been rated"):
        studies.ratings(study)
    _, _, label, buttons = views.rating_widget(studies.rating_folder(study), 1).children
    buttons.children[1].click()
    label.value = "broken"
    assert studies.ratings(study).label.dropna().tolist() == ["broken"]
