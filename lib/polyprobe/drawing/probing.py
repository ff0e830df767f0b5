"""One model's accuracy on the probing tasks by layer, beside the controls."""

import math
from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.drawing.labels import escape_for_plotly
from polyprobe.drawing.layers import LAYERS_NOTE, RELATIVE_DEPTH, scaling_note, set_layer_ticks, with_relative_depth
from polyprobe.drawing.layout import add_title_and_notes
from polyprobe.drawing.panels import (
    accuracy_range,
    add_control_level,
    add_control_line,
    add_percent_line,
    grid_place,
    panel_grid,
)
from polyprobe.drawing.theme import RED, nth_colour

PANELS_PER_ROW = 4


def probing_by_layer(
    scores: pd.DataFrame,
    title: str,
    source: str,
    controls: pd.DataFrame | None = None,
    *,
    depths: Mapping[str, int] | None = None,
) -> go.Figure:
    """Draw probing accuracy by layer, with a panel for each task.

    The x axis is the layer, where 0 is the embeddings, and the y axis is accuracy in percent. Each `stage` has a solid
    line in a colour of its own; without that column, each `model` has. A line is the mean over seeds. Broken lines are
    the majority class and the controls. A red line in a heading names a control that nearly solves the task.

    Args:
        scores: Rows of `probes.sentence`. They need the columns layer, accuracy and majority, of which the last two are
            shares from 0 to 1. The columns task, stage and model are optional.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.
        controls: Rows of `probes.controls`, with the columns control and accuracy. A control that was scored at several
            values of layer is drawn by layer, and any other as a level. Without a column task, they go in every panel.
        depths: Each `model`'s number of layers above the embeddings. The x axis is then the relative depth, from 0 to
            1. Controls with a column layer then need the column model too.

    Returns:
        The figure.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> scores = pd.DataFrame({"layer": [0, 1, 2], "accuracy": [0.55, 0.80, 0.75], "majority": 0.5})
        >>> figure = views.probing_by_layer(scores, "Tense", "Made-up numbers.")
        >>> [(line.name, line.y) for line in figure.data]
        [('probe', (55.0, 80.0, 75.0)), ('majority class', (50.0, 50.0))]
    """
    check_table(scores, "scores", ["layer", "accuracy", "majority"])
    if controls is not None:
        check_table(controls, "controls", ["control", "accuracy"], may_be_empty=True)
    if depths is not None:
        scores = with_relative_depth(scores, depths)
        if controls is not None and "layer" in controls:
            controls = with_relative_depth(controls, depths)
    x_title = "layer" if depths is None else RELATIVE_DEPTH
    line_of_row = scores.get("stage", scores.get("model", "probe"))
    scores = scores.assign(task=scores.get("task", ""), line=line_of_row)
    tasks = list(scores.task.unique())
    line_names = list(scores.line.unique())
    warnings = shortcut_warnings(controls)
    if len(tasks) == 1 and "" in warnings:  # the controls name no task, so their warning is about the only one
        warnings = {tasks[0]: warnings[""]}

    columns = min(PANELS_PER_ROW, len(tasks))
    rows = math.ceil(len(tasks) / columns)
    figure = panel_grid(rows, columns, tasks, panel_height=140 if len(tasks) > 1 else 280)
    for heading, task in zip(figure.layout.annotations, tasks, strict=False):
        heading.text += warning_line(warnings.get(task))
    if warnings and not figure.layout.annotations:  # a task without a name has no heading to carry the warning
        title = f"{title} ({warnings[tasks[0]]})".strip()

    for index, (task, panel) in enumerate(scores.groupby("task", sort=False)):
        place = grid_place(index, columns)
        for name, line in panel.groupby("line", sort=False):
            colour = nth_colour(line_names.index(name) + 1)
            add_percent_line(figure, line.groupby("layer").accuracy.mean(), name, colour, legend_group=name, **place)
        task_controls = no_controls(panel) if controls is None else _controls_of_task(controls, task)
        _add_controls_by_layer(figure, panel, task_controls, **place)
        figure.update_yaxes(range=accuracy_range(panel.accuracy, panel.majority, task_controls.accuracy), **place)
        is_lowest_in_column = index + columns >= len(tasks)
        figure.update_xaxes(title_text=x_title if is_lowest_in_column else None, **place)
    figure.update_yaxes(title_text="accuracy (%)", col=1)
    if depths is None:
        set_layer_ticks(figure, scores.layer, max_ticks=7)
    note = f"{LAYERS_NOTE} Broken lines are controls.{scaling_note(scores)}"
    return add_title_and_notes(figure, title, source, note)


def no_controls(scores: pd.DataFrame) -> pd.DataFrame:
    """A table of controls that has the columns of `scores` and no rows."""
    return scores[:0].assign(control="")


def _controls_of_task(controls: pd.DataFrame, task: object) -> pd.DataFrame:
    if "task" not in controls:
        return controls
    return controls[controls.task == task]


def _add_controls_by_layer(figure: go.Figure, scores: pd.DataFrame, controls: pd.DataFrame, **place: int) -> None:
    """Draw the majority class and the controls of one task, across the layers of its `scores`."""
    layers = scores.layer.tolist()
    add_control_level(figure, "majority class", layers, 100 * scores.majority.iloc[0], **place)
    for control, rows in controls.groupby("control", sort=False):
        if "layer" in rows and rows.layer.nunique() > 1:
            means = 100 * rows.groupby("layer").accuracy.mean()
            add_control_line(figure, str(control), means.index.tolist(), means.tolist(), **place)
        else:
            add_control_level(figure, str(control), layers, 100 * rows.accuracy.mean(), **place)


def shortcut_warnings(controls: pd.DataFrame | None) -> dict[str, str]:
    """For each task that a control nearly solves, the words that say so. A task with no name has an empty key."""
    if controls is None or "nearly_solves" not in controls:
        return {}
    shortcuts = controls[controls.nearly_solves.eq(True)]  # the column may have missing values
    tasks = shortcuts.get("task", [""] * len(shortcuts))
    return {task: f"nearly solved by {control}" for task, control in zip(tasks, shortcuts.control, strict=True)}


def warning_line(warning: str | None) -> str:
    """A small red line to add to a panel's heading, or nothing if there is no warning."""
    if warning is None:
        return ""
    return f'<br><span style="color:{RED};font-size:10px">{escape_for_plotly(warning)}</span>'
