"""`Estimate` is an effect with its confidence interval, and `verdict` says what that interval means for a claim."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from polyprobe.checks import check_number, check_text, check_type, checked_numbers
from polyprobe.errors import InputError, suggest

SUPPORTED = "supported"
CONTRADICTED = "contradicted"
NEGLIGIBLE = "negligible"
EXPLORATORY = "exploratory"  # decided, but only with models that were added after results had been seen
INCONCLUSIVE = "inconclusive"
NOT_RUN = "not run"

_SIGN_OF_EXPECTED_EFFECT = {"positive": 1, "negative": -1, "none": 0}


class Estimate(NamedTuple):
    """An effect with its confidence interval and p-value.

    With too few units, or with values that do not vary, `low`, `high` and `p` are NaN.

    Attributes:
        effect: The point estimate, on the scale of the values that it came from.
        low: The lower end of the interval.
        high: The upper end of the interval.
        p: The two-sided p-value against an effect of 0.
        units: The number of independent units behind it, such as trained models or premises.

    Examples:
        >>> from polyprobe import stats
        >>> estimate = stats.Estimate(effect=2.0, low=1.0, high=3.0, p=0.01, units=10)
        >>> estimate.high - estimate.low
        2.0
    """

    effect: float
    low: float
    high: float
    p: float
    units: int

    def times(self, factor: float) -> "Estimate":
        """Put the estimate on another scale, such as percentage points.

        Args:
            factor: Multiplies the effect and both ends of the interval. A negative one swaps the ends.

        Returns:
            A new estimate with the same `p` and `units`.

        Examples:
            >>> from polyprobe import stats
            >>> stats.Estimate(0.5, 0.25, 0.75, 0.01, 40).times(-100)
            Estimate(effect=-50.0, low=-75.0, high=-25.0, p=0.01, units=40)
        """
        low, high = sorted((self.low * factor, self.high * factor))
        return self._replace(effect=self.effect * factor, low=low, high=high)


def without_interval(effect: float, units: int) -> Estimate:
    """An estimate for which the evidence gives no interval and no p-value. Its verdict is always inconclusive."""
    return Estimate(float(effect), low=math.nan, high=math.nan, p=math.nan, units=units)


def verdict(estimate: Estimate, expected: str, bound: float = 1.0) -> str:
    """Say what a confidence interval means for a claim about an effect.

    - A claim of a direction is negligible if the interval lies inside ±bound. Otherwise it is supported by an interval
      on its side of 0, and contradicted by one on the other side.
    - A claim of no effect is supported only by an interval inside ±bound, never by a large p. It is contradicted by
      an interval that lies wholly outside ±bound.

    Any other interval is inconclusive, and so is an estimate that has no interval.

    Args:
        estimate: The measured effect, as from `difference` or `slope`.
        expected: What the claim says of the effect: "positive", "negative" or "none".
        bound: The size below which an effect does not matter, on the measure's own scale.

    Returns:
        "supported", "contradicted", "negligible" or "inconclusive".

    Raises:
        InputError: If `expected` is none of the three, or `bound` is negative.

    Examples:
        >>> from polyprobe import stats
        >>> gain = stats.Estimate(effect=0.5, low=0.2, high=0.8, p=0.004, units=15)
        >>> stats.verdict(gain, "positive")
        'negligible'
        >>> stats.verdict(gain, "positive", bound=0.1)
        'supported'
    """
    check_type(estimate, Estimate, "estimate", "an Estimate, as from stats.difference")
    check_text(expected=expected)
    check_number(bound=bound)
    if expected not in _SIGN_OF_EXPECTED_EFFECT:
        remedy = suggest(expected, _SIGN_OF_EXPECTED_EFFECT)
        raise InputError(f"An effect cannot be expected to be '{expected}'. {remedy}")
    if bound < 0:
        raise InputError(f"The bound is {bound}. Give its size, which holds on both sides of 0.")

    # Every comparison with NaN is false, so an estimate with no interval falls through to INCONCLUSIVE.
    is_inside_bound = -bound < estimate.low and estimate.high < bound
    if expected == "none":
        if is_inside_bound:
            return SUPPORTED
        if estimate.low > bound or estimate.high < -bound:
            return CONTRADICTED
        return INCONCLUSIVE

    if is_inside_bound:
        return NEGLIGIBLE
    in_claimed_direction = estimate.times(_SIGN_OF_EXPECTED_EFFECT[expected])
    if in_claimed_direction.low > 0:
        return SUPPORTED
    if in_claimed_direction.high < 0:
        return CONTRADICTED
    return INCONCLUSIVE


def check_level(level: float) -> None:
    """Refuse a confidence level that was given as a percentage (95) or as an error rate (0.05)."""
    check_number(level=level)
    if not 0.5 <= level < 1:
        raise InputError(f"The level is {level}. Give one such as 0.95.")


def finite_array(values: ArrayLike) -> np.ndarray:
    """Convert `values` to floats of the same shape. There must be at least one, and none may be NaN or infinite."""
    array = checked_numbers(values, "values")
    if array.size == 0 or not np.isfinite(array).all():
        raise InputError("There are no values, or some are missing. Leave out the units that have none.")
    return array
