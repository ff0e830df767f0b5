"""Text without spaces, capitals or ASCII digits is read, counted and scored as rightly as English."""

import gzip
import itertools
import random

import numpy as np
import pandas as pd
import pytest
from sacrebleu.metrics import BLEU

from polyprobe import InputError, nli, nmt, studies
from polyprobe.nli.negation import has_negation
from polyprobe.probes.shortcuts import shortcuts
from polyprobe.text import preprocessor as preprocessing

NTREX = {"en": "src.eng", "zh": "ref.zho-CN", "ja": "ref.jpn", "fa": "ref.fas", "hi": "ref.hin"}
SENTENCES = {
    "zh": "学生明天去图书馆，老师说：“好。”",
    "fa": "خانه\u200cها بزرگ\u200cاند، نه؟",
    "hi": "वह सोता है। क्या तुम 3.5 घंटे सोए?",
    "th": "นักเรียนไปห้องสมุดพรุ่งนี้ เวลา ๙ โมง",
    "km": "សិស្សទៅបណ្ណាល័យនៅថ្ងៃស្អែក។",
    "am": "ውሻው ይተኛል። ድመቷ፣ ትበላለች።",
    "ko": "학생이 내일 도서관에 간다(아마도).",
    "ru": "«Кто-то спит», — сказал он.",
    "he": 'הכלב של צה"ל ישן.',
    "ta": "நாய் தூங்குகிறது.",
}


@pytest.fixture(scope="module")
def ntrex(samples):
    def read(language):
        path = samples / "parallel" / "ntrex" / f"newstest2019-{NTREX[language]}.txt.gz"
        return [" ".join(line.split()) for line in gzip.decompress(path.read_bytes()).decode().splitlines()]

    return read


@pytest.mark.parametrize("language", SENTENCES)
def test_a_perfect_translation_scores_100(language):
    text = [SENTENCES[language] + " " + SENTENCES[language]]
    assert nmt.translation_scores(text, text, language=language)["bleu"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("language", "tokeniser"), [("zh", "zh"), ("zh-Hant", "zh"), ("th", "char"), ("km", "char"), ("hi", "13a")]
)
def test_bleu_is_sacrebleus_with_the_languages_tokeniser(language, tokeniser):
    reference = SENTENCES[language[:2]]
    scores = nmt.translation_scores([reference[:-4]], [reference], language=language)
    assert scores["bleu"] == BLEU(tokenize=tokeniser).corpus_score([reference[:-4]], [[reference]]).score > 0
    assert f"tok:{tokeniser}|" in scores["signature"]


@pytest.mark.parametrize("language", ["zh", "th"])
def test_text_without_spaces_needs_its_language(language):
    with pytest.raises(InputError, match="BLEU needs its language"):
        nmt.translation_scores([SENTENCES[language]], [SENTENCES[language]])


def trained_on(text, merges):
    corpus = {language: [preprocessing.tokenise(line, language) for line in lines] for language, lines in text.items()}
    return preprocessing.Preprocessor.train(corpus, merges)


@pytest.mark.parametrize("language", SENTENCES)
def test_output_is_spelled_as_the_training_text_and_its_language_is_known(language, tmp_path):
    trained_on({"en": ["The dog sleeps."], language: [SENTENCES[language]] * 2}, 20).save(tmp_path)
    preprocessor = preprocessing.Preprocessor.load(tmp_path)
    assert preprocessor.decode(preprocessor.encode(SENTENCES[language], language), language) == SENTENCES[language]
    assert preprocessor.identify(SENTENCES[language]) == language


@pytest.mark.parametrize("language", ["zh", "ja", "fa", "hi"])
def test_every_line_of_ntrex_comes_back(ntrex, language):
    lines = ntrex(language)
    preprocessor = trained_on({"en": ntrex("en")[:200], language: lines}, 500)
    assert [preprocessor.decode(preprocessor.encode(line, language), language) for line in lines] == lines
    assert np.mean([preprocessor.identify(line) == language for line in lines]) > 0.99


