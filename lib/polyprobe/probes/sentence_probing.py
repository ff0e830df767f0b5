"""The sentence probe (Mareček §4.1): can a small classifier read a property of a sentence off its vector?

For each layer, the encoder gives one vector per sentence, and the encoder itself is never changed. A classifier is
fitted to the vectors of the training split, its settings are chosen on dev, and it is scored once on test.

`sentence` is the public function. `fit_task` starts from an encoder and `fit_vectors` from vectors, and both also
return each prediction. They all end in `fit_layers`, which fits each layer in each round of the task.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, cast
from zlib import crc32

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from polyprobe.config.loading import validate_options
from polyprobe.config.marecek import Classifier
from polyprobe.encoders.arrays import as_array
from polyprobe.encoders.batched import normed_layer
from polyprobe.encoders.protocol import Encoder, Layers, chosen_layers, pick_layers
from polyprobe.errors import InputError, warn
from polyprobe.probes._layer_groups import compute_or_resume_group, layer_groups
from polyprobe.probes._scaling import standardise
from polyprobe.probes.classifier import SearchResult, grid_search
from polyprobe.probes.classifier_network import Split, predict_with_confidence
from polyprobe.probes.features import sentence_vectors
from polyprobe.probes.overlap import find_overlap, remember
from polyprobe.probes.rounds import NumberedTask, Round, make_rounds, number_task
from polyprobe.training.device import move, pick_device

# `grid_search`, or a function like it
Search = Callable[[Sequence[Split], Sequence[Split], int, Classifier, int], list[SearchResult]]
RoundFit = dict[str, Any]  # what `_round_fit` returns; a dict, so that it can be saved as a checkpoint


class ProbeTables(NamedTuple):
    """The results of a sentence probe."""

    scores: pd.DataFrame  # a row per layer, as `sentence` describes
    # A row per layer and test example: layer, example (its row number in the task), label, predicted and confidence.
    predictions: pd.DataFrame


def sentence(
    encoder: Encoder | ArrayLike,
    task: pd.DataFrame,
    layers: Layers = None,
    *,
    seed: int = 1,
    device: str = "auto",
    **classifier: Any,
) -> pd.DataFrame:
    """Measure how well each layer's sentence vectors predict the labels of a probing task (Mareček §4.1).

    SentEval's classifier is fitted to each layer under every setting of a grid of hidden sizes, dropout rates and
    weight decays. The setting with the best accuracy on dev is scored once on test. By default, each dimension is first
    standardised by its mean and standard deviation in train.

    Args:
        encoder: The model to probe. In its place you can give vectors made elsewhere, with one for each row of `task`:
            `[example, dim]`, or `[layer, example, dim]` with the layers counted from 0.
        task: A table with the columns `split` (train, dev or test), `label` and `sentence` (words separated by
            spaces). With vectors, it needs no sentences. With a column `cv_fold`, it is cross-validated, so that every
            row is scored once.
        layers: One layer or several. By default, all of them.
        seed: Fixes the classifier's initial weights, batches and dropout.
        device: Where the classifier is fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **classifier: Keys of a profile's `probing.classifier`, such as `hidden`, `dropout` and `weight_decay`. The
            default is SentEval's full grid. `hidden=[0]` is logistic regression, which SentEval uses for WordContent.
            `scale="none"` takes the vectors as they are, as SentEval does.

    Returns:
        A row per `layer`. `accuracy` (0 to 1) is `correct` / `examples` on test, and `majority` is the accuracy of
        always answering with the commonest training label. The winner of the grid has `hidden`, `dropout`,
        `weight_decay`, `epochs`, `dev_accuracy` and `train_accuracy`; with folds, the settings are those of the first
        round, and the two accuracies are means. `settings_tried`, `scale`, `rounds` and `pooling` record the method.
        `overlap` counts the test sentences that are also in train or dev, and `final_norm` marks states that have
        passed the model's final norm. `warning` says why a score should not be trusted, and is empty otherwise.
        It is also raised as a `UserWarning`.

    Raises:
        InputError: If the task lacks a column or a split, has a single training label, is a word task, or does not fit
            the vectors.

    Examples:
        >>> import numpy as np
        >>> import pandas as pd
        >>> from polyprobe import probes
        >>> task = pd.DataFrame({"split": np.repeat(["train", "dev", "test"], 10), "label": ["past", "present"] * 15})
        >>> vectors = np.tile([[1.0] * 50, [-1.0] * 50], (15, 1))
        >>> scores = probes.sentence(vectors, task, hidden=[0], weight_decay=[1e-4])
        >>> scores[["layer", "examples", "majority", "settings_tried"]]
           layer  examples  majority  settings_tried
        0      0        10       0.5               1
    """
    settings = validate_options(Classifier, classifier)
    if is_encoder(encoder):
        model = cast(Encoder, encoder)
        scores = fit_task(model, task, layers, settings, seed, device).scores
        scores["final_norm"] = scores.layer == normed_layer(model)
    else:
        numbered = number_task(task, with_sentences=False)
        features = vectors_by_layer(encoder, len(task), layers)
        scores = fit_layers(features, numbered, settings, seed, device).scores.assign(pooling="given")
    if "sentence" in task:
        scores = with_overlap(scores, task)
    give_warnings(scores)
    return scores


def with_overlap(scores: pd.DataFrame, task: pd.DataFrame) -> pd.DataFrame:
    """Count the test sentences that the probe was also fitted on, and add that to the `warning`."""
    sentences = [(None, str(text)) for text in task.sentence]
    overlaps = []
    for rows in make_rounds(task):
        fitted_on = remember(sentences[row] for row in [*rows.train, *rows.dev])
        overlaps.append(find_overlap(fitted_on, [sentences[row] for row in rows.test]))
    worst = max(overlaps)
    warnings = ["; ".join(filter(None, [warning, worst.warning])) for warning in scores.warning]
    return scores.assign(overlap=sum(overlap.sentences for overlap in overlaps), warning=warnings)


def is_encoder(encoder_or_vectors: Any) -> bool:
    """Tell an encoder from vectors. A model that has not been opened as an encoder is neither, and is refused."""
    if hasattr(encoder_or_vectors, "stream"):
        return True
    if isinstance(encoder_or_vectors, str | torch.nn.Module):
        raise InputError("Open the model first: encoders.load(name_or_folder).")
    return False


def vectors_by_layer(vectors: Any, row_count: int, layers: Layers) -> dict[int, np.ndarray]:
    """Each chosen layer's [example, dim], from the vectors that a user gave for a task of `row_count` rows."""
    array = as_array(vectors)
    if array.ndim not in (2, 3) or array.shape[-2] != row_count:
        raise InputError(
            f"The task has {row_count} rows, but the vectors are {array.shape}. Give [example, dim]. If rows were "
            "dropped after the vectors were made, as complete_splits drops repeats, give vectors[task.index]."
        )
    if array.ndim == 2:
        array = array[None]
    return {layer: array[layer] for layer in pick_layers(range(len(array)), layers)}


