"""Bring features to the size that the probes' learning rates and first weights were chosen for."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

_CONSTANT = 1e-5  # a spread below this share of a dimension's mean is rounding
# Both were chosen on UD EWT's dev set, over six pretrained models.
_MEDIAN_LENGTH = 2.0  # of a word's vector, once scaled
_LONGEST = 1.5  # times the median


def standardise(train: Tensor, *others: Tensor) -> None:
    """x ← (x − mean) / spread, in place, for each dimension of [example, dim]. Both come from `train` alone.

    A dimension that is constant in `train` becomes 0.
    """
    spread, mean = torch.std_mean(train, dim=0, correction=0)
    factor = torch.where(spread > _CONSTANT * mean.abs(), 1 / spread, 0)
    for features in (train, *others):
        features.sub_(mean).mul_(factor)


def median_length(sentences: Iterable[np.ndarray]) -> float:
    """The median of ‖h‖ over the words of each sentence's states [word, dim]. Vectors of 0 are left out."""
    lengths = np.concatenate([np.linalg.norm(states, axis=1) for states in sentences])
    return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0


def rescale(states: np.ndarray, median: float | None) -> np.ndarray:
    """h ← 2 h / max(m, ‖h‖ / 1.5) for each word of [word, dim], where m is the training words' `median` length.

    Nearly all words are multiplied by one number, so the structural probe stays linear on them. The few huge vectors
    that some models have are shortened, or their errors would be all of the loss. None leaves the states as they are.
    """
    if median is None:
        return states
    lengths = np.linalg.norm(states, axis=1, keepdims=True)
    return states * (_MEDIAN_LENGTH / np.maximum(median, lengths / _LONGEST))
