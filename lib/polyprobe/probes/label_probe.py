"""The probes of words and of sentences: a classifier for each layer, which reads a label off one vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from polyprobe.encoders.protocol import Layers
from polyprobe.errors import NotAvailable
from polyprobe.probes._scaling import standardising_terms
from polyprobe.probes.classifier import SearchResult, grid_search
from polyprobe.probes.classifier_network import Split, accuracies, predict_with_confidence
from polyprobe.probes.linear import search_linear
from polyprobe.probes.probe import Fitting, LayerFit, Probe, Tables, check_width, with_warnings_given
from polyprobe.probes.saved_probes import Record
from polyprobe.probes.settings import Classifier
from polyprobe.probes.states import Features
from polyprobe.probes.task import SENTENCE, WORD, Task, sentence_task, word_task
from polyprobe.training.device import move, pick_device

RARE_BELOW = 10  # a label with fewer training examples than this is rare
_COPIED_COLUMNS = ("sentence", "index", "text", "offsets")  # from a task into its predictions, for the explorers


class LabelProbe(Probe):
    """A classifier for each of some layers of an encoder, from `probes.word_probe` or `probes.sentence_probe`.

    Attributes:
        layers: The layers that were probed.
        labels: The labels that it can predict, which are those of the training rows.
        best_layer: The layer with the highest accuracy on dev. Of equal ones, it is the first.
    """

    score_column = "accuracy"
    setting_columns = ("scale",)

    @property
    def labels(self) -> list[str]:
        return [label for label, count in self.record["label_counts"].items() if count > 0]

    def predict(self, task: pd.DataFrame, layers: Layers = None) -> pd.DataFrame:
        """Predict the label of each test row of a task.

        Args:
            task: The task that the probe was fitted on, or another of its kind, as in another language.
            layers: One of the probe's layers, such as `best_layer`, or several. By default, all of them.

        Returns:
            A row for each `layer` and `example`, which is the row's number in `task`. It has the gold `label`, the
            `predicted` one with its probability as `confidence`, and the `sentence`. A word has its `index` too, and
            whether it was `set_apart`. The table goes into `probes.compare` and `views.confusion_explorer`.

        Raises:
            InputError: If the task has no test rows, or the encoder has another width than the probe.
        """
        return self._predictions(self._test_rows(task), layers)

    def score(self, task: pd.DataFrame, layers: Layers = None) -> pd.DataFrame:
        """Score the probe on the test rows of a task.

        Languages differ in their labels. So a task in another `language` than the probe's is scored only on the rows
        whose label the probe knows, and `coverage` is their share.

        Args:
            task: The task that the probe was fitted on, or another of its kind, as in another language.
            layers: One of the probe's layers, such as `best_layer`, or several. By default, all of them.

        Returns:
            A row for each `layer`. Shares run from 0 to 1.

            - `accuracy`: `correct` / `examples`, with the 95% interval `low` to `high` from resampling the `sentences`
            - `macro_f1`: the mean F1 of all labels that are gold or predicted in test, as in scikit-learn
            - `majority`: the accuracy of always answering with the commonest training label
            - `word_form`, for words: that of answering with the form's commonest training label, or else with that one
            - `rare`: the examples whose label has fewer than 10 training examples. They count like any other.
            - `unseen`: the test rows whose label is not in train at all. In the probe's language they count as wrong.
            - `coverage`: the share of the test rows that are scored
            - `overlap`: the test sentences that are also in train or dev
            - `set_apart`, for words: the examples that would have shared a subword in the text as written
            - `final_norm`: whether the layer's states have passed the model's final norm
            - `best`: whether this is `best_layer`, by its `dev_accuracy`
            - `hidden`, `dropout`, `weight_decay`, `epochs`: the winner of the grid, which also has a `train_accuracy`
            - `warning`: why the score may mislead, or empty. It is also raised as a `UserWarning`.

        Raises:
            InputError: If the task has no test rows, or the encoder has another width than the probe.
        """
        return with_warnings_given(self.tables(self._test_rows(task), layers)["scores"])

    def _test_rows(self, table: pd.DataFrame) -> Task:
        task = word_task(table) if self.kind == WORD else sentence_task(table)
        return task.split("test")

    @classmethod
    def _describe_training(cls, train: Task) -> Record:
        """The order of the `label_counts` is that of the classifiers' outputs."""
        return {"label_counts": train.label_counts(), "languages": sorted(train.languages())}

    @staticmethod
    def _search(
        train: Sequence[Split], dev: Sequence[Split], classes: int, options: Classifier, seed: int
    ) -> list[SearchResult]:
        return grid_search(train, dev, classes, options, seed)

    @classmethod
    def _fit_layers(
        cls, train: Task, dev: Task, vectors: list[tuple[np.ndarray, np.ndarray]], record: Record, fitting: Fitting
    ) -> list[LayerFit]:
        """A layer's weights are the mean and the factor that scale its input, and then those of its network."""
        classes = list(record["label_counts"])
        labels = [train.class_numbers(classes), dev.class_numbers(classes)]
        splits, scalings = zip(*(scaled_splits(of_layer, labels, fitting) for of_layer in vectors), strict=True)
        train_splits, dev_splits = zip(*splits, strict=True)
        search = fitting.search or cls._search
        winners = search(train_splits, dev_splits, len(classes), fitting.settings, fitting.seed)

        fits = []
        for winner, scaling, train_split in zip(winners, scalings, train_splits, strict=True):
            [train_accuracy] = accuracies(winner.weights, train_split)
            choice = winner.choice | {"train_accuracy": train_accuracy, "settings_tried": winner.settings_tried}
            fits.append(LayerFit([tensor.cpu().contiguous().numpy() for tensor in (*scaling, *winner.weights)], choice))
        return fits

    def _answer(self, test: Task, features: Features, layers: Sequence[int]) -> list[Tables]:
        """Beside the "predictions" stand the "examples", with what is known of each without a model."""
        examples = self._describe_examples(test)
        classes = np.array(list(self.record["label_counts"]), object)
        copied = [name for name in _COPIED_COLUMNS if name in test.rows]
        answers = []
        for layer in layers:
            mean, factor, *weights = map(torch.tensor, self._weights[layer])
            vectors = torch.from_numpy(features.at(layer))  # [example, width]
            check_width(len(mean), vectors.shape[1])
            class_numbers, confidences = predict_with_confidence(weights, vectors.sub_(mean).mul_(factor))
            predictions = test.rows[["example", "label"]].assign(
                predicted=classes[class_numbers.numpy()],
                confidence=confidences.numpy(),
                **{name: test.rows[name].to_numpy() for name in copied},
                **({"set_apart": features.is_set_apart} if self.kind == WORD else {}),
                group=test.rows.get("sentence", test.rows.example).to_numpy(),
                is_scored=examples.is_scored.to_numpy(),
            )
            answers.append({"predictions": predictions, "examples": examples})
        return answers

    def _describe_examples(self, test: Task) -> pd.DataFrame:
        counts = pd.Series(self.record["label_counts"])
        labels = test.rows.label.reset_index(drop=True)
        training_counts = labels.map(counts).fillna(0)
        own_languages = self.record.get("languages", [])
        is_other_language = bool(own_languages and test.languages()) and test.languages().isdisjoint(own_languages)
        columns = {
            "label": labels,
            "is_scored": (training_counts > 0) | (not is_other_language),
            "training_count": training_counts,
            "commonest": counts.idxmax(),
            "majority_on_train": counts.max() / counts.sum(),
        }
        return pd.DataFrame(columns)

    @classmethod
    def _measure(cls, answers: Tables, choice: Record) -> tuple[Record, list[str]]:
        all_examples = answers["examples"]
        examples = all_examples[all_examples.is_scored]
        predictions = answers["predictions"][all_examples.is_scored]
        if examples.empty:
            raise NotAvailable(f"The probe knows none of this task's labels, such as {all_examples.label[0]!r}.")
        is_right = predictions.label == predictions.predicted
        measures: dict[str, Any] = {
            "accuracy": is_right.mean(),
            "correct": int(is_right.sum()),
            "examples": len(examples),
            "majority": (examples.label == examples.commonest).mean(),
            "macro_f1": macro_f1(predictions.label, predictions.predicted),
            "sentences": predictions.group.nunique(),
            "rare": int((examples.training_count < RARE_BELOW).sum()),
            "unseen": int((all_examples.training_count == 0).sum()),
            "coverage": len(examples) / len(all_examples),
        }
        if cls.kind == WORD:
            measures["word_form"] = (examples.label == examples.label_of_form).mean()
            measures["set_apart"] = int(predictions.set_apart.sum())
        return measures, _reasons_for_doubt(predictions, examples, choice)


