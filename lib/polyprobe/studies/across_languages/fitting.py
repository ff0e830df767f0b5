"""One model on one treebank: it reads each sentence once, and every task is fitted and scored in every layer.

A job's folder has `scores.parquet`, the states of the test sentences, and a folder for each fit of a probe. The last
two are all that `transfer` needs, so no model is loaded again.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.config.languages import TREES, WordClassifier
from polyprobe.config.marecek import StructuralProbe
from polyprobe.data.sentence import words_with_text
from polyprobe.encoders.protocol import chosen_layers
from polyprobe.errors import NotAvailable, warn
from polyprobe.probes.stored_states import StoredStates, read_once
from polyprobe.probes.structural_probe import fit_probes
from polyprobe.probes.word_probing import WordProbe, with_controls
from polyprobe.runs.checkpoints import parts_named
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.across_languages.seeds import Probe, fit_folder, score_fits
from polyprobe.studies.across_languages.treebanks import (
    Splits,
    TreebankInputs,
    has_trees,
    read_splits,
    supported_tasks,
    task_inputs,
    treebank_inputs,
)
from polyprobe.studies.models import Model, find_listed_model, open_encoder
from polyprobe.studies.source_line import fitting_seeds
from polyprobe.studies.steps import costs, rates
from polyprobe.studies.steps.probing import repeat_warnings
from polyprobe.studies.study import LabelledJob, Study
from polyprobe.training.device import pick_device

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
_USUAL_EPOCHS = 20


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
    seed = seeds[0]
    sentences = [words_with_text(sentence) for split in splits.values() for sentence in split]
    encoder = open_encoder(model, workspace.device, **model_options)
    probed_layers = chosen_layers(encoder, layers)
    with_layer_0 = [layer for layer in encoder.layers if layer == 0 or layer in probed_layers]
    states = read_once(encoder, sentences, with_layer_0)
    untrained_states = read_once(encoder, sentences, probed_layers, untrained_seed=seed) if controls else None
    states.save(workspace.folder / TEST_STATES, list(map(words_with_text, splits["test"])))

    tables = []
    for name, task in supported_tasks(tasks, splits, lemmas_apart).items():
        with parts_named(name):
            fit = partial(WordProbe.fit, states, task, options=classifier, device=workspace.device)
            word_seeds = seeds if max(classifier.hidden) > 0 else [seed]  # the linear probe has no seed
            folder_of = partial(fit_folder, workspace.folder, tasks, name)
            scores, _ = score_fits(_fit_each_seed(fit, probed_layers, word_seeds, folder_of), task)
            if controls:
                scores = with_controls(scores, states, untrained_states, task, classifier, seed, workspace.device)
        tables.append(with_common_columns(scores, name))
        workspace.report(len(tables) / len(tasks))
    if TREES in tasks and has_trees(splits):
        fit_trees = partial(
            fit_probes, states, splits["train"], splits["dev"], settings=tree_probe, device=workspace.device
        )
        folder_of = partial(fit_folder, workspace.folder, tasks, TREES)
        scores, _ = score_fits(_fit_each_seed(fit_trees, probed_layers, seeds, folder_of), splits["test"])
        if untrained_states is not None:
            scores = _with_tree_controls(scores, states, untrained_states, splits, tree_probe, seed, workspace.device)
        tables.append(with_common_columns(scores, TREES))
    stack_tasks(tables).to_parquet(workspace.folder / "scores.parquet")


def _fit_each_seed(
    fit: Callable[..., Probe], layers: tuple[int, ...], seeds: list[int], folder_of: Callable[[int], Path]
) -> dict[int, Probe]:
    """Fit and save a probe for each seed. After the first, only the layer that its dev set chose is fitted."""
    probes = {}
    for seed in seeds:
        with parts_named(f"seed {seed}"):
            probes[seed] = fit(layers=layers, seed=seed)
        probes[seed].save(folder_of(seed))
        layers = (probes[seed].best_layer,)
    return probes


def _with_tree_controls(
    scores: pd.DataFrame,
    states: StoredStates,
    untrained_states: StoredStates,
    splits: Splits,
    settings: StructuralProbe,
    seed: int,
    device: str,
) -> pd.DataFrame:
    """Tree probes are slow, so the untrained model is probed only in the layer that is best for the trained one."""

    def control_uuas(name: str, control_states: StoredStates, layer: int) -> float:
        with parts_named(name):
            control = fit_probes(control_states, splits["train"], splits["dev"], layer, settings, seed, device)
            return control.score_quietly(splits["test"]).uuas.item()

    layer_0 = scores.set_index("layer").uuas.get(0, np.nan)
    if 0 in states.layers and 0 not in set(scores.layer):
        layer_0 = control_uuas("layer_0", states, 0)
    best_layer = scores.layer[scores.best].item()
    untrained = {best_layer: control_uuas("untrained", untrained_states, best_layer)}
    return scores.assign(layer_0=layer_0, untrained=scores.layer.map(untrained))


def stack_tasks(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Join the tasks' scores, with the common columns first. There is no row if the treebank supports no task."""
    common = list(_COMMON_COLUMNS)
    if not tables:
        return pd.DataFrame(columns=common).astype(_COMMON_COLUMNS)
    scores = pd.concat(tables, ignore_index=True)
    return scores[[*common, *scores.columns.drop(common)]]


