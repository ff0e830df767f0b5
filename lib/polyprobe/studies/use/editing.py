"""One model on one treebank: where the feature can be read, what its edits do, and what each head does."""

from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe import behaviour, probes
from polyprobe.behaviour.effects import edits_by_layer, with_random_rows
from polyprobe.encoders.edits import SUBJECT, Edit
from polyprobe.errors import InputError, NotAvailable, suggest
from polyprobe.experiments.study import LabelledJob, Study, check_study
from polyprobe.probes.gold_trees import DEPENDENCIES
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.across_languages.treebanks import TreebankInputs, read_splits
from polyprobe.studies.models import open_encoder
from polyprobe.studies.steps import costs
from polyprobe.studies.use.inputs import (
    Selection,
    make_pairs,
    make_task,
    pair_selection,
    task_selection,
    use_models,
    use_treebanks,
)

_SCORES = "scores.parquet"
_PRECISION_SENTENCES = 200  # of dev, on which a head's attention is scored
_USUAL_SENTENCES = 2000  # in a split with no limit
_USUAL_HEADS = 12


def _write_scores(workspace: Workspace, table: pd.DataFrame | None) -> None:
    """A treebank that gives no task or no pairs has no rows. `agreement_counts` says why."""
    (pd.DataFrame() if table is None else table).to_parquet(workspace.folder / _SCORES)


def _fit_edits(
    workspace: Workspace, model: Any, treebank: TreebankInputs, task: Selection, layers: Any, **model_options: Any
) -> None:
    try:
        words = make_task(read_splits(**treebank), **task)
    except NotAvailable:
        return _write_scores(workspace, None)
    states = probes.States(open_encoder(model, workspace.device, **model_options), layers)
    states.checkpoints = workspace.checkpoints
    scores = probes.words(states, words, controls=False, device=workspace.device)
    for edit in edits_by_layer(states, words):
        edit.save(workspace.folder / f"{edit.kind}-{edit.layer}.safetensors")
    return _write_scores(workspace, scores)


def _saved_edits(folder: Path) -> list[Edit]:
    edits = [behaviour.load_edit(path) for path in sorted(folder.glob("*.safetensors"))]
    return sorted(edits, key=lambda edit: edit.untouched_blocks)


def _apply_edits(
    workspace: Workspace,
    model: Any,
    treebank: TreebankInputs,
    pairs: Selection,
    fitted: Path,
    steering: Path | None,
    method: str | None,
    controls: int,
    seed: int,
    **model_options: Any,
) -> None:
    """`fitted` has this language's edits, and `steering` those of the language whose direction is tried here."""
    edits = _saved_edits(fitted)
    try:
        minimal_pairs = make_pairs(read_splits(**treebank), **pairs)
    except NotAvailable:
        edits = []
    if not edits:
        return _write_scores(workspace, None)
    other_flips = {edit.layer: edit for edit in (_saved_edits(steering) if steering else []) if edit.kind == "flip"}
    flips = [edit for edit in edits if edit.kind == "flip" and edit.layer in other_flips]
    edits += [flip.along(other_flips[flip.layer]) for flip in flips if flip.labels == other_flips[flip.layer].labels]
    encoder = open_encoder(model, workspace.device, **model_options)
    at_subject = [edit.only(SUBJECT) for edit in edits]
    effects = behaviour.effect(encoder, at_subject, minimal_pairs, method, controls=controls, seed=seed)
    return _write_scores(workspace, with_random_rows(effects))


def _silence_heads(
    workspace: Workspace, model: Any, treebank: TreebankInputs, pairs: Selection, method: Any, **model_options: Any
) -> None:
    splits = read_splits(**treebank)
    encoder = open_encoder(model, workspace.device, **model_options)
    effects = behaviour.head_effects(encoder, make_pairs(splits, **pairs), method=method)
    attention = probes.attention(encoder, splits["dev"][:_PRECISION_SENTENCES])
    precision = attention[(attention.target == DEPENDENCIES) & (attention.reading == "raw")]
    _write_scores(workspace, effects.merge(precision[["layer", "head", "precision"]]))


def _fitting_cost(job: Job, store: Store) -> Cost:
    sentences = 3 * (job.inputs["task"]["sentences"] or _USUAL_SENTENCES)
    return Cost(costs.encoder_cost(job, store).seconds_for(sentences), costs.SMALL_TABLE_BYTES)


def _pass_seconds(job: Job, store: Store) -> float:
    """One pass over the pairs and the loss. An edit costs half of that on average, since lower blocks are not run."""
    inputs_for_pair = 3 if job.inputs["method"] in ("masked-word", "causal") else 2 * costs.SENTENCE_TOKENS
    return costs.encoder_cost(job, store).seconds_for(job.inputs["pairs"]["pairs"] * inputs_for_pair)


