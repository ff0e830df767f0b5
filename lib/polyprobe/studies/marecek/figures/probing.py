"""Mareček's Figure 4: accuracy on the probing tasks, by the number of target languages."""

import math
from typing import NamedTuple

import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.drawing.layers import scaling_note
from polyprobe.drawing.layout import add_title_and_notes
from polyprobe.drawing.panels import (
    accuracy_range,
    add_control_level,
    grid_place,
    mark_empty,
    panel_grid,
)
from polyprobe.drawing.probing import PANELS_PER_ROW, no_controls, shortcut_warnings, warning_line
from polyprobe.drawing.theme import SeriesStyle, bridge_styles, layer_styles
from polyprobe.studies.marecek.figures.by_targets import DOTS_NOTE, add_mean_controls, add_models


class _Architecture(NamedTuple):
    """What Figure 4 draws of the bridges, or of the Transformers."""

    scores: pd.DataFrame
    controls: pd.DataFrame
    series_column: str  # each of its values gets a line
    styles: dict[int, SeriesStyle]


def probing_accuracy(
    scores: pd.DataFrame, tasks: pd.DataFrame, source: str, controls: pd.DataFrame | None = None
) -> go.Figure:
    """Draw probing accuracy by the number of target languages: Mareček's Figure 4.

    Each task has two panels with the same y axis, which is accuracy in percent. The x axis is the number of target
    languages. The left panel has the bridges in orange, darker for more heads. The right one has the Transformer's
    layers in blue, darker for a higher layer, and its embeddings in grey. A dot is one model, and a solid line joins
    the means. Broken level lines are the majority class and the controls. A red line in a heading names a control
    that nearly solves the task, and a panel without scores says "not run".

    Args:
        scores: From `studies.probing_scores`. It needs the columns task, model, targets, bridge_heads (0 for a
            Transformer), layer, accuracy and majority. The last two are shares from 0 to 1.
        tasks: From `studies.probing_tasks`. Its column task lists the tasks to draw, in order.
        source: The line below the figure that says where the numbers come from.
        controls: From `studies.probing_controls`, with the columns control, task, bridge_heads and accuracy.

    Returns:
        The figure.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> scores = pd.DataFrame(
        ...     {
        ...         "task": "Tense",
        ...         "model": ["de", "fi", "de+fi"],
        ...         "targets": [1, 1, 2],
        ...         "bridge_heads": 10,
        ...         "layer": 2,
        ...         "accuracy": [0.6, 0.7, 0.9],
        ...         "majority": 0.5,
        ...     }
        ... )
        >>> figure = views.probing_accuracy(scores, pd.DataFrame({"task": ["Tense"]}), "Made-up numbers.")
        >>> figure.data[0].y  # the means with one target and with two
        (65.0, 90.0)
    """
    check_table(scores, "scores", ["task", "model", "targets", "bridge_heads", "layer", "accuracy", "majority"])
    check_table(tasks, "tasks", ["task"])
    if controls is None:
        controls = no_controls(scores)
    task_names = list(tasks.task)
    warnings = shortcut_warnings(controls)
    rows = math.ceil(2 * len(task_names) / PANELS_PER_ROW)
    figure = _grid_of_task_pairs(task_names, warnings, rows)

    bridges = scores[scores.bridge_heads > 0]
    transformers = scores[scores.bridge_heads == 0]
    is_bridge_control = controls.bridge_heads > 0
    left_and_right = [
        _Architecture(bridges, controls[is_bridge_control], "bridge_heads", bridge_styles(bridges.bridge_heads)),
        _Architecture(transformers, controls[~is_bridge_control], "layer", layer_styles(transformers.layer)),
    ]
    for task_index, task in enumerate(task_names):
        task_scores = scores[scores.task == task]
        y_range = accuracy_range(task_scores.accuracy, task_scores.majority, controls[controls.task == task].accuracy)
        for side, architecture in enumerate(left_and_right):
            _add_task_panel(figure, architecture, task, y_range, **grid_place(2 * task_index + side, PANELS_PER_ROW))
    figure.update_yaxes(title_text="accuracy (%)", col=1)
    figure.update_xaxes(title_text="target languages", row=rows)

    note = (
        f"{DOTS_NOTE} Broken lines are controls; an untrained Transformer counts with its top layer. "
        f"A task's two panels share their axis.{scaling_note(scores)}"
    )
    if warnings:
        note += " A task that is nearly solved without a model is in no mean over tasks."
    return add_title_and_notes(figure, "Figure 4. Probing tasks by number of target languages", source, note)


def _grid_of_task_pairs(tasks: list[str], warnings: dict[str, str], rows: int) -> go.Figure:
    """An empty grid with a panel for each task's bridges, and next to it one for its Transformers."""
    headings = []
    for task in tasks:
        headings += [f"{task}: Bridge", f"{task}: Transformer"]
    figure = panel_grid(rows, PANELS_PER_ROW, headings, panel_height=140)
    for index, heading in enumerate(figure.layout.annotations):
        task = tasks[index // 2]
        two_lines = heading.text.replace(": ", "<br>")
        heading.update(text=two_lines + warning_line(warnings.get(task)), font_size=11)
    return figure


def _add_task_panel(
    figure: go.Figure, architecture: _Architecture, task: str, y_range: list[float], **place: int
) -> None:
    """Draw one architecture's models and controls on one task."""
    scores = architecture.scores[architecture.scores.task == task]
    if scores.empty:
        mark_empty(figure, "not run", **place)
        return
    controls = architecture.controls[architecture.controls.task == task]
    add_models(figure, scores, 100 * scores.accuracy, architecture.series_column, architecture.styles, **place)
    add_control_level(figure, "majority class", scores.targets.tolist(), 100 * scores.majority.iloc[0], **place)
    add_mean_controls(figure, controls, "accuracy", scores.targets, **place)
    figure.update_yaxes(range=y_range, **place)
