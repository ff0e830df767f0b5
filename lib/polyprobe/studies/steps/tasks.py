"""The probing tasks of Mareček §4.1, read from files or built from phrase trees, and their model-free shortcuts.

For each of its tasks, a job's folder has `<task>.parquet` with the examples, and `<task>.json` with their counts and
the task's status: "run", or "not run" with the reason.
"""

import gc
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from polyprobe.data import complete_splits, read_probing_task
from polyprobe.data.probing_tasks import SPLITS
from polyprobe.errors import InputError, NotAvailable, suggest
from polyprobe.experiments.study import RUN, LabelledJob, Study, check_study, not_run
from polyprobe.formats.files import read_json, write_json
from polyprobe.formats.tables import describe_dropped
from polyprobe.probes.settings import TASKS, TaskSizes
from polyprobe.probes.shortcuts import shortcuts
from polyprobe.probes.task import FOLD
from polyprobe.probes.tasks.build import build_task, shorten, shortfall
from polyprobe.probes.tasks.corpus import Corpus
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.studies.steps.unseen import read_unseen_trees, unseen_inputs


class TaskRecord(NamedTuple):
    row: dict[str, Any]  # its row in `probing_tasks`
    job: Job | None  # None if the task cannot be run


def read_task(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_parquet(folder / f"{name}.parquet")


def _save_task(folder: Path, name: str, task: pd.DataFrame, sizes: TaskSizes, notes: list[str]) -> None:
    task.to_parquet(folder / f"{name}.parquet")
    counts = {split: int((task.split == split).sum()) for split in SPLITS}
    if FOLD in task:
        counts["test"] = len(task)
        notes = [*notes, f"cross-validated in {sizes.folds} folds, so every sentence is tested once"]
    reason = shortfall(task, sizes)
    status = not_run(reason) if reason else RUN
    record = {"classes": task.label.nunique(), **counts, "status": status, "notes": "; ".join(notes)}
    write_json(folder / f"{name}.json", record)


def _read_from_file(workspace: Workspace, name: str, path: Path, sizes: TaskSizes, seed: int) -> None:
    as_read = read_probing_task(path)
    skipped_rows = describe_dropped(as_read.attrs.pop("dropped"))
    with_all_splits = complete_splits(as_read, seed)
    task = shorten(with_all_splits, sizes, seed)

    notes = []
    if skipped_rows:
        notes.append(f"rows skipped: {skipped_rows}")
    missing_splits = [split for split in SPLITS if split not in set(as_read.split)]
    if missing_splits:
        notes.append(f"no {' or '.join(missing_splits)} file, so cut from the rest")
    if len(with_all_splits) < len(as_read):
        notes.append(f"{len(as_read) - len(with_all_splits)} repeated sentences dropped")
    if task.label.nunique() < with_all_splits.label.nunique():
        notes.append(f"a sample of {with_all_splits.label.nunique()} classes")
    _save_task(workspace.folder, name, task, sizes, notes)


def _build_from_trees(
    workspace: Workspace, names: list[str], trees: list[Path], sizes: TaskSizes, seed: int, seen: Path | None = None
) -> None:
    gc.disable()  # collecting garbage among a million live tree nodes would double the time
    try:
        corpus = Corpus(read_unseen_trees(trees, seen))
    finally:
        gc.enable()
    for name in names:
        task, choices = build_task(name, corpus, sizes, seed)
        notes = [_choice_as_note(setting, value) for setting, value in choices.items()]
        _save_task(workspace.folder, name, task, sizes, ["built from trees", *notes])


def _choice_as_note(setting: str, value: object) -> str:
    """How a task's rule was scaled to the corpus, such as "depths 4-7"."""
    if isinstance(value, list):
        value = "-".join(str(item) for item in value)
    return f"{setting} {value}"


def _task_sizes(folder: Path) -> dict[str, int]:
    """A task that is cross-validated has no fixed splits. One that cannot be run is left out."""
    sizes = {}
    for path in sorted(folder.glob("*.parquet")):
        task = pd.read_parquet(path)
        if read_json(path.with_suffix(".json"))["status"] != RUN:
            continue
        if FOLD in task:
            sizes[f"{path.stem} in {task[FOLD].nunique()} folds"] = len(task)
        else:
            sizes |= {f"{path.stem} {split}": int((task.split == split).sum()) for split in SPLITS}
    return sizes


TASK_FROM_FILE = Step("probing-task", version=3, run=_read_from_file, sizes=_task_sizes)
TASKS_FROM_TREES = Step("built-tasks", version=2, run=_build_from_trees, sizes=_task_sizes)


def _source_and_job(study: Study, name: str) -> tuple[str, Job]:
    """The name of the catalog's first source that has this task, and the job that makes the task from it."""
    sampling = {"sizes": study.profile.probing.sizes, "seed": study.profile.corpus.seed}
    for source in study.dataset("probing"):
        if name in source.files:
            path = study.files.one(source.files[name])
            return source.name, TASK_FROM_FILE.job(name, name=name, path=path, **sampling)
        if name in source.build:
            trees = study.files.matching(source.trees)
            inputs = sampling | unseen_inputs(study, source.unseen)
            return source.name, TASKS_FROM_TREES.job(source.name, names=source.build, trees=trees, **inputs)
    raise NotAvailable("the catalog has no source for it")


def task_records(study: Study) -> dict[str, TaskRecord]:
    """Make the profile's tasks, and say of each whether it can be run."""
    study.dataset("probing")  # raises NotAvailable if the catalog has no tasks at all
    records: dict[str, TaskRecord] = {}
    for name in study.profile.probing.tasks:
        try:
            source, job = _source_and_job(study, name)
            records[name] = TaskRecord({"task": name, "source": source}, job)
        except NotAvailable as error:
            records[name] = TaskRecord({"task": name, "source": "", "status": not_run(error), "notes": ""}, job=None)
    jobs = {name: record.job for name, record in records.items() if record.job}
    study.store.run(list(jobs.values()))

    for task, job in jobs.items():
        path = study.store.folder(job) / f"{task}.json"
        # A plan takes it that a task which is not made yet can be run.
        stored = {"status": RUN} if study.is_plan and not path.exists() else read_json(path)
        records[task] = TaskRecord(records[task].row | stored, job if stored["status"] == RUN else None)
    return records


def task_jobs(study: Study) -> dict[str, Job]:
    """The job of each task that can be run, by the task's name."""
    return {name: record.job for name, record in task_records(study).items() if record.job}


def _score_shortcuts(workspace: Workspace, tasks: Path, name: str) -> None:
    shortcuts(read_task(tasks, name)).to_parquet(workspace.folder / "scores.parquet")


SHORTCUTS = Step("shortcuts", version=1, run=_score_shortcuts, scores=("scores.parquet",))


def shortcut_jobs(study: Study) -> list[LabelledJob]:
    """For each task, a job that scores word counts, and the first word alone. Neither needs a model."""
    return [
        LabelledJob({"task": name}, SHORTCUTS.job(name, tasks=task, name=name))
        for name, task in task_jobs(study).items()
    ]


def probing_tasks(study: Study) -> pd.DataFrame:
    """Describe the profile's probing tasks.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `task`, with its `source`, its number of `classes`, its sentences in `train`, `dev` and `test`,
        its `status` ("run", or "not run" with the reason), and `notes` on how it was scaled to the data.

    Examples:
        >>> from polyprobe import studies
        >>> tasks = studies.probing_tasks(studies.load("quick")).set_index("task")
        >>> int(tasks.classes["Tense"]), tasks.status["Tense"]
        (2, 'run')
    """
    check_study(study)
    counts = ["classes", *SPLITS]
    rows = [record.row for record in task_records(study).values()]
    table = pd.DataFrame(rows, columns=["task", "source", *counts, "status", "notes"])
    return table.astype(dict.fromkeys(counts, "Int64"))


def probing_task(study: Study, name: str) -> pd.DataFrame:
    """The examples of one probing task, as the probes get them.

    Args:
        study: From `studies.load`.
        name: One of SentEval's ten tasks, such as "Tense".

    Returns:
        A row for each sentence, with its `split` and `label`. A small, cross-validated task also has `cv_fold`.

    Examples:
        >>> from polyprobe import studies
        >>> task = studies.probing_task(studies.load("quick"), "Tense")
        >>> sorted(task.label.unique())
        ['PAST', 'PRES']
    """
    check_study(study)
    if name not in TASKS:
        raise InputError(f"There is no task '{name}'. {suggest(name, TASKS)}")
    _, job = _source_and_job(study, name)
    return read_task(study.store.get(job), name)


def with_sentences(study: Study, predictions: pd.DataFrame) -> pd.DataFrame:
    """Add to each prediction its `sentence`, found by `task` and `example`."""
    sentences = {name: probing_task(study, name).sentence.reset_index(drop=True) for name in predictions.task.unique()}
    return predictions.join(pd.concat(sentences), on=["task", "example"])
