"""The reader of minimal pairs, and pairs from treebanks."""

import json
import os
from pathlib import Path

import pytest

from polyprobe import InputError, data

DATA = Path(os.environ.get("POLYPROBE_DATA", "absent"))
needs_data = pytest.mark.skipif(not (DATA / "pairs").is_dir(), reason="POLYPROBE_DATA has no minimal pairs")
PAIRS = [["Owls hoot, I hear.", "Owls hoots, I hear."], ["Güller açtı.", "Güller açtım."]]
LAYOUTS = {
    "blimp.jsonl": "".join(json.dumps({"sentence_good": a, "sentence_bad": b, "UID": "owls"}) + "\n" for a, b in PAIRS),
    "turblimp.csv": "good_sentence;bad_sentence;phenomenon\n" + "".join(f"{a};{b};owls  \n" for a, b in PAIRS),
    "multiblimp.tsv": "sen\twrong_sen\tphenomenon\n" + "".join(f"{a}\t{b}\towls\n" for a, b in PAIRS),
    "owls.txt": "".join(f"True\t{a}\nFalse\t{b}\n" for a, b in PAIRS).replace(" ", "\u00a0", 1),
    "owls.csv": "\ufeffBad,Good\r\n" + "".join(f'"{b}","{a}"\r\n' for a, b in PAIRS),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_same_pairs(write, name):
    pairs = data.read_minimal_pairs(write(name, LAYOUTS[name]))
    assert pairs.to_numpy().tolist() == [[*pair, "owls"] for pair in PAIRS]


def test_clams_pairs_a_good_sentence_with_each_bad_one(write):
    pairs = data.read_minimal_pairs(write("a.txt", "True\tich bin\nFalse\tich bist\nFalse\tich ist\n"))
    assert (pairs.good.tolist(), pairs.bad.tolist()) == (["ich bin"] * 2, ["ich bist", "ich ist"])


def test_a_folder_with_named_columns_keeps_other_fields(write):
    write("set/LICENSE", "free")
    write("set/b.csv", "x,y,note\nc,d,two\n")
    pairs = data.read_minimal_pairs(write("set/a.csv", "x,y,note\na,b,one\n").parent, {"good": "y", "bad": "x"})
    assert pairs.to_numpy().tolist() == [["b", "a", "a", "one"], ["d", "c", "b", "two"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("good,bad\na,b\nc,c\n", "line 3: the two sentences are equal"),
        ("good,bad\na,\n", "line 2: a sentence is empty"),
        ("Owls hoot.\tOwls hoots.\n", "line 1: .* A header must name"),
        ("False\ta\n", "line 1: a bad sentence has no good one"),
        ("True\ta\nTrue\tb\nFalse\tc\n", "line 1: a good sentence has no bad one"),
        ("good,bad\n", "no pairs"),
    ],
)
def test_a_faulty_file_names_its_line(write, content, message):
    with pytest.raises(InputError, match=message):
        data.read_minimal_pairs(write("pairs.txt", content))


def test_a_few_equal_pairs_in_a_large_file_are_counted(write):
    with pytest.warns(UserWarning, match="the first in line 2"):
        pairs = data.read_minimal_pairs(write("a.csv", "good,bad\nc,c\n" + "a,b\n" * 99))
    assert (len(pairs), pairs.attrs["dropped"]) == (99, {"two equal sentences": 1})


@needs_data
@pytest.mark.filterwarnings("ignore:.*equal sentences")
@pytest.mark.parametrize(("name", "count"), [("blimp", 66_993), ("turblimp", 15_980), ("clams/de_evalset", 24_920)])
def test_the_published_sets_have_their_sizes(name, count):
    assert len(data.read_minimal_pairs(DATA / "pairs" / name)) == count


def treebank(write, *sentences, language="en"):
    """Each word is form/lemma/tag/features/head/relation, and a + after it means that no space follows."""
    lines = []
    for sentence in sentences:
        words = sentence.split()
        for number, word in enumerate(words, start=1):
            form, lemma, tag, features, head, relation = word.removesuffix("+").split("/")
            spacing = "SpaceAfter=No" if word.endswith("+") else "_"
            lines.append(f"{number}\t{form}\t{lemma}\t{tag}\t_\t{features}\t{head}\t{relation}\t_\t{spacing}")
        lines.append("")
    return data.read_treebank(write("trees.conllu", "\n".join(lines) + "\n"), language=language)


SING, PLUR = "Number=Sing|VerbForm=Fin", "Number=Plur|VerbForm=Fin"
OWL = f"owl/owl/NOUN/Number=Sing/2/nsubj is/be/VERB/{SING}/0/root"
OWLS = f"owls/owl/NOUN/Number=Plur/2/nsubj are/be/VERB/{PLUR}/0/root"


def test_the_bad_sentence_keeps_capitals_and_spacing(write):
    question = (
        f"Are/be/AUX/{PLUR}/6/cop+ n't/not/PART/_/6/advmod the/the/DET/_/5/det old/old/ADJ/_/5/amod "
        "owls/owl/NOUN/Number=Plur/6/nsubj wise/wise/ADJ/_/0/root+ ?/?/PUNCT/_/6/punct"
    )
    lexicon = treebank(write, OWL.replace("VERB", "AUX"))
    [pair] = data.agreement_pairs(treebank(write, question), lexicon=lexicon).itertuples()
    assert (pair.good, pair.bad) == ("Aren't the old owls wise?", "Isn't the old owls wise?")
    assert (pair.value, pair.good[pair.subject_start : pair.subject_end]) == ("Plur", "the old owls")


def test_a_multiword_token_stays_as_it_was_written(write):
    text = (
        "1\tEulen\tEule\tNOUN\t_\tNumber=Plur\t2\tnsubj\t_\t_\n"
        f"2\tsind\tbe\tVERB\t_\t{PLUR}\t0\troot\t_\t_\n3-4\tim\t_\t_\t_\t_\t_\t_\t_\t_\n"
        "3\tin\tin\tADP\t_\t_\t5\tcase\t_\t_\n4\tdem\tder\tDET\t_\t_\t5\tdet\t_\t_\n5\tWald\tWald\tNOUN\t_\t_\t2\tobl\t_\t_\n\n"
    )
    lexicon = treebank(write, OWL.replace("is/", "ist/"))
    pairs = data.agreement_pairs(data.read_treebank(write("de.conllu", text)), lexicon=lexicon)
    assert pairs.bad.tolist() == ["Eulen ist im Wald"]


def test_doubtful_clauses_are_skipped(write):
    coordinated = f"{OWL} bat/bat/NOUN/Number=Sing/1/conj"
    counted = f"{OWLS} two/two/NUM/_/1/nummod"
    either_noun = [OWL.replace("owl/owl", "sheep/sheep"), OWLS.replace("owls/owl", "sheep/sheep")]
    either_verb = [OWL.replace("is/be", "slept/sleep"), OWLS.replace("are/be", "slept/sleep")]
    pairs = data.agreement_pairs(treebank(write, OWL, OWLS, coordinated, counted, *either_noun, *either_verb))
    assert pairs.bad.tolist() == ["owl are", "owls is"]


def test_optional_agreement_gives_no_pairs_and_says_why(write):
    singular_verb = OWLS.replace(f"are/be/VERB/{PLUR}", f"is/be/VERB/{SING}")
    with pytest.warns(UserWarning, match="optional.* Only 25% of its 4 Plur subjects"):
        pairs = data.agreement_pairs(treebank(write, OWL, OWLS, *[singular_verb] * 3))
    assert pairs.empty
    assert pairs.attrs["agreement"] == {"Plur": 0.25, "Sing": 1}


@pytest.mark.parametrize(
    ("feature", "tag", "values", "forms"),
    [("Gender", "NOUN", ["Fem", "Masc"], ["spala", "spal"]), ("Person", "PRON", ["1", "2"], ["spím", "spíš"])],
)
def test_gender_and_person(write, feature, tag, values, forms):
    kind = "Part" if feature == "Gender" else "Fin"
    sentences = [
        f"s{value}/s{value}/{tag}/{feature}={value}/2/nsubj {form}/spát/VERB/{feature}={value}|VerbForm={kind}/0/root"
        for value, form in zip(values, forms, strict=True)
    ]
    assert data.agreement_pairs(treebank(write, *sentences), feature).bad_word.tolist() == forms[::-1]


def test_a_feature_that_the_treebank_lacks_is_refused(write):
    with pytest.raises(InputError, match="No subject of this treebank has Gender"):
        data.agreement_pairs(treebank(write, OWL), "Gender")


@needs_data
def test_turkish_number_is_optional():
    with pytest.warns(UserWarning, match="optional"):
        assert data.agreement_pairs(data.read_treebank(DATA / "treebank/pud/tr_pud-ud-test.conllu.gz")).empty
