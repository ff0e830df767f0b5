"""The tests of the first paper's claims. Their unit is a trained model.

Each entry of `claims.yaml` names a method of `MarecekTests` as its test's `kind`, and gives that method's arguments.
The methods share these:

- `level`: that of the interval;
- `of`: the architecture, "transformer" or "bridge";
- `measure`: a column of `model_measures`, or "BLEU" for the mean over a model's languages;
- `minus`: a second measure, which is subtracted from the first within each model.
"""

import copy
import math
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property, partial

import numpy as np
import pandas as pd

from polyprobe import stats
from polyprobe.errors import NotAvailable
from polyprobe.experiments.budgets import EQUAL_EPOCHS
from polyprobe.experiments.study import Study, not_run
from polyprobe.studies.claim import OFFICIAL_DATA, Finding
from polyprobe.studies.marecek import gates
from polyprobe.studies.marecek.arms import failed_gates
from polyprobe.studies.marecek.measures import (
    PROBING_TASKS,
    is_about_syntax,
    measure_baselines,
    measure_models,
    measure_without_each_group,
    measured_parts,
)
from polyprobe.studies.marecek.scenarios import BRIDGE, LONGER, MAIN, OTHER_BUDGET, TRANSFORMER, UNTRAINED, specs
from polyprobe.studies.steps.tasks import task_records

_ARCHITECTURES = {"transformer": TRANSFORMER, "bridge": BRIDGE}
_BLEU = "BLEU"

# From models with a `value` to an effect of the number of targets. None if the models lack the numbers that it needs.
TargetEffect = Callable[[pd.DataFrame], stats.Estimate | None]


def _bleu_by_language(models: pd.DataFrame) -> pd.DataFrame:
    """[model, language], with NaN where a model does not translate into a language."""
    return models.filter(like=f"{_BLEU}, ")


