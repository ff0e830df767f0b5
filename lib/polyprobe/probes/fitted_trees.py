"""The probe of trees: a distance probe and a depth probe for each layer, which parse and score any sentences.

Their equations and their training are in `structural_training`. Trees and scores are in `tree_metrics`.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from polyprobe.data.sentence import Sentence, heads_of
from polyprobe.encoders.protocol import Layers, Words
from polyprobe.errors import InputError
from polyprobe.probes._products import state_type
from polyprobe.probes._scaling import median_length, rescale
from polyprobe.probes.probe import Fitting, LayerFit, Probe, Tables, check_width, with_warnings_given
from polyprobe.probes.saved_probes import Record, Weights
from polyprobe.probes.settings import StructuralProbe
from polyprobe.probes.states import Features
from polyprobe.probes.structural_training import Examples, fit_matrices, squared_depths, squared_distances
from polyprobe.probes.task import TREE, Task, tree_task
from polyprobe.probes.tree_metrics import (
    compare_trees,
    directed_tree,
    found_edges,
    summarise,
    tree_depths,
    tree_distances,
)
from polyprobe.training.device import move, pick_device

_EDGE = "edge"
_NO_EDGE = "no edge"


class Parse(NamedTuple):
    """What a `TreeProbe` predicts for one sentence.

    Attributes:
        distances: `[word, word]`: ‖B (hᵢ − hⱼ)‖², the probe's estimate of the number of edges between two words.
        depths: `[word]`: ‖B hᵢ‖² with the depth probe's own B, which estimates the edges between a word and the root.
        heads: Each word's head in the tree that these give. Words count from 1, and 0 is the root.
    """

    distances: np.ndarray
    depths: np.ndarray
    heads: list[int]


class TreeProbe(Probe):
    """A distance probe and a depth probe for each of some layers of an encoder. Get one from `probes.tree_probe`.

    Attributes:
        layers: The layers that were probed.
        best_layer: The layer with the highest UUAS on dev. Of equal ones, it is the first.
    """

    kind = TREE
    score_column = "uuas"
    setting_columns = ("rank", "punctuation", "scale")
    reading_columns = ("subwords", "spacing")

    def parse(self, words: Words, layer: int) -> Parse:
        """Predict a sentence's distances and depths from one layer, and build the tree that they give.

        Args:
            words: The sentence, as a list of words or as a `data.Sentence`.
            layer: One of `layers`.

        Returns:
            The `distances` `[word, word]`, the `depths` `[word]` and each word's head in `heads`.

        Raises:
            InputError: If `layer` was not probed.

        Examples:
            >>> import numpy as np
            >>> from polyprobe import data, encoders, probes
            >>> sentence = data.Sentence(["Old", "clocks", "tick"], ["ADJ", "NOUN", "VERB"], [2, 3, 0])
            >>> encoder = encoders.from_arrays([sentence.words], [np.eye(3)])
            >>> probe = probes.tree_probe(encoder, [sentence], [sentence], rank=2, max_epochs=1)
            >>> parse = probe.parse(["Old", "clocks", "tick"], layer=1)
            >>> parse.distances.shape, parse.depths.shape, parse.heads.count(0)
            ((3, 3), (3,), 1)
        """
        if not isinstance(layer, Integral) or layer not in self.layers:
            raise InputError(f"Layer {layer} was not probed. Choose from {list(self.layers)}.")
        states, _ = self.states(layer)
        [distances], [depths] = _distances_and_depths(self._weights[layer], [states.of_all_words([words]).at(layer)])
        return Parse(distances, depths, directed_tree(distances, depths))

    def score(self, sentences: Sequence[Sentence], layers: Layers = None) -> pd.DataFrame:
        """Compare the probe's trees with those of a treebank, which may be in another language.

        Args:
            sentences: The sentences with their trees, as from `data.read_treebank`.
            layers: One of the probe's layers, such as `best_layer`, or several. By default, all of them.

        Returns:
            The table of `probes.structural`, in which `chain_uuas` is the neighbour chain of these very sentences.

        Raises:
            InputError: If the sentences lack UD's tags, or the encoder has another width than the probe.
        """
        return with_warnings_given(self.tables(tree_task(sentences=sentences), layers)["scores"])

    def predict(self, sentences: Sequence[Sentence], layers: Layers = None) -> pd.DataFrame:
        """List which gold edges the probe finds, so that `probes.compare` can compare two probes' UUAS.

        Args:
            sentences: The sentences with their trees. For a sentence that has no tree, use `parse`.
            layers: One of the probe's layers, such as `best_layer`, or several. By default, all of them.

        Returns:
            A row for each `layer` and gold edge, numbered as `example`. The edge joins the words at `index` and
            `other_index` of its `sentence`. Its `label` is "edge", and `predicted` is "edge" or "no edge".

        Raises:
            InputError: If the sentences lack UD's tags, or the encoder has another width than the probe.
        """
        return self._predictions(tree_task(sentences=sentences), layers)

    @classmethod
    def _fit_layers(
        cls, train: Task, dev: Task, vectors: list[tuple[np.ndarray, np.ndarray]], record: Record, fitting: Fitting
    ) -> list[LayerFit]:
        """A layer's weights are Bᵀ of both probes, [2, dim, rank], and then any median that scales its states."""
        settings = fitting.settings
        train_vectors, dev_vectors = zip(*vectors, strict=True)
        medians = [None if settings.scale == "none" else median_length(words) for words in train_vectors]
        train_distances, train_depths = _examples(train, train_vectors, medians, fitting)
        dev_distances, dev_depths = _examples(dev, dev_vectors, medians, fitting)
        for_distances = fit_matrices(squared_distances, train_distances, dev_distances, settings, fitting.seed)
        for_depths = fit_matrices(squared_depths, train_depths, dev_depths, settings, fitting.seed)
        both = torch.stack([for_distances, for_depths], dim=1).numpy()  # [layer, 2, dim, rank]

        fits = []
        for matrices, median, dev_words in zip(both, medians, dev_vectors, strict=True):
            weights = [matrices] if median is None else [matrices, np.array([median])]
            distances, _ = _distances_and_depths(weights, _by_sentence(dev_words, dev))
            is_found: list[bool] = []
            for sentence, distance in zip(dev.each_sentence(), distances, strict=True):
                is_found += found_edges(sentence, distance, settings.punctuation).values()
            fits.append(LayerFit(weights, {"dev_uuas": sum(is_found) / max(1, len(is_found))}))
        return fits

    def _answer(self, test: Task, features: Features, layers: Sequence[int]) -> list[Tables]:
        """Each gold edge is one of the "predictions". The "sentences" and "words" are those of `compare_trees`."""
        punctuation = StructuralProbe(**self.record.get("settings", {})).punctuation
        answers = []
        for layer in layers:
            distances, depths = _distances_and_depths(self._weights[layer], _by_sentence(features.at(layer), test))
            sentences, words, edges = compare_trees(test.each_sentence(), distances, depths, punctuation)
            of_edges = test.rows.iloc[edges.sentence]
            predictions = {
                "example": edges.index,
                "label": _EDGE,
                "predicted": np.where(edges.is_found, _EDGE, _NO_EDGE),
                "sentence": of_edges.sentence.to_numpy(),
                "index": edges["index"],
                "other_index": edges.other_index,
                "group": of_edges.example.to_numpy(),
                "is_scored": True,
            }
            words["set_apart"] = features.is_set_apart
            answers.append({"predictions": pd.DataFrame(predictions), "sentences": sentences, "words": words})
        return answers

    @classmethod
    def _measure(cls, answers: Tables, choice: Record) -> tuple[Record, list[str]]:
        words = answers["words"]
        return summarise(answers["sentences"], words) | {"set_apart": int(words.set_apart.sum())}, []