def clauses_with_a_telling_letter(letters, telling, count, seed):
    """Each clause is new, so a control that takes it for one word learns nothing."""
    rng = random.Random(seed)
    rows = []
    for label, letter in itertools.islice(itertools.cycle(telling.items()), count):
        rows.append((label, letter + "".join(rng.choices(letters, k=8))))
    return pd.DataFrame(rows, columns=["label", "text"])


UNSPACED = [("山水火木金土日月天地", "是或不"), ("กขคงจฉชซญด", "ตถท"), ("あいうえおかきくけこ", "さしす")]


@pytest.mark.parametrize(("letters", "telling"), UNSPACED)
def test_the_hypothesis_only_control_finds_a_telling_word(letters, telling):
    labels = dict(zip(["entailment", "neutral", "contradiction"], telling, strict=True))
    train, test = (
        clauses_with_a_telling_letter(letters, labels, count, count).rename(columns={"text": "hypothesis"})
        for count in (600, 60)
    )
    answers = nli.hypothesis_only(train.assign(premise="x"), test, "zh")
    assert (answers.predicted == answers.label).mean() > 0.95


@pytest.mark.parametrize(("letters", "telling"), UNSPACED)
def test_so_do_the_controls_for_word_counts_and_the_first_word(letters, telling):
    task = clauses_with_a_telling_letter(letters, dict(enumerate(telling)), 300, 0).rename(columns={"text": "sentence"})
    task["split"] = np.repeat(["train", "dev", "test"], [210, 30, 60])
    accuracy = shortcuts(task).set_index("control").accuracy
    assert accuracy["word counts"] > 0.95
    assert accuracy["first word"] > 0.95


@pytest.mark.parametrize(
    ("text", "language", "tokens"),
    [("मोल मेल माल।", "hi", 3), ("நாய் பூனை.", "ta", 2), ("خانه\u200cها بزرگ، نه", "fa", 3), ("学生去。", "zh", 3)],
)
def test_words_are_counted_whole(text, language, tokens):
    pairs = pd.DataFrame({"premise": [text], "hypothesis": [""]})
    assert nli.corpus_statistics(pairs, language) == {"tokens": tokens, "vocab_cased": tokens, "vocab_uncased": tokens}


def test_sentences_that_differ_in_a_vowel_sign_are_not_the_same():
    from polyprobe.data.parallel import split_corpus

    corpus = pd.DataFrame({"en": ["मोल", "मेल", "माल", "मिल"], "de": list("abcd")})
    assert split_corpus(corpus, dev=1, test=1, train=None, seed=0).split.value_counts()["train"] == 2


def checked(english, translations, language):
    pairs = pd.DataFrame({"premise": english, "hypothesis": english, "label": "neutral"})
    return nli.check_translation(pairs, pairs.assign(premise=translations, hypothesis=translations), language)


@pytest.mark.parametrize(
    ("translation", "is_lost"),
    [("۷ اسب", False), ("७ घोड़े", False), ("ม้า ๗ ตัว", False), ("７匹马", False), ("۸ اسب", True)],
)
def test_a_digit_is_a_digit_in_any_script(translation, is_lost):
    assert checked(["7 horses"], [translation], "fa").lost_number.tolist() == [is_lost]


def test_a_length_is_judged_for_its_script():
    english = ["The students will go to the library tomorrow."] * 2
    assert checked(english, ["学生们明天会去图书馆。", "学生。"], "zh").odd_length.tolist() == [False, True]


def test_a_loop_is_found_without_spaces():
    assert checked(["They go to the library."], ["他们去" + "图书馆" * 5], "zh").looping.tolist() == [True]


