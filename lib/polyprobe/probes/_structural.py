"""Hewitt and Manning's distance and depth probes (Mareček §4.4)."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from polyprobe._errors import InputError
from polyprobe.config._loading import options
from polyprobe.config._marecek import StructuralProbe
from polyprobe.data._treebank import Sentence, depths
from polyprobe.encoders._protocol import Encoder, chosen_layers
from polyprobe.probes import _tree_metrics
from polyprobe.training._device import pick_device

Probe = Callable[[Tensor], Tensor]
Examples = list[tuple[np.ndarray, np.ndarray]]  # a sentence's states [word, dim], and its gold distances or depths
_PATIENCE, _MIN_GAIN = 5, 1e-4


def squared_depths(projected: Tensor) -> Tensor:
    """‖B hᵢ‖²: [batch, word, rank] to [batch, word]."""
    return projected.square().sum(-1)


def squared_distances(projected: Tensor) -> Tensor:
    """‖B (hᵢ − hⱼ)‖², from the Gram matrix: [batch, word, rank] to [batch, word, word]."""
    gram = projected @ projected.mT
    norms = gram.diagonal(dim1=1, dim2=2)
    return norms[:, :, None] + norms[:, None] - 2 * gram


def summed_loss(probe: Probe, matrix: Tensor, batch: Examples) -> Tensor:
    """Σ over sentences of |predicted − gold|, each divided by n² for distances and by n for depths."""
    lengths = np.array([len(states) for states, _ in batch])
    longest, axes = lengths.max(), batch[0][1].ndim
    gold, share = np.zeros((2, len(batch), *[longest] * axes), dtype=np.float32)
    for row, (length, (_, values)) in enumerate(zip(lengths, batch, strict=True)):
        corner = (row, *[slice(length)] * axes)
        gold[corner], share[corner] = values, 1 / values.size
    places = np.flatnonzero(np.arange(longest) < lengths[:, None])
    arrays = np.concatenate([states for states, _ in batch]), places, gold, share
    words, real, target, weight = (torch.from_numpy(array).to(matrix.device) for array in arrays)
    # Project first and pad afterwards: most of a random batch would be padding.
    projected = matrix.new_zeros(len(batch) * longest, matrix.shape[1]).index_copy(0, real, words @ matrix)
    return ((probe(projected.unflatten(0, (len(batch), -1))) - target).abs() * weight).sum()


@torch.enable_grad()
def _fit(
    probe: Probe, train: Examples, dev: Examples, settings: StructuralProbe, seed: int, device: torch.device
) -> Tensor:
    """Bᵀ [dim, rank] with the lowest dev loss. The rate drops tenfold after each epoch without a gain."""
    rng, size = np.random.default_rng(seed), settings.batch_size
    initial = rng.uniform(-0.05, 0.05, (train[0][0].shape[1], settings.rank))
    matrix = torch.tensor(initial, dtype=torch.float32, device=device, requires_grad=True)
    optimizer = torch.optim.Adam([matrix], settings.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.1, patience=0)
    best, lowest, best_epoch = matrix.detach().clone(), np.inf, 0
    for epoch in range(settings.max_epochs):
        # Batches stay random: sorting them by length is faster, but costs 3 to 5 UUAS.
        shuffled = [train[index] for index in rng.permutation(len(train))]
        for at in range(0, len(train), size):
            batch = shuffled[at : at + size]
            optimizer.zero_grad()
            (summed_loss(probe, matrix, batch) / len(batch)).backward()
            optimizer.step()
        loss = sum(summed_loss(probe, matrix.detach(), dev[at : at + size]).item() for at in range(0, len(dev), size))
        loss /= len(dev)
        if not np.isfinite(loss):
            raise InputError("The probe's loss is not finite. Check the encoder's states for NaN.")
        schedule.step(loss)
        if loss < lowest - _MIN_GAIN:
            best, lowest, best_epoch = matrix.detach().clone(), loss, epoch
        elif epoch - best_epoch >= _PATIENCE:
            break
    return best.cpu()


def fit_treebank(
    encoder: Encoder,
    splits: Sequence[Sequence[Sentence]],
    layers: Sequence[int] | None,
    settings: StructuralProbe,
    seed: int,
    device: str,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """From train, dev and test: scores by layer, counts by test sentence, and predicted heads by test word."""
    if not all(map(len, splits)):
        raise InputError("The structural probe needs at least one sentence in each of train, dev and test.")
    layers, target = chosen_layers(encoder, layers), pick_device(device)
    states = [
        [np.asarray(e.states, np.float32) for e in encoder.stream((sentence.words for sentence in split), layers)]
        for split in splits
    ]
    gold: dict[Probe, list[list[np.ndarray]]] = {
        squared_distances: [
            [_tree_metrics.tree_distances(sentence.heads) for sentence in split] for split in splits[:2]
        ],
        squared_depths: [[np.array(depths(sentence.heads)) for sentence in split] for split in splits[:2]],
    }
    scores, sentences, words = [], [], []
    for index, layer in enumerate(layers):
        predicted = []
        for probe, truth in gold.items():
            train, dev = ([(h[index], y) for h, y in zip(states[at], truth[at], strict=True)] for at in (0, 1))
            matrix = _fit(probe, train, dev, settings, seed, target).double()
            predicted.append(
                [probe(torch.tensor(h[index : index + 1]).double() @ matrix)[0].numpy() for h in states[2]]
            )
        by_sentence, by_word = _tree_metrics.score(splits[2], predicted[0], predicted[1], settings.punctuation)
        record = {"rank": settings.rank, "punctuation": settings.punctuation}
        scores.append({"layer": layer, **_tree_metrics.summarise(by_sentence, by_word), **record})
        sentences.append(by_sentence.assign(layer=layer))
        words.append(by_word.assign(layer=layer))
    return pd.DataFrame(scores), pd.concat(sentences, ignore_index=True), pd.concat(words, ignore_index=True)


def structural(
    encoder: Encoder,
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    test: Sequence[Sentence],
    layers: Sequence[int] | None = None,
    rank: int = 128,
    *,
    seed: int = 1,
    device: str = "auto",
    **probe: Any,
) -> pd.DataFrame:
    """Fit both probes to each layer, stop on dev, and score on test. `probe` takes the keys of `structural.probe`.

    Returns a row per layer: layer, uuas, uas, root_accuracy (all 0-1), the two Spearman correlations and more.
    `uuas` is undirected and leaves punctuation out; `uas` is directed and counts every word. Do not compare the two.
    """
    settings = options(StructuralProbe, {"rank": rank, **probe})
    return fit_treebank(encoder, (train, dev, test), layers, settings, seed, device)[0]
