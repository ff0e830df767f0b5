"""The study across languages, on the builtin grammar's treebanks and a tiny BERT."""

from functools import partial
from unittest import mock

import hub_models
import numpy as np
import pandas as pd
import pytest
import torch

from polyprobe import InputError, data, encoders, probes, studies, views
from polyprobe.data.grammar.meaning import Clause, Entity, Event, Meaning, Place
from polyprobe.data.grammar.realiser import load_language
from polyprobe.data.grammar.treebanks import conllu_lines
from polyprobe.data.treebank import parse_conllu
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.experiments.listing import list_jobs
from polyprobe.studies.across_languages.transfer import transfer_jobs
from polyprobe.studies.across_languages.treebanks import read_splits, supported_tasks

PROFILE = """\
extends: quick
compute: {{workers: 1}}
across_languages:
  models: [{{name: one, source: {folder}}}]
  treebanks: [{{language: en}}, {{language: fi}}]
  tasks: [Case, Number, trees]
  layers: [1, 2]
  sentences: 25
  tree_probe: {{rank: 3, max_epochs: 2}}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, toy_text):
    torch.manual_seed(0)
    return hub_models.build("roberta", tmp_path_factory.mktemp("model"), toy_text, positions=300)[0]


@pytest.fixture(scope="module")
def load(folder, tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    (project / "mine.yaml").write_text(PROFILE.format(folder=folder))
    return lambda *overrides: studies.load(project / "mine.yaml", overrides=overrides, store=project / "store")


def test_a_finnish_tree_of_the_grammar_by_hand():
    event = Event("feed", Entity("horse", plural=True), place=Place("behind", "house", plural=False))
    lines = conllu_lines(load_language("fi"), Meaning(Clause(Entity("dog", False, "small"), event)), "7")
    [sentence] = parse_conllu(enumerate(lines.splitlines()), "")
    assert (sentence.id, sentence.text) == ("7", "Pieni koira ruokkii hevosia talon takana.")
    assert sentence.heads == [2, 3, 0, 3, 3, 5, 3]
    assert sentence.deprels == ["amod", "nsubj", "root", "obj", "obl", "case", "punct"]
    assert [word.get("Case") for word in sentence.feats] == [None, "Nom", None, "Par", "Gen", None, None]
    assert sentence.feats[3]["Number"] == "Plur"


def test_an_id_has_one_split_whatever_else_its_file_holds(write):
    def ids_by_split(numbers):
        text = "".join(f"# sent_id = s{number}\n1\tword\t_\tX\t_\t_\t0\troot\t_\t_\n\n" for number in numbers)
        splits = read_splits({"test": write("a.conllu", text)}, limit=None, seed=0)
        return {split: {sentence.id for sentence in sentences} for split, sentences in splits.items()}

    whole = ids_by_split(range(1000))
    part = ids_by_split(range(999, 300, -1))
    assert all(part[split] < whole[split] for split in whole)
    assert [len(ids) for ids in whole.values()] == pytest.approx([600, 200, 200], abs=40)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Layer")
def test_the_study_reads_each_treebank_once_and_scores_as_the_functions_do(load, folder):
    study = load()
    with mock.patch.object(
        BatchedEncoder, "checked_pieces", autospec=True, side_effect=BatchedEncoder.checked_pieces
    ) as read:
        transfer = studies.language_transfer(study)
    assert read.call_count == 2 * 2 * 75  # two languages, by the model and by its untrained copy
    scores = studies.language_scores(study)
    assert scores.groupby("language").task.unique().map(list).to_dict() == {
        "en": ["Number", "trees"],
        "fi": ["Case", "Number", "trees"],
    }
    at_home = transfer[transfer.fitted_on == transfer.scored_on]
    assert at_home.score.tolist() == scores[scores.best].score.tolist()

    encoder = encoders.load(folder)
    english, finnish = (studies.language_sentences(study, language) for language in ("en", "fi"))
    expected = probes.words(encoder, data.word_task("Case", **finnish), [1, 2])
    columns = ["accuracy", "low", "word_form", "layer_0", "untrained", "control_task"]
    case_rows = scores[scores.task == "Case"].reset_index()
    pd.testing.assert_frame_equal(case_rows[columns], expected[columns], atol=0.03)

    tree_probe = probes.tree_probe(
        encoder, english["train"], english["dev"], [1, 2], 3, max_epochs=2, learning_rate=0.03
    )
    layer = tree_probe.best_layer
    refit = partial(
        probes.tree_probe, encoder, english["train"], english["dev"], layer, 3, max_epochs=2, learning_rate=0.03
    )
    fits = [tree_probe, refit(seed=2), refit(seed=3)]
    by_hand = pd.concat(fit.score(finnish["test"], layer) for fit in fits)[["uuas", "chain_uuas"]].mean()
    [row] = transfer.query("task == 'trees' and fitted_on == 'en' and scored_on == 'fi'").itertuples()
    layer_0 = probes.tree_probe(encoder, english["train"], english["dev"], 0, 3, max_epochs=2, learning_rate=0.03)
    controls = scores.query("task == 'trees' and language == 'en'").layer_0.tolist()
    assert controls == pytest.approx([layer_0.score(english["test"]).uuas.item()] * 2, abs=0.02)
    assert (row.score, row.own_baseline) == pytest.approx((by_hand.uuas, by_hand.chain_uuas), abs=0.02)
    assert studies.language_comparisons(study).empty
    assert (
        "fitted on en"
        in views.transfer_explorer(transfer, partial(studies.transfer_examples, study)).figure.layout.title.text
    )


def keys(study):
    return {job.key for job in list_jobs(study, {"transfer": studies.language_transfer}).jobs}


def test_a_further_model_or_language_only_adds_jobs(load, folder):
    before = keys(load())
    more_languages = keys(load("across_languages.treebanks=[{language: tr}, {language: fi}, {language: en}]"))
    more_models = keys(load(f"across_languages.models=[{{source: {folder}, dtype: bfloat16}}, {{source: {folder}}}]"))
    assert (len(before), len(more_languages - before), len(more_models - before)) == (2 + 4, 1 + 5, 2 + 4)
    assert before <= more_languages & more_models


def test_checkpoints_of_one_model_are_named_by_their_commits(load):
    study = load("across_languages.models=[{source: a/b, revision: step1}, {source: a/b, revision: step2}]")
    with mock.patch(
        "polyprobe.experiments.study.current_commit", side_effect=lambda name, revision: f"commit of {revision}"
    ):
        jobs = {columns["model"]: job.inputs["source"].inputs["revision"] for columns, job in transfer_jobs(study)}
    assert jobs == {"a/b@step1": "commit of step1", "a/b@step2": "commit of step2"}


def test_a_profiles_own_files_start_in_its_folder_and_are_named_in_the_source(write):
    path = write("deep/mine.yaml", "extends: quick\nacross_languages: {treebanks: [{language: et, test: et.conllu}]}")
    study = studies.load(path)
    assert study.source("treebanks").startswith("Our measurement.")
    assert "et.conllu" in study.source("treebanks")
    with pytest.raises(InputError, match=r"deep/et\.conllu: no such file. Correct the path in the profile's"):
        studies.language_tasks(study)


def test_further_own_models_are_planned(load, folder):
    def probe_jobs(*overrides):
        jobs = list_jobs(load(f"your_model.source={folder}", *overrides)).jobs
        return [job for job in jobs if job.step.name == "structural" and job.inputs["model"] == folder]

    assert len(probe_jobs(f"your_model.others=[{{source: {folder}, dtype: bfloat16}}]")) == 2 * len(probe_jobs()) == 4


def comparisons_of(load, languages, sentences, *overrides):
    """Two models on 20 words a sentence. One is 11 points better in the first language, and equal elsewhere."""
    rng = np.random.default_rng(0)
    examples = np.arange(20 * sentences)
    tables = []
    for language in range(languages):
        for model, accuracy in {"one": 0.91 if language == 0 else 0.8, "other": 0.8}.items():
            columns = {"scored_on": language, "task": "upos", "model": model, "layer": 1, "label": "a"}
            rows = pd.DataFrame({**columns, "example": examples, "sentence": examples // 20})
            tables.append(rows.assign(predicted=np.where(rng.random(len(rows)) < accuracy, "a", "b")))
    with mock.patch.object(studies.Study, "gather", return_value=pd.concat(tables)):
        return studies.language_comparisons(load(*overrides))


def test_a_large_difference_is_found_among_many_comparisons(load):
    table = comparisons_of(load, languages=120, sentences=50)
    assert table.corrected_p.tolist() == pytest.approx((120 * table.p).clip(upper=1).tolist())
    assert table.corrected_p[0] < 0.05
    assert table.finding.tolist() == ["first wins"] + ["could be chance"] * 119


def test_what_was_not_tested_is_not_called_chance(load):
    assert comparisons_of(load, 1, sentences=19).finding.item() == "not tested: fewer than 20 test sentences"
    one_fit = ["across_languages.fits=1", "across_languages.classifier.hidden=[5]"]
    assert comparisons_of(load, 1, 50, *one_fit).finding.item() == "not tested: fewer than 3 fits"


def test_transfer_is_scored_on_the_labels_that_both_languages_have():
    cases = {"a": "Nom", "b": "Acc", "c": "Ine"}
    encoder = encoders.from_arrays([[word] for word in "abcABC"], [np.eye(3)[[at % 3]] for at in range(6)])

    def task(language, split, words):
        rows = pd.DataFrame({"sentence": list(words), "label": [cases[word.lower()] for word in words]})
        return rows.assign(split=split, index=0, language=language)

    probe = probes.word_probe(encoder, pd.concat([task("en", "train", "ab" * 5), task("en", "dev", "ab")]))
    [score] = probe.score(task("fi", "test", "ABCC")).itertuples()
    assert (score.accuracy, score.coverage) == (1, 0.5)


def test_a_task_can_be_limited_to_a_part_of_speech():
    splits = studies.language_sentences(studies.load("quick"), "de")
    tasks = supported_tasks(["Number", "Number/NOUN", "Number/VERB", "Number/ADV"], splits, lemmas_apart=False)
    assert list(tasks) == ["Number", "Number/NOUN", "Number/VERB"]
    assert len(tasks["Number/NOUN"]) == sum(tree.upos.count("NOUN") for trees in splits.values() for tree in trees)
    assert len(tasks["Number"]) == len(tasks["Number/NOUN"]) + len(tasks["Number/VERB"])
