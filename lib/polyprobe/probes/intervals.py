"""Intervals for a probe's score, and for the difference between two probes. The unit is always the sentence.

The words of one sentence are not independent, so the bootstrap of `stats` draws whole sentences.
"""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from polyprobe.errors import InputError
from polyprobe.stats.bootstrap import bootstrap_mean, paired_difference
from polyprobe.stats.estimates import Estimate

_EXAMPLE_COLUMNS = ("label", "sentence", "index", "bad")  # two tables must agree in those that both have


def accuracy_interval(is_right: ArrayLike, sentences: ArrayLike) -> tuple[float, float]:
    """The 95% interval of the share of right answers, given each example's sentence.

    `is_right` is [example], or [seed, example] for an interval that also covers the luck of fitting.

    The bootstrap has none for fewer than 20 sentences, or if all score alike. The interval is then Clopper and
    Pearson's, with each sentence counted as a single example.
    """
    if np.size(is_right) == 0:
        return math.nan, math.nan
    estimate = bootstrap_mean(is_right, sentences)
    if not math.isnan(estimate.low):
        return estimate.low, estimate.high

    from scipy.stats import beta  # this import takes a second, so only those who need it wait for it

    right = estimate.effect * estimate.units
    wrong = estimate.units - right
    low = beta.ppf(0.025, right, wrong + 1) if right > 0 else 0.0
    high = beta.ppf(0.975, right + 1, wrong) if wrong > 0 else 1.0
    return float(low), float(high)


def balanced(values: ArrayLike, pairs: pd.DataFrame | None) -> np.ndarray:
    """Reweigh `[..., pair]`, so that its mean gives each `value` of the minimal pairs the same weight.

    Of k values, let one have n of the N pairs, with the mean m, and let M be the mean of the k means. Each of its x
    becomes M + (x − m) N / (k n). These have the mean M, and resampling them gives the spread of M.
    """
    numbers = np.asarray(values, float)
    if pairs is None or "value" not in pairs:
        return numbers
    groups, _ = pd.factorize(pairs["value"], use_na_sentinel=False)
    sizes = np.bincount(groups)
    if np.ptp(sizes) == 0:
        return numbers
    means = np.stack([numbers[..., groups == group].mean(axis=-1) for group in range(len(sizes))], axis=-1)
    weights = len(groups) / (len(sizes) * sizes)
    return means.mean(axis=-1, keepdims=True) + (numbers - means[..., groups]) * weights[groups]


def difference_in_accuracy(
    first: np.ndarray, second: np.ndarray, sentences: Any, pairs: pd.DataFrame | None = None, level: float = 0.95
) -> Estimate:
    """From two tables `[seed, example]` of who is right. The examples are `balanced` if they are minimal pairs."""
    estimate = paired_difference(balanced(first, pairs), balanced(second, pairs), sentences, level)
    if np.ptp(first[:, None].astype(float) - second) == 0:
        return _constant_difference(float(first[0, 0]) - float(second[0, 0]), estimate.units, level)
    return estimate


def compare(first: pd.DataFrame, second: pd.DataFrame, *, level: float = 0.95) -> pd.DataFrame:
    """Estimate how much more accurate one probe is than another, on the same examples.

    The two may differ in their model, their layer, their pooling or the data that they were fitted to. With dᵢ = 1
    where only the first is right, −1 where only the second is, and 0 elsewhere, the difference is the mean of dᵢ. Its
    interval and p come from `stats.paired_difference`, which resamples sentences. They cover the choice of test
    sentences, and not that of the training sentences. They cover the luck of fitting if a table has the predictions of
    several seeds, with a column `seed`.

    Choose the layers on dev, as a probe's `best_layer` is. Picking the largest of many differences here overstates it.

    Args:
        first: A table from a probe's `predict`, or from `behaviour.minimal_pairs`. Two of those need the same pairs in
            the same order. They give one row, with no layers, in which each `value` has the same weight.
        second: Another, in any order of rows. Two tables with the same layers are compared layer by layer. A table
            with one layer is compared with each layer of the other.
        level: The confidence level of the interval.

    Returns:
        A row for each `first_layer` and `second_layer`. `difference` is `first_accuracy` minus `second_accuracy`, from
        −1 to 1, with its interval `low` to `high` and the two-sided `p`. Those three are NaN for fewer than 20
        `sentences`, unless dᵢ is the same for all `examples`.

    Raises:
        InputError: If the tables differ in their examples, their gold labels or their sentences.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import probes
        >>> gold = pd.DataFrame({"layer": 1, "example": range(100), "label": "Nom"})
        >>> first = gold.assign(predicted=["Nom"] * 90 + ["Acc"] * 10)
        >>> second = gold.assign(predicted=["Nom"] * 70 + ["Acc"] * 30)
        >>> row = probes.compare(first, second).iloc[0]
        >>> print(row.difference, row.low > 0.1, row.p < 0.01)
        0.2 True True
    """
    if _are_scored_pairs(first) and _are_scored_pairs(second):
        return pd.DataFrame([_compare_one_layer(_as_predictions(first), _as_predictions(second), level)])
    first_layers = _by_layer(first, "first")
    second_layers = _by_layer(second, "second")
    rows = []
    for first_layer, second_layer in _pair_layers(list(first_layers), list(second_layers)):
        comparison = _compare_one_layer(first_layers[first_layer], second_layers[second_layer], level)
        rows.append({"first_layer": first_layer, "second_layer": second_layer, **comparison})
    return pd.DataFrame(rows)


