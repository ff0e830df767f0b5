"""The structural probe on one model (Mareček §4.4).

A job's folder has the fitted probes, and three tables of the test split: `scores` by layer, `sentences` and `words`.
"""

from pathlib import Path
from typing import Any

from polyprobe.data.probing_tasks import SPLITS
from polyprobe.experiments.study import LabelledJob, Study
from polyprobe.probes.fitted_trees import TreeProbe
from polyprobe.probes.probe import Fitting
from polyprobe.probes.settings import StructuralProbe
from polyprobe.probes.task import tree_task
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.models import LabelledModel, open_states, seeded_jobs
from polyprobe.studies.steps import costs
from polyprobe.studies.steps.treebanks import SENTENCES_FILE, dependency_job, read_sentences

_USUAL_SPLIT_SIZES = (12_544, 2000, 2000)  # the sentences of UD English EWT
_BYTES_PER_TEST_SENTENCE = 50


def _fit_and_score(
    workspace: Workspace,
    model: Path | str,
    splits: list[Path],
    layers: list[int] | None,
    settings: StructuralProbe,
    seed: int,
    **model_options: Any,
) -> None:
    states = open_states(workspace, model, layers, splits, **model_options)
    train, dev, test = (tree_task(sentences=read_sentences(split)) for split in splits)
    probe = TreeProbe.fit(states, train, dev, layers, Fitting(settings, seed, workspace.device, workspace.checkpoints))
    probe.save(workspace.folder)
    tables = probe.tables(test)
    for name in ("scores", "sentences", "words"):
        tables[name].to_parquet(workspace.folder / f"{name}.parquet")


def _structural_cost(job: Job, store: Store) -> Cost:
    encoder = costs.encoder_cost(job, store)
    settings = job.inputs["settings"]
    train, dev, test = (
        costs.stored_rows(store, split, SENTENCES_FILE, guess=split.inputs["size"] or usual)
        for split, usual in zip(job.inputs["splits"], _USUAL_SPLIT_SIZES, strict=True)
    )
    fit_seconds = encoder.layers * costs.tree_probe_seconds(settings, encoder.width, train, store)
    matrix_bytes = encoder.layers * 2 * encoder.width * settings.rank * 4
    table_bytes = encoder.layers * test * _BYTES_PER_TEST_SENTENCE
    return Cost(encoder.seconds_for(train + dev + test) + fit_seconds, matrix_bytes + table_bytes)


STRUCTURAL = Step(
    "structural",
    version=2,
    run=_fit_and_score,
    gpu=True,
    cost=_structural_cost,
    scores=("scores.parquet", "words.parquet"),
)


def structural_jobs(
    study: Study, models: list[LabelledModel], layers: list[int] | None, scale: str | None = None
) -> list[LabelledJob]:
    """With no `layers`, all are probed. `scale` overrules the profile's."""
    settings = study.profile.structural
    probe = settings.probe.model_copy(update={"scale": scale or settings.probe.scale})
    splits = [dependency_job(study, split, getattr(settings, split)) for split in SPLITS]
    return seeded_jobs(STRUCTURAL, models, splits=splits, layers=layers, settings=probe)
