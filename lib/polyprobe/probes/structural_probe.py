"""The structural probe (Mareček §4.4): is a sentence's dependency tree laid out in the geometry of its word states?

`fit_probes` fits a distance probe and a depth probe to each layer, and returns them as a `TreeProbe`, which can parse
any sentence. `structural` also scores them. `TreeProbe` and its scoring are in `fitted_trees`.

The probes' equations and their training are in `structural_training`. Trees and scores are in `tree_metrics`.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from polyprobe.config.loading import validate_options
from polyprobe.config.marecek import StructuralProbe
from polyprobe.data.sentence import Sentence, checked_trees, heads_of, words_with_text
from polyprobe.encoders.protocol import Encoder, Layers, chosen_layers
from polyprobe.probes._layer_groups import compute_or_resume_group, layer_groups
from polyprobe.probes._products import state_type
from polyprobe.probes._scaling import median_length, rescale
from polyprobe.probes.features import word_states
from polyprobe.probes.fitted_trees import TreeProbe, ids_and_texts, score_probes
from polyprobe.probes.overlap import remember
from polyprobe.probes.saved_probes import describe_encoder
from polyprobe.probes.sentence_probing import give_warnings
from polyprobe.probes.structural_training import Examples, fit_matrices, squared_depths, squared_distances
from polyprobe.probes.tree_metrics import check_tags, found_edges, tree_depths, tree_distances
from polyprobe.training.device import move, pick_device


def structural(
    encoder: Encoder,
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    test: Sequence[Sentence],
    layers: Layers = None,
    rank: int = 128,
    *,
    seed: int = 1,
    device: str = "auto",
    **probe: Any,
) -> pd.DataFrame:
    """Measure how well dependency trees can be read off each layer's word states (Mareček §4.4).

    Hewitt and Manning's two probes are fitted to each layer. One learns a matrix B for which ‖B (hᵢ − hⱼ)‖² is the
    number of edges between words i and j. The other learns a B for which ‖B hᵢ‖² is the depth of word i. By default,
    the states h are first scaled by their median norm in train.

    Args:
        encoder: The model to probe.
        train: The sentences, with their trees, that the probes are fitted to.
        dev: The sentences whose loss decides when training stops.
        test: The sentences that are scored.
        layers: One layer or several. By default, all of them.
        rank: The number of rows of B.
        seed: Fixes the initial B and the batches.
        device: Where the probes are fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **probe: Keys of a profile's `structural.probe`: `batch_size`, `max_epochs`, `learning_rate`, `punctuation`,
            `precision` and `scale`. `scale="none"` takes the states as they are, as the authors do.

    Returns:
        A row per `layer`, with these columns and a record of the settings. Shares run from 0 to 1. Do not compare
        `uuas` with `uas`: the first is undirected and leaves punctuation out, and the second does neither.

        - `uuas`: the share of gold edges that are in the minimum spanning tree of the predicted distances
        - `uas`, `uas_without_punctuation`: the share of words that get the right head from `directed_tree`
        - `root_accuracy`: the share of sentences whose shallowest word, punctuation aside, is the root
        - `distance_spearman`, `depth_spearman`: rank correlations with the gold values, in sentences of 5 to 50 words
        - `chain_uuas`: the `uuas` of joining each word to the next, which is the baseline to beat
        - `edges`, `words`: the numbers of edges behind `uuas` and of words behind `uas`
        - `set_apart`: the test words that would have shared a subword in the text as written. Each gets its own.
        - `overlap`: the test sentences that are also in train or dev. Any gives a `warning`, which is also raised.
        - `final_norm`: whether the layer's states have passed the model's final norm

    Raises:
        InputError: If a split is empty, or the test sentences lack the tags that the `punctuation` rule needs.

    Examples:
        One sentence stands in for all three splits here. Use different sentences for a real measurement.

        >>> import numpy as np
        >>> from polyprobe import data, encoders, probes
        >>> treebank = [data.Sentence(["Old", "clocks", "tick"], ["ADJ", "NOUN", "VERB"], [2, 3, 0])]
        >>> encoder = encoders.from_arrays([["Old", "clocks", "tick"]], [np.eye(3)])
        >>> scores = probes.structural(encoder, treebank, treebank, treebank, rank=2, max_epochs=1)
        >>> scores[["layer", "chain_uuas", "edges", "words"]]
           layer  chain_uuas  edges  words
        0      1         1.0      2      3
    """
    settings = validate_options(StructuralProbe, {"rank": rank, **probe})
    test = checked_trees(test, "test")
    check_tags(test, settings.punctuation)  # refuse wrong tags now, and not after the slow training
    fitted_probe = fit_probes(encoder, train, dev, layers, settings, seed, device)
    scores = score_probes(fitted_probe, test, settings).scores
    give_warnings(scores)
    return scores


def tree_probe(
    encoder: Encoder,
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    layers: Layers = None,
    rank: int = 128,
    *,
    seed: int = 1,
    device: str = "auto",
    **probe: Any,
) -> TreeProbe:
    """Fit the same probes as `structural`, and return them in place of their scores.

    Args:
        encoder: The model to probe.
        train: The sentences, with their trees, that the probes are fitted to.
        dev: The sentences whose loss decides when training stops.
        layers: One layer or several. By default, all of them.
        rank: The number of rows of each probe's matrix.
        seed: Fixes the initial matrices and the batches.
        device: Where the probes are fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **probe: Keys of a profile's `structural.probe`, as for `structural`.

    Returns:
        The fitted probes. They `score` any treebank, `parse` any sentence, and go into `views.tree_explorer`.

    Examples:
        >>> import numpy as np
        >>> from polyprobe import data, encoders, probes
        >>> treebank = [data.Sentence(["Old", "clocks", "tick"], ["ADJ", "NOUN", "VERB"], [2, 3, 0])]
        >>> encoder = encoders.from_arrays([["Old", "clocks", "tick"]], [np.eye(3)])
        >>> probes.tree_probe(encoder, treebank, treebank, rank=2, max_epochs=1).layers
        (1,)
    """
    settings = validate_options(StructuralProbe, {"rank": rank, **probe})
    return fit_probes(encoder, train, dev, layers, settings, seed, device)


def fit_probes(
    encoder: Encoder,
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    layers: Layers,
    settings: StructuralProbe,
    seed: int,
    device: str,
) -> TreeProbe:
    """Fit a distance probe and a depth probe to each of `layers`. In a job, each group of layers is a checkpoint."""
    train = checked_trees(train, "train")
    dev = checked_trees(dev, "dev")
    layers = chosen_layers(encoder, layers)
    torch_device = pick_device(device)
    dtype = state_type(settings.precision, torch_device)
    train_split = _EncodedTreebank(encoder, train, layers)
    dev_split = _EncodedTreebank(encoder, dev, layers)

    medians = {}
    if settings.scale != "none":
        medians = {layer: median_length(train_split.states(layer)) for layer in layers}

    def fit_group(group: list[int]) -> list[dict[str, np.ndarray]]:
        train_distances, train_depths = train_split.examples(group, medians, torch_device, dtype)
        dev_distances, dev_depths = dev_split.examples(group, medians, torch_device, dtype)
        for_distances = fit_matrices(squared_distances, train_distances, dev_distances, settings, seed)
        for_depths = fit_matrices(squared_depths, train_depths, dev_depths, settings, seed)
        both = torch.stack([for_distances, for_depths], dim=1)  # [layer, 2, dim, rank]
        return [{"matrices": of_one_layer} for of_one_layer in both.numpy()]

    matrices = {}
    for group in layer_groups(layers, train_split.values_per_layer + dev_split.values_per_layer, torch_device):
        checkpoints = compute_or_resume_group([("probes", layer) for layer in group], partial(fit_group, group))
        for layer, checkpoint in zip(group, checkpoints, strict=True):
            matrices[layer] = checkpoint["matrices"]

    probe = TreeProbe(encoder, matrices, medians)
    record = {
        "layers": list(probe.layers),
        "settings": settings.model_dump(),
        "dev_uuas": [_uuas(probe, layer, dev, dev_split.states(layer), settings) for layer in probe.layers],
        **remember(ids_and_texts([*train, *dev])),
        "encoder": describe_encoder(encoder),
    }
    return TreeProbe(encoder, matrices, medians, record)


def _uuas(
    probe: TreeProbe, layer: int, sentences: Sequence[Sentence], states: list[np.ndarray], settings: StructuralProbe
) -> float:
    """The share of the gold edges that one layer's probe finds, given each sentence's states [word, dim]."""
    is_found: list[bool] = []
    for sentence, sentence_states in zip(sentences, states, strict=True):
        distances, _ = probe.distances_and_depths(sentence_states, layer)
        is_found += found_edges(sentence, distances, settings.punctuation).values()
    return sum(is_found) / max(1, len(is_found))


class _EncodedTreebank:
    """The word states of some sentences in several layers, with the gold values that the probes learn."""

    def __init__(self, encoder: Encoder, sentences: Sequence[Sentence], layers: Sequence[int]) -> None:
        self._layers = layers
        self._states = word_states(encoder, list(map(words_with_text, sentences)), layers)
        self._distances = [tree_distances(heads_of(sentence)) for sentence in sentences]
        self._depths = [tree_depths(heads_of(sentence)) for sentence in sentences]
        self.values_per_layer = sum(states[0].size for states in self._states)

    def states(self, layer: int) -> list[np.ndarray]:
        """Each sentence's states [word, dim] in one layer."""
        place = self._layers.index(layer)
        return [states[place] for states in self._states]

    def examples(
        self, layers: list[int], medians: dict[int, float], device: torch.device, dtype: torch.dtype
    ) -> tuple[Examples, Examples]:
        """Each sentence's scaled states, paired with its gold distances and with its gold depths.

        The states are [word, dim] for one layer, and [layer, word, dim] for several.
        """
        scaled = []
        for states in self._states:
            by_layer = [rescale(states[self._layers.index(layer)], medians.get(layer)) for layer in layers]
            stacked = by_layer[0] if len(layers) == 1 else np.stack(by_layer)
            scaled.append(move(stacked, device).to(dtype))
        return list(zip(scaled, self._distances, strict=True)), list(zip(scaled, self._depths, strict=True))
