"""Budur §4.3: models that were trained on machine translations, scored on a human translation and on a machine's."""

from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe.config.catalog import Inferences
from polyprobe.data import read_nli, write_nli
from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import PROVENANCE, LabelledJob, Study, check_study, not_run
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.studies.budur import translation
from polyprobe.studies.budur.fine_tuning import encoder_runs
from polyprobe.studies.budur.results import Results, Run, collect_results
from polyprobe.studies.budur.transfer import results_for_table, transfer_splits
from polyprobe.studies.steps.classifiers import label_pairs
from polyprobe.studies.steps.nli_pairs import TRAIN, pairs_job, read_pairs, save_scores, with_punctuation_apart

_TRIAL_PAIRS = 100  # by which a translator is judged before it gets the rest


def _training_dataset(study: Study) -> Inferences:
    """The data set that the catalog's human test set names as `trained_on`."""
    name = study.dataset("human_test").trained_on
    return next(dataset for dataset in study.catalog.nli if dataset.name == name)


def _training_files(study: Study) -> dict[str, Path]:
    """The data set's own translation, and the other translation that came with the test set, if there is one."""
    test_set = study.dataset("human_test")
    dataset = _training_dataset(study)
    folds = translation.translated_files(study, dataset)
    # A data set with no training fold lends its first fold, whole.
    fold = TRAIN if TRAIN in folds else next(iter(folds))
    files = {translation.translated_name(study, dataset): folds[fold]}
    if test_set.other_translation:
        files[f"{test_set.name}'s translation"] = study.files.one(test_set.other_translation)
    return files


def training_sets(study: Study) -> dict[str, Job]:
    """By name, each training set together with the human translation's folds to score on."""
    test_set = study.dataset("human_test")
    training_files = _training_files(study)
    scored_files = {fold: study.files.one(entry) for fold, entry in test_set.translated.items()}
    language = study.catalog.nli_language
    # Training sets that are not translations of the same pairs are made comparable: each is the other's rival.
    rivals = reversed(training_files.values())
    jobs = {}
    for (name, path), rival in zip(training_files.items(), rivals, strict=True):
        files = {TRAIN: path, **scored_files}
        if test_set.paired:
            jobs[name] = pairs_job(study, name, files, language)
        else:
            jobs[f"{name} (unpaired)"] = pairs_job(study, name, files, language, rival)
    return jobs


def _machine_test_set(study: Study) -> Path:
    """Translate the scored pairs from their English again, by machine, and return the exported file.

    NotAvailable is raised if the translator is so poor that scores on its output would mean nothing.
    """
    test_set = study.dataset("human_test")
    if not set(test_set.translated) <= set(test_set.english):
        raise NotAvailable(f"the catalog lacks the English side of {test_set.name}")
    first_training_set = next(iter(training_sets(study).values()))
    _, scored = read_pairs(study.store.get(first_training_set))
    folds = []
    for fold, rows in scored.groupby("fold", sort=False):
        folds.append(translation.catalog_pairs(study, test_set, fold).loc[rows.row])
    human = pd.concat(folds, ignore_index=True)
    english = scored.assign(premise=human.premise_en, hypothesis=human.hypothesis_en)

    translator = translation.study_translator(study)
    trial = translation.translate(study, english[:_TRIAL_PAIRS], translator)
    score = translation.chrf(trial, human[:_TRIAL_PAIRS])
    min_chrf = study.profile.nli.translation.min_chrf
    if score < min_chrf:
        raise NotAvailable(f"the translator's chrF against the test set is {score:.0f}, under min_chrf ({min_chrf:g})")

    translated = translation.translate(study, english, translator)
    if not test_set.paired:  # the models were then trained on text in this form
        translated = with_punctuation_apart(translated)
    path = translation.export_folder(test_set.name, translator) / "scored.jsonl"
    write_nli(translated, path)
    return path


def _score_pairs(workspace: Workspace, model: Path, pairs: Path, max_length: int, precision: str = "auto") -> None:
    save_scores(workspace.folder, label_pairs(model, read_nli(pairs), max_length, precision, workspace.device))


# Its pairs exist only after translating, which a plan never does.
NLI_SCORES = Step("nli-scores", version=1, run=_score_pairs, gpu=True, plannable=False)


def _scoring_runs(study: Study, fine_tuning_runs: list[Run]) -> list[Run]:
    """The fine-tuned models on the machine's test set."""
    try:
        pairs = _machine_test_set(study)
    except NotAvailable as error:
        return [Run(run.columns, job=None, status=not_run(error)) for run in fine_tuning_runs]
    recipe = study.profile.nli.training
    inputs: dict[str, Any] = {"pairs": pairs, "max_length": recipe.max_length}
    if recipe.precision != "auto":  # the default stays out of the key
        inputs["precision"] = recipe.precision
    runs = []
    for run in fine_tuning_runs:
        job = NLI_SCORES.job(run.job.label, model=run.job, **inputs) if run.job else None
        runs.append(Run(run.columns, job, run.status))
    return runs


def human_translations(study: Study, machine: bool = False) -> Results:
    """Fine-tune each model on machine-translated pairs, and score it on a test set that people translated.

    Args:
        study: From `studies.load`.
        machine: False for that test set, as in Table 6 and Figure 2. True to score the same models on the profile's
            translator's version of it, as in Table 9; there are then no curves.

    Returns:
        The runs' tables. `trained_on` names the translation that a model was trained on.

    Examples:
        >>> from polyprobe import studies
        >>> results = studies.human_translations(studies.load("quick"))
        >>> results.accuracy.trained_on.nunique()
        2
    """
    check_study(study)
    if study.profile.nli.tables_come_from_transfer():
        if machine:
            raise NotAvailable("Table 9 is not made with nli.transfer.fills_tables")
        return results_for_table(study, study.catalog.nli_language, on_human_test=True)
    runs = [run for name, pairs in training_sets(study).items() for run in encoder_runs(study, name, pairs)]
    if machine:
        return collect_results(study, _scoring_runs(study, runs), with_curves=False)
    return collect_results(study, runs)


def human_splits(study: Study) -> pd.DataFrame:
    """Count the pairs that the models of `human_translations` are trained and scored on.

    Args:
        study: From `studies.load`.

    Returns:
        The columns of `nli_splits`, with a row for each training set (`trained_on`) and `fold`. With
        `nli.transfer.fills_tables`, there is a row for each `set` of the transfer study instead.

    Examples:
        >>> from polyprobe import studies
        >>> studies.human_splits(studies.load("quick")).fold.unique().tolist()
        ['train', 'dev', 'test']
    """
    check_study(study)
    if study.profile.nli.tables_come_from_transfer():
        return transfer_splits(study)
    jobs = [LabelledJob({"trained_on": name}, job) for name, job in training_sets(study).items()]
    table = study.gather(jobs, "counts").drop(columns=PROVENANCE)
    stand_in = _training_dataset(study).stand_in_fold()
    if stand_in:
        table.loc[0, "from"] = f"{stand_in}, whole"  # the first row is that data set's training fold
    return table


EXPERIMENTS = {"Table 6": human_translations}