def _applying_cost(job: Job, store: Store) -> Cost:
    layers = costs.encoder_cost(job.inputs["fitted"], store).layers
    edits = layers * (3 if job.inputs["steering"] else 2) * (1 + job.inputs["controls"])
    return Cost(_pass_seconds(job, store) * (1 + edits / 2), costs.SMALL_TABLE_BYTES)


def _silencing_cost(job: Job, store: Store) -> Cost:
    heads = (costs.encoder_cost(job, store).layers - 1) * _USUAL_HEADS
    return Cost(_pass_seconds(job, store) * (1 + heads / 2), costs.SMALL_TABLE_BYTES)


FIT_EDITS = Step("fit-edits", version=1, run=_fit_edits, gpu=True, cost=_fitting_cost, scores=(_SCORES,))
APPLY_EDITS = Step("apply-edits", version=1, run=_apply_edits, gpu=True, cost=_applying_cost, scores=(_SCORES,))
SILENCE_HEADS = Step("silence-heads", version=1, run=_silence_heads, gpu=True, cost=_silencing_cost, scores=(_SCORES,))


def _fitting_jobs(study: Study) -> list[LabelledJob]:
    treebanks = use_treebanks(study)
    jobs = []
    for name, (model, entry) in use_models(study).items():
        for language, treebank in treebanks.items():
            inputs = {"treebank": treebank, "task": task_selection(study), "layers": entry.layers}
            job = FIT_EDITS.job(f"{name} on {language}", **inputs, **model.job_inputs())
            jobs.append(LabelledJob({"model": name, "language": language}, job))
    return jobs


def _scores(study: Study, jobs: list[LabelledJob]) -> pd.DataFrame:
    scores = study.gather(jobs, "scores")
    if scores.empty:
        raise NotAvailable("No treebank has the feature and gives pairs. studies.agreement_counts has the reasons.")
    return scores


def use_probes(study: Study) -> pd.DataFrame:
    """Probe each model of the profile's `use` for the feature, in the layers that are edited.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `model`, `language` and `layer`, with the columns of a word probe's `score`.

    Examples:
        >>> from polyprobe import studies
        >>> studies.use_probes(studies.load("quick")).layer.tolist()
        [0, 1, 2]
    """
    check_study(study)
    return _scores(study, _fitting_jobs(study))


def use_effects(study: Study) -> pd.DataFrame:
    """Erase and flip the subject's feature in each layer, and measure how each model's choice of the verb changes.

    Args:
        study: From `studies.load`.

    Returns:
        The table of `behaviour.use` for each `model` and `language`. Each language after the first also has the edit
        "steer". It moves the states as far as the flip does, but in the first language's direction.

    Examples:
        >>> from polyprobe import studies
        >>> studies.use_effects(studies.load("quick")).edit.unique().tolist()
        ['erase', 'flip', 'random']
    """
    check_study(study)
    fitting_jobs = _fitting_jobs(study)
    models = use_models(study)
    jobs = []
    for columns, fitted in fitting_jobs:
        model, entry = models[columns["model"]]
        first = next(job for other, job in fitting_jobs if other["model"] == columns["model"])
        job = APPLY_EDITS.job(
            fitted.label,
            treebank=fitted.inputs["treebank"],
            pairs=pair_selection(study),
            fitted=fitted,
            steering=None if first is fitted else first,
            method=entry.method,
            controls=study.profile.use.controls,
            seed=study.profile.seeds[0],
            **model.job_inputs(),
        )
        jobs.append(LabelledJob(columns, job))
    return _scores(study, jobs)


def use_heads(study: Study) -> pd.DataFrame:
    """Silence each head in turn, on the pairs of the languages in the profile's `use.heads`.

    Args:
        study: From `studies.load`.

    Returns:
        The table of `behaviour.head_effects` for each `model` and `language`. Each head also has its dependency
        `precision` on 200 dev sentences: the share of its attention that runs along the tree (Mareček Eq. 5). The table
        is empty if `use.heads` is.

    Examples:
        >>> from polyprobe import studies
        >>> heads = studies.use_heads(studies.load("quick"))
        >>> heads.layer.unique().tolist(), "precision" in heads
        ([1, 2], True)
    """
    check_study(study)
    treebanks = use_treebanks(study) if study.profile.use.heads else {}
    jobs = []
    for language in study.profile.use.heads:
        if language not in treebanks:
            raise InputError(f"use.heads names '{language}', which has no treebank. {suggest(language, treebanks)}")
        for name, (model, entry) in use_models(study).items():
            inputs = {"treebank": treebanks[language], "pairs": pair_selection(study), "method": entry.method}
            job = SILENCE_HEADS.job(f"{name} on {language}", **inputs, **model.job_inputs())
            jobs.append(LabelledJob({"model": name, "language": language}, job))
    return study.gather(jobs, "scores") if jobs else pd.DataFrame()


EXPERIMENTS = {"use: probes": use_probes, "use: edits": use_effects, "use: heads": use_heads}
