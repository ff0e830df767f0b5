"""Classify premise-hypothesis pairs (Budur §4.1)."""

from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from polyprobe.config._budur import FineTuning
from polyprobe.nmt._vocabulary import pad
from polyprobe.training._device import move
from polyprobe.training._loop import EVERY_ROW

_SCORING_BATCH = 64
_BERTS = ("bert", "roberta", "xlm-roberta")


def padding_mask(model: Any, real: Tensor) -> Tensor:
    """Given [batch, n], transformers asks the GPU whether anything is padded, and waits. BERTs take it ready-made."""
    is_known = model.config.model_type in _BERTS and model.config._attn_implementation == "sdpa"
    return real.bool()[:, None, None] if is_known and not model.config.is_decoder else real


def _logits(model: Any, tokenizer: Any, premises: list[str], hypotheses: list[str], max_length: int) -> Tensor:
    """[pair, class]. Each batch is padded to its own longest pair."""
    inputs = tokenizer(premises, hypotheses, padding=True, truncation=True, max_length=max_length)
    tensors = {name: move(pad(rows), model.device) for name, rows in inputs.items()}
    return model(**tensors | {"attention_mask": padding_mask(model, tensors["attention_mask"])}).logits


@torch.no_grad()
def predict(model: Any, tokenizer: Any, pairs: pd.DataFrame, max_length: int) -> pd.DataFrame:
    """`pairs` with the predicted label, its confidence, and whether the pair was cut to `max_length`."""
    premises, hypotheses = list(pairs.premise), list(pairs.hypothesis)
    lengths = np.array([len(ids) for ids in tokenizer(premises, hypotheses, verbose=False)["input_ids"]])
    order, chances = np.argsort(lengths, kind="stable"), np.empty((len(pairs), len(model.config.id2label)))
    for rows in np.split(order, range(_SCORING_BATCH, len(order), _SCORING_BATCH)):
        logits = _logits(model, tokenizer, [premises[r] for r in rows], [hypotheses[r] for r in rows], max_length)
        chances[rows] = logits.float().softmax(-1).cpu().numpy()
    predicted = [model.config.id2label[int(index)] for index in chances.argmax(1)]
    return pairs.assign(predicted=predicted, confidence=chances.max(1), truncated=lengths > max_length)


def random_batches(count: int, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    return np.split(rng.permutation(count), range(size, count, size))


class Inference:
    """The objective: cross-entropy on the gold label.

    The folds in `watched` only draw the learning curves. They are reported, so they choose nothing: as in the paper's
    recipe, the last weights are kept.
    """

    def __init__(
        self, model: Any, tokenizer: Any, train: pd.DataFrame, watched: pd.DataFrame, recipe: FineTuning
    ) -> None:
        self._model, self._tokenizer, self._watched, self._recipe = model, tokenizer, watched, recipe
        self._texts = train[["premise", "hypothesis"]].to_numpy(object)
        self._classes = train.label.map(model.config.label2id).to_numpy(np.int64)

    def epoch(self, rng: np.random.Generator) -> list[np.ndarray]:
        return random_batches(len(self._classes), self._recipe.batch_size, rng)

    def size(self, batch: np.ndarray) -> int:
        return len(batch)

    def loss(self, batch: np.ndarray, rows: slice = EVERY_ROW) -> Tensor:
        if not len(batch := batch[rows]):
            return torch.zeros(())
        premises, hypotheses = self._texts[batch].T.tolist()
        logits = _logits(self._model, self._tokenizer, premises, hypotheses, self._recipe.max_length)
        return F.cross_entropy(logits, move(self._classes[batch], logits.device), reduction="sum")

    def evaluate(self) -> dict[str, float]:
        result = predict(self._model, self._tokenizer, self._watched, self._recipe.max_length)
        accuracy = (result.predicted == result.label).groupby(result.fold, sort=False).mean()
        return accuracy.add_prefix("accuracy:").to_dict()
