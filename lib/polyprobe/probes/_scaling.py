"""Scale features to the size that the probes' learning rates and initial weights were chosen for.

Without this, a probe on a model with unusually large or small states fails with no error. The sentence probe uses
`standardise`. The structural probe uses `median_length` and `rescale`. All statistics come from the training split.
A length here is the Euclidean norm ‖h‖ of a word's vector.
"""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

# A dimension counts as constant if its standard deviation is below this share of its mean: the rest is rounding.
_CONSTANT_BELOW = 1e-5
# The next two constants were chosen on UD EWT's dev set, over six pretrained models.
_SCALED_MEDIAN = 2.0  # the length that a word vector of median length has after scaling
_LENGTH_CAP = 1.5  # the longest that a scaled word vector can be, as a multiple of the median


def standardise(train: Tensor, *others: Tensor) -> None:
    """Set x ← (x − mean) / standard deviation for each dimension, in place, in tensors [example, dim].

    The mean and the standard deviation come from `train` alone. A dimension that is constant in `train` becomes 0.
    """
    mean, factor = standardising_terms(train)
    for features in (train, *others):
        features.sub_(mean).mul_(factor)


def standardising_terms(train: Tensor, scale: str = "standard") -> tuple[Tensor, Tensor]:
    """The mean and the factor, each [dim], by which `standardise` sets x ← (x − mean) × factor."""
    if scale == "none":
        return torch.zeros_like(train[0]), torch.ones_like(train[0])
    deviation, mean = torch.std_mean(train, dim=0, correction=0)
    varies = deviation > _CONSTANT_BELOW * mean.abs()
    return mean, torch.where(varies, 1 / deviation, 0)


def median_length(sentences: Iterable[np.ndarray]) -> float:
    """The median of ‖h‖ over all words, given each sentence's states [word, dim].

    Zero vectors are left out. If every vector is zero, the result is 1.
    """
    lengths = np.concatenate([np.linalg.norm(states, axis=1) for states in sentences])
    if not lengths.any():
        return 1.0
    return float(np.median(lengths[lengths > 0]))


def rescale(states: np.ndarray, median: float | None) -> np.ndarray:
    """Return 2 h / max(median, ‖h‖ / 1.5) for each word's vector h in `states` [word, dim].

    Nearly all words are multiplied by the same number, so the structural probe stays linear on them. The few huge
    vectors that some models have are shortened, because their errors would otherwise make up all of the loss.
    If `median` is None, the states are returned as they are.
    """
    if median is None:
        return states
    lengths = np.linalg.norm(states, axis=1, keepdims=True)
    return states * (_SCALED_MEDIAN / np.maximum(median, lengths / _LENGTH_CAP))
