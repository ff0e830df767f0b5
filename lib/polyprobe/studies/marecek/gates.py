"""The conditions that models must meet before their scores may decide a claim of Mareček et al.

A claim is judged by the confidence interval of an effect, such as the change in accuracy from the fewest target
languages to the most. Even a narrow interval means nothing if the models did not learn, or if something else explains
the effect. Each check here looks for one such problem. It returns a sentence that names it, or "" if there is none.

Values are in points, from 0 to 100.
"""

import math

import pandas as pd

from polyprobe import stats
from polyprobe.experiments.budgets import EQUAL_UPDATES, other_budget

_FULL_SCALE = 10.0  # points; a measure whose mean is lower gets a narrower bound
_SURVIVING_SHARE = 0.5  # of an effect, which must be left under the other budget


def bound_share(values: pd.Series) -> float:
    """The factor by which the bound is narrowed for a measure on a small scale: min(1, |mean| / 10).

    The bound, `controls.bound` in the profile, is the largest effect that counts as negligible.

    A recall of 0.1% cannot move by a point, so a bound of 1 point would call any change in it negligible.
    """
    return min(1.0, abs(float(values.mean())) / _FULL_SCALE)


def no_gain_over_untrained(who: str, trained: pd.Series, untrained: pd.Series) -> str:
    """The models must beat their untrained control on the measure, by a 95% interval."""
    if untrained.empty:
        return f"{who} has no untrained control on this measure"
    # A single untrained model has no spread, so its value is taken as a fixed number.
    control = untrained if len(untrained) > 1 else untrained.iloc[0]
    gain = stats.difference(trained, control, level=0.95)
    if gain.low > 0:
        return ""
    return f"{who} does not clearly beat its untrained control ({gain.effect:+.1f})"


def no_gain_over_baselines(who: str, trained: pd.Series, baselines: pd.Series) -> str:
    """The models must beat the best rule that knows no syntax, by a 95% interval. `baselines` is indexed by name."""
    if baselines.empty:
        return f"{who} has no simple baseline on this measure"
    if stats.difference(trained, baselines.max(), level=0.95).low > 0:
        return ""
    best = f"the baseline '{baselines.idxmax()}' ({baselines.max():.1f})"
    return f"{who} ({trained.mean():.1f}) does not clearly beat {best}"


def below_shortcut(trained: pd.Series, shortcuts: pd.Series) -> str:
    """This blocks no verdict on a task that is not about syntax, but the reader must know it."""
    if not trained.mean() < shortcuts.max():
        return ""
    return f"the models ({trained.mean():.1f}) are below the baseline '{shortcuts.idxmax()}' ({shortcuts.max():.1f})"


def poor_translations(bleu: pd.DataFrame, floor: float) -> str:
    """Every model must reach the floor in each of its languages. `bleu` is [model, language]."""
    lowest = bleu.min(axis=None)
    return f"BLEU is as low as {lowest:.1f}, under the floor of {floor:g}" if lowest < floor else ""


def shared_seeds(seeds: pd.Series) -> str:
    """No two models may share a seed, since an interval over models takes them as independent draws."""
    sharing = int(seeds.duplicated(keep=False).sum())
    return f"{sharing} of the {len(seeds)} models share a seed" if sharing else ""


def explained_by_budget(effect: float, under_other_budget: float, budget: str, is_contrast: bool) -> str:
    """An effect of the number of targets must not be one that the amount of training alone could give.

    The effect is the change from fewer targets to more. At equal updates, a model with more targets sees less of each
    language, which could explain a fall. At equal epochs it gets more updates, which could explain a rise. A contrast,
    such as accuracy on the semantic tasks minus that on the syntactic ones, could be moved either way.

    Such an effect counts only if half of it is left `under_other_budget`, which is NaN if no models were trained so.
    """
    goes_with_budget = effect < 0 if budget == EQUAL_UPDATES else effect > 0
    is_suspect = effect != 0 and (goes_with_budget or is_contrast)
    if not is_suspect:
        return ""
    if math.isnan(under_other_budget):
        return f"the budget of {budget} could explain it, and no models at {other_budget(budget)} rule that out"
    if under_other_budget / effect >= _SURVIVING_SHARE:
        return ""
    return f"the budget of {budget} explains it: at {other_budget(budget)} the effect is {under_other_budget:+.2f}"
