"""Bonferroni's correction: of m tests at 5%, some pass by luck, so each is held to 5% / m."""

import numpy as np
from numpy.typing import ArrayLike

FAMILY_ERROR_RATE = 0.05  # the chance that any of the tests finds an effect that is not there


def corrected_p(p: ArrayLike) -> np.ndarray:
    """Each p times the number of tests, and at most 1. A p of NaN is a test that was not made, and stays NaN."""
    from statsmodels.stats.multitest import multipletests  # It takes a second, and few calls need it.

    corrected = np.array(p, dtype=float)
    is_tested = ~np.isnan(corrected)
    if is_tested.any():
        corrected[is_tested] = multipletests(corrected[is_tested], method="bonferroni")[1]
    return corrected


def corrected_level(test_count: int) -> float:
    """The level at which this many intervals hold together at 95%."""
    return 1 - FAMILY_ERROR_RATE / test_count
