"""Mareček's Figure 4: accuracy on the probing tasks, by the number of target languages."""

import math

import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.drawing.layers import scaling_note
from polyprobe.drawing.layout import add_title_and_notes
from polyprobe.drawing.panels import accuracy_range, add_control_level, grid_place, mark_empty, panel_grid
from polyprobe.drawing.probing import PANELS_PER_ROW, no_controls, shortcut_warnings, warning_line
from polyprobe.drawing.theme import bridge_styles, layer_styles
from polyprobe.studies.marecek.figures.by_targets import DOTS_NOTE, add_mean_controls, add_models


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

    styles = {  # by the column whose values each get a line
        "bridge_heads": bridge_styles(scores.bridge_heads[scores.bridge_heads > 0]),
        "layer": layer_styles(scores.layer[scores.bridge_heads == 0]),
    }
    for task_index, task in enumerate(task_names):
        task_scores = scores[scores.task == task]
        task_controls = controls[controls.task == task]
        y_range = accuracy_range(task_scores.accuracy, task_scores.majority, task_controls.accuracy)
        for side, is_bridge in enumerate((True, False)):
            place = grid_place(2 * task_index + side, PANELS_PER_ROW)
            panel = task_scores[(task_scores.bridge_heads > 0) == is_bridge]
            if panel.empty:
                mark_empty(figure, "not run", **place)
                continue
            series_column = "bridge_heads" if is_bridge else "layer"
            add_models(figure, panel, 100 * panel.accuracy, series_column, styles[series_column], **place)
            add_control_level(figure, "majority class", panel.targets.tolist(), 100 * panel.majority.iloc[0], **place)
            panel_controls = task_controls[(task_controls.bridge_heads > 0) == is_bridge]
            add_mean_controls(figure, panel_controls, "accuracy", panel.targets, **place)
            figure.update_yaxes(range=y_range, **place)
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
