"""Find the negation suffix of a Turkish verb with the parser Zemberek: the `me` of gel-me-di, "did not come".

Spelling alone would find one in komedi ("comedy") too. The parser sees one word at a time, so where a word has readings
with and without negation, a fixed rule chooses. The rule was chosen on the dev set of UD Turkish BOUN.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from polyprobe.text.casing import lower
from polyprobe.text.morphology.parsers import zemberek_morphology
from polyprobe.text.morphology.stemmer import MAX_WORD_LENGTH

Span = tuple[int, int]  # a suffix's first letter, and the one after its last

_NEGATING = ("Neg", "Unable", "WithoutHavingDoneSo", "WithoutBeingAbleToHaveDoneSo")  # Zemberek's names of suffixes
_WITHOUT = "Without"  # -sIz, as in parasız, "without money"
# After -mA, these endings give the spelling of a verbal noun, which is far commoner: gelme is "coming" or "don't come".
_RARE_ENDINGS = (["Imp", "A2sg"], ["Opt", "A3sg"], ["Aor", "A1sg"])
_MAY_BE_NEGATIVE = re.compile("..(m[aeıiuü]|s[ıiuü]z)")  # Only such words are parsed, which saves most of the time.
_CACHED_WORDS = 2**18


class _Negated(NamedTuple):
    """One reading of a word as a negated verb."""

    suffix: Span
    is_rare: bool


def negation_suffix(word: str) -> Span | None:
    """Return where the suffix -mA stands in a Turkish word, or None if the word is no negated verb."""
    return _analyse(word)[0]


def is_negative(word: str) -> bool:
    """Whether a word is a negated verb, or has the suffix -sIz, "without"."""
    suffix, means_without = _analyse(word)
    return suffix is not None or means_without


@lru_cache(maxsize=_CACHED_WORDS)
def _analyse(word: str) -> tuple[Span | None, bool]:
    form = lower(word, "tr")
    if len(form) > MAX_WORD_LENGTH or not _MAY_BE_NEGATIVE.search(form):
        return None, False
    readings = list(zemberek_morphology().analyze(word.replace("’", "'")))
    means_without = any(_WITHOUT in _morpheme_names(reading) for reading in readings)

    negated = [found for found in map(_as_negated, readings) if found]
    if len(negated) < len(readings):
        may_be_name = word.istitle() and any(not reading.get_ending() for reading in readings)  # such as Yılmaz
        negated = [found for found in negated if not found.is_rare and not may_be_name]
    return (negated[0].suffix if negated else None), means_without


def _morpheme_names(reading: Any) -> list[str]:
    return [part.morpheme.id_ for part in reading.morpheme_data_list]


def _as_negated(reading: Any) -> _Negated | None:
    names = _morpheme_names(reading)
    start = 0
    for place, part in enumerate(reading.morpheme_data_list):
        if names[place] in _NEGATING and "m" in part.surface:  # değil is negative with no suffix
            # The suffix may have a vowel in front, as in gel-eme-z. Before -yor, the parser counts its vowel to that.
            first = start + part.surface.index("m")
            return _Negated((first, first + len("ma")), is_rare=names[place + 1 :] in _RARE_ENDINGS)
        start += len(part.surface)
    return None
