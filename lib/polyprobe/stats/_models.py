"""Estimates whose unit is a trained model: the `difference` between two groups, and the `slope` of a trend.

Each model gives one number, such as its accuracy. The intervals cover the luck of training, which is the variation
between random seeds, and take the test set as given. Models that all score alike get no interval, because equal scores
show that the measure is coarse, and not that the result is certain.

`scipy.stats` is imported inside the functions, because importing it takes a second.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from polyprobe.errors import InputError
from polyprobe.stats.estimates import Estimate, check_level, finite_array, without_interval

_TOLERANCE = 1e-9  # a number smaller than this is a zero with rounding error


def difference(first: ArrayLike, second: ArrayLike = 0.0, level: float = 0.95) -> Estimate:
    """Estimate the mean of one group of models minus the mean of another, with Welch's interval.

    For groups of n₁ and n₂ models with means m₁, m₂ and sample variances s₁², s₂², the interval is

        m₁ − m₂ ± t · √(s₁²/n₁ + s₂²/n₂)

    where t is the (1 + level) / 2 quantile of Student's distribution with Welch's degrees of freedom,
    (s₁²/n₁ + s₂²/n₂)² / Σ [(sᵢ²/nᵢ)² / (nᵢ − 1)]. Against a fixed number, this is the one-sample t-test.

    Args:
        first: One value for each model of the first group.
        second: One value for each model of the second group, or a fixed number to compare with, such as chance.
        level: The confidence level of the interval.

    Returns:
        The difference, with the number of models as its `units`. It has no interval if a group has only one model,
        or if no group varies.

    Raises:
        InputError: If a value is missing, or `level` is not at least 0.5 and below 1.

    Examples:
        >>> from polyprobe import stats
        >>> gain = stats.difference([71, 72, 73], [61, 62, 63])
        >>> gain.effect, round(gain.low, 2), round(gain.high, 2), gain.units
        (10.0, 7.73, 12.27, 6)
    """
    from scipy.stats import ttest_ind

    check_level(level)
    first_values = finite_array(first).ravel()
    second_values = finite_array(second)
    second_is_fixed = second_values.ndim == 0
    groups = [first_values] if second_is_fixed else [first_values, second_values.ravel()]

    effect = first_values.mean() - second_values.mean()
    model_count = sum(len(group) for group in groups)
    if any(len(group) < 2 for group in groups):
        return without_interval(effect, model_count)
    variance = sum(group.var(ddof=1) / len(group) for group in groups)
    if variance < _TOLERANCE**2:
        return without_interval(effect, model_count)

    if second_is_fixed:
        freedom = model_count - 1
        return _student_estimate(effect, variance**0.5, freedom, level, model_count)
    with warnings.catch_warnings():
        # scipy warns when one group's models all score alike, but the test holds as long as the other group varies.
        warnings.filterwarnings("ignore", "Precision loss", RuntimeWarning)
        test = ttest_ind(*groups, equal_var=False)
    low, high = test.confidence_interval(level)
    return Estimate(float(effect), float(low), float(high), float(test.pvalue), model_count)


def slope(values: ArrayLike, x: ArrayLike, covariates: ArrayLike | None = None, level: float = 0.95) -> Estimate:
    """Estimate the least-squares slope of one value per model against `x`, holding any covariates equal.

    The slope is a weighted sum of the values yᵢ, b = Σ cᵢ yᵢ. The values may vary more at some x than at others, as
    translators with one target language vary more than those with five. So the variance of b comes from the estimator
    known as HC2, which lets each model have a variance of its own:

        V = Σ cᵢ² eᵢ² / (1 − hᵢ)

    Here eᵢ is the residual of model i, and hᵢ is its leverage: the weight of its own value in its fitted value. The
    interval is b ± t · √V, where t is a quantile of Student's distribution. Its degrees of freedom are Satterthwaite's,
    with one variance for each value of x. With only two values of x and no covariates, this is Welch's test.

    Args:
        values: One value for each model, such as its accuracy.
        x: One number for each model, such as how many target languages it has.
        covariates: Further properties of the models, as `[model, covariate]`.
        level: The confidence level of the interval.

    Returns:
        The change in the value for each unit of `x`, with the number of models as its `units`. The effect is NaN if
        `x` does not vary once the covariates are held equal. There is no interval if the fit is perfect, or if the
        slope rests on a single model, as it does when one of only two values of `x` has one model.

    Raises:
        InputError: If a value is missing, or the arguments differ in length.

    Examples:
        >>> from polyprobe import stats
        >>> trend = stats.slope([60, 62, 64, 66, 68, 70], x=[1, 1, 3, 3, 5, 5])
        >>> round(trend.effect, 2), trend.low > 0, trend.units
        (2.0, True, 6)
    """
    check_level(level)
    y = finite_array(values)
    x_values = finite_array(x)
    design = _design_matrix(y, x_values, covariates)
    model_count = len(y)

    x_is_redundant = np.linalg.matrix_rank(design) == np.linalg.matrix_rank(design[:, 1:])
    if x_is_redundant:
        return without_interval(np.nan, model_count)

    pseudoinverse = np.linalg.pinv(design, rcond=_TOLERANCE)  # [coefficient, model]
    weights = pseudoinverse[0]  # cᵢ, since x is the first column of the design
    effect = weights @ y

    residual_maker = np.eye(model_count) - design @ pseudoinverse  # M = I − H, where H y is the fit, so e = M y
    one_minus_leverage = residual_maker.diagonal()
    # The fit passes through a model of leverage 1 whatever its value is, so its residual says nothing of its variance.
    is_fitted_exactly = one_minus_leverage < _TOLERANCE
    affects_slope = np.abs(weights) > _TOLERANCE
    if (is_fitted_exactly & affects_slope).any():
        return without_interval(effect, model_count)

    hc2_weights = weights / np.sqrt(np.maximum(one_minus_leverage, _TOLERANCE))  # cᵢ / √(1 − hᵢ)
    hc2_weights[is_fitted_exactly] = 0
    squared_residuals = np.square(residual_maker @ y)
    variance = hc2_weights**2 @ squared_residuals
    if variance < _TOLERANCE**2:
        return without_interval(effect, model_count)

    deviations = _deviation_at_each_x(x_values, squared_residuals, one_minus_leverage)
    freedom = _satterthwaite_freedom(hc2_weights, residual_maker, deviations)
    return _student_estimate(effect, variance**0.5, freedom, level, model_count)


def _design_matrix(y: np.ndarray, x: np.ndarray, covariates: ArrayLike | None) -> np.ndarray:
    """The regression's columns as `[model, coefficient]`: x, then ones for the intercept, then the covariates."""
    covariate_columns = np.empty((y.size, 0)) if covariates is None else finite_array(covariates)
    if y.ndim != 1 or x.shape != y.shape or covariate_columns.shape[:1] != y.shape:
        raise InputError("Give one value, one x and one row of covariates for each model.")
    return np.column_stack([x, np.ones(len(y)), covariate_columns])


