"""Fine-tuning a classifier of NLI pairs, and labelling pairs with one, as jobs do them."""

from pathlib import Path
from typing import Any

import pandas as pd
import torch

from polyprobe.nli import models
from polyprobe.nli.finetuning import PairClassification, predict
from polyprobe.nli.settings import FineTuning
from polyprobe.runs.job import Cost, Job, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.steps import costs, rates
from polyprobe.training.device import pick_device
from polyprobe.training.loop import fit


def train_classifier(
    workspace: Workspace,
    pretrained: str | Path,
    revision: str | None,
    train: pd.DataFrame,
    watched: pd.DataFrame,
    recipe: FineTuning,
    seed: int,
) -> tuple[Any, Any, pd.DataFrame]:
    """Return the model, its tokenizer and the history of `fit`. The first two are saved in the job's folder."""
    torch.manual_seed(seed)
    model, tokenizer = models.load_classifier(str(pretrained), revision)
    models.select_language_by_text(model, tokenizer, train)
    model.to(pick_device(workspace.device))
    history = fit(model, PairClassification(model, tokenizer, train, watched, recipe), recipe, seed, workspace)
    models.save(model, tokenizer, workspace.folder)
    return model, tokenizer, history


def label_pairs(model: Path, pairs: pd.DataFrame, max_length: int, precision: str, device: str) -> pd.DataFrame:
    """`finetuning.predict` with a saved model."""
    classifier, tokenizer = models.load_classifier(str(model))
    models.select_language_by_text(classifier, tokenizer, pairs)
    classifier.to(pick_device(device)).eval()
    return predict(classifier, tokenizer, pairs, max_length, precision)


def classifier_cost(training: Job, store: Store, training_pairs: float, scored_pairs: float) -> Cost:
    """Of training this job's model on so many pairs, and of scoring so many. The size is the model's."""
    recipe = training.inputs["recipe"]
    config = costs.config_json(training)
    length = min(costs.PAIR_TOKENS, recipe.max_length)
    device = pick_device(store.device)
    speed = rates.hub_model_rates(config, recipe, recipe.precision, recipe.batch_size, length, device)
    updates = recipe.updates or recipe.epochs * training_pairs / recipe.batch_size / recipe.accumulate
    training_seconds = updates * speed.update if training_pairs else 0.0
    return Cost(training_seconds + scored_pairs * costs.PAIR_TOKENS * speed.token, rates.hub_model_bytes(config))
