"""The rows of a word task: each names a word in a sentence.

A word task is any table with these four columns. The others are optional, and `word_task` fills them in.

    split, label   as in a sentence task
    sentence       the words, with spaces between them
    index          the place of the row's word among them, from 0

    word           that word. It is checked against `index`.
    written        the treebank's sentence as the encoder takes it: its words, its text and its language
    text, offsets  that text, and each word's start:end in it, so that a table that was saved as a file still has them
    sentence_id    the treebank's name for the sentence
    language       its code, if it is known

A word may hold a space itself, as the number `10 000` does. In `sentence`, that is a no-break space.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from polyprobe.data.sentence import text_spells_words
from polyprobe.errors import InputError
from polyprobe.text.written import Written, written_with_spaces

_NO_BREAK_SPACE = "\u00a0"
_COLUMNS = ["sentence", "index"]


class WordRows(NamedTuple):
    """Where the word of each row is."""

    sentences: list[Written]  # the distinct sentences
    sentence_numbers: np.ndarray  # [row]: the row's place in `sentences`
    indices: np.ndarray  # [row]: the word's place in that sentence


def spaced_words(words: Sequence[str]) -> str:
    return " ".join(word.replace(" ", _NO_BREAK_SPACE) for word in words)


def sentence_columns(written: Written) -> dict[str, Any]:
    """The columns that all rows of this sentence share."""
    return {
        "sentence": spaced_words(written),
        "text": written.text,
        "offsets": " ".join(f"{start}:{end}" for start, end in written.offsets),
        "language": written.language,
        "written": written,
    }


def _sentence_of(cells: dict[Any, Any]) -> Written:
    """A row's own `written`, unless it has none or the user has edited the row since."""
    written = cells.pop("written", None)
    language = cells.get("language") if isinstance(cells.get("language"), str) else None
    if isinstance(written, Written) and sentence_columns(written) == cells | {"language": language, "written": written}:
        return written
    return read_sentence(**cells)


def read_sentence(sentence: str, text: Any = None, offsets: Any = None, language: Any = None) -> Written:
    """The sentence of a row that comes from a file. The text is not used once `sentence` has other words."""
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
    first_cells = task.filter([*text_columns, "written"]).iloc[first_rows].to_dict("records")
    sentences = list(map(_sentence_of, first_cells))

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
        _check_words(task, [sentences[number][index] for number, index in zip(numbers, rows.indices, strict=True)])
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
