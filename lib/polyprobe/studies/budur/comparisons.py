"""Intervals and paired tests on NLI predictions.

The pairs of one premise are not independent of each other, so the bootstrap resamples premises.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from polyprobe import stats
from polyprobe.errors import NotAvailable
from polyprobe.stats.many_tests import corrected_level, corrected_p
from polyprobe.studies.budur.results import Results, check_results

_PAIR_KEYS = ["trained_on", "fold", "row"]


class PairScores(NamedTuple):
    """Each pair's score in points, 100 for the right label and 0 for a wrong one."""

    model: np.ndarray  # [seed, pair]; the mean, where a seed has several models
    premises: np.ndarray  # [pair]: each pair's premise
    commonest_label: np.ndarray  # [pair]: the score of always giving the fold's commonest label
    hypothesis_only: np.ndarray  # [pair]: the score of that control, or of the commonest label if it was not run


def pair_scores(predictions: pd.DataFrame) -> PairScores:
    """The pairs are sorted by their keys, so two models' scores can be compared pair by pair."""
    if predictions.empty:
        raise NotAvailable("no model was run")
    scored = predictions.assign(points=100.0 * (predictions.label == predictions.predicted))
    by_seed = scored.pivot_table(values="points", index=_PAIR_KEYS, columns="seed")  # [pair, seed]
    pairs = scored.drop_duplicates(_PAIR_KEYS).set_index(_PAIR_KEYS).loc[by_seed.index]
    commonest = pairs.groupby(["trained_on", "fold"]).label.transform(lambda labels: labels.mode()[0])
    guesses = pairs.get("hypothesis_only", default=commonest)
    return PairScores(
        model=by_seed.dropna(axis=1).to_numpy().T,  # a seed that lacks some pairs is left out
        premises=pairs.premise.to_numpy(),
        commonest_label=100.0 * (pairs.label == commonest).to_numpy(),
        hypothesis_only=100.0 * (pairs.label == guesses).to_numpy(),
    )


def accuracy_intervals(results: Results) -> pd.DataFrame:
    """Give each accuracy its 95% interval, from a bootstrap over premises and seeds.

    Args:
        results: From `pretrained_encoders`, `morphological_parsers` or `human_translations`.

    Returns:
        A row for each training set, `model` and `fold`: the `accuracy` in percent, its interval (`low`, `high`), and
        the numbers of `seeds` and `premises`.

    Examples:
        >>> from polyprobe import studies
        >>> results = studies.pretrained_encoders(studies.load("quick"))
        >>> table = studies.accuracy_intervals(results)
        >>> bool(table.accuracy.between(table.low, table.high).all())
        True
    """
    check_results(results)
    rows = []
    for run_and_fold, predictions in results.predictions.groupby(["trained_on", "model", "fold"], sort=False):
        scores = pair_scores(predictions)
        mean = stats.bootstrap_mean(scores.model, scores.premises)
        seeds = len(scores.model)
        rows.append((*run_and_fold, mean.effect, mean.low, mean.high, seeds, mean.units))
    return pd.DataFrame(rows, columns=["trained_on", "model", "fold", "accuracy", "low", "high", "seeds", "premises"])


def _model_pairs(models: list[tuple[str, str]], against: str | None) -> list[tuple[str, str, str]]:
    """From (training set, model) to (training set, model, baseline). The baseline is `against`, or the earlier one."""
    comparisons = []
    for (earlier_set, earlier), (later_set, later) in combinations(models, 2):
        if earlier_set != later_set:
            continue
        if against is None or against == earlier:
            comparisons.append((earlier_set, later, earlier))
        elif against == later:
            comparisons.append((earlier_set, earlier, later))
    return comparisons


def paired_tests(results: Results, against: str | None = None) -> pd.DataFrame:
    """Compare the models of each training set two by two, on all its scored pairs.

    With m comparisons, each interval has the level 1 - 0.05 / m and each p is multiplied by m, so that all hold
    together at 95% (Bonferroni).

    Args:
        results: From `pretrained_encoders`, `morphological_parsers` or `human_translations`.
        against: A model's name, to compare each other model with that one only.

    Returns:
        A row for each comparison: the accuracy of `model` minus that of `against`, as a `difference` in points, with
        its interval (`low`, `high`) and `p`.

    Examples:
        >>> from polyprobe import studies
        >>> results = studies.pretrained_encoders(studies.load("quick"))
        >>> studies.paired_tests(results, against="tiny-En")[["model", "against"]].head(2)
                 model  against
        0   tiny-Multi  tiny-En
        1  tiny-Target  tiny-En
    """
    check_results(results)
    groups = results.predictions.groupby(["trained_on", "model"], sort=False)
    scores = {key: pair_scores(predictions) for key, predictions in groups}
    comparisons = _model_pairs(list(scores), against)
    rows = []
    for trained_on, model, baseline in comparisons:
        model_scores = scores[trained_on, model]
        baseline_scores = scores[trained_on, baseline]
        level = corrected_level(len(comparisons))
        difference = stats.paired_difference(model_scores.model, baseline_scores.model, model_scores.premises, level)
        rows.append((trained_on, model, baseline, difference.effect, difference.low, difference.high, difference.p))
    table = pd.DataFrame(rows, columns=["trained_on", "model", "against", "difference", "low", "high", "p"])
    return table.assign(p=corrected_p(table.p))
