"""The word probe: can a small classifier read a word's label, such as its case, off its state in one layer?"""

from typing import Any

import pandas as pd

from polyprobe.encoders.protocol import Encoder, Layers
from polyprobe.probes.label_probe import LabelProbe, WordProbe
from polyprobe.probes.model_controls import measure
from polyprobe.probes.probe import checked_fitting
from polyprobe.probes.settings import WordClassifier
from polyprobe.probes.states import States
from polyprobe.probes.task import word_task


def words(
    encoder: Encoder | States,
    task: pd.DataFrame,
    layers: Layers = None,
    *,
    controls: bool = True,
    seed: int = 1,
    device: str = "auto",
    **classifier: Any,
) -> pd.DataFrame:
    """Measure how well each layer's word states predict the labels of a word task, beside the controls.

    Each dimension of a state h is standardised on train. By default the probe is linear, p = softmax(h W + b). It is
    fitted to its optimum on train, and is scored once on test. Words that would share a subword are set apart, so that
    each has a state of its own. For several tasks on the same sentences, give `probes.States(encoder)` as the encoder.

    Args:
        encoder: The model to probe. Its option `subwords` says whether a word is its first, last or mean subword.
        task: From `data.word_task`, or any table with the columns `split` (train, dev or test), `label`, `sentence`
            (words separated by spaces) and `index` (the word's, from 0). With a column `cv_fold`, it is
            cross-validated. Give the words of one sentence the same fold.
        layers: One layer or several. By default, all of them.
        controls: Whether to fit the three controls that need probes of their own. They more than double the time.
        seed: Fixes the untrained model, the control task, and the training of a classifier with a hidden layer.
        device: Where the classifier is fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **classifier: Keys of a profile's `across_languages.classifier`, such as `hidden=[50]` for a hidden layer,
            several values of `weight_decay` for dev to choose from, or `scale="none"` to take the states as they are.

    Returns:
        A row for each `layer`, with the columns of a probe's `score`: among them `accuracy`, its interval `low` to
        `high`, `macro_f1`, the baselines `majority` and `word_form`, and `best` for the layer that dev chose. With
        `controls`, it has these too. One that the encoder cannot give is NaN.

        - `layer_0`: the accuracy of the embeddings, which see no other word
        - `untrained`: the accuracy of the same layer with random weights
        - `control_task`: the accuracy on Hewitt and Liang's control task, in which each form has a random label
        - `selectivity`: `accuracy` minus `control_task`. It is low if the probe can simply remember words.

    Raises:
        InputError: If the task lacks a column or a split, has one class, or has an index outside its sentence.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import probes, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> rows = [("DET", "The dog sleeps", 0), ("NOUN", "The dog sleeps", 1)] * 3
        >>> task = pd.DataFrame(rows, columns=["label", "sentence", "index"])
        >>> task["split"] = ["train", "train", "dev", "dev", "test", "test"]
        >>> probes.words(bert, task, layers=1)[["layer", "accuracy", "majority", "word_form", "layer_0"]]
           layer  accuracy  majority  word_form  layer_0
        0      1       1.0       0.5        1.0      1.0
    """
    fitting = checked_fitting(WordClassifier, classifier, seed, device)
    return measure(WordProbe, encoder, word_task(task), layers, fitting, controls)


def word_probe(
    encoder: Encoder | States,
    task: pd.DataFrame,
    layers: Layers = None,
    *,
    seed: int = 1,
    device: str = "auto",
    **classifier: Any,
) -> LabelProbe:
    """Fit a word probe to each layer, to score it on this task or on others.

    Args:
        encoder: The model to probe. Its option `subwords` says whether a word is its first, last or mean subword.
        task: A word task, as for `words`. Only its train and dev rows are read.
        layers: One layer or several. By default, all of them.
        seed: Fixes the training of a classifier with a hidden layer. The linear one needs none.
        device: Where the classifier is fitted: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **classifier: As for `words`.

    Returns:
        The probe, with the methods `score`, `predict` and `save`, and its `best_layer` on dev.

    Raises:
        InputError: If the task lacks a column or a split, has one class, or has an index outside its sentence.

    Examples:
        >>> from polyprobe import data, probes, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> sentences = data.examples()
        >>> probe = probes.word_probe(bert, data.word_task("upos", sentences[:8], sentences[8:]), layers=[1, 2])
        >>> other = data.Sentence(["The", "dog", "sleeps"], ["DET", "NOUN", "VERB"], [2, 3, 0])
        >>> probe.predict(data.word_task("upos", test=[other]), layers=2)[["layer", "example", "label"]]
           layer  example label
        0      2        0   DET
        1      2        1  NOUN
        2      2        2  VERB
    """
    fitting = checked_fitting(WordClassifier, classifier, seed, device)
    examples = word_task(task)
    return WordProbe.fit(encoder, examples.split("train"), examples.split("dev"), layers, fitting)
