"""Find faults in a translated NLI data set without asking raters. The paper has none of these checks.

Two checks look at a whole pair, and the others compare one sentence with its translation.
"""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from polyprobe.checks import check_table, check_text
from polyprobe.errors import InputError
from polyprobe.nli.negation import can_find_negation, has_negation
from polyprobe.text.words import WORD, fingerprint, is_unspaced, with_ascii_digits

_PAIR_CHECKS = ("collapsed", "two_labels")
_SENTENCE_CHECKS = ("lost_number", "lost_negation", "empty", "looping", "untranslated", "odd_length")
CHECKS = (*_PAIR_CHECKS, *_SENTENCE_CHECKS)

# With any separator of thousands, and also in India's groups, as in 1,00,000.
_NUMBER = re.compile(r"\d+(?:(?:,\d\d)*[.,٬،]\d{3})*")
_LOOP = re.compile(r"(?<!\S)((?:\S+ ){1,4}?)\1{3,}")  # up to four words, four times running
_UNSPACED_LOOP = re.compile(r"(?<!\S)((?:\S+ ){1,16}?)\1{3,}")  # where each letter counts as a word
_MAX_LENGTH_RATIO = 1.9  # of the longer text's length to the shorter one's, once the usual ratio is allowed for
_MAX_USUAL_RATIO = 1.5  # No language pair is further apart, so a table beyond this is itself cut short or padded.
_MIN_SENTENCES_FOR_USUAL_RATIO = 20
_MIN_CHARACTERS_FOR_RATIO = 25  # the ratio of two shorter texts says little
_MAX_WORDS_OF_A_NAME = 2  # a text this short may rightly be the same in both languages


def check_translation(english: pd.DataFrame, translated: pd.DataFrame, language: str) -> pd.DataFrame:
    """Flag the pairs that a translation may have spoiled.

    Two checks concern the whole pair, and count only what the translation brought about:

    - `collapsed`: premise and hypothesis have become the same text.
    - `two_labels`: the pair has become the same as another one with a different gold label.

    The others are true if the premise or the hypothesis has the fault. They are suspicions and not verdicts, since a
    number may be spelled out, or a negation put into a word:

    - `lost_number`: a number that the English has in digits is not in the translation.
    - `lost_negation`: only the English is negated. The value is NA for a language with no list of negative words, and
      for Turkish without the parser Zemberek.
    - `empty`: the translation has no text.
    - `looping`: only the translation repeats a few words four times running.
    - `untranslated`: a sentence of three words or more is still the English one.
    - `odd_length`: one text has 25 characters or more, and over 1.9 times as many as the other, after allowing for
      the language pair. A Chinese character counts as three, and a Japanese or Korean syllable as two. In a table
      of 20 sentences or more, the translations' lengths are also divided by their median ratio to the English.

    Args:
        english: Pairs with `premise`, `hypothesis` and `label`.
        translated: The same pairs in the same order, translated.
        language: The translation's language code, such as "tr".

    Returns:
        The rows of `translated` with `premise_en`, `hypothesis_en` and a Boolean column for each check. `identical` and
        `identical_en` say whether premise and hypothesis are the same text in the translation and in English.

    Raises:
        InputError: The two tables differ in their length, labels or `pairID`s.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> english = pd.DataFrame({"premise": ["He ran."], "hypothesis": ["She ran."], "label": ["contradiction"]})
        >>> turkish = english.assign(premise="O koştu.", hypothesis="O koştu.")
        >>> nli.check_translation(english, turkish, "tr")[["collapsed", "lost_number"]]
           collapsed  lost_number
        0       True        False
    """
    check_table(english, "english", ["premise", "hypothesis"], may_be_empty=True)
    check_table(translated, "translated", ["premise", "hypothesis"], may_be_empty=True)
    check_text(language=language)
    pairs = side_by_side(english, translated).reset_index(drop=True)
    premise = pairs.premise.str.strip()
    hypothesis = pairs.hypothesis.str.strip()
    premise_en = pairs.premise_en.str.strip()
    hypothesis_en = pairs.hypothesis_en.str.strip()

    pairs["identical"] = premise == hypothesis
    pairs["identical_en"] = premise_en == hypothesis_en
    pairs["collapsed"] = pairs.identical & ~pairs.identical_en

    has_two_labels = _has_two_labels(premise, hypothesis, pairs.label)
    had_two_labels = _has_two_labels(premise_en, hypothesis_en, pairs.label)
    pairs["two_labels"] = has_two_labels & ~had_two_labels

    premises = list(zip(premise_en, premise, strict=True))
    hypotheses = list(zip(hypothesis_en, hypothesis, strict=True))
    pairs[list(_SENTENCE_CHECKS)] = _faults_in_either(premises, hypotheses, language)
    if not can_find_negation(language):
        pairs["lost_negation"] = pd.Series(pd.NA, index=pairs.index, dtype="boolean")
    return pairs


