"""The two structural probes of Hewitt and Manning 2019 (Mareček §4.4), with their loss and their training.

Each probe is a single matrix B [rank, dim], which projects the state hᵢ of each word:

    distance probe:  ‖B (hᵢ − hⱼ)‖²  should equal the number of edges between words i and j in the tree
    depth probe:     ‖B hᵢ‖²         should equal the number of edges between word i and the root

A sentence's loss is the mean of |predicted − gold|: over its n² pairs of words for distances, and over its n words for
depths. In the code, `matrix` is Bᵀ [dim, rank], so that `states @ matrix` projects all words at once.

The probes of several layers can be trained together. States and matrices then have a first axis `layer`, which the
shapes below write as "...". If the states are in bfloat16, so are the two products with them. The rest is float32.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from polyprobe.errors import InputError
from polyprobe.probes._adam import StackedAdam
from polyprobe.probes.settings import StructuralProbe
from polyprobe.training.device import move

Prediction = Callable[[Tensor], Tensor]  # `squared_distances` or `squared_depths`
# For each sentence: its states [..., word, dim], and its gold distances [word, word] or gold depths [word].
Examples = Sequence[tuple[Tensor | np.ndarray, np.ndarray]]

_INITIAL_RANGE = 0.05  # each entry of B starts uniform between minus this and plus this
_MIN_GAIN = 1e-4  # the dev loss must fall by more than this for an epoch to become the best
_PATIENCE = 5  # training stops this many epochs after the best one
# The learning rate is multiplied by the first after each epoch that does not cut the lowest dev loss so far by the
# second, as a share of it. This is torch's ReduceLROnPlateau with no patience.
_RATE_DROP = 0.1
_MIN_RELATIVE_GAIN = 1e-4
# Training also stops below this share of the first learning rate. That is at the third drop, after which an epoch no
# longer moves the probe.
_MIN_RATE_SHARE = 2e-3
# A product in bfloat16 compiles a kernel for each new number of words. So zero vectors fill up to a multiple of this.
_BFLOAT16_WORD_MULTIPLE = 32


def squared_depths(projected: Tensor) -> Tensor:
    """‖pᵢ‖² as [..., word], from the projected states p = B h, which are [..., word, rank]."""
    return projected.square().sum(dim=-1)


def squared_distances(projected: Tensor) -> Tensor:
    """‖pᵢ − pⱼ‖² as [..., word, word], from the projected states p = B h, which are [..., word, rank].

    It is computed as ‖pᵢ‖² + ‖pⱼ‖² − 2 pᵢ · pⱼ, which never holds the differences [..., word, word, rank].
    """
    dot_products = projected @ projected.mT
    squared_norms = dot_products.diagonal(dim1=-2, dim2=-1)
    norm_sums = squared_norms.unsqueeze(-1) + squared_norms.unsqueeze(-2)
    return norm_sums.sub_(dot_products, alpha=2)


class _Batch(NamedTuple):
    """Some sentences as tensors, packed into rows of equal length.

    With a row for each sentence, most of a random batch would be padding. So short sentences share a row. The padding,
    and a pair of words from two sentences, get a loss weight of 0.
    """

    states: Tensor  # [..., real word, dim]: the words of all sentences, one after another; see `_join_states`
    places: Tensor  # [real word]: where each word goes in the axes [row, word], once they are flattened
    words: Tensor  # [row × word]: the real word at each place. The padding repeats the first.
    gold: Tensor  # [row, word, word] for distances, and [row, word] for depths
    loss_weights: Tensor  # shaped as `gold`: 1 / n² or 1 / n in a sentence of n words, and 0 elsewhere


def _pack(lengths: list[int], row_length: int) -> list[tuple[int, int]]:
    """Put each sentence into the first row that has room for it. Returns each one's row, and its start in that row."""
    words_in_row = [0] * len(lengths)
    positions = []
    for length in lengths:
        row = 0
        while words_in_row[row] + length > row_length:
            row += 1
        positions.append((row, words_in_row[row]))
        words_in_row[row] += length
    return positions


