"""Every measure of the first study, as one number for each model. The claims are tested on these."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import Study, check_study
from polyprobe.probes.gold_trees import DEPENDENCIES, PHRASES
from polyprobe.studies.marecek import sentence_groups
from polyprobe.studies.marecek.attention import COUNTS, attention_scores, baseline_jobs, pool_heads
from polyprobe.studies.marecek.probing import sentence_encoders
from polyprobe.studies.marecek.scenarios import BRIDGE, LONGER, MAIN, MIXED, OTHER_BUDGET, TRANSFORMER, UNTRAINED, specs
from polyprobe.studies.marecek.structure import as_neighbour_chain, top_layer_words
from polyprobe.studies.marecek.translation import decoding_jobs, seeds_used, top_layer, training_jobs
from polyprobe.studies.steps.probing import probe_jobs
from polyprobe.studies.steps.tasks import shortcut_jobs, task_records

PRIMARY = "primary"  # the measure of a profile's `arms`
IN_EMBEDDINGS = "primary, embeddings"  # the same measure in a Transformer's layer 0
ADDED_BY_LAYERS = "primary, added by the layers"  # its top layer minus its layer 0
PROBING_TASKS = "probing tasks"  # one of the parts of the study
SYNTACTIC_TASKS = "syntactic tasks"
TASK_GROUPS = {  # as in §4.1
    SYNTACTIC_TASKS: ["BigramShift", "Depth", "TopConstituents"],
    "semantic tasks": ["SubjectNumber", "ObjectNumber", "Tense", "SemanticOddManOut", "CoordinationInversion"],
}
_TREE_MEASURES = ("phrase ", "dependency ", "UAS")  # how their names begin
_LONG_SENTENCE = 15  # words or more
_SMALLEST_SPREAD = 0.01  # one point

Measures = dict[str, pd.Series]  # by the measure's name: each model's value, as a share from 0 to 1


class MeasuredModels(NamedTuple):
    table: pd.DataFrame  # a row for each model and a column for each measure, in points
    missing: dict[str, str]  # why a part of the study gave no measures, by the part's name


def _bleu_scores(study: Study, kind: str) -> pd.DataFrame:
    return study.gather(decoding_jobs(study, kind=kind, with_second_test=False), "scores")


def _bleu_measures(study: Study, scores: pd.DataFrame) -> Measures:
    return {f"BLEU, {code}": rows.set_index("model").bleu / 100 for code, rows in scores.groupby("language")}


def task_weights(accuracies: pd.DataFrame) -> pd.Series:
    """wₜ = 1 / the standard deviation of task t over the models. `accuracies` is [model, task], as shares.

    In a plain mean, the task with the widest range would decide every comparison.
    """
    spreads = accuracies.std().fillna(0)
    return 1 / spreads.clip(lower=_SMALLEST_SPREAD)


def mean_over_tasks(accuracies: pd.DataFrame, weights: pd.Series) -> pd.Series:
    """Σ wₜ aₜ / Σ wₜ for each model, over the tasks t that have a weight. NaN if no task has one."""
    weighted = accuracies[weights.index] * weights
    return weighted.sum(axis=1, skipna=False, min_count=1) / weights.sum()


def _probing_scores(study: Study, kind: str) -> pd.DataFrame:
    return study.gather(probe_jobs(study, sentence_encoders(study, kind)), "scores")


def _accuracy_matrix(scores: pd.DataFrame) -> pd.DataFrame:
    """[model, task], from one row for each. The tasks keep their order."""
    return scores.pivot(index="model", columns="task", values="accuracy").reindex(columns=scores.task.unique())


def tasks_at_chance(scores: pd.DataFrame, class_counts: Mapping[str, Any]) -> list[str]:
    """The tasks on which the models' mean accuracy a is not clearly above guessing, on n test sentences:

        a − 1.96 √(a (1 − a) / n)  ≤  max(the majority class's accuracy, 1 / the number of classes)

    Models differ least on such a task, so its weight would otherwise be the greatest.
    """
    means = scores.groupby("task")[["accuracy", "majority", "examples"]].mean()
    lowest = means.accuracy - 1.96 * (means.accuracy * (1 - means.accuracy) / means.examples) ** 0.5
    chance = means.majority.clip(lower=1 / means.index.map(class_counts).to_series(index=means.index))
    return means.index[lowest <= chance].tolist()


def _study_task_weights(study: Study) -> pd.Series:
    """The weights come from the main models, and serve for the controls too.

    A task gets no weight if word counts or the first word nearly solve it, or if the models are at chance on it.
    """
    shortcuts = study.gather(shortcut_jobs(study), "scores")
    solved_tasks = shortcuts.task[shortcuts.nearly_solves]
    main_scores = top_layer(_probing_scores(study, MAIN))
    class_counts = {name: record.row.get("classes") for name, record in task_records(study).items()}
    unweighted = [*solved_tasks, *tasks_at_chance(main_scores, class_counts)]
    accuracies = _accuracy_matrix(main_scores).drop(columns=unweighted, errors="ignore")
    if study.profile.probing.mean == "balanced":
        return task_weights(accuracies)
    return pd.Series(1.0, index=accuracies.columns)


def _probing_measures(study: Study, scores: pd.DataFrame) -> Measures:
    top = _accuracy_matrix(top_layer(scores))
    first_transformer_layer = scores.query("layer == 1 and bridge_heads == 0")
    first = _accuracy_matrix(first_transformer_layer).reindex(columns=top.columns)
    weights = _study_task_weights(study).filter(top.columns)

    measures = {task: top[task] for task in top}
    for group, tasks in TASK_GROUPS.items():
        measures[group] = mean_over_tasks(top, weights.filter(tasks))
    measures["all tasks"] = mean_over_tasks(top, weights)
    measures["all tasks, layer 1"] = mean_over_tasks(first, weights)
    if study.profile.arms:
        embeddings = _accuracy_matrix(scores.query("layer == 0 and bridge_heads == 0"))
        for name, accuracies in {PRIMARY: top, IN_EMBEDDINGS: embeddings}.items():
            measures[name] = accuracies.reindex(columns=study.profile.arms.primary).mean(axis=1, skipna=False)
        measures[ADDED_BY_LAYERS] = measures[PRIMARY] - measures[IN_EMBEDDINGS]
    return measures


def _precision_and_recall(scores: pd.DataFrame, suffix: str = "") -> Measures:
    """From each model's counts, pooled over these rows. A target counts with its first source of trees only."""
    measures = {}
    for target, name in {PHRASES: "phrase", DEPENDENCIES: "dependency"}.items():
        rows = scores[scores.target == target]
        if rows.empty:
            continue
        rows = rows[rows.trees == rows.trees.iloc[0]]
        counts = rows.groupby("model")[COUNTS].sum()
        # A model that found nothing has a precision of 0.
        measures[f"{name} precision{suffix}"] = counts.hit / counts.found.clip(lower=1e-9)
        measures[f"{name} recall{suffix}"] = counts.hit / counts.gold
    return measures


def _self_attention_scores(study: Study, kind: str) -> pd.DataFrame:
    return pool_heads(study, attention_scores(study, kind, TRANSFORMER))


def _self_attention_measures(study: Study, layers: pd.DataFrame) -> Measures:
    highest_lower_layer = max(1, layers.layer.max() - 2)
    lower_layers = layers[layers.layer <= highest_lower_layer]
    return _precision_and_recall(top_layer(layers)) | _precision_and_recall(lower_layers, ", lower layers")


def _bridge_scores(study: Study, kind: str) -> pd.DataFrame:
    return attention_scores(study, kind, BRIDGE)


def _bridge_measures(study: Study, scores: pd.DataFrame) -> Measures:
    return _precision_and_recall(scores)


def _structural_measures(study: Study, words: pd.DataFrame) -> Measures:
    subsets = {
        "UAS": words,
        "UAS, open class": words[words.word_class == "open"],
        "UAS, closed class": words[words.word_class == "closed"],
        "UAS, long sentences": words[words.length >= _LONG_SENTENCE],
        "UAS, short sentences": words[words.length < _LONG_SENTENCE],
    }
    return {name: (rows["head"] == rows.predicted).groupby(rows.model).mean() for name, rows in subsets.items()}


class _Part(NamedTuple):
    """One experiment: how to get the scores of one kind of model, and how to turn such a table into measures."""

    scores: Callable[[Study, str], pd.DataFrame]
    scores_without_each_group: Callable[[Study, str], pd.DataFrame]
    measures: Callable[[Study, pd.DataFrame], Measures]


_PARTS = {
    "BLEU": _Part(_bleu_scores, sentence_groups.bleu, _bleu_measures),
    PROBING_TASKS: _Part(_probing_scores, sentence_groups.accuracies, _probing_measures),
    "self-attention": _Part(_self_attention_scores, sentence_groups.self_attention, _self_attention_measures),
    "bridge phrases": _Part(_bridge_scores, partial(sentence_groups.attention, architecture=BRIDGE), _bridge_measures),
    "structural probe": _Part(top_layer_words, sentence_groups.structural_words, _structural_measures),
}


def _with_measures(table: pd.DataFrame, measures: Measures) -> pd.DataFrame:
    """Transformers and bridges both have a phrase precision, so a part may fill the gaps of an earlier column."""
    points = 100 * pd.DataFrame(measures)
    columns = list(dict.fromkeys([*table.columns, *points.columns]))
    return table.combine_first(points).reindex(index=table.index, columns=columns)


def measure_models(study: Study, kind: str, parts: Sequence[str] = tuple(_PARTS)) -> MeasuredModels:
    """The measures of these parts for every model of one kind, with the `own_seed` that each was trained from."""
    table = pd.DataFrame([spec.columns for spec in specs(study.profile, kind=kind)]).set_index("model")
    missing = {}
    for name in parts:
        part = _PARTS[name]
        try:
            table = _with_measures(table, part.measures(study, part.scores(study, kind)))
        except NotAvailable as error:
            missing[name] = str(error)
    if len(missing) < len(parts):  # only then have the models been trained
        table["own_seed"] = pd.Series(seeds_used(study, kind=kind))
    return MeasuredModels(table.reset_index(), missing)


def measure_with_training_length(study: Study, kind: str, parts: Sequence[str]) -> pd.DataFrame:
    """The table of `measure_models`, with the `updates` and `epochs` that each model was trained for."""
    history = study.gather(training_jobs(study, kind=kind), "history")
    lengths = history.groupby("model").agg(updates=("update", "max"), epochs=("epoch", "max"))
    return measure_models(study, kind, parts).table.join(lengths, on="model")


def measure_without_each_group(study: Study, kind: str, parts: Sequence[str] = tuple(_PARTS)) -> pd.DataFrame:
    """The table of `measure_models`, with a row for each model and each group of sentences that it is `without`."""
    assert study.profile.arms is not None
    models = pd.DataFrame([spec.columns for spec in specs(study.profile, kind=kind)])
    groups = pd.DataFrame({"without": range(study.profile.arms.sentence_groups)})
    table = models.merge(groups, how="cross")
    table = table.assign(own_seed=table.model.map(seeds_used(study, kind=kind))).set_index(_model_and_group(table))
    for name in parts:
        part = _PARTS[name]
        scores = part.scores_without_each_group(study, kind)
        # A measure is computed for each `model`, so each model and group gets a name of its own.
        table = _with_measures(table, part.measures(study, scores.assign(model=_model_and_group(scores))))
    return table.reset_index(drop=True)


def _model_and_group(rows: pd.DataFrame) -> pd.Series:
    return rows.model + " without " + rows.without.astype(str)


def measured_parts(missing: dict[str, str]) -> list[str]:
    return [name for name in _PARTS if name not in missing]


def measure_baselines(study: Study, parts: Sequence[str]) -> pd.DataFrame:
    """What rules that know no syntax score: [baseline, measure] in points, and NaN where a rule does not apply."""
    measures: Measures = {}
    if PROBING_TASKS in parts:
        shortcuts = study.gather(shortcut_jobs(study), "scores")
        measures |= _probing_measures(study, shortcuts.assign(model=shortcuts.control, layer=0, bridge_heads=0))
    if "self-attention" in parts or "bridge phrases" in parts:
        rules = study.gather(baseline_jobs(study), "scores")
        for suffix in ("", ", lower layers"):
            measures |= _precision_and_recall(rules.assign(model=rules.control), suffix)
    if "structural probe" in parts:
        measures |= _structural_measures(study, as_neighbour_chain(top_layer_words(study, MAIN)))
    return 100 * pd.DataFrame(measures)


def is_about_syntax(measure: str | None) -> bool:
    """Whether a measure compares with trees, or is one of the probing tasks that §4.1 calls syntactic."""
    is_task = measure == SYNTACTIC_TASKS or measure in TASK_GROUPS[SYNTACTIC_TASKS]
    return is_task or str(measure).startswith(_TREE_MEASURES)


def model_measures(study: Study) -> pd.DataFrame:
    """Put every measure of the first study into one table.

    A Transformer counts with its top layer, unless the column says otherwise. Its "lower layers" are all but the last
    two, and at least the first. Long sentences have 15 words or more. BLEU is on the corpus's own test set. A mean over
    tasks weighs each by the inverse of its spread over the models, and leaves out those that a shortcut nearly solves
    and those on which the models are at chance.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each model, with a column for each measure, in points from 0 to 100. The untrained models are among
        them, with 0 `targets`.

    Examples:
        >>> from polyprobe import studies
        >>> measures = studies.model_measures(studies.load("quick"))
        >>> measures.groupby("targets")[["all tasks", "UAS"]].mean().index.tolist()
        [0, 1, 3, 5]
    """
    check_study(study)
    return pd.concat([measure_models(study, kind).table for kind in (MAIN, UNTRAINED)], ignore_index=True)


def training_budgets(study: Study) -> pd.DataFrame:
    """Compare more targets at equal updates with more targets at equal epochs.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `architecture`, number of `targets` and `budget`, with means over its `models`: the `updates`
        and `epochs` of training, BLEU into the first target language, probing accuracy and UAS.

    Raises:
        NotAvailable: If `controls.other_budget` names no number of targets that the profile trains.

    Examples:
        >>> from polyprobe import studies
        >>> budgets = studies.training_budgets(studies.load("quick"))
        >>> budgets.query("architecture == 'Transformer'")[["targets", "budget", "updates"]]
           targets         budget  updates
        0        1  equal updates     1100
        1        3  equal updates     1100
        2        3   equal epochs     3300
        3        5  equal updates     1100
    """
    check_study(study)
    controls = specs(study.profile, kind=OTHER_BUDGET)
    if not controls:
        raise NotAvailable("controls.other_budget names no number of targets")
    parts = ["BLEU", PROBING_TASKS, "structural probe"]
    table = pd.concat([measure_with_training_length(study, kind, parts) for kind in (MAIN, OTHER_BUDGET)])
    table = table[table.bridge_heads.isin([spec.bridge_heads for spec in controls])]
    first_target = controls[0].languages[0]
    measures = table.columns.intersection([f"BLEU, {first_target}", "all tasks", "UAS"])

    groups = table.groupby(["architecture", "targets", "budget"], sort=False)
    means = groups[["updates", "epochs", *measures]].mean()
    means = means.assign(models=groups.size()).astype({"updates": int}).reset_index()
    return means.sort_values(["architecture", "targets"], ascending=[False, True], ignore_index=True)


def _measure_controls(part: str, kind: str, study: Study) -> None:
    if specs(study.profile, kind=kind):
        _PARTS[part].scores(study, kind)


def _measure_groups(part: str, kind: str, study: Study) -> None:
    if study.profile.arms and specs(study.profile, kind=kind):
        _PARTS[part].scores_without_each_group(study, kind)


EXPERIMENTS = {
    **{f"{part} of untrained models": partial(_measure_controls, part, UNTRAINED) for part in _PARTS},
    **{f"{part} on the other budget": partial(_measure_controls, part, OTHER_BUDGET) for part in _PARTS},
    **{f"{part} in arm C": partial(_measure_controls, part, LONGER) for part in _PARTS},
    **{f"{part} by group of sentences": partial(_measure_groups, part, MAIN) for part in _PARTS},
    "probing tasks by group of sentences in arm C": partial(_measure_groups, PROBING_TASKS, LONGER),
    "BLEU in arm M": partial(_measure_controls, "BLEU", MIXED),
    "probing tasks by group of sentences in arm M": partial(_measure_groups, PROBING_TASKS, MIXED),
}
