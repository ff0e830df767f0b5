"""The structural probe on one model (Mareček §4.4).

A job's folder has the fitted probes, and three tables of the test split: `scores` by layer, `sentences` and `words`.
"""

from pathlib import Path
from typing import Any

from polyprobe.config.marecek import StructuralProbe
from polyprobe.data.probing_tasks import SPLITS
from polyprobe.probes.fitted_trees import score_probes
from polyprobe.probes.structural_probe import fit_probes
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.models import LabelledModel, open_encoder
from polyprobe.studies.steps import costs, rates
from polyprobe.studies.steps.treebanks import SENTENCES_FILE, dependency_job, read_sentences
from polyprobe.studies.study import LabelledJob, Study
from polyprobe.training.device import pick_device

_USUAL_SPLIT_SIZES = (12_544, 2000, 2000)  # the sentences of UD English EWT
_USUAL_EPOCHS = 20  # about where early stopping ends a probe
_PROBES_PER_LAYER = 2  # distance and depth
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
    encoder = open_encoder(model, workspace.device, **model_options)
    train, dev, test = (read_sentences(split) for split in splits)
    probe = fit_probes(encoder, train, dev, layers, settings, seed, workspace.device)
    probe.save(workspace.folder)
    scores, sentences, words = score_probes(probe, test, settings)
    scores.to_parquet(workspace.folder / "scores.parquet")
    sentences.to_parquet(workspace.folder / "sentences.parquet")
    words.to_parquet(workspace.folder / "words.parquet")


def _structural_cost(job: Job, store: Store) -> Cost:
    encoder = costs.encoder_cost(job, store)
    settings = job.inputs["settings"]
    train, dev, test = (
        costs.stored_rows(store, split, SENTENCES_FILE, guess=split.inputs["size"] or usual)
        for split, usual in zip(job.inputs["splits"], _USUAL_SPLIT_SIZES, strict=True)
    )
    probes = _PROBES_PER_LAYER * encoder.layers
    batches = probes * min(settings.max_epochs, _USUAL_EPOCHS) * train / settings.batch_size
    fit_seconds = batches * rates.structural_batch_seconds(settings, encoder.width, pick_device(store.device))
    matrix_bytes = probes * encoder.width * settings.rank * 4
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
    """A job for each model, with the `seed` among its columns. With no `layers`, all are probed.

    `scale` overrules the profile's.
    """
    settings = study.profile.structural
    probe = settings.probe.model_copy(update={"scale": scale or settings.probe.scale})
    splits = [dependency_job(study, split, getattr(settings, split)) for split in SPLITS]
    jobs = []
    for columns, model in models:
        job = STRUCTURAL.job(
            columns["model"],
            splits=splits,
            layers=layers,
            settings=probe,
            seed=columns["seed"],
            **model.job_inputs(),
        )
        jobs.append(LabelledJob(columns, job))
    return jobs
