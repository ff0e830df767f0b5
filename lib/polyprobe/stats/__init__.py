"""Intervals, tests and verdicts for results, and measures of agreement between raters.

Choose the function by what was sampled:

| The unit is | Use |
|---|---|
| A trained model | `difference`, `slope` |
| A test example, or a premise with its pairs | `bootstrap_mean`, `paired_difference` |
| An item that several people rated | `icc`, `krippendorff_alpha` |

The first four return an `Estimate`, and `verdict` says what an estimate means for a claim.
"""

from polyprobe.stats._agreement import icc, krippendorff_alpha
from polyprobe.stats._models import difference, slope
from polyprobe.stats.bootstrap import bootstrap_mean, paired_difference
from polyprobe.stats.estimates import Estimate, verdict

__all__ = [
    "Estimate",
    "bootstrap_mean",
    "difference",
    "icc",
    "krippendorff_alpha",
    "paired_difference",
    "slope",
    "verdict",
]
