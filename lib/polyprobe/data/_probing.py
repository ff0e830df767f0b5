"""Sentence classification tasks in SentEval's and X-Probe's formats."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from polyprobe._errors import InputError, fault
from polyprobe._files import PathLike, read_lines

SPLITS = ("train", "dev", "test")
_NAMES = dict(zip(("tr", "va", "te"), SPLITS, strict=True)) | {"val": "dev", "valid": "dev"} | {s: s for s in SPLITS}
_FORMATS = (
    "SentEval's lines are tr, va or te, the label and the sentence; X-Probe's are the sentence and the label, "
    "in files named tr.txt, va.txt and te.txt. Tabs separate the fields."
)


def read_probing_task(path: PathLike) -> pd.DataFrame:
    """A SentEval file, or an X-Probe folder or one file of it, as columns split, label and sentence."""
    path = Path(path)
    files = [file for file in sorted(path.iterdir()) if _split_of(file)] if path.is_dir() else [path]
    if len({_split_of(file) for file in files}) < len(files):
        raise fault(path, None, "two files here hold the same split", "Keep one for each of tr, va and te.")
    rows = [row for file in files for row in _rows(file)]
    if not rows:
        raise fault(path, None, "no examples", _FORMATS)
    return pd.DataFrame(rows, columns=["split", "label", "sentence"])


def _split_of(file: Path) -> str | None:
    return _NAMES.get(file.name.split(".")[0].lower())


def _rows(file: Path) -> Iterator[tuple[str, str, str]]:
    named = _split_of(file)
    for number, line in read_lines(file):
        if not line.strip():
            continue
        fields = [field.strip() for field in line.rstrip().split("\t")]
        if len(fields) >= 3 and fields[0].lower() in _NAMES and fields[1]:
            yield _NAMES[fields[0].lower()], fields[1], " ".join(fields[-1].split())
        elif len(fields) == 2 and named and all(fields) and " " not in fields[1]:
            yield named, fields[1], " ".join(fields[0].split())
        else:
            raise fault(file, number, "this line is in neither format", _FORMATS)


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
