"""What rules that know no syntax score on each measure of the first study. A claim about syntax must beat them."""

from collections.abc import Sequence

import pandas as pd

from polyprobe.experiments.study import Study
from polyprobe.studies.marecek.attention import baseline_jobs
from polyprobe.studies.marecek.measures import (
    PROBING_TASKS,
    SYNTACTIC_TASKS,
    TASK_GROUPS,
    Measures,
    precision_and_recall,
    probing_measures,
    structural_measures,
    structural_words,
)
from polyprobe.studies.marecek.scenarios import MAIN
from polyprobe.studies.marecek.structure import as_neighbour_chain
from polyprobe.studies.steps.tasks import shortcut_jobs

_TREE_MEASURES = ("phrase ", "dependency ", "UAS")  # how their names begin


def is_about_syntax(measure: str | None) -> bool:
    """Whether a measure compares with trees, or is one of the probing tasks that §4.1 calls syntactic."""
    is_task = measure == SYNTACTIC_TASKS or measure in TASK_GROUPS[SYNTACTIC_TASKS]
    return is_task or str(measure).startswith(_TREE_MEASURES)


def measure_baselines(study: Study, parts: Sequence[str]) -> pd.DataFrame:
    """[baseline, measure], in points, for these parts of the study. A baseline has NaN where it does not apply."""
    measures: Measures = {}
    if PROBING_TASKS in parts:
        shortcuts = study.gather(shortcut_jobs(study), "scores")
        measures |= probing_measures(study, shortcuts.assign(model=shortcuts.control, layer=0, bridge_heads=0))
    if "self-attention" in parts or "bridge phrases" in parts:
        rules = study.gather(baseline_jobs(study), "scores")
        for suffix in ("", ", lower layers"):
            measures |= precision_and_recall(rules.assign(model=rules.control), suffix)
    if "structural probe" in parts:
        words = structural_words(study, MAIN)
        measures |= structural_measures(study, as_neighbour_chain(words[words.model == words.model.iloc[0]]))
    return 100 * pd.DataFrame(measures)
