"""A probing task on sentence vectors, layer by layer (Mareček §4.1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from polyprobe._errors import InputError
from polyprobe.config._loading import options
from polyprobe.config._marecek import Classifier
from polyprobe.data._probing import SPLITS
from polyprobe.encoders._protocol import Encoder, chosen_layers
from polyprobe.probes._classifier import grid_search
from polyprobe.training._device import pick_device


def sentence(
    encoder: Encoder,
    task: pd.DataFrame,
    layers: Sequence[int] | None = None,
    *,
    seed: int = 1,
    device: str = "auto",
    **classifier: Any,
) -> pd.DataFrame:
    """Fit SentEval's classifier to each layer, choose its settings on dev, and score it once on test.

    `task` has the columns split, label and sentence (words separated by spaces). `classifier` takes the keys of a
    profile's `probing.classifier`; the default is the full grid, and SentEval uses `hidden=[0]` for WordContent.
    Returns a row per layer: layer, accuracy (0-1), correct, examples, majority, dev_accuracy and the settings chosen.
    """
    return fit_task(encoder, task, layers, options(Classifier, classifier), seed, device)[0]


def fit_task(
    encoder: Encoder, task: pd.DataFrame, layers: Sequence[int] | None, classifier: Classifier, seed: int, device: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores, and each layer's prediction for each test example (`example` is its row number in the task)."""
    _check(task)
    layers, target = chosen_layers(encoder, layers), pick_device(device)
    classes, numbers = np.unique(task.label.astype(str), return_inverse=True)
    rows = {split: np.flatnonzero(task.split == split) for split in SPLITS}
    features = _features(encoder, task, layers)
    majority = np.mean(numbers[rows["test"]] == np.bincount(numbers[rows["train"]]).argmax())
    scores, predictions = [], []
    for layer, vectors in zip(layers, features, strict=True):
        train, dev, test = (
            (torch.from_numpy(vectors[rows[split]]).to(target), torch.from_numpy(numbers[rows[split]]).to(target))
            for split in SPLITS
        )
        fit = grid_search(train, dev, len(classes), classifier, seed)
        predicted, gold = fit.predict(test[0]).cpu().numpy(), numbers[rows["test"]]
        correct = int((predicted == gold).sum())
        [chosen] = fit.grid[fit.grid.selected].drop(columns="selected").to_dict("records")
        result = {"accuracy": correct / len(gold), "correct": correct, "examples": len(gold), "majority": majority}
        scores.append({"layer": layer, **result, **chosen, "settings_tried": len(fit.grid), "pooling": encoder.pooling})
        answers = {"example": rows["test"], "label": classes[gold], "predicted": classes[predicted]}
        predictions.append(pd.DataFrame({"layer": layer, **answers}))
    return pd.DataFrame(scores), pd.concat(predictions, ignore_index=True)


def _check(task: pd.DataFrame) -> None:
    columns = ["split", "label", "sentence"]
    if not set(columns) <= set(task.columns) or task[columns].isna().any(axis=None):
        raise InputError("A task needs a split, a label and a sentence in every row, as data.read_probing_task gives.")
    if set(task.split) != set(SPLITS):
        raise InputError(
            f"The task has the splits {sorted(set(task.split))}, but needs train, dev and test. "
            "data.complete_splits(task) cuts missing ones from the others."
        )
    if task[task.split == "train"].label.nunique() < 2:
        raise InputError("The training split has one label only. Shuffle a task before you shorten it.")


def _features(encoder: Encoder, task: pd.DataFrame, layers: Sequence[int]) -> np.ndarray:
    """[layer, example, dim]. Word states are let go as they come."""
    features = np.empty(0, dtype=np.float32)
    for row, encoded in enumerate(encoder.stream(map(str.split, task.sentence), layers)):
        if row == 0:
            features = np.empty((len(layers), len(task), encoded.vectors.shape[1]), dtype=np.float32)
        if not np.isfinite(encoded.vectors).all():
            raise InputError(f"The vector of sentence {row + 1} holds NaN or infinity. Check the encoder.")
        features[:, row] = encoded.vectors
    return features
