"""Mareček §4.4: the structural probe on every Transformer."""

from pathlib import Path

import pandas as pd

from polyprobe.config._marecek import StructuralProbe
from polyprobe.data._probing import SPLITS
from polyprobe.encoders._translators import TranslatorEncoder
from polyprobe.probes._structural import fit_treebank
from polyprobe.runs._job import Job, Workspace
from polyprobe.studies._scenarios import TRANSFORMER
from polyprobe.studies._study import Study
from polyprobe.studies._translation import model_jobs, open_model
from polyprobe.studies._trees import dependency_job, read_sentences


def _probe(
    workspace: Workspace,
    model: Path,
    splits: list[Path],
    layers: list[int] | None,
    settings: StructuralProbe,
    seed: int,
) -> None:
    encoder = TranslatorEncoder(open_model(model, workspace.device))
    tables = fit_treebank(
        encoder, [read_sentences(split) for split in splits], layers, settings, seed, workspace.device
    )
    for name, table in zip(("scores", "sentences", "words"), tables, strict=True):
        table.to_parquet(workspace.folder / f"{name}.parquet")


def _probed(study: Study, table: str) -> pd.DataFrame:
    settings = study.profile.structural
    splits = [dependency_job(study, split, getattr(settings, split)) for split in SPLITS]
    inputs = {"splits": splits, "layers": settings.layers, "settings": settings.probe}
    jobs = [
        (spec.columns, Job("structural", 1, spec.name, _probe, inputs | {"model": model, "seed": spec.seed}))
        for spec, model in model_jobs(study, TRANSFORMER)
    ]
    return study._gather(jobs, table)


def structural_scores(study: Study) -> pd.DataFrame:
    """A row per Transformer and layer, with the columns of `probes.structural`."""
    return _probed(study, "scores")


def structural_words(study: Study) -> pd.DataFrame:
    """A row per Transformer, layer and test word: sentence length, word class, gold head and predicted head."""
    return _probed(study, "words")
