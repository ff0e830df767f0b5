"""Description length: how quickly a probe learns the labels, and not only how well."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.data.word_rows import is_word_task
from polyprobe.encoders.protocol import Encoder, Layers
from polyprobe.probes.classifier import grid_search
from polyprobe.probes.classifier_network import Split, log_likelihoods
from polyprobe.probes.label_probe import scaled_splits
from polyprobe.probes.probe import Fitting, checked_fitting, layer_groups
from polyprobe.probes.settings import Classifier, WordClassifier
from polyprobe.probes.states import States, states_of
from polyprobe.probes.task import Task, sentence_task, word_task
from polyprobe.training.device import pick_device

# Where the blocks of `description_length` end, in percent of the training split, as in Voita and Titov 2020.
_BLOCK_ENDS = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.25, 12.5, 25, 50, 100)


def description_length(
    encoder: Encoder | States,
    task: pd.DataFrame,
    layers: Layers = None,
    *,
    seed: int = 1,
    device: str = "auto",
    **classifier: Any,
) -> pd.DataFrame:
    """Measure how few bits the training labels take, given each layer's vectors (Voita and Titov 2020).

    Imagine sending the labels to someone who has the vectors. A label of probability p takes −log₂ p bits, so a probe
    that learns early saves many. In this "online code", the training split is shuffled and cut into blocks that grow in
    size. The first block, of t₁ labels from K classes, is sent with all classes equally probable. Each later block is
    sent with the probabilities of a probe that was fitted to all the blocks before it:

        bits = t₁ log₂ K − Σᵢ log₂ p(labels of block i + 1 | its vectors, a probe fitted to blocks 1 to i)

    It takes a few times as long as `probes.sentence`.

    Args:
        encoder: The model to probe.
        task: A task of `probes.sentence` or of `probes.words`. With folds, only the first round is used.
        layers: One layer or several. By default, all of them.
        seed: Fixes the order of the examples, and the classifier's initial weights, batches and dropout.
        device: Where the classifier is fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **classifier: As for the probe of that kind of task.

    Returns:
        A row per `layer`, with `bits`, `uniform_bits` (log₂ K for every label), `compression` (uniform_bits / bits)
        and `scale`. Compression is about 1 where the vectors say nothing. The higher it is, the more readily the
        property is learned.

    Examples:
        Without a probe, ten labels of two classes take ten bits.

        >>> import numpy as np
        >>> import pandas as pd
        >>> from polyprobe import encoders, probes
        >>> task = pd.DataFrame({"split": np.repeat(["train", "dev", "test"], 10), "label": ["past", "present"] * 15})
        >>> task["sentence"] = ["it rained", "it rains"] * 15
        >>> encoder = encoders.from_arrays([["it", "rained"], ["it", "rains"]], [np.ones((2, 8)), -np.ones((2, 8))])
        >>> probes.description_length(encoder, task, hidden=[0], max_epochs=8)[["layer", "uniform_bits"]]
           layer  uniform_bits
        0      1          10.0
    """
    is_on_words = isinstance(task, pd.DataFrame) and is_word_task(task)
    fitting = checked_fitting(WordClassifier if is_on_words else Classifier, classifier, seed, device)
    return online_codes(encoder, word_task(task) if is_on_words else sentence_task(task), layers, fitting)


def online_codes(model: Encoder | States, task: Task, layers: Layers, fitting: Fitting) -> pd.DataFrame:
    """The table of `description_length`."""
    train, dev, _ = task.rounds()[0]
    train = train.take(np.random.default_rng(fitting.seed).permutation(len(train)))
    states, layers = states_of(model, layers)
    states.features(task)  # in the batches that the probe reads it in
    features = [states.features(train), states.features(dev)]
    labels = [train.class_numbers(task.classes), dev.class_numbers(task.classes)]
    bits = []
    for group in layer_groups(layers, features, pick_device(fitting.device)):
        splits = [scaled_splits([split.at(layer) for split in features], labels, fitting)[0] for layer in group]
        train_splits, dev_splits = zip(*splits, strict=True)
        bits += _count_bits(train_splits, dev_splits, len(task.classes), fitting)
    codes = pd.DataFrame({"layer": layers, "bits": bits, "uniform_bits": len(train) * math.log2(len(task.classes))})
    return codes.assign(compression=codes.uniform_bits / codes.bits, scale=fitting.settings.scale)


def _count_bits(train: tuple[Split, ...], dev: tuple[Split, ...], classes: int, fitting: Fitting) -> list[float]:
    """The length of the code for each layer's `train`."""
    train_size = len(train[0].labels)
    block_ends = sorted({max(1, int(train_size * percent / 100)) for percent in _BLOCK_ENDS})
    bits_by_layer = [block_ends[0] * math.log2(classes)] * len(train)
    for start, end in pairwise(block_ends):
        earlier_blocks = [Split(split.features[:start], split.labels[:start]) for split in train]
        # Dev is scored by likelihood. Accuracy would stop training while the right class has only just become the most
        # probable, and such low probabilities cost many bits.
        winners = grid_search(
            earlier_blocks, dev, classes, fitting.settings, fitting.seed, score_on_dev=log_likelihoods
        )
        for place, split in enumerate(train):
            block = Split(split.features[start:end], split.labels[start:end])
            [log_likelihood] = log_likelihoods(winners[place].weights, block)
            bits_by_layer[place] -= log_likelihood
    return bits_by_layer