def give_warnings(scores: pd.DataFrame) -> None:
    """Warn once for each distinct text in the column `warning`, and name the layers that have it."""
    doubtful = scores[scores.warning != ""]
    for text, rows in doubtful.groupby("warning", sort=False):
        warn(f"Layer {', '.join(map(str, rows.layer))}: {text}.")


def fit_task(
    encoder: Encoder,
    task: pd.DataFrame,
    layers: Layers,
    classifier: Classifier,
    seed: int,
    device: str,
    search: Search = grid_search,
) -> ProbeTables:
    """Encode the task's sentences, and probe each of `layers`."""
    numbered = number_task(task, with_sentences=True)
    layers = chosen_layers(encoder, layers)
    pick_device(device)  # refuse a wrong name now, and not after the slow encoding
    vectors = sentence_vectors(encoder, numbered.sentence_words(), layers)
    features = dict(zip(layers, vectors, strict=True))
    scores, predictions = fit_layers(features, numbered, classifier, seed, device, search)
    return ProbeTables(scores.assign(pooling=encoder.pooling), predictions)


def fit_vectors(
    features: dict[int, np.ndarray],
    task: pd.DataFrame,
    classifier: Classifier,
    seed: int,
    device: str,
    search: Search = grid_search,
) -> ProbeTables:
    """Probe each layer's vectors [example, dim] in `features`. The task needs no sentences."""
    return fit_layers(features, number_task(task, with_sentences=False), classifier, seed, device, search)


def fit_layers(
    features: dict[int, np.ndarray],
    task: NumberedTask,
    classifier: Classifier,
    seed: int,
    device: str,
    search: Search = grid_search,
) -> ProbeTables:
    """Fit a probe to each layer's vectors [example, dim] in each round. Inside a job, each fit is a checkpoint."""
    torch_device = pick_device(device)
    labels_checksum = crc32(task.labels.tobytes())
    values_per_layer = max(vectors.size for vectors in features.values())
    fits_by_layer: dict[int, list[RoundFit]] = {layer: [] for layer in features}
    for group in layer_groups(list(features), values_per_layer, torch_device):
        group_vectors = [features[layer] for layer in group]
        for round_number, rows in enumerate(task.rounds):
            # One job may probe several tasks or kinds of vector. The checksums keep their checkpoints apart.
            names = [(layer, labels_checksum, crc32(features[layer][0].tobytes()), round_number) for layer in group]
            fit_round = partial(_fit_round, group_vectors, task, rows, classifier, seed, torch_device, search)
            for layer, fit in zip(group, compute_or_resume_group(names, fit_round), strict=True):
                fits_by_layer[layer].append(fit)
    scores = [_score_row(layer, fits, task, classifier.scale) for layer, fits in fits_by_layer.items()]
    predictions = [_prediction_table(layer, fits, task) for layer, fits in fits_by_layer.items()]
    return ProbeTables(pd.DataFrame(scores), pd.concat(predictions, ignore_index=True))