def _by_sentence(states: np.ndarray, trees: Task) -> list[np.ndarray]:
    """Cut the states [..., word, dim] of all the trees' words into those of each sentence."""
    ends = np.cumsum([len(sentence.words) for sentence in trees.each_sentence()])
    return np.split(states, ends[:-1], axis=-2)


def _examples(
    trees: Task, by_layer: Sequence[np.ndarray], medians: Sequence[float | None], fitting: Fitting
) -> tuple[Examples, Examples]:
    """Each sentence's scaled states, paired with its gold distances and with its gold depths.

    The states are [word, dim] for one layer, and [layer, word, dim] for several.
    """
    device = pick_device(fitting.device)
    dtype = state_type(fitting.settings.precision, device)
    with_distances = []
    with_depths = []
    sentences_by_layer = [_by_sentence(words, trees) for words in by_layer]
    for sentence, *layers in zip(trees.each_sentence(), *sentences_by_layer, strict=True):
        scaled = list(map(rescale, layers, medians))
        states = move(scaled[0] if len(scaled) == 1 else np.stack(scaled), device).to(dtype)
        with_distances.append((states, tree_distances(heads_of(sentence))))
        with_depths.append((states, tree_depths(heads_of(sentence))))
    return with_distances, with_depths


def _distances_and_depths(weights: Weights, sentences: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The distances [word, word] and the depths [word] for each sentence's unscaled states [word, dim]."""
    matrices = torch.tensor(weights[0]).double()
    median = weights[1].item() if len(weights) > 1 else None
    check_width(matrices.shape[1], sentences[0].shape[1])
    distances = []
    depths = []
    for states in sentences:
        for_distances, for_depths = torch.tensor(rescale(states, median)).double() @ matrices  # each is [word, rank]
        # Both functions take a batch of sentences, so an axis is added and then taken off.
        distances.append(squared_distances(for_distances[None])[0].numpy())
        depths.append(squared_depths(for_depths[None])[0].numpy())
    return distances, depths
