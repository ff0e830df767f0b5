"""Budur §3.2-3.3: what the translated data sets are like, and how good they are.

Each step here reads one fold in both languages, and writes `table.parquet`.
"""

import hashlib
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe import nli
from polyprobe.data import read_nli
from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import PROVENANCE, LabelledJob, Study, check_study
from polyprobe.folders import user_data
from polyprobe.nli.checks import CHECKS, side_by_side
from polyprobe.nli.negation import can_find_negation
from polyprobe.nli.quality import simulate_ratings
from polyprobe.nli.rating_design import TEXT_COLUMNS
from polyprobe.runs import notes
from polyprobe.runs.job import Step, Workspace
from polyprobe.studies.budur.published import published_counts
from polyprobe.studies.budur.translation import Fold, folds_in_both_languages, translated_name
from polyprobe.text.languages import SOURCE

_TABLE = "table"


def _read_both(files: list[Path], language: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    english_file, translated_file = files
    return read_nli(english_file, SOURCE), read_nli(translated_file, language)


def _save(workspace: Workspace, table: pd.DataFrame) -> None:
    table.to_parquet(workspace.folder / f"{_TABLE}.parquet")


def _count_tokens(workspace: Workspace, files: list[Path], language: str) -> None:
    english, translated = _read_both(files, language)
    rows = [
        {"language": SOURCE, **nli.corpus_statistics(english, SOURCE)},
        {"language": language, **nli.corpus_statistics(translated, language)},
    ]
    _save(workspace, pd.DataFrame(rows))


def _check_translation(workspace: Workspace, files: list[Path], language: str, finds_negation: bool) -> None:
    """`finds_negation` is an input only so that installing the Turkish parser gives a new job."""
    english, translated = _read_both(files, language)
    flags = nli.check_translation(english, translated, language)
    _save(workspace, flags[[*TEXT_COLUMNS, "label", "identical_en", "identical", *CHECKS]])


def _sample_sets(workspace: Workspace, files: list[Path], language: str, sets: int, fold: str, seed: int) -> None:
    english, translated = _read_both(files, language)
    _save(workspace, nli.sample_sets(english, translated, sets, fold, seed))


def _read_released_ratings(workspace: Workspace, files: list[Path], language: str, fold: str) -> None:
    english, translated = _read_both(files, language)
    _save(workspace, nli.released_ratings(side_by_side(english, translated), fold))


STATISTICS = Step("nli-statistics", version=2, run=_count_tokens)
TRANSLATION_CHECKS = Step("nli-checks", version=2, run=_check_translation)
EXAMPLE_SETS = Step("example-sets", version=1, run=_sample_sets)
RELEASED_RATINGS = Step("released-ratings", version=1, run=_read_released_ratings)


def _full_name(study: Study, fold: Fold) -> str:
    """Such as "SNLI-TR dev"."""
    return f"{translated_name(study, fold.dataset)} {fold.name}"


def _fold_job(study: Study, step: Step, fold: Fold, /, **other_inputs: Any) -> LabelledJob:
    name = _full_name(study, fold)
    job = step.job(name, files=[fold.english, fold.translated], language=study.catalog.nli_language, **other_inputs)
    return LabelledJob({"dataset": fold.dataset.name, "fold": name}, job)


def nli_statistics(study: Study) -> pd.DataFrame:
    """Count the tokens and the vocabulary of each fold, as in Table 2.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `dataset`, `fold` and `language`, with the counts of `nli.corpus_statistics`. The paper's figures
        stand beside them where it has that fold, in columns that start with `published_`.

    Examples:
        >>> from polyprobe import studies
        >>> counts = studies.nli_statistics(studies.load("quick"))
        >>> counts[["fold", "language", "tokens"]].head(2)
            fold language  tokens
        0  train       en   29731
        1  train       tr   17916
    """
    check_study(study)
    jobs = [_fold_job(study, STATISTICS, fold) for fold in folds_in_both_languages(study)]
    table = study.gather(jobs, _TABLE).drop(columns=PROVENANCE)
    table["fold"] = table.fold.str.split(" ").str[-1]  # "SNLI-TR dev" becomes "dev"
    return table.merge(published_counts(), how="left", on=["dataset", "fold", "language"])


def translation_checks(study: Study) -> pd.DataFrame:
    """Flag the faults in the translated pairs that can be found without raters.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each translated pair, with its `dataset`, its `fold` and the columns of `nli.check_translation`.

    Examples:
        >>> from polyprobe import studies
        >>> checks = studies.translation_checks(studies.load("quick"))
        >>> int(checks.lost_negation.sum())
        0
    """
    check_study(study)
    finds_negation = can_find_negation(study.catalog.nli_language)
    jobs = [
        _fold_job(study, TRANSLATION_CHECKS, fold, finds_negation=finds_negation)
        for fold in folds_in_both_languages(study)
    ]
    return study.gather(jobs, _TABLE)


def example_sets(study: Study) -> pd.DataFrame:
    """Draw the sentences that are to be rated. A set is a premise, with a hypothesis for each of the three labels.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each item, as `nli.sample_sets` gives them, with its `dataset` and `fold`.

    Examples:
        >>> from polyprobe import studies
        >>> items = studies.example_sets(studies.load("quick"))
        >>> items.groupby(["fold", "set"]).size().unique().tolist()
        [4]
    """
    check_study(study)
    settings = study.profile.nli.quality
    seed = study.profile.corpus.seed
    jobs = []
    for fold in folds_in_both_languages(study):
        sets = settings.train_sets if fold.name == "train" else settings.other_sets
        jobs.append(_fold_job(study, EXAMPLE_SETS, fold, sets=sets, fold=_full_name(study, fold), seed=seed))
    items = study.gather(jobs, _TABLE)
    if items.empty:
        raise NotAvailable("no premise has a hypothesis for each of the three labels")
    return items.drop(columns=PROVENANCE)


def _rating_plan(study: Study) -> pd.DataFrame:
    """Which rater gets which item."""
    settings = study.profile.nli.quality
    return nli.assign_raters(example_sets(study), settings.raters, settings.raters_per_set, study.profile.corpus.seed)


def rating_folder(study: Study) -> Path:
    """Export a rating sheet for each rater. A sheet that is already there is never overwritten.

    Args:
        study: From `studies.load`.

    Returns:
        The sheets' folder in the user's data. Its name is a hash of who rates what, so each plan has its own.

    Examples:
        >>> from polyprobe import studies
        >>> folder = studies.rating_folder(studies.load("quick"))
        >>> (folder / "rater-1.csv").exists()
        True
    """
    check_study(study)
    plan = _rating_plan(study)
    assignment = plan[["item", "rater"]].to_csv(lineterminator="\n")
    folder = user_data() / "ratings" / hashlib.sha256(assignment.encode()).hexdigest()[:10]
    nli.export_sheets(plan, folder)
    notes.add(notes.STORED, [notes.stamp(folder)])
    return folder


def _collected_ratings(study: Study) -> pd.DataFrame:
    folder = rating_folder(study)
    table = nli.read_ratings(folder)
    notes.add(notes.FILE, [notes.stamp(folder)])  # so that a report can tell when new answers have come in
    if table.score.isna().all() and table.label.isna().all():
        raise NotAvailable(f"no pair has been rated yet in {folder}")
    return table


def _released_ratings(study: Study) -> pd.DataFrame:
    folds = folds_in_both_languages(study)
    jobs = [_fold_job(study, RELEASED_RATINGS, fold, fold=_full_name(study, fold)) for fold in folds]
    table = study.gather(jobs, _TABLE)
    if table.empty:
        raise NotAvailable(
            "Table 3 and Figure 3 need ratings, and these files have no translation_annotations, as NLI-TR 1.1's do"
        )
    return table


def ratings(study: Study) -> pd.DataFrame:
    """The ratings of the translation, from where the profile's `nli.quality.ratings` says.

    They are "simulated", which means random; "collected" in the study's `rating_folder`; or "released" with the data.
    If the setting is null, NotAvailable is raised.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `item` and `rater`, with the `score`, the `label`, and that `origin`.

    Examples:
        >>> from polyprobe import studies
        >>> studies.ratings(studies.load("quick")).origin.unique().tolist()
        ['simulated']
    """
    check_study(study)
    origin = study.profile.nli.quality.ratings
    if origin is None:
        raise NotAvailable("the profile has no ratings, since nli.quality.ratings is null")
    if origin == "simulated":
        table = simulate_ratings(_rating_plan(study), study.profile.corpus.seed)
    elif origin == "collected":
        table = _collected_ratings(study)
    else:
        table = _released_ratings(study)
    return table.assign(origin=origin)


NOTEBOOKS = [9, 10]
EXPERIMENTS = {"NLI statistics": nli_statistics, "translation checks": translation_checks, "example sets": example_sets}
