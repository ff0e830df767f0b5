"""The sentence probe (Mareček §4.1): can a small classifier read a property of a sentence off its vector?

For each layer, the encoder gives one vector per sentence, and the encoder itself is never changed. A classifier is
fitted to the vectors of the training split, its settings are chosen on dev, and it is scored once on test.
"""

from typing import Any

import pandas as pd
import torch
from numpy.typing import ArrayLike

from polyprobe.encoders.protocol import Encoder, Layers
from polyprobe.errors import InputError
from polyprobe.probes.label_probe import LabelProbe, SentenceProbe
from polyprobe.probes.model_controls import measure
from polyprobe.probes.probe import checked_fitting
from polyprobe.probes.settings import Classifier
from polyprobe.probes.states import GivenVectors, States
from polyprobe.probes.task import Task, sentence_task, vector_task


def sentence(
    encoder: Encoder | States | ArrayLike,
    task: pd.DataFrame,
    layers: Layers = None,
    *,
    controls: bool = False,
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
        controls: Whether to add `layer_0` and `untrained`, as `words` describes them. They double the time.
        seed: Fixes the classifier's initial weights, batches and dropout.
        device: Where the classifier is fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **classifier: Keys of a profile's `probing.classifier`, such as `hidden`, `dropout` and `weight_decay`. The
            default is SentEval's full grid. `hidden=[0]` is logistic regression, which SentEval uses for WordContent.
            `scale="none"` takes the vectors as they are, as SentEval does.

    Returns:
        A row per `layer`, with the columns of a probe's `score`: among them `accuracy` (0 to 1), its interval `low` to
        `high`, the baseline `majority`, and `best` for the layer that dev chose. With folds, the winner of the grid is
        that of the first round, and `dev_accuracy` and `train_accuracy` are means. `settings_tried`, `scale`, `rounds`
        and `pooling` record the method.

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
    fitting = checked_fitting(Classifier, classifier, seed, device)
    model, checked_task = model_and_task(encoder, task)
    return measure(SentenceProbe, model, checked_task, layers, fitting, controls)


def model_and_task(encoder_or_vectors: Any, table: pd.DataFrame) -> tuple[Encoder | States, Task]:
    """Tell an encoder from vectors. A model that has not been opened as an encoder is neither, and is refused."""
    if isinstance(encoder_or_vectors, States) or hasattr(encoder_or_vectors, "stream"):
        return encoder_or_vectors, sentence_task(table)
    if isinstance(encoder_or_vectors, str | torch.nn.Module):
        raise InputError("Open the model first: encoders.load(name_or_folder).")
    task = vector_task(table)
    return GivenVectors(encoder_or_vectors, task), task


def sentence_probe(
    encoder: Encoder | States,
    task: pd.DataFrame,
    layers: Layers = None,
    *,
    seed: int = 1,
    device: str = "auto",
    **classifier: Any,
) -> LabelProbe:
    """Fit the same probes as `sentence`, to score them on this task or on others.

    Args:
        encoder: The model to probe.
        task: A table with the columns `split`, `label` and `sentence`. Only its train and dev rows are read. It is
            not cross-validated, even if it has folds.
        layers: One layer or several. By default, all of them.
        seed: Fixes the classifier's initial weights, batches and dropout.
        device: Where the classifier is fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **classifier: As for `sentence`.

    Returns:
        The probe, with the methods `score`, `predict` and `save`, and its `best_layer` on dev.

    Raises:
        InputError: If the task lacks a column or a split, or has one class.

    Examples:
        >>> from polyprobe import probes, studies
        >>> study = studies.load("quick")
        >>> task = studies.probing_task(study, "Tense")
        >>> probe = probes.sentence_probe(studies.your_model(study).encoder, task, layers=[1, 2], hidden=[0])
        >>> probe.score(task)[["layer", "examples"]]
           layer  examples
        0      1       200
        1      2       200
    """
    fitting = checked_fitting(Classifier, classifier, seed, device)
    examples = sentence_task(task)
    return SentenceProbe.fit(encoder, examples.split("train"), examples.split("dev"), layers, fitting)
