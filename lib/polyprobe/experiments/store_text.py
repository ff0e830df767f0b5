"""The store's contents as text, for `polyprobe store`."""

import pandas as pd

from polyprobe.drawing.tables import table
from polyprobe.experiments.plan_text import size_text
from polyprobe.experiments.usage import UNKNOWN, UNUSED


def count_and_size(jobs: pd.DataFrame) -> str:
    """Such as "3 jobs, 1.5 GB"."""
    noun = "job" if len(jobs) == 1 else "jobs"
    return f"{len(jobs):,} {noun}, {size_text(jobs['bytes'].sum())}"


def _row_per_job(jobs: pd.DataFrame) -> pd.DataFrame:
    addresses = [f"{folder.parent.name}/{folder.name}" for folder in jobs.folder]
    return jobs.assign(folder=addresses)[["folder", "label", "done", "bytes", "used_by"]]


def _row_per_step(jobs: pd.DataFrame) -> pd.DataFrame:
    """A step whose jobs are used by different studies has a row for each set of studies."""
    groups = jobs.assign(unfinished=~jobs.done).groupby(["step", "used_by"])
    rows = groups.agg(jobs=("done", "size"), unfinished=("unfinished", "sum"), bytes=("bytes", "sum"))
    return rows.reset_index()[["step", "jobs", "unfinished", "bytes", "used_by"]]


def store_text(jobs: pd.DataFrame, every_job: bool) -> str:
    """The table of `usage.contents`, by job or by step, with its totals."""
    in_words = jobs.assign(used_by=jobs.used_by.replace({UNUSED: "no profile", UNKNOWN: "cannot tell"}))
    rows = _row_per_job(in_words) if every_job else _row_per_step(in_words)
    rows = rows.assign(bytes=rows["bytes"].map(size_text)).rename(columns={"bytes": "size"})
    lines = [repr(table(rows)), "", f"In all: {count_and_size(jobs)}."]
    doubtful = jobs[jobs.used_by == UNKNOWN]
    if len(doubtful):
        reason = "since they may rest on data, models or experiments that are out of reach now"
        lines.append(f"Kept, {reason}: {count_and_size(doubtful)}.")
    return "\n".join(lines)
