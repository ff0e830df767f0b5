"""An effect with its interval, and what that says about a claim."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from polyprobe._errors import InputError, suggest

SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_RUN = "supported", "contradicted", "inconclusive", "not run"
_SIGNS = {"positive": 1, "negative": -1, "none": 0}


class Estimate(NamedTuple):
    """`p` is two-sided, against an effect of 0. With too few `units`, the interval and `p` are NaN."""

    effect: float
    low: float
    high: float
    p: float
    units: int

    def times(self, factor: float) -> "Estimate":
        low, high = sorted((self.low * factor, self.high * factor))
        return self._replace(effect=self.effect * factor, low=low, high=high)


def undefined(effect: float, units: int) -> Estimate:
    return Estimate(float(effect), math.nan, math.nan, math.nan, units)


def numbers(values: ArrayLike, level: float) -> np.ndarray:
    if not 0.5 <= level < 1:
        raise InputError(f"The level is {level}. Give one such as 0.95.")
    array = np.asarray(values, dtype=float)
    if not array.size or not np.isfinite(array).all():
        raise InputError("There are no values, or some are missing. Leave out the units that have none.")
    return array


def verdict(estimate: Estimate, expected: str, bound: float = 1.0) -> str:
    """Whether a claim that the effect is "positive", "negative" or "none" is supported, contradicted or inconclusive.

    "None" is supported only by an interval inside ±bound, never by a large p, and contradicted by one wholly outside.
    A direction is supported by an interval on its side of 0; failing that, it is contradicted by one that ends short
    of the bound, since the effect is then absent or reversed.
    """
    if expected not in _SIGNS:
        raise InputError(f"An effect cannot be expected to be '{expected}'. {suggest(expected, _SIGNS)}")
    if not (sign := _SIGNS[expected]):
        inside, outside = -bound < estimate.low and estimate.high < bound, max(estimate.low, -estimate.high) > bound
        return SUPPORTED if inside else CONTRADICTED if outside else INCONCLUSIVE
    turned = estimate.times(sign)
    return SUPPORTED if turned.low > 0 else CONTRADICTED if turned.high < bound else INCONCLUSIVE