class SentenceProbe(LabelProbe):
    kind = SENTENCE
    reading_columns = ("pooling",)

    @classmethod
    def _describe_training(cls, train: Task) -> Record:
        """As in SentEval, the classifier has an output for every label of the task."""
        record = super()._describe_training(train)
        return record | {"label_counts": dict.fromkeys(train.classes, 0) | record["label_counts"]}


class WordProbe(LabelProbe):
    kind = WORD
    reading_columns = ("subwords",)

    @classmethod
    def _describe_training(cls, train: Task) -> Record:
        """Also each form's commonest label. Of equally common ones, the one that is commoner in all of train wins."""
        words = pd.DataFrame({"form": train.forms(), "label": train.rows.label.to_numpy()})
        counts = words.groupby(["form", "label"]).size().reset_index(name="in_form")
        counts["in_train"] = counts.label.map(words.label.value_counts())
        commonest_first = counts.sort_values(["in_form", "in_train"], ascending=False, kind="stable")
        winners = commonest_first.drop_duplicates("form")
        label_of_form = dict(zip(winners.form, winners.label, strict=True))
        return super()._describe_training(train) | {"label_of_form": label_of_form}

    @staticmethod
    def _search(
        train: Sequence[Split], dev: Sequence[Split], classes: int, options: Classifier, seed: int
    ) -> list[SearchResult]:
        """Logistic regression is solved to its optimum. With a hidden layer, it is SentEval's classifier."""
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

    def _describe_examples(self, test: Task) -> pd.DataFrame:
        examples = super()._describe_examples(test)
        label_of_form = pd.Series(test.forms()).map(self.record["label_of_form"])
        return examples.assign(label_of_form=label_of_form.where(label_of_form.notna(), examples.commonest))


