import pandas as pd
import pytest

from polyprobe import InputError, data, nli, studies
from polyprobe.nli.checks import CHECKS
from polyprobe.text.morphology.negation import negation_suffix

GOOD = "It rains.", "Yağmur yağıyor."


def check(*rows, language="tr"):
    """Each row is a premise and a hypothesis, both as (English, translated), and a label."""
    sides = [
        pd.DataFrame([(p[at], h[at], label) for p, h, label in rows], columns=["premise", "hypothesis", "label"])
        for at in (0, 1)
    ]
    return nli.check_translation(*sides, language)


@pytest.mark.parametrize(
    ("english", "turkish", "expected"),
    [
        ("We paid 1,500 for 2.", "2 tane için 1.500 ödedik.", []),
        ("We paid 15.", "51 ödedik.", ["lost_number"]),
        ("She didn't come.", "O gelmedi.", []),
        ("He is not here.", "Burada değil.", []),
        ("She didn't come.", "O geldi.", ["lost_negation"]),
        ("Come here.", " ", ["empty"]),
        ("The old man walks home slowly.", "Adam eve, adam eve, adam eve, adam eve.", ["looping"]),
        ("Go go go go.", "Git git git git.", []),
        ("The cat sat.", "the cat sat", ["untranslated"]),
        ("The cafe was full. We walked back to the car.", "Kafe doluydu.", ["odd_length"]),
        ("It is raining.", GOOD[1], ["collapsed"]),
        (*GOOD, []),
    ],
)
def test_each_fault_raises_its_flag_and_no_other(english, turkish, expected):
    for row in ((GOOD, (english, turkish), "neutral"), ((english, turkish), GOOD, "neutral")):
        assert [name for name in CHECKS if check(row)[name][0]] == expected


def test_two_labels_counts_only_what_the_translation_merged():
    he, she, it = ("He ran.", "O koştu."), ("She ran.", "O koştu."), ("Go.", "Git.")
    rows = [(GOOD, he, "entailment"), (GOOD, she, "contradiction"), (GOOD, it, "neutral"), (GOOD, it, "entailment")]
    assert check(*rows).two_labels.tolist() == [True, True, False, False]


def test_negation_is_not_judged_in_an_unknown_language():
    assert check((GOOD, ("No.", "Ei."), "neutral"), language="fi").lost_negation.isna().all()


def test_rows_out_of_order_are_refused():
    pairs = pd.DataFrame({"premise": "a", "hypothesis": "b", "label": ["neutral", None, "entailment"]})
    with pytest.raises(InputError, match="Pair 1 has another label"):
        nli.check_translation(pairs, pairs[::-1], "tr")


def test_the_negation_suffix_is_placed():
    words = {"gelmedi": (3, 5), "Okumuyor": (3, 5), "yapamaz": (4, 6), "geldi": None, "gelmek": None, "maden": None}
    assert {word: negation_suffix(word) for word in words} == words


def test_table_2s_rule_by_hand():
    parse = "(S (NP (PRP I)) (VP (VBP do) (RB n't)) (. .))"
    pairs = pd.DataFrame({"premise": "I don't.", "hypothesis": ["Do", "i"], "sentence1_parse": parse})
    assert nli.corpus_statistics(pairs, "en") == {"tokens": 4, "vocab_cased": 4, "vocab_uncased": 2}
    assert nli.corpus_statistics(pairs, "tr") == {"tokens": 3, "vocab_cased": 3, "vocab_uncased": 2}


@pytest.mark.slow
def test_table_2_equals_the_papers(samples, monkeypatch):
    monkeypatch.setenv("POLYPROBE_DATA", str(samples))
    table = studies.nli_statistics(studies.load("quick", "open-samples", "compute.workers=1")).set_index(
        ["dataset", "fold", "language"]
    )
    printed = {
        ("dev", "en"): [120900, 6664, 6224],
        ("dev", "tr"): [88668, 11455, 10176],
        ("test", "tr"): [88533, 11547, 10259],
    }
    for fold, figures in printed.items():
        assert table.loc["SNLI", *fold].tolist() == figures * 2
    assert (table.tokens / table.published_tokens).between(0.99, 1.01).all()


@pytest.mark.parametrize(("fold", "counts"), [("matched", [40, 5]), ("mismatched", [47, 10])])
def test_identical_pairs_in_multinli_tr(samples, fold, counts):
    english = data.read_nli(samples / f"nli/multinli/multinli_1.0_dev_{fold}.csv.gz")
    turkish = data.read_nli(samples / f"nli/multinli_tr/multinli_tr_1.0_dev_{fold}.jsonl.gz")
    assert nli.check_translation(english, turkish, "tr")[["identical", "identical_en"]].sum().tolist() == counts
