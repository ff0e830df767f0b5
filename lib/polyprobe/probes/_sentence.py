"""A probing task on sentence vectors, layer by layer (Mareček §4.1)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from polyprobe._errors import InputError
from polyprobe.config._loading import options
from polyprobe.config._marecek import Classifier
from polyprobe.data._probing import SPLITS
from polyprobe.encoders._protocol import Encoder, chosen_layers
from polyprobe.probes._classifier import Fit, grid_search
from polyprobe.probes._features import sentence_vectors
from polyprobe.runs._partial import kept
from polyprobe.training._device import move, pick_device

Search = Callable[..., Fit]
Tables = tuple[pd.DataFrame, pd.DataFrame]


def sentence(
    encoder: Encoder | ArrayLike,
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

    In place of an encoder, give vectors made elsewhere, a row for each row of `task`: [example, dim], or
    [layer, example, dim] with layers counted from 0. The task then needs no sentences.
    """
    settings = options(Classifier, classifier)
    if hasattr(encoder, "stream"):
        return fit_task(encoder, task, layers, settings, seed, device)[0]  # type: ignore[arg-type]
    return fit_vectors(_given(encoder, task, layers), task, settings, seed, device)[0].assign(pooling="given")


def _given(vectors: Any, task: pd.DataFrame, layers: Sequence[int] | None) -> dict[int, np.ndarray]:
    if isinstance(vectors, str):
        raise InputError(f"Open the model first: encoders.load({vectors!r}).")
    array = vectors.detach().cpu().float().numpy() if isinstance(vectors, torch.Tensor) else np.asarray(vectors)
    if array.ndim not in (2, 3) or array.shape[-2] != len(task):
        raise InputError(f"The task has {len(task)} rows, but the vectors are {array.shape}. Give [example, dim].")
    stack = dict(enumerate(array[None] if array.ndim == 2 else array))
    if layers is not None and (not layers or not set(layers) <= set(stack)):
        raise InputError(f"Cannot give layers {list(layers)}. Choose from those of the vectors: {list(stack)}.")
    return {layer: stack[layer] for layer in layers or stack}


def fit_task(
    encoder: Encoder,
    task: pd.DataFrame,
    layers: Sequence[int] | None,
    classifier: Classifier,
    seed: int,
    device: str,
    search: Search = grid_search,
) -> Tables:
    """The scores, and each layer's prediction for each test example (`example` is its row number in the task)."""
    check_task(task, ["split", "label", "sentence"])
    layers = chosen_layers(encoder, layers)
    features = sentence_vectors(encoder, [text.split() for text in task.sentence], layers)
    scores, predictions = fit_vectors(dict(zip(layers, features, strict=True)), task, classifier, seed, device, search)
    return scores.assign(pooling=encoder.pooling), predictions


def fit_vectors(
    features: dict[int, np.ndarray],
    task: pd.DataFrame,
    classifier: Classifier,
    seed: int,
    device: str,
    search: Search = grid_search,
) -> Tables:
    """As `fit_task`, from each layer's vectors [example, dim]."""
    check_task(task, ["split", "label"])
    classes, numbers = np.unique(task.label.astype(str), return_inverse=True)
    rows, target = {split: np.flatnonzero(task.split == split) for split in SPLITS}, pick_device(device)
    gold = numbers[rows["test"]]
    majority = np.mean(gold == np.bincount(numbers[rows["train"]]).argmax())
    scores, predictions = [], []

    def fitted(vectors: np.ndarray) -> dict[str, Any]:
        if len(bad := np.flatnonzero(~np.isfinite(vectors).all(1))):
            raise InputError(f"The vector of row {bad[0] + 1} holds NaN or infinity. Check what made it.")
        train, dev, test = (
            (torch.from_numpy(vectors[at].astype(np.float32, copy=False)).to(target), move(numbers[at], target))
            for at in rows.values()
        )
        fit = search(train, dev, len(classes), classifier, seed)
        confidence, predicted = (part.cpu().numpy() for part in fit.predict(test[0]))
        [chosen] = fit.grid[fit.grid.selected].drop(columns="selected").to_dict("records")
        return {"confidence": confidence, "predicted": predicted, "chosen": chosen | {"settings_tried": fit.tried}}

    for layer, vectors in features.items():
        found = kept((layer, crc32(numbers.tobytes()), crc32(vectors[0].tobytes())), partial(fitted, vectors))
        correct = int((found["predicted"] == gold).sum())
        result = {"accuracy": correct / len(gold), "correct": correct, "examples": len(gold), "majority": majority}
        scores.append({"layer": layer, **result, **found["chosen"]})
        answers = {"example": rows["test"], "label": classes[gold], "predicted": classes[found["predicted"]]}
        predictions.append(pd.DataFrame({"layer": layer, **answers, "confidence": found["confidence"]}))
    return pd.DataFrame(scores), pd.concat(predictions, ignore_index=True)


def check_task(task: pd.DataFrame, columns: list[str]) -> None:
    if not set(columns) <= set(task.columns) or task[columns].isna().any(axis=None):
        raise InputError(f"A task needs a {', a '.join(columns)} in every row, as data.read_probing_task gives.")
    if set(task.split) != set(SPLITS):
        raise InputError(
            f"The task has the splits {sorted(set(task.split))}, but needs train, dev and test. "
            "data.complete_splits(task) cuts missing ones from the others."
        )
    if task[task.split == "train"].label.nunique() < 2:
        raise InputError("The training split has one label only. Shuffle a task before you shorten it.")
