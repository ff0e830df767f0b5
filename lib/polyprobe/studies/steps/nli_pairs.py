"""The NLI pairs that a model is trained and scored on, and the tables that scoring them gives.

A job's `pairs.parquet` has the folds one after another, each in random order. `row` is a pair's place in its file. No
premise of a scored fold is among the training pairs.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.config.catalog import Inferences
from polyprobe.data import labelled, read_nli
from polyprobe.data.nli_pairs import has_text, split_by_premise, without_premises
from polyprobe.errors import InputError, NotAvailable, file_error
from polyprobe.experiments.study import Study
from polyprobe.formats.tables import describe_dropped
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.studies.steps import costs
from polyprobe.text.languages import SOURCE
from polyprobe.text.words import WORD_OR_MARK

TRAIN = "train"
PAIRS_FILE = "pairs.parquet"
BYTES_PER_SCORED_PAIR = 100
_SCORED_SHARE = 0.2  # of a fold that also stands in for a missing training set
_SNLI_TRAINING_PAIRS = 550_000


def read_pairs(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training pairs, and the pairs of all scored folds."""
    pairs = pd.read_parquet(folder / PAIRS_FILE)
    is_train = pairs.fold == TRAIN
    return pairs[is_train], pairs[~is_train].reset_index(drop=True)


def with_punctuation_apart(pairs: pd.DataFrame) -> pd.DataFrame:
    """Put spaces around every punctuation mark. After that, tokenised and untokenised text look alike."""

    def set_apart(text: str) -> str:
        return " ".join(WORD_OR_MARK.findall(text))

    return pairs.assign(
        premise=[set_apart(text) for text in pairs.premise],
        hypothesis=[set_apart(text) for text in pairs.hypothesis],
    )


def _read_shuffled(path: Path, language: str, seed: int, is_one_of_many: bool = False) -> tuple[pd.DataFrame, str]:
    """A file's pairs in random order, and a note on any rows that the reader skipped.

    With `is_one_of_many`, the file must state each pair's language. Otherwise it may hold that language alone.
    """
    pairs = read_nli(path, language)
    if is_one_of_many and "language" not in pairs.columns.str.lower():
        remedy = "Give that set a `file` of its own, or use the catalog official."
        raise file_error(path, None, f"it has no field `language`, and so no pairs in '{language}'", remedy)
    skipped_rows = describe_dropped(pairs.attrs.pop("dropped"))
    pairs = pairs[["premise", "hypothesis", "label"]].rename_axis("row").reset_index()
    order = np.random.default_rng(seed).permutation(len(pairs))
    return pairs.iloc[order], skipped_rows


def _usable_pairs(fold: str, pairs: pd.DataFrame, held_out: list[pd.DataFrame]) -> tuple[pd.DataFrame, dict[str, int]]:
    """The pairs with a label, both sentences, and no premise that is held out; and how many lack each."""
    with_label = pairs.dropna(subset="label")
    with_text = with_label[has_text(with_label)]
    usable = without_premises(with_text, *held_out)
    if usable.empty:
        problem = f"No labelled pair with a premise of its own is left in the NLI fold '{fold}'"
        raise InputError(f"{problem}. Check the files.")
    left_out = {
        "no_gold_label": len(pairs) - len(with_label),
        "empty_text": len(with_label) - len(with_text),
        "premise_held_out": len(with_text) - len(usable),
    }
    return usable, left_out


def _prepare_pairs(
    workspace: Workspace,
    files: list[tuple[str, Path]],
    rival: Path | None,
    language: str,
    sizes: list[int | None],
    seed: int,
) -> None:
    """Write `pairs.parquet`, and `counts.parquet` with what became of each fold's pairs.

    Args:
        workspace: The job's.
        files: Each fold's name and file. Without a fold "train", the first fold is split to give one.
        rival: The training file of other pairs that this one is compared with. To make that fair, training is cut to
            the rival's size, and all text is tokenised alike.
        language: That of the text.
        sizes: The most pairs for training, and for each scored fold. None takes all.
        seed: For the order of the pairs, and for splitting a fold.
    """
    train_size, scored_size = sizes
    folds = {}
    skipped_rows = {}
    for fold, path in files:
        folds[fold], skipped_rows[fold] = _read_shuffled(path, language, seed)
    origins = dict.fromkeys(folds, "its own file")
    if TRAIN not in folds:
        first_fold, _ = files[0]
        train, folds[first_fold] = split_by_premise(folds[first_fold], _SCORED_SHARE, seed)
        folds = {TRAIN: train, **folds}
        origins[TRAIN] = origins[first_fold] = f"{first_fold}, split by premise"
    held_out = [pairs for fold, pairs in folds.items() if fold != TRAIN]

    used_pairs = []
    count_rows = []
    for fold, pairs in folds.items():
        usable, left_out = _usable_pairs(fold, pairs, held_out if fold == TRAIN else [])
        limit = train_size if fold == TRAIN else scored_size
        chosen = usable[:limit]
        if rival and fold == TRAIN:
            chosen = chosen[: _training_size(rival, held_out, language, seed)]
        if rival:
            chosen = with_punctuation_apart(chosen)
        used_pairs.append(chosen.assign(fold=fold))
        count_rows.append({"fold": fold, "from": origins[fold], "pairs": len(pairs), **left_out, "used": len(chosen)})
    pd.concat(used_pairs, ignore_index=True).to_parquet(workspace.folder / PAIRS_FILE)

    counts = pd.DataFrame(count_rows)
    if any(skipped_rows.values()):
        counts["rows_skipped"] = counts.fold.map(skipped_rows)
    counts.to_parquet(workspace.folder / "counts.parquet")