def _estimated_sentences(treebank: TreebankInputs) -> float:
    lines = sum(costs.rows_used(path, None, _USUAL_LINES) for path in treebank["files"].values())
    sentences = lines / _LINES_PER_SENTENCE
    return min(sentences, 3 * treebank["limit"]) if treebank["limit"] else sentences


def _fitting_cost(job: Job, store: Store) -> Cost:
    inputs = job.inputs
    encoder = costs.encoder_cost(job, store)
    device = pick_device(store.device)
    sentences = _estimated_sentences(inputs["treebank"])
    training_sentences = 0.6 * sentences

    classifier = inputs["classifier"]
    word_batches = _USUAL_EPOCHS * training_sentences * costs.SENTENCE_TOKENS / classifier.batch_size
    word_seconds = rates.classifier_batch_seconds(classifier.model_dump_json(), encoder.width, _USUAL_CLASSES, device)
    word_fits = len(set(inputs["tasks"]) - {TREES}) * (3 if inputs["controls"] else 1)
    layer_seconds = word_fits * word_batches * word_seconds
    if TREES in inputs["tasks"]:
        tree_batches = 2 * _USUAL_EPOCHS * training_sentences / inputs["tree_probe"].batch_size  # distance and depth
        tree_batches *= 1 + (len(inputs["seeds"]) - 1) / encoder.layers
        layer_seconds += tree_batches * rates.structural_batch_seconds(inputs["tree_probe"], encoder.width, device)

    reading_seconds = encoder.seconds_for(sentences) * (2 if inputs["controls"] else 1)
    test_state_bytes = 0.2 * sentences * costs.SENTENCE_TOKENS * encoder.layers * encoder.width * 4
    return Cost(reading_seconds + encoder.layers * layer_seconds, test_state_bytes)


LANGUAGE_PROBES = Step(
    "language-probes", version=2, run=_fit_tasks, gpu=True, cost=_fitting_cost, scores=("scores.parquet",)
)


def available_models(study: Study) -> dict[str, Model]:
    """The profile's models by name. One that cannot be had is left out, with a warning."""
    models = {}
    reasons = []
    for listed in study.profile.across_languages.models:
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
        ['upos', 'Number', 'trees']
    """
    scores = study.gather(fitting_jobs(study), "scores")
    if scores.empty:
        raise NotAvailable("No treebank supports any of the tasks. studies.language_tasks gives the reasons.")
    repeat_warnings(scores)
    return scores


EXPERIMENTS = {"across languages: probes": language_scores}
