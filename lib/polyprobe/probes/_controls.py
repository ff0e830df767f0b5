"""What a probing task gives to representations that know no linguistics, and minimum description length."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import torch

from polyprobe.config._loading import options
from polyprobe.config._marecek import Classifier
from polyprobe.encoders._batched import Batched
from polyprobe.encoders._protocol import Encoder, chosen_layers
from polyprobe.probes._classifier import grid_search, log_likelihoods
from polyprobe.probes._features import sentence_vectors
from polyprobe.probes._sentence import check_task, fit_vectors
from polyprobe.training._device import move, pick_device

LENGTH, BAG, SHUFFLED, UNTRAINED = "length alone", "bag of embeddings", "shuffled labels", "untrained encoder"
_LONGEST = 60  # words; longer sentences share one feature
_PORTIONS = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.25, 12.5, 25, 50, 100)  # percent, as in Voita and Titov's code


def fit_controls(
    encoder: Encoder, task: pd.DataFrame, layers: Sequence[int] | None, classifier: Classifier, seed: int, device: str
) -> pd.DataFrame:
    """The last of `layers` gets the shuffled labels. All are asked for, so that a job finds its features at hand."""
    check_task(task, ["split", "label", "sentence"])
    sentences, labels, rng = (
        [text.split() for text in task.sentence],
        task.label.to_numpy(copy=True),
        np.random.default_rng(seed),
    )
    for split in ("train", "dev"):
        labels[task.split == split] = rng.permutation(labels[task.split == split])
    # A unit of 1 would be too faint for a classifier that does not scale its input.
    inputs = {LENGTH: (10 * np.eye(_LONGEST + 1, dtype=np.float32)[[min(len(s), _LONGEST) for s in sentences]], task)}
    if isinstance(encoder, Batched):
        inputs[BAG] = encoder._bags(sentences), task
    inputs[SHUFFLED] = (
        sentence_vectors(encoder, sentences, chosen_layers(encoder, layers))[-1],
        task.assign(label=labels),
    )
    scores = (fit_vectors({0: vectors}, rows, classifier, seed, device)[0] for vectors, rows in inputs.values())
    return pd.concat(scores, keys=inputs, names=["control"]).reset_index("control").drop(columns="layer")


def controls(
    encoder: Encoder,
    task: pd.DataFrame,
    layer: int | None = None,
    *,
    seed: int = 1,
    device: str = "auto",
    **classifier: Any,
) -> pd.DataFrame:
    """A row per `control`, with the columns of `probes.sentence`: the sentence's length in words alone; the mean of
    the model's subword embeddings, with no positions; and `layer`, by default the top one, with the labels of train
    and dev shuffled. For an untrained control, give `probes.sentence` the result of `encoders.untrained`.
    """
    layers = [max(encoder.layers) if layer is None else layer]
    return fit_controls(encoder, task, layers, options(Classifier, classifier), seed, device).reset_index(drop=True)


def online_code(
    vectors: np.ndarray, task: pd.DataFrame, classifier: Classifier, seed: int, device: str
) -> dict[str, float]:
    """t₁ log₂ K − Σᵢ log₂ p(labels of block i + 1 | a probe fitted to the blocks up to i), on the training split."""
    (classes, numbers), target = np.unique(task.label.astype(str), return_inverse=True), pick_device(device)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(task.split == "train"))
    ends = sorted({max(1, int(len(order) * portion / 100)) for portion in _PORTIONS})

    def part(rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        return move(vectors[rows].astype(np.float32), target), move(numbers[rows], target)

    bits, dev = ends[0] * math.log2(len(classes)), part(np.flatnonzero(task.split == "dev"))
    for seen, end in pairwise(ends):
        # Stopped by its dev accuracy, a probe would be right long before it is sure, and cost many bits.
        fit = grid_search(part(order[:seen]), dev, len(classes), classifier, seed, merit=log_likelihoods)
        bits -= log_likelihoods(fit.weights, part(order[seen:end]))[0]
    uniform = len(order) * math.log2(len(classes))
    return {"bits": bits, "uniform_bits": uniform, "compression": uniform / bits}


def fit_codes(
    encoder: Encoder, task: pd.DataFrame, layers: Sequence[int] | None, classifier: Classifier, seed: int, device: str
) -> pd.DataFrame:
    check_task(task, ["split", "label", "sentence"])
    layers = chosen_layers(encoder, layers)
    features = zip(layers, sentence_vectors(encoder, [text.split() for text in task.sentence], layers), strict=True)
    return pd.DataFrame(
        [{"layer": n, **online_code(vectors, task, classifier, seed, device)} for n, vectors in features]
    )


def description_length(
    encoder: Encoder,
    task: pd.DataFrame,
    layers: Sequence[int] | None = None,
    *,
    seed: int = 1,
    device: str = "auto",
    **classifier: Any,
) -> pd.DataFrame:
    """Voita and Titov's (2020) online code: how few bits the training labels take, given the vectors.

    A row per layer: bits, uniform_bits and their ratio, `compression`. That is about 1 where the vectors say nothing,
    and the higher, the more readily the property is learned. It takes a few times the fitting of `probes.sentence`.
    """
    return fit_codes(encoder, task, layers, options(Classifier, classifier), seed, device)