def _training_size(path: Path, held_out: list[pd.DataFrame], language: str, seed: int) -> int:
    """How many pairs of this file could be trained on."""
    pairs, _ = _read_shuffled(path, language, seed)
    with_label, _ = labelled(pairs)
    return len(without_premises(with_label, *held_out))


def _fold_sizes(folder: Path) -> dict[str, int]:
    counts = pd.read_parquet(folder / "counts.parquet")
    return {f"{fold} pairs": used for fold, used in zip(counts.fold, counts.used, strict=True)}


NLI_PAIRS = Step("nli-pairs", version=4, run=_prepare_pairs, sizes=_fold_sizes)


def _prepare_one_set(
    workspace: Workspace,
    fold: str,
    file: Path,
    language: str,
    is_one_of_many: bool,
    size: int | None,
    seed: int,
    training_sets: list[Path],
) -> None:
    """Write the same two tables for one file. A pair is left out if one of the `training_sets` has its premise."""
    pairs, skipped_rows = _read_shuffled(file, language, seed, is_one_of_many)
    usable, left_out = _usable_pairs(fold, pairs, [read_pairs(folder)[0] for folder in training_sets])
    chosen = usable[:size]
    chosen.assign(fold=fold).to_parquet(workspace.folder / PAIRS_FILE)
    counts = {"fold": fold, "pairs": len(pairs), **left_out, "used": len(chosen), "rows_skipped": skipped_rows}
    pd.DataFrame([counts]).to_parquet(workspace.folder / "counts.parquet")


NLI_SET = Step("nli-set", version=1, run=_prepare_one_set)


def pairs_job(study: Study, name: str, files: Mapping[str, Path], language: str, rival: Path | None = None) -> Job:
    """The pairs of these files, by fold, at the profile's sizes."""
    return NLI_PAIRS.job(
        name,
        files=list(files.items()),
        rival=rival,
        language=language,
        sizes=[study.profile.nli.train, study.profile.nli.test],
        seed=study.profile.corpus.seed,
    )


def english_pairs_job(study: Study, dataset: Inferences) -> Job:
    if not dataset.english:
        raise NotAvailable(f"the catalog has no english files for {dataset.name}")
    files = {fold: study.files.one(entry) for fold, entry in dataset.english.items()}
    return pairs_job(study, dataset.name, files, SOURCE)


def estimated_sizes(pairs: Job) -> tuple[int, int]:
    """For a plan: about how many training pairs and scored pairs a job gives. It may be a job that stems the pairs."""
    inputs = pairs.upstream(NLI_PAIRS).inputs
    files = dict(inputs["files"])
    train_size, scored_size = inputs["sizes"]
    usual_train = _SNLI_TRAINING_PAIRS if TRAIN in files else costs.TEST_SET_ROWS
    train = costs.rows_used(files.get(TRAIN), train_size, usual_train)
    scored_files = [path for fold, path in files.items() if fold != TRAIN]
    scored = sum(costs.rows_used(path, scored_size, costs.TEST_SET_ROWS) for path in scored_files)
    return train, scored


def save_scores(folder: Path, predictions: pd.DataFrame, **extra_columns: Any) -> None:
    """Write `predictions.parquet` and `accuracy.parquet`."""
    predictions.to_parquet(folder / "predictions.parquet")
    accuracy_by_fold(predictions, **extra_columns).to_parquet(folder / "accuracy.parquet")


def accuracy_by_fold(predictions: pd.DataFrame, **extra_columns: Any) -> pd.DataFrame:
    """A row for each fold. `majority` is the accuracy of always giving the fold's commonest label."""
    folds = predictions.assign(correct=predictions.label == predictions.predicted).groupby("fold", sort=False)
    scores = folds.agg(correct=("correct", "sum"), pairs=("correct", "size"), truncated=("truncated", "sum"))
    scores = scores.assign(accuracy=scores.correct / scores.pairs, **extra_columns)
    scores["majority"] = folds.label.agg(lambda labels: labels.value_counts(normalize=True).max())
    return scores.reset_index()
