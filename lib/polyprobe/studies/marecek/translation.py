"""Mareček §3.1-3.2 and Figure 8: train a translator for each scenario, and score its translations."""

from functools import partial
from pathlib import Path

import pandas as pd

from polyprobe import nmt
from polyprobe.config.marecek import Decoding
from polyprobe.encoders.translators import TranslatorEncoder
from polyprobe.experiments.budgets import on_other_budget
from polyprobe.experiments.study import LabelledJob, Study, check_study
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.marecek.corpus import second_test_job
from polyprobe.studies.marecek.scenarios import (
    LONGER,
    MAIN,
    MIXED,
    OTHER_BUDGET,
    UNTRAINED,
    Spec,
    model_settings,
    specs,
)
from polyprobe.studies.models import LabelledModel, ModelName, open_encoder
from polyprobe.studies.steps import costs
from polyprobe.studies.steps.corpus import (
    CORPUS,
    main_corpus_job,
    main_subwords_job,
    read_split,
    tell_of_lines_left_out,
)
from polyprobe.studies.steps.translators import TRANSLATOR, TRANSLATOR_FROM_GIVEN_SEED, seed_used, translator_inputs
from polyprobe.text.languages import SOURCE

_BYTES_PER_TRANSLATED_TOKEN = 10


def _training_job(study: Study, subwords: Job, spec: Spec) -> Job:
    settings = model_settings(study.profile, spec.bridge_heads)
    inputs = translator_inputs(subwords, settings, spec.bridge_heads, spec.languages, spec.seed)
    if spec.kind == UNTRAINED:
        return TRANSLATOR_FROM_GIVEN_SEED.job(spec.name, untrained=True, **inputs)
    if spec.kind == OTHER_BUDGET:
        inputs["recipe"] = on_other_budget(settings.training, targets=len(spec.languages))
    if spec.kind == LONGER:
        inputs["updates_as_for"] = study.profile.scenarios.languages
    if spec.kind == MIXED:
        inputs["mixed"] = True
    return TRANSLATOR.job(spec.name, **inputs)


def training_jobs(study: Study, architecture: str | None = None, kind: str = MAIN) -> list[LabelledJob]:
    """The job that trains each of the profile's translators of this kind."""
    subwords = main_subwords_job(study)
    jobs = [
        LabelledJob(spec.columns, _training_job(study, subwords, spec))
        for spec in specs(study.profile, architecture, kind)
    ]
    tell_of_lines_left_out(study, [job for _, job in jobs])
    return jobs


def translator_models(study: Study, architecture: str | None = None, kind: str = MAIN) -> list[LabelledModel]:
    """The same translators, as models for the probes."""
    jobs = training_jobs(study, architecture, kind)
    return [LabelledModel(columns, ModelName.trained_by(job)) for columns, job in jobs]


def top_layer(table: pd.DataFrame) -> pd.DataFrame:
    """Each model's rows in its highest layer. That choice needs no look at a test score."""
    return table[table.layer == table.groupby("model").layer.transform("max")]


def seeds_used(study: Study, architecture: str | None = None, kind: str = MAIN) -> dict[str, int]:
    """The seed that each finished translator was really trained from, by the model's name."""
    return {columns["model"]: seed_used(study.store, job) for columns, job in training_jobs(study, architecture, kind)}


def _translate_test_set(workspace: Workspace, model: Path, test_set: Path, decoding: Decoding) -> None:
    """Write `translations.parquet` and `scores.parquet`, for each target language that the test set has."""
    encoder = open_encoder(model, workspace.device)
    assert isinstance(encoder, TranslatorEncoder)
    translator = encoder.translator
    rows = read_split(test_set, "test")
    sources = list(rows[SOURCE])

    def translate_into(language: str) -> dict[str, list[str]]:
        return {"texts": translator.translate(sources, language, decoding.beam, decoding.length_penalty)}

    sentence_rows = []
    score_rows = []
    for language in translator.languages:
        if language not in rows:
            continue
        references = list(rows[language])
        outputs = workspace.checkpoints.compute_or_resume(language, partial(translate_into, language))["texts"]
        for source, reference, output in zip(sources, references, outputs, strict=True):
            sentence_rows.append((language, source, reference, output))
        scores = nmt.translation_scores(outputs, references, language)
        in_language = sum(translator.preprocessor.identify(text) == language for text in outputs) / len(outputs)
        score_rows.append((language, len(rows), scores["bleu"], scores["chrf"], in_language, scores["signature"]))

    sentence_columns = ["language", "source", "reference", "translation"]
    pd.DataFrame(sentence_rows, columns=sentence_columns).to_parquet(workspace.folder / "translations.parquet")
    score_columns = ["language", "sentences", "bleu", "chrf", "in_language", "signature"]
    pd.DataFrame(score_rows, columns=score_columns).to_parquet(workspace.folder / "scores.parquet")