def side_by_side(english: pd.DataFrame, translated: pd.DataFrame) -> pd.DataFrame:
    """Return the translated rows with `premise_en` and `hypothesis_en`.

    Rows are matched by their position, because MultiNLI's ids repeat.
    """
    if len(english) != len(translated):
        raise InputError(
            f"{len(english)} English pairs, but {len(translated)} translated ones. Give the same rows in both."
        )
    for column in ("label", "pairID"):
        if column in english and column in translated:
            differing = np.flatnonzero(_as_text(english[column]) != _as_text(translated[column]))
            if len(differing):
                raise InputError(
                    f"Pair {differing[0] + 1} has another {column} in the translation. Give both in the same order."
                )
    return translated.assign(premise_en=list(english.premise), hypothesis_en=list(english.hypothesis))


def _as_text(column: pd.Series) -> np.ndarray:
    """Return a column as strings, with "-" for a missing value, so that two missing values are equal."""
    return column.astype(object).where(column.notna(), "-").astype(str).to_numpy()


def _has_two_labels(premises: pd.Series, hypotheses: pd.Series, labels: pd.Series) -> pd.Series:
    return labels.groupby([premises, hypotheses]).transform("nunique") > 1


def _faults_in_either(
    premises: list[tuple[str, str]], hypotheses: list[tuple[str, str]], language: str
) -> pd.DataFrame:
    """Return `[pair, sentence check]`: whether the premise or the hypothesis has the fault.

    Each sentence comes as (English, translation). Sentences repeat a lot, so each distinct one is checked once.
    """
    distinct = {*premises, *hypotheses}
    usual_ratio = _usual_ratio(distinct)
    faults = {texts: _sentence_faults(*texts, language, usual_ratio) for texts in distinct}
    in_premise = pd.DataFrame([faults[texts] for texts in premises], columns=_SENTENCE_CHECKS, dtype="boolean")
    in_hypothesis = pd.DataFrame([faults[texts] for texts in hypotheses], columns=_SENTENCE_CHECKS, dtype="boolean")
    return in_premise | in_hypothesis


def _length(text: str) -> int:
    """Count characters. One that stands for a syllable or a word counts as the Latin letters that it is worth."""
    if text.isascii():
        return len(text)
    wide = [character for character in text if unicodedata.east_asian_width(character) == "W" and character.isalpha()]
    ideographs = [character for character in wide if unicodedata.name(character, "").startswith("CJK")]
    return len(text) + len(wide) + len(ideographs)


def _usual_ratio(sentences: Collection[tuple[str, str]]) -> float:
    """The median of a translation's length over that of its English."""
    ratios = [_length(translation) / _length(english) for english, translation in sentences if english and translation]
    if len(ratios) < _MIN_SENTENCES_FOR_USUAL_RATIO:
        return 1.0
    return float(np.clip(np.median(ratios), 1 / _MAX_USUAL_RATIO, _MAX_USUAL_RATIO))


def _sentence_faults(english: str, translation: str, language: str, usual_ratio: float) -> dict[str, bool]:
    english_letters = fingerprint(english)
    translated_letters = fingerprint(translation)
    shorter, longer = sorted([_length(english), _length(translation) / usual_ratio])
    return {
        "lost_number": not _numbers(english).issubset(_numbers(translation)),
        "lost_negation": bool(has_negation(english, "en")) and not has_negation(translation, language),
        "empty": english_letters != "" and translated_letters == "",
        "looping": _has_loop(translation) and not _has_loop(english),
        "untranslated": len(english.split()) > _MAX_WORDS_OF_A_NAME and english_letters == translated_letters,
        "odd_length": longer >= _MIN_CHARACTERS_FOR_RATIO and longer > _MAX_LENGTH_RATIO * shorter,
    }


def _numbers(text: str) -> set[str]:
    """Return a text's numbers without separators, so that the English 1,500 equals the Turkish 1.500."""
    return {re.sub(r"\D", "", number) for number in _NUMBER.findall(with_ascii_digits(text))}


def _has_loop(text: str) -> bool:
    words = WORD.findall(text.casefold())
    loop = _UNSPACED_LOOP if is_unspaced(text) else _LOOP
    return loop.search(" ".join(words) + " ") is not None
