"""What a sentence probe would score anyway: on inputs that know no linguistics, and on shuffled labels."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from polyprobe.checks import check_whole
from polyprobe.encoders.protocol import Encoder, pick_layers
from polyprobe.errors import InputError
from polyprobe.probes.classifier import predict_per_labelling
from polyprobe.probes.label_probe import SentenceProbe, scaled_splits
from polyprobe.probes.probe import Fitting, checked_fitting, evaluate
from polyprobe.probes.sentence_probing import model_and_task
from polyprobe.probes.settings import Classifier
from polyprobe.probes.shortcuts import count_right, shortcuts
from polyprobe.probes.states import GivenVectors, States, states_of
from polyprobe.probes.task import Task
from polyprobe.text.words import split_at_word_ends

# The names in the column `control`.
LENGTH = "length alone"
BAG = "bag of embeddings"
SHUFFLED = "shuffled labels"
UNTRAINED = "untrained encoder"

_MAX_LENGTH = 60  # words; all longer sentences count as this long
_MAX_TOKENS_IF_UNSPACED = 2  # Longer sentences have been split into words, whatever their script.
_ONE_HOT_VALUE = 10  # a value of 1 would be too faint for a classifier that does not scale its input


def controls(
    encoder: Encoder | States | ArrayLike,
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
    fitting = checked_fitting(Classifier, classifier, seed, device)
    check_whole(shuffles=shuffles)
    if shuffles < 1:
        raise InputError(f"`shuffles` is {shuffles}. Give 1 or more.")
    model, checked_task = model_and_task(encoder, task)
    states, [top_layer] = states_of(model, max(pick_layers(model.layers, layer)))
    shortcut_rows = shortcuts(task) if "sentence" in task else None
    return with_shortcuts(fit_controls(states, checked_task, top_layer, fitting, shuffles), shortcut_rows)


def with_shortcuts(table: pd.DataFrame, rows: pd.DataFrame | None) -> pd.DataFrame:
    """A `table` of controls, followed by the `rows` from `shortcuts`. Only those can nearly solve a task."""
    return pd.concat([table.assign(nearly_solves=False), rows], ignore_index=True)


def fit_controls(states: States, task: Task, layer: int, fitting: Fitting, shuffles: int) -> pd.DataFrame:
    """The rows of `controls`, without the two from `shortcuts`."""
    inputs = {}
    if "sentence" in task.rows:
        sentences = [text.split() for text in task.rows.sentence]
        inputs[LENGTH] = _one_hot_lengths(sentences)
        if states.loaded_model is not None:
            inputs[BAG] = states.loaded_model.bags_of_subwords(sentences)
    tables = {}
    for control, vectors in inputs.items():
        scores = evaluate(SentenceProbe, GivenVectors(vectors, task), task, None, fitting.within(control))["scores"]
        tables[control] = scores.drop(columns=["layer", "warning", "best", "final_norm", "pooling"])
    tables[SHUFFLED] = _fit_shuffled_labels(states, task, layer, fitting, shuffles)
    return pd.concat(tables, names=["control"]).reset_index("control").reset_index(drop=True)


def _one_hot_lengths(sentences: list[list[str]]) -> np.ndarray:
    """Features [sentence, length] that tell a sentence's number of words and nothing else."""
    if np.median([len(words) for words in sentences]) <= _MAX_TOKENS_IF_UNSPACED:
        sentences = [split_at_word_ends(" ".join(words)) for words in sentences]
    lengths = [min(len(words), _MAX_LENGTH) for words in sentences]
    return _ONE_HOT_VALUE * np.eye(_MAX_LENGTH + 1, dtype=np.float32)[lengths]


def _fit_shuffled_labels(states: States, task: Task, layer: int, fitting: Fitting, shuffles: int) -> pd.DataFrame:
    """One row: the mean and standard deviation of the test accuracy, over probes fitted to shuffled labels.

    Train and dev are shuffled, and test keeps its true labels. A single shuffle can lie several points from chance,
    which is why there are many. No setting can help such a probe, so only the grid's first is fitted.
    """
    rng = np.random.default_rng(fitting.seed)
    states.features(task)  # in the batches that the probe reads it in
    predictions_by_round = []
    for splits in task.rounds():
        labels = [split.class_numbers(task.classes) for split in splits]
        labellings = [rng.permuted(np.tile(of_split, (shuffles, 1)), axis=1) for of_split in labels[:2]]  # train, dev
        vectors = [states.features(split).at(layer) for split in splits]
        (train, dev, test), _ = scaled_splits(vectors, [*labellings, labels[2]], fitting)
        predicted = predict_per_labelling(train, dev, test.features, len(task.classes), fitting.settings, fitting.seed)
        predictions_by_round.append(predicted.cpu().numpy())
    predictions = np.hstack(predictions_by_round)  # [shuffle, test example]
    scores = count_right(task, predictions)
    summary = scores.mean().to_dict() | {"accuracy_sd": scores.accuracy.std(), "shuffles": shuffles}
    return pd.DataFrame([summary]).astype({"examples": int}).assign(scale=fitting.settings.scale)
