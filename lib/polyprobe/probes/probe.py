"""The one way through a probe: a task's examples get their states, a model is fitted, and its answers are scored.

`evaluate` does all of that. `Probe` has the steps that are the same for sentences, words and trees: layers,
checkpoints, intervals, warnings and saving. A subclass says which model is fitted, and how its answers are counted.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import torch

from polyprobe.checks import check_whole
from polyprobe.encoders.loading import EncoderSource, as_encoder
from polyprobe.encoders.protocol import Encoder, Layers, pick_layers
from polyprobe.errors import InputError, warn
from polyprobe.formats.files import PathLike
from polyprobe.probes.intervals import accuracy_interval
from polyprobe.probes.overlap import find_overlap, remember
from polyprobe.probes.saved_probes import Record, Weights, read_probe, write_probe
from polyprobe.probes.states import Features, States, states_of
from polyprobe.probes.task import TREE, Task
from polyprobe.settings import Section, validate_options
from polyprobe.training.device import pick_device
from polyprobe.training.workspace import Checkpoints, Part

_VALUES_ON_DEVICE = 2**29  # the most values in the features of a group of several layers: 2 GiB of float32

# Tables by name. "predictions" has a row for each answer, with its `label` and what was `predicted`.
Tables = dict[str, pd.DataFrame]
# Two further columns of "predictions", which users do not see. Answers of one `group` are resampled together.
_SCORING_COLUMNS = ["group", "is_scored"]


class Fitting(NamedTuple):
    """How a probe is fitted."""

    settings: Any  # a `Classifier` or a `StructuralProbe`
    seed: int
    device: str
    checkpoints: Checkpoints = Checkpoints()
    search: Callable[..., Any] | None = None  # takes the place of `classifier.grid_search`

    def within(self, name: str) -> "Fitting":
        return self._replace(checkpoints=self.checkpoints.within(name))


def checked_fitting(schema: type[Section], settings: dict[str, Any], seed: int, device: str) -> Fitting:
    """Refuse a user's wrong argument now, and not after the slow encoding."""
    check_whole(seed=seed)
    pick_device(device)
    return Fitting(validate_options(schema, settings), seed, device)


class LayerFit(NamedTuple):
    weights: Weights
    choice: Record  # what dev chose and scored, as columns for the table of scores


