"""Two ways to judge the accuracy of a sentence probe.

A classifier can score well for reasons that have nothing to do with the model under it.

- `controls` fits the same classifier to inputs that know no linguistics, and to shuffled labels.
- `description_length` measures how quickly the labels are learned, and not only how well.

A study's jobs call `fit_controls` and `fit_codes` in their place. Those take settings that are already checked.
"""

import math
from itertools import pairwise
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from polyprobe.config.loading import validate_options
from polyprobe.config.marecek import Classifier
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.encoders.protocol import Encoder, Layers, chosen_layers, pick_layers
from polyprobe.errors import InputError
from polyprobe.probes._layer_groups import layer_groups
from polyprobe.probes.classifier import grid_search, predict_per_labelling
from polyprobe.probes.classifier_network import Split, log_likelihoods
from polyprobe.probes.features import sentence_vectors
from polyprobe.probes.rounds import NumberedTask, number_task
from polyprobe.probes.sentence_probing import fit_layers, is_encoder, make_splits, vectors_by_layer
from polyprobe.probes.shortcuts import shortcuts
from polyprobe.text.words import split_at_word_ends
from polyprobe.training.device import pick_device

# The names in the column `control`.
LENGTH = "length alone"
BAG = "bag of embeddings"
SHUFFLED = "shuffled labels"
UNTRAINED = "untrained encoder"

_MAX_LENGTH = 60  # words; all longer sentences count as this long
_MAX_TOKENS_IF_UNSPACED = 2  # Longer sentences have been split into words, whatever their script.
_ONE_HOT_VALUE = 10  # a value of 1 would be too faint for a classifier that does not scale its input
# Where the blocks of `description_length` end, in percent of the training split, as in Voita and Titov 2020.
_BLOCK_ENDS = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.25, 12.5, 25, 50, 100)


def controls(
    encoder: Encoder | ArrayLike,
    task: pd.DataFrame,
    layer: int | None = None,
    *,
    seed: int = 1,
    device: str = "auto",
    shuffles: int = 20,
    **classifier: Any,
) -> pd.DataFrame:
    """Score the baselines that a result of `probes.sentence` has to beat.

    | Control | What the classifier is fitted to |
    |---|---|
    | length alone | The number of words in the sentence |
    | bag of embeddings | The mean of the model's subword embeddings, with no positions |
    | shuffled labels | The vectors of `layer`, with the labels of train and dev shuffled |
    | word counts | How often each word occurs in the sentence |
    | first word | The first word alone |

    A control is left out if the sentences or the embeddings that it needs are not given. For an untrained control,
    give `probes.sentence` the result of `encoders.untrained`.

    Args:
        encoder: The model, or vectors made elsewhere, as for `probes.sentence`.
        task: The probing task, as for `probes.sentence`.
        layer: The layer whose vectors get the shuffled labels. By default, the top one.
        seed: Fixes the shuffles, and the classifier's initial weights, batches and dropout.
        device: Where the classifier is fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        shuffles: How many probes are fitted to shuffled labels. Their mean is reported.
        **classifier: Keys of a profile's `probing.classifier`, as for `probes.sentence`.

    Returns:
        A row per `control`, with the columns of `probes.sentence` that apply to it. Shuffled labels also have
        `accuracy_sd` and `shuffles`. `nearly_solves` marks word counts or a first word that get three quarters of the
        way from `majority` to a perfect score. Such a task says little about a model.

    Raises:
        InputError: If `shuffles` is below 1, or for the reasons that `probes.sentence` gives.

    Examples:
        >>> import numpy as np
        >>> import pandas as pd
        >>> from polyprobe import probes
        >>> task = pd.DataFrame({"split": np.repeat(["train", "dev", "test"], 10), "label": ["past", "present"] * 15})
        >>> task["sentence"] = ["it rained", "it rains"] * 15
        >>> vectors = np.random.default_rng(0).normal(size=(30, 8))
        >>> probes.controls(vectors, task, shuffles=2, hidden=[0])[["control", "nearly_solves"]]
                   control  nearly_solves
        0     length alone          False
        1  shuffled labels          False
        2      word counts           True
        3       first word          False
    """
    settings = validate_options(Classifier, classifier)
    if shuffles < 1:
        raise InputError(f"`shuffles` is {shuffles}. Give 1 or more.")
    if is_encoder(encoder):
        model = cast(Encoder, encoder)
        top_layer = max(pick_layers(model.layers, layer))
        table = fit_controls(model, task, [top_layer], settings, seed, device, shuffles)
    else:
        numbered = number_task(task, with_sentences="sentence" in task)
        features = vectors_by_layer(encoder, len(task), layer)
        top_layer = max(features)
        table = _fit_controls_to_vectors(features[top_layer], numbered, settings, seed, device, shuffles)
    shortcut_rows = shortcuts(task) if "sentence" in task else None
    return with_shortcuts(table, shortcut_rows)