def make_splits(vectors: np.ndarray, labels: np.ndarray, rows: Round, scale: str, device: torch.device) -> list[Split]:
    """Cut vectors [row, dim] and labels [..., row] into train, dev and test, on the device and scaled."""
    broken_rows = np.flatnonzero(~np.isfinite(vectors).all(axis=1))
    if len(broken_rows):
        raise InputError(f"The vector of row {broken_rows[0] + 1} holds NaN or infinity. Check what made it.")
    splits = []
    for split_rows in rows:
        features = torch.from_numpy(vectors[split_rows].astype(np.float32, copy=False))
        splits.append(Split(features.to(device), move(labels[..., split_rows], device)))
    if scale != "none":
        train, dev, test = splits
        standardise(train.features, dev.features, test.features)
    return splits


def _fit_round(
    group_vectors: list[np.ndarray],
    task: NumberedTask,
    rows: Round,
    classifier: Classifier,
    seed: int,
    device: torch.device,
    search: Search,
) -> list[RoundFit]:
    """Search the grid on one round, for each layer of a group."""
    splits_by_layer = [make_splits(vectors, task.labels, rows, classifier.scale, device) for vectors in group_vectors]
    train, dev, test = zip(*splits_by_layer, strict=True)
    winners = search(train, dev, len(task.classes), classifier, seed)
    return list(map(_round_fit, winners, train, test))


def _round_fit(winner: SearchResult, train: Split, test: Split) -> RoundFit:
    """The winner's predictions for the test rows, and its `chosen` columns."""
    predicted, confidence = predict_with_confidence(winner.weights, test.features)
    predicted_on_train, _ = predict_with_confidence(winner.weights, train.features)
    train_accuracy = int((predicted_on_train == train.labels).sum()) / len(train.labels)
    return {
        "confidence": confidence.cpu().numpy(),
        "predicted": predicted.cpu().numpy(),
        "chosen": {**winner.choice, "train_accuracy": train_accuracy, "settings_tried": winner.settings_tried},
    }


def _score_row(layer: int, fits: list[RoundFit], task: NumberedTask, scale: str) -> dict[str, Any]:
    """One layer's row of scores. Test rows are pooled over the rounds, and the settings shown are the first round's."""
    predicted = np.concatenate([fit["predicted"] for fit in fits])
    row = {"layer": layer, **task.score(predicted), **fits[0]["chosen"]}
    for column in ("dev_accuracy", "train_accuracy"):
        row[column] = np.mean([fit["chosen"][column] for fit in fits])
    row["scale"] = scale
    row["rounds"] = len(fits)
    row["warning"] = "; ".join(_reasons_for_doubt(predicted, row["train_accuracy"], task))
    return row


def _prediction_table(layer: int, fits: list[RoundFit], task: NumberedTask) -> pd.DataFrame:
    test_rows = task.test_rows
    predicted = np.concatenate([fit["predicted"] for fit in fits])
    columns = {
        "layer": layer,
        "example": test_rows,
        "label": task.classes[task.labels[test_rows]],
        "predicted": task.classes[predicted],
        "confidence": np.concatenate([fit["confidence"] for fit in fits]),
    }
    return pd.DataFrame(columns).sort_values("example")


def _reasons_for_doubt(predicted: np.ndarray, train_accuracy: float, task: NumberedTask) -> list[str]:
    """The signs that a probe's score says more about the fitting or the task than about the vectors."""
    reasons = []
    if len(set(predicted)) == 1 and len(set(task.labels[task.test_rows])) > 1:
        reasons.append("the probe predicts one class only")

    majority_shares = [np.bincount(task.labels[rows.train]).max() / len(rows.train) for rows in task.rounds]
    if train_accuracy <= np.mean(majority_shares):
        reasons.append("the probe does no better than the majority class on its own training rows")

    unseen_labels: list[int] = []
    for rows in task.rounds:
        test_labels = task.labels[rows.test]
        is_in_train = np.isin(test_labels, task.labels[rows.train])
        unseen_labels.extend(test_labels[~is_in_train])
    if unseen_labels:
        reasons.append(
            f"{len(unseen_labels)} of {len(predicted)} test rows have a label that train lacks, such as "
            f"{task.classes[unseen_labels[0]]!r}, and count as wrong"
        )
    return reasons
