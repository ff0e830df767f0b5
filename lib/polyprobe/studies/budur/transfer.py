"""Does translating the training pairs beat training on English? Each model is scored on every test set.

A model that was trained in one language and is tested in another is *zero-shot*. One that was trained on a machine
translation into the test's language is *translate-train*. The profile's `nli.transfer` lists the sets.
"""

from itertools import product

import pandas as pd

from polyprobe import stats
from polyprobe.config.budur import Encoder
from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import PROVENANCE, RUN, LabelledJob, Study, check_study, not_run
from polyprobe.runs import notes
from polyprobe.runs.job import KnownFile, with_needs
from polyprobe.studies.budur.comparisons import pair_scores
from polyprobe.studies.budur.results import Results, Run, check_results, unfinished_rows, without_runs
from polyprobe.studies.budur.transfer_jobs import (
    answering_job,
    control_job,
    held_out_sets,
    training_job,
    training_sets,
    transfer_settings,
)
from polyprobe.studies.models import find_model, name_model
from polyprobe.studies.steps.nli_pairs import TRAIN, read_pairs

_SETS = ["trained_on", "fold"]  # the columns that name a training set and a test set
_NOT_STORED = "the store lacks scores of this model, and nli.transfer.stored_only is on"


def _runs_of(study: Study, setting: Encoder) -> list[Run]:
    """One model's runs, on each training set and from each seed."""
    find = name_model if transfer_settings(study).stored_only else find_model
    runs = []
    for (name, pairs), seed in product(training_sets(study).items(), setting.seeds or study.profile.seeds):
        columns = {"model": setting.name, "trained_on": name, "seed": seed}
        try:
            model = find(study, setting.source, seed, setting.revision)
            runs.append(Run(columns, training_job(study, model, pairs, seed)))
        except NotAvailable as error:
            runs.append(Run(columns, job=None, status=not_run(error)))
    return runs


def _are_all_scored(study: Study, runs: list[Run]) -> bool:
    for run, pairs in product(runs, held_out_sets(study).values()):
        if run.job is None or study.store.manifest(answering_job(run.job, pairs)) is None:
            return False
    return True


def _training_runs(study: Study) -> list[Run]:
    """With `stored_only`, a model counts with all its seeds or not at all, so no mean has fewer than it names."""
    all_runs = []
    for setting in study.profile.nli.models:
        runs = _runs_of(study, setting)
        if transfer_settings(study).stored_only and not _are_all_scored(study, runs):
            notes.add(notes.UNCACHEABLE, [f"the store lacked scores of {setting.name}"])
            runs = [Run(run.columns, job=None, status=not_run(_NOT_STORED)) for run in runs]
        all_runs += runs
    return all_runs


def _control_jobs(study: Study) -> list[LabelledJob]:
    sets = product(training_sets(study).items(), held_out_sets(study).items())
    return [
        LabelledJob({"trained_on": name, "fold": fold}, control_job(train, test))
        for (name, train), (fold, test) in sets
    ]


def _with_text(study: Study, predictions: pd.DataFrame) -> pd.DataFrame:
    """Put each pair's sentences in place of its premise's number. Imported scores may have come without the data."""
    jobs = held_out_sets(study)
    if any(job.inputs_of_type(KnownFile) for job in with_needs(jobs.values())):
        return predictions
    texts = pd.concat(read_pairs(study.store.get(job))[1].assign(fold=fold) for fold, job in jobs.items())
    return predictions.drop(columns="premise").merge(
        texts[["fold", "row", "premise", "hypothesis"]], on=["fold", "row"]
    )


def nli_transfer(study: Study) -> Results:
    """Fine-tune each model once on each training set of `nli.transfer`, and score it on every test set.

    Args:
        study: From `studies.load`.

    Returns:
        The runs' accuracy and predictions, with no curves. `trained_on` names a training set, and `fold` a test set.

    Raises:
        NotAvailable: If the profile has no `nli.transfer`, or the catalog lacks one of its data sets.

    Examples:
        >>> from polyprobe import studies
        >>> accuracy = studies.nli_transfer(studies.load("quick")).accuracy
        >>> accuracy.trained_on.unique().tolist(), accuracy.fold.unique().tolist()
        (['Rich', 'Rich-TR'], ['Stand-in-TR test', 'Stand-in test'])
    """
    check_study(study)
    runs = _training_runs(study)
    jobs = []
    for run, (fold, pairs) in product(runs, held_out_sets(study).items()):
        if run.job:
            columns = run.columns | {"fold": fold, "folder": str(study.store.folder(run.job))}
            jobs.append(LabelledJob(columns, answering_job(run.job, pairs)))
    if not jobs:
        return without_runs(runs)

    controls = study.run(_control_jobs(study))  # They are quick, and show a fault of the data before any training.
    accuracy = study.gather(jobs, "accuracy").assign(status=RUN)
    pairs = study.gather(controls, "answers").drop(columns=PROVENANCE)
    predictions = study.gather(jobs, "answers").drop(columns="folder").merge(pairs, on=[*_SETS, "row"])
    control_is_right = pairs.assign(hypothesis_only=pairs.label == pairs.hypothesis_only)
    accuracy = accuracy.join(control_is_right.groupby(_SETS).hypothesis_only.mean(), on=_SETS)
    accuracy = pd.concat([accuracy, unfinished_rows(study, runs, jobs)], ignore_index=True)
    return Results(accuracy, without_runs(runs).curves, _with_text(study, predictions))


