import conllu
import pandas as pd
import pytest

from polyprobe import InputError, data
from polyprobe.data.word_rows import locate_words
from polyprobe.probes.task import word_task

TREEBANK = """\
# sent_id = a1
1	Talossa	talo	NOUN	_	Case=Ine|Number=Sing	3	obl	_	_
2	10 000	10 000	NUM	_	NumType=Card	3	nummod	_	_
3	kissaa	kissa	NOUN	_	Case=Par|Number=Sing	0	root	_	SpaceAfter=No
4	.	.	PUNCT	_	_	3	punct	_	_

1	我	我	PRON	_	Person=1	2	nsubj	_	SpaceAfter=No
2	喝茶	_	VERB	_	_	0	root	_	_

#sent_id=a3
1	Kissa	kissa	NOUN	_	Case=Nom	0	root	_	_
2	koira	koira	NOUN	_	Case=Nom	1	conj:and	_	_
"""


@pytest.fixture
def sentences(write):
    return data.read_treebank(write("a.conllu", TREEBANK))


def test_a_sentence_keeps_what_the_conllu_package_reads(sentences):
    for ours, theirs in zip(sentences, conllu.parse(TREEBANK), strict=True):
        assert ours.id == theirs.metadata.get("sent_id")
        assert ours.deprels == [word["deprel"] for word in theirs]
        assert ours.feats == [word["feats"] or {} for word in theirs]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Case", ["Ine", "Par", "Nom", "Nom"]),
        ("deprel", ["obl", "nummod", "root", "punct", "nsubj", "root", "root", "conj:and"]),
        (lambda sentence, index: len(sentence.words[index]) if index == 0 else None, [7, 1, 5]),
    ],
)
def test_labels(sentences, label, expected):
    task = data.word_task(label, test=sentences)
    assert task.label.tolist() == expected
    assert task.attrs["dropped"] == {"no label": 8 - len(expected)}


def test_the_model_gets_the_written_text_also_after_a_trip_through_csv(sentences, tmp_path):
    task = data.word_task("upos", test=sentences)
    task.to_csv(tmp_path / "task.csv", index=False)
    for table in (task, pd.read_csv(tmp_path / "task.csv")):
        words = locate_words(table)
        assert [sentence.text for sentence in words.sentences] == ["Talossa 10 000 kissaa.", "我喝茶", "Kissa koira"]
        assert word_task(table).forms() == [word for sentence in sentences for word in sentence.words]


def test_an_edited_sentence_is_read_as_edited(sentences):
    task = data.word_task("Case", test=sentences[2:])
    edited = task.assign(sentence=task.sentence.str.lower())
    assert locate_words(edited.drop(columns="word")).sentences[0].text == "kissa koira"
    with pytest.raises(InputError, match="Row 0 has the word 'Kissa', but its index points at 'kissa'"):
        locate_words(edited)


def test_lemmas_are_kept_apart(sentences):
    task = data.word_task("Case", train=sentences[:1], test=sentences[2:], lemmas_apart=True)
    assert task[["split", "word"]].to_numpy().tolist() == [["train", "Talossa"], ["train", "kissaa"], ["test", "koira"]]
    assert task.attrs["dropped"]["lemma in an earlier split"] == 1


def test_a_missing_feature_names_those_that_there_are(sentences):
    with pytest.raises(InputError, match=r"'case'.* features \(Case, NumType, Number, Person\)"):
        data.word_task("case", sentences)


@pytest.mark.parametrize("index", [2, -1, 0.5, None, "x"])
def test_an_index_outside_its_sentence(index):
    task = pd.DataFrame({"sentence": ["Dogs bark"] * 2, "index": [0, index]})
    with pytest.raises(InputError, match=r"Row 1 has the index .* from 0 to 1"):
        locate_words(task)


def test_missing_splits_are_cut_by_whole_sentences():
    rows = [(f"Take {number} now", index, index) for number in range(25) for index in range(3)]
    task = data.complete_splits(pd.DataFrame(rows, columns=["sentence", "index", "label"]))
    assert task.split.value_counts().to_dict() == {"train": 48, "test": 15, "dev": 12}
    assert task.groupby("sentence").split.nunique().max() == 1
