"""Read a probing task: sentences that each have a class, and that are split into train, dev and test.

Three layouts are known:

    SentEval   one file with no header             tr <tab> label <tab> (any further fields) <tab> sentence
    X-Probe    tr.txt, va.txt and te.txt           sentence <tab> label
    a table    a header that names the columns     split, label and sentence, in any order

`complete_splits` gives a task all three splits, with no sentence in more than one of them.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from polyprobe.checks import check_table, check_whole
from polyprobe.data.word_rows import is_word_task
from polyprobe.errors import InputError, file_error, suggest
from polyprobe.formats.files import PathLike, as_path
from polyprobe.formats.lines import in_code_page
from polyprobe.formats.tables import Layout, cell_text, read_records, required_field, text_field
from polyprobe.formats.tables.layout import Record, trim_row

SPLITS = ("train", "dev", "test")

_SPLIT_BY_SPELLING = {
    **dict.fromkeys(("tr", "train", "training"), "train"),
    **dict.fromkeys(("va", "dev", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("te", "test"), "test"),
}
# The names that each column goes by, the most trusted first.
_COLUMN_NAMES = {
    "split": ("split", "partition", "fold", "set", "subset"),
    "label": ("label", "class", "gold_label", "target", "category", "y"),
    "sentence": ("sentence", "text", "sent"),
}
_KNOWN_LAYOUTS = (
    "SentEval's lines are tr, va or te, the label and the sentence; X-Probe's are the sentence and the label, "
    "in files named tr.txt, va.txt and te.txt. In any other layout, a header must name split, label and sentence."
)
# Starts the name that we give to each of SentEval's further fields. Its tab keeps it apart from any name in a header.
_FURTHER_FIELD = "\tbetween "
_MAX_NAMED_CLASSES = 20  # a task with more classes has words as its labels, and their case may matter
_ROWS_PER_HELD_OUT_ROW = 5  # a missing split takes a fifth of the training rows


def read_probing_task(path: PathLike, *, encoding: str | None = None) -> pd.DataFrame:
    """Read a sentence classification task.

    Args:
        path: A SentEval file, an X-Probe folder or one file of it, or a table whose header names the columns split,
            label and sentence. A file that is named after its split, such as train.csv, needs no split column.
        encoding: The legacy code page, such as "cp1254", if the text is not Unicode.

    Returns:
        The columns split ("train", "dev" or "test"), label and sentence, all as text. The table's `attrs["dropped"]`
        counts the rows that were left out, by reason. If a split is missing, `complete_splits` can make it.

    Raises:
        InputError: If the layout is unknown, if a label or a sentence is empty, or if two classes differ only in case.

    Examples:
        >>> from pathlib import Path
        >>> from polyprobe import data
        >>> _ = Path("tense.txt").write_text("tr\\tPAST\\tIt snowed .\\nte\\tPRES\\tWe wait .\\n")
        >>> data.read_probing_task("tense.txt")
           split label     sentence
        0  train  PAST  It snowed .
        1   test  PRES    We wait .
    """
    path = as_path(path)
    dropped = Counter[str]()
    rows: list[tuple[str, str, str]] = []
    for file in _task_files(path):
        rows += _read_rows(file, encoding, dropped)
    if not rows:
        raise file_error(path, None, "no examples", _KNOWN_LAYOUTS)
    task = pd.DataFrame(rows, columns=["split", "label", "sentence"])
    _check_case_of_labels(task, path)
    task.attrs["dropped"] = dict(dropped)
    return task


def _task_files(path: Path) -> list[Path]:
    """The file itself, or those files in a folder that are named after a split."""
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.iterdir()) if _split_in_name(file)]
    splits = {_split_in_name(file) for file in files}
    if len(splits) < len(files):
        raise file_error(path, None, "two files here hold the same split", "Keep one for each of tr, va and te.")
    return files


def _split_in_name(file: Path) -> str | None:
    """The split that a file is named after, if any: va.txt.gz holds "dev"."""
    name_without_suffixes = file.name.split(".")[0]
    return _SPLIT_BY_SPELLING.get(name_without_suffixes.lower())


def _read_rows(file: Path, encoding: str | None, dropped: Counter[str]) -> Iterator[tuple[str, str, str]]:
    """Yield (split, label, sentence) for each example in one file."""
    split_of_file = _split_in_name(file)
    name_cells = partial(_name_cells, is_named_after_split=split_of_file is not None)
    layout = Layout(_COLUMN_NAMES, name_cells=name_cells, remedy=_KNOWN_LAYOUTS)
    records = list(read_records(in_code_page(file, encoding), layout, dropped))
    _check_last_field_is_sentence(file, records)

    for line, record in records:
        if split_of_file and "split" not in record:
            split = split_of_file
        else:
            split = cell_text(required_field(record, "split", layout, file, line)).lower()
        label = cell_text(required_field(record, "label", layout, file, line))
        words = text_field(record, "sentence", layout, file, line).split()
        if split not in _SPLIT_BY_SPELLING:
            raise file_error(file, line, f"unknown split {split!r:.60}", suggest(split, SPLITS))
        if not label or not words:
            raise file_error(file, line, "the label or the sentence is empty", "Fill it in, or remove the row.")
        yield _SPLIT_BY_SPELLING[split], label, " ".join(words)


def _name_cells(cells: list[str], delimiter: str, is_named_after_split: bool) -> list[str] | None:
    """Name the cells of a row that has no header, as SentEval or X-Probe lays them out. None if it fits neither."""
    cells = trim_row(cells)
    is_senteval_row = len(cells) >= 3 and cells[0].strip().lower() in _SPLIT_BY_SPELLING
    if is_senteval_row:
        # Only tabs may set further fields before the sentence, since a comma could be the sentence's own.
        further_count = len(cells) - 3 if delimiter == "\t" else 0
        further_fields = [f"{_FURTHER_FIELD}{number}" for number in range(further_count)]
        return ["split", "label", *further_fields, "sentence"]

    # A space in the second cell suggests that it is the sentence and not the label.
    is_xprobe_row = is_named_after_split and len(cells) == 2 and " " not in cells[1].strip()
    if is_xprobe_row:
        return ["sentence", "label"]
    return None


def _check_last_field_is_sentence(file: Path, records: list[Record]) -> None:
    """Refuse a SentEval file that seems to have a column of notes after its sentences.

    With no header the last field is read as the sentence, so such notes would take its place. The sign of them is an
    earlier field that looks like a sentence, either in most rows or in a file whose rows differ in width.
    """
    doubtful_rows = [(line, record) for line, record in records if _has_earlier_sentence(record)]
    if not doubtful_rows:
        return
    widths = {len(record) for _, record in records}
    if len(widths) > 1 or len(doubtful_rows) > len(records) / 2:
        line, record = doubtful_rows[0]
        last_field = f"{record['sentence']!r:.60}"
        problem = f"the last field, {last_field}, would be read as the sentence, but an earlier one looks like it too"
        remedy = "Remove any column of notes, or add a header with split, label and sentence."
        raise file_error(file, line, problem, remedy)


def _has_earlier_sentence(record: dict[str, str]) -> bool:
    """Whether one of SentEval's further fields has several words, or is longer than the last field."""
    texts = [value.strip() for name, value in record.items() if name.startswith(_FURTHER_FIELD)]
    return any(" " in text or len(text) > len(record["sentence"].strip()) for text in texts)


def _check_case_of_labels(task: pd.DataFrame, path: Path) -> None:
    """Refuse labels such as PAST and Past, which would be scored as two classes."""
    labels = pd.Series(task.label.unique())
    if len(labels) > _MAX_NAMED_CLASSES:
        return
    twins = labels[labels.str.casefold().duplicated(keep=False)]
    if not twins.empty:
        raise file_error(path, None, f"the labels {sorted(twins)} differ only in case", "Spell each class one way.")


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
