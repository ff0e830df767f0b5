"""Train SentEval's classifier, and choose its hidden size, dropout and weight decay on the dev split.

The plain way is a loop over the grid: build the network of `classifier_network`, train it with Adam on the
cross-entropy, and stop when the dev accuracy no longer rises. A *setting* is one dropout rate with one weight decay.

This module computes the same as that loop, but trains all networks of one hidden size together, as one
`ClassifierStack`. As in SentEval, they start from the same weights and see the same batches. Each still stops on its
own. The stack can also hold the networks of several layers of the encoder, so train and dev are lists here, with a
`Split` for each layer. The layers' splits differ only in their features.

`grid_search` calls `fit_settings` for each hidden size, and that calls `ClassifierStack.update` for each batch.
tests/unit/test_sentence_probe.py has the plain loop, and checks that it gives the same weights.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

import pandas as pd
import torch
from torch import Tensor

from polyprobe.probes.classifier_network import (
    Split,
    Weights,
    accuracies,
    initial_weights,
    layer_sizes,
    predict_classes,
)
from polyprobe.probes.classifier_stack import ClassifierStack, OptimizerFactory, Setting
from polyprobe.probes.settings import Classifier
from polyprobe.training.device import move

DevScorer = Callable[[Weights, Split], list[float]]  # gives each setting a score, where higher is better


@dataclass
class SettingFit:
    """The network of one layer and setting, with its score, epochs and weights at its best check so far.

    A check is one scoring on dev. `failed_checks` counts the checks that did not beat the best one before them.
    """

    layer: int  # its place in the lists of splits
    setting: int  # its place in the list of settings
    dev_score: float = -math.inf
    epochs: int = 0
    weights: Weights = field(default_factory=list)  # the axis `setting` has length 1
    failed_checks: int = 0


def fit_settings(
    train: Sequence[Split],
    dev: Sequence[Split],
    sizes: list[int],
    settings: Sequence[Setting],
    options: Classifier,
    seed: int,
    optimizer: OptimizerFactory | None = None,
    score_on_dev: DevScorer = accuracies,
) -> list[SettingFit]:
    """Train a network of these `sizes` for each layer and setting, and return the best state of each, layer by layer.

    Dev is scored after every `options.epochs_per_check` epochs. As in SentEval, a network stops once it has failed more
    than `options.tenacity` checks, and all stop at the first check that is past `options.max_epochs`.
    """
    device = train[0].features.device
    order_generator = torch.Generator().manual_seed(seed)  # draws the initial weights, and then each epoch's order
    dropout_generator = torch.Generator(device).manual_seed(seed + 1)
    fits = [SettingFit(layer, setting) for layer in range(len(train)) for setting in range(len(settings))]
    # The fit of each row of the stack. They are sorted by weight decay, since Adam updates equal neighbours at once.
    in_stack = sorted(fits, key=lambda fit: settings[fit.setting][1])
    initial = initial_weights(sizes, order_generator)
    row_settings = [settings[fit.setting] for fit in in_stack]
    stack = ClassifierStack(initial, row_settings, device, optimizer, options.precision)

    epochs = 0
    while epochs <= options.max_epochs:
        for _ in range(options.epochs_per_check):
            for features, targets in _batches(train, in_stack, sizes[-1], options.batch_size, order_generator):
                stack.update(features, targets, dropout_generator)
        epochs += options.epochs_per_check

        dev_scores = _score_rows(stack, in_stack, dev, score_on_dev)
        for row, fit in enumerate(in_stack):
            if dev_scores[row] > fit.dev_score and fit.failed_checks <= options.tenacity:
                fit.dev_score = dev_scores[row]
                fit.epochs = epochs
                fit.weights = [tensor[row : row + 1].clone() for tensor in stack.weights]
            else:
                fit.failed_checks += 1  # SentEval never resets this count

        running_rows = [row for row, fit in enumerate(in_stack) if fit.failed_checks <= options.tenacity]
        if not running_rows:
            break
        if optimizer is None:  # under another optimiser, a stopped network trains on, and its state is ignored
            stack.keep(running_rows)
            in_stack = [in_stack[row] for row in running_rows]
    return fits


def _batches(
    train: Sequence[Split], fits: list[SettingFit], class_count: int, batch_size: int, generator: torch.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    """One epoch in a random order, as the features and targets that `ClassifierStack.update` takes for `fits`."""
    labels = _labels_for(train[0], fits)
    classes = torch.arange(class_count, device=labels.device)[:, None]  # [class, 1]
    order = move(torch.randperm(labels.shape[-1], generator=generator), labels.device)
    shuffled_labels = labels[..., None, order]  # [..., 1, example]
    for batch, batch_labels in zip(order.split(batch_size), shuffled_labels.split(batch_size, dim=-1), strict=True):
        one_hot = (batch_labels == classes).float()  # [..., class, example]
        features_by_layer = [split.features.index_select(0, batch) for split in train]
        if len(train) == 1:
            yield features_by_layer[0], one_hot
        else:
            yield torch.stack([features_by_layer[fit.layer] for fit in fits]), one_hot


def _score_rows(
    stack: ClassifierStack, fits: list[SettingFit], dev: Sequence[Split], score_on_dev: DevScorer
) -> dict[int, float]:
    """The score of each row of the stack on its own layer's dev split."""
    scores: dict[int, float] = {}
    for layer, split in enumerate(dev):
        rows = [row for row, fit in enumerate(fits) if fit.layer == layer]
        if rows:
            weights = [tensor[rows] for tensor in stack.weights]
            labels = _labels_for(split, [fits[row] for row in rows])
            scores.update(zip(rows, score_on_dev(weights, Split(split.features, labels)), strict=True))
    return scores


