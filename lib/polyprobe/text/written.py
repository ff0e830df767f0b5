"""A sentence's words together with the text that they were written as.

Probes need words, such as `do`, `n't` and `.`, but a pretrained model was trained on text, such as `don't.`.
`Written` holds both, with the place of each word in the text. The functions here make one from words or from text.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from polyprobe.text.moses import tokenise, treebank_style
from polyprobe.text.words import WORD_OR_MARK

Offsets = list[tuple[int, int]]  # for each word, its first character and the one after its last

_TAG = re.compile(r"(</?\w+>|\[[A-Z]+\])")  # <unk>, </s> or [MASK]; the group makes `split` keep the tags


class Written(list[str]):
    """A list of words that also holds the sentence's `text`, and each word's `offsets` in it.

    An encoder that reads word by word sees a plain list. One that tokenises text reads `text`. Two words may have
    the same offsets, as `in` and `dem` do in German `im`.

    Attributes:
        language: Its code, if it is known, for a model that must be told what it reads.
        words_apart: Whether each word must get subwords of its own, even where the text runs two together.
    """

    def __init__(
        self,
        words: Iterable[str],
        text: str,
        offsets: Iterable[tuple[int, int]],
        language: str | None = None,
        words_apart: bool = False,
    ) -> None:
        super().__init__(words)
        self.text = text
        self.offsets = list(offsets)
        self.language = language
        self.words_apart = words_apart

    def __hash__(self) -> int:  # type: ignore[override]
        """So that pandas can group and compare the rows of a word task, which hold these."""
        return hash(tuple(self))


def written_with_spaces(words: Sequence[str], before: str = "", language: str | None = None) -> Written:
    """Write the words with one space between them, and with `before` in front of the first."""
    offsets = []
    start = len(before)
    for word in words:
        offsets.append((start, start + len(word)))
        start += len(word) + len(" ")
    return Written(words, before + " ".join(words), offsets, language)


def as_written(words: Sequence[str]) -> Written:
    """Return a `Written` as it is. Plain words are taken to be written with spaces between them."""
    return words if isinstance(words, Written) else written_with_spaces(words)


def with_words_apart(words: Sequence[str]) -> Written:
    """Return the sentence as word and tree probes ask for it, with a state of its own for each word."""
    written = as_written(words)
    return Written(written, written.text, written.offsets, written.language, words_apart=True)


def parts_of(sentence: Written, first_words: Iterable[int], before: str) -> list[Written]:
    """Cut a sentence in front of these words. Each later part has `before` in front, and the text's own spacing inside.

    A word is spelled as itself, so German `im`, cut in two, gives `in` and `dem`.
    """
    parts = []
    for first, end in pairwise([0, *sorted(first_words), len(sentence)]):
        text = before if first > 0 else sentence.text[: sentence.offsets[0][0]]
        offsets = []
        for index in range(first, end):
            if index > first:
                text += sentence.text[sentence.offsets[index - 1][1] : sentence.offsets[index][0]]
            offsets.append((len(text), len(text) + len(sentence[index])))
            text += sentence[index]
        parts.append(Written(sentence[first:end], text, offsets))
    return parts


def find_offsets(words: Sequence[str], text: str) -> Offsets | None:
    """Find each word in `text`, searching from left to right. Return None if one of them is not there."""
    offsets = []
    end = 0
    for word in words:
        start = text.find(word, end)
        if start < 0:
            return None
        end = start + len(word)
        offsets.append((start, end))
    return offsets


def split_at_spaces(text: str) -> Written:
    """Take whatever stands between spaces as a word."""
    matches = list(re.finditer(r"\S+", text))
    words = [match[0] for match in matches]
    offsets = [match.span() for match in matches]
    return Written(words, text, offsets)


def split_into_words_and_marks(text: str, language: str | None = None) -> Written:
    """A word is a run of letters and digits, or one other mark. In a script without spaces, it is one letter."""
    matches = list(WORD_OR_MARK.finditer(text))
    return Written([match[0] for match in matches], text, [match.span() for match in matches], language)


def split_as_treebank(text: str) -> Written:
    """Split English text into words as a treebank would.

    `It's John's.` has the words It, 's, John, 's and the full stop. A tag such as <unk> or [MASK] stays whole.
    """
    words: list[str] = []
    for part in _TAG.split(text):
        if _TAG.fullmatch(part):
            words.append(part)
        else:
            words += tokenise(part, "en")
    words = treebank_style(words)
    offsets = find_offsets(words, text)
    if offsets is None:  # Moses has removed a control character from inside a word
        return split_at_spaces(text)
    return Written(words, text, offsets)


def reading_key(words: Sequence[str]) -> tuple[object, ...]:
    """Return a hashable key that is equal for two sentences if every encoder reads them alike."""
    written = as_written(words)
    return tuple(written), written.text, tuple(written.offsets), written.language
