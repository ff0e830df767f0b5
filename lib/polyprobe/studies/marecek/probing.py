"""Mareček §4.1: the ten probing tasks on every translator, with their controls."""

from pathlib import Path

import pandas as pd

from polyprobe.errors import InputError, NotAvailable, suggest
from polyprobe.experiments.study import PROVENANCE, LabelledJob, Study, check_study
from polyprobe.runs.job import Step, Workspace
from polyprobe.studies.marecek.scenarios import MAIN, UNTRAINED
from polyprobe.studies.marecek.translation import training_jobs, translator_models
from polyprobe.studies.models import LabelledModel
from polyprobe.studies.steps.corpus import main_corpus_job, read_split
from polyprobe.studies.steps.probing import (
    DESCRIPTION_LENGTH,
    control_scores,
    jobs_beside_probes,
    probe_jobs,
    repeat_warnings,
)
from polyprobe.studies.steps.tasks import read_task, task_jobs, with_sentences
from polyprobe.text.languages import SOURCE
from polyprobe.text.moses import moses_style, tokenise
from polyprobe.text.words import has_letter


def sentence_encoders(study: Study, kind: str = MAIN) -> list[LabelledModel]:
    """The translators, each with the profile's way of pooling its states into a sentence vector."""
    settings = study.profile.probing
    models = []
    for columns, model in translator_models(study, kind=kind):
        pooling = settings.bridge_pooling if columns["bridge_heads"] else settings.transformer_pooling
        models.append(LabelledModel(columns, model.read_with(pooling=pooling)))
    return models


def _check_task_name(study: Study, name: str | None) -> None:
    if name is not None and name not in study.profile.probing.tasks:
        raise InputError(f"The profile has no task '{name}'. {suggest(name, study.profile.probing.tasks)}")


def probing_scores(study: Study) -> pd.DataFrame:
    """Probe every translator's sentence vectors on every task that can be run.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each model, `task` and `layer`, with the columns of `probes.sentence`.

    Examples:
        >>> from polyprobe import studies
        >>> scores = studies.probing_scores(studies.load("quick"))
        >>> scores.query("model == 'transformer de seed 1' and task == 'Tense'").layer.tolist()
        [0, 1, 2]
    """
    check_study(study)
    scores = study.gather(probe_jobs(study, sentence_encoders(study)), "scores")
    repeat_warnings(scores)
    return scores


def probing_predictions(study: Study, name: str) -> pd.DataFrame:
    """The probes' answers on one task.

    Args:
        study: From `studies.load`.
        name: One of the profile's tasks, such as "Tense".

    Returns:
        A row for each model, `layer` and test `example`, with its `label`, the `predicted` one and the `confidence`.
        `example` is the row number in `probing_task`.

    Examples:
        >>> from polyprobe import studies
        >>> answers = studies.probing_predictions(studies.load("quick"), "Tense")
        >>> answers.example.nunique()
        200
    """
    check_study(study)
    _check_task_name(study, name)
    return study.gather(probe_jobs(study, sentence_encoders(study), only_task=name), "predictions")


def probing_examples(study: Study, name: str | None = None) -> pd.DataFrame:
    """The probes' answers with their sentences, for `views.confusion_explorer`.

    Args:
        study: From `studies.load`.
        name: One of the profile's tasks. By default, all.

    Returns:
        The rows of `probing_predictions`, with each `sentence` and each model's `folder`.

    Examples:
        >>> from polyprobe import studies
        >>> examples = studies.probing_examples(studies.load("quick"), "Tense")
        >>> {"sentence", "label", "predicted"} <= set(examples.columns)
        True
    """
    check_study(study)
    _check_task_name(study, name)
    folders = {columns["model"]: str(study.store.folder(job)) for columns, job in training_jobs(study)}
    models = [
        LabelledModel(columns | {"folder": folders[columns["model"]]}, model)
        for columns, model in sentence_encoders(study)
    ]
    predictions = study.gather(probe_jobs(study, models, only_task=name), "predictions")
    return with_sentences(study, predictions)


def _description_length_jobs(study: Study) -> list[LabelledJob]:
    """There are none unless the profile asks for them."""
    if not study.profile.controls.description_length:
        return []
    models = sentence_encoders(study) + sentence_encoders(study, UNTRAINED)
    return jobs_beside_probes(DESCRIPTION_LENGTH, probe_jobs(study, models))


