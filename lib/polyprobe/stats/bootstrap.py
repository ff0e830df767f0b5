"""Estimates whose unit is a test example, or a cluster of examples such as the pairs that share a premise.

All are percentile bootstraps, in three steps:

1. Draw as many clusters as there are, with replacement, and take the mean of their examples. Do so `DRAWS` times.
2. If the model was trained from several seeds, add to each draw a random error for the luck of training, which is
   the variation between those seeds.
3. Read the interval off the draws.

Draws cannot show a very small p, which a table of many tests needs. So below 0.05, the p of a mean is Student's.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from polyprobe.checks import check_whole
from polyprobe.errors import InputError, warn
from polyprobe.stats.estimates import Estimate, check_level, finite_array, without_interval

DRAWS = 4000
_COSTLY_DRAWS = 1000  # for a statistic that is computed by one Python call for each draw
_DRAWS_PER_BATCH = 100  # limits memory, since a batch holds [draw, cluster] indices
_SMALLEST_DRAWN_P = 0.05  # So p is below this just if the 95% interval excludes 0.
FEWEST_SEEDS = 3  # Two give Student's distribution one degree of freedom, and so an interval of 13 standard errors.
FEWEST_CLUSTERS = 20  # with fewer, a percentile interval is too narrow

ClusteredValues = tuple[ArrayLike, ArrayLike]  # values, and the name of each example's cluster


def bootstrap_mean(
    values: ArrayLike, clusters: ArrayLike | None = None, level: float = 0.95, seed: int = 0
) -> Estimate:
    """Estimate a mean over test examples, such as an accuracy, with a percentile bootstrap interval.

    Each of 4,000 draws picks as many clusters as there are, with replacement, and computes

        (Σ sums of the picked clusters) / (Σ sizes of the picked clusters) + T · s / √S

    The second term is the luck of training. S is the number of training seeds, s is the standard deviation of their
    means, and T is drawn from Student's distribution with S − 1 degrees of freedom. With one seed the term is 0, so
    the interval leaves the noise of training out. The interval runs from the (1 − level) / 2 quantile of the draws to
    the (1 + level) / 2 quantile.

    Args:
        values: A value for each example, such as 1 for right and 0 for wrong, as `[example]` or `[seed, example]`.
        clusters: A name for each example, such as its premise. Examples with one name are drawn together, since they
            are not independent. By default each example is a cluster of its own.
        level: The confidence level of the interval.
        seed: Seeds the random draws.

    Returns:
        The mean, with the number of clusters as its `units`. There is an interval only with at least 20 clusters, and
        with values that differ.

    Raises:
        InputError: If a value is missing, or `clusters` does not have one name for each example.

    Examples:
        >>> from polyprobe import stats
        >>> is_right = [1, 1, 1, 0] * 25
        >>> accuracy = stats.bootstrap_mean(is_right)
        >>> accuracy.effect, round(accuracy.low, 1), round(accuracy.high, 1), accuracy.units
        (0.75, 0.7, 0.8, 100)
    """
    check_whole(seed=seed)
    check_level(level)
    table = np.atleast_2d(finite_array(values))
    zeros = np.zeros(table.shape[-1])
    return paired_difference(table, zeros, clusters, level, seed)


def paired_difference(
    first: ArrayLike, second: ArrayLike, clusters: ArrayLike | None = None, level: float = 0.95, seed: int = 0
) -> Estimate:
    """Estimate how much one model exceeds another on the same test examples, with a percentile bootstrap interval.

    This is `bootstrap_mean` of the differences dᵢ = firstᵢ − secondᵢ, where each side is first averaged over its
    seeds. An example that is hard for both models cancels out. Each side adds its own luck of training.

    p is read off the same draws. They cannot show a very small one, so below 0.05 it is Student's, for the mean over
    its standard error, with Welch's degrees of freedom for the clusters and each side's seeds.

    Args:
        first: The first model's value on each example, as `[example]` or `[seed, example]`.
        second: The second model's values on the same examples in the same order. Its number of seeds may differ.
        clusters: A name for each example, such as its premise. Examples with one name are drawn together. By default
            each example is a cluster of its own.
        level: The confidence level of the interval.
        seed: Seeds the random draws.

    Returns:
        The mean difference, with the number of clusters as its `units`. There is an interval only with at least 20
        clusters, and with differences that vary.

    Raises:
        InputError: If a value is missing, or the arguments differ in their numbers of examples.

    Examples:
        >>> from polyprobe import stats
        >>> premises = [number // 4 for number in range(100)]
        >>> gain = stats.paired_difference([1] * 75 + [0] * 25, [1] * 50 + [0] * 50, clusters=premises)
        >>> gain.effect, gain.low > 0, gain.units
        (0.25, True, 25)
    """
    check_level(level)
    first_table = _seed_by_example(first)
    second_table = _seed_by_example(second)
    first_count = first_table.shape[1]
    second_count = second_table.shape[1]
    if first_count != second_count:
        raise InputError(f"{first_count} examples cannot be paired with {second_count}. Give the same ones.")

    rng = np.random.default_rng(seed)
    differences = first_table.mean(axis=0) - second_table.mean(axis=0)  # [example]
    means, cluster_count = _resample_means(differences, clusters, rng)
    draws = means + _draw_training_noise(first_table, rng) - _draw_training_noise(second_table, rng)
    estimate = _percentile_estimate(differences.mean(), draws, cluster_count, level)
    if estimate.p < _SMALLEST_DRAWN_P:
        small_p = _student_p(differences, clusters, [first_table, second_table])
        return estimate._replace(p=min(small_p, _SMALLEST_DRAWN_P))
    return estimate


def unpaired_difference(first: ClusteredValues, second: ClusteredValues, level: float) -> Estimate:
    """The difference of two means that are over different examples, so that each side is resampled on its own.

    The estimate's `units` are the clusters of the side that has fewer.
    """
    check_level(level)
    rng = np.random.default_rng(0)
    first_mean, first_draws, first_clusters = _bootstrap_one_side(first, rng)
    second_mean, second_draws, second_clusters = _bootstrap_one_side(second, rng)
    cluster_count = min(first_clusters, second_clusters)
    return _percentile_estimate(first_mean - second_mean, first_draws - second_draws, cluster_count, level)


def bootstrap_rows(statistic: Callable[[np.ndarray], float], table: np.ndarray, level: float) -> Estimate:
    """Any statistic of a table, such as the agreement of its raters, with an interval from resampling its rows."""
    row_count = len(table)
    picks = np.random.default_rng(0).integers(row_count, size=(_COSTLY_DRAWS, row_count))
    effect = statistic(table)
    draws = np.array([statistic(table[rows]) for rows in picks])
    return _percentile_estimate(effect, draws, row_count, level)


def _seed_by_example(values: ArrayLike) -> np.ndarray:
    """The values as `[seed, example]`. A flat list is one seed."""
    table = np.atleast_2d(finite_array(values))
    if table.ndim > 2:
        raise InputError(f"Give values as [example] or [seed, example], not {table.shape}.")
    if 1 < len(table) < FEWEST_SEEDS:
        warn(f"With two seeds the interval is too wide to say much. It needs more seeds: {FEWEST_SEEDS} or more.")
    return table


def _bootstrap_one_side(side: ClusteredValues, rng: np.random.Generator) -> tuple[float, np.ndarray, int]:
    """The mean, its draws with the luck of training added, and the number of clusters."""
    values, clusters = side
    table = _seed_by_example(values)
    means, cluster_count = _resample_means(table.mean(axis=0), clusters, rng)
    return table.mean(), means + _draw_training_noise(table, rng), cluster_count


def _number_clusters(clusters: ArrayLike | None, example_count: int) -> np.ndarray:
    """For each example, the number of its cluster, from 0. The examples whose name is missing form one cluster."""
    if clusters is None:
        return np.arange(example_count)
    if isinstance(clusters, pd.DataFrame):
        raise InputError("`clusters` is a table. Give one of its columns, such as pairs.premise.")
    numbers, _ = pd.factorize(pd.Series(clusters), use_na_sentinel=False)
    if len(numbers) != example_count:
        raise InputError(f"There are {example_count} examples but {len(numbers)} cluster names. Give one for each.")
    return numbers


def _resample_means(values: np.ndarray, clusters: ArrayLike | None, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """Step 1: `DRAWS` means of `values` (`[example]`) over resampled clusters, and the number of clusters."""
    cluster_of_example = _number_clusters(clusters, len(values))
    cluster_sums = np.bincount(cluster_of_example, weights=values)
    cluster_sizes = np.bincount(cluster_of_example)
    cluster_count = len(cluster_sizes)

    batches = []
    for _ in range(DRAWS // _DRAWS_PER_BATCH):
        picks = rng.integers(cluster_count, size=(_DRAWS_PER_BATCH, cluster_count))
        batches.append(cluster_sums[picks].sum(axis=1) / cluster_sizes[picks].sum(axis=1))
    return np.concatenate(batches), cluster_count


def _draw_training_noise(table: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Step 2: `DRAWS` errors T · s / √S of the mean over the S seeds of `table` (`[seed, example]`).

    A few seeds are too few to resample, so T is drawn from Student's distribution instead.
    """
    seed_count = len(table)
    if seed_count == 1:
        return np.zeros(DRAWS)
    deviation = table.mean(axis=1).std(ddof=1)
    return rng.standard_t(seed_count - 1, DRAWS) * deviation / seed_count**0.5


def _student_p(differences: np.ndarray, clusters: ArrayLike | None, tables: list[np.ndarray]) -> float:
    """The two-sided p of the mean d̄ of `differences` (`[example]`), which come from `tables` (each `[seed, example]`).

    With n examples in C clusters, the clusters give d̄ the variance C / (C − 1) · Σ_c (Σ_{i in c} (dᵢ − d̄))² / n². The
    S seeds of a table add s² / S.
    """
    from scipy.special import stdtr  # Student's cumulative distribution

    mean = differences.mean()
    residuals = np.bincount(_number_clusters(clusters, len(differences)), weights=differences - mean)  # [cluster]
    variances = [len(residuals) * residuals.var(ddof=1) / len(differences) ** 2]
    freedoms = [len(residuals) - 1]
    for table in tables:
        if len(table) > 1:
            variances.append(table.mean(axis=1).var(ddof=1) / len(table))
            freedoms.append(len(table) - 1)
    variance = sum(variances)
    if variance == 0:
        return float(mean == 0)
    freedom = variance**2 / np.sum(np.square(variances) / freedoms)
    return float(2 * stdtr(freedom, -abs(mean) / variance**0.5))


def _percentile_estimate(effect: float, draws: np.ndarray, units: int, level: float) -> Estimate:
    """Step 3: the interval that holds the middle `level` of the draws, and p = 2 (r + 1) / (draws + 1).

    r counts the draws on the rarer side of 0. The 1 is added because no finite number of draws can show that p is 0.
    """
    if units < FEWEST_CLUSTERS or not np.isfinite(draws).all() or draws.min() == draws.max():
        return without_interval(effect, units)
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    on_rarer_side = min((draws <= 0).sum(), (draws >= 0).sum())
    p = 2 * (on_rarer_side + 1) / (len(draws) + 1)
    return Estimate(float(effect), float(low), float(high), min(1.0, float(p)), units)
