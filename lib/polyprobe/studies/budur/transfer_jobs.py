"""The jobs of the transfer study. A model is trained by one job, and scored on each test set by another.

So a further test set trains nothing again. The scores hold no text, and an export of them remakes every table.
"""

from pathlib import Path

import pandas as pd

from polyprobe import nli
from polyprobe.config.budur import PairSet, Transfer
from polyprobe.errors import InputError, NotAvailable, suggest
from polyprobe.experiments.study import Study
from polyprobe.nli.settings import FineTuning
from polyprobe.runs.job import Cost, Job, KnownFile, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.budur.translation import translated_files
from polyprobe.studies.models import ModelName
from polyprobe.studies.steps import costs
from polyprobe.studies.steps.classifiers import classifier_cost, label_pairs, train_classifier
from polyprobe.studies.steps.nli_pairs import BYTES_PER_SCORED_PAIR, NLI_SET, TRAIN, accuracy_by_fold, read_pairs
from polyprobe.text.languages import SOURCE

_ANSWERS = "answers.parquet"
_ACCURACY = "accuracy.parquet"
_COUNTS = "counts.parquet"
_HISTORY = "history.parquet"


def transfer_settings(study: Study) -> Transfer:
    if study.profile.nli.transfer is None:
        raise NotAvailable("the profile has no section `nli.transfer`")
    return study.profile.nli.transfer


def _file_of(study: Study, pairs: PairSet) -> Path | KnownFile:
    if pairs.file:
        return study.files.one(str(Path(pairs.file).expanduser().absolute()))
    datasets = {dataset.name: dataset for dataset in [*study.catalog.nli, study.catalog.human_test] if dataset}
    if pairs.data not in datasets:
        remedy = f"{suggest(pairs.data, datasets)} Or give its `file` in nli.transfer."
        raise NotAvailable(f"The catalog '{study.catalog.name}' has no NLI data set '{pairs.data}'. {remedy}")
    dataset = datasets[pairs.data]
    is_translated_here = pairs.language == study.catalog.nli_language and not dataset.translated
    entries = dataset.english if pairs.language == SOURCE or is_translated_here else dataset.translated
    if pairs.fold is None or pairs.fold not in entries:
        raise InputError(
            f"The catalog lacks {pairs.full_name()}, which nli.transfer lists. {suggest(pairs.fold, entries)}"
        )
    if is_translated_here:
        return translated_files(study, dataset)[pairs.fold]
    return study.files.one_or_known(entries[pairs.fold])


def _set_job(study: Study, pairs: PairSet, fold: str, size: int | None, training_sets: list[Job]) -> Job:
    return NLI_SET.job(
        pairs.full_name(),
        fold=fold,
        file=_file_of(study, pairs),
        language=pairs.language,
        # A catalog's file has a further language only if it holds many, as XNLI's do.
        is_one_of_many=not pairs.file and pairs.language not in (SOURCE, study.catalog.nli_language),
        size=size,
        seed=study.profile.corpus.seed,
        training_sets=training_sets,
    )


def training_sets(study: Study) -> dict[str, Job]:
    """By the name that tables give as `trained_on`."""
    size = study.profile.nli.train
    return {pairs.data_name(): _set_job(study, pairs, TRAIN, size, []) for pairs in transfer_settings(study).train}


def held_out_sets(study: Study) -> dict[str, Job]:
    """By the name that tables give as `fold`. All models are scored on the same pairs, whatever they trained on."""
    trained_on = list(training_sets(study).values())
    size = study.profile.nli.test
    return {
        pairs.full_name(): _set_job(study, pairs, "test", size, trained_on) for pairs in transfer_settings(study).test
    }


def _pair_count(pairs: Job) -> int:
    return costs.rows_used(pairs.inputs["file"], pairs.inputs["size"], costs.TEST_SET_ROWS)


def _train(
    workspace: Workspace,
    pretrained: str | Path,
    pairs: Path,
    recipe: FineTuning,
    seed: int,
    revision: str | None = None,
) -> None:
    train, no_other_pairs = read_pairs(pairs)
    _, _, history = train_classifier(workspace, pretrained, revision, train, no_other_pairs, recipe, seed)
    history.to_parquet(workspace.folder / _HISTORY)


def _training_cost(job: Job, store: Store) -> Cost:
    return classifier_cost(job, store, _pair_count(job.inputs["pairs"]), scored_pairs=0)


NLI_MODEL = Step("nli-model", version=1, run=_train, gpu=True, cost=_training_cost, scores=(_HISTORY,))


def training_job(study: Study, model: ModelName, pairs: Job, seed: int) -> Job:
    return NLI_MODEL.job(
        f"{model.name} on {pairs.label}, seed {seed}",
        **model.job_inputs(weights_as="pretrained"),
        pairs=pairs,
        recipe=study.profile.nli.training,
        seed=seed,
    )


def _answer(workspace: Workspace, model: Path, pairs: Path, max_length: int, precision: str) -> None:
    _, test = read_pairs(pairs)
    predictions = label_pairs(model, test, max_length, precision, workspace.device)
    accuracy_by_fold(predictions).to_parquet(workspace.folder / _ACCURACY)
    answers = predictions[["row", "predicted", "confidence", "truncated"]].sort_values("row")
    answers.round({"confidence": 3}).to_parquet(workspace.folder / _ANSWERS, index=False, compression=None)


def _answering_cost(job: Job, store: Store) -> Cost:
    pairs = _pair_count(job.inputs["pairs"])
    return Cost(classifier_cost(job.inputs["model"], store, 0, pairs).seconds, pairs * BYTES_PER_SCORED_PAIR)


NLI_ANSWERS = Step("nli-answers", version=1, run=_answer, gpu=True, cost=_answering_cost, scores=(_ACCURACY, _ANSWERS))


def answering_job(training: Job, pairs: Job) -> Job:
    recipe = training.inputs["recipe"]
    label = f"{training.label}, scored on {pairs.label}"
    return NLI_ANSWERS.job(label, model=training, pairs=pairs, max_length=recipe.max_length, precision=recipe.precision)


def _describe_test_set(workspace: Workspace, train: Path, test: Path, language: str) -> None:
    """Write all that the tables need of two sets: their counts, and each test pair's label, premise and control.

    A premise is given by a number, which is enough to resample by.
    """
    guesses = nli.hypothesis_only(read_pairs(train)[0], read_pairs(test)[1], language).sort_values("row")
    premise_numbers, _ = pd.factorize(guesses.premise)
    answers = guesses[["row", "label"]].assign(premise=premise_numbers, hypothesis_only=guesses.predicted)
    answers.to_parquet(workspace.folder / _ANSWERS, index=False, compression=None)
    counts = pd.concat(pd.read_parquet(folder / _COUNTS) for folder in (train, test))
    counts.to_parquet(workspace.folder / _COUNTS, index=False)


NLI_CONTROL = Step("nli-control", version=1, run=_describe_test_set, scores=(_ANSWERS, _COUNTS))


def control_job(train: Job, test: Job) -> Job:
    label = f"hypotheses of {train.label}, scored on {test.label}"
    return NLI_CONTROL.job(label, train=train, test=test, language=train.inputs["language"])
