"""The builtin grammar: its sentences, trees and NLI labels by hand, and the files that it writes."""

from dataclasses import replace
from random import Random

import pytest

from polyprobe import data
from polyprobe.data.grammar import english, meaning
from polyprobe.data.grammar.files import generate
from polyprobe.data.grammar.meaning import Clause, Entity, Event, Meaning, Place, relation
from polyprobe.data.grammar.realiser import LANGUAGES, load_language
from polyprobe.data.phrase_trees import parse_tree

WOLVES = Entity("wolf", plural=True, adjective="small", relative=Event("sleep"))
SEEKING = Event("seek", Entity("king", plural=False), place=Place("under", "bridge", plural=False))
CLAUSE = Clause(WOLVES, SEEKING, past=True, negated=True)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("en", "The small wolves that sleep did not seek the king under the bridge."),
        ("cs", "Malí vlci, kteří spí, nehledali krále pod mostem."),
        ("de", "Die kleinen Wölfe, die schlafen, suchten den König nicht unter der Brücke."),
        ("el", "Οι μικροί λύκοι που κοιμούνται δεν αναζητούσαν τον βασιλιά κάτω από τη γέφυρα."),
        ("fi", "Pienet sudet, jotka nukkuvat, eivät etsineet kuningasta sillan alla."),
        ("it", "I lupi piccoli che dormono non cercavano il re sotto il ponte."),
        ("tr", "Uyuyan küçük kurtlar köprünün altında kralı aramadı."),
    ],
)
def test_one_meaning_in_every_language(code, expected):
    assert load_language(code).text(Meaning(CLAUSE)) == expected


def test_german_keeps_its_verb_second_and_turkish_knows_its_stems():
    clause = Clause(Entity("dog", plural=False), Event("wait", adverb="calmly"), fronted="adverb")
    assert load_language("de").text(Meaning(clause)) == "Ruhig wartet der Hund."
    assert load_language("tr").words(Meaning(clause))[-2][:2] == ("bekliyor", "bekle")


def test_english_trees_by_hand():
    brackets, sentence = english.trees(Meaning(CLAUSE, "but", Clause(Entity("cook", plural=False), Event("play"))))
    #                         The small wolves that sleep did not seek the king under the bridge but the cook plays .
    assert sentence.heads == [3, 3, 8, 5, 3, 8, 8, 0, 10, 8, 13, 13, 8, 17, 16, 17, 8, 8]
    assert "(VP (VBD did) (RB not) (VP (VB seek) (NP (DT the) (NN king)) (PP (IN under)" in brackets


def test_every_sample_is_realised_and_its_trees_fit_its_text():
    rng = Random(0)
    for _ in range(500):
        sample = meaning.sample(rng)
        brackets, sentence = english.trees(sample)
        english_words = load_language("en").text(sample).replace(".", " .").split()
        assert parse_tree(brackets).leaves() == sentence.words == english_words
        for code in LANGUAGES:
            text = load_language(code).text(sample)
            assert not any(mark in text for mark in ("-", "_", ",,", ",."))


BARE = Clause(Entity("dog", plural=False), Event("play"))
CALMLY = replace(BARE, event=Event("play", adverb="calmly"))


@pytest.mark.parametrize(
    ("premise", "hypothesis", "label"),
    [
        (CALMLY, BARE, "entailment"),
        (BARE, CALMLY, "neutral"),
        (CALMLY, replace(BARE, negated=True), "contradiction"),
        (BARE, replace(CALMLY, negated=True), "neutral"),
        (replace(BARE, negated=True), replace(CALMLY, negated=True), "entailment"),
        (replace(CALMLY, negated=True), replace(BARE, negated=True), "neutral"),
        (replace(BARE, negated=True), CALMLY, "contradiction"),
        (BARE, replace(BARE, past=True), "neutral"),
        (BARE, replace(BARE, subject=Entity("dog", plural=False, adjective="small")), "neutral"),
    ],
)
def test_labels_follow_from_the_meanings(premise, hypothesis, label):
    assert relation(premise, hypothesis) == label


def test_files_are_seeded_and_read_by_the_ordinary_readers(tmp_path):
    def content(name, seed):
        generate(tmp_path / name, seed, 60)
        return [path.read_bytes() for path in sorted((tmp_path / name).rglob("*.*"))]

    assert content("a", 1) == content("b", 1) != content("c", 2)
    assert len(data.read_treebank(tmp_path / "a/treebank/train.conllu", tmp_path / "a/treebank/train.ptb")) == 108
    assert data.read_nli(tmp_path / "a/nli/plain/tr-train.jsonl").label.value_counts().tolist() == [12, 12, 12]
