"""Transfer matrices: the score of a probe that was fitted on one language, in each other language."""

import pandas as pd
import plotly.graph_objects as go

from polyprobe.views._labels import column_axis, distinct_names, escape_for_plotly, label_margin, row_axis
from polyprobe.views._layout import FIGURE_WIDTH, Margin, PlotArea, outer_layout, side_by_side
from polyprobe.views._theme import SCORE_SCALE, Spec

NO_MODEL = "no model"  # the last row of each matrix
TRANSFER_NOTE = (
    "Accuracy in percent, and for trees UUAS, in the layer that the fitted language's dev set chose. A label that this "
    f"language lacks counts as wrong. The row '{NO_MODEL}' is each language's own commonest label, or its "
    "neighbour chain."
)
TRANSFER_COLOURS = {"cmin": 0, "cmax": 100, "colorscale": SCORE_SCALE, "showscale": False}

# All in pixels.
_ROW_HEIGHT = 26
_GAP_BETWEEN_TASKS = 85


def transfer_matrices(transfer: pd.DataFrame, title: str, source: str) -> go.Figure:
    """Draw how well probes transfer between languages, with a matrix for each task and model.

    A row is the language that the probe was fitted on, and a column the one that it is scored on. A cell gives its
    score in percent, and as a colour from dark blue at 0 to yellow at 100. The last row needs no model: read each
    column against it, since languages differ in how hard a task is.

    Args:
        transfer: Rows of `studies.language_transfer`. They need the columns model, task, fitted_on, scored_on, layer,
            score, low, high and own_baseline.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The figure.

    Examples:
        >>> from polyprobe import studies, views
        >>> transfer = studies.language_transfer(studies.load("quick"))
        >>> views.transfer_matrices(transfer, "Transfer", "A demonstration.").data[0].y
        ('en', 'de', 'fi', 'tr', 'no model')
    """
    models = list(transfer.model.unique())
    tasks = list(transfer.task.unique())
    heights = [_ROW_HEIGHT * (transfer.fitted_on[transfer.task == task].nunique() + 1) for task in tasks]
    total_height = sum(heights) + _GAP_BETWEEN_TASKS * (len(tasks) - 1)
    margin = Margin(left=label_margin([NO_MODEL, *transfer.fitted_on]), right=20, top=70, bottom=50)
    width = (FIGURE_WIDTH - margin.right - len(models) * margin.left) / len(models)
    layout = outer_layout(FIGURE_WIDTH, total_height, title, [TRANSFER_NOTE, source], margin)
    layout["coloraxis2"] = TRANSFER_COLOURS

    traces = []
    top = total_height
    for number, (task, height) in enumerate(zip(tasks, heights, strict=True)):
        areas = side_by_side(len(models), width, gap=margin.left, first_axes=1 + number * len(models))
        domain = [(top - height) / total_height, top / total_height]
        for model, area in zip(models, areas, strict=True):
            trace = transfer_trace(transfer[(transfer.task == task) & (transfer.model == model)], area)
            traces.append(trace)
            layout |= transfer_axes(trace, area, width, height, domain)
            layout["annotations"].append(area.heading(f"{task}, {model}", top=domain[1]))
        top -= height + _GAP_BETWEEN_TASKS
    return go.Figure({"data": traces, "layout": layout})


def transfer_trace(rows: pd.DataFrame, area: PlotArea) -> Spec:
    """The heat map of one model and task. Its colours are `TRANSFER_COLOURS`, as the layout's second colour axis."""
    sources = list(rows.fitted_on.unique())
    targets = list(rows.scored_on.unique())
    cells = rows.assign(percent=100 * rows.score, hover=[_describe_cell(row) for _, row in rows.iterrows()])
    percentages = cells.pivot(index="fitted_on", columns="scored_on", values="percent").loc[sources, targets]
    hovers = cells.pivot(index="fitted_on", columns="scored_on", values="hover").loc[sources, targets]
    baselines = 100 * rows.groupby("scored_on").own_baseline.first()[targets]
    return {
        "type": "heatmap",
        "x": distinct_names(targets),
        "y": distinct_names([*sources, NO_MODEL]),
        "z": [*percentages.to_numpy().tolist(), baselines.tolist()],
        "xaxis": area.x,
        "yaxis": area.y,
        "xgap": 1,
        "ygap": 1,
        "coloraxis": "coloraxis2",
        "texttemplate": "%{z:.0f}",
        "textfont": {"size": 11},
        "hovertext": [*hovers.to_numpy().tolist(), [f"{baseline:.1f}" for baseline in baselines]],
        "hovertemplate": "%{y} → %{x}: %{hovertext}<extra></extra>",
    }


def transfer_axes(trace: Spec, area: PlotArea, width: float, height: float, domain: list[float]) -> Spec:
    x_axis = column_axis(trace["x"], "scored on", width, fixedrange=True)
    y_axis = row_axis(trace["y"], "fitted on", height, domain=domain, fixedrange=True)
    return area.axes(x_axis, y_axis)


def describe_score(row: pd.Series) -> str:
    """A row of the table in words, such as "61.0% (57.9 to 64.2) in layer 7"."""
    return f"{row.score:.1%} ({100 * row.low:.1f} to {100 * row.high:.1f}) in layer {row.layer}"


def _describe_cell(row: pd.Series) -> str:
    description = describe_score(row)
    if row.get("unseen", 0) > 0:
        description += f"; {row.unseen / row.examples:.0%} of the words have a label that {row.fitted_on} lacks"
    return escape_for_plotly(description)
