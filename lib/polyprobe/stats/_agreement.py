"""How far raters agree: the intraclass correlation, `icc`, and `krippendorff_alpha`.

Both take ratings as `[item, rater]`, with NaN or None where a rating is missing, and give NaN where the measure is
undefined. The `krippendorff` package is GPL-3, so it serves only as the tests' peer.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from polyprobe.checks import check_text
from polyprobe.errors import InputError, suggest

_ICC_FORMS = ("ICC(1,1)", "ICC(1,k)", "ICC(2,1)", "ICC(2,k)", "ICC(3,1)", "ICC(3,k)")
_LEVELS = ("nominal", "ordinal", "interval", "ratio")


def icc(ratings: ArrayLike) -> dict[str, float]:
    """Compute the six intraclass correlations of Shrout and Fleiss (1979).

    Each estimates the share of the ratings' variance that comes from real differences between the items. For n items
    and k raters, an analysis of variance gives four mean squares: B between items, W within items, J between raters
    (the judges), and the residual E. Models 2 and 3 have the same raters for every item. A rater who is always higher
    by the same amount lowers model 2, but not model 3.

    | Model | One rater, ICC(model,1) | The mean of the raters, ICC(model,k) |
    |---|---|---|
    | 1: each item has its own raters | (B − W) / (B + (k − 1) W) | (B − W) / B |
    | 2: absolute agreement | (B − E) / (B + (k − 1) E + k (J − E) / n) | (B − E) / (B + (J − E) / n) |
    | 3: consistency | (B − E) / (B + (k − 1) E) | (B − E) / B |

    Where item i has kᵢ ratings and these numbers differ, model 1 uses k = (Σ kᵢ − Σ kᵢ² / Σ kᵢ) / (n − 1).

    Args:
        ratings: Numbers as `[item, rater]`, with NaN or None where a rating is missing. Items and raters with no
            rating at all are left out.

    Returns:
        The six forms by name, from "ICC(1,1)" to "ICC(3,k)". Models 2 and 3 are NaN unless every rater rated every
        item. All are NaN if there is only one item, if no item was rated twice, or if all ratings are equal.

    Raises:
        InputError: If `ratings` is not a table of numbers.

    Examples:
        The second rater is always one point higher, so the two are consistent but do not agree.

        >>> from polyprobe import stats
        >>> forms = stats.icc([[1, 2], [2, 3], [3, 4]])
        >>> round(forms["ICC(3,1)"], 2), round(forms["ICC(2,1)"], 2)
        (1.0, 0.67)
    """
    table = _without_unrated(_as_numbers(ratings))
    forms = dict.fromkeys(_ICC_FORMS, np.nan)
    n = len(table)
    ratings_per_item = _count_ratings(table)
    rating_count = ratings_per_item.sum()
    if n < 2 or rating_count == n or np.nanmax(table) == np.nanmin(table):
        return forms

    item_means = np.nanmean(table, axis=1)
    grand_mean = np.nanmean(table)
    between = (ratings_per_item * (item_means - grand_mean) ** 2).sum() / (n - 1)
    within = np.nansum((table - item_means[:, None]) ** 2) / (rating_count - n)
    k = (rating_count - (ratings_per_item**2).sum() / rating_count) / (n - 1)
    forms["ICC(1,1)"] = _ratio_or_nan(between - within, between + (k - 1) * within)
    forms["ICC(1,k)"] = _ratio_or_nan(between - within, between)
    if np.isnan(table).any():
        return forms

    # In a complete table, the squares within items split into the raters' part and the residual: n W = J + (n − 1) E.
    rater_means = table.mean(axis=0)
    judges = n * ((rater_means - grand_mean) ** 2).sum() / (k - 1)
    error = (n * within - judges) / (n - 1)
    forms["ICC(2,1)"] = _ratio_or_nan(between - error, between + (k - 1) * error + k * (judges - error) / n)
    forms["ICC(2,k)"] = _ratio_or_nan(between - error, between + (judges - error) / n)
    forms["ICC(3,1)"] = _ratio_or_nan(between - error, between + (k - 1) * error)
    forms["ICC(3,k)"] = _ratio_or_nan(between - error, between)
    return forms


def krippendorff_alpha(ratings: ArrayLike, level: str) -> float:
    """Compute Krippendorff's alpha (2011): 1 minus the ratio of observed disagreement to that expected by chance.

        α = 1 − (N − 1) · Σ o(c, k) δ²(c, k) / Σ n(c) n(k) δ²(c, k)

    The sums run over all pairs of values c and k. Only items with at least two ratings count: N is the number of
    their ratings, and n(c) of those have the value c. The coincidence o(c, k) counts how often one item got both c
    and k, where an item with m ratings has the weight 1 / (m − 1). The level sets the squared distance:

    | Level | δ²(c, k) |
    |---|---|
    | nominal | 0 if c = k, and otherwise 1 |
    | ordinal | (the mean rank of c − the mean rank of k)², among the N ratings |
    | interval | (c − k)² |
    | ratio | ((c − k) / (c + k))² |

    Args:
        ratings: A table `[item, rater]`, with NaN or None where a rating is missing. It holds numbers, or at the
            nominal level any labels.
        level: "nominal", "ordinal", "interval" or "ratio".

    Returns:
        1 for full agreement, 0 for agreement by chance, and less for systematic disagreement. It is NaN if no item
        was rated twice, or if all ratings that count are equal.

    Raises:
        InputError: If the level is unknown, or needs numbers and the ratings are labels.

    Examples:
        Here N = 6, n(yes) = n(no) = 3 and o(yes, no) = o(no, yes) = 1, so α = 1 − 5 · 2 / 18.

        >>> from polyprobe import stats
        >>> round(stats.krippendorff_alpha([["yes", "yes"], ["no", "no"], ["yes", "no"]], "nominal"), 3)
        0.444
    """
    check_text(level=level)
    if level not in _LEVELS:
        raise InputError(f"There is no level '{level}'. {suggest(level, _LEVELS)}")
    table = _as_label_numbers(ratings) if level == "nominal" else _as_numbers(ratings)
    table = table[_count_ratings(table) >= 2]

    values = np.unique(table[~np.isnan(table)])  # [value], in rising order
    counts = (table[:, :, None] == values).sum(axis=1)  # [item, value]: how many raters gave the item this value
    value_totals = counts.sum(axis=0)  # n(c)
    ratings_per_item = counts.sum(axis=1, keepdims=True)  # m
    # The diagonal also pairs each rating with itself. That does no harm, since δ²(c, c) = 0.
    coincidences = (counts / (ratings_per_item - 1)).T @ counts  # o(c, k), as [value, value]

    distances = _squared_distances(values, value_totals, level)
    observed = (value_totals.sum() - 1) * (coincidences * distances).sum()
    expected = value_totals @ distances @ value_totals
    return 1 - _ratio_or_nan(observed, expected)


def _squared_distances(values: np.ndarray, value_totals: np.ndarray, level: str) -> np.ndarray:
    """δ² as `[value, value]`, for the distinct `values` in rising order and the number of ratings that each has."""
    if level == "ordinal":
        mean_ranks = value_totals.cumsum() - value_totals / 2  # each is 1/2 too low, which cancels in a difference
        return (mean_ranks[:, None] - mean_ranks) ** 2
    squared_differences = (values[:, None] - values) ** 2
    if level == "interval":
        return squared_differences
    values_differ = squared_differences > 0
    if level == "nominal":
        return values_differ.astype(float)
    squared_sums = (values[:, None] + values) ** 2
    return squared_differences / np.where(values_differ, squared_sums, 1)  # the 1 avoids 0 / 0 where c = k = 0


def _as_table(ratings: ArrayLike) -> np.ndarray:
    table = np.asarray(ratings, dtype=object)
    if table.ndim != 2:
        raise InputError(f"Ratings must be a table [item, rater], but their shape is {table.shape}.")
    return table


def _as_numbers(ratings: ArrayLike) -> np.ndarray:
    """The ratings as floats, with NaN where one is missing."""
    table = _as_table(ratings)
    try:
        return np.where(pd.isna(table), np.nan, table).astype(float)
    except (TypeError, ValueError):
        remedy = "For labels, use krippendorff_alpha at the nominal level."
        raise InputError(f"These ratings must be numbers. {remedy}") from None


def _as_label_numbers(ratings: ArrayLike) -> np.ndarray:
    """The ratings with a number in place of each distinct label, and NaN where one is missing."""
    table = _as_table(ratings)
    numbers, _ = pd.factorize(table.ravel())  # a missing label gets -1
    return np.where(numbers < 0, np.nan, numbers).reshape(table.shape)


def _without_unrated(table: np.ndarray) -> np.ndarray:
    """Leave out the items and the raters that have no rating at all."""
    is_rated = ~np.isnan(table)
    rated_items = is_rated.any(axis=1)
    active_raters = is_rated.any(axis=0)
    return table[rated_items][:, active_raters]


def _count_ratings(table: np.ndarray) -> np.ndarray:
    """The number of ratings of each item."""
    return (~np.isnan(table)).sum(axis=1)


def _ratio_or_nan(numerator: float, denominator: float) -> float:
    if denominator == 0:
        return np.nan
    return float(numerator / denominator)
