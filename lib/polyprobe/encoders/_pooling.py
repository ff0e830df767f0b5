"""From the states of a batch's tokens, `[batch, layer, token, width]`, to its word states and sentence vectors.

All of it is computed on the device that holds the states, so that only the results are copied to the host.
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from polyprobe.encoders.alignment import SPECIAL, Extents
from polyprobe.training.device import move

SUBWORD_MERGES = ("mean", "first", "last")


def word_states(token_states: Tensor, extents: Sequence[Extents], merge: str) -> Tensor:
    """Give each word the `mean`, the `first` or the `last` of its subwords' states.

    `extents` has an entry for each sentence. The result is `[word, layer, width]`, with one sentence after another.
    """
    word_counts = [len(sentence_extents) for sentence_extents in extents]
    sentences = np.repeat(np.arange(len(extents)), word_counts)  # [word]
    first, last = np.concatenate(extents).T  # each [word]
    if merge == "first":
        last = first
    elif merge == "last":
        first = last
    return _mean_of_spans(token_states, sentences, first, last)


def sentence_vectors(token_states: Tensor, word_ids: Sequence[Sequence[int]], pooling: str) -> Tensor:
    """Pool each sentence, given the `word_ids` of its tokens. The result is `[batch, layer, width]`.

    `mean`, `max` and `last` are taken over the subwords, without special tokens or padding. `cls` is the state of the
    special token that opens the sentence.
    """
    if pooling == "cls":
        return token_states[:, :, 0]
    subword_positions = [np.flatnonzero(np.array(ids) != SPECIAL) for ids in word_ids]
    spans = [(int(positions[0]), int(positions[-1])) for positions in subword_positions]
    if pooling == "max":
        maxima = [token_states[row, :, first : last + 1].amax(dim=1) for row, (first, last) in enumerate(spans)]
        return torch.stack(maxima)
    return word_states(token_states, [[span] for span in spans], pooling)  # as if each sentence were one word


def _mean_of_spans(token_states: Tensor, sentences: np.ndarray, first: np.ndarray, last: np.ndarray) -> Tensor:
    """Average the tokens `first` to `last` of `sentences`, which are all `[span]`, into `[span, layer, width]`.

    The states are read as one table with a row for each sentence, layer and token. A span in one layer is then a run
    of rows, which torch calls a *bag*. `embedding_bag` adds a bag's rows in order, so a GPU too gives the same digits
    every time. `index_add` would not.
    """
    _, layer_count, token_count, width = token_states.shape
    table = token_states.flatten(0, 2)  # [batch × layer × token, width]
    layer_starts = (sentences[:, None] * layer_count + np.arange(layer_count)) * token_count  # [span, layer]
    first_rows = (layer_starts + first[:, None]).ravel()  # [bag]
    sizes = np.repeat(last - first + 1, layer_count)  # [bag]

    # The rows of all bags are listed end to end, and `offsets` says where in that list each bag begins.
    offsets = np.cumsum(sizes) - sizes  # [bag]
    places_in_bag = np.arange(sizes.sum()) - np.repeat(offsets, sizes)
    rows = np.repeat(first_rows, sizes) + places_in_bag
    means = F.embedding_bag(move(rows, table.device), table, move(offsets, table.device), mode="mean")  # [bag, width]
    return means.view(len(sentences), layer_count, width)
