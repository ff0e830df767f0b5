"""One arm minus another on the primary measure, with 95% intervals over both models and test sentences.

The functions take two tables. `models` has a row for each model, with its `architecture`, `arm`, `languages` and
primary measure. `partial_scores` has the same for each model and each group of sentences that it is scored `without`.
"""

from collections.abc import Iterator

import pandas as pd

from polyprobe import stats
from polyprobe.stats.jackknife import widen_for_sentences
from polyprobe.studies.marecek.arm_readings import comparison_name, outcome_and_note
from polyprobe.studies.marecek.measures import ADDED_BY_LAYERS, IN_EMBEDDINGS, PRIMARY
from polyprobe.studies.marecek.scenarios import TRANSFORMER

LEVEL = 0.95
_COMPARISONS = [("B", "A"), ("B", "C"), ("C", "A"), ("M", "A"), ("B", "M")]
_HELD_EQUAL = "all, held equal"
_AS_A_SAMPLE = "all, as a sample of languages"


def _arms_to_compare(
    models: pd.DataFrame, comparisons: list[tuple[str, str]]
) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    """The architecture, the comparison's name and its two arms' models, wherever both arms have some."""
    for architecture, of_architecture in models.groupby("architecture", sort=False):
        for first_arm, second_arm in comparisons:
            first = of_architecture[of_architecture.arm == first_arm]
            second = of_architecture[of_architecture.arm == second_arm]
            if len(first) > 0 and len(second) > 0:
                yield str(architecture), comparison_name(first_arm, second_arm), first, second


def compare_arms(models: pd.DataFrame, partial_scores: pd.DataFrame, bound: float) -> pd.DataFrame:
    """The planned comparisons. Welch's interval takes all the models of an arm as draws from one population.

    M minus A holds the language equal instead, as its plan says.
    """
    rows = []
    for architecture, comparison, first, second in _arms_to_compare(models, _COMPARISONS):
        if comparison == comparison_name("M", "A"):
            over_models = difference_within_languages(first, second)
        else:
            over_models = stats.difference(first[PRIMARY], second[PRIMARY], LEVEL)
        estimate = _over_sentences_too(over_models, first, second, partial_scores)
        rows.append((architecture, comparison, *estimate[:3], estimate.units, *outcome_and_note(estimate, bound)))
    columns = ["architecture", "comparison", "effect", "low", "high", "models", "outcome", "note"]
    return pd.DataFrame(rows, columns=columns)


def split_by_depth(models: pd.DataFrame, partial_scores: pd.DataFrame) -> pd.DataFrame:
    """Split each effect on Transformers in two: that on the `embeddings`, and what the `layers` add to it."""
    transformers = models[models.architecture == TRANSFORMER]
    parts = []
    for part, measure in {"embeddings": IN_EMBEDDINGS, "layers": ADDED_BY_LAYERS}.items():
        whole = transformers.assign(**{PRIMARY: transformers[measure]})
        partial = partial_scores.assign(**{PRIMARY: partial_scores[measure]})
        effects = compare_arms(whole, partial, bound=0).set_index(["architecture", "comparison"])
        parts.append(effects[["effect", "low", "high"]].set_axis([part, f"{part}_low", f"{part}_high"], axis="columns"))
    return pd.concat(parts, axis="columns")


def compare_by_language(models: pd.DataFrame, partial_scores: pd.DataFrame) -> pd.DataFrame:
    """All targets minus one target: with the language held equal, as the unit, and for each alone."""
    rows = []
    for architecture, comparison, all_targets, one_target in _arms_to_compare(
        models, [("B", "A"), ("B", "C"), ("M", "A")]
    ):
        over_models = difference_within_languages(all_targets, one_target)
        estimate = _over_sentences_too(over_models, all_targets, one_target, partial_scores)
        rows.append((architecture, comparison, _HELD_EQUAL, *estimate[:3], estimate.units))

        estimate = difference_over_languages(all_targets, one_target)
        rows.append((architecture, comparison, _AS_A_SAMPLE, *estimate[:3], len(all_targets) + len(one_target)))

        for language, of_language in one_target.groupby("languages", sort=False):
            over_models = stats.difference(all_targets[PRIMARY], of_language[PRIMARY], LEVEL)
            estimate = _over_sentences_too(over_models, all_targets, of_language, partial_scores)
            rows.append((architecture, comparison, str(language), *estimate[:3], estimate.units))
    return pd.DataFrame(rows, columns=["architecture", "comparison", "language", "effect", "low", "high", "models"])


def difference_within_languages(all_targets: pd.DataFrame, one_target: pd.DataFrame) -> stats.Estimate:
    """The mean of the models with all k targets, minus the mean over languages of the models with one.

        Δ = m_all − (m₁ + … + m_k) / k

    The design fixes the languages, so a gap between m₁ and m₂ is no luck of the seeds. Δ is the slope in a regression
    that holds each language's share of a model's targets equal, and its residuals leave such gaps out.
    """
    models = pd.concat([all_targets, one_target])
    is_target = models.languages.str.get_dummies(sep="+")  # [model, language]
    target_counts = is_target.sum(axis=1)
    shares = is_target.div(target_counts, axis=0)
    return stats.slope(models[PRIMARY], target_counts > 1, shares, LEVEL)


def difference_over_languages(all_targets: pd.DataFrame, one_target: pd.DataFrame) -> stats.Estimate:
    """The same Δ with a language as the unit. Its interval says what to expect of languages that were not tried."""
    gains = all_targets[PRIMARY].mean() - one_target.groupby("languages")[PRIMARY].mean()  # [language]
    return stats.difference(gains, level=LEVEL)


def _over_sentences_too(
    over_models: stats.Estimate, first: pd.DataFrame, second: pd.DataFrame, partial_scores: pd.DataFrame
) -> stats.Estimate:
    """Widen the interval of the `first` models' mean minus the `second` ones'."""
    scores = partial_scores.pivot(index="model", columns="without", values=PRIMARY)  # [model, group]
    effects = scores.loc[first.model].mean() - scores.loc[second.model].mean()  # [group]
    return widen_for_sentences(over_models, effects, LEVEL)
