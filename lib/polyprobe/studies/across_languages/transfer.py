"""Fit on one language, score on another: one model's probes from one treebank, on the test sentences of a second.

Each probe is scored in the layer that its own language's dev set chose, so nothing of the second language is used
before its test sentences. A job's folder has `scores.parquet` and `predictions.parquet`.
"""

from itertools import product
from pathlib import Path

import pandas as pd

from polyprobe.errors import InputError
from polyprobe.experiments.study import LabelledJob, Study, check_study
from polyprobe.probes.settings import TREES
from polyprobe.probes.states import SavedStates
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.across_languages.fitting import (
    TEST_STATES,
    estimated_sentences,
    fitting_jobs,
    saved_fits,
    score_fits,
    stack_tasks,
    with_common_columns,
)
from polyprobe.studies.across_languages.treebanks import (
    TreebankInputs,
    probe_kind,
    read_splits,
    supported_tasks,
    task_inputs,
)
from polyprobe.studies.steps.probing import repeat_warnings

_PREDICTION_COLUMNS = ["task", "layer", "seed", "example", "label", "predicted", "sentence", "index"]


def _transfer(
    workspace: Workspace, source: Path, target: Path, treebank: TreebankInputs, tasks: list[str], lemmas_apart: bool
) -> None:
    """`source` and `target` are the folders of two jobs of `fitting`, and `treebank` is the target's."""
    splits = read_splits(**treebank)
    states = SavedStates(target / TEST_STATES, splits["test"])
    all_scores = []
    all_predictions = []
    for name, task in supported_tasks(tasks, splits, lemmas_apart).items():
        folders = saved_fits(source, tasks, name)
        if not folders:  # the source language does not support the task
            continue
        probes = {seed: probe_kind(name).load(folder, states) for seed, folder in folders.items()}
        known_labels = list(probes[min(probes)].record.get("label_counts", {}))
        test = task.split("test")
        if name != TREES and not test.rows.label.isin(known_labels).any():
            continue
        scores, predictions = score_fits(probes, test, every_layer=False)
        own_baseline = scores.chain_uuas if name == TREES else _own_majority(task.rows, known_labels, source == target)
        all_scores.append(with_common_columns(scores, name).assign(own_baseline=own_baseline))
        all_predictions.append(predictions.assign(task=name))

    stack_tasks(all_scores).to_parquet(workspace.folder / "scores.parquet")
    no_predictions = pd.DataFrame(columns=_PREDICTION_COLUMNS)
    predictions = pd.concat(all_predictions or [no_predictions], ignore_index=True)
    predictions.to_parquet(workspace.folder / "predictions.parquet")


def _own_majority(task: pd.DataFrame, known_labels: list[str], is_at_home: bool) -> float:
    """The accuracy of the task's own commonest training label, among the labels and on the words that are scored."""
    rows = task if is_at_home else task[task.label.isin(known_labels)]
    commonest = rows.label[rows.split == "train"].mode()
    if commonest.empty:
        return 0.0
    return float((rows.label[rows.split == "test"] == commonest[0]).mean())


def _transfer_cost(job: Job, store: Store) -> Cost:
    thousands = estimated_sentences(job.inputs["treebank"]) / 1000
    return Cost(seconds=3 * thousands, bytes=200_000 * thousands)


TRANSFER = Step("language-transfer", version=2, run=_transfer, cost=_transfer_cost, scores=("scores.parquet",))


def transfer_jobs(study: Study) -> list[LabelledJob]:
    """A job for each `model`, `fitted_on` and `scored_on`. The two languages may be the same."""
    jobs = []
    for source, target in product(fitting_jobs(study), repeat=2):
        if source.columns["model"] != target.columns["model"]:
            continue
        columns = {
            "model": source.columns["model"],
            "fitted_on": source.columns["language"],
            "scored_on": target.columns["language"],
        }
        job = TRANSFER.job(
            f"{source.job.label}, scored on {columns['scored_on']}",
            source=source.job,
            target=target.job,
            treebank=target.job.inputs["treebank"],
            **task_inputs(study),
        )
        jobs.append(LabelledJob(columns, job))
    return jobs


def language_transfer(study: Study) -> pd.DataFrame:
    """Score each language's probes on every language's test sentences.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `model`, `fitted_on`, `scored_on` and `task` that both languages support, with the columns of a
        probe's `score`. The `layer` is the one that the dev set of `fitted_on` chose. `score` is the accuracy or the
        UUAS. Words are scored on the labels that both languages have: `coverage` is the share of the words that have
        one, and two languages with none in common have no row. `own_baseline` is what `scored_on` gets on the same
        words with no model: by its own commonest training label, or by its neighbour chain.

    Examples:
        >>> from polyprobe import studies
        >>> transfer = studies.language_transfer(studies.load("quick"))
        >>> transfer.query("task == 'Case'").scored_on.unique().tolist()
        ['de', 'fi', 'tr']
    """
    check_study(study)
    scores = study.gather(transfer_jobs(study), "scores")
    repeat_warnings(scores)
    return scores


def transfer_examples(study: Study, model: str, task: str, fitted_on: str, scored_on: str) -> pd.DataFrame:
    """Get the predictions behind one row of `language_transfer`.

    Args:
        study: From `studies.load`.
        model: The model's name in that table.
        task: The task.
        fitted_on: The language that the probe was fitted to.
        scored_on: The language that it was scored on.

    Returns:
        The table of the first fit's `predict`, for `probes.compare` and the explorers. It has every test word.

    Examples:
        >>> from polyprobe import studies
        >>> examples = studies.transfer_examples(studies.load("quick"), "tiny-Multi", "Case", "de", "fi")
        >>> sorted(set(examples.label))
        ['Gen', 'Nom', 'Par']
    """
    check_study(study)
    columns = {"model": model, "fitted_on": fitted_on, "scored_on": scored_on}
    jobs = [labelled for labelled in transfer_jobs(study) if labelled.columns == columns]
    predictions = study.gather(jobs, "predictions") if jobs else pd.DataFrame({"task": []})
    if task not in set(predictions.task):
        raise InputError(f"{model} has no probe for {task} from {fitted_on} to {scored_on}. See language_transfer.")
    of_task = predictions[predictions.task == task]
    return of_task[of_task.seed == of_task.seed.min()].dropna(axis="columns", how="all").reset_index(drop=True)


EXPERIMENTS = {"across languages: transfer": language_transfer}
