"""Classify premise-hypothesis pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from polyprobe.config._profile import FineTuning

_SCORING_BATCH = 64


def _logits(model: Any, tokenizer: Any, pairs: pd.DataFrame, max_length: int) -> Tensor:
    """[pair, class]. Each batch is padded to its own longest pair."""
    inputs = tokenizer(
        list(pairs.premise),
        list(pairs.hypothesis),
        padding=True,
        truncation=True,
        max_length=max_length,
        return_tensors="pt",
    )
    return model(**inputs.to(model.device)).logits


@torch.no_grad()
def predict(model: Any, tokenizer: Any, pairs: pd.DataFrame, max_length: int) -> pd.DataFrame:
    """`pairs` with the predicted label, its confidence, the loss, and whether the pair was cut to `max_length`."""
    lengths = np.array(
        [len(ids) for ids in tokenizer(list(pairs.premise), list(pairs.hypothesis), verbose=False)["input_ids"]]
    )
    order, scores = np.argsort(lengths, kind="stable"), np.empty((len(pairs), len(model.config.id2label)))
    for at in range(0, len(order), _SCORING_BATCH):
        rows = order[at : at + _SCORING_BATCH]
        scores[rows] = _logits(model, tokenizer, pairs.iloc[rows], max_length).float().log_softmax(-1).cpu().numpy()
    return pairs.assign(
        predicted=[model.config.id2label[int(index)] for index in scores.argmax(1)],
        confidence=np.exp(scores.max(1)),
        loss=-scores[np.arange(len(pairs)), pairs.label.map(model.config.label2id).to_numpy(int)],
        truncated=lengths > max_length,
    )


def random_batches(count: int, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    return np.split(rng.permutation(count), range(size, count, size))


class Inference:
    """The objective: cross-entropy on the gold label, with the checkpoint chosen by dev accuracy."""

    def __init__(self, model: Any, tokenizer: Any, train: pd.DataFrame, dev: pd.DataFrame, recipe: FineTuning) -> None:
        self._model, self._tokenizer, self._train, self._dev, self._recipe = model, tokenizer, train, dev, recipe
        self._classes = train.label.map(model.config.label2id).to_numpy(np.int64)

    def epoch(self, rng: np.random.Generator) -> Sequence[np.ndarray]:
        return random_batches(len(self._train), self._recipe.batch_size, rng)

    def size(self, batch: np.ndarray) -> int:
        return len(batch)

    def loss(self, batch: np.ndarray) -> Tensor:
        logits = _logits(self._model, self._tokenizer, self._train.iloc[batch], self._recipe.max_length)
        return F.cross_entropy(logits, torch.from_numpy(self._classes[batch]).to(logits.device), reduction="sum")

    def evaluate(self) -> dict[str, float]:
        result = predict(self._model, self._tokenizer, self._dev, self._recipe.max_length)
        return {"dev_loss": float(result.loss.mean()), "dev_error": float((result.predicted != result.label).mean())}