def scaled_splits(
    vectors: Sequence[np.ndarray], labels: Sequence[np.ndarray], fitting: Fitting
) -> tuple[list[Split], tuple[torch.Tensor, torch.Tensor]]:
    """Put each split's vectors [example, width] on the device, as (x − mean) × factor by the first split's terms."""
    device = pick_device(fitting.device)
    features = [torch.from_numpy(of_split).to(device) for of_split in vectors]
    mean, factor = standardising_terms(features[0], fitting.settings.scale)
    splits = [
        Split(of_split.sub_(mean).mul_(factor), move(numbers, device))
        for of_split, numbers in zip(features, labels, strict=True)
    ]
    return splits, (mean, factor)


def _reasons_for_doubt(predictions: pd.DataFrame, examples: pd.DataFrame, choice: Record) -> list[str]:
    """The signs that a probe's score says more about the fitting or the task than about the vectors."""
    reasons = []
    if predictions.predicted.nunique() == 1 and predictions.label.nunique() > 1:
        reasons.append("the probe predicts one class only")
    if round(choice.get("train_accuracy", 1) - examples.majority_on_train.mean(), 9) <= 0:
        reasons.append("the probe does no better than the majority class on its own training rows")
    unseen = examples.label[examples.training_count == 0]
    if len(unseen):
        reasons.append(
            f"{len(unseen)} of {len(examples)} test rows have a label that train lacks, such as "
            f"{unseen.iloc[0]!r}, and count as wrong"
        )
    return reasons


def macro_f1(gold: pd.Series, predicted: pd.Series) -> float:
    """The mean, over the labels that are gold or predicted, of F1 = 2 × right / (gold + predicted)."""
    occurrences = pd.concat([gold, predicted]).value_counts()
    right = gold[gold == predicted].value_counts().reindex(occurrences.index, fill_value=0)
    return float((2 * right / occurrences).mean())
