"""Mareček §5-6: every measure at the fewest and at the most target languages."""

from collections.abc import Callable

import pandas as pd

from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import RUN, Study, check_study, not_run
from polyprobe.probes.gold_trees import SUBWORDS
from polyprobe.studies.marecek.attention import attention_by_layer, bridge_scores
from polyprobe.studies.marecek.probing import probing_scores
from polyprobe.studies.marecek.structure import structural_scores
from polyprobe.studies.marecek.translation import top_layer, translation_scores


def _bleu(study: Study) -> pd.DataFrame:
    scores = translation_scores(study)
    scores = scores[scores.test_set == study.dataset("parallel").name]
    return scores.assign(measure="BLEU, " + scores.language, value=scores.bleu)


def _probing_accuracy(study: Study) -> pd.DataFrame:
    scores = top_layer(probing_scores(study))
    return scores.assign(measure=scores.task + " accuracy", value=100 * scores.accuracy)


def _precision(scores: pd.DataFrame) -> pd.DataFrame:
    scores = scores[scores.target != SUBWORDS]
    measure = "precision, " + scores.target + " (" + scores.trees + ")"
    return scores.assign(measure=measure, value=100 * scores.precision)


def _uas(study: Study) -> pd.DataFrame:
    scores = top_layer(structural_scores(study))
    return scores.assign(measure="structural probe UAS", value=100 * scores.uas)


# Each gives the models' rows, with the name of a `measure` and its `value` in points.
_PARTS: dict[str, Callable[[Study], pd.DataFrame]] = {
    "BLEU": _bleu,
    "probing tasks": _probing_accuracy,
    "self-attention": lambda study: _precision(top_layer(attention_by_layer(study))),
    "bridge phrases": lambda study: _precision(bridge_scores(study)),
    "structural probe": _uas,
}


def compare_ends(values: pd.DataFrame) -> pd.DataFrame:
    """For each architecture and measure, the mean value of the models with the fewest targets, and with the most."""
    fewest_targets = values.targets.min()
    most_targets = values.targets.max()
    rows = []
    for (architecture, measure), group in values.groupby(["architecture", "measure"], sort=False):
        at_fewest = group.value[group.targets == fewest_targets].dropna()
        at_most = group.value[group.targets == most_targets].dropna()
        if at_fewest.empty or at_most.empty:
            continue
        change = at_most.mean() - at_fewest.mean() if fewest_targets < most_targets else None
        models = f"{len(at_fewest)} and {len(at_most)}"
        rows.append((architecture, measure, at_fewest.mean(), at_most.mean(), change, models))
    return pd.DataFrame(rows, columns=["architecture", "measure", "fewest_targets", "most_targets", "change", "models"])


def trends(study: Study) -> pd.DataFrame:
    """Describe how each measure changes from the fewest targets to the most. `verdicts` tests those changes.

    A Transformer counts with its top layer, bridges count with all their sizes, and BLEU is compared within a language.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `architecture` and `measure`: its means in points at the `fewest_targets` and `most_targets`,
        their `change`, the numbers of `models` behind them, and a `status`.

    Examples:
        >>> from polyprobe import studies
        >>> table = studies.trends(studies.load("quick")).set_index("measure")
        >>> table.models["structural probe UAS"]
        '1 and 1'
    """
    check_study(study)
    tables = []
    for part, values_of in _PARTS.items():
        try:
            tables.append(compare_ends(values_of(study)).assign(status=RUN))
        except NotAvailable as error:
            tables.append(pd.DataFrame([{"measure": part, "status": not_run(error)}]))
    table = pd.concat(tables, ignore_index=True)
    return table.sort_values("architecture", ascending=False, kind="stable", ignore_index=True)
