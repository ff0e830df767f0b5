"""Scale features to the size that the probes' learning rates and initial weights were chosen for.

Without this, a probe on a model with unusually large or small states fails with no error. The sentence probe uses
`standardising_terms`, and the structural probe `median_length` and `rescale`. All statistics come from train.
A length here is the Euclidean norm ‖h‖ of a word's vector.
"""

import numpy as np
import torch
from torch import Tensor

# A dimension counts as constant if its standard deviation is below this share of its mean: the rest is rounding.
_CONSTANT_BELOW = 1e-5
# The next two constants were chosen on UD EWT's dev set, over six pretrained models.
_SCALED_MEDIAN = 2.0  # the length that a word vector of median length has after scaling
_LENGTH_CAP = 1.5  # the longest that a scaled word vector can be, as a multiple of the median


def standardising_terms(train: Tensor, scale: str = "standard") -> tuple[Tensor, Tensor]:
    """The mean and the factor, each [dim], for which (x − mean) × factor has mean 0 and spread 1 on `train`.

    A dimension that is constant in `train` becomes 0.
    """
    if scale == "none":
        return torch.zeros_like(train[0]), torch.ones_like(train[0])
    deviation, mean = torch.std_mean(train, dim=0, correction=0)
    varies = deviation > _CONSTANT_BELOW * mean.abs()
    return mean, torch.where(varies, 1 / deviation, 0)


def median_length(states: np.ndarray) -> float:
    """The median of ‖h‖ over all words' states [word, dim].

    Zero vectors are left out. If every vector is zero, the result is 1.
    """
    lengths = np.linalg.norm(states, axis=1)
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
