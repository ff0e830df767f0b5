"""SentEval's ten tasks, built from trees: each rule by hand, and no leak of the label between splits."""

import json
from collections import Counter
from functools import partial
from random import Random

import numpy as np
import pandas as pd
import pytest

from polyprobe.data.grammar import english, meaning
from polyprobe.data.phrase_trees import parse_tree, read_sourced_trees, read_trees
from polyprobe.probes.settings import TASKS, TaskSizes
from polyprobe.probes.shortcuts import shortcuts
from polyprobe.probes.tasks import _clause_roles, edits, labels
from polyprobe.probes.tasks.build import build_task, shorten, shortfall
from polyprobe.probes.tasks.corpus import Corpus


@pytest.fixture(scope="module")
def corpus():
    rng = Random(0)
    return Corpus(parse_tree(english.trees(meaning.sample(rng))[0]) for _ in range(5000))


@pytest.fixture(scope="module")
def tasks(corpus):
    return {name: build_task(name, corpus, TaskSizes(), 0)[0] for name in TASKS}


@pytest.mark.parametrize("name", TASKS)
def test_rules_for_all_tasks(tasks, name):
    task = tasks[name]
    sizes = pd.crosstab(task.split, task.label)
    assert len(sizes) == 3
    assert (sizes.nunique(axis=1) == 1).all()
    assert task.label.nunique() >= 2
    assert task.sentence.is_unique
    assert task.sentence.str.split().str.len().between(5, 28).all()


@pytest.mark.parametrize("name", ["Tense", "SubjectNumber", "ObjectNumber", "SemanticOddManOut"])
def test_a_target_word_is_in_one_split_only(tasks, name):
    assert set(tasks[name].groupby("target").split.nunique()) == {1}


ORDER_OR_FIT = ["BigramShift", "SemanticOddManOut", "CoordinationInversion"]


def assert_word_counts_at_chance(task):
    """Within three standard errors, on either side: inverted labels are a leak too."""
    found = shortcuts(task).set_index("control").loc["word counts"]
    assert found.accuracy == pytest.approx(0.5, abs=3 * 0.5 / found.examples**0.5)


@pytest.mark.parametrize("name", ORDER_OR_FIT)
def test_word_counts_are_at_chance(tasks, name):
    assert_word_counts_at_chance(tasks[name])


@pytest.mark.slow
def test_word_counts_are_at_chance_on_tasks_from_snli(samples):
    snli = Corpus(tree for path in sorted(samples.glob("nli/snli/*.jsonl.gz")) for tree in read_sourced_trees(path))
    for name in ORDER_OR_FIT:
        assert_word_counts_at_chance(build_task(name, snli, TaskSizes(train=3000), 0)[0])
    task = build_task("TopConstituents", snli, TaskSizes(), 0)[0]
    assert (task.cv_fold.nunique(), shortfall(task, TaskSizes())) == (5, None)


def test_an_odd_word_and_the_word_it_replaces_share_a_split(corpus):
    candidates = edits.odd_man_out(corpus, Random(0))
    for example in candidates.examples:
        changes = {(old, new) for old, new in zip(example.source.split(), example.words, strict=True) if old != new}
        if not changes:  # an original sentence
            changes = {(example.target, example.target)}
        [(old, new)] = changes
        assert (new, candidates.fold_of_target[old]) == (example.target, candidates.fold_of_target[new])


@pytest.mark.parametrize("name", ["Tense", "SubjectNumber", "SemanticOddManOut", "Length"])
def test_a_small_task_has_even_folds_that_keep_target_words_apart(name):
    rng = Random(1)
    small = Corpus(parse_tree(english.trees(meaning.sample(rng))[0]) for _ in range(1200))
    task = build_task(name, small, TaskSizes(), 0)[0]
    sizes = pd.crosstab(task.cv_fold, task.label)
    assert (len(sizes), set(sizes.nunique(axis=1))) == (5, {1})
    assert set(task.groupby("target").cv_fold.nunique()) <= {1}
    plain = build_task(name, small, TaskSizes(folds=None), 0)[0]
    assert "cv_fold" not in plain
    assert "where at least" in shortfall(plain, TaskSizes(folds=None))


