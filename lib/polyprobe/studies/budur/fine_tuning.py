"""Budur §4.1: fine-tune pretrained encoders on NLI pairs. The other two case studies use the same step.

A job's folder is a Hugging Face model, with the tables `accuracy`, `predictions` and `curves`.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import PROVENANCE, LabelledJob, Study, check_study, not_run
from polyprobe.nli.finetuning import predict
from polyprobe.nli.settings import FineTuning
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.budur.results import Results, Run, collect_results, first_share
from polyprobe.studies.budur.transfer import results_for_table
from polyprobe.studies.budur.translation import translated_name, translated_pairs_job
from polyprobe.studies.models import ModelName, find_model
from polyprobe.studies.steps import nli_pairs
from polyprobe.studies.steps.classifiers import classifier_cost, train_classifier
from polyprobe.text.languages import SOURCE

_ACCURACY_PREFIX = "accuracy:"  # the training history has a column "accuracy:<fold>" for each scored fold


def _fine_tune(
    workspace: Workspace,
    pretrained: str | Path,
    pairs: Path,
    recipe: FineTuning,
    share: float,
    curve: int | None,
    seed: int,
    revision: str | None = None,
) -> None:
    """Train on a `share` of the training pairs. The learning curve is measured on `curve` pairs of each fold."""
    all_training_pairs, scored = nli_pairs.read_pairs(pairs)
    train = first_share(all_training_pairs, share)
    curve_pairs = scored.groupby("fold").head(curve or len(scored))
    model, tokenizer, history = train_classifier(workspace, pretrained, revision, train, curve_pairs, recipe, seed)
    _learning_curves(history, len(train)).to_parquet(workspace.folder / "curves.parquet")

    predictions = predict(model, tokenizer, scored, recipe.max_length, recipe.precision)
    nli_pairs.save_scores(workspace.folder, predictions, train_pairs=len(train))


def _learning_curves(history: pd.DataFrame, training_pairs: int) -> pd.DataFrame:
    """From a row for each evaluation to a row for each evaluation and fold."""
    history = history.assign(examples=(history.epoch * training_pairs).round().astype(int))
    curves = history.melt(
        id_vars=["update", "examples", "seconds", "train_loss"],
        value_vars=list(history.filter(like=_ACCURACY_PREFIX)),
        var_name="fold",
        value_name="accuracy",
    )
    return curves.assign(fold=curves.fold.str.removeprefix(_ACCURACY_PREFIX))


def _fine_tuning_cost(job: Job, store: Store) -> Cost:
    recipe = job.inputs["recipe"]
    train, scored = nli_pairs.estimated_sizes(job.inputs["pairs"])
    curve_pairs = min(2 * (job.inputs["curve"] or scored), scored)  # there are usually two scored folds
    cost = classifier_cost(job, store, job.inputs["share"] * train, scored + recipe.evaluations * curve_pairs)
    return Cost(cost.seconds, cost.bytes + scored * nli_pairs.BYTES_PER_SCORED_PAIR)


FINE_TUNE = Step("fine-tune", version=2, run=_fine_tune, gpu=True, cost=_fine_tuning_cost)


def fine_tuning_job(
    study: Study, model: ModelName, pairs: Job, recipe: FineTuning, seed: int, share: float = 1.0
) -> Job:
    weights = model.weights.label if isinstance(model.weights, Job) else model.weights
    return FINE_TUNE.job(
        f"{weights} on {pairs.label}",
        **model.job_inputs(weights_as="pretrained"),
        pairs=pairs,
        recipe=recipe,
        share=share,
        curve=study.profile.nli.curve,
        seed=seed,
    )


def encoder_runs(study: Study, trained_on: str, pairs: Job | Callable[[], Job]) -> list[Run]:
    """Each of the profile's models and seeds on one set of pairs.

    `pairs` may be a function that makes their job. It is called only once a model is at hand, since it may have to pay
    for a translation.
    """
    runs = []
    for setting in study.profile.nli.models:
        for seed in setting.seeds or study.profile.seeds:
            columns = {"model": setting.name, "trained_on": trained_on, "seed": seed}
            try:
                model = find_model(study, setting.source, seed, setting.revision)
                if not isinstance(pairs, Job):
                    pairs = pairs()
            except NotAvailable as error:
                runs.append(Run(columns, job=None, status=not_run(error)))
                continue
            job = fine_tuning_job(study, model, pairs, study.profile.nli.training, seed)
            runs.append(Run(columns, job, pairs=pairs))
    return runs


def pretrained_encoders(study: Study, english: bool = False) -> Results:
    """Fine-tune and score each of the profile's models on each NLI data set.

    Args:
        study: From `studies.load`.
        english: False for the translated data sets, as in Table 4. True for the English originals, as in Table 8.

    Returns:
        The runs' accuracy, learning curves and predictions.

    Examples:
        >>> from polyprobe import studies
        >>> results = studies.pretrained_encoders(studies.load("quick"))
        >>> results.accuracy.model.unique().tolist()
        ['tiny-En', 'tiny-Multi', 'tiny-Target']
    """
    check_study(study)
    if study.profile.nli.tables_come_from_transfer():
        return results_for_table(study, SOURCE if english else study.catalog.nli_language, on_human_test=False)
    runs = []
    if english:
        for dataset in study.dataset("nli")[: study.profile.nli.english_datasets]:
            runs += encoder_runs(study, dataset.name, partial(nli_pairs.english_pairs_job, study, dataset))
    else:
        for dataset in study.dataset("nli"):
            runs += encoder_runs(study, translated_name(study, dataset), partial(translated_pairs_job, study, dataset))
    return collect_results(study, runs)


def nli_splits(study: Study) -> pd.DataFrame:
    """Count the pairs that the models are trained and scored on.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each translated `dataset` and `fold`: where it comes `from`, the `pairs` that were read, those that
        were dropped for `no_gold_label`, `empty_text` or `premise_held_out`, and those that are `used`.

    Examples:
        >>> from polyprobe import studies
        >>> studies.nli_splits(studies.load("quick"))[["fold", "used"]].head(3)
            fold  used
        0  train  1200
        1    dev   200
        2   test   200
    """
    check_study(study)
    jobs = [
        LabelledJob({"dataset": translated_name(study, dataset)}, translated_pairs_job(study, dataset))
        for dataset in study.dataset("nli")
    ]
    return study.gather(jobs, "counts").drop(columns=PROVENANCE)


EXPERIMENTS = {"Table 4": pretrained_encoders, "Table 8": partial(pretrained_encoders, english=True)}