def _deviation_at_each_x(x: np.ndarray, squared_residuals: np.ndarray, one_minus_leverage: np.ndarray) -> np.ndarray:
    """For each model, the standard deviation σ = √(Σ eᵢ² / Σ (1 − hᵢ)), with sums over the models that share its x."""
    _, group_of_model = np.unique(x, return_inverse=True)
    sums_of_squares = np.bincount(group_of_model, weights=squared_residuals)
    freedoms = np.bincount(group_of_model, weights=one_minus_leverage)
    deviations = np.sqrt(sums_of_squares / np.maximum(freedoms, _TOLERANCE))
    return deviations[group_of_model]


def _satterthwaite_freedom(hc2_weights: np.ndarray, residual_maker: np.ndarray, deviations: np.ndarray) -> float:
    """The degrees of freedom of the scaled χ² distribution that has the mean and variance of HC2's V.

    V is the squared length of the vector of weighted residuals. If the models' errors are normal with standard
    deviations σ, that vector has the covariance C = A Aᵀ, where A = diag(hc2_weights) M diag(σ). Then V has the mean
    tr C and the variance 2 Σ Cᵢⱼ², so the degrees of freedom are (tr C)² / Σ Cᵢⱼ².
    """
    factor = hc2_weights[:, None] * residual_maker * deviations  # A, as [model, model]
    covariance = factor @ factor.T
    return covariance.trace() ** 2 / np.square(covariance).sum()


def _student_estimate(effect: float, standard_error: float, freedom: float, level: float, units: int) -> Estimate:
    """The interval effect ± t · standard_error, and the two-sided p-value, from Student's distribution."""
    from scipy.stats import t

    margin = t.ppf((1 + level) / 2, freedom) * standard_error
    p = 2 * t.sf(abs(effect) / standard_error, freedom)
    return Estimate(float(effect), float(effect - margin), float(effect + margin), float(p), units)
