"""Training a translator from English into one or more languages (Mareček §3.1-3.2).

A job's folder is a saved `nmt.Translator`, with the course of its training in `history.parquet`.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
import torch

from polyprobe import nmt
from polyprobe.config.marecek import Bridge, Transformer
from polyprobe.formats import older
from polyprobe.formats.files import write_json
from polyprobe.nmt.learning import learn_weights, objective_of
from polyprobe.nmt.settings import BridgeShape, TransformerShape, TranslationRecipe
from polyprobe.nmt.translator import DESCRIPTION_FILE
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.steps import costs, rates
from polyprobe.studies.steps.corpus import CORPUS, CORPUS_FILE, read_split
from polyprobe.text.preprocessor import Preprocessor
from polyprobe.training import checkpoint
from polyprobe.training.loop import CHECKPOINT_FILE, plan_updates

_SEED_FILE = "seed.json"
_EVALUATION_SPEEDUP = 3  # a batch of dev needs no backward pass


def _train(
    workspace: Workspace,
    subwords: Path,
    shape: TransformerShape | BridgeShape,
    heads: int,
    languages: list[str],
    recipe: TranslationRecipe,
    seed: int,
    trainer: str = "polyprobe",
    encode_once: bool = False,
    untrained: bool = False,
    updates_as_for: list[str] | None = None,
    mixed: bool = False,
) -> None:
    """`heads` is the number of bridge heads, and 0 for a Transformer.

    With `updates_as_for`, the model gets as many updates as the recipe gives a model with those targets. With
    `mixed`, each training sentence has only one of the targets.
    """
    if updates_as_for:
        updates = _count_updates(subwords, shape, heads, updates_as_for, recipe)
        recipe = recipe.model_copy(update={"updates": updates, "epochs": None})
    torch.manual_seed(seed)
    translator = nmt.Translator(shape, heads or None, languages, Preprocessor.load(subwords))
    if untrained:
        translator.save(workspace.folder)
        return
    train = read_split(subwords, "train")
    if mixed:
        train = with_one_target_each(train, languages, seed)
    objective = objective_of(translator, train, read_split(subwords, "dev"), recipe, encode_once)
    del train  # The objective has it as ids.
    history = learn_weights(translator, objective, recipe, seed, workspace, trainer)
    history.to_parquet(workspace.folder / "history.parquet")
    translator.save(workspace.folder)


def with_one_target_each(rows: pd.DataFrame, languages: Sequence[str], seed: int) -> pd.DataFrame:
    """Deal the sentences out evenly among the languages, and take each one's other translations away."""
    number_of_row = np.random.default_rng(seed).permutation(len(rows)) % len(languages)
    targets = {language: rows[language].where(number_of_row == number) for number, language in enumerate(languages)}
    return rows.assign(**targets)


def _count_updates(
    subwords: Path, shape: TransformerShape | BridgeShape, heads: int, languages: list[str], recipe: TranslationRecipe
) -> int:
    translator = nmt.Translator(shape, heads or None, languages, Preprocessor.load(subwords))
    objective = objective_of(translator, read_split(subwords, "train"), read_split(subwords, "dev"), recipe)
    # The seed decides which pairs share a batch, but not how many batches there are.
    return plan_updates(objective, recipe, seed=0).total_updates


def own_seed(seed: int, heads: int, languages: Sequence[str], recipe: TranslationRecipe) -> int:
    """A seed for one model alone: a hash of the profile's seed and of what sets this model apart from the others."""
    return crc32(json.dumps([seed, heads, list(languages), recipe.updates, recipe.epochs]).encode())


def _train_from_own_seed(workspace: Workspace, seed: int, **inputs: Any) -> None:
    """Train from `own_seed`, and record it. Models that shared a seed would start alike, and not be independent draws.

    An interrupted job goes on with the seed that it began with.
    """
    if checkpoint.is_whole(workspace.folder / CHECKPOINT_FILE):
        model_seed = older.translator_seed(workspace.folder / _SEED_FILE, seed)
    else:
        languages = [*inputs["languages"], *inputs.get("updates_as_for", [])]
        if inputs.get("mixed"):
            languages.append("mixed")
        model_seed = own_seed(seed, inputs["heads"], languages, inputs["recipe"])
    write_json(workspace.folder / _SEED_FILE, {"seed": model_seed})
    _train(workspace, seed=model_seed, **inputs)


def seed_used(store: Store, job: Job) -> int:
    """The seed that a finished translator was really trained from."""
    return older.translator_seed(store.folder(job) / _SEED_FILE, job.inputs["seed"])


def _training_cost(job: Job, store: Store) -> Cost:
    recipe = job.inputs["recipe"]
    targets = len(job.inputs["languages"])
    merges = job.inputs["subwords"].inputs["merges"]
    size = rates.translator_bytes(job.inputs["shape"], job.inputs["heads"], targets, merges)
    if "untrained" in job.inputs:
        return Cost(0.0, size)
    corpus = job.upstream(CORPUS)
    sentences = costs.stored_rows(store, corpus, CORPUS_FILE, guess=corpus.inputs["train"] or costs.EUROPARL_ROWS)
    updates_per_sentence = targets * costs.translator_sentence_length(job) / recipe.batch_tokens / recipe.accumulate
    training_updates = recipe.updates or recipe.epochs * sentences * updates_per_sentence
    if "updates_as_for" in job.inputs:
        training_updates *= len(job.inputs["updates_as_for"]) / targets
    if "mixed" in job.inputs:
        training_updates /= targets
    dev_updates = recipe.evaluations * corpus.inputs["dev"] * updates_per_sentence / _EVALUATION_SPEEDUP
    return Cost((training_updates + dev_updates) * costs.translator_rates(job, store).update, size)


TRANSLATOR = Step(
    "translator",
    version=1,
    run=_train_from_own_seed,
    gpu=True,
    cost=_training_cost,
    scores=("history.parquet", _SEED_FILE, DESCRIPTION_FILE),
)
# Untrained controls and the translator of NLI data are not compared with each other, so they use their seed as it is.
TRANSLATOR_FROM_GIVEN_SEED = replace(TRANSLATOR, run=_train)


def translator_inputs(
    subwords: Job, section: Transformer | Bridge, heads: int, languages: Sequence[str], seed: int
) -> dict[str, Any]:
    """The inputs of a job that trains the model that this section of a profile describes."""
    # These two are left out at their defaults, so that a model stored before they existed keeps its key.
    training_options = section.model_dump(include={"trainer", "encode_once"}, exclude_defaults=True)
    return {
        "subwords": subwords,
        "shape": section.model,
        "heads": heads,
        "languages": languages,
        "recipe": section.training,
        "seed": seed,
        **training_options,
    }
