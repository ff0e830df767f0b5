"""A classifier for each layer that is fitted once, and then scores any task: what word and sentence probes share.

A subclass says where the vectors of a task's rows come from, and how the classifiers are searched for. The rest is
here: fitting on train and dev, predicting test rows, the table of scores, and saving.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import torch

from polyprobe.config.marecek import Classifier
from polyprobe.encoders.batched import normed_layer
from polyprobe.encoders.protocol import Encoder, Layers, chosen_layers, pick_layers
from polyprobe.errors import InputError, NotAvailable
from polyprobe.formats.files import PathLike
from polyprobe.formats.tables import cell_text
from polyprobe.probes._layer_groups import compute_or_resume_group, layer_groups
from polyprobe.probes._scaling import standardising_terms
from polyprobe.probes.classifier import SearchResult
from polyprobe.probes.classifier_network import Split, predict_with_confidence
from polyprobe.probes.intervals import accuracy_interval
from polyprobe.probes.overlap import IdAndText, find_overlap, remember
from polyprobe.probes.saved_probes import Record, check_width, describe_encoder, write_probe
from polyprobe.probes.sentence_probing import give_warnings
from polyprobe.runs.checkpoints import Part
from polyprobe.training.device import move, pick_device

RARE_BELOW = 10  # a label with fewer training examples than this is rare

Vectors = Callable[[int], np.ndarray]  # from a layer to the vectors [row, width] of some rows of a task
RowFacts = dict[str, np.ndarray]  # further columns of the predictions, each [row]
_COPIED_COLUMNS = ("sentence", "index", "text", "offsets")  # from a task into its predictions, for the explorers


@dataclass(frozen=True)
class LayerClassifier:
    """One layer's classifier, with the scaling of its input. All tensors are on the CPU."""

    mean: torch.Tensor  # [width]
    factor: torch.Tensor  # [width]: a vector x is read as (x − mean) × factor
    weights: list[torch.Tensor]  # as `classifier_network` takes them

    @classmethod
    def from_arrays(cls, arrays: Sequence[np.ndarray]) -> Self:
        mean, factor, *weights = map(torch.tensor, arrays)
        return cls(mean, factor, weights)

    def arrays(self) -> list[np.ndarray]:
        return [tensor.numpy() for tensor in (self.mean, self.factor, *self.weights)]

    def predict(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The number of each row's most probable class, and that probability, for `vectors` of [row, width]."""
        check_width(len(self.mean), vectors.shape[1])
        features = (torch.tensor(vectors) - self.mean) * self.factor
        classes, confidences = predict_with_confidence(self.weights, features)
        return classes.numpy(), confidences.numpy()


class Training(NamedTuple):
    """What a probe keeps of its task and its fitting. A saved probe stores these field names."""

    label_counts: dict[str, int]  # in train. The order of the labels is that of the classifiers' outputs.
    label_of_form: dict[str, str]  # for words only: the commonest label of each form in train
    choices: list[Record]  # for each layer, the winner of the grid
    encoder: Record  # from `describe_encoder`
    sentence_ids: list[str]  # This and the next two are from `overlap.remember`.
    sentence_lengths: list[int] | None = None
    sentence_hashes: list[str] | None = None
    languages: Sequence[str] = ()  # of the training rows, as far as they are known


class LabelProbe:
    """A classifier for each of some layers of an encoder, from `probes.word_probe` or `probes.sentence_probe`.

    Attributes:
        layers: The layers that were probed.
        labels: The labels that it can predict, which are those of the training rows.
        best_layer: The layer with the highest accuracy on dev. Of equal ones, it is the first.
    """

    kind: ClassVar[str]

    def __init__(self, encoder: Encoder, classifiers: dict[int, LayerClassifier], training: Training) -> None:
        self.layers = tuple(classifiers)
        self.labels = list(training.label_counts)
        self._encoder = encoder
        self._classifiers = classifiers
        self._training = training
        self._choices = dict(zip(self.layers, training.choices, strict=True))
        self.best_layer = max(self.layers, key=lambda layer: self._choices[layer]["dev_accuracy"])

    def __repr__(self) -> str:
        return f"A {self.kind} probe with {len(self.labels)} labels; its best layer on dev is {self.best_layer}"

    # What each kind of probe must supply.

    @staticmethod
    def _vectors(encoder: Encoder, rows: pd.DataFrame, layers: Sequence[int]) -> tuple[Vectors, RowFacts]:
        """Encode the rows of a task."""
        raise NotImplementedError

    @staticmethod
    def _search(
        train: Sequence[Split], dev: Sequence[Split], classes: int, options: Classifier, seed: int
    ) -> list[SearchResult]:
        """As `classifier.grid_search`."""
        raise NotImplementedError

    @staticmethod
    def _label_of_form(train: pd.DataFrame) -> dict[str, str]:
        return {}

    def _further_columns(self, test: pd.DataFrame, answers: pd.DataFrame) -> dict[str, float]:
        """The accuracy of answers that need no model, and whatever else this kind of probe says of all layers."""
        return {"majority": float((test.label == self._commonest_label()).mean())}

    # What all kinds share.

    @classmethod
    def fit(
        cls, encoder: Encoder, task: pd.DataFrame, layers: Layers, options: Classifier, seed: int, device: str
    ) -> Self:
        """Fit to a task's train rows, and choose settings on its dev rows. In a job, each fit is a checkpoint."""
        layers = chosen_layers(encoder, layers)
        torch_device = pick_device(device)
        train = rows_of_split(task, "train")
        dev = rows_of_split(task, "dev")
        label_counts = count_labels(train)
        rows = pd.concat([train, dev])
        labels = label_counts.index.get_indexer(pd.Index(rows.label))  # [row]: −1 for a label that train lacks
        vectors, _ = cls._vectors(encoder, rows, layers)

        def fit_group(group: list[int]) -> list[Part]:
            return cls._fit_group(list(map(vectors, group)), labels, len(train), options, seed, torch_device)

        classifiers = {}
        choices = []
        for group in layer_groups(layers, vectors(layers[0]).size, torch_device):
            names = [(cls.kind, layer) for layer in group]
            for layer, part in zip(group, compute_or_resume_group(names, partial(fit_group, group)), strict=True):
                choices.append(part.pop("choice"))
                classifiers[layer] = LayerClassifier.from_arrays([part[name] for name in sorted(part)])
        training = Training(
            label_counts={str(label): int(count) for label, count in label_counts.items()},
            label_of_form=cls._label_of_form(train),
            choices=choices,
            encoder=describe_encoder(encoder),
            languages=sorted(_languages(train)),
            **remember(_ids_and_texts(rows)),
        )
        return cls(encoder, classifiers, training)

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
        test = rows_of_split(task, "test")
        layers = pick_layers(self.layers, layers)
        vectors, of_each_row = self._vectors(self._encoder, test, layers)
        copied = {name: test[name].to_numpy() for name in _COPIED_COLUMNS if name in test} | of_each_row
        tables = []
        for layer in layers:
            classes, confidences = self._classifiers[layer].predict(vectors(layer))
            columns = {
                "layer": layer,
                "example": test.example.to_numpy(),
                "label": test.label.to_numpy(),
                "predicted": np.array(self.labels, object)[classes],
                "confidence": confidences,
            }
            tables.append(pd.DataFrame(columns | copied))
        return pd.concat(tables, ignore_index=True)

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
            - `hidden`, `dropout`, `weight_decay`, `epochs`: the winner of the grid
            - `warning`: why the score may mislead, or empty. It is also raised as a `UserWarning`.

        Raises:
            InputError: If the task has no test rows, or the encoder has another width than the probe.
        """
        scores = self.score_quietly(task, layers)
        give_warnings(scores)
        return scores

    def score_quietly(self, task: pd.DataFrame, layers: Layers = None) -> pd.DataFrame:
        """As `score`, with any warning in the table alone."""
        predictions = self.predict(task, layers)
        all_test = rows_of_split(task, "test")
        is_seen = all_test.label.isin(self.labels)
        test = all_test[is_seen] if self._is_other_language(all_test) else all_test
        predictions = predictions[predictions.example.isin(test.example)]
        if test.empty:
            raise NotAvailable(f"The probe knows none of this task's labels, only {', '.join(self.labels):.80}.")

        training_counts = test.label.map(self._training.label_counts).fillna(0)
        overlap = find_overlap(self._training._asdict(), _ids_and_texts(test))
        shared_columns = {
            "examples": len(test),
            "sentences": test.sentence.nunique(),
            **self._further_columns(test, predictions.drop_duplicates("example")),
            "rare": int((training_counts < RARE_BELOW).sum()),
            "unseen": int((~is_seen).sum()),
            "coverage": len(test) / len(all_test),
            "overlap": overlap.sentences,
        }
        rows = []
        for layer in predictions.layer.unique().tolist():
            answers = predictions[predictions.layer == layer]
            row = {"layer": layer, **_accuracy_columns(answers), **shared_columns}
            row["final_norm"] = layer == normed_layer(self._encoder)
            row["best"] = layer == self.best_layer
            reasons = [overlap.warning, *self._reasons_for_doubt(test, answers)]
            rows.append(row | self._choices[layer] | {"warning": "; ".join(filter(None, reasons))})
        return pd.DataFrame(rows)

    def save(self, folder: PathLike) -> None:
        """Write the probe, without its encoder, as one safetensors file. `probes.load` reads it.

        Args:
            folder: Where the file `probes.safetensors` goes. The folder is made, and a probe in it is replaced.
        """
        arrays: dict[str, np.ndarray] = {}
        for layer, classifier in self._classifiers.items():
            arrays |= {f"{layer}/{place}": array for place, array in enumerate(classifier.arrays())}
        write_probe(folder, arrays, {"kind": self.kind, "layers": self.layers, **self._training._asdict()})

    @classmethod
    def from_saved(cls, arrays: dict[str, np.ndarray], record: Record, encoder: Encoder) -> Self:
        """The reverse of `save`, from what `read_probe` gives."""
        classifiers = {}
        for layer in record["layers"]:
            names = sorted(name for name in arrays if name.startswith(f"{layer}/"))
            classifiers[layer] = LayerClassifier.from_arrays([arrays[name] for name in names])
        return cls(
            encoder, classifiers, Training(**{field: record[field] for field in Training._fields if field in record})
        )

    @classmethod
    def _fit_group(
        cls,
        vectors_by_layer: list[np.ndarray],
        labels: np.ndarray,
        train_count: int,
        options: Classifier,
        seed: int,
        device: torch.device,
    ) -> list[Part]:
        """Search the grid for each layer's vectors [row, width], whose first `train_count` rows are train.

        A layer's part has the winner's `choice`, and the `arrays` of its classifier under their places.
        """
        device_labels = move(labels, device)
        train = []
        dev = []
        scalings = []
        for vectors in vectors_by_layer:
            features = torch.from_numpy(vectors).to(device)
            mean, factor = standardising_terms(features[:train_count], options.scale)
            features.sub_(mean).mul_(factor)
            scalings.append([mean, factor])
            train.append(Split(features[:train_count], device_labels[:train_count]))
            dev.append(Split(features[train_count:], device_labels[train_count:]))

        parts = []
        winners = cls._search(train, dev, labels.max() + 1, options, seed)
        for winner, scaling in zip(winners, scalings, strict=True):
            tensors = [*scaling, *winner.weights]
            part: Part = {str(place): tensor.cpu().contiguous().numpy() for place, tensor in enumerate(tensors)}
            parts.append(part | {"choice": winner.choice})
        return parts

    def _commonest_label(self) -> str:
        return max(self.labels, key=lambda label: self._training.label_counts[label])

    def _is_other_language(self, test: pd.DataFrame) -> bool:
        languages = _languages(test)
        return bool(languages and self._training.languages) and languages.isdisjoint(self._training.languages)

    def _reasons_for_doubt(self, test: pd.DataFrame, answers: pd.DataFrame) -> list[str]:
        reasons = []
        if answers.predicted.nunique() == 1 and test.label.nunique() > 1:
            reasons.append("the probe predicts one class only")
        unseen = test.label[~test.label.isin(self.labels)]
        if len(unseen):
            reasons.append(
                f"{len(unseen)} of {len(test)} test rows have a label that train lacks, such as "
                f"{unseen.mode()[0]!r}, and count as wrong"
            )
        return reasons


def rows_of_split(task: pd.DataFrame, split: str) -> pd.DataFrame:
    """A task's rows in one split, with their labels as text and their row numbers as `example`."""
    columns = ["split", "label", "sentence"]
    has_columns = isinstance(task, pd.DataFrame) and set(columns) <= set(task.columns)
    if not has_columns or task[columns].isna().any(axis=None):
        raise InputError(
            "A task is a DataFrame with a split, a label and a sentence in every row, as data.word_task and "
            "data.read_probing_task give."
        )
    rows = task.assign(example=np.arange(len(task)))[task.split == split]
    if rows.empty:
        raise InputError(
            f"The task has no {split} rows, only {sorted(set(map(str, task.split)))}. Give it some, or let "
            "data.complete_splits(task) cut the missing splits from the others."
        )
    return rows.assign(label=[cell_text(label) for label in rows.label])


def count_labels(train: pd.DataFrame) -> pd.Series:
    """How many training rows each label has, in the order of the labels' names."""
    counts = train.label.value_counts().sort_index()
    if len(counts) < 2:
        raise InputError(
            f"The training split has one class only, {counts.index[0]!r}. Choose a label that varies, or shuffle the "
            "task before you shorten it."
        )
    return counts


def _ids_and_texts(rows: pd.DataFrame) -> list[IdAndText]:
    """Each of the rows' sentences once."""
    sentences = rows.reindex(columns=["sentence_id", "sentence"]).drop_duplicates()
    return [(None if pd.isna(name) else str(name), text) for name, text in sentences.itertuples(index=False)]


def _languages(rows: pd.DataFrame) -> set[str]:
    return set(map(str, rows.language.dropna().unique())) if "language" in rows else set()


def _accuracy_columns(answers: pd.DataFrame) -> dict[str, Any]:
    is_right = answers.label == answers.predicted
    low, high = accuracy_interval(is_right, answers.sentence)
    return {
        "accuracy": is_right.mean(),
        "low": low,
        "high": high,
        "macro_f1": macro_f1(answers.label, answers.predicted),
        "correct": int(is_right.sum()),
    }


def macro_f1(gold: pd.Series, predicted: pd.Series) -> float:
    """The mean, over the labels that are gold or predicted, of F1 = 2 × right / (gold + predicted)."""
    occurrences = pd.concat([gold, predicted]).value_counts()
    right = gold[gold == predicted].value_counts().reindex(occurrences.index, fill_value=0)
    return float((2 * right / occurrences).mean())
