"""What a probing task gives away without any model.

Logistic regression is fitted to each sentence's word counts, and to its first word alone. If either nearly solves the
task, then a high score on it says little about a model.
"""

import warnings
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.probes.rounds import NumberedTask, Round, number_task
from polyprobe.text.words import split_at_word_ends

WORD_COUNTS = "word counts"
FIRST_WORD = "first word"
# Each of these two controls is a shortcut. It nearly solves a task if it gets this share of the way from the accuracy
# of always answering with the commonest class to a perfect score.
# With two classes of equal size, that is an accuracy of 87.5%.
NEARLY_SOLVED = 0.75
_INVERSE_PENALTIES = (0.1, 1.0, 10.0)  # the values of scikit-learn's C that are tried
_MAX_WEIGHTS = 5_000_000  # words times classes; the rarest words are left out to stay below it

WordReader = Callable[[str], list[str]]  # gives the words of a sentence that a shortcut may see


def _all_words(sentence: str) -> list[str]:
    """What stands between spaces. Where that is unspaced text, its letters and their pairs stand in for words."""
    words = []
    for token in sentence.lower().split():
        words += [token, *_letters_and_pairs(token)]
    return words


def _letters_and_pairs(token: str) -> list[str]:
    """Each letter of an unspaced script, followed by that letter with the next. None for a token of one word."""
    letters = split_at_word_ends(token)
    if len(letters) == 1:
        return []
    terms = []
    for letter, next_letter in pairwise(letters):
        terms += [letter, letter + next_letter]
    return [*terms, letters[-1]]


def _first_word(sentence: str) -> list[str]:
    token = sentence.lower().split()[0]
    return [token, *_letters_and_pairs(token)[:2]]


_SHORTCUTS: dict[str, WordReader] = {WORD_COUNTS: _all_words, FIRST_WORD: _first_word}


def shortcuts(task: pd.DataFrame) -> pd.DataFrame:
    """A row per `control`, with accuracy, correct, examples, majority, dev_accuracy and nearly_solves."""
    numbered = number_task(task, with_sentences=True)
    table = []
    for control, read_words in _SHORTCUTS.items():
        fits = [_fit_round(numbered, rows, read_words) for rows in numbered.rounds]
        predictions, dev_accuracies = zip(*fits, strict=True)
        scores = numbered.score(np.concatenate(predictions))
        gain = scores["accuracy"] - scores["majority"]
        possible_gain = 1 - scores["majority"]
        nearly_solves = gain > 0 and gain >= NEARLY_SOLVED * possible_gain
        table.append(
            {"control": control, **scores, "dev_accuracy": np.mean(dev_accuracies), "nearly_solves": nearly_solves}
        )
    return pd.DataFrame(table)


def _fit_round(task: NumberedTask, rows: Round, read_words: WordReader) -> tuple[np.ndarray, float]:
    """Fit logistic regression to word counts, with its penalty chosen on dev.

    Returns the classes that it predicts for the test rows, and its accuracy on dev.
    """
    # scikit-learn takes a second to import, so only those who need it wait for it.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    assert task.sentences is not None
    counter = CountVectorizer(analyzer=read_words, max_features=_MAX_WEIGHTS // len(task.classes))
    train_counts = counter.fit_transform(task.sentences[rows.train])
    dev_counts = counter.transform(task.sentences[rows.dev])
    test_counts = counter.transform(task.sentences[rows.test])

    train_labels = task.labels[rows.train]
    dev_labels = task.labels[rows.dev]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")  # WordContent has few rows in each class
        models: list[Any] = [LogisticRegression(C=c).fit(train_counts, train_labels) for c in _INVERSE_PENALTIES]
    dev_accuracies = [float(np.mean(model.predict(dev_counts) == dev_labels)) for model in models]
    best_model = models[int(np.argmax(dev_accuracies))]
    return best_model.predict(test_counts), max(dev_accuracies)
