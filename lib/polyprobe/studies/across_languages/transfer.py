"""Fit on one language, score on another: one model's probes from one treebank, on the test sentences of a second.

Each probe is scored in the layer that its own language's dev set chose, so nothing of the second language is used
before its test sentences. A job's folder has `scores.parquet` and `predictions.parquet`.
"""

from itertools import product
from pathlib import Path

import pandas as pd

from polyprobe.config.languages import TREES
from polyprobe.data.sentence import words_with_text
from polyprobe.errors import InputError
from polyprobe.probes.fitted_trees import TreeProbe
from polyprobe.probes.saved_probes import read_probe
from polyprobe.probes.stored_states import StoredStates
from polyprobe.probes.word_probing import WordProbe
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.across_languages.fitting import (
    TEST_STATES,
    fitting_jobs,
    probe_folder,
    stack_tasks,
    warn_of_shared_sentences,
    with_common_columns,
)
from polyprobe.studies.across_languages.treebanks import TreebankInputs, read_splits, supported_tasks, task_inputs
from polyprobe.studies.study import LabelledJob, Study

_USUAL_COST = Cost(seconds=3, bytes=200_000)  # for a treebank of 1,000 sentences
_PREDICTION_COLUMNS = ["task", "layer", "example", "label", "predicted", "sentence", "index"]


def _transfer(
    workspace: Workspace, source: Path, target: Path, treebank: TreebankInputs, tasks: list[str], lemmas_apart: bool
) -> None:
    """`source` and `target` are the folders of two jobs of `fitting`, and `treebank` is the target's."""
    splits = read_splits(**treebank)
    states = StoredStates.load(target / TEST_STATES, list(map(words_with_text, splits["test"])))
    all_scores = []
    all_predictions = []
    for name, task in supported_tasks(tasks, splits, lemmas_apart).items():
        folder = probe_folder(source, tasks, name)
        if folder.exists():  # the source language may not support the task
            probe = WordProbe.from_saved(*read_probe(folder), states)
            predictions = probe.predict(task, probe.best_layer)
            all_scores.append(with_common_columns(probe.score_predictions(task, predictions), name))
            all_predictions.append(predictions.assign(task=name))
    if TREES in tasks:
        tree_probe = TreeProbe.load(probe_folder(source, tasks, TREES), states)
        all_scores.append(with_common_columns(tree_probe.score_quietly(splits["test"], tree_probe.best_layer), TREES))
        all_predictions.append(tree_probe.predict(splits["test"], tree_probe.best_layer).assign(task=TREES))

    stack_tasks(all_scores).to_parquet(workspace.folder / "scores.parquet")
    no_predictions = pd.DataFrame(columns=_PREDICTION_COLUMNS)
    pd.concat(all_predictions or [no_predictions], ignore_index=True).to_parquet(
        workspace.folder / "predictions.parquet"
    )


def _transfer_cost(job: Job, store: Store) -> Cost:
    return _USUAL_COST


TRANSFER = Step("language-transfer", version=1, run=_transfer, cost=_transfer_cost, scores=("scores.parquet",))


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
        UUAS. A word whose label `fitted_on` lacks counts as wrong, and `unseen` counts those. `own_baseline` is what
        `scored_on` gets with no model: by its own commonest training label, or by its neighbour chain.

    Examples:
        >>> from polyprobe import studies
        >>> transfer = studies.language_transfer(studies.load("quick"))
        >>> transfer.query("task == 'Case'").scored_on.unique().tolist()
        ['de', 'fi', 'tr']
    """
    scores = study.gather(transfer_jobs(study), "scores")
    warn_of_shared_sentences(scores)
    at_home = scores[scores.fitted_on == scores.scored_on]
    own_baselines = at_home.baseline.where(at_home.task == TREES, at_home.get("majority"))
    baselines = at_home[["model", "scored_on", "task"]].assign(own_baseline=own_baselines)
    return scores.merge(baselines, how="left")


def transfer_examples(study: Study, model: str, task: str, fitted_on: str, scored_on: str) -> pd.DataFrame:
    """Get the predictions behind one row of `language_transfer`.

    Args:
        study: From `studies.load`.
        model: The model's name in that table.
        task: The task.
        fitted_on: The language that the probe was fitted to.
        scored_on: The language that it was scored on.

    Returns:
        The table of the probe's `predict`, for `probes.compare` and the explorers.

    Examples:
        >>> from polyprobe import studies
        >>> examples = studies.transfer_examples(studies.load("quick"), "tiny-Multi", "Case", "de", "fi")
        >>> sorted(set(examples.label))
        ['Gen', 'Nom', 'Par']
    """
    columns = {"model": model, "fitted_on": fitted_on, "scored_on": scored_on}
    jobs = [labelled for labelled in transfer_jobs(study) if labelled.columns == columns]
    predictions = study.gather(jobs, "predictions") if jobs else pd.DataFrame({"task": []})
    if task not in set(predictions.task):
        raise InputError(f"{model} has no probe for {task} from {fitted_on} to {scored_on}. See language_transfer.")
    return predictions[predictions.task == task].dropna(axis="columns", how="all").reset_index(drop=True)


EXPERIMENTS = {"across languages: transfer": language_transfer}