def with_shortcuts(table: pd.DataFrame, rows: pd.DataFrame | None) -> pd.DataFrame:
    """A `table` of controls, followed by the `rows` from `shortcuts`. Only those can nearly solve a task."""
    return pd.concat([table.assign(nearly_solves=False), rows], ignore_index=True)


def fit_controls(
    encoder: Encoder, task: pd.DataFrame, layers: Layers, classifier: Classifier, seed: int, device: str, shuffles: int
) -> pd.DataFrame:
    """The rows of `controls` for an encoder, without the two from `shortcuts` (word counts and first word).

    Only the last of `layers` gets the shuffled labels. The vectors of all `layers` are asked for all the same, because
    the sentence probe has just asked for those, and so they are in the cache.
    """
    numbered = number_task(task, with_sentences=True)
    sentences = numbered.sentence_words()
    vectors = sentence_vectors(encoder, sentences, chosen_layers(encoder, layers))[-1]
    bags = encoder.bags_of_subwords(sentences) if isinstance(encoder, BatchedEncoder) else None
    return _fit_controls_to_vectors(vectors, numbered, classifier, seed, device, shuffles, bags)


def _fit_controls_to_vectors(
    vectors: np.ndarray,
    task: NumberedTask,
    classifier: Classifier,
    seed: int,
    device: str,
    shuffles: int,
    bags: np.ndarray | None = None,
) -> pd.DataFrame:
    """A row for length if the task has sentences, for `bags` [example, dim] if given, and for shuffled labels."""
    features_by_control = {}
    if task.sentences is not None:
        features_by_control[LENGTH] = _one_hot_lengths(task.sentence_words())
    if bags is not None:
        features_by_control[BAG] = bags
    tables = {}
    for control, features in features_by_control.items():
        scores = fit_layers({0: features}, task, classifier, seed, device).scores
        tables[control] = scores.drop(columns=["layer", "warning"])
    tables[SHUFFLED] = _fit_shuffled_labels(vectors, task, classifier, seed, device, shuffles)
    return pd.concat(tables, names=["control"]).reset_index("control")


def _one_hot_lengths(sentences: list[list[str]]) -> np.ndarray:
    """Features [sentence, length] that tell a sentence's number of words and nothing else."""
    if np.median([len(words) for words in sentences]) <= _MAX_TOKENS_IF_UNSPACED:
        sentences = [split_at_word_ends(" ".join(words)) for words in sentences]
    lengths = [min(len(words), _MAX_LENGTH) for words in sentences]
    return _ONE_HOT_VALUE * np.eye(_MAX_LENGTH + 1, dtype=np.float32)[lengths]


