"""A tree probe, or a word probe with a hidden layer, depends on its seed. So it is fitted several times.

The first fit has every layer, and its dev set chooses one. The further fits have that layer alone. Its score is the
mean of all fits, and its interval covers their spread.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from polyprobe.probes.intervals import accuracy_interval, right_by_seed
from polyprobe.probes.probe import Probe
from polyprobe.probes.task import Task


def fit_folder(job_folder: Path, tasks: list[str], task: str, seed: int) -> Path:
    """A task's probes are filed under its number, since a feature's name may not suit a file system."""
    return job_folder / f"probe-{tasks.index(task)}-seed-{seed}"


def saved_fits(job_folder: Path, tasks: list[str], task: str) -> dict[int, Path]:
    """The folder of each fit by its seed, from the first on. A task that was not run has none."""
    folders = job_folder.glob(f"probe-{tasks.index(task)}-seed-*")
    return dict(sorted((int(folder.name.rpartition("-")[2]), folder) for folder in folders))


def score_fits(probes: Mapping[int, Probe], test: Task, every_layer: bool = True) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores of each seed's probe as one table, and all their predictions in the layer that dev chose."""
    scores = []
    predictions = []
    for seed, probe in probes.items():
        tables = probe.tables(test, None if every_layer else probe.best_layer)
        scores.append(tables["scores"])
        predictions.append(tables["predictions"][tables["predictions"].layer == probe.best_layer].assign(seed=seed))
    answers = pd.concat(predictions, ignore_index=True)
    return _mean_of_fits(scores, answers[answers.is_scored]), answers.drop(columns="is_scored")


def _mean_of_fits(scores: Sequence[pd.DataFrame], predictions: pd.DataFrame) -> pd.DataFrame:
    """Join the fits' tables of scores. `predictions` has each `seed`'s answers in the layer that all of them have."""
    table = scores[0].assign(fits=1)
    if len(scores) == 1:
        return table
    is_refitted = table.layer == predictions.layer.iloc[0]
    refitted = pd.concat([table[is_refitted], *scores[1:]])
    for column in table.select_dtypes("float"):
        if refitted[column].nunique() > 1:
            table.loc[is_refitted, column] = refitted[column].mean()
    if "correct" in table:
        table["correct"] = table.accuracy * table.examples

    by_example = predictions.set_index("example").sort_index()
    sentences = by_example.sentence[~by_example.index.duplicated()]
    table.loc[is_refitted, ["low", "high"]] = accuracy_interval(right_by_seed(by_example), sentences)
    table.loc[is_refitted, "fits"] = len(scores)
    return table
