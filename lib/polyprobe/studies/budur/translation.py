"""Budur §3.1-3.2: each NLI data set in both languages.

A translation comes from the catalog if it has one. Otherwise the English pairs are translated here, and exported to
the user's data folder. Translating is no job of the store, since it can cost money: `nli.translate` keeps a journal of
its own, and translates no sentence twice.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from polyprobe import __version__, nli, nmt
from polyprobe.config.catalog import Inferences
from polyprobe.data import read_nli, write_nli
from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import Study, check_study
from polyprobe.folders import user_data
from polyprobe.formats.files import write_text
from polyprobe.nli.backends import Backend
from polyprobe.nli.checks import side_by_side
from polyprobe.nli.translating import file_stem
from polyprobe.runs.job import Absent, Job
from polyprobe.studies.models import find_model
from polyprobe.studies.steps.corpus import corpus_job, subwords_job, tell_of_lines_left_out
from polyprobe.studies.steps.nli_pairs import pairs_job
from polyprobe.studies.steps.translators import TRANSLATOR_FROM_GIVEN_SEED, translator_inputs
from polyprobe.text.languages import SOURCE

_DATA_CARD = """# {name}

A machine translation of {original} from English into `{language}`, made by {translator} with polyprobe {version}.

- Credit for the original: {credit}
- Licence of the original, which a translation must respect: {licence}

| Fold | Pairs | Of the original's |
|---|---|---|
{folds}

Each `<fold>.jsonl` has NLI-TR's layout, with the original's ids, labels and other fields. Fields that start with `en_`
describe the English sentences, and `english/` holds the same pairs untranslated.

The labels were given to the English pairs and have not been checked against the translation.
"""


class Fold(NamedTuple):
    """The files of one fold in both languages, which match row for row."""

    dataset: Inferences
    name: str
    english: Path
    translated: Path


def translated_name(study: Study, dataset: Inferences) -> str:
    """Such as "SNLI-TR"."""
    return f"{dataset.name}-{study.catalog.nli_language.upper()}"


def own_translator(study: Study) -> Path | None:
    """The folder of a Transformer that is trained here for translating the pairs. None if the profile names another."""
    settings = study.profile.nli.translation
    if settings.translator != "own" or settings.own is None:
        return None
    language = study.catalog.nli_language
    seed = study.profile.seeds[0]
    corpus = corpus_job(study, study.dataset("translator_text"), [language], settings.own.corpus)
    subwords = subwords_job(corpus, settings.own.corpus.merges)
    inputs = translator_inputs(subwords, settings.own, heads=0, languages=[language], seed=seed)
    job = TRANSLATOR_FROM_GIVEN_SEED.job(f"transformer {language} seed {seed}", **inputs)
    tell_of_lines_left_out(study, [job])
    return study.store.get(job)


def study_translator(study: Study) -> Backend:
    """The translator that the profile names."""
    settings = study.profile.nli.translation
    name = own_translator(study) or settings.translator
    options = settings.model_dump(include={"revision", "language_code", "beam", "price", "concurrency"})
    if name == settings.translator != "amazon" and not study.is_plan:
        with suppress(NotAvailable):  # The journal may hold every translation that is needed.
            find_model(study, settings.translator, revision=settings.revision)  # This tells the report of the model.
    return nli.translator(name, study.catalog.nli_language, device=study.profile.compute.device, **options)


def translate(study: Study, pairs: pd.DataFrame, translator: Backend) -> pd.DataFrame:
    """`nli.translate`, within the profile's cap on cost."""
    return nli.translate(pairs, translator, max_cost=study.profile.nli.translation.max_cost)


def export_folder(name: str, translator: Backend) -> Path:
    safe_name = re.sub(r"[^\w-]+", "-", name)
    return user_data() / "datasets" / file_stem(translator) / safe_name


def chrf(translated: pd.DataFrame, reference: pd.DataFrame) -> float:
    """chrF over the premises and hypotheses. A sentence that several pairs share counts once."""
    outputs = [*translated.premise, *translated.hypothesis]
    references = [*reference.premise, *reference.hypothesis]
    distinct = dict.fromkeys(zip(outputs, references, strict=True))
    scores = nmt.translation_scores([output for output, _ in distinct], [text for _, text in distinct])
    return scores["chrf"]


def catalog_pairs(study: Study, dataset: Inferences, fold: str) -> pd.DataFrame:
    """The catalog's own translation of a fold, beside the English original."""
    english = read_nli(study.files.one(dataset.english[fold]), SOURCE)
    translated = read_nli(study.files.one(dataset.translated[fold]), study.catalog.nli_language)
    return side_by_side(english, translated)


def _datasets_with_english(study: Study) -> list[Inferences]:
    datasets = [dataset for dataset in study.dataset("nli") if dataset.english]
    if not datasets:
        raise NotAvailable("no nli data set in the catalog has english files")
    return datasets


def _sample(study: Study, dataset: Inferences, fold: str) -> tuple[pd.DataFrame, int]:
    """The English pairs of premises in random order, until there are `nli.translation.pairs`; and the fold's size."""
    pairs = read_nli(study.files.one(dataset.english[fold]), SOURCE)
    premise_numbers, _ = pd.factorize(pairs.premise)
    random_ranks = np.random.default_rng(study.profile.corpus.seed).permutation(len(pairs))
    rows_by_premise_rank = np.argsort(random_ranks[premise_numbers], kind="stable")
    drawn_rows = rows_by_premise_rank[: study.profile.nli.translation.pairs]
    return pairs.iloc[np.sort(drawn_rows)], len(pairs)