class Probe(ABC):
    """A fitted model for each of some layers of an encoder."""

    kind: ClassVar[str]  # of its tasks
    score_column: ClassVar[str]  # the share of right answers. With "dev_" in front, it chooses the best layer.
    setting_columns: ClassVar[tuple[str, ...]]  # the settings that the table of scores repeats
    reading_columns: ClassVar[tuple[str, ...]]  # likewise, the options by which the encoder reads

    def __init__(self, model: EncoderSource | States, weights: dict[int, Weights], record: Record) -> None:
        """`model` may also be what to load the encoder from, when it is first needed."""
        self.layers = tuple(weights)
        self.record = record  # all that a saved probe keeps besides its weights
        self._model = model
        self._weights = weights
        self._choices = dict(zip(self.layers, record["choices"], strict=True))
        self.best_layer = _best_layer(self._choices, f"dev_{self.score_column}")

    def __repr__(self) -> str:
        return f"A {self.kind} probe of layers {list(self.layers)}; the best on dev is {self.best_layer}"

    # What each kind of probe must supply.

    @classmethod
    def _describe_training(cls, train: Task) -> Record:
        """What the probe must remember of its training examples."""
        return {}

    @classmethod
    @abstractmethod
    def _fit_layers(
        cls, train: Task, dev: Task, vectors: list[tuple[np.ndarray, np.ndarray]], record: Record, fitting: Fitting
    ) -> list[LayerFit]:
        """Fit a model to each layer's train and dev `vectors`, which it may overwrite."""

    @abstractmethod
    def _answer(self, test: Task, features: Features, layers: Sequence[int]) -> list[Tables]:
        """The answers of each layer's model."""

    @classmethod
    @abstractmethod
    def _measure(cls, answers: Tables, choice: Record) -> tuple[Record, list[str]]:
        """One layer's scores, and any reasons to doubt them."""

    # What all kinds share.

    @classmethod
    def fit(cls, model: Encoder | States, train: Task, dev: Task, layers: Layers, fitting: Fitting) -> Self:
        """Fit to the train examples, and choose settings on dev. Each group of layers is a checkpoint."""
        states, layers = states_of(model, layers)
        record = cls._describe_training(train)
        train_features = states.features(train)
        dev_features = states.features(dev)

        def fit_group(group: list[int]) -> Part:
            vectors = [(train_features.at(layer), dev_features.at(layer)) for layer in group]
            fits = cls._fit_layers(train, dev, vectors, record, fitting)
            part: Part = {"choices": [fit.choice for fit in fits], "arrays": len(fits[0].weights)}
            for layer, fit in zip(group, fits, strict=True):
                part |= {f"{layer}/{place}": array for place, array in enumerate(fit.weights)}
            return part

        weights: dict[int, Weights] = {}
        choices = []
        for group in layer_groups(layers, [train_features, dev_features], pick_device(fitting.device)):
            part = fitting.checkpoints.compute_or_resume((cls.kind, "layers", group), partial(fit_group, group))
            choices += part["choices"]
            weights |= {layer: [part[f"{layer}/{place}"] for place in range(part["arrays"])] for layer in group}
        record |= {"choices": choices, "settings": fitting.settings.model_dump(), "encoder": states.description}
        return cls(model, weights, record | remember(pd.concat([train.rows, dev.rows])))

    def tables(self, test: Task, layers: Layers = None) -> Tables:
        """The "scores" on these examples, and the answers behind them."""
        return score_rounds([self], [test], layers)

    def save(self, folder: PathLike) -> None:
        """Write the probe, without its encoder, as one safetensors file. `probes.load` reads it.

        Args:
            folder: Where the file `probes.safetensors` goes. The folder is made, and a probe in it is replaced.
        """
        write_probe(folder, self._weights, self.record | {"kind": self.kind})

    @classmethod
    def load(cls, folder: PathLike, model: EncoderSource | States) -> Self:
        return cls(model, *read_probe(folder))

    def states(self, layers: Layers) -> tuple[States, tuple[int, ...]]:
        """The states of the probe's model, and the numbers of the chosen ones among the probe's layers."""
        if not isinstance(self._model, States):
            self._model = as_encoder(self._model)
        return states_of(self._model, pick_layers(self.layers, layers))

    def answers(self, test: Task, layers: Layers) -> dict[int, Tables]:
        states, layers = self.states(layers)
        return dict(zip(layers, self._answer(test, states.features(test), layers), strict=True))

    def _predictions(self, test: Task, layers: Layers) -> pd.DataFrame:
        return _stack_layers(self.answers(test, layers))["predictions"].drop(columns=_SCORING_COLUMNS)


