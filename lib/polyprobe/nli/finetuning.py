"""Fine-tune a pretrained encoder to classify premise-hypothesis pairs, and predict with it (Budur §4.1).

A pair is read as one sequence, and a classifier on the state of its first token gives a logit for each label.
`pair_logits` computes them, `PairClassification` is the objective that `training.loop.fit` minimises, and `predict`
labels a table of pairs. `packed_logits` is a faster way to the same logits.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from polyprobe.nli._batches import padding_mask, random_batches, split_into_batches, takes_ready_masks
from polyprobe.nli.settings import FineTuning
from polyprobe.nmt.vocabulary import pad
from polyprobe.training.device import autocast, move
from polyprobe.training.kernels import fast_products
from polyprobe.training.loop import EVERY_ROW

_PREDICTION_BATCH_SIZE = 64  # pairs
_PACKED_ROW_TOKENS = 96  # about how long a row of packed pairs is
# Packing makes rows longer, and so attention dearer. From this width of the model on, that is a small part of its cost.
_MIN_WIDTH_TO_PACK = 256


class PairClassification:
    """The objective of fine-tuning: the cross-entropy of the gold label. A batch is an array of rows of `train`.

    The pairs in `watched` are scored at each evaluation, to draw a learning curve for each value of their column `fold`
    (such as "SNLI dev"). Those scores are reported as results, so they must not choose the weights. As in the paper's
    recipe, the last weights are kept.
    """

    def __init__(
        self, model: Any, tokenizer: Any, train: pd.DataFrame, watched: pd.DataFrame, recipe: FineTuning
    ) -> None:
        # Otherwise, when training starts on a GPU, transformers fetches compiled kernels from the hub and runs them.
        model._use_kernels = False  # noqa: SLF001  # Its public setter does not take every device.
        self._model = model
        self._tokenizer = tokenizer
        self._watched = watched
        self._recipe = recipe
        self._premises = train.premise.to_numpy(object)
        self._hypotheses = train.hypothesis.to_numpy(object)
        self._classes = train.label.map(model.config.label2id).to_numpy(np.int64)

    def epoch(self, rng: np.random.Generator) -> list[np.ndarray]:
        return random_batches(len(self._classes), self._recipe.batch_size, rng)

    def size(self, batch: np.ndarray) -> int:
        return len(batch)

    def loss(self, batch: np.ndarray, rows: slice = EVERY_ROW) -> Tensor:
        """Return the sum of -log P(gold label) over the pairs `batch[rows]`."""
        pairs = batch[rows]
        if len(pairs) == 0:
            return torch.zeros(())
        premises = self._premises[pairs].tolist()
        hypotheses = self._hypotheses[pairs].tolist()
        with fast_products(self._model.device):
            logits = pair_logits(self._model, self._tokenizer, premises, hypotheses, self._recipe.max_length)
        gold = move(self._classes[pairs], logits.device)
        return F.cross_entropy(logits, gold, reduction="sum")

    def evaluate(self) -> dict[str, float]:
        """Return `accuracy:<fold>` for each watched fold."""
        if self._watched.empty:
            return {}
        result = predict(self._model, self._tokenizer, self._watched, self._recipe.max_length, self._recipe.precision)
        is_correct = result.predicted == result.label
        accuracy = is_correct.groupby(result.fold, sort=False).mean()
        return accuracy.add_prefix("accuracy:").to_dict()


@torch.no_grad()
def predict(
    model: Any, tokenizer: Any, pairs: pd.DataFrame, max_length: int, precision: str = "float32"
) -> pd.DataFrame:
    """Return `pairs` with three more columns.

    `predicted` is the most probable label, `confidence` is its probability, and `truncated` says whether the pair was
    cut to `max_length` tokens.
    """
    premises = list(pairs.premise)
    hypotheses = list(pairs.hypothesis)
    token_ids = tokenizer(premises, hypotheses, verbose=False)["input_ids"]
    lengths = np.array([len(ids) for ids in token_ids])

    probabilities = np.empty((len(pairs), len(model.config.id2label)))  # [pair, class]
    shortest_first = np.argsort(lengths, kind="stable")  # pairs of like length need little padding
    batches = split_into_batches(shortest_first, _PREDICTION_BATCH_SIZE)
    for batch in reversed(batches):  # The largest comes first, so that each later one fits in the memory it frees.
        batch_premises = [premises[row] for row in batch]
        batch_hypotheses = [hypotheses[row] for row in batch]
        with autocast(precision, model.device), fast_products(model.device):
            logits = pair_logits(model, tokenizer, batch_premises, batch_hypotheses, max_length)
        probabilities[batch] = logits.float().softmax(dim=-1).cpu().numpy()

    predicted = [model.config.id2label[int(index)] for index in probabilities.argmax(axis=1)]
    return pairs.assign(predicted=predicted, confidence=probabilities.max(axis=1), truncated=lengths > max_length)


def pair_logits(model: Any, tokenizer: Any, premises: list[str], hypotheses: list[str], max_length: int) -> Tensor:
    """Return the logits `[pair, class]`. The batch is padded to its longest pair, or packed where that saves work."""
    if len(premises) > 1 and not getattr(model, "ignores_padding", True):  # `models` has tested that
        pairs = zip(premises, hypotheses, strict=True)
        return torch.cat([pair_logits(model, tokenizer, [first], [second], max_length) for first, second in pairs])
    if takes_ready_masks(model) and model.config.hidden_size >= _MIN_WIDTH_TO_PACK:
        return packed_logits(model, tokenizer(premises, hypotheses, truncation=True, max_length=max_length))
    inputs = tokenizer(premises, hypotheses, padding=len(premises) > 1, truncation=True, max_length=max_length)
    tensors = {name: move(pad(rows), model.device) for name, rows in inputs.items()}  # each [pair, token]
    if "attention_mask" in tensors:  # FNet takes none
        tensors["attention_mask"] = padding_mask(model, tensors["attention_mask"])
    return model(**tensors).logits


def packed_logits(model: Any, inputs: Mapping[str, list[list[int]]]) -> Tensor:
    """Return the logits `[pair, class]` for a tokenizer's unpadded output, with several pairs in each row.

    A third of a random batch would be padding, so pairs are laid end to end. Each keeps its own positions and attends
    only to its own tokens, so its logits are those that it would get alone. A row of two pairs looks like this:

        tokens     [CLS] a [SEP] b [SEP] [CLS] c [SEP] d [SEP] [PAD]
        positions    0   1   2   3   4     0   1   2   3   4     0
        owners       1   1   1   1   1     2   2   2   2   2     0

    A token's owner is the number of its pair, from 1.
    """
    lengths = [len(ids) for ids in inputs["input_ids"]]
    rows = _assign_pairs_to_rows(lengths)
    # Pairs of like length, as `predict` batches them, need less padding in rows of their own. Training always shares
    # rows, since they decide which dropout a seed gives.
    if not model.training and _padded_size(rows, lengths) > len(lengths) * max(lengths):
        rows = [[pair] for pair in range(len(lengths))]

    first_position = getattr(model.base_model.embeddings, "padding_idx", -1) + 1  # RoBERTa's follows its padding id
    positions = [list(range(first_position, first_position + length)) for length in lengths]
    segments = inputs.get("token_type_ids", [[0] * length for length in lengths])  # RoBERTa's tokenizer gives none
    fields = {"input_ids": inputs["input_ids"], "position_ids": positions, "token_type_ids": segments}
    tensors = {name: move(_pack(values, rows), model.device) for name, values in fields.items()}

    owners = _pack([[pair + 1] * length for pair, length in enumerate(lengths)], rows)  # [row, token]
    numbers, first_indices = np.unique(owners, return_index=True)
    first_tokens = move(first_indices[numbers > 0], model.device)  # [pair]: where each starts in the flattened rows
    owners = move(owners, model.device)
    same_pair = owners[:, None, None, :] == owners[:, None, :, None]  # [row, 1, query, key]

    def keep_first_tokens(module: Any, arguments: Any, output: Any) -> Any:
        """Turn the last attention's `[row, token, width]` into `[pair, 1, width]`.

        The classifier reads the first token of each row, so from here on each pair must be a row of its own.
        """
        states, *rest = output
        return states.flatten(0, 1)[first_tokens, None], *rest

    last_attention = model.base_model.encoder.layer[-1].attention
    with last_attention.register_forward_hook(keep_first_tokens):
        return model(**tensors, attention_mask=same_pair).logits


def _assign_pairs_to_rows(lengths: list[int]) -> list[list[int]]:
    """Return the pairs of each row. From the longest pair down, each goes to the row that is shortest so far."""
    row_count = math.ceil(sum(lengths) / max(_PACKED_ROW_TOKENS, *lengths))
    rows: list[list[int]] = [[] for _ in range(row_count)]
    row_lengths = [0] * row_count
    for pair in sorted(range(len(lengths)), key=lambda pair: lengths[pair], reverse=True):
        shortest = row_lengths.index(min(row_lengths))
        rows[shortest].append(pair)
        row_lengths[shortest] += lengths[pair]
    return rows


def _padded_size(rows: list[list[int]], lengths: list[int]) -> int:
    """Count the tokens that the model computes, once every row is padded to the longest."""
    row_lengths = [sum(lengths[pair] for pair in pairs) for pairs in rows]
    return len(rows) * max(row_lengths)


def _pack(values_of_pair: list[list[int]], rows: list[list[int]]) -> Tensor:
    """Lay the values of each row's pairs end to end, and return them as `[row, token]`, padded with 0."""
    joined_rows = []
    for pairs in rows:
        joined_rows.append([value for pair in pairs for value in values_of_pair[pair]])
    return pad(joined_rows)
