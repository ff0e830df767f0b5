"""Probing tasks as tables, in the sizes that a profile asks for.

`build_task` makes a task from a corpus of trees, and `shorten` cuts down a task that was read from files. For either
kind, `shortfall` says whether it is too small to give a meaningful score.
"""

from collections import Counter
from random import Random
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.data.probing_tasks import SPLITS
from polyprobe.probes.settings import TaskSizes
from polyprobe.probes.task import FOLD, make_rounds
from polyprobe.probes.tasks import edits, labels
from polyprobe.probes.tasks._splitting import BalancedSet, divide_into_folds, divide_into_splits, split_of_fold
from polyprobe.probes.tasks.corpus import Candidates, Corpus, Example, one_per_source

_LABELLING_RULES = {
    "Length": labels.length,
    "WordContent": labels.word_content,
    "Depth": labels.depth,
    "TopConstituents": labels.top_constituents,
    "Tense": labels.tense,
    "SubjectNumber": labels.subject_number,
    "ObjectNumber": labels.object_number,
}
_COLUMNS = ["split", "label", "sentence", "target", "source"]
_MIN_TRAIN_PER_CLASS = 8  # sentences; if there would be fewer, only a sample of the classes is used
_MIN_DEV = 25  # sentences
_SMALL_TEST = 500  # sentences; with fewer, the 95% interval of an accuracy of 50% is wider than ±4.4 points


