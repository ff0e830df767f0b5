"""A probing task as numbers: each row's class, and the rows that a probe is fitted to, chosen on and scored on.

A user's task is a DataFrame. `number_task` checks it and turns it into a `NumberedTask`, which every sentence probe
and control then works on. A `Round` is one division of the rows into train, dev and test. A plain task has one
round, given by its column `split`. A task with the column `cv_fold` is cross-validated: that column divides the rows
into folds, and each fold is the test set of one round.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from polyprobe.data.probing_tasks import SPLITS
from polyprobe.data.word_rows import is_word_task
from polyprobe.errors import InputError
from polyprobe.formats.tables import cell_text

FOLD = "cv_fold"  # a task with this column is cross-validated
_MIN_FOLDS = 3  # one each for train, dev and test


class Round(NamedTuple):
    """The row numbers of each split, for one fit of a probe."""

    train: np.ndarray
    dev: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class NumberedTask:
    """A task that has been checked, with its labels as class numbers."""

    classes: np.ndarray  # [class]: the labels' names, sorted
    labels: np.ndarray  # [row]: each row's class number
    rounds: list[Round]
    sentences: np.ndarray | None  # [row]: strings, if the sentences were asked for

    @property
    def test_rows(self) -> np.ndarray:
        """The test rows of all rounds, one round after another. Predictions are given in this order."""
        return np.concatenate([rows.test for rows in self.rounds])

    def sentence_words(self) -> list[list[str]]:
        """Each row's sentence as a list of words."""
        assert self.sentences is not None
        return [text.split() for text in self.sentences]

    def score(self, predicted: np.ndarray) -> dict[str, float]:
        """The accuracy of `predicted`, which has a class number for each of `test_rows`, with its counts.

        `majority` is the accuracy of always answering with the commonest class of the round's training rows.
        """
        gold = self.labels[self.test_rows]
        correct = int((predicted == gold).sum())
        majority_answers = []
        for rows in self.rounds:
            commonest_class = np.bincount(self.labels[rows.train]).argmax()
            majority_answers.append(np.full(len(rows.test), commonest_class))
        return {
            "accuracy": correct / len(gold),
            "correct": correct,
            "examples": len(gold),
            "majority": float(np.mean(np.concatenate(majority_answers) == gold)),
        }


def number_task(task: pd.DataFrame, *, with_sentences: bool) -> NumberedTask:
    """Check that a probe can be fitted to `task`, and number its labels. The labels 1 and 1.0 are one class.

    The task needs the columns split and label, and also sentence if `with_sentences` is set.
    """
    _check_columns(task, with_sentences)
    _check_splits(task)
    if with_sentences:
        refuse_word_task(task)
    classes, labels = np.unique([cell_text(label) for label in task.label], return_inverse=True)
    rounds = make_rounds(task)
    if any(len(set(labels[rows.train])) < 2 for rows in rounds):
        raise InputError("The training split has one label only. Shuffle a task before you shorten it.")
    sentences = task.sentence.to_numpy(object) if with_sentences else None
    return NumberedTask(classes.astype(object), labels, rounds, sentences)


def refuse_word_task(task: pd.DataFrame) -> None:
    """A sentence's vector would be scored against the label of one of its words."""
    if is_word_task(task):
        raise InputError(
            "This is a word task: its column `index` names a word in each sentence. Give it to probes.words or "
            "probes.word_probe. To probe the sentences' vectors all the same, drop that column."
        )


def _check_columns(task: pd.DataFrame, with_sentences: bool) -> None:
    columns = ["split", "label", "sentence"] if with_sentences else ["split", "label"]
    has_columns = isinstance(task, pd.DataFrame) and set(columns) <= set(task.columns)
    if not has_columns or task[columns].isna().any(axis=None):
        raise InputError(
            f"A task is a DataFrame with a {', a '.join(columns)} in every row, as data.read_probing_task(path) gives."
        )
    if with_sentences and not all(isinstance(text, str) and text.strip() for text in task.sentence):
        raise InputError(
            "Each sentence of a task is one string, with spaces between its words. Mend those that are not."
        )


def _check_splits(task: pd.DataFrame) -> None:
    if set(task.split) != set(SPLITS):
        raise InputError(
            f"The task has the splits {sorted(set(map(str, task.split)))}, but needs train, dev and test. "
            "data.complete_splits(task) cuts missing ones from the others."
        )
    if FOLD in task and (task[FOLD].isna().any() or task[FOLD].nunique() < _MIN_FOLDS):
        raise InputError(f"Cross-validation needs a {FOLD} in every row, and three folds or more.")


def make_rounds(task: pd.DataFrame) -> list[Round]:
    """One round by the task's splits or, if it has folds, a round for each fold.

    In a fold's round, that fold is the test set, the next fold is the dev set, and the rest is for training.
    """
    if FOLD not in task:
        train, dev, test = (np.flatnonzero(task.split == split) for split in SPLITS)
        return [Round(train, dev, test)]
    fold_names, fold_of_row = np.unique(task[FOLD], return_inverse=True)
    fold_count = len(fold_names)
    rounds = []
    for fold in range(fold_count):
        is_test = fold_of_row == fold
        is_dev = fold_of_row == (fold + 1) % fold_count
        is_train = ~is_test & ~is_dev
        rounds.append(Round(np.flatnonzero(is_train), np.flatnonzero(is_dev), np.flatnonzero(is_test)))
    return rounds
