"""A study's plan as text, for `polyprobe plan`."""

import math

import pandas as pd

from polyprobe.drawing.tables import table
from polyprobe.experiments.listing import DONE, TO_DO
from polyprobe.progress import duration
from polyprobe.runs.pool import pool_size
from polyprobe.runs.store import Store
from polyprobe.training.device import pick_device

_DAY = 86_400  # seconds


def _time_text(seconds: float) -> str:
    if math.isnan(seconds):
        return "?"
    return duration(seconds) if seconds < 3 * _DAY else f"{seconds / _DAY:,.0f} days"


def size_text(size: float) -> str:
    """A number of bytes, such as "1.5 GB"."""
    if math.isnan(size):
        return "?"
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    if size >= 1e6:
        return f"{size / 1e6:,.1f} MB"
    return f"{size / 1e3:,.1f} kB"


def _as_text(rows: pd.DataFrame, time_column: str, disk_column: str) -> str:
    """The rows, with their seconds and bytes in units that suit them."""
    readable = rows.drop(columns=["seconds", "bytes"])
    readable[time_column] = rows.seconds.map(_time_text)
    readable[disk_column] = rows["bytes"].map(size_text)
    return repr(table(readable))


def _totals_by_step(jobs: pd.DataFrame) -> pd.DataFrame:
    """For each step, the numbers of jobs done and to do, and the seconds and bytes that the latter need."""
    flags = jobs.assign(done=jobs.status == DONE, to_do=jobs.status == TO_DO)
    counts = flags.groupby("step")[["done", "to_do"]].sum()
    costs = jobs[jobs.status == TO_DO].groupby("step")[["seconds", "bytes"]].sum(min_count=1)
    totals = counts.join(costs)
    totals.loc[totals.to_do == 0, ["seconds", "bytes"]] = 0.0
    return totals


def _outlook(to_do: pd.DataFrame, store: Store) -> list[str]:
    at_once = store.slurm.parallel if store.slurm else pool_size(store.workers, store.device).workers
    work = to_do.seconds.sum()
    longest_job = to_do.seconds.fillna(0).max()
    shortest_wait = max(longest_job, work / at_once)
    device = pick_device(store.device).type.upper()
    return [
        f"The rest need about {size_text(to_do['bytes'].sum())} and {_time_text(work)} of work on this machine's "
        f"{device}: at least {_time_text(shortest_wait)} with {at_once} at a time.",
        f"These are rough. They leave out {to_do.seconds.isna().sum()} jobs marked ?, downloads, "
        "translating NLI data, and a running model's checkpoint, which is four times its size.",
    ]


def plan_text(plan: pd.DataFrame, store: Store) -> str:
    """The table of `studies.plan` as each job, each step's totals, the parts not run, and what is left to do."""
    is_job = plan.step != ""
    jobs = plan[is_job].sort_values(["step", "label"])
    to_do = jobs[jobs.status == TO_DO]
    lines = [_as_text(jobs, "time", "disk"), "", _as_text(_totals_by_step(jobs), "time_left", "disk_left"), ""]
    lines += [f"{part.label}: {part.status.removesuffix('.')}." for part in plan[~is_job].itertuples()]
    lines.append(f"{len(jobs) - len(to_do):,} of {len(jobs):,} jobs are done.")
    if len(to_do):
        lines += _outlook(to_do, store)
    return "\n".join(lines)
