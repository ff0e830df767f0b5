"""One model on one probing task (Mareček §4.1): the probe, its controls, and its description length.

Each of the three steps writes `scores.parquet`. The probe also writes `predictions.parquet`.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe.errors import NotAvailable, warn
from polyprobe.experiments.study import LabelledJob, Study
from polyprobe.formats import older
from polyprobe.probes import sentence_controls
from polyprobe.probes.label_probe import SentenceProbe
from polyprobe.probes.online_code import online_codes
from polyprobe.probes.probe import Fitting, evaluate
from polyprobe.probes.settings import Classifier
from polyprobe.probes.task import sentence_task
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.senteval import real_toolkit
from polyprobe.studies.models import LabelledModel, open_states
from polyprobe.studies.steps import costs
from polyprobe.studies.steps.tasks import read_task, shortcut_jobs, task_records

_PREDICTION_COLUMNS = ["layer", "example", "label", "predicted", "confidence"]
_SENTEVAL_TRAINING_ROWS = 100_000
_BYTES_PER_PREDICTION = 8
_FITS_PER_CONTROL_JOB = 3  # the shuffles are fitted side by side, and in one setting of the grid
_FITS_PER_DESCRIPTION_LENGTH = 2  # the growing blocks add up to about twice the training set


def _fit_probe(
    workspace: Workspace,
    model: Path | str,
    tasks: Path,
    name: str,
    classifier: Classifier,
    seed: int,
    layers: list[int] | None = None,
    senteval: list[Path] | None = None,
    **model_options: Any,
) -> None:
    """With `senteval`, the folders of a copy of that toolkit, its classifier is used in place of ours."""
    states = open_states(workspace, model, layers, (tasks, name), **model_options)
    with real_toolkit.toolkit(senteval[0], workspace.device) if senteval else nullcontext() as toolkit:
        search = partial(real_toolkit.grid_search, toolkit) if toolkit else None
        fitting = Fitting(classifier, seed, workspace.device, workspace.checkpoints, search)
        tables = evaluate(SentenceProbe, states, sentence_task(read_task(tasks, name)), layers, fitting)
    tables["scores"].to_parquet(workspace.folder / "scores.parquet")
    predictions = tables["predictions"].sort_values(["layer", "example"], ignore_index=True)
    predictions[_PREDICTION_COLUMNS].to_parquet(workspace.folder / "predictions.parquet")


def _fit_beside_probe(
    workspace: Workspace,
    step: str,
    model: Path | str,
    tasks: Path,
    name: str,
    classifier: Classifier,
    seed: int,
    settings: dict[str, Any],
    layers: list[int] | None = None,
    **model_options: Any,
) -> None:
    """Fit the controls or the description length, whichever `step` names."""
    states = open_states(workspace, model, layers, (tasks, name), **model_options)
    task = sentence_task(read_task(tasks, name))
    fitting = Fitting(classifier, seed, workspace.device, workspace.checkpoints)
    if step == PROBE_CONTROLS.name:
        scores = sentence_controls.fit_controls(states, task, states.layers[-1], fitting, **settings)
    else:
        scores = online_codes(states, task, layers, fitting)
    scores.to_parquet(workspace.folder / "scores.parquet")


def _probing_cost(job: Job, store: Store, fits: int | None = None) -> Cost:
    """Encoding the task's sentences once, and fitting the grid `fits` times; by default once for each layer."""
    encoder = costs.encoder_cost(job, store)
    task_inputs = job.inputs["tasks"].inputs
    sizes = task_inputs["sizes"]
    train = costs.rows_used(task_inputs.get("path"), sizes.train, _SENTEVAL_TRAINING_ROWS)
    dev = sizes.dev or costs.TEST_SET_ROWS
    test = sizes.test or costs.TEST_SET_ROWS
    classes = min(1000, train // 8) if job.inputs["name"] == "WordContent" else 4
    fit_seconds = costs.classifier_seconds(job.inputs["classifier"], encoder.width, classes, train, store)
    seconds = encoder.seconds_for(train + dev + test) + (fits or encoder.layers) * fit_seconds
    return Cost(seconds, encoder.layers * test * _BYTES_PER_PREDICTION)


def _controls_cost(job: Job, store: Store) -> Cost:
    return Cost(_probing_cost(job, store, _FITS_PER_CONTROL_JOB).seconds, costs.SMALL_TABLE_BYTES)


def _description_length_cost(job: Job, store: Store) -> Cost:
    return Cost(_FITS_PER_DESCRIPTION_LENGTH * _probing_cost(job, store).seconds, costs.SMALL_TABLE_BYTES)


PROBE = Step("probe", version=2, run=_fit_probe, gpu=True, cost=_probing_cost, scores=("scores.parquet",))
PROBE_CONTROLS = Step(
    "probe-controls", version=2, run=_fit_beside_probe, gpu=True, cost=_controls_cost, scores=("scores.parquet",)
)
DESCRIPTION_LENGTH = Step(
    "description-length",
    version=2,
    run=_fit_beside_probe,
    gpu=True,
    cost=_description_length_cost,
    scores=("scores.parquet",),
)


def probe_jobs(
    study: Study,
    models: Sequence[LabelledModel],
    only_task: str | None = None,
    layers: list[int] | None = None,
    scale: str | None = None,
) -> list[LabelledJob]:
    """Each model on each task that can be run, with the `seed` among its columns. `scale` overrules the profile's."""
    settings = study.profile.probing
    classifier = settings.classifier.model_copy(update={"scale": scale or settings.classifier.scale})
    records = task_records(study)
    if only_task is not None:
        records = {only_task: records[only_task]}
    tasks = {name: record.job for name, record in records.items() if record.job}

    optional_inputs: dict[str, Any] = {}
    if layers:
        optional_inputs["layers"] = layers
    if settings.senteval:
        package = real_toolkit.package_folder(settings.senteval)
        optional_inputs["senteval"] = [package, package / "tools"]  # both, so that its code is in the key
    engine = "SentEval" if settings.senteval else "polyprobe"

    jobs = []
    for columns, model in models:
        for name, task in tasks.items():
            job = PROBE.job(
                f"{name} on {columns['model']}",
                tasks=task,
                name=name,
                classifier=_classifier_for(name, classifier),
                seed=columns["seed"],
                **model.job_inputs(),
                **optional_inputs,
            )
            jobs.append(LabelledJob(columns | {"engine": engine, "task": name}, job))
    if not jobs:
        statuses = " ".join(f"{name}: {record.row['status']}." for name, record in records.items())
        raise NotAvailable(f"No probing task can be run. {statuses}")
    return jobs


def _classifier_for(task: str, classifier: Classifier) -> Classifier:
    """SentEval always gives WordContent a logistic regression."""
    if task == "WordContent":
        return classifier.model_copy(update={"hidden": [0]})
    return classifier


def jobs_beside_probes(step: Step, probes: Sequence[LabelledJob], **settings: Any) -> list[LabelledJob]:
    """For each probe, a job of PROBE_CONTROLS or DESCRIPTION_LENGTH on the same model and task.

    Its label starts with the probe's, so that it runs right after the probe and uses the same features.
    """
    jobs = []
    for columns, probe in probes:
        inputs = {name: value for name, value in probe.inputs.items() if name != "senteval"}
        job = step.job(f"{probe.label}, {step.name}", step=step.name, settings=settings, **inputs)
        jobs.append(LabelledJob(columns, job))
    return jobs


def control_scores(
    study: Study, probes: list[LabelledJob], untrained_probes: list[LabelledJob], same_wave: list[LabelledJob]
) -> pd.DataFrame:
    """The controls for `probes`: the untrained models in every layer, and those of `probes.controls`.

    The jobs in `same_wave` are computed together with these, so that each model's features are made once.
    """
    control_jobs = jobs_beside_probes(PROBE_CONTROLS, probes, shuffles=study.profile.controls.shuffles)
    shortcuts = shortcut_jobs(study)
    study.run([*same_wave, *control_jobs, *untrained_probes, *shortcuts])

    untrained_scores = study.gather(untrained_probes, "scores").assign(control=sentence_controls.UNTRAINED)
    model_controls = pd.concat([untrained_scores, study.gather(control_jobs, "scores")])
    # A shortcut's score is the same for every model. It is repeated for each, so that any grouping finds it.
    shortcut_of_task = {columns["task"]: job for columns, job in shortcuts}
    shortcuts_by_model = [LabelledJob(columns, shortcut_of_task[columns["task"]]) for columns, _ in probes]
    return sentence_controls.with_shortcuts(model_controls, study.gather(shortcuts_by_model, "scores"))


def repeat_warnings(scores: pd.DataFrame) -> None:
    """Give one warning for all probes that have one in their row.

    A warning inside a job is lost in its worker process, and is not given at all once the job is stored.
    """
    doubtful = older.probe_scores(scores).query("warning != ''")
    if len(doubtful):
        first = doubtful.iloc[0]
        task = first.get("task", "trees")
        warn(
            f"{len(doubtful)} of {len(scores)} probes have a `warning` in their row. The first is on {task}, "
            f"in layer {first.layer} of {first.model}: {first.warning}."
        )