def _all_sampled_pairs(study: Study) -> pd.DataFrame:
    samples = (_sample(study, dataset, fold) for dataset in _datasets_with_english(study) for fold in dataset.english)
    return pd.concat(pairs[["premise", "hypothesis"]] for pairs, _ in samples)


def _exported_folds(dataset: Inferences, folder: Path) -> list[Fold]:
    originals = folder / "english"
    return [Fold(dataset, name, originals / f"{name}.jsonl", folder / f"{name}.jsonl") for name in dataset.english]


def _translate_and_export(
    study: Study, dataset: Inferences, translator: Backend
) -> Iterator[tuple[Fold, pd.DataFrame]]:
    """Write each fold in both languages and yield its translated pairs. After the last fold, write the data card."""
    name = translated_name(study, dataset)
    folder = export_folder(name, translator)
    card_rows = []
    for fold in _exported_folds(dataset, folder):
        english, fold_size = _sample(study, dataset, fold.name)
        translated = translate(study, english, translator)
        write_nli(translated, fold.translated)
        write_nli(english, fold.english)
        card_rows.append(f"| {fold.name} | {len(english)} | {fold_size} |")
        yield fold, translated
    card = _DATA_CARD.format(
        name=name,
        original=dataset.name,
        language=translator.language,
        translator=translator.name,
        version=__version__,
        credit=dataset.credit or "not given",
        licence=dataset.licence or "not given",
        folds="\n".join(card_rows),
    )
    write_text(folder / "README.md", card)


def _path_or_absent(path: Path) -> Any:
    return path if path.exists() else Absent(path.name)


def _folds_translated_here(study: Study, dataset: Inferences) -> list[Fold]:
    """A plan translates nothing, and names the files that an earlier run exported or a later one will."""
    translator = study_translator(study)
    if not study.is_plan:
        return [fold for fold, _ in _translate_and_export(study, dataset, translator)]
    folds = _exported_folds(dataset, export_folder(translated_name(study, dataset), translator))
    return [Fold(dataset, fold.name, _path_or_absent(fold.english), _path_or_absent(fold.translated)) for fold in folds]


def translated_files(study: Study, dataset: Inferences) -> dict[str, Path]:
    """Each fold's file in the target language."""
    if dataset.translated:
        return {fold: study.files.one(entry) for fold, entry in dataset.translated.items()}
    return {fold.name: fold.translated for fold in _folds_translated_here(study, dataset)}


def translated_pairs_job(study: Study, dataset: Inferences) -> Job:
    name = translated_name(study, dataset)
    return pairs_job(study, name, translated_files(study, dataset), study.catalog.nli_language)


def folds_in_both_languages(study: Study) -> list[Fold]:
    folds = []
    for dataset in _datasets_with_english(study):
        if not dataset.translated:
            folds += _folds_translated_here(study, dataset)
        for name, entry in dataset.translated.items():
            if name in dataset.english:
                folds.append(Fold(dataset, name, study.files.one(dataset.english[name]), study.files.one(entry)))
    if not folds:
        raise NotAvailable("no fold in the catalog has the same name in english and translated")
    return folds


def translation_plan(study: Study) -> pd.DataFrame:
    """Say what `machine_translations` would translate and cost. Nothing is sent to a translator.

    Args:
        study: From `studies.load`.

    Returns:
        One row, with the figures of `nli.translation_cost` and the profile's `max_cost`.

    Examples:
        >>> from polyprobe import studies
        >>> studies.translation_plan(studies.load("quick")).columns.tolist()
        ['translator', 'sentences', 'missing', 'characters', 'cost', 'spent', 'max_cost']
    """
    check_study(study)
    cost = nli.translation_cost(_all_sampled_pairs(study), study_translator(study))
    return pd.DataFrame([cost | {"max_cost": study.profile.nli.translation.max_cost}])


def machine_translations(study: Study) -> pd.DataFrame:
    """Translate the English folds with the profile's translator, and export them with a data card.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `dataset` and `fold`: its number of `pairs`, `chrf` against the catalog's own translation if it
        has one, and the exported `english_file` and translated `file`.

    Examples:
        >>> from polyprobe import data, studies
        >>> exports = studies.machine_translations(studies.load("quick"))
        >>> len(data.read_nli(exports.file[0]))
        60
    """
    check_study(study)
    translator = study_translator(study)
    # All pairs are translated in one call first, so that the cap on cost is checked before anything is paid.
    translate(study, _all_sampled_pairs(study), translator)
    rows = []
    for dataset in _datasets_with_english(study):
        for fold, translated in _translate_and_export(study, dataset, translator):
            score = np.nan
            if dataset.translated.get(fold.name):
                reference = catalog_pairs(study, dataset, fold.name)
                score = chrf(translated, reference.loc[translated.index])
            rows.append((dataset.name, fold.name, len(translated), score, str(fold.english), str(fold.translated)))
    return pd.DataFrame(rows, columns=["dataset", "fold", "pairs", "chrf", "english_file", "file"])


EXPERIMENTS = {"own NLI translator": own_translator}