def within_languages(models: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Prepare BLEU for a slope that does not depend on which languages are easy.

    Returns the models with their mean BLEU as `value`, and each language's share in that mean, [model, language]. A
    regression holds those shares equal. A language counts for a bridge size only if that size was trained on it at
    each of its numbers of targets.
    """
    scores = _bleu_by_language(models).copy()
    for _, same_size in models.groupby("bridge_heads"):
        is_trained_at = scores.loc[same_size.index].notna().groupby(same_size.targets).any()  # [targets, language]
        scores.loc[same_size.index, ~is_trained_at.all()] = np.nan
    scores = scores.dropna(how="all")
    shares = scores.notna().div(scores.count(axis=1), axis=0)
    return models.loc[scores.index].assign(value=scores.mean(axis=1)), shares


def _values(models: pd.DataFrame, measure: str) -> pd.Series:
    """Each model's value of a measure. NaN if it was not measured."""
    columns = _bleu_by_language(models) if measure == _BLEU else models.reindex(columns=[measure])
    return columns.mean(axis=1)


def _select(
    table: pd.DataFrame, of: str, measure: str, minus: str | None = None, heads: list[int] | None = None
) -> pd.DataFrame:
    """The models of one architecture and of these bridge sizes that have the measure, with it as their `value`."""
    models = table[table.architecture == _ARCHITECTURES[of]]
    if heads:
        models = models[models.bridge_heads.isin(heads)]
    values = _values(models, measure)
    if minus:
        values = values - _values(models, minus)
    return models.assign(value=values).dropna(subset="value")


def _change_along_slope(models: pd.DataFrame, measure: str, level: float) -> stats.Estimate | None:
    """The slope against the number of targets, times their range. Bridge sizes and languages are held equal."""
    language_shares = pd.DataFrame()
    if measure == _BLEU and len(models):
        models, language_shares = within_languages(models)
    if models.targets.nunique() < 2:
        return None
    held_equal = pd.concat([pd.get_dummies(models.bridge_heads), language_shares], axis=1)
    slope = stats.slope(models.value, models.targets, held_equal, level)
    return slope.times(float(np.ptp(models.targets)))


def _several_targets_minus_one(models: pd.DataFrame, level: float) -> stats.Estimate | None:
    several = models.value[models.targets > 1]
    one = models.value[models.targets == 1]
    if several.empty or one.empty:
        return None
    return stats.difference(several, one, level)


def _on_other_budget(study: Study, trained: pd.DataFrame) -> pd.DataFrame:
    """Models with several numbers of targets, on the budget that the main ones do not have."""
    if study.profile.arms:  # Arms B and C have equal updates.
        return pd.concat([measure_models(study, LONGER).table, trained[trained.targets > 1]], ignore_index=True)
    # With one target the two budgets are the same, so those models belong to both.
    one_target = trained[trained.targets == 1]
    if not specs(study.profile, kind=OTHER_BUDGET):
        return one_target
    return pd.concat([one_target, measure_models(study, OTHER_BUDGET).table], ignore_index=True)


class MarecekTests:
    """The study's measures, with a method for each kind of test."""

    roles = ("parallel", "probing", "phrase_treebank", "dependency_treebank")  # of the catalog

    def __init__(self, study: Study) -> None:
        self._study = study
        self._profile = study.profile
        self._trained, self._missing_parts = measure_models(study, MAIN)
        self._untrained = measure_models(study, UNTRAINED).table
        self._other_budget = _on_other_budget(study, self._trained)
        self._failed_gates = failed_gates(study)
        self._baselines = measure_baselines(study, measured_parts(self._missing_parts))

    @cached_property
    def without_each_group(self) -> list["MarecekTests"]:
        """The same tests, each without one group of the test sentences. There are none unless the profile has arms."""
        if self._profile.arms is None:
            return []
        table = measure_without_each_group(self._study, MAIN, measured_parts(self._missing_parts))
        return [self._on(models) for _, models in table.groupby("without")]

    @cached_property
    def as_planned(self) -> "MarecekTests | None":
        """The same tests without the profile's `arms.added_models`. None if it has none."""
        patterns = self._profile.arms.added_models if self._profile.arms else []

        def planned(models: pd.DataFrame) -> pd.DataFrame:
            return models[[not any(fnmatchcase(name, pattern) for pattern in patterns) for name in models.model]]

        if len(planned(self._trained)) == len(self._trained):
            return None
        tests = self._on(planned(self._trained))
        tests._other_budget = planned(self._other_budget)  # noqa: SLF001
        tests.without_each_group = [self._on(planned(other._trained)) for other in self.without_each_group]  # noqa: SLF001
        return tests

    def _on(self, trained: pd.DataFrame) -> "MarecekTests":
        tests = copy.copy(self)
        tests._trained = trained  # noqa: SLF001
        return tests

    def trend(
        self,
        level: float,
        of: str,
        measure: str,
        minus: str | None = None,
        heads: list[int] | None = None,
        fewest: int = 1,
    ) -> Finding:
        """The change along the slope, from `fewest` targets to the most. `heads` keeps some bridge sizes only."""
        effect = partial(_change_along_slope, measure=measure, level=level)
        needs = f"two numbers of targets, from {fewest} up"
        return self._effect_of_targets(effect, needs, of, measure, minus, heads, fewest)

    def step(self, level: float, of: str, measure: str, minus: str | None = None) -> Finding:
        """The mean of the models with several targets, minus that of the models with one."""
        effect = partial(_several_targets_minus_one, level=level)
        return self._effect_of_targets(effect, "models with one target and with several", of, measure, minus)

    def gap(self, level: float, of: str, measure: str, minus: str) -> Finding:
        """The mean over models of one measure minus another."""
        models = self._trained_models(of, measure, minus)
        return self._with_gates(stats.difference(models.value, level=level), measure, models)

    def architectures(self, level: float, measure: str, heads: list[int]) -> Finding:
        """Bridges of these sizes minus Transformers, with the number of targets held equal."""
        bridges = self._trained_models("bridge", measure, heads=heads)
        models = pd.concat([self._trained_models("transformer", measure), bridges])
        is_bridge = models.architecture == BRIDGE
        estimate = stats.slope(models.value, is_bridge, pd.get_dummies(models.targets), level)
        return self._with_gates(estimate, measure, models)

    def size(self, level: float, measure: str, large: list[int]) -> Finding:
        """The change along the slope against log₂ of the heads, from the smallest bridge to the largest.

        The number of targets is held equal. At least one size must be `large`.
        """
        self._trained_models("bridge", measure, heads=large)
        models = self._trained_models("bridge", measure)
        log_heads = np.log2(models.bridge_heads.astype(float))
        doublings = float(np.ptp(log_heads))
        if doublings == 0:
            raise NotAvailable("it needs two bridge sizes")
        slope = stats.slope(models.value, log_heads, pd.get_dummies(models.targets), level)
        return self._with_gates(slope.times(doublings), measure, models)

    def _trained_models(
        self, of: str, measure: str, minus: str | None = None, heads: list[int] | None = None
    ) -> pd.DataFrame:
        """As `_select`. NotAvailable is raised, with the reason, if there is no such model."""
        if heads and not self._trained.bridge_heads.isin(heads).any():
            sizes = " or ".join(str(size) for size in heads)
            raise NotAvailable(f"the profile has no bridge of {sizes} heads")
        models = _select(self._trained, of, measure, minus, heads)
        if models.empty:
            raise NotAvailable(f"{measure} was not measured{self._why_not_measured(measure)}", OFFICIAL_DATA)
        return models

    def _why_not_measured(self, measure: str) -> str:
        """The end of a sentence: a probing task's own reason, or else those of the study's missing parts."""
        if measure in self._profile.probing.tasks and PROBING_TASKS not in self._missing_parts:
            task = task_records(self._study)[measure]
            if task.job is None:
                return ": " + task.row["status"].removeprefix(not_run(""))
        return "".join(f"; {part}: {reason}" for part, reason in self._missing_parts.items())

    def _effect_of_targets(
        self,
        effect: TargetEffect,
        needs: str,
        of: str,
        measure: str,
        minus: str | None,
        heads: list[int] | None = None,
        fewest: int = 1,
    ) -> Finding:
        """An effect among the study's models, set against the same effect among the controls on the other budget."""
        models = self._trained_models(of, measure, minus, heads)
        models = models[models.targets >= fewest]
        estimate = effect(models)
        if estimate is None:
            raise NotAvailable(f"it needs {needs}")
        controls = _select(self._other_budget, of, measure, minus, heads)
        control_estimate = effect(controls[controls.targets >= fewest])
        under_other_budget = math.nan if control_estimate is None else control_estimate.effect
        budget = models.budget.iloc[0]
        confound = gates.explained_by_budget(estimate.effect, under_other_budget, budget, is_contrast=bool(minus))
        return self._with_gates(estimate, measure, models, minus)._replace(confound=confound)

    def _baseline_not_beaten(self, measure: str, models: pd.DataFrame) -> str:
        """For the first group of models, by architecture and targets, that does not beat every control."""
        baselines = _values(self._baselines, measure).dropna()
        for (name, targets), group in models.groupby(["architecture", "targets"], sort=False):
            untrained = _values(self._untrained[self._untrained.architecture == name], measure).dropna()
            who = f"the {name} with {targets} target{'' if targets == 1 else 's'}"
            values = _values(group, measure)
            problem = gates.no_gain_over_baselines(who, values, baselines)
            problem = problem or gates.no_gain_over_untrained(who, values, untrained)
            if problem:
                return problem
        return ""

    def _with_gates(
        self, estimate: stats.Estimate, measure: str, models: pd.DataFrame, minus: str | None = None
    ) -> Finding:
        """An estimate from these models, with all that keeps it from deciding a claim."""
        architectures = set(models.architecture)
        weaknesses = []
        for of, name in _ARCHITECTURES.items():
            if name in architectures:
                trained = self._trained_models(of, measure).value
                untrained = _select(self._untrained, of, measure).value
                weaknesses.append(gates.no_gain_over_untrained(f"the {name}", trained, untrained))
                weaknesses.append(self._failed_gates.get(name, ""))
        for scored in (measure, minus):
            if scored and is_about_syntax(scored):
                weaknesses.append(self._baseline_not_beaten(scored, models))
        if measure == _BLEU:
            weaknesses.append(gates.poor_translations(_bleu_by_language(models), self._profile.controls.min_bleu))
        weaknesses.append(gates.shared_seeds(models.own_seed))

        has_other_batches = TRANSFORMER in architectures and self._profile.transformer.encode_once
        has_equal_epochs = EQUAL_EPOCHS in set(models.budget)
        notes = ["at equal epochs, so more targets also had more updates" if has_equal_epochs else ""]
        if measure in self._profile.probing.tasks:
            notes.append(gates.below_shortcut(_values(models, measure), _values(self._baselines, measure)))
        return Finding(
            estimate,
            untestable="encode_once changes what a batch holds" if has_other_batches else "",
            weakness="; ".join(filter(None, weaknesses)),
            note="; ".join(filter(None, notes)),
            bound_share=gates.bound_share(_values(models, measure)),
        )
