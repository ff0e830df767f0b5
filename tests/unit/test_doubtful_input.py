"""Files and calls that could give a plausible wrong number are read rightly, refused, or warned of."""

import warnings

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hub_models import build

from polyprobe import InputError, data, encoders, probes, stats, studies
from polyprobe.experiments.listing import list_jobs

pytestmark = pytest.mark.filterwarnings("ignore:.*one class only")


def sentences_of(nouns, ids=None):
    ids = ids or [None] * len(nouns)
    return [
        data.Sentence(["the", noun, "sleeps"], ["DET", "NOUN", "VERB"], [2, 3, 0], id=name)
        for noun, name in zip(nouns, ids, strict=True)
    ]


def random_encoder(sentences):
    distinct = list(dict.fromkeys(tuple(sentence.words) for sentence in sentences))
    rng = np.random.default_rng(0)
    return encoders.from_arrays(distinct, [rng.normal(size=(len(words), 4)) for words in distinct])


@pytest.mark.parametrize("probe", [probes.sentence, probes.controls, probes.sentence_probe])
def test_a_word_task_is_no_sentence_task(probe):
    sentences = sentences_of(["dog", "cat", "hen", "owl"])
    task = data.word_task("upos", sentences[:2], sentences[2:3], sentences[3:])
    with pytest.raises(InputError, match=r"probes\.words"):
        probe(random_encoder(sentences), task)


def word_scores(encoder, *splits):
    return probes.words(encoder, data.word_task("upos", *splits), controls=False)


def tree_scores(encoder, *splits):
    return probes.structural(encoder, *splits, rank=2, max_epochs=1)


def sentence_scores(encoder, *splits):
    task = data.word_task(lambda sentence, index: sentence.words[1] < "e", *splits).query("index == 0")
    return probes.sentence(encoder, task.drop(columns="index"), hidden=[0], max_epochs=1)


@pytest.mark.parametrize("scores_of", [word_scores, tree_scores, sentence_scores])
@pytest.mark.parametrize("ids", [None, list("abcde")])
def test_a_test_sentence_in_train_is_found_by_its_text(scores_of, ids):
    sentences = sentences_of(["dog", "hen", "cat", "owl", "dog"], ids)
    with pytest.warns(UserWarning, match="1 of 2 test sentences are also in train or dev"):
        scores = scores_of(random_encoder(sentences), sentences[:2], sentences[2:3], sentences[3:])
    assert scores.overlap.tolist() == [1]


@pytest.mark.parametrize("scores_of", [word_scores, tree_scores])
def test_unrelated_files_that_both_number_from_1_do_not_overlap(scores_of):
    sentences = sentences_of(["dog", "hen", "cat", "owl", "fox"], list("12112"))
    with warnings.catch_warnings(record=True) as given:
        scores = scores_of(random_encoder(sentences), sentences[:2], sentences[2:3], sentences[3:])
    assert [warning for warning in given if "fitted on" in str(warning.message)] == []
    assert scores.overlap.tolist() == [0]


@pytest.mark.slow
def test_ewts_own_overlap_is_counted(samples):
    train, dev, test = (
        data.read_treebank(samples / f"treebank/ewt/en_ewt-ud-{split}.conllu.gz") for split in ("train", "dev", "test")
    )
    seen = {tuple(sentence.words) for sentence in [*train, *dev]}
    expected = sum(tuple(sentence.words) in seen for sentence in test)
    first_words = data.word_task("upos", train, dev, test).query("index == 0")
    with pytest.warns(UserWarning, match=f"{expected} of {len(test)} test sentences"):
        scores = probes.words(random_encoder([*train, *dev, *test]), first_words, controls=False)
    assert scores.overlap.item() == expected > 0


def test_a_treebank_without_heads_serves_all_but_trees(write):
    text = "".join(f"1\tthe\t_\tDET\t_\t_\t_\t_\t_\t_\n2\t{noun}\t_\tNOUN\t_\t_\t_\t_\t_\t_\n\n" for noun in "abc")
    splits = [[sentence] for sentence in data.read_treebank(write("a.conllu", text))]
    assert data.word_task("upos", *splits).label.tolist() == ["DET", "NOUN"] * 3
    with pytest.raises(InputError, match="has no dependency tree"):
        tree_scores(random_encoder([sentence for [sentence] in splits]), *splits)


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("ID FORM UPOS HEAD DEPREL MISC PARSEME:MWE", ["1 Dogs NOUN 2 nsubj _ *", "2 bark VERB 0 root _ *"]),
        (
            "ID FORM UPOS LEMMA XPOS FEATS HEAD DEPREL DEPS MISC",
            ["1 Dogs NOUN dog _ _ 2 nsubj _ _", "2 bark VERB bark _ _ 0 root _ _"],
        ),
    ],
)
def test_conllu_plus_is_read_by_its_header(write, columns, rows):
    text = f"# global.columns = {columns}\n" + "\n".join(rows).replace(" ", "\t")
    [sentence] = data.read_treebank(write("a.conllup", text))
    assert (sentence.words, sentence.upos, sentence.heads) == (["Dogs", "bark"], ["NOUN", "VERB"], [2, 0])