def _labels_for(split: Split, fits: list[SettingFit]) -> Tensor:
    """The labels [example] that all settings share, or [fit, example] if each setting has its own."""
    if split.labels.ndim == 1:
        return split.labels
    return split.labels[[fit.setting for fit in fits]]


@dataclass(frozen=True)
class SearchResult:
    """The winner of a grid search."""

    choice: dict[str, float]  # its hidden, dropout, weight_decay, dev_accuracy and, where that is known, epochs
    weights: Weights
    settings_tried: int


def dropout_rates(options: Classifier, hidden: int) -> list[float]:
    """The rates to try with this hidden size. Logistic regression has no hidden units to drop."""
    return options.dropout if hidden else [0.0]


def grid_settings(options: Classifier, hidden: int) -> list[Setting]:
    """The settings to try with this hidden size, in the order that breaks ties."""
    return list(product(dropout_rates(options, hidden), options.weight_decay))


def grid_search(
    train: Sequence[Split],
    dev: Sequence[Split],
    classes: int,
    options: Classifier,
    seed: int,
    optimizer: OptimizerFactory | None = None,
    score_on_dev: DevScorer = accuracies,
) -> list[SearchResult]:
    """Fit every hidden size, dropout rate and weight decay in `options`, and return each layer's winner.

    The first with the best dev score wins. Its `dev_accuracy` holds whatever `score_on_dev` measures, which by default
    is the accuracy.
    """
    rows = []
    weights = []
    for hidden in options.hidden:
        sizes = layer_sizes(train[0].features.shape[1], hidden, classes)
        settings = grid_settings(options, hidden)
        # The gradients are written out by hand. On a CPU, it saves time that torch then keeps no records.
        with torch.inference_mode(train[0].features.is_cpu):
            fits = fit_settings(train, dev, sizes, settings, options, seed, optimizer, score_on_dev)
        for fit in fits:
            dropout, decay = settings[fit.setting]
            rows.append((fit.layer, hidden, dropout, decay, fit.epochs, fit.dev_score))
            weights.append(fit.weights)
    grid = pd.DataFrame(rows, columns=["layer", "hidden", "dropout", "weight_decay", "epochs", "dev_accuracy"])
    choices = grid.drop(columns="layer").to_dict("records")
    winners = grid.groupby("layer").dev_accuracy.idxmax()
    settings_tried = len(grid) // len(train)
    return [SearchResult(choices[winner], weights[winner], settings_tried) for winner in winners]


def predict_per_labelling(
    train: Split, dev: Split, test_features: Tensor, classes: int, options: Classifier, seed: int
) -> Tensor:
    """Fit the grid's first setting once to each of several labellings, and return each fit's classes for the test set.

    A labelling gives every example a label, as one shuffle of the labels does. The labels of `train` and `dev` are
    [labelling, example], and so is the result.
    """
    hidden = options.hidden[0]
    first_setting = grid_settings(options, hidden)[0]
    sizes = layer_sizes(train.features.shape[1], hidden, classes)
    fits = fit_settings([train], [dev], sizes, [first_setting] * len(train.labels), options, seed)
    return torch.cat([predict_classes(fit.weights, test_features) for fit in fits])
