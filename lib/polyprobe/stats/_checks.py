"""Checks on the arguments that every estimate takes."""

import numpy as np
from numpy.typing import ArrayLike

from polyprobe.checks import check_number, checked_numbers
from polyprobe.errors import InputError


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
