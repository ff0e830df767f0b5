"""Each model on each set of minimal pairs, such as BLiMP, by the model's default method."""

from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe import behaviour, data
from polyprobe.config.use import ListedPairs
from polyprobe.errors import NotAvailable, suggest
from polyprobe.experiments.study import LabelledJob, Study, check_study
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.models import open_encoder
from polyprobe.studies.steps import costs
from polyprobe.studies.use.inputs import use_models

_USUAL_PAIRS = 1000  # in a file
_SENTENCES_FOR_PAIR = 10  # A masked model reads each of two short sentences once for each token.


def _score_pairs(
    workspace: Workspace, model: Any, files: list[Path], sample: int | None, seed: int, **model_options: Any
) -> None:
    pairs = pd.concat(map(data.read_minimal_pairs, files), ignore_index=True)
    pairs = pairs.sample(frac=1, random_state=seed).groupby("paradigm").head(sample or len(pairs)).sort_index()
    scored = behaviour.minimal_pairs(open_encoder(model, workspace.device, **model_options), pairs)
    whole_set = behaviour.accuracy(scored.assign(paradigm="all"))
    scores = pd.concat([whole_set, behaviour.accuracy(scored)], ignore_index=True)
    scores.to_parquet(workspace.folder / "scores.parquet")


def _cost(job: Job, store: Store) -> Cost:
    pairs = sum(costs.rows_used(path, job.inputs["sample"], _USUAL_PAIRS) for path in job.inputs["files"])
    return Cost(costs.encoder_cost(job, store).seconds_for(pairs * _SENTENCES_FOR_PAIR), costs.SMALL_TABLE_BYTES)


PAIR_SET = Step("pair-set", version=1, run=_score_pairs, gpu=True, cost=_cost, scores=("scores.parquet",))


def _files_of(study: Study, listed: ListedPairs) -> list[Path]:
    if listed.file:
        return study.files.matching([str(Path(listed.file).expanduser().absolute())])
    in_catalog = {pair_set.name: pair_set for pair_set in study.dataset("minimal_pairs")}
    if listed.name not in in_catalog:
        remedy = f"{suggest(listed.name, in_catalog)} Or give its `file` in the profile."
        raise NotAvailable(f"The catalog '{study.catalog.name}' has no minimal pairs '{listed.name}'. {remedy}")
    return study.files.matching(in_catalog[listed.name].files)


def pair_set_scores(study: Study) -> pd.DataFrame:
    """Score each model of the profile's `use` on each of its `pair_sets`, by the model's default method.

    Args:
        study: From `studies.load`.

    Returns:
        The table of `behaviour.accuracy` for each `model` and `set`. Its first `paradigm` is "all". The table is empty
        if the profile lists no set.

    Examples:
        >>> from pathlib import Path
        >>> from polyprobe import studies
        >>> _ = Path("order.csv").write_text("good,bad\\nThe dog sleeps.,Dog the sleeps.\\n")
        >>> study = studies.load("quick", overrides="use.pair_sets=[{name: Mine, file: order.csv}]")
        >>> studies.pair_set_scores(study)[["set", "paradigm", "pairs"]]
            set paradigm  pairs
        0  Mine      all      1
        1  Mine    order      1
    """
    check_study(study)
    settings = study.profile.use
    jobs = []
    for listed in settings.pair_sets:
        inputs = {"files": _files_of(study, listed), "sample": settings.sample, "seed": study.profile.seeds[0]}
        for name, (model, _) in use_models(study).items():
            job = PAIR_SET.job(f"{name} on {listed.name}", **inputs, **model.job_inputs())
            jobs.append(LabelledJob({"model": name, "set": listed.name}, job))
    return study.gather(jobs, "scores") if jobs else pd.DataFrame()


EXPERIMENTS = {"use: sets of pairs": pair_set_scores}
