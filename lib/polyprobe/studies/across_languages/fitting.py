"""One model on one treebank: it reads each sentence once, and every task is fitted and scored in every layer.

A job's folder has `scores.parquet`, the states of the test sentences, and a folder for each fit of a probe. The last
two are all that `transfer` needs, so no model is loaded again.

A tree probe, or a word probe with a hidden layer, depends on its seed, and so is fitted several times. The first fit
has every layer, and its dev set chooses one. The further fits have that layer alone. Its score is the mean of all
fits, and its interval covers their spread.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe.config.languages import ListedModel
from polyprobe.encoders.protocol import chosen_layers
from polyprobe.errors import NotAvailable, warn
from polyprobe.experiments.source_line import fitting_seeds
from polyprobe.experiments.study import LabelledJob, Study, check_study
from polyprobe.probes.intervals import accuracy_interval, right_by_seed
from polyprobe.probes.model_controls import states_with_layer_0, with_controls
from polyprobe.probes.probe import Fitting, Probe
from polyprobe.probes.settings import TREES, StructuralProbe, WordClassifier
from polyprobe.probes.states import States
from polyprobe.probes.task import Task
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.across_languages.treebanks import (
    TreebankInputs,
    probe_kind,
    read_splits,
    supported_tasks,
    task_inputs,
    treebank_inputs,
)
from polyprobe.studies.listed_models import find_listed_model
from polyprobe.studies.models import ModelName, open_encoder
from polyprobe.studies.steps import costs
from polyprobe.studies.steps.probing import repeat_warnings

TEST_STATES = "test-states.safetensors"

_COMMON_COLUMNS = {
    "task": str,
    "layer": int,
    "best": bool,
    "score": float,
    "low": float,
    "high": float,
    "baseline": float,
    "warning": str,
}
_USUAL_LINES = 25_000  # of a CoNLL-U file that is not at hand
_LINES_PER_SENTENCE = 25
_USUAL_CLASSES = 17


def with_common_columns(scores: pd.DataFrame, task: str) -> pd.DataFrame:
    """Add what word and tree scores have in common: the `task`, its `score`, and the `baseline` that needs no model."""
    if task == TREES:
        return scores.assign(task=task, score=scores.uuas, baseline=scores.chain_uuas)
    return scores.assign(task=task, score=scores.accuracy, baseline=scores.word_form)


def _fit_tasks(
    workspace: Workspace,
    model: Path | str,
    treebank: TreebankInputs,
    tasks: list[str],
    lemmas_apart: bool,
    layers: list[int] | None,
    controls: bool,
    classifier: WordClassifier,
    tree_probe: StructuralProbe,
    seeds: list[int],
    **model_options: Any,
) -> None:
    splits = read_splits(**treebank)
    encoder = open_encoder(model, workspace.device, **model_options)
    probed_layers = chosen_layers(encoder, layers)
    states = states_with_layer_0(encoder, probed_layers)
    sentences = [sentence for split in splits.values() for sentence in split]
    for reader in filter(None, [states, states.untrained(seeds[0]) if controls else None]):
        reader.of_all_words(sentences)  # in the same batches, whichever tasks follow
    states.save(workspace.folder / TEST_STATES, splits["test"])

    tables = []
    for name, task in supported_tasks(tasks, splits, lemmas_apart).items():
        settings = tree_probe if name == TREES else classifier
        fitting = Fitting(settings, seeds[0], workspace.device, workspace.checkpoints.within(name))
        is_linear = name != TREES and max(classifier.hidden) == 0  # and so needs no seed
        its_seeds = seeds[:1] if is_linear else seeds
        probes = _fit_each_seed(probe_kind(name), states, task, probed_layers, fitting, its_seeds)
        for seed, probe in probes.items():
            probe.save(_fit_folder(workspace.folder, tasks, name, seed))
        scores, _ = score_fits(probes, task.split("test"))
        if controls:
            # Tree probes are slow, so the untrained model gets one only in the layer that is best for the trained one.
            untrained_layers = (probes[seeds[0]].best_layer,) if name == TREES else probed_layers
            scores = with_controls(scores, probe_kind(name), states, task, fitting, untrained_layers)
        tables.append(with_common_columns(scores, name))
        workspace.report(len(tables) / len(tasks))
    stack_tasks(tables).to_parquet(workspace.folder / "scores.parquet")


def _fit_each_seed(
    kind: type[Probe], states: States, task: Task, layers: tuple[int, ...], fitting: Fitting, seeds: list[int]
) -> dict[int, Probe]:
    """After the first seed, only the layer that its dev set chose is fitted."""
    probes = {}
    for seed in seeds:
        with_seed = fitting.within(f"seed {seed}")._replace(seed=seed)
        probes[seed] = kind.fit(states, task.split("train"), task.split("dev"), layers, with_seed)
        layers = (probes[seed].best_layer,)
    return probes


def _fit_folder(job_folder: Path, tasks: list[str], task: str, seed: int) -> Path:
    """A task's probes are filed under its number, since a feature's name may not suit a file system."""
    return job_folder / f"probe-{tasks.index(task)}-seed-{seed}"


def saved_fits(job_folder: Path, tasks: list[str], task: str) -> dict[int, Path]:
    """The folder of each fit by its seed, from the first on. A task that was not run has none."""
    folders = job_folder.glob(f"probe-{tasks.index(task)}-seed-*")
    return dict(sorted((int(folder.name.rpartition("-")[2]), folder) for folder in folders))


def score_fits(probes: Mapping[int, Probe], test: Task, every_layer: bool = True) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores of each seed's probe as one table, and all their predictions in the layer that dev chose."""
    scores = []
    predictions = []
    for seed, probe in probes.items():
        tables = probe.tables(test, None if every_layer else probe.best_layer)
        scores.append(tables["scores"])
        predictions.append(tables["predictions"][tables["predictions"].layer == probe.best_layer].assign(seed=seed))
    answers = pd.concat(predictions, ignore_index=True)
    return _mean_of_fits(scores, answers[answers.is_scored]), answers.drop(columns="is_scored")


