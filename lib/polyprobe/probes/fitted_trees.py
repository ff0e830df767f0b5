"""`TreeProbe` holds the structural probes that `structural_probe` has fitted. It parses and scores any sentences."""

from collections.abc import Sequence
from functools import lru_cache
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from polyprobe.config.marecek import StructuralProbe
from polyprobe.data.sentence import Sentence, checked_trees, words_with_text
from polyprobe.data.word_rows import sentence_columns
from polyprobe.encoders.batched import normed_layer
from polyprobe.encoders.loading import Model, as_encoder
from polyprobe.encoders.protocol import Encoder, Layers, Words, checked_words, pick_layers
from polyprobe.errors import InputError
from polyprobe.formats.files import PathLike
from polyprobe.probes._scaling import rescale
from polyprobe.probes.features import word_states
from polyprobe.probes.intervals import accuracy_interval
from polyprobe.probes.overlap import IdAndText, find_overlap
from polyprobe.probes.saved_probes import (
    Record,
    check_width,
    describe_encoder,
    read_probe,
    write_probe,
)
from polyprobe.probes.sentence_probing import give_warnings
from polyprobe.probes.structural_training import squared_depths, squared_distances
from polyprobe.probes.tree_metrics import check_tags, compare_trees, directed_tree, found_edges, summarise
from polyprobe.text.written import with_words_apart

# A saved probe has a layer's matrices under the key "3", and its median length under "median/3".
_MEDIAN_PREFIX = "median/"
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


