"""The word probe: can a small classifier read a word's label, such as its case, off its state in one layer?

`word_probe` fits one and returns it. `words` also scores it, beside the controls that say what the score is worth.
The classifier is logistic regression (`linear`) or, with a hidden layer, that of the sentence probe (`classifier`).
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.config.languages import WordClassifier
from polyprobe.config.loading import validate_options
from polyprobe.config.marecek import Classifier
from polyprobe.data.word_rows import locate_words
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.encoders.protocol import Encoder, Layers, chosen_layers
from polyprobe.probes.classifier import SearchResult, grid_search
from polyprobe.probes.classifier_network import Split
from polyprobe.probes.label_probe import LabelProbe, RowFacts, Vectors, count_labels, rows_of_split
from polyprobe.probes.linear import search_linear
from polyprobe.probes.sentence_probing import give_warnings
from polyprobe.probes.stored_states import StoredStates, read_once
from polyprobe.runs.checkpoints import parts_named
from polyprobe.training.device import pick_device


class WordProbe(LabelProbe):
    kind = "word"

    @staticmethod
    def _vectors(encoder: Encoder, rows: pd.DataFrame, layers: Sequence[int]) -> tuple[Vectors, RowFacts]:
        words = locate_words(rows)
        states = read_once(encoder, words.sentences, layers)
        word_rows = states.first_rows(words.sentences)[words.sentence_numbers] + words.indices
        return partial(states.read, rows=word_rows), {"set_apart": states.is_set_apart(word_rows)}

    @staticmethod
    def _search(
        train: Sequence[Split], dev: Sequence[Split], classes: int, options: Classifier, seed: int
    ) -> list[SearchResult]:
        candidates = []  # each is a list with a result for every layer
        if 0 in options.hidden:
            candidates.append([search_linear(*splits, classes, options) for splits in zip(train, dev, strict=True)])
        hidden_sizes = [size for size in options.hidden if size > 0]
        if hidden_sizes:
            candidates.append(
                grid_search(train, dev, classes, options.model_copy(update={"hidden": hidden_sizes}), seed)
            )
        by_layer = zip(*candidates, strict=True)
        return [max(results, key=lambda result: result.choice["dev_accuracy"]) for results in by_layer]

    @staticmethod
    def _label_of_form(train: pd.DataFrame) -> dict[str, str]:
        """Of a form's equally common labels, the one that is commoner in all of train wins."""
        words = pd.DataFrame({"form": locate_words(train).forms(), "label": train.label.to_numpy()})
        counts = words.groupby(["form", "label"]).size().reset_index(name="in_form")
        counts["in_train"] = counts.label.map(words.label.value_counts())
        commonest_first = counts.sort_values(["in_form", "in_train"], ascending=False, kind="stable")
        winners = commonest_first.drop_duplicates("form")
        return dict(zip(winners.form, winners.label, strict=True))

    def _further_columns(self, test: pd.DataFrame, answers: pd.DataFrame) -> dict[str, float]:
        commonest = self._commonest_label()
        by_form = [self._training.label_of_form.get(form, commonest) for form in locate_words(test).forms()]
        columns = {"word_form": float((test.label == by_form).mean()), "set_apart": int(answers.set_apart.sum())}
        return super()._further_columns(test, answers) | columns


def word_probe(
    encoder: Encoder,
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
    return WordProbe.fit(encoder, task, layers, validate_options(WordClassifier, classifier), seed, device)


def words(
    encoder: Encoder,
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
    fitted to its optimum on train, and is scored once on test. The model reads each sentence once, and the next task
    on the same sentences uses the same states. Words that would share a subword are set apart, so that each has a state
    of its own.

    Args:
        encoder: The model to probe. Its option `subwords` says whether a word is its first, last or mean subword.
        task: From `data.word_task`, or any table with the columns `split` (train, dev or test), `label`, `sentence`
            (words separated by spaces) and `index` (the word's, from 0).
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
        - `selectivity`: `accuracy` less `control_task`. It is low if the probe can simply remember words.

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
    options = validate_options(WordClassifier, classifier)
    layers = chosen_layers(encoder, layers)
    pick_device(device)  # refuse a wrong name or task now, and not after the slow encoding
    check_task(task)
    sentences = locate_words(task).sentences
    needs_layer_0 = controls and 0 in encoder.layers and 0 not in layers
    states = read_once(encoder, sentences, (0, *layers) if needs_layer_0 else layers)

    probe = WordProbe.fit(states, task, layers, options, seed, device)
    scores = probe.score_quietly(task)
    if controls:
        has_twin = isinstance(encoder, BatchedEncoder)
        twin_states = read_once(encoder, sentences, layers, untrained_seed=seed) if has_twin else None
        scores = with_controls(scores, states, twin_states, task, options, seed, device)
    give_warnings(scores)
    return scores.assign(subwords=states.description["subwords"])


def check_task(task: pd.DataFrame) -> None:
    """Refuse a task that cannot be both fitted and scored."""
    rows_of_split(task, "dev")
    rows_of_split(task, "test")
    count_labels(rows_of_split(task, "train"))


def with_controls(
    scores: pd.DataFrame,
    states: StoredStates,
    untrained_states: StoredStates | None,
    task: pd.DataFrame,
    options: Classifier,
    seed: int,
    device: str,
) -> pd.DataFrame:
    """Add the columns layer_0, untrained, control_task and selectivity to a probe's `scores` on `task`."""
    layers = scores.layer.tolist()

    def fit_and_test(name: str, encoder: Encoder, rows: pd.DataFrame, chosen: list[int]) -> np.ndarray:
        """[layer]: the test accuracy of a new probe."""
        with parts_named(name):
            answers = WordProbe.fit(encoder, rows, chosen, options, seed, device).predict(rows)
        is_right = answers.label == answers.predicted
        return is_right.groupby(answers.layer, sort=False).mean().to_numpy()

    scores = scores.assign(layer_0=np.nan, untrained=np.nan, control_task=np.nan)
    if 0 in layers:
        scores["layer_0"] = scores.accuracy[layers.index(0)]
    elif 0 in states.layers:
        scores["layer_0"] = fit_and_test("layer 0", states, task, [0]).item()
    if untrained_states is not None:
        scores["untrained"] = fit_and_test("untrained", untrained_states, task, layers)
    control = control_task(task, seed)
    if control.label[control.split == "train"].nunique() > 1:  # a few forms may all draw the same label
        scores["control_task"] = fit_and_test("control task", states, control, layers)
    return scores.assign(selectivity=scores.accuracy - scores.control_task)


def control_task(task: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Hewitt and Liang's control task: each word form gets one label, drawn at random from those of the training rows.

    The label has nothing to do with language, so a probe can learn it only by remembering the form.
    """
    form_numbers, forms = pd.factorize(pd.Series(locate_words(task).forms()))
    training_labels = task.label[task.split == "train"].to_numpy()
    label_of_form = np.random.default_rng(seed).choice(training_labels, size=len(forms))
    return task.assign(label=label_of_form[form_numbers])
