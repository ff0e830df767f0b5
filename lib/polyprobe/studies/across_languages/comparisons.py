"""Is one model better than another? Each pair of models, on the same test words of each language and task."""

from itertools import combinations

import pandas as pd

from polyprobe.probes import compare
from polyprobe.studies.across_languages.transfer import transfer_jobs
from polyprobe.studies.study import Study

_COLUMNS = ["language", "task", "first", "second", "first_layer", "second_layer", "difference", "low", "high", "p"]


def language_comparisons(study: Study) -> pd.DataFrame:
    """Compare each two models in each language and task, each in the layer that dev chose for it.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `language`, `task` and pair of models `first` and `second`, with the columns of
        `probes.compare`. `corrected_p` is p times the number of rows, by Bonferroni's rule, and at most 1. Since p is
        never below 0.0005, no row of a table of over 100 can reach 0.05. With one model there are no rows.

    Examples:
        >>> from polyprobe import studies
        >>> comparisons = studies.language_comparisons(studies.load("quick"))
        >>> comparisons[["language", "task", "first", "second"]].head(1)
          language  task    first      second
        0       en  upos  tiny-En  tiny-Multi
    """
    at_home = [job for job in transfer_jobs(study) if job.columns["fitted_on"] == job.columns["scored_on"]]
    predictions = study.gather(at_home, "predictions")
    tables = []
    for (language, task), rows in predictions.groupby(["scored_on", "task"], sort=False):
        for first, second in combinations(rows.model.unique(), 2):
            comparison = compare(rows[rows.model == first], rows[rows.model == second])
            tables.append(comparison.assign(language=language, task=task, first=first, second=second))
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_COLUMNS)
    table = table[[*_COLUMNS, *table.columns.drop(_COLUMNS)]]
    return table.assign(corrected_p=(table.p * len(table)).clip(upper=1))