def build_task(name: str, corpus: Corpus, sizes: TaskSizes, seed: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Build one of SentEval's ten tasks. Returns the task, and the `Candidates.scaling` of its rule.

    The task has the columns split, label, sentence, target and source. The last two are those of `corpus.Example`.
    If `sizes.folds` is set, the task may also have the column cv_fold, and is then cross-validated. It does with
    `sizes.always_fold`, or if the test split would have fewer than 500 sentences (or than a lower `sizes.test`).
    """
    rng = Random(seed)
    candidates = _apply_rule(name, corpus, sizes, rng)
    classes = _choose_classes({example.label for example in candidates.examples}, sizes, rng)
    examples = [example for example in _without_repeats(candidates.examples) if example.label in classes]
    rng.shuffle(examples)
    examples = one_per_source(examples)

    splits = divide_into_splits(examples, classes, candidates.fold_of_target, rng)
    test_size = len(splits["test"]) * len(classes)
    wanted_test_size = min(_SMALL_TEST, sizes.test) if sizes.test else _SMALL_TEST
    if sizes.folds and (sizes.always_fold or test_size < wanted_test_size):
        folds = divide_into_folds(examples, classes, candidates.fold_of_target, sizes.folds, rng)
        return _table_of_folds(folds, sizes), candidates.scaling
    return _table_of_splits(splits, sizes), candidates.scaling


def _apply_rule(name: str, corpus: Corpus, sizes: TaskSizes, rng: Random) -> Candidates:
    if name == "BigramShift":
        return edits.bigram_shift(corpus, rng)
    if name == "SemanticOddManOut":
        return edits.odd_man_out(corpus, rng, sizes.folds or edits.VOCABULARY_FOLDS)
    if name == "CoordinationInversion":
        return edits.coordination_inversion(corpus, rng)
    return _LABELLING_RULES[name](corpus)


def _choose_classes(all_labels: set[str], sizes: TaskSizes, rng: Random) -> set[str]:
    """All the labels, or a sample of them if train is too short to teach them all, such as WordContent's 1,000."""
    class_count = len(all_labels)
    if sizes.train:
        teachable = max(2, sizes.train // _MIN_TRAIN_PER_CLASS)
        class_count = min(class_count, teachable)
    return set(rng.sample(sorted(all_labels), class_count))


def _without_repeats(examples: list[Example]) -> list[Example]:
    """Drop every copy of a sentence that occurs more than once, as it does when two edits give the same words."""
    copies = Counter(tuple(example.words) for example in examples)
    return [example for example in examples if copies[tuple(example.words)] == 1]


def _table_of_splits(splits: dict[str, list[BalancedSet]], sizes: TaskSizes) -> pd.DataFrame:
    rows = []
    for split in SPLITS:
        for example in _take_examples(splits[split], limit=getattr(sizes, split)):
            rows.append(_row(split, example))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _table_of_folds(folds: list[list[BalancedSet]], sizes: TaskSizes) -> pd.DataFrame:
    """A task with the column cv_fold. Its column `split` gives each row's part in the first round of the folds."""
    training_folds = len(folds) - 2  # in each round, one fold is for test and one for dev
    limit_per_fold = sizes.train // training_folds if sizes.train else None
    rows = []
    for fold, sets in enumerate(folds):
        for example in _take_examples(sets, limit_per_fold):
            rows.append((*_row(split_of_fold(fold), example), fold))
    return pd.DataFrame(rows, columns=[*_COLUMNS, FOLD])


def _take_examples(sets: list[BalancedSet], limit: int | None) -> list[Example]:
    """The examples of as many whole sets as fit within `limit`, and of one set at least."""
    if limit and sets:
        set_size = len(sets[0])
        sets = sets[: max(1, limit // set_size)]
    return [example for balanced_set in sets for example in balanced_set]


def _row(split: str, example: Example) -> tuple[str, str, str, str | None, str]:
    return split, example.label, " ".join(example.words), example.target, example.source


def shorten(task: pd.DataFrame, sizes: TaskSizes, seed: int) -> pd.DataFrame:
    """Cut each split of a ready-made task down to its limit in `sizes`, at random and keeping its mix of labels.

    If train would be too short to teach every class, only a sample of the classes is kept.
    """
    classes = _choose_classes(set(task.label), sizes, Random(seed))
    task = task[task.label.isin(classes)]
    task = task.iloc[np.random.default_rng(seed).permutation(len(task))]
    # Spread the rows of each label evenly between 0 and 1, and sort by that. Then any first part has the right mix.
    groups = task.groupby(["split", "label"]).label
    position = (groups.cumcount() + 0.5) / groups.transform("size")
    task = task.iloc[np.argsort(position.to_numpy(), kind="stable")]
    parts = [task[task.split == split].iloc[: getattr(sizes, split)] for split in SPLITS]
    return pd.concat(parts, ignore_index=True)


def shortfall(task: pd.DataFrame, sizes: TaskSizes) -> str | None:
    """The reason why the task is too small to run, or None if it is large enough."""
    class_count = task.label.nunique()
    if class_count < 2:
        return "the data gives fewer than two classes"
    if FOLD in task and sizes.folds and task[FOLD].nunique() < sizes.folds:
        return f"{len(task)} sentences, with too few target words or sentences a class for {sizes.folds} folds"
    rounds = make_rounds(task)
    if any(task.label.iloc[rows.train].nunique() < 2 for rows in rounds):
        return "the data gives fewer than two classes"

    train_size = min(len(rows.train) for rows in rounds)
    dev_size = min(len(rows.dev) for rows in rounds)
    test_size = sum(len(rows.test) for rows in rounds)
    needed_dev = min(sizes.min_test, _MIN_DEV)
    if train_size < sizes.min_train or dev_size < needed_dev or test_size < _needed_test_size(sizes, class_count):
        needed = f"{sizes.min_train}/{needed_dev}/{sizes.min_test}"
        return f"{train_size}/{dev_size}/{test_size} train/dev/test sentences, where at least {needed} are needed"
    return None


def _needed_test_size(sizes: TaskSizes, class_count: int) -> int:
    """The fewest test sentences with which a task is run: `sizes.min_test`, or fewer if the cap `sizes.test` is lower.

    Equal classes may leave a split up to `class_count` − 1 sentences short of its cap. That still counts as meeting the
    cap, as long as it is at least half of it.
    """
    if not sizes.test:
        return sizes.min_test
    meets_the_cap = max(sizes.test - class_count + 1, sizes.test // 2)
    return min(sizes.min_test, meets_the_cap)