def _mean_of_fits(scores: Sequence[pd.DataFrame], predictions: pd.DataFrame) -> pd.DataFrame:
    """Join the fits' tables of scores. `predictions` has each `seed`'s answers in the layer that all of them have."""
    table = scores[0].assign(fits=1)
    if len(scores) == 1:
        return table
    is_refitted = table.layer == predictions.layer.iloc[0]
    refitted = pd.concat([table[is_refitted], *scores[1:]])
    for column in table.select_dtypes("float"):
        if refitted[column].nunique() > 1:
            table.loc[is_refitted, column] = refitted[column].mean()
    if "correct" in table:
        table["correct"] = table.accuracy * table.examples

    by_example = predictions.set_index("example").sort_index()
    sentences = by_example.sentence[~by_example.index.duplicated()]
    table.loc[is_refitted, ["low", "high"]] = accuracy_interval(right_by_seed(by_example), sentences)
    table.loc[is_refitted, "fits"] = len(scores)
    return table


def stack_tasks(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Join the tasks' scores, with the common columns first. There is no row if the treebank supports no task."""
    common = list(_COMMON_COLUMNS)
    if not tables:
        return pd.DataFrame(columns=common).astype(_COMMON_COLUMNS)
    scores = pd.concat(tables, ignore_index=True)
    return scores[[*common, *scores.columns.drop(common)]]


def estimated_sentences(treebank: TreebankInputs) -> float:
    lines = sum(costs.rows_used(path, None, _USUAL_LINES) for path in treebank["files"].values())
    sentences = lines / _LINES_PER_SENTENCE
    return min(sentences, 3 * treebank["limit"]) if treebank["limit"] else sentences


def _fitting_cost(job: Job, store: Store) -> Cost:
    inputs = job.inputs
    encoder = costs.encoder_cost(job, store)
    sentences = estimated_sentences(inputs["treebank"])
    training_sentences = 0.6 * sentences
    words = training_sentences * costs.SENTENCE_TOKENS
    word_fits = len(set(inputs["tasks"]) - {TREES}) * (3 if inputs["controls"] else 1)
    word_seconds = costs.classifier_seconds(inputs["classifier"], encoder.width, _USUAL_CLASSES, words, store)
    layer_seconds = word_fits * word_seconds
    if TREES in inputs["tasks"]:
        tree_fits = 1 + (len(inputs["seeds"]) - 1) / encoder.layers
        tree_seconds = costs.tree_probe_seconds(inputs["tree_probe"], encoder.width, training_sentences, store)
        layer_seconds += tree_fits * tree_seconds

    reading_seconds = encoder.seconds_for(sentences) * (2 if inputs["controls"] else 1)
    test_state_bytes = 0.2 * sentences * costs.SENTENCE_TOKENS * encoder.layers * encoder.width * 4
    return Cost(reading_seconds + encoder.layers * layer_seconds, test_state_bytes)


LANGUAGE_PROBES = Step(
    "language-probes", version=2, run=_fit_tasks, gpu=True, cost=_fitting_cost, scores=("scores.parquet",)
)


def available_models(study: Study) -> dict[str, ModelName]:
    return models_by_name(study, study.profile.across_languages.models)


def models_by_name(study: Study, listed_models: Sequence[ListedModel]) -> dict[str, ModelName]:
    """One that cannot be had is left out, with a warning."""
    models = {}
    reasons = []
    for listed in listed_models:
        try:
            models[listed.shown_name()] = find_listed_model(study, listed)
        except NotAvailable as error:
            reasons.append(f"{listed.shown_name()} is not run: {error}.")
    if not models:
        raise NotAvailable(" ".join(reasons))
    if reasons and not study.is_plan:
        warn(" ".join(reasons))
    return models


def fitting_jobs(study: Study) -> list[LabelledJob]:
    """A job for each `model` and `language`."""
    settings = study.profile.across_languages
    treebanks = treebank_inputs(study)
    jobs = []
    for name, model in available_models(study).items():
        for language, treebank in treebanks.items():
            job = LANGUAGE_PROBES.job(
                f"{name} on {language}",
                treebank=treebank,
                layers=settings.layers,
                controls=settings.controls,
                classifier=settings.classifier,
                tree_probe=settings.tree_probe,
                seeds=fitting_seeds(study.profile),
                **task_inputs(study),
                **model.read_with(subwords=settings.subwords).job_inputs(),
            )
            jobs.append(LabelledJob({"model": name, "language": language}, job))
    return jobs


def language_scores(study: Study) -> pd.DataFrame:
    """Probe every model of the profile's `across_languages` on every task, in every language and layer.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `model`, `language`, `task` and `layer`, with the columns of `probes.words` or of a tree probe's
        `score`. Both kinds have `score` (accuracy or UUAS) with its interval `low` to `high`, the `baseline` (the word
        form or the neighbour chain), and `best` for the layer that dev chose. For trees, only that layer has
        `untrained`, and is the mean of several `fits`. A task that `language_tasks` lists as not run has no rows.

    Examples:
        >>> from polyprobe import studies
        >>> scores = studies.language_scores(studies.load("quick"))
        >>> scores.query("language == 'en'").task.unique().tolist()
        ['upos', 'Number/NOUN', 'trees']
    """
    check_study(study)
    scores = study.gather(fitting_jobs(study), "scores")
    if scores.empty:
        raise NotAvailable("No treebank supports any of the tasks. studies.language_tasks gives the reasons.")
    repeat_warnings(scores)
    return scores


EXPERIMENTS = {"across languages: probes": language_scores}