@pytest.mark.parametrize(
    "text",
    [
        "premise,hypothesis\nA dog runs.,It moves.\n",
        "A dog runs.\tIt moves.\n",
        '{"sentence1": "A dog runs.", "sentence2": "It moves."}',
        '{"sentence1": "A dog runs.", "sentence2": "It moves.", "gold_label": "hidden"}',
    ],
)
def test_a_test_file_with_no_label_has_pairs_with_no_gold(write, text):
    [pair] = data.read_nli(write("test", text)).itertuples()
    assert (pair.premise, pair.hypothesis, pd.isna(pair.label)) == ("A dog runs.", "It moves.", True)


@pytest.mark.parametrize("error", ["#N/A", "#YOK", "#NV"])
def test_a_spreadsheets_error_is_an_empty_sentence(write, error):
    pairs = data.read_nli(write("a.csv", f"premise,hypothesis,label\n{error},a,neutral\n#dogs,b,neutral\n"))
    usable, dropped = data.labelled(pairs)
    assert (usable.premise.tolist(), dropped) == (["#dogs"], 1)
    corpus = data.read_parallel({"en": write("a.en", "one\ntwo\n"), "tr": write("a.tr", f"{error}\niki\n")})
    assert corpus.tr.tolist() == ["", "iki"]


def test_a_stray_cell_in_the_far_corner_is_refused_by_the_limits_name(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["premise", "hypothesis", "label"])
    workbook.active["XFD1048576"] = "stray"
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"over the limit of 20,000,000 cells\. Delete any stray cells"):
        data.read_nli(tmp_path / "a.xlsx")


def test_a_small_parquet_file_that_unpacks_to_gigabytes_is_refused(tmp_path):
    repeated = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int32), ["a" * 100_000])
    table = pa.table({"premise": repeated, "hypothesis": ["b"] * 20_000, "label": ["neutral"] * 20_000})
    pq.write_table(table, tmp_path / "a.parquet", store_schema=False, compression="zstd")
    with pytest.raises(InputError, match=r"unpacks to over \d+ times its size"):
        data.read_nli(tmp_path / "a.parquet")


def test_two_seeds_are_said_to_be_too_few():
    first, second = np.random.default_rng(0).random((2, 2, 50))
    with pytest.warns(UserWarning, match="needs more seeds"):
        stats.paired_difference(first, second)


def test_runs_on_subsets_have_a_row_each_and_their_own_folders():
    run = {"model": "m", "trained_on": "t", "seed": 1}
    runs = pd.DataFrame([run | {"share": 0.5, "folder": "half"}, run | {"share": 1.0, "folder": "whole"}])
    rows = runs.drop(columns="folder").assign(row=0, premise="a", hypothesis="b", fold="dev")
    examples = studies.nli_examples(studies.load(), studies.Results(runs, None, rows))
    assert examples[["share", "folder"]].to_numpy().tolist() == [[0.5, "half"], [1.0, "whole"]]


@pytest.mark.slow
def test_lines_that_a_profile_leaves_out_are_counted_as_training_starts(write, tmp_path):
    lines = [f"dog {number}" + " barks" * (20 if number < 7 else 1) for number in range(40)]
    write("text.en", "\n".join(lines))
    write("text.de", "\n".join(lines).upper())
    catalog = write("catalog.yaml", "parallel: {name: Mine, corpora: [{en: text.en, de: text.de}]}")
    settings = ["scenarios={languages: [de], targets: [1], rotations: null}", "controls.other_budget=[]"]
    settings += ["compute.workers=1", "corpus={dev: 3, test: 3, merges: 10}", "transformer.training.updates=5"]
    with pytest.warns(UserWarning, match="Of the 40 lines .* `max_words: 12` leaves out 7"):
        studies.trained_models(studies.load("quick", catalog, settings, tmp_path / "store"), "Transformer")


def test_only_the_papers_translators_are_probed_unscaled(tmp_path, toy_text):
    folder, _ = build("t5", tmp_path, toy_text)
    study = studies.load("paper", "builtin", [f"your_model.source={folder}"], tmp_path / "store")
    scales = {True: set(), False: set()}
    for job in list_jobs(study).jobs:
        if job.step.name in ("probe", "structural"):
            settings = job.inputs.get("classifier") or job.inputs["settings"]
            model = job.inputs["model"]
            is_translator = hasattr(model, "step") and model.step.name == "translator"
            scales[not is_translator].add(settings.scale)
    assert scales == {True: {"standard"}, False: {"none"}}
