"""How many units would decide a claim that is inconclusive."""

import math

from polyprobe.stats.estimates import Estimate


def units_needed(estimate: Estimate, expected: str, bound: float) -> float:
    """The number of units at which `verdict` would first give an answer, if the effect stayed as it is.

    An interval of half-width h from n units narrows to h' with n (h / h')² units. With Δ for the effect and δ for the
    bound, the widest interval that decides the claim has

        h' = max(|Δ|, δ − |Δ|)      for a claim of a direction: it clears 0, or fits inside ±δ
        h' = |δ − |Δ||              for a claim of no effect: it lies on one side of the bound

    The result is infinite if h' is 0.
    """
    size = abs(estimate.effect)
    room_to_bound = bound - size
    deciding_half_width = abs(room_to_bound) if expected == "none" else max(size, room_to_bound)
    if deciding_half_width == 0:
        return math.inf
    half_width = (estimate.high - estimate.low) / 2
    return math.floor(estimate.units * (half_width / deciding_half_width) ** 2) + 1


def describe_models_needed(estimate: Estimate, expected: str, bound: float) -> str:
    """A note for an inconclusive estimate whose units are trained models."""
    needed = units_needed(estimate, expected, bound)
    if math.isinf(needed):
        return "the effect lies on the bound, so no number of models would decide it"
    missing = needed - estimate.units
    noun = "model" if missing == 1 else "models"
    return f"at this effect, it would take about {missing:,} more {noun}"