def test_a_premise_and_its_hypotheses_never_meet_across_splits(write):
    def parse(*words):
        return f"(S {' '.join(f'(X {word})' for word in words)})"

    records = [
        {"sentence1_parse": parse(f"p{n}", *"abcd"), "sentence2_parse": parse(f"p{n}", kind, *"bcd")}
        for n in range(100)
        for kind in "xyz"
    ]
    trees = read_sourced_trees(write("pairs.jsonl", "\n".join(map(json.dumps, records))))
    task = build_task("BigramShift", Corpus(trees), TaskSizes(), 0)[0]
    assert len(task) > 80
    assert task.groupby(task.sentence.str.split().str[0]).cv_fold.nunique().max() == 1


def test_length_bins(tasks):
    lengths = tasks["Length"].sentence.str.split().str.len().groupby(tasks["Length"].label)
    assert lengths.agg(["min", "max"]).values.tolist() == [[5, 8], [9, 12], [13, 16], [17, 20], [21, 25], [26, 28]]


def test_depth_says_nothing_about_length(tasks, corpus):
    natural = [(len(s.words), s.tree.height()) for s in corpus.sentences]
    assert np.corrcoef(np.transpose(natural))[0, 1] > 0.5
    for _, split in tasks["Depth"].groupby("split"):
        assert np.corrcoef(split.label.astype(int), split.sentence.str.split().str.len())[0, 1] == pytest.approx(
            0, abs=1e-9
        )


def test_word_content_has_one_target_once(tasks):
    targets = set(tasks["WordContent"].label)
    for label, sentence in tasks["WordContent"][["label", "sentence"]].values:
        assert [word for word in sentence.lower().split() if word in targets] == [label]
    assert min(map(len, targets)) >= 4


