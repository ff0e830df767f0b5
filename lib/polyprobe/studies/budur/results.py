"""The results of a set of fine-tuning runs, with the hypothesis-only control beside each.

All three case studies of the paper end here. Each lists its `Run`s, and `collect_results` computes and tabulates them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from polyprobe import nli
from polyprobe.checks import check_type
from polyprobe.experiments.study import RUN, Columns, LabelledJob, Study
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.studies.steps.nli_pairs import read_pairs


@dataclass(frozen=True)
class Results:
    """The tables of a set of fine-tuning runs. Their rows start with `model`, `trained_on` and `seed`.

    Attributes:
        accuracy: A row for each run and scored `fold`. A run that could not be made has one row, whose `status` says
            why.
        curves: A row for each run, evaluation and `fold`: the training `examples` seen so far, and the `accuracy` on
            that many `pairs`.
        predictions: A row for each run and scored pair, with the `predicted` label and the one that the
            `hypothesis_only` control gives it.
    """

    accuracy: pd.DataFrame
    curves: pd.DataFrame
    predictions: pd.DataFrame


def check_results(results: object) -> None:
    check_type(results, Results, "results", "Results, as from studies.pretrained_encoders(study)")


class Run(NamedTuple):
    """One model on one training set."""

    columns: Columns
    job: Job | None  # None if the run cannot be made
    status: str = RUN
    pairs: Job | None = None  # what the hypothesis-only control is fitted and scored on; None for no control


def first_share(pairs: pd.DataFrame, share: float) -> pd.DataFrame:
    """The pairs are in random order, so this is a random sample, and a smaller share lies inside a larger one."""
    return pairs[: math.ceil(share * len(pairs))]


def _guess_from_hypotheses(workspace: Workspace, pairs: Path, share: float, language: str) -> None:
    train, scored = read_pairs(pairs)
    guesses = nli.hypothesis_only(first_share(train, share), scored, language)
    predictions = guesses[["fold", "row"]].assign(hypothesis_only=guesses.predicted)
    predictions.to_parquet(workspace.folder / "predictions.parquet")
    is_correct = guesses.label == guesses.predicted
    accuracy = is_correct.groupby(guesses.fold, sort=False).mean()
    accuracy.rename("hypothesis_only").reset_index().to_parquet(workspace.folder / "accuracy.parquet")


HYPOTHESIS_ONLY = Step("hypothesis-only", version=3, run=_guess_from_hypotheses)


def _control_jobs(runs: Sequence[Run]) -> list[LabelledJob]:
    jobs = []
    for run in runs:
        if run.job and run.pairs:
            share = run.columns.get("share", 1.0)
            language = run.pairs.inputs["language"]
            job = HYPOTHESIS_ONLY.job(run.pairs.label, pairs=run.pairs, share=share, language=language)
            jobs.append(LabelledJob(run.columns, job))
    return jobs


def unfinished_rows(study: Study, runs: Sequence[Run], jobs: Sequence[LabelledJob]) -> pd.DataFrame:
    """A row for each run that cannot be made and each job that failed, whose `status` says why."""
    rows = [run.columns | {"status": run.status} for run in runs if not run.job]
    for columns, job in jobs:
        if job.key in study.failures:
            rows.append(columns | {"status": f"failed: {study.failures[job.key]}"})
    return pd.DataFrame(rows)


def without_runs(runs: Sequence[Run]) -> Results:
    """The tables as they are if none of these runs can be made."""
    fold_keys = [*runs[0].columns, "fold"]
    statuses = pd.DataFrame([run.columns | {"status": run.status} for run in runs])
    return Results(
        accuracy=statuses.assign(fold=None, accuracy=math.nan),
        curves=pd.DataFrame(columns=[*fold_keys, "examples", "accuracy"]),
        predictions=pd.DataFrame(columns=fold_keys).assign(label=None, predicted=None),
    )


def collect_results(study: Study, runs: Sequence[Run], with_curves: bool = True) -> Results:
    """Compute the runs that can be made, and put them into tables with those that cannot."""
    fold_keys = [*runs[0].columns, "fold"]
    jobs = [LabelledJob(run.columns, run.job) for run in runs if run.job]
    if not jobs:
        return without_runs(runs)

    curves = without_runs(runs).curves
    controls = study.run(_control_jobs(runs))
    accuracy = study.gather(study.with_folders(jobs), "accuracy").assign(status=RUN)
    predictions = study.gather(jobs, "predictions")
    if controls:
        pair_keys = [*fold_keys, "row"]
        guesses = study.gather(controls, "predictions")[[*pair_keys, "hypothesis_only"]]
        predictions = predictions.merge(guesses, how="left", on=pair_keys)
        control_accuracy = study.gather(controls, "accuracy")[[*fold_keys, "hypothesis_only"]]
        accuracy = accuracy.merge(control_accuracy, how="left", on=fold_keys)
    if with_curves:
        # A curve is measured on the first `nli.curve` pairs of each fold.
        pairs_in_curve = accuracy.pairs.clip(upper=study.profile.nli.curve)
        baselines = accuracy.filter([*fold_keys, "majority", "hypothesis_only"]).assign(pairs=pairs_in_curve)
        curves = study.gather(jobs, "curves").merge(baselines, how="left", on=fold_keys)
    accuracy = pd.concat([accuracy, unfinished_rows(study, runs, jobs)], ignore_index=True)
    return Results(accuracy, curves, predictions)
