"""A probe's scores beside those of the same probe on states that should know less."""

from dataclasses import replace

import numpy as np
import pandas as pd

from polyprobe.encoders.protocol import Encoder, Layers, chosen_layers
from polyprobe.probes.probe import Fitting, Probe, evaluate, with_warnings_given
from polyprobe.probes.states import States, states_of
from polyprobe.probes.task import WORD, Task


def measure(
    kind: type[Probe], model: Encoder | States, task: Task, layers: Layers, fitting: Fitting, controls: bool
) -> pd.DataFrame:
    """The table that `probes.sentence`, `words` and `structural` return."""
    if controls and not isinstance(model, States):
        layers = chosen_layers(model, layers)
        model = states_with_layer_0(model, layers)
    states, layers = states_of(model, layers)
    scores = evaluate(kind, states, task, layers, fitting)["scores"]
    if controls:
        scores = with_controls(scores, kind, states, task, fitting, untrained_layers=layers)
    return with_warnings_given(scores)


def states_with_layer_0(encoder: Encoder, layers: tuple[int, ...]) -> States:
    return States(encoder, [layer for layer in encoder.layers if layer == 0 or layer in layers])


def with_controls(
    scores: pd.DataFrame,
    kind: type[Probe],
    states: States,
    task: Task,
    fitting: Fitting,
    untrained_layers: tuple[int, ...],
) -> pd.DataFrame:
    """Add layer_0 and untrained, and for words control_task and selectivity. One that cannot be had is NaN."""
    layers = tuple(scores.layer)

    def score_by_layer(name: str, control_states: States, control: Task, chosen: tuple[int, ...]) -> pd.Series:
        table = evaluate(kind, control_states, control, chosen, fitting.within(name))["scores"]
        return table.set_index("layer")[kind.score_column]

    scores = scores.assign(layer_0=np.nan, untrained=np.nan)
    if 0 in layers:
        scores["layer_0"] = scores[kind.score_column][layers.index(0)]
    elif 0 in states.layers:
        scores["layer_0"] = score_by_layer("layer 0", states, task, (0,)).item()
    untrained_states = states.untrained(fitting.seed)
    if untrained_states is not None:
        scores["untrained"] = scores.layer.map(score_by_layer("untrained", untrained_states, task, untrained_layers))
    if task.kind != WORD:
        return scores

    scores["control_task"] = np.nan
    control = control_task(task, fitting.seed)
    if control.split("train").rows.label.nunique() > 1:  # a few forms may all draw the same label
        scores["control_task"] = scores.layer.map(score_by_layer("control task", states, control, layers))
    return scores.assign(selectivity=scores.accuracy - scores.control_task)


def control_task(task: Task, seed: int) -> Task:
    """Hewitt and Liang's control task: each word form gets one label, drawn at random from those of the training rows.

    The label has nothing to do with language, so a probe can learn it only by remembering the form.
    """
    form_numbers, forms = pd.factorize(pd.Series(task.forms()))
    training_labels = task.split("train").rows.label.to_numpy()
    label_of_form = np.random.default_rng(seed).choice(training_labels, size=len(forms))
    return replace(task, rows=task.rows.assign(label=label_of_form[form_numbers]))