@pytest.mark.parametrize("language", ["zh", "ja", "fa", "hi"])
def test_human_translations_are_seldom_suspected(ntrex, language):
    flags = checked(ntrex("en")[:500], ntrex(language)[:500], language)
    assert flags.odd_length.mean() < 0.05
    assert flags.lost_number.mean() < 0.1
    assert not flags[["empty", "looping"]].any(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize("word", ["komedi", "namaz", "Yılmaz", "tamam", "sinemadan"])
def test_a_turkish_word_that_only_looks_negative_is_not(word):
    from tokenizers import Tokenizer, models

    pytest.importorskip("zemberek")
    assert has_negation(word, "tr") is False
    splits = nli.negation_splits([f"{word} gelmedi"], Tokenizer(models.WordPiece({"[UNK]": 0})))
    assert splits.word.tolist() == ["gelmedi"]


# English, Chinese, Persian and Hindi. The Persian has joiners, and the Hindi has vowel signs and a danda.
PEOPLE = [
    ("The student", "学生", "دانش\u200cآموز", "छात्र"),
    ("The teacher", "老师", "معلم", "शिक्षक"),
    ("The doctor", "医生", "پزشک", "डॉक्टर"),
    ("The farmer", "农民", "کشاورز", "किसान"),
    ("The boy", "男孩", "پسر", "लड़का"),
    ("The king", "国王", "شاه", "राजा"),
]
VERBS = [
    ("sees", "看", "می\u200cبیند", "देखता है"),
    ("buys", "买", "می\u200cخرد", "खरीदता है"),
    ("sells", "卖", "می\u200cفروشد", "बेचता है"),
    ("wants", "要", "می\u200cخواهد", "चाहता है"),
]
THINGS = [
    ("the houses", "房子", "خانه\u200cها", "मकान"),
    ("the books", "书", "کتاب\u200cها", "किताबें"),
    ("the horses", "马", "اسب\u200cها", "घोड़े"),
    ("the apples", "苹果", "سیب\u200cها", "सेब"),
    ("the flowers", "花", "گل\u200cها", "फूल"),
]
TIMES = [
    ("today", "今天", "امروز", "आज"),
    ("now", "现在", "اکنون", "अभी"),
    ("often", "常常", "اغلب", "अक्सर"),
    ("again", "又", "دوباره", "फिर"),
]
TEMPLATES = {
    "en": "{0} {1} {2} {3}.",
    "zh": "{0}{3}{1}{2}。",
    "fa": "{0} {3} {2} را {1}.",
    "hi": "{0} {3} {2} {1}।",
}
STUDY = """\
extends: quick
data: catalog.yaml
compute: {workers: 1}
corpus: {dev: 30, test: 50, merges: 300}
scenarios: {languages: [zh, fa, hi], targets: [3], rotations: null}
controls: {other_budget: []}
transformer: {training: {updates: 600}}
"""


@pytest.mark.slow
def test_a_study_into_chinese_persian_and_hindi(write, tmp_path):
    meanings = list(itertools.product(PEOPLE, VERBS, THINGS, TIMES))
    for column, (language, template) in enumerate(TEMPLATES.items()):
        lines = [template.format(*(part[column] for part in meaning)) for meaning in meanings]
        write(f"text.{language}", "\n".join(lines))
    write(
        "catalog.yaml", "parallel: {name: Templates, corpora: [{en: text.en, zh: text.zh, fa: text.fa, hi: text.hi}]}"
    )
    study = studies.load(write("profile.yaml", STUDY), store=tmp_path / "store")

    scores = studies.translation_scores(study, "Transformer").set_index("language")
    assert sorted(scores.index) == ["fa", "hi", "zh"]
    assert (scores.bleu > 90).all(), scores.bleu
    assert (scores.in_language == 1).all()
    assert "tok:zh|" in scores.signature["zh"]
    examples = studies.translations(study, "Transformer")
    is_exact = (examples.translation == examples.reference).groupby(examples.language).mean()
    assert (is_exact > 0.8).all(), is_exact