def _decoding_cost(job: Job, store: Store) -> Cost:
    """A token of one hypothesis takes about half the time of a token in training."""
    translator = job.inputs["model"]
    recipe = translator.inputs["recipe"]
    sentences = translator.upstream(CORPUS).inputs["test"] * len(translator.inputs["languages"])
    tokens = sentences * costs.translator_sentence_length(translator)
    training_token_seconds = costs.translator_rates(translator, store).update / recipe.batch_tokens / recipe.accumulate
    seconds = tokens * job.inputs["decoding"].beam * training_token_seconds / 2
    return Cost(seconds, tokens * _BYTES_PER_TRANSLATED_TOKEN)


TRANSLATIONS = Step(
    "translations", version=1, run=_translate_test_set, gpu=True, cost=_decoding_cost, scores=("scores.parquet",)
)


def decoding_jobs(
    study: Study, architecture: str | None = None, kind: str = MAIN, with_second_test: bool = True
) -> list[LabelledJob]:
    """Each translator on the corpus's own test set, and on the second test set if that has one of its languages."""
    own_test = main_corpus_job(study)
    second_test = second_test_job(study) if with_second_test else None
    decoding = study.profile.decoding
    if decoding.beam == 1:  # A greedy search has no length penalty, so none is in its key.
        decoding = decoding.model_copy(update={"length_penalty": 0.0})
    jobs = []
    for columns, translator in training_jobs(study, architecture, kind):
        test_sets = {own_test.label: own_test}
        if second_test and _has_any_language(second_test, translator.inputs["languages"]):
            test_sets[second_test.label] = second_test
        for name, test_set in test_sets.items():
            job = TRANSLATIONS.job(columns["model"], model=translator, test_set=test_set, decoding=decoding)
            jobs.append(LabelledJob(columns | {"test_set": name}, job))
    return jobs


def _has_any_language(test_set: Job, languages: tuple[str, ...]) -> bool:
    return any(language in files for files in test_set.inputs["corpora"] for language in languages)


def training_history(study: Study, architecture: str | None = None) -> pd.DataFrame:
    """Train the translators that are missing, and return their learning curves.

    Args:
        study: From `studies.load`.
        architecture: "Transformer" or "Attention Bridge". By default, both.

    Returns:
        A row for each model and evaluation on dev, with the `update`, the `epoch` and the losses. `selected` marks the
        checkpoint that was kept.

    Examples:
        >>> from polyprobe import studies
        >>> history = studies.training_history(studies.load("quick"), "Transformer")
        >>> history.groupby("model")["update"].max().to_dict()
        {'transformer cs+de+el+fi+it seed 1': 1100, 'transformer de seed 1': 1100, 'transformer de+el+fi seed 1': 1100}
    """
    check_study(study)
    return study.gather(training_jobs(study, architecture), "history")


def trained_models(study: Study, architecture: str | None = None) -> pd.DataFrame:
    """Train the translators that are missing, and list them.

    Args:
        study: From `studies.load`.
        architecture: "Transformer" or "Attention Bridge". By default, both.

    Returns:
        A row for each model: its row of `training_history` at the checkpoint that was chosen on dev, and its `folder`
        for `encoders.load` or `nmt.Translator.load`. `seed` is the profile's, and `own_seed` is the one that this model
        derived from it.

    Examples:
        >>> from polyprobe import nmt, studies
        >>> models = studies.trained_models(studies.load("quick"), "Transformer")
        >>> nmt.Translator.load(models.folder[0]).languages
        ['de']
    """
    check_study(study)
    history = study.gather(study.with_folders(training_jobs(study, architecture)), "history")
    models = history[history.selected].drop(columns="selected").reset_index(drop=True)
    return models.assign(own_seed=models.model.map(seeds_used(study, architecture)))


def translations(study: Study, architecture: str | None = None) -> pd.DataFrame:
    """Translate the test sets with each model.

    Args:
        study: From `studies.load`.
        architecture: "Transformer" or "Attention Bridge". By default, both.

    Returns:
        A row for each model, `test_set`, `language` and sentence, with its `source`, `reference` and `translation`.

    Examples:
        >>> from polyprobe import studies
        >>> rows = studies.translations(studies.load("quick"), "Transformer")
        >>> len(rows.query("targets == 3"))  # 100 sentences into 3 languages
        300
    """
    check_study(study)
    return study.gather(decoding_jobs(study, architecture), "translations")


def translation_scores(study: Study, architecture: str | None = None) -> pd.DataFrame:
    """Score each model's translations of the test sets.

    Args:
        study: From `studies.load`.
        architecture: "Transformer" or "Attention Bridge". By default, both.

    Returns:
        A row for each model, `test_set` and `language`: `bleu` and `chrf` from 0 to 100, the share of outputs that are
        `in_language`, and sacreBLEU's `signature`.

    Examples:
        >>> from polyprobe import studies
        >>> scores = studies.translation_scores(studies.load("quick"), "Transformer")
        >>> scores.query("language == 'de'").targets.tolist()
        [1, 3, 5]
    """
    check_study(study)
    return study.gather(decoding_jobs(study, architecture), "scores")


EXPERIMENTS = {"translators": translation_scores}