def _fit_shuffled_labels(
    vectors: np.ndarray, task: NumberedTask, classifier: Classifier, seed: int, device: str, shuffles: int
) -> pd.DataFrame:
    """One row: the mean and standard deviation of the test accuracy, over probes fitted to shuffled labels.

    Train and dev are shuffled, and test keeps its true labels. A single shuffle can lie several points from chance,
    which is why there are many. No setting can help such a probe, so only the grid's first is fitted.
    """
    rng = np.random.default_rng(seed)
    predictions_by_round = []
    for rows in task.rounds:
        labellings = np.tile(task.labels, (shuffles, 1))  # [shuffle, row]
        for split_rows in (rows.train, rows.dev):
            labellings[:, split_rows] = rng.permuted(labellings[:, split_rows], axis=1)
        train, dev, test = make_splits(vectors, labellings, rows, classifier.scale, pick_device(device))
        predicted = predict_per_labelling(train, dev, test.features, len(task.classes), classifier, seed)
        predictions_by_round.append(predicted.cpu().numpy())
    predictions = np.hstack(predictions_by_round)  # [shuffle, test row]
    scores = pd.DataFrame([task.score(of_one_shuffle) for of_one_shuffle in predictions])
    summary = {
        **scores.mean().to_dict(),
        "accuracy_sd": scores.accuracy.std(),
        "shuffles": shuffles,
        "scale": classifier.scale,
    }
    return pd.DataFrame([summary]).astype({"examples": int})


def description_length(
    encoder: Encoder,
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
        task: The probing task, as for `probes.sentence`. With folds, only the first round is used.
        layers: One layer or several. By default, all of them.
        seed: Fixes the order of the examples, and the classifier's initial weights, batches and dropout.
        device: Where the classifier is fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **classifier: Keys of a profile's `probing.classifier`, as for `probes.sentence`.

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
    return fit_codes(encoder, task, layers, validate_options(Classifier, classifier), seed, device)


def fit_codes(
    encoder: Encoder, task: pd.DataFrame, layers: Layers, classifier: Classifier, seed: int, device: str
) -> pd.DataFrame:
    """The table of `description_length`."""
    numbered = number_task(task, with_sentences=True)
    layers = chosen_layers(encoder, layers)
    all_vectors = sentence_vectors(encoder, numbered.sentence_words(), layers)
    torch_device = pick_device(device)
    rows: list[dict[str, Any]] = []
    for group in layer_groups(layers, all_vectors[0].size, torch_device):
        group_vectors = [all_vectors[layers.index(layer)] for layer in group]
        codes = _online_codes(group_vectors, numbered, classifier, seed, torch_device)
        rows.extend({"layer": layer, **code} for layer, code in zip(group, codes, strict=True))
    return pd.DataFrame(rows)


def _online_codes(
    group_vectors: list[np.ndarray], task: NumberedTask, classifier: Classifier, seed: int, device: torch.device
) -> list[dict[str, Any]]:
    """The columns of `description_length` for each layer of a group, given their vectors [example, dim]."""
    first_round = task.rounds[0]
    rows = first_round._replace(train=np.random.default_rng(seed).permutation(first_round.train))
    splits_by_layer = [make_splits(vectors, task.labels, rows, classifier.scale, device) for vectors in group_vectors]
    train, dev, _ = zip(*splits_by_layer, strict=True)
    train_size = len(rows.train)
    class_count = len(task.classes)
    block_ends = sorted({max(1, int(train_size * percent / 100)) for percent in _BLOCK_ENDS})

    bits_by_layer = [block_ends[0] * math.log2(class_count)] * len(train)
    for start, end in pairwise(block_ends):
        earlier_blocks = [Split(split.features[:start], split.labels[:start]) for split in train]
        # Dev is scored by likelihood. Accuracy would stop training while the right class has only just become the most
        # probable, and such low probabilities cost many bits.
        winners = grid_search(earlier_blocks, dev, class_count, classifier, seed, score_on_dev=log_likelihoods)
        for place, split in enumerate(train):
            block = Split(split.features[start:end], split.labels[start:end])
            [log_likelihood] = log_likelihoods(winners[place].weights, block)
            bits_by_layer[place] -= log_likelihood
    uniform_bits = train_size * math.log2(class_count)
    return [
        {"bits": bits, "uniform_bits": uniform_bits, "compression": uniform_bits / bits, "scale": classifier.scale}
        for bits in bits_by_layer
    ]
