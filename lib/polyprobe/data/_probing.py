"""Sentence classification tasks in SentEval's and X-Probe's formats."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from polyprobe._errors import InputError, fault, suggest
from polyprobe._files import PathLike
from polyprobe._lines import in_code_page
from polyprobe._tables import Layout, field, read_records, spelled, text_field
from polyprobe._tables.layout import filled

SPLITS = ("train", "dev", "test")
_NAMES = {
    **dict.fromkeys(("tr", "train", "training"), "train"),
    **dict.fromkeys(("va", "dev", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("te", "test"), "test"),
}
_COLUMNS = {
    "split": ("split", "partition", "fold", "set", "subset"),
    "label": ("label", "class", "gold_label", "target", "category", "y"),
    "sentence": ("sentence", "text", "sent"),
}
_FORMATS = (
    "SentEval's lines are tr, va or te, the label and the sentence; X-Probe's are the sentence and the label, "
    "in files named tr.txt, va.txt and te.txt. In any other layout, a header must name split, label and sentence."
)
_FEW_CLASSES = 20  # with more, the labels are words, whose case may matter


def read_probing_task(path: PathLike, *, encoding: str | None = None) -> pd.DataFrame:
    """A SentEval file, an X-Probe folder or one file of it, or a table with a header: split, label and sentence.

    `encoding` names a legacy code page. `attrs["dropped"]` of the result counts the rows left out, by reason.
    """
    path, dropped = Path(path), Counter[str]()
    files = [file for file in sorted(path.iterdir()) if _split_of(file)] if path.is_dir() else [path]
    if len({_split_of(file) for file in files}) < len(files):
        raise fault(path, None, "two files here hold the same split", "Keep one for each of tr, va and te.")
    rows = [row for file in files for row in _rows(file, encoding, dropped)]
    if not rows:
        raise fault(path, None, "no examples", _FORMATS)
    task = pd.DataFrame(rows, columns=["split", "label", "sentence"])
    labels = pd.Series(task.label.unique())
    if len(labels) <= _FEW_CLASSES and len(twins := labels[labels.str.casefold().duplicated(keep=False)]):
        raise fault(path, None, f"the labels {sorted(twins)} differ only in case", "Spell each class one way.")
    task.attrs["dropped"] = dict(dropped)
    return task


def _split_of(file: Path) -> str | None:
    return _NAMES.get(file.name.split(".")[0].lower())


def _rows(file: Path, encoding: str | None, dropped: Counter[str]) -> Iterator[tuple[str, str, str]]:
    named = _split_of(file)

    def headless(cells: list[str], delimiter: str) -> list[str] | None:
        """Only tabs may set further fields before the sentence: a comma could be the sentence's own."""
        if len(cells := filled(cells)) >= 3 and cells[0].strip().lower() in _NAMES:
            return ["split", "label", *["other"] * (len(cells) - 3) * (delimiter == "\t"), "sentence"]
        return ["sentence", "label"] if len(cells) == 2 and named and " " not in cells[1].strip() else None

    layout = Layout(_COLUMNS, headless, _FORMATS)
    for line, record in read_records(in_code_page(file, encoding), layout, dropped):
        split = spelled(record.get("split", named) if named else field(record, "split", layout, file, line)).lower()
        label = spelled(field(record, "label", layout, file, line))
        sentence = " ".join(text_field(record, "sentence", layout, file, line).split())
        if split not in _NAMES:
            raise fault(file, line, f"unknown split {split!r:.60}", suggest(split, SPLITS))
        if not (label and sentence):
            raise fault(file, line, "the label or the sentence is empty", "Fill it in, or remove the row.")
        yield _NAMES[split], label, sentence


def complete_splits(task: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Keep each sentence once, and cut any missing split from the others, evenly over the labels.

    A sentence in several splits stays in the most held-out one. A missing split takes a fifth of train, and with
    no train the dev split takes its place, so a published test split is never trained on.
    """
    if unknown := set(task.split) - set(SPLITS):
        raise InputError(f"Unknown split {min(map(repr, unknown))}. Use {', '.join(SPLITS)}.")
    task = task.iloc[np.random.default_rng(seed).permutation(len(task))]
    task = task.sort_values("split", key=lambda split: split.map(SPLITS.index), ascending=False, kind="stable")
    task = task.drop_duplicates("sentence").reset_index(drop=True)
    if "train" not in set(task.split):
        task.loc[task.split == ("dev" if "dev" in set(task.split) else "test"), "split"] = "train"
    for missing in ("test", "dev"):
        if missing not in set(task.split):
            labels = task[task.split == "train"].groupby("label").label
            chosen = labels.cumcount() < (labels.transform("size") / 5).round()
            task.loc[chosen.index[chosen], "split"] = missing
    return task
