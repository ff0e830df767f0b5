"""What a letter, a digit and a word are, in any script. All code that looks inside text uses these rules.

They rest on Unicode's properties, which the `regex` package knows. Python's own `isalpha` and `re` stop at a vowel
sign, and so cut most Hindi words in two.

- A *letter* may be followed by marks, such as vowel signs and accents, and by the invisible joiners of Persian.
- A *digit* is one of any script, such as 7 or ۷.
- A *word* is a run of letters and digits. Chinese, Japanese, Thai and a few others put no space between words, so in
  those *unspaced* scripts each letter counts as a word.
"""

import unicodedata

import regex

_MARK = r"[\p{M}\p{Join_Control}]"
# Unicode calls Thai, Lao, Khmer, Burmese and their relatives "complex context": a dictionary must tell where words end.
_UNSPACED_SCRIPTS = r"\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Yi}\p{Tibetan}\p{Javanese}\p{Balinese}\p{lb=SA}"
_UNSPACED_LETTER = rf"[[\p{{L}}\p{{Nl}}]&&[{_UNSPACED_SCRIPTS}]]"
_SPACED_LETTER_OR_DIGIT = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED_LETTER}]"
_SPACED_WORD = rf"{_SPACED_LETTER_OR_DIGIT}[{_SPACED_LETTER_OR_DIGIT}{_MARK}]*"
_UNSPACED_WORD = rf"{_UNSPACED_LETTER}{_MARK}*"


def _compile(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.VERSION1)  # That version has the set operations && and --.


def word_pattern(inner_marks: str = "") -> str:
    """The pattern of one word, for `regex.VERSION1`. It goes on across any of `inner_marks`, such as an apostrophe."""
    continuation = rf"(?:[{regex.escape(inner_marks)}]{_SPACED_WORD})*" if inner_marks else ""
    return rf"{_UNSPACED_WORD}|{_SPACED_WORD}{continuation}"


WORD = _compile(word_pattern())
WORD_WITH_APOSTROPHES = _compile(word_pattern("'’"))  # don't, and Turkish Ankara'da
WORD_OR_MARK = _compile(rf"{word_pattern()}|\S")
RUN_OR_MARK = _compile(rf"[\p{{L}}\p{{N}}{_MARK}]+|\S")  # as `WORD_OR_MARK`, but unspaced letters stay together
_ONLY_LETTERS = _compile(rf"{_MARK}*\p{{L}}[\p{{L}}{_MARK}]*")
_LETTER = _compile(r"\p{L}")
_LETTER_OR_DIGIT = _compile(r"[\p{L}\p{N}]")
_NOT_OF_A_WORD = _compile(r"[^\p{L}\p{N}\p{M}]+|(?<![\p{L}\p{M}])\p{M}+|(?<=i)\u0307")  # İ is lowered to i and a dot.
_UNSPACED = _compile(_UNSPACED_WORD)
_DIGIT = _compile(r"\p{Nd}")


def is_letters(word: str) -> bool:
    """Whether a word has only letters, with their marks."""
    return word.isalpha() or _ONLY_LETTERS.fullmatch(word) is not None


def has_letter(text: str) -> bool:
    return _LETTER.search(text) is not None


def has_letter_or_digit(text: str) -> bool:
    return _LETTER_OR_DIGIT.search(text) is not None


def fingerprint(text: str) -> str:
    """The letters and digits in lower case: equal for two texts that differ in case, spacing or punctuation."""
    return _NOT_OF_A_WORD.sub("", text.casefold())


def with_ascii_digits(text: str) -> str:
    return _DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text)


def split_at_word_ends(text: str) -> list[str]:
    """As `str.split`, and also around each letter of an unspaced script. Punctuation stays with a spaced word."""
    return _UNSPACED.sub(r" \g<0> ", text).split()


def is_unspaced(text: str) -> bool:
    """Whether most of a text's words are in a script without spaces."""
    return 2 * len(_UNSPACED.findall(text)) > len(WORD.findall(text))
