"""The rows of a word task: how a sentence is written into them, and read back as an encoder takes it.

A word task is any table with these four columns. The others are optional, and `word_task` fills them in.

    split, label   as in a sentence task
    sentence       the words, with spaces between them
    index          the place of the row's word among them, from 0

    word           that word. It is checked against `index`.
    text, offsets  the sentence as it was written, and each word's start:end in it. Chinese, for one, has no spaces.
    sentence_id    the treebank's name for the sentence
    language       its code, if it is known

A word may hold a space itself, as the number `10 000` does. In `sentence`, that is a no-break space.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from polyprobe.data.sentence import Sentence, text_spells_words, words_with_text
from polyprobe.errors import InputError
from polyprobe.text.written import Written, written_with_spaces

_NO_BREAK_SPACE = "\u00a0"
_COLUMNS = ["sentence", "index"]


class WordRows(NamedTuple):
    """Where the word of each row is."""

    sentences: list[Written]  # the distinct sentences
    sentence_numbers: np.ndarray  # [row]: the row's place in `sentences`
    indices: np.ndarray  # [row]: the word's place in that sentence

    def forms(self) -> list[str]:
        """Each row's word."""
        return [
            self.sentences[number][index] for number, index in zip(self.sentence_numbers, self.indices, strict=True)
        ]


def sentence_columns(sentence: Sentence) -> dict[str, str]:
    """The columns sentence, text and offsets, which all rows of this sentence share."""
    written = words_with_text(sentence)
    return {
        "sentence": " ".join(word.replace(" ", _NO_BREAK_SPACE) for word in written),
        "text": written.text,
        "offsets": " ".join(f"{start}:{end}" for start, end in written.offsets),
    }


def read_sentence(sentence: str, text: Any = None, offsets: Any = None, language: Any = None) -> Written:
    """The reverse of `sentence_columns`. The text is not used once `sentence` has been edited to other words."""
    words = [word for word in sentence.split(" ") if word]
    language = language if isinstance(language, str) else None
    if not isinstance(text, str) or not isinstance(offsets, str):
        return written_with_spaces(words, language=language)
    pairs = [pair.split(":") for pair in offsets.split()]
    places = [(int(start), int(end)) for start, end in pairs]
    if len(places) == len(words):
        words = [_as_in_text(word, text[start:end]) for word, (start, end) in zip(words, places, strict=True)]
    if text_spells_words(text, places, words):
        return Written(words, text, places, language)
    return written_with_spaces(words, language=language)


def _as_in_text(word: str, in_text: str) -> str:
    """The word with its own spaces put back."""
    return in_text if in_text.replace(" ", _NO_BREAK_SPACE) == word else word


def is_word_task(task: pd.DataFrame) -> bool:
    """Whether each row's `index` names a word. pandas' `reset_index` leaves a column of that name in other tasks."""
    if not set(_COLUMNS) <= set(task.columns) or not pd.api.types.is_numeric_dtype(task["index"]):
        return False
    word_counts = task.sentence.map(lambda sentence: len(str(sentence).split()))
    return bool((task["index"] < word_counts).all())


def locate_words(task: pd.DataFrame) -> WordRows:
    """Check a task's columns sentence and index, and find each row's word. Rows are named by the table's own index."""
    _check_columns(task)
    text_columns = [name for name in ("sentence", "text", "offsets", "language") if name in task]
    numbers = task.groupby(text_columns, sort=False, dropna=False).ngroup().to_numpy()
    _, first_rows = np.unique(numbers, return_index=True)
    sentences = [read_sentence(**cells) for cells in task[text_columns].iloc[first_rows].to_dict("records")]

    indices = pd.to_numeric(task["index"], errors="coerce").to_numpy(float)
    lengths = np.array([len(words) for words in sentences])[numbers]
    is_inside = (indices >= 0) & (indices < lengths) & (indices == np.floor(indices))
    if not is_inside.all():
        row = int(np.argmin(is_inside))
        raise InputError(
            f"Row {task.index[row]} has the index {task['index'].iloc[row]}, outside its sentence "
            f"{task.sentence.iloc[row]!r:.80}. Words count from 0: give a whole number from 0 to {lengths[row] - 1}."
        )
    rows = WordRows(sentences, numbers, indices.astype(int))
    if "word" in task:
        _check_words(task, rows.forms())
    return rows


def _check_columns(task: pd.DataFrame) -> None:
    has_columns = isinstance(task, pd.DataFrame) and set(_COLUMNS) <= set(task.columns)
    if not has_columns or not all(isinstance(text, str) and text.strip() for text in task.sentence):
        raise InputError(
            "A word task is a DataFrame with a split, a label, a sentence and an index in every row, as data.word_task "
            "gives. A sentence is one string, with spaces between its words."
        )


def _check_words(task: pd.DataFrame, forms: list[str]) -> None:
    """Indices that count from 1 are mostly inside their sentences, and only the column `word` shows them up."""
    for row, word, form in zip(task.index, task.word, forms, strict=True):
        if isinstance(word, str) and word.split() != form.split():
            raise InputError(
                f"Row {row} has the word {word!r:.40}, but its index points at {form!r:.40}. Count words from 0. If "
                "you have edited the sentences, drop the column `word`."
            )