def probing_controls(study: Study) -> pd.DataFrame:
    """Score what a probe gets without any linguistic knowledge.

    The controls are the untrained models in their top layer, a bag of embeddings, shuffled labels, sentence length
    alone, word counts, and the first word alone. The bag and the shuffled labels use each architecture's first model
    with the most targets. Call this before `probing_scores`, and the two share their features.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `control`, model and `task`, with the columns of `probes.sentence`. `nearly_solves` marks a
        shortcut that all but solves its task.

    Examples:
        >>> from polyprobe import studies
        >>> controls = studies.probing_controls(studies.load("quick"))
        >>> sorted(controls.control.unique())
        ['bag of embeddings', 'first word', 'length alone', 'shuffled labels', 'untrained encoder', 'word counts']
    """
    check_study(study)
    most_targets_first = sorted(sentence_encoders(study), key=lambda model: -model.columns["targets"])
    # The list is read backwards, so each entry ends up holding the first model of its architecture.
    first_of_architecture = {model.columns["architecture"]: model for model in reversed(most_targets_first)}
    table = control_scores(
        study,
        probes=probe_jobs(study, list(first_of_architecture.values())),
        untrained_probes=probe_jobs(study, sentence_encoders(study, UNTRAINED)),
        same_wave=probe_jobs(study, most_targets_first) + _description_length_jobs(study),
    )
    # A shortcut has no layer, and so is never in a lower one.
    is_lower_layer = table.layer < table.groupby("model").layer.transform("max")
    return table[~is_lower_layer].reset_index(drop=True)


def description_lengths(study: Study) -> pd.DataFrame:
    """Measure how well each model's vectors compress each task's labels (Voita and Titov 2020).

    Args:
        study: From `studies.load`, with `controls.description_length` set.

    Returns:
        A row for each model, `task` and `layer`, with the columns of `probes.description_length`. The untrained models
        are among them, with 0 `targets`.

    Raises:
        NotAvailable: If the profile does not ask for this measure.

    Examples:
        >>> from polyprobe import studies
        >>> changes = ["controls.description_length=true", "probing.tasks=[Tense]", "compute.workers=1"]
        >>> changes += ["scenarios.targets=[1]", "bridge.heads=[10]", "probing.classifier.max_epochs=2"]
        >>> lengths = studies.description_lengths(studies.load("quick", overrides=changes))
        >>> sorted(set(lengths.targets))
        [0, 1]
    """
    check_study(study)
    jobs = _description_length_jobs(study)
    if not jobs:
        raise NotAvailable("controls.description_length is false")
    return study.gather(jobs, "scores")


def _lower_case_words(tokens: list[str]) -> list[str]:
    """Numbers and punctuation are left out."""
    return [token.lower() for token in tokens if has_letter(token)]


def _measure_coverage(workspace: Workspace, corpus: Path, tasks: dict[str, Path]) -> None:
    training_words = set()
    for text in read_split(corpus, "train")[SOURCE]:
        training_words.update(_lower_case_words(tokenise(text, SOURCE)))

    def share_seen(words: pd.Series) -> float:
        return words.isin(training_words).mean()

    rows = []
    for name, folder in tasks.items():
        task = read_task(folder, name)
        tokens = pd.Series([word for text in task.sentence for word in _lower_case_words(moses_style(text.split()))])
        row = {"task": name, "tokens": share_seen(tokens), "types": share_seen(tokens.drop_duplicates())}
        if name == "WordContent":  # its labels are words
            row["target_words"] = share_seen(task.label.str.lower().drop_duplicates())
        rows.append(row)
    shares = pd.DataFrame(rows, columns=["task", "tokens", "types", "target_words"])
    shares.to_parquet(workspace.folder / "shares.parquet")


COVERAGE = Step("coverage", version=1, run=_measure_coverage)


def task_coverage(study: Study) -> pd.DataFrame:
    """Measure how much of each task's vocabulary the translators saw in training.

    Case is ignored. A word that a translator never saw reaches its encoder as pieces of other words.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `task`, with the shares from 0 to 1 of its word `tokens`, of its word `types`, and for
        WordContent of its `target_words`, that occur in the English training text.

    Examples:
        >>> from polyprobe import studies
        >>> coverage = studies.task_coverage(studies.load("quick")).set_index("task")
        >>> float(coverage.tokens["Tense"])  # the builtin grammar has one small lexicon
        1.0
    """
    check_study(study)
    job = COVERAGE.job("the tasks' words", corpus=main_corpus_job(study), tasks=task_jobs(study))
    return study.gather([LabelledJob({}, job)], "shares").drop(columns=PROVENANCE)


EXPERIMENTS = {"probing tasks": probing_scores, "probing controls": probing_controls, "task coverage": task_coverage}