def results_for_table(study: Study, language: str, on_human_test: bool) -> Results:
    """The models that were trained in this language, on its test sets: those that people translated, or the others."""
    settings = transfer_settings(study)
    human_test = study.catalog.human_test.name if study.catalog.human_test else None
    trained_on = [pairs.data_name() for pairs in settings.train if pairs.language == language]
    in_language = [pairs for pairs in settings.test if pairs.language == language]
    folds = [pairs.full_name() for pairs in in_language if (pairs.data == human_test) == on_human_test]
    if not trained_on or not folds:
        status = not_run(f"nli.transfer lacks a training set or a test set in '{language}' for this table")
        columns = {"trained_on": language, "seed": study.profile.seeds[0]}
        return without_runs([Run({"model": model.name, **columns}, None, status) for model in study.profile.nli.models])

    def chosen(table: pd.DataFrame) -> pd.DataFrame:
        has_fold = table.fold.isin(folds) | table.fold.isna()  # a run that could not be made has none
        return table[table.trained_on.isin(trained_on) & has_fold].reset_index(drop=True)

    results = nli_transfer(study)
    return Results(chosen(results.accuracy), results.curves, chosen(results.predictions))


def transfer_splits(study: Study) -> pd.DataFrame:
    """A row for each set, with what became of its pairs."""
    names = {pairs.data_name(): pairs.full_name() for pairs in transfer_settings(study).train}
    jobs = [
        LabelledJob({"train": names[columns["trained_on"]], "test": columns["fold"]}, job)
        for columns, job in _control_jobs(study)
    ]
    counts = study.gather(jobs, "counts").sort_values("fold", ascending=False, kind="stable")
    counts.insert(0, "set", counts.train.where(counts.fold == TRAIN, counts.test))
    counts = counts.rename(columns={"fold": "use", "premise_held_out": "premise_in_training"})
    unused_columns = ["train", "test", *PROVENANCE, *([] if counts.rows_skipped.any() else ["rows_skipped"])]
    return counts.drop(columns=unused_columns).drop_duplicates(["set", "use"], ignore_index=True)


def transfer_gains(results: Results) -> pd.DataFrame:
    """Set each model's training sets side by side on each test set, such as translate-train beside zero-shot.

    Args:
        results: From `nli_transfer`.

    Returns:
        A row for each test set (`tested_on`), `model` and training set (`trained_on`). It has the number of `seeds`,
        the `accuracy` in percent with its interval (`low`, `high`), and that of the `hypothesis_only` control. `gain`
        is the accuracy minus that after the first training set, with a paired interval (`gain_low`, `gain_high`). The
        95% intervals cover premises and seeds, and are not corrected for their number.

    Examples:
        >>> from polyprobe import studies
        >>> gains = studies.transfer_gains(studies.nli_transfer(studies.load("quick")))
        >>> first, second = gains.head(2).itertuples()
        >>> first.trained_on, second.trained_on, abs(second.accuracy - first.accuracy - second.gain) < 1e-9
        ('Rich', 'Rich-TR', True)
    """
    check_results(results)
    rows = []
    for fold, of_fold in results.predictions.groupby("fold", sort=False):
        for model, of_model in of_fold.groupby("model", sort=False):
            scores_by_set = {name: pair_scores(runs) for name, runs in of_model.groupby("trained_on", sort=False)}
            first_scores = next(iter(scores_by_set.values()))
            for trained_on, scores in scores_by_set.items():
                accuracy = stats.bootstrap_mean(scores.model, scores.premises)
                gain = [float("nan")] * 3
                if scores is not first_scores:
                    gain = list(stats.paired_difference(scores.model, first_scores.model, scores.premises)[:3])
                control = scores.hypothesis_only.mean()
                rows.append((fold, model, trained_on, len(scores.model), control, *accuracy[:3], *gain))
    columns = ["tested_on", "model", "trained_on", "seeds", "hypothesis_only", "accuracy", "low", "high"]
    return pd.DataFrame(rows, columns=[*columns, "gain", "gain_low", "gain_high"])


def _transfer_if_set(study: Study) -> None:
    if study.profile.nli.transfer:
        nli_transfer(study)


EXPERIMENTS = {"NLI transfer": _transfer_if_set}