def _are_scored_pairs(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) and len(table) > 0 and {"good", "bad", "correct"} <= set(table.columns)


def _as_predictions(scored: pd.DataFrame) -> pd.DataFrame:
    """A pair's answer is the sentence that the model prefers."""
    pairs = scored.filter(["good", "bad", "correct", "value"]).reset_index(drop=True)
    return pairs.assign(seed=0, sentence=pairs.good, label=pairs.good, predicted=pairs.good.where(pairs.correct, ""))


def _by_layer(predictions: pd.DataFrame, name: str) -> dict[int, pd.DataFrame]:
    """Each layer's rows, indexed and sorted by example."""
    columns = ["layer", "example", "label", "predicted"]
    has_columns = isinstance(predictions, pd.DataFrame) and set(columns) <= set(predictions.columns)
    if not has_columns or predictions.empty or predictions[columns].isna().any(axis=None):
        raise InputError(f"`{name}` needs rows with a {', '.join(columns)}. Give a table from a probe's `predict`.")
    if "seed" not in predictions:
        predictions = predictions.assign(seed=0)
    if predictions.duplicated(["layer", "seed", "example"]).any():
        raise InputError(f"`{name}` has an example twice in one layer. Give the rows of one model and one task.")
    by_example = predictions.set_index("example").sort_index()
    return {layer: by_example[by_example.layer == layer] for layer in sorted(predictions.layer.unique().tolist())}


def _pair_layers(first: list[int], second: list[int]) -> list[tuple[int, int]]:
    if len(first) == 1 or len(second) == 1:
        return [(first_layer, second_layer) for first_layer in first for second_layer in second]
    if first != second:
        raise InputError(f"The tables have the layers {first} and {second}. Give both the same, or one a single layer.")
    return list(zip(first, second, strict=True))


def right_by_seed(predictions: pd.DataFrame) -> np.ndarray:
    """[seed, example]: 1 for a right answer and 0 for a wrong one, from rows that are indexed by their example."""
    is_right = predictions.label.astype(str) == predictions.predicted.astype(str)
    table = predictions.assign(is_right=is_right.astype(float)).pivot(columns="seed", values="is_right")
    if table.isna().any(axis=None):
        raise InputError("The seeds of a table differ in their examples. Give each probe's `predict` the same task.")
    return table.to_numpy().T


def _compare_one_layer(first: pd.DataFrame, second: pd.DataFrame, level: float) -> dict[str, float]:
    first_is_right = right_by_seed(first)
    second_is_right = right_by_seed(second)
    first = first[~first.index.duplicated()]
    second = second[~second.index.duplicated()]
    _check_same_examples(first, second)
    sentences = first.get("sentence", second.get("sentence"))
    pairs = first if "bad" in first else None
    estimate = difference_in_accuracy(first_is_right, second_is_right, sentences, pairs, level)
    return {
        "difference": estimate.effect,
        "low": estimate.low,
        "high": estimate.high,
        "p": estimate.p,
        "first_accuracy": balanced(first_is_right, pairs).mean(),
        "second_accuracy": balanced(second_is_right, pairs).mean(),
        "examples": len(first),
        "sentences": estimate.units,
    }


def _constant_difference(difference: float, sentences: int, level: float) -> Estimate:
    """The estimate where every example has the same dᵢ, so that resampling shows nothing.

    None of n sentences is an exception. So exceptions have a share of at most u = 1 − ((1 − level) / 2)^(1/n), and
    they could have any difference from −1 to 1. p is that of the sign test.
    """
    share = 1 - ((1 - level) / 2) ** (1 / sentences)
    low = difference - share * (difference + 1)
    high = difference + share * (1 - difference)
    p = 1.0 if difference == 0 else 2 * 0.5**sentences
    return Estimate(difference, low, high, p, sentences)


def _check_same_examples(first: pd.DataFrame, second: pd.DataFrame) -> None:
    remedy = "A paired comparison needs the same ones: give both probes' `predict` the same task."
    unmatched = first.index.symmetric_difference(second.index)
    if len(unmatched):
        raise InputError(
            f"The examples differ: {len(unmatched)} are in one table only, such as {unmatched[0]}. {remedy}"
        )
    for column in _EXAMPLE_COLUMNS:
        if column in first and column in second:
            differs = first[column].astype(str) != second[column].astype(str)
            if differs.any():
                raise InputError(f"The examples differ: example {differs.idxmax()} has another {column}. {remedy}")
