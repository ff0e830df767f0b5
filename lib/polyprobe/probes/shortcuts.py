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

from polyprobe.probes.task import Task, sentence_task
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


def shortcuts(table: pd.DataFrame) -> pd.DataFrame:
    """A row per `control`, with accuracy, correct, examples, majority, dev_accuracy and nearly_solves."""
    task = sentence_task(table)
    fits = [[_fit_round(read_words, *splits) for splits in task.rounds()] for read_words in _SHORTCUTS.values()]
    scores = count_right(task, np.array([np.concatenate([predicted for predicted, _ in rounds]) for rounds in fits]))
    scores.insert(0, "control", list(_SHORTCUTS))
    scores["dev_accuracy"] = [np.mean([dev_accuracy for _, dev_accuracy in rounds]) for rounds in fits]
    gain = scores.accuracy - scores.majority
    return scores.assign(nearly_solves=(gain > 0) & (gain >= NEARLY_SOLVED * (1 - scores.majority)))


def count_right(task: Task, predictions: np.ndarray) -> pd.DataFrame:
    """A row of counts for each of the `predictions`, which are class numbers [attempt, test example of each round].

    `majority` is the accuracy of always answering with the commonest class of the round's training examples.
    """
    gold = []
    majority_correct = 0
    for train, _, test in task.rounds():
        gold.append(test.class_numbers(task.classes))
        majority_correct += (gold[-1] == np.bincount(train.class_numbers(task.classes)).argmax()).sum()
    correct = (predictions == np.concatenate(gold)).sum(axis=1)
    examples = predictions.shape[1]
    return pd.DataFrame(
        {
            "accuracy": correct / examples,
            "correct": correct,
            "examples": examples,
            "majority": majority_correct / examples,
        }
    )


def _fit_round(read_words: WordReader, train: Task, dev: Task, test: Task) -> tuple[np.ndarray, float]:
    """Fit logistic regression to word counts, with its penalty chosen on dev.

    Returns the classes that it predicts for the test rows, and its accuracy on dev.
    """
    # scikit-learn takes a second to import, so only those who need it wait for it.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    counter = CountVectorizer(analyzer=read_words, max_features=_MAX_WEIGHTS // len(train.classes))
    train_counts = counter.fit_transform(train.rows.sentence)
    dev_counts = counter.transform(dev.rows.sentence)
    test_counts = counter.transform(test.rows.sentence)

    train_labels = train.class_numbers(train.classes)
    dev_labels = dev.class_numbers(train.classes)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")  # WordContent has few rows in each class
        models: list[Any] = [LogisticRegression(C=c).fit(train_counts, train_labels) for c in _INVERSE_PENALTIES]
    dev_accuracies = [float(np.mean(model.predict(dev_counts) == dev_labels)) for model in models]
    best_model = models[int(np.argmax(dev_accuracies))]
    return best_model.predict(test_counts), max(dev_accuracies)
