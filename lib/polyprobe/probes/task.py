"""A probing task, checked: its examples with their labels, splits and sentences.

An example is a sentence, one word of a sentence, or a sentence with its tree. A *round* is one division of the examples
into train, dev and test. A plain task has one round, given by its column `split`. A task with the column `cv_fold` is
cross-validated: each fold is the test set of one round.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from polyprobe.data.probing_tasks import SPLITS
from polyprobe.data.sentence import Sentence, checked_trees
from polyprobe.data.word_rows import is_word_task, locate_words, spaced_words
from polyprobe.errors import InputError
from polyprobe.formats.tables import cell_text

SENTENCE = "sentence"
WORD = "word"
TREE = "tree"
FOLD = "cv_fold"
_MIN_FOLDS = 3  # one each for train, dev and test


class Round(NamedTuple):
    """The row numbers of each split, for one fit of a probe."""

    train: np.ndarray
    dev: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Task:
    """A task, or some of its examples.

    Attributes:
        kind: What an example is: SENTENCE, WORD or TREE.
        rows: A row for each example. `example` is its number in the whole task, `label` is text, and `place` is its
            sentence's place in `sentences`. The user's other columns are kept.
        sentences: Each is a list of words or, for trees, a `Sentence`. Vectors that were made elsewhere need none.
        classes: The labels of the whole task, sorted.
    """

    kind: str
    rows: pd.DataFrame
    sentences: Sequence[Any] = ()
    classes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, row_numbers: np.ndarray) -> "Task":
        return replace(self, rows=self.rows.iloc[row_numbers])

    def split(self, name: str) -> "Task":
        return self.take(_rows_of_split(self.rows, name))

    def rounds(self) -> list[list["Task"]]:
        """The train, dev and test examples of each round."""
        rounds = [[self.take(numbers) for numbers in splits] for splits in make_rounds(self.rows)]
        if self.kind != TREE:
            for train, _, _ in rounds:
                train.label_counts()
        return rounds

    def label_counts(self) -> dict[str, int]:
        """How many of these training examples each label has, in the order of the labels' names."""
        counts = self.rows.label.value_counts().sort_index()
        if len(counts) < 2:
            raise InputError(
                f"The training split has one class only, {counts.index[0]!r}. Choose a label that varies, or shuffle "
                "the task before you shorten it."
            )
        return {str(label): int(count) for label, count in counts.items()}

    def class_numbers(self, classes: Sequence[str]) -> np.ndarray:
        """[example]: each label's place among `classes`, or −1."""
        return pd.Index(classes).get_indexer(pd.Index(self.rows.label))

    def each_sentence(self) -> list[Any]:
        """The sentence of each example."""
        return [self.sentences[place] for place in self.rows.place]

    def forms(self) -> list[str]:
        """The word of each example of a word task."""
        return [words[index] for words, index in zip(self.each_sentence(), self.rows["index"], strict=True)]

    def languages(self) -> set[str]:
        return set(map(str, self.rows.language.dropna().unique())) if "language" in self.rows else set()


def vector_task(table: pd.DataFrame) -> Task:
    """A sentence task whose vectors were made elsewhere. The labels 1 and 1.0 are one class."""
    _check_filled(table, ["split", "label"])
    labels = [cell_text(label) for label in table.label]
    rows = table.assign(example=np.arange(len(table)), label=labels)
    return Task(SENTENCE, rows, classes=sorted(set(labels)))


def sentence_task(table: pd.DataFrame) -> Task:
    _check_filled(table, ["split", "label", "sentence"])
    if not all(isinstance(text, str) and text.strip() for text in table.sentence):
        raise InputError("Each sentence of a task is one string, with spaces between its words. Mend the others.")
    if is_word_task(table):  # A sentence's vector would be scored against the label of one of its words.
        raise InputError(
            "This is a word task: its column `index` names a word in each sentence. Give it to probes.words or "
            "probes.word_probe. To probe the sentences' vectors all the same, drop that column."
        )
    task = vector_task(table)
    places, texts = pd.factorize(table.sentence)
    return replace(task, rows=task.rows.assign(place=places), sentences=[text.split() for text in texts])


def word_task(table: pd.DataFrame) -> Task:
    _check_filled(table, ["split", "label", "sentence"])
    task = vector_task(table)
    words = locate_words(table)
    rows = task.rows.assign(place=words.sentence_numbers, index=words.indices)
    return Task(WORD, rows, words.sentences, task.classes)


def tree_task(**splits: Sequence[Sentence]) -> Task:
    """A task from the sentences of some of `train`, `dev` and `test`."""
    sentences: list[Sentence] = []
    rows = []
    for split, trees in splits.items():
        for tree in checked_trees(trees, split):
            number = len(sentences)
            rows.append((split, number, number, spaced_words(tree.words), tree.id))
            sentences.append(tree)
    return Task(TREE, pd.DataFrame(rows, columns=["split", "example", "place", "sentence", "sentence_id"]), sentences)


def _check_filled(table: pd.DataFrame, columns: list[str]) -> None:
    has_columns = isinstance(table, pd.DataFrame) and set(columns) <= set(table.columns)
    if not has_columns or table[columns].isna().any(axis=None):
        raise InputError(
            f"A task is a DataFrame with a {', a '.join(columns)} in every row, as data.read_probing_task and "
            "data.word_task give."
        )


def _rows_of_split(rows: pd.DataFrame, name: str) -> np.ndarray:
    numbers = np.flatnonzero(rows.split == name)
    if len(numbers) == 0:
        raise InputError(
            f"The task has no {name} rows, only {sorted(set(map(str, rows.split)))}. Give it some, or let "
            "data.complete_splits(task) cut the missing splits from the others."
        )
    return numbers


def make_rounds(rows: pd.DataFrame) -> list[Round]:
    """One round by the rows' splits or, if they have folds, a round for each fold.

    In a fold's round, that fold is the test set, the next fold is the dev set, and the rest is for training.
    """
    if FOLD not in rows:
        by_split = Round(*(_rows_of_split(rows, split) for split in SPLITS))
        unknown = rows.split[~rows.split.isin(SPLITS)]
        if len(unknown):
            raise InputError(f"The task has the split {unknown.iloc[0]!r}. Name it train, dev or test, or drop it.")
        return [by_split]
    if rows[FOLD].isna().any() or rows[FOLD].nunique() < _MIN_FOLDS:
        raise InputError(f"Cross-validation needs a {FOLD} in every row, and three folds or more.")
    fold_names, fold_of_row = np.unique(rows[FOLD], return_inverse=True)
    fold_count = len(fold_names)
    rounds = []
    for fold in range(fold_count):
        is_test = fold_of_row == fold
        is_dev = fold_of_row == (fold + 1) % fold_count
        is_train = ~is_test & ~is_dev
        rounds.append(Round(np.flatnonzero(is_train), np.flatnonzero(is_dev), np.flatnonzero(is_test)))
    return rounds