def _join_states(sentence_states: list[Tensor]) -> Tensor:
    """The states of all words, [..., word, dim]. In bfloat16, some zero vectors follow them."""
    first = sentence_states[0]
    if first.dtype != torch.bfloat16:
        return torch.cat(sentence_states, dim=-2)
    *layers, _, dim = first.shape
    word_count = sum(states.shape[-2] for states in sentence_states)
    filler = first.new_zeros(*layers, -word_count % _BFLOAT16_WORD_MULTIPLE, dim)
    return torch.cat([*sentence_states, filler], dim=-2)


def _make_batch(examples: Examples, device: torch.device) -> _Batch:
    sentence_states, sentence_golds = zip(*examples, strict=True)
    lengths = [len(values) for values in sentence_golds]
    row_length = max(lengths)
    positions = _pack(lengths, row_length)
    row_count = max(row for row, _ in positions) + 1

    word_axes = sentence_golds[0].ndim  # 2 for distances, and 1 for depths
    gold = np.zeros([row_count] + [row_length] * word_axes, dtype=np.float32)
    loss_weights = np.zeros(gold.shape, dtype=np.float32)
    sentence_places = []
    for (row, start), values in zip(positions, sentence_golds, strict=True):
        end = start + len(values)
        block: tuple[int | slice, ...] = (row, *[slice(start, end)] * word_axes)  # the sentence's square or stretch
        gold[block] = values
        loss_weights[block] = 1 / values.size
        sentence_places.append(np.arange(row * row_length + start, row * row_length + end))

    states = _join_states([torch.as_tensor(states, device=device) for states in sentence_states])
    word_count = sum(lengths)
    places = np.zeros(states.shape[-2], dtype=np.int64)  # a zero vector adds nothing to a gradient, whatever its place
    places[:word_count] = np.concatenate(sentence_places)
    words = np.zeros(row_count * row_length, dtype=np.int64)
    words[places[:word_count]] = np.arange(word_count)
    return _Batch(
        states=states,
        places=move(places, device),
        words=move(words, device),
        gold=move(gold, device),
        loss_weights=move(loss_weights, device),
    )


def _project(matrix: Tensor, batch: _Batch) -> Tensor:
    """B h as [..., row, word, rank]. The words are projected first, so that no padding goes through the product."""
    projected = batch.states @ matrix.to(batch.states.dtype)
    packed = projected.float().index_select(-2, batch.words)
    return packed.unflatten(-2, batch.gold.shape[:2])


def summed_loss(predict: Prediction, matrix: Tensor, examples: Examples) -> Tensor:
    """The sum of the sentences' losses, as [...]. Each is the mean of |predicted − gold|."""
    batch = _make_batch(examples, matrix.device)
    errors = predict(_project(matrix, batch)) - batch.gold
    weighted_errors = errors.abs() * batch.loss_weights
    return weighted_errors.flatten(-batch.gold.ndim).sum(dim=-1)


def gradient(predict: Prediction, matrix: Tensor, examples: Examples) -> Tensor:
    """The gradient of the sentences' mean loss with respect to `matrix`, as [..., dim, rank].

    It equals what `backward()` gives, and a test checks that. It is written out for speed: no graph is recorded, and
    the large tensors are overwritten in place.

    Let L be a sentence's loss, H its states, P = H Bᵀ their projections, and S = sign(predicted − gold) × the loss
    weights. The derivative of ‖pᵢ‖² is 2 pᵢ. That of ‖pᵢ − pⱼ‖² is 2 (pᵢ − pⱼ), and each pair occurs twice. So:

        depths:     ∂L/∂pᵢ = 2 Sᵢ pᵢ
        distances:  ∂L/∂pᵢ = 4 Σⱼ Sᵢⱼ (pᵢ − pⱼ),  or for all words at once,  ∂L/∂P = −4 (S − diag(row sums of S)) P

    In both cases, the gradient of Bᵀ is Hᵀ ∂L/∂P.
    """
    batch = _make_batch(examples, matrix.device)
    projected = _project(matrix, batch)
    signs = predict(projected).sub_(batch.gold).sign_().mul_(batch.loss_weights)  # S
    if predict is squared_depths:
        projection_gradient = projected.mul_(signs.mul_(2 / len(examples)).unsqueeze(-1))
    else:
        signs.diagonal(dim1=-2, dim2=-1).sub_(signs.sum(dim=-1))
        projection_gradient = signs.mul_(-4 / len(examples)) @ projected
    gradient_of_real_words = projection_gradient.flatten(-3, -2).index_select(
        -2, batch.places
    )  # [..., real word, rank]
    return (batch.states.mT @ gradient_of_real_words.to(batch.states.dtype)).float()