class TreeProbe:
    """A distance probe and a depth probe for each of some layers of an encoder. Get one from `probes.tree_probe`.

    Attributes:
        layers: The layers that were probed.
        best_layer: The layer with the highest UUAS on dev. Of equal ones, it is the first.
    """

    def __init__(
        self,
        model: Model,
        matrices: dict[int, np.ndarray],
        medians: dict[int, float] | None = None,
        record: Record | None = None,
    ) -> None:
        """Hold probes that have been fitted.

        Args:
            model: The encoder, or what to load it from when it is first needed.
            matrices: For each layer, `[2, dim, rank]`: Bᵀ of the distance probe, and then Bᵀ of the depth probe.
            medians: For each layer, the median length of its training states, if the states were scaled by it.
            record: The `settings`, each layer's `dev_uuas`, what `overlap.remember` keeps, and the `encoder`'s
                description. A probe that version 0.1.0 stored has none, and so has no best layer.
        """
        self.layers = tuple(matrices)
        self._model = model
        self._matrices = matrices
        self._medians = {} if medians is None else medians
        self._record = {} if record is None else record
        self._settings = StructuralProbe(**self._record.get("settings", {}))
        self._dev_uuas = dict(zip(self.layers, self._record.get("dev_uuas", []), strict=False))
        self.best_layer = max(self._dev_uuas, key=lambda layer: self._dev_uuas[layer], default=None)

        @lru_cache(maxsize=1)  # scoring asks for the same layer once for every sentence
        def double_precision_matrices(layer: int) -> Tensor:
            return torch.tensor(matrices[layer]).double()

        self._double_precision_matrices = double_precision_matrices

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
        [encoded] = self.open_encoder().encode([with_words_apart(checked_words(1, words))], [layer])
        distances, depths = self.distances_and_depths(encoded.states[0], layer)
        return Parse(distances, depths, directed_tree(distances, depths))

    def score(self, sentences: Sequence[Sentence], layers: Layers = None) -> pd.DataFrame:
        """Compare the probe's trees with those of a treebank, which may be in another language.

        Args:
            sentences: The sentences with their trees, as from `data.read_treebank`.
            layers: One of the probe's layers, such as `best_layer`, or several. By default, all of them.

        Returns:
            The table of `probes.structural`, in which `chain_uuas` is the neighbour chain of these very sentences.
            It also has the 95% interval of `uuas` from `low` to `high`, the `dev_uuas`, and `best` for the layer that
            dev chose.

        Raises:
            InputError: If the sentences lack UD's tags, or the encoder has another width than the probe.
        """
        scores = self.score_quietly(sentences, layers)
        give_warnings(scores)
        return scores

    def score_quietly(self, sentences: Sequence[Sentence], layers: Layers = None) -> pd.DataFrame:
        """As `score`, with any warning in the table alone."""
        sentences = checked_trees(sentences, "sentences")
        scores, counts, _ = score_probes(self, sentences, self._settings, layers)
        intervals = [_uuas_interval(counts[counts.layer == layer]) for layer in scores.layer]
        scores[["low", "high"]] = intervals
        scores["dev_uuas"] = scores.layer.map(self._dev_uuas)
        scores["best"] = scores.layer == self.best_layer
        return scores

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
        sentences = checked_trees(sentences, "sentences")
        check_tags(sentences, self._settings.punctuation)
        layers = pick_layers(self.layers, layers)
        all_states = word_states(self.open_encoder(), list(map(words_with_text, sentences)), layers)
        rows = []
        for sentence, states in zip(sentences, all_states, strict=True):
            words = sentence_columns(sentence)["sentence"]
            for layer, layer_states in zip(layers, states, strict=True):
                distances, _ = self.distances_and_depths(layer_states, layer)
                for edge, is_found in found_edges(sentence, distances, self._settings.punctuation).items():
                    rows.append((layer, _EDGE, _EDGE if is_found else _NO_EDGE, words, *edge))
        edges = pd.DataFrame(rows, columns=["layer", "label", "predicted", "sentence", "index", "other_index"])
        edges.insert(1, "example", edges.groupby("layer").cumcount())
        return edges.sort_values(["layer", "example"], ignore_index=True)

    def overlap_columns(self, sentences: Sequence[Sentence]) -> dict[str, float | str]:
        """How many of these sentences the probe was fitted on, and the warning if there are any."""
        overlap = find_overlap(self._record, ids_and_texts(sentences))
        return {"overlap": overlap.sentences, "warning": overlap.warning}

    def open_encoder(self) -> Encoder:
        """The encoder that was probed. It is loaded on the first call."""
        encoder = as_encoder(self._model)
        self._model = encoder
        return encoder

    def distances_and_depths(self, states: np.ndarray, layer: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances `[word, word]` and depths `[word]` for one sentence's unscaled states `[word, dim]`."""
        check_width(self._matrices[layer].shape[1], states.shape[1])
        scaled = torch.tensor(rescale(states, self._medians.get(layer))).double()
        for_distances, for_depths = scaled @ self._double_precision_matrices(layer)  # each is [word, rank]
        # Both functions take a batch of sentences, so an axis is added and then taken off.
        distances = squared_distances(for_distances[None])[0]
        depths = squared_depths(for_depths[None])[0]
        return distances.numpy(), depths.numpy()

    def save(self, folder: PathLike) -> None:
        """Write the probe, without its encoder, as one safetensors file. `probes.load` reads it.

        Args:
            folder: Where the file `probes.safetensors` goes. The folder is made, and a probe in it is replaced.
        """
        arrays = {str(layer): matrices for layer, matrices in self._matrices.items()}
        for layer, median in self._medians.items():
            arrays[f"{_MEDIAN_PREFIX}{layer}"] = np.array([median])
        write_probe(folder, arrays, {**self._record, "kind": "tree"})

    @classmethod
    def load(cls, folder: PathLike, model: Model) -> "TreeProbe":
        """Read the probes that `save` wrote to `folder`. `model` is the encoder that they were fitted to."""
        return cls.from_saved(*read_probe(folder), model)

    @classmethod
    def from_saved(cls, arrays: dict[str, np.ndarray], record: Record, model: Model) -> "TreeProbe":
        """The reverse of `save`, from what `read_probe` gives."""
        matrices = {}
        medians = {}
        for layer in record.get("layers") or sorted(int(key) for key in arrays if key.isdigit()):
            matrices[layer] = arrays[str(layer)]
            median_key = f"{_MEDIAN_PREFIX}{layer}"
            if median_key in arrays:
                medians[layer] = arrays[median_key].item()
        return cls(model, matrices, medians, record)


def ids_and_texts(sentences: Sequence[Sentence]) -> list[IdAndText]:
    return [(sentence.id, " ".join(sentence.words)) for sentence in sentences]


def _uuas_interval(counts: pd.DataFrame) -> tuple[float, float]:
    """From one layer's rows of `compare_trees`, which count each sentence's `edges` and `edges_right`."""
    if counts.edges.sum() == 0:
        return np.nan, np.nan
    sentence_counts = zip(counts.edges, counts.edges_right, strict=True)
    is_found = np.concatenate([np.arange(edges) < right for edges, right in sentence_counts])
    return accuracy_interval(is_found, np.repeat(counts.sentence, counts.edges))


class StructuralTables(NamedTuple):
    """The results of a structural probe on the test sentences."""

    scores: pd.DataFrame  # a row per layer, as `structural` describes
    sentences: pd.DataFrame  # a row per layer and sentence, as `compare_trees` describes
    words: pd.DataFrame  # a row per layer and word, as `compare_trees` describes


def score_probes(
    probe: TreeProbe, test: Sequence[Sentence], settings: StructuralProbe, layers: Layers = None
) -> StructuralTables:
    """Compare the trees that each layer's probes predict with the gold trees of `test`."""
    encoder = probe.open_encoder()
    layers = pick_layers(probe.layers, layers)
    test_states = word_states(encoder, list(map(words_with_text, test)), layers)
    method = settings.model_dump(include={"rank", "punctuation", "scale"})
    reading = describe_encoder(encoder)
    method["subwords"] = reading["subwords"]
    method["spacing"] = reading["spacing"]
    method["set_apart"] = test_states.set_apart
    method |= probe.overlap_columns(test)

    score_rows = []
    sentence_tables = []
    word_tables = []
    for place, layer in enumerate(layers):
        predictions = [probe.distances_and_depths(states[place], layer) for states in test_states]
        distances, depths = zip(*predictions, strict=True)
        by_sentence, by_word = compare_trees(test, distances, depths, settings.punctuation)
        final_norm = layer == normed_layer(encoder)
        score_rows.append({"layer": layer, **summarise(by_sentence, by_word), **method, "final_norm": final_norm})
        sentence_tables.append(by_sentence.assign(layer=layer))
        word_tables.append(by_word.assign(layer=layer))
    return StructuralTables(
        scores=pd.DataFrame(score_rows),
        sentences=pd.concat(sentence_tables, ignore_index=True),
        words=pd.concat(word_tables, ignore_index=True),
    )