def layer_groups(layers: Sequence[int], features: list[Features], device: torch.device) -> list[list[int]]:
    """Cut `layers` into the groups whose models are trained together.

    One small probe leaves a GPU idle: starting each operation takes longer than computing it. So a GPU trains several
    layers in the same operations. Each result is, up to rounding, what it would be alone. One layer keeps a CPU busy.
    """
    size = 1
    if device.type != "cpu":
        values_per_layer = sum(split.at(layers[0]).size for split in features)
        size = max(1, _VALUES_ON_DEVICE // values_per_layer)
    return [list(layers[start : start + size]) for start in range(0, len(layers), size)]


def evaluate(kind: type[Probe], states: States, task: Task, layers: Layers, fitting: Fitting) -> Tables:
    """Fit a probe in each round of the task, and score each on its round's test examples."""
    rounds = task.rounds()
    if task.kind != TREE:  # Its batch decides a state's last digits. Trees are read by split, and other tasks whole.
        states.features(task)
    probes = [
        kind.fit(states, train, dev, layers, fitting.within(f"round {number}"))
        for number, (train, dev, _) in enumerate(rounds)
    ]
    return score_rounds(probes, [test for _, _, test in rounds], layers=None)


def score_rounds(probes: Sequence[Probe], tests: Sequence[Task], layers: Layers) -> Tables:
    """Pool the answers of each round's probe, and give a row of "scores" for each layer."""
    first = probes[0]
    states, layers = first.states(layers)
    rounds = [probe.answers(test, layers) for probe, test in zip(probes, tests, strict=True)]
    answers = {layer: _stack([of_round[layer] for of_round in rounds]) for layer in layers}
    choices = {layer: _mean_choice(probes, layer) for layer in first.layers}
    best_layer = _best_layer(choices, f"dev_{first.score_column}")
    overlaps = [find_overlap(probe.record, test.rows) for probe, test in zip(probes, tests, strict=True)]

    method = {name: first.record.get("settings", {}).get(name) for name in first.setting_columns}
    method |= {name: states.description.get(name) for name in first.reading_columns}
    method |= {"rounds": len(probes), "overlap": sum(overlap.sentences for overlap in overlaps)}
    rows = []
    for layer in layers:
        measures, doubts = first._measure(answers[layer], choices[layer])  # noqa: SLF001
        scored = answers[layer]["predictions"].query("is_scored")
        low, high = accuracy_interval(scored.label == scored.predicted, scored.group)
        row = {"layer": layer, **measures, "low": low, "high": high, **choices[layer], **method}
        row["final_norm"] = layer == states.normed_layer
        row["best"] = layer == best_layer
        row["warning"] = "; ".join(filter(None, [*doubts, max(overlaps).warning]))
        rows.append(row)
    tables = _stack_layers(answers)
    tables["predictions"] = tables["predictions"].drop(columns="group")
    return tables | {"scores": pd.DataFrame(rows)}


def with_warnings_given(scores: pd.DataFrame) -> pd.DataFrame:
    """Warn once for each distinct text in the column `warning`, and name the layers that have it."""
    doubtful = scores[scores.warning != ""]
    for text, rows in doubtful.groupby("warning", sort=False):
        warn(f"Layer {', '.join(map(str, rows.layer))}: {text}.")
    return scores


def check_width(fitted_width: int, width: int) -> None:
    if width != fitted_width:
        raise InputError(
            f"The probe was fitted to states of width {fitted_width}, but this model's have width {width}. Load the "
            "probe with the model that it was fitted to, or fit a new one."
        )


def _best_layer(choices: dict[int, Record], dev_score: str) -> Any:
    """The first of those with the highest score on dev. None if those scores were not kept."""
    scores = {layer: choice[dev_score] for layer, choice in choices.items() if dev_score in choice}
    return max(scores, key=lambda layer: scores[layer], default=None)


def _mean_choice(probes: Sequence[Probe], layer: int) -> Record:
    """The first round's settings, with the mean of all rounds' scores on train and dev."""
    place = probes[0].layers.index(layer)
    choices = [probe.record["choices"][place] for probe in probes]
    scores = [name for name in choices[0] if name.startswith(("dev_", "train_"))]
    return choices[0] | {name: float(np.mean([choice[name] for choice in choices])) for name in scores}


def _stack(parts: list[Tables]) -> Tables:
    return {name: pd.concat([tables[name] for tables in parts], ignore_index=True) for name in parts[0]}


def _stack_layers(answers: dict[int, Tables]) -> Tables:
    """Each table with the `layer` as its first column."""
    return _stack(
        [
            {name: table.assign(layer=layer)[["layer", *table]] for name, table in tables.items()}
            for layer, tables in answers.items()
        ]
    )
