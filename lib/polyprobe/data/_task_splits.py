"""Give a probing task all three splits, with no sentence in more than one of them."""

import numpy as np
import pandas as pd

from polyprobe.checks import check_table, check_whole
from polyprobe.data.probing_tasks import SPLITS
from polyprobe.data.word_rows import is_word_task
from polyprobe.errors import InputError
from polyprobe.formats.tables import cell_text

_ROWS_PER_HELD_OUT_ROW = 5  # a missing split takes a fifth of the training rows


def complete_splits(task: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Keep each sentence of a task once, and cut any missing split from the others at random.

    - A sentence in several splits stays in the most held-out one: test before dev, and dev before train.
    - With no train split, dev becomes train, so a published test split is not trained on. Only a task that has
      nothing but a test split is cut from that.
    - A missing test split takes a fifth of each label's training rows. A missing dev split takes a fifth of the rest.
    - A word task is cut by whole sentences, whatever their labels, so that the words of a sentence stay together.

    Args:
        task: A table with the column label, and usually split and sentence, as from `read_probing_task`. With no
            split column, all rows start in train.
        seed: Seeds the choice of rows.

    Returns:
        The task with its split column complete. Rows keep their order and their index, so vectors that were made for
        them still match, unless repeated sentences were dropped.

    Raises:
        InputError: If there are no rows or no labels, or a split is not "train", "dev" or "test".

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import data
        >>> task = pd.DataFrame({"label": ["even", "odd"] * 25, "sentence": [f"Take {n} ." for n in range(50)]})
        >>> data.complete_splits(task).split.value_counts().to_dict()
        {'train': 32, 'test': 10, 'dev': 8}
    """
    check_table(task, "task", ["label"])
    check_whole(seed=seed)
    if "split" not in task:
        task = task.assign(split="train")
    unknown_splits = set(task.split) - set(SPLITS)
    if unknown_splits:
        raise InputError(f"Unknown split {min(map(repr, unknown_splits))}. Use {', '.join(SPLITS)}.")
    if is_word_task(task):
        return _complete_by_sentence(task, seed)

    rows = _shuffle_without_repeats(task, seed)
    splits = rows.split.copy()
    if "train" not in set(splits):
        stand_in = "dev" if "dev" in set(splits) else "test"
        splits[splits == stand_in] = "train"
    for split in ("test", "dev"):
        if split not in set(splits):
            training_labels = rows.label[splits == "train"]
            splits.loc[_first_fifth_of_each_label(training_labels)] = split

    splits = splits.sort_index()  # back into the task's order
    return task.iloc[splits.index].assign(split=splits.to_numpy())


def _complete_by_sentence(task: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Complete the splits of a word task's sentences, and give each word the split of its sentence."""
    sentences = task[["split", "sentence"]].drop_duplicates().assign(label="any")
    old_splits = sentences.reset_index(drop=True)
    new_splits = complete_splits(old_splits, seed)
    new_split_of = {(old_splits.split[row], sentence): split for row, split, sentence, _ in new_splits.itertuples()}
    splits = [new_split_of.get(key) for key in zip(task.split, task.sentence, strict=True)]
    return task.assign(split=splits).dropna(subset="split")


def _shuffle_without_repeats(task: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The rows of test, dev and train in turn, each in random order, with only the first copy of every sentence.

    The index of the result is each row's position in `task`.
    """
    rows = task.reset_index(drop=True).astype({"split": str})
    rows = rows.iloc[np.random.default_rng(seed).permutation(len(rows))]
    rows = rows.sort_values("split", key=lambda splits: splits.map(SPLITS.index), ascending=False, kind="stable")
    if "sentence" not in rows:
        return rows
    is_repeat = rows.sentence.map(str).duplicated()
    return rows[~is_repeat]


def _first_fifth_of_each_label(labels: pd.Series) -> pd.Index:
    """The index of those rows. The rows are already shuffled, so the first ones are a random sample."""
    label_names = labels.map(cell_text)
    rows_by_label = label_names.groupby(label_names)
    place_within_label = rows_by_label.cumcount()
    quota = (rows_by_label.transform("size") / _ROWS_PER_HELD_OUT_ROW).round()
    return labels.index[place_within_label < quota]
