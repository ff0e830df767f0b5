"""Budur §4.3.3: the pairs that models get wrong, and how their tokenizers split them."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd
from tokenizers import Tokenizer

from polyprobe import nli
from polyprobe.config.catalog import Inferences
from polyprobe.data import read_nli
from polyprobe.errors import InputError, suggest
from polyprobe.experiments.study import RUN, Study, check_study
from polyprobe.formats.left_out import require
from polyprobe.nli.checks import side_by_side
from polyprobe.nli.negation import can_find_negation, encode_pieces, has_negation
from polyprobe.studies.budur.results import Results, check_results
from polyprobe.studies.budur.translation import translated_files, translated_name
from polyprobe.text.languages import SOURCE
from polyprobe.text.words import split_at_word_ends

# Data sets share the names of their folds, so a pair is known by its text too.
_PAIR_KEYS = ["fold", "row", "letters"]
_NEGATION_MEASURES = ("starts_piece", "own_piece", "cuts_elsewhere", "excess")


class FirstRun(NamedTuple):
    predictions: pd.DataFrame
    tokenizer: Tokenizer


def _run_keys(predictions: pd.DataFrame) -> list[str]:
    """The columns that tell one fine-tuned model from another. Each `share` of the training pairs has its own."""
    return [key for key in ("model", "trained_on", "seed", "share") if key in predictions]


def first_run(results: Results, model: str) -> FirstRun:
    """A model's run on the first training set and with the first seed."""
    done = results.accuracy[results.accuracy.status == RUN]
    if model not in set(done.model):
        raise InputError(f"These results have no run of '{model}'. {suggest(model, done.model.unique())}")
    run = done[done.model == model].iloc[0]
    tokenizer = Tokenizer.from_file(str(require(Path(run.folder), "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    rows = results.predictions
    is_of_run = (rows[_run_keys(rows)] == run[_run_keys(rows)]).all(axis="columns")
    return FirstRun(rows[is_of_run].reset_index(drop=True), tokenizer)


def disagreements(study: Study, results: Results, right: str, wrong: str) -> pd.DataFrame:
    """Find the pairs that one model gets right and another gets wrong, in the first run of each.

    Args:
        study: From `studies.load`.
        results: From `human_translations`.
        right: The name of the model that is right.
        wrong: The name of the model that is wrong.

    Returns:
        A row for each such pair: its `label`, the one that was `predicted` instead, whether the hypothesis is
        `negated`, and in `split_by_<model>` the hypothesis in each model's subwords.

    Examples:
        >>> from polyprobe import studies
        >>> study = studies.load("quick")
        >>> results = studies.human_translations(study)
        >>> errors = studies.disagreements(study, results, right="tiny-Target", wrong="tiny-Multi")
        >>> bool((errors.predicted != errors.label).all())
        True
    """
    check_study(study)
    check_results(results)
    right_run = first_run(results, right)
    wrong_run = first_run(results, wrong)
    first_is_right = right_run.predictions.predicted == right_run.predictions.label
    second_is_wrong = wrong_run.predictions.predicted != wrong_run.predictions.label
    rows = wrong_run.predictions[first_is_right & second_is_wrong]

    table = rows[["fold", "row", "premise", "hypothesis", "label", "predicted"]].copy()
    table["negated"] = [has_negation(text, study.catalog.nli_language) for text in rows.hypothesis]
    for name, run in ((right, right_run), (wrong, wrong_run)):
        table[f"split_by_{name}"] = [" ".join(encode_pieces(run.tokenizer, text).tokens) for text in rows.hypothesis]
    return table


def _negation_statistics(hypotheses: pd.Series, tokenizer: Tokenizer) -> dict[str, float]:
    """Means over the negated verbs' tokens. Empty if there are none."""
    verbs = nli.negation_splits(hypotheses, tokenizer)
    total = int(verbs["count"].sum())
    if total == 0:
        return {}
    means = {name: (verbs["count"] * verbs[name]).sum() / total for name in _NEGATION_MEASURES}
    return {"negated_verbs": total, **means}


def tokenizer_statistics(study: Study, results: Results) -> pd.DataFrame:
    """Measure how each model's tokenizer splits the scored hypotheses.

    Args:
        study: From `studies.load`.
        results: From `human_translations`.

    Returns:
        A row for each `model`, with its `subwords_per_word`. For Turkish there are also the number of `negated_verbs`,
        and the means over them of the measures of `nli.negation_splits`.

    Examples:
        >>> from polyprobe import studies
        >>> study = studies.load("quick")
        >>> table = studies.tokenizer_statistics(study, studies.human_translations(study))
        >>> table.set_index("model").subwords_per_word.idxmax()  # it has seen no Turkish
        'tiny-En'
    """
    check_study(study)
    check_results(results)
    rows = []
    for model in results.predictions.model.unique():
        predictions, tokenizer = first_run(results, model)
        hypotheses = predictions.hypothesis
        subwords = sum(len(encode_pieces(tokenizer, text).tokens) for text in hypotheses)
        words = sum(len(split_at_word_ends(text)) for text in hypotheses)
        row = {"model": model, "subwords_per_word": subwords / words}
        if study.catalog.nli_language == "tr" and can_find_negation("tr"):
            row |= _negation_statistics(hypotheses, tokenizer)
        rows.append(row)
    return pd.DataFrame(rows)


def _letters(pairs: pd.DataFrame) -> pd.Series:
    """A pair's text without spaces, which is the same whether or not its punctuation was set apart."""
    return (pairs.premise + "|" + pairs.hypothesis).str.replace(r"\s", "", regex=True)


def _english_and_genre(study: Study, dataset: Inferences, fold: str, translated_file: Path) -> pd.DataFrame:
    """For each pair of a fold, its keys, its English sentences and its genre. What the files lack is NaN."""
    pairs = read_nli(translated_file, study.catalog.nli_language)
    if fold in dataset.english:
        english = read_nli(study.files.one(dataset.english[fold]), SOURCE)
        if len(english) == len(pairs):
            pairs = side_by_side(english, pairs)
            if "genre" in english:
                pairs = pairs.assign(genre=english.genre)
    details = pairs.reindex(columns=["premise_en", "hypothesis_en", "genre"])
    return details.assign(row=pairs.index, letters=_letters(pairs))


def nli_examples(study: Study, results: Results) -> pd.DataFrame:
    """Add to the scored pairs what a reader needs in order to judge them, for `views.confusion_explorer`.

    Args:
        study: From `studies.load`.
        results: From `pretrained_encoders` or `human_translations`.

    Returns:
        `results.predictions` with each model's `folder`. Where the catalog has them, each pair also gets its `genre`
        and its English (`premise_en`, `hypothesis_en`).

    Examples:
        >>> from polyprobe import studies
        >>> study = studies.load("quick")
        >>> examples = studies.nli_examples(study, studies.pretrained_encoders(study))
        >>> bool(examples.premise_en.notna().all())
        True
    """
    check_study(study)
    check_results(results)
    rows = results.predictions
    if rows.empty:
        return rows
    for folder in results.accuracy.folder.dropna().unique():
        require(Path(folder), "tokenizer.json")  # Imported scores come with neither a tokenizer nor text.
    datasets = list(study.catalog.nli)
    if study.catalog.human_test:
        datasets.append(study.catalog.human_test)
    scored_folds = set(rows.fold)
    details = []
    for dataset in datasets:
        for fold, path in translated_files(study, dataset).items():
            for name in scored_folds & {fold, f"{translated_name(study, dataset)} {fold}"}:  # as `transfer` has it
                details.append(_english_and_genre(study, dataset, fold, path).assign(fold=name))
    if details:
        by_pair = pd.concat(details).drop_duplicates(_PAIR_KEYS)
        rows = rows.assign(letters=_letters(rows)).merge(by_pair, how="left", on=_PAIR_KEYS).drop(columns="letters")
    run_keys = _run_keys(rows)
    folders = results.accuracy.dropna(subset="folder")[[*run_keys, "folder"]].drop_duplicates()
    return rows.merge(folders, how="left", on=run_keys)
