"""Is one model better than another? Each pair of models, on the same test words of each language and task."""

from itertools import combinations

import numpy as np
import pandas as pd

from polyprobe.experiments.study import Study, check_study
from polyprobe.probes import compare
from polyprobe.probes.settings import TREES
from polyprobe.stats.bootstrap import FEWEST_CLUSTERS, FEWEST_SEEDS
from polyprobe.stats.many_tests import FAMILY_ERROR_RATE, corrected_p
from polyprobe.studies.across_languages.transfer import transfer_jobs

_COLUMNS = ["language", "task", "first", "second", "first_layer", "second_layer", "difference", "low", "high", "p"]


def language_comparisons(study: Study) -> pd.DataFrame:
    """Compare each two models in each language and task, each in the layer that dev chose for it.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `language`, `task` and pair of models `first` and `second`, with the columns of
        `probes.compare`. `corrected_p` is p times the number of tests, by Bonferroni's rule, and at most 1. The
        `finding` is "first wins" or "second wins" if that is below 0.05 and the interval excludes 0, and otherwise
        "could be chance". It is "not tested", with the reason, if there are too few test sentences, or too few fits of
        a probe that depends on its seed. With one model there are no rows.

    Examples:
        >>> from polyprobe import studies
        >>> comparisons = studies.language_comparisons(studies.load("quick"))
        >>> comparisons[["language", "task", "first", "second"]].head(1)
          language  task    first      second
        0       en  upos  tiny-En  tiny-Multi
    """
    check_study(study)
    at_home = [job for job in transfer_jobs(study) if job.columns["fitted_on"] == job.columns["scored_on"]]
    predictions = study.gather(at_home, "predictions")
    tables = []
    for (language, task), rows in predictions.groupby(["scored_on", "task"], sort=False):
        for first, second in combinations(rows.model.unique(), 2):
            comparison = compare(rows[rows.model == first], rows[rows.model == second])
            tables.append(comparison.assign(language=language, task=task, first=first, second=second))
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_COLUMNS)
    table = table[[*_COLUMNS, *table.columns.drop(_COLUMNS)]]

    settings = study.profile.across_languages
    depends_on_seed = (table.task == TREES) | (max(settings.classifier.hidden) > 0)
    lacks_seeds = depends_on_seed & (settings.fits < FEWEST_SEEDS)
    table.loc[lacks_seeds, "p"] = np.nan
    table["corrected_p"] = corrected_p(table.p)
    table["finding"] = [_finding(row, lacks_seeds[index]) for index, row in table.iterrows()]
    return table


def _finding(comparison: pd.Series, lacks_seeds: bool) -> str:
    if lacks_seeds:
        return f"not tested: fewer than {FEWEST_SEEDS} fits"
    if np.isnan(comparison.p):
        return f"not tested: fewer than {FEWEST_CLUSTERS} test sentences"
    if comparison.corrected_p < FAMILY_ERROR_RATE and comparison.low > 0:
        return "first wins"
    if comparison.corrected_p < FAMILY_ERROR_RATE and comparison.high < 0:
        return "second wins"
    return "could be chance"