@dataclass
class _Progress:
    """How far the probe of one layer has come."""

    learning_rate: float
    best_matrix: Tensor
    best_loss: float = np.inf
    epochs_since_best: int = 0
    loss_to_beat: float = np.inf  # for the learning rate to stay as it is

    def record_epoch(self, matrix: Tensor, dev_loss: float) -> None:
        if not np.isfinite(dev_loss):
            raise InputError("The probe's loss is not finite. Check the encoder's states for NaN.")
        if dev_loss < self.loss_to_beat:
            self.loss_to_beat = dev_loss * (1 - _MIN_RELATIVE_GAIN)
        else:
            self.learning_rate *= _RATE_DROP
        if dev_loss < self.best_loss - _MIN_GAIN:
            self.best_matrix = matrix.clone()
            self.best_loss = dev_loss
            self.epochs_since_best = 0
        else:
            self.epochs_since_best += 1

    def has_stopped(self, first_learning_rate: float) -> bool:
        return self.epochs_since_best >= _PATIENCE or self.learning_rate < _MIN_RATE_SHARE * first_learning_rate


def fit_matrices(predict: Prediction, train: Examples, dev: Examples, settings: StructuralProbe, seed: int) -> Tensor:
    """Train a probe for each layer with Adam, on the device that the states are on.

    The probes start from the same matrix and see the same batches. Each has its own learning rate and stops on its own,
    as if it were trained alone. Returns each one's Bᵀ at its lowest dev loss, as [layer, dim, rank] on the CPU.

    The states of a single layer need no axis `layer`, and torch is faster without it.
    """
    rng = np.random.default_rng(seed)
    first_states = torch.as_tensor(train[0][0])
    *layer_axis, _, dim = first_states.shape
    layer_count = layer_axis[0] if layer_axis else 1
    initial = rng.uniform(-_INITIAL_RANGE, _INITIAL_RANGE, size=(dim, settings.rank))
    matrices = move(initial.astype(np.float32), first_states.device).repeat(layer_count, 1, 1)
    matrix_view = matrices.view(*layer_axis, dim, settings.rank)  # with the axes of the states
    optimizer = StackedAdam([matrices], settings.learning_rate, decays=[0.0] * layer_count)
    probes = [_Progress(settings.learning_rate, matrix.clone()) for matrix in matrices]

    for _ in range(settings.max_epochs):
        # Batches stay random. Sorting the sentences by length would be faster, but finds 3 to 5 points fewer edges.
        shuffled = [train[index] for index in rng.permutation(len(train))]
        for examples in _in_batches(shuffled, settings.batch_size):
            optimizer.step([gradient(predict, matrix_view, examples).view_as(matrices)])

        dev_losses = _mean_losses(predict, matrix_view, dev, settings.batch_size)
        for probe, matrix, dev_loss in zip(probes, matrices, dev_losses, strict=True):
            if not probe.has_stopped(settings.learning_rate):  # a stopped probe trains on, and its state is ignored
                probe.record_epoch(matrix, dev_loss)
        if all(probe.has_stopped(settings.learning_rate) for probe in probes):
            break
        optimizer.set_learning_rates([probe.learning_rate for probe in probes])
    return torch.stack([probe.best_matrix for probe in probes]).cpu()


def _mean_losses(predict: Prediction, matrix: Tensor, examples: Examples, batch_size: int) -> list[float]:
    """Each layer's mean loss over the sentences."""
    losses = [summed_loss(predict, matrix, batch) for batch in _in_batches(examples, batch_size)]
    totals = torch.stack(losses).sum(dim=0).flatten()  # [layer]
    return [total / len(examples) for total in totals.tolist()]


def _in_batches(examples: Examples, batch_size: int) -> Iterator[Examples]:
    for start in range(0, len(examples), batch_size):
        yield examples[start : start + batch_size]
