"""Make edits: erase or flip a word task's label in one layer, or silence heads."""

from collections.abc import Iterable, Sized
from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from concept_erasure import LeaceEraser

from polyprobe.checks import check_whole, checked_list
from polyprobe.encoders.edits import Edit
from polyprobe.encoders.protocol import Encoder
from polyprobe.errors import InputError
from polyprobe.probes.states import States, states_of
from polyprobe.probes.task import word_task

# A direction is erased if the whitened states covary with the labels by this much. The package's default of 0.01
# would leave a rare label readable.
_SMALLEST_COVARIANCE = 1e-5


def erase(encoder: Encoder | States, task: pd.DataFrame, layer: int) -> Edit:
    """Fit the smallest change to a layer after which no linear probe can read a task's label (LEACE).

    All labels then have the same mean state (Belrose et al. 2023). For two labels, let d be the difference of their
    means, μ the mean of all states, and w = Σ⁻¹d scaled so that w · d = 1. Then h becomes h − ((h − μ) · w) d. The
    package concept-erasure fits it, and shrinks the covariance Σ, which few words cannot estimate well.

    Args:
        encoder: The model. The edit is fitted to its word states, and applies to each subword.
        task: A word task, as from `data.word_task`. Only its train rows are read.
        layer: 0 is the embeddings, and the blocks count from 1.

    Returns:
        The edit, for `encoder.edited` or `effect`. Its rank is one less than the number of labels.

    Raises:
        InputError: If the train rows have one label, or its mean state is the same for all labels.

    Examples:
        >>> from polyprobe import behaviour, data, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> task = data.word_task("upos", train=data.examples()).query("label in ['NOUN', 'VERB']")
        >>> behaviour.erase(bert, task, layer=1)
        Edit(erase NOUN/VERB in layer 1)
    """
    return fit_edits(encoder, task, layer)["erase"]


def flip(encoder: Encoder | States, task: pd.DataFrame, layer: int) -> Edit:
    """Fit a change to a layer that gives each word the other of two labels.

    With d and w as in `erase`, and with m midway between the two labels' mean states, h becomes h − 2 ((h − m) · w) d.
    So each label's mean goes to the other's. A model can often do without an erased feature, but a flipped one misleads
    it.

    Args:
        encoder: As for `erase`.
        task: A word task whose train rows have exactly two labels.
        layer: 0 is the embeddings, and the blocks count from 1.

    Returns:
        The edit, for `encoder.edited` or `effect`.

    Raises:
        InputError: If the train rows do not have two labels.

    Examples:
        >>> from polyprobe import behaviour, data, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> task = data.word_task("upos", train=data.examples()).query("label in ['NOUN', 'VERB']")
        >>> behaviour.flip(bert, task, layer=1).only("subject")
        Edit(flip NOUN/VERB in layer 1, at the subject)
    """
    labels = sorted(set(word_task(task).split("train").rows.label))
    if len(labels) > 2:
        raise InputError(
            f"A flip needs two labels, but the task has {len(labels)}: {', '.join(labels):.200}. Keep two, as with "
            f"task[task.label.isin({labels[:2]})], or use erase."
        )
    return fit_edits(encoder, task, layer)["flip"]


class NothingToErase(InputError):
    """The labels' mean states are already equal."""


def fit_edits(encoder: Encoder | States, task: pd.DataFrame, layer: int) -> dict[str, Edit]:
    """The "erase" and, if there are two labels, the "flip"."""
    check_whole(layer=layer)
    train = word_task(task).split("train")
    labels = sorted(set(train.rows.label))
    if len(labels) < 2:
        raise InputError(f"The train rows have only the label {labels[0]!r}. Give a task with two or more.")
    states, [layer] = states_of(encoder, layer)
    vectors = torch.from_numpy(states.features(train).at(layer)).double()  # [word, width]
    classes = torch.tensor(train.class_numbers(labels))  # [word]

    # Any one label follows from the others, so its column is left out.
    eraser = LeaceEraser.fit(vectors, F.one_hot(classes)[:, 1:].double(), svd_tol=_SMALLEST_COVARIANCE)
    is_erased = eraser.proj_right.abs().sum(dim=1) > 0  # [rank]
    if not is_erased.any():
        raise NothingToErase(f"In layer {layer}, all labels have the same mean state. Give another layer or task.")
    reads = eraser.proj_right[is_erased].T  # [width, rank]
    writes = eraser.proj_left.T[is_erased]  # [rank, width]
    erasure = Edit("erase", layer, _single(vectors.mean(dim=0)), _single(reads), _single(writes), tuple(labels))
    if len(labels) > 2:
        return {"erase": erasure}

    first_mean, second_mean = (vectors[classes == number].mean(dim=0) for number in (0, 1))
    difference = (second_mean - first_mean)[None]  # d, [1, width]. Its sign is the same in every language.
    erasure = replace(erasure, reads=_single(reads / (difference @ reads)), writes=_single(difference))
    midpoint = _single((first_mean + second_mean) / 2)
    return {"erase": erasure, "flip": replace(erasure, kind="flip", centre=midpoint, writes=2 * erasure.writes)}


def _single(tensor: torch.Tensor) -> np.ndarray:
    return tensor.float().contiguous().numpy()


def silence(heads: Iterable[tuple[int, int]]) -> Edit:
    """Make an edit that sets the output of some self-attention heads to 0. In a translator, they are the encoder's.

    A silenced head still has attention weights, which the explorers show, but it adds nothing to the states.

    Args:
        heads: Each is (layer, head). Both count from 1, as in the figures.

    Returns:
        The edit, for `encoder.edited` or `effect`.

    Raises:
        InputError: If there is no head, or one is not two whole numbers from 1 on.

    Examples:
        >>> from polyprobe import behaviour
        >>> behaviour.silence([(1, 2), (2, 2)])
        Edit(silence head 2 of layer 1, head 2 of layer 2)
    """
    listed = checked_list(heads, Sized, "heads", "pairs (layer, head)")
    is_head = [len(pair) == 2 and all(isinstance(n, Integral) and int(n) >= 1 for n in pair) for pair in listed]
    if not listed or not all(is_head):
        raise InputError(f"Cannot silence {listed!r:.80}. Give pairs (layer, head), which both count from 1.")
    return Edit("silence", heads=tuple(sorted({(int(layer), int(head)) for layer, head in listed})))
