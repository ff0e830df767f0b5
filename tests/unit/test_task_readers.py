"""Reading probing tasks and NLI pairs in each known layout, completing their splits, and writing pairs."""

import json

import pandas as pd
import pytest

from polyprobe import InputError, data


def test_senteval_format_takes_the_last_field_as_the_sentence(write):
    path = write("task.txt", 'tr\t0\textra\t" It is NA .\r\nva\tNA\tWe go\n\nte\t1\tx\ty\tGo on\n')
    assert data.read_probing_task(path).values.tolist() == [
        ["train", "0", '" It is NA .'],
        ["dev", "NA", "We go"],
        ["test", "1", "Go on"],
    ]


def test_xprobe_format_takes_the_split_from_the_name(write, tmp_path):
    write("task/va.txt", "We went .\tPast\n")
    write("task/README", "ignored")
    assert data.read_probing_task(write("task/te.txt", "We go .\tPres\n")).values.tolist() == [
        ["test", "Pres", "We go ."]
    ]
    assert sorted(data.read_probing_task(tmp_path / "task").split) == ["dev", "test"]


@pytest.mark.parametrize(
    ("name", "line"), [("task.txt", "We go .\tPres"), ("va.txt", "Pres\tWe go ."), ("t.txt", "xx\tPres\tWe go")]
)
def test_other_layouts_are_refused(write, name, line):
    with pytest.raises(InputError, match="line 1: this line is in no known format"):
        data.read_probing_task(write(name, line))


def test_missing_splits_are_cut_without_touching_test():
    rows = [("dev", label, f"{label}{n}") for label in "ab" for n in range(10)]
    rows += [("test", "a", "shared"), ("dev", "a", "shared")]
    task = data.complete_splits(pd.DataFrame(rows, columns=["split", "label", "sentence"]))
    expected = {("dev", "a"): 2, ("dev", "b"): 2, ("test", "a"): 1, ("train", "a"): 8, ("train", "b"): 8}
    assert task.groupby(["split", "label"]).size().to_dict() == expected
    assert task[task.sentence == "shared"].split.tolist() == ["test"]


def test_real_probing_files(samples):
    assert data.read_probing_task(samples / "probing/senteval-excerpt/top_constituents.txt.gz").label.nunique() == 20
    task = data.read_probing_task(samples / "probing/xprobe-en/word_content")
    assert (len(task), task.label.nunique()) == (20_000, 1_000)


PAIR = ['"Gel" dedi, sonra gitti.', "Sustu.", "contradiction"]
RECORD = {"sentence1": PAIR[0], "sentence2": PAIR[1], "gold_label": PAIR[2]}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORD),
        json.dumps([{"premise": PAIR[0], "hypothesis": PAIR[1], "label": 2}], indent=1),
        '"Gel" dedi, sonra gitti.\tSustu.\tcontradictory\n',
        'gold_label\tsentence1\tsentence2\n2\t"""Gel"" dedi, sonra gitti."\tSustu.\n',
        'Premise,Hypothesis,Label\n"""Gel"" dedi, sonra gitti.",Sustu.,Contradiction\n,,\n',
        'premise;hypothesis;label\n"""Gel"" dedi, sonra gitti.";Sustu.;2\n',
        'premise, hypothesis, label\n"""Gel"" dedi, sonra gitti.", Sustu., 2\n',
    ],
    ids=["jsonl", "array", "bare-tsv", "quoted-tsv", "csv", "semicolons", "spaced"],
)
def test_nli_layouts(write, text):
    assert data.read_nli(write("pairs", text))[["premise", "hypothesis", "label"]].values.tolist() == [PAIR]


def test_pairs_without_gold_are_kept_as_missing_then_counted(write):
    lines = [json.dumps(RECORD | {"gold_label": label, "pairID": "007"}) for label in ("neutral", "-", -1)]
    pairs = data.read_nli(write("a.jsonl", "\n".join(lines)))
    assert (pairs.label.isna().tolist(), pairs.pairID[0]) == ([False, True, True], "007")
    usable, dropped = data.labelled(pairs)
    assert (usable.label.tolist(), dropped) == (["neutral"], 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\tneutral\n\nc\td\tmaybe\n", "line 3: unknown label 'maybe'"),
        ("a\tb\tneutral\nc\td\n", "line 2: no label"),
        (json.dumps(RECORD) + '\n{"sentence1": "cut', "line 2: not valid JSON"),
        ("[\n" + json.dumps(RECORD) + ',\n{"premise": "a", "label": 0}]', "line 3: no hypothesis"),
        ("", "empty"),
    ],
)
def test_nli_faults(write, text, message):
    with pytest.raises(InputError, match=message):
        data.read_nli(write("pairs", text))


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("snli_tr/snli_tr_1.0_dev.jsonl.gz", [3329, 3235, 3278, 158]),
        ("multinli/multinli_1.0_dev_matched.csv.gz", [3479, 3123, 3213, 185]),
        ("xnli/dev-tr.tsv.gz", [830, 830, 830, 0]),
    ],
)
def test_real_nli_files_have_their_documented_labels(samples, name, counts):
    usable, dropped = data.labelled(data.read_nli(samples / "nli" / name))
    assert [*usable.label.value_counts()[["entailment", "neutral", "contradiction"]], dropped] == counts


def test_parquet_exports_and_xnlis_many_languages(tmp_path):
    path = tmp_path / "test.parquet"
    pd.DataFrame(
        {"premise": ["a", "b", "c"], "hypothesis": "h", "label": [2, 0, -1], "language": ["tr", "en", "tr"]}
    ).to_parquet(path)
    pairs = data.read_nli(path, "tr")
    assert (pairs.premise.tolist(), pairs.label.fillna("none").tolist()) == (["a", "c"], ["contradiction", "none"])
    with pytest.raises(InputError, match="no pairs in 'de'"):
        data.read_nli(path, "de")


@pytest.mark.parametrize("name", ["pairs.zip", "pairs.jsonl.zst", "pairs.parquet", "pairs.XLSX"])
def test_a_name_of_another_format_is_refused(tmp_path, name):
    pairs = pd.DataFrame({"premise": ["Kar yağıyor."], "hypothesis": ["Hava soğuk."], "label": ["neutral"]})
    with pytest.raises(InputError, match=r"written as JSON Lines\. End the name in \.jsonl"):
        data.write_nli(pairs, tmp_path / name)
    assert not (tmp_path / name).exists()