def test_a_large_corpus_keeps_sentevals_ranks_and_bands():
    corpus = Corpus([])
    corpus.counts = Counter({f"word{n}": 10**8 // (n + 1) for n in range(5000)})
    assert labels.word_content(corpus).scaling == {"first rank": 2001}
    assert corpus.frequency_band(corpus.counts, 100, 5000) == (100, 5000)
    corpus.counts = Counter({str(n): n for n in range(1, 202)})
    assert corpus.frequency_band(corpus.counts, 40, 400) == (19, 191)


@pytest.mark.parametrize("name", ["BigramShift", "SemanticOddManOut", "CoordinationInversion"])
def test_originals_are_in_the_corpus_and_edits_are_not(tasks, corpus, name):
    known = tasks[name].sentence.map(lambda sentence: tuple(sentence.lower().split()) in corpus.texts)
    assert known.tolist() == (tasks[name].label == "O").tolist()


def test_both_orders_have_equally_many_longer_first_clauses(tasks):
    clauses = tasks["CoordinationInversion"].sentence.str.removesuffix(" .").str.split(" and | but ")
    longer = clauses.map(lambda pair: np.sign(pair[0].count(" ") - pair[1].count(" ")))
    sizes = pd.crosstab(longer, tasks["CoordinationInversion"].label)
    assert (len(sizes), sizes.I.tolist()) == (3, sizes.O.tolist())


def outcomes(rule, *trees):
    """Every (label, sentence) that an editing rule makes of the trees, over many seeds."""
    corpus = Corpus(map(parse_tree, trees))
    return {(e.label, " ".join(e.words)) for seed in range(40) for e in rule(corpus, Random(seed)).examples}


def test_bigram_shift_spares_the_first_word_punctuation_and_quotes():
    plain = "(S (A Yes) (B we) (, ,) (C big) (D dogs) (. .))"
    quoted = "(S (A He) (B just) (C said) (`` ``) (D go) ('' ''))"
    assert outcomes(edits.bigram_shift, plain, quoted) == {("O", "Yes we , big dogs ."), ("I", "Yes we , dogs big .")}


@pytest.mark.parametrize(("subject", "inside"), [("(NNS Dogs)", "dogs"), ("(NNP Ann)", "Ann"), ("(PRP I)", "I")])
def test_inversion_moves_the_capital(subject, inside):
    tree = f"(S (S (NP {subject}) (VP (VBD ran))) (, ,) (CC but) (S (NP (PRP we)) (VP (VBD sat))) (. .))"
    assert ("I", f"We sat , but {inside} ran .") in outcomes(edits.coordination_inversion, tree)
    assert outcomes(edits.coordination_inversion, tree.replace("(VBD sat)", "(VBD sat) (CC and) (VBD ate)")) == set()


def test_the_odd_word_has_the_same_tag_and_like_bigrams():
    def tree(first, left, tag, word):
        return f"(S (X {first}) (X saw) (X {left}) ({tag} {word}) (. .))"

    others = [tree("B", "a", "NN", "pear"), tree("C", "a", "NNS", "few"), tree("D", "the", "NN", "fig")]
    common = [tree(first, "a", "NN", "lime") for first in "EFG"]
    changed = {
        text
        for label, text in outcomes(partial(edits.odd_man_out, folds=1), tree("A", "a", "NN", "plum"), *others, *common)
        if label == "C"
    }
    assert changed == {"A saw a pear .", "B saw a plum ."}


@pytest.mark.parametrize(
    ("tree", "verb", "subject", "thing"),
    [
        (
            "(S (NP (NP (DT the) (NNS keys)) (PP (IN of) (NP (NN car)))) (VP (VBP open) (NP (NN shop) (NNS doors))))",
            "open",
            "keys",
            "doors",
        ),
        (
            "(S (NP-TMP (NN today)) (NP-SBJ (NP (NNS boys) (POS ')) (NN team))"
            " (VP (VBZ has) (VP (VBN won) (NP (NN gold)))))",
            "has",
            "team",
            "gold",
        ),
        ("(S (NP (NN cat) (CC and) (NN dog)) (VP (VBD were) (NP (NNS friends))))", "were", None, None),
        ("(S (NP (PRP we)) (VP (VBD left) (NP-TMP (NN yesterday))))", "left", "we", None),
        (
            "(S (SBAR (IN if) (S (NP (NN it)) (VP (VBD fell)))) (NP (NNS men))"
            " (VP (VBP give) (NP (PRP us)) (NP (NN tea))))",
            "give",
            "men",
            None,
        ),
        ("(NP (DT a) (NN fragment))", None, None, None),
    ],
)
def test_main_clause_roles(tree, verb, subject, thing):
    found = [
        find(parse_tree(tree)[0])
        for find in (_clause_roles.main_verb, _clause_roles.subject, _clause_roles.direct_object)
    ]
    assert [word and word[0] for word in found] == [verb, subject, thing]


def test_depth_and_top_constituents_by_hand():
    def trees(count, opening="", end="(. .)"):
        return [f"(S {opening} (NP-SBJ (X w{n})) (VP (V a) (NP (D b) (N c) (N d))) {end})" for n in range(count)]

    rare = trees(25, "(RB so)") + trees(25, "(CC but)")
    corpus = Corpus(map(parse_tree, trees(60) + rare + trees(70, "(RB so) (, ,)") + trees(70, end="")))
    assert Counter(e.label for e in labels.top_constituents(corpus).examples) == {"NP_VP_.": 60, "OTHER": 50}
    assert {e.label for e in labels.depth(corpus).examples} == {"5"}  # ROOT, S, VP, NP, N


@pytest.mark.parametrize("name", TASKS)
def test_a_tiny_treebank_is_not_run(name):
    task, _ = build_task(
        name, Corpus([parse_tree("(S (NP (D a) (NN b)) (VP (VBD c) (NP (NN d))) (. .))")]), TaskSizes(train=500), 0
    )
    assert shortfall(task, TaskSizes()) is not None


def test_shortening_keeps_the_mix_of_sorted_labels():
    rows = [(split, label, "") for split in ("train", "dev", "test") for label in "a" * 75 + "b" * 25]
    task = shorten(pd.DataFrame(rows, columns=["split", "label", "sentence"]), TaskSizes(train=20, dev=8), 0)
    assert pd.crosstab(task.split, task.label).values.tolist() == [[6, 2], [75, 25], [15, 5]]
    assert shortfall(task, TaskSizes()) == "20/8/100 train/dev/test sentences, where at least 200/25/200 are needed"


def test_gum_gives_the_tasks_it_is_large_enough_for(samples):
    gum = Corpus(tree for path in sorted(samples.glob("treebank/gum/*.ptb.gz")) for _, tree in read_trees(path))
    built = {name: build_task(name, gum, TaskSizes(), 0)[0] for name in TASKS}
    assert all(task.label.nunique() >= 2 for task in built.values())
    assert shortfall(built["Tense"], TaskSizes()) is None
    assert shortfall(built["CoordinationInversion"], TaskSizes()) is not None
