"""Transfer matrices: the score of a probe that was fitted on one language, in each other language."""

from textwrap import wrap

import pandas as pd
import plotly.graph_objects as go
from plotly.colors import get_colorscale

from polyprobe.checks import check_table
from polyprobe.drawing.labels import (
    CHARACTER_WIDTH,
    column_axis,
    distinct_names,
    escape_for_plotly,
    label_margin,
    row_axis,
)
from polyprobe.drawing.layout import FIGURE_WIDTH, Margin, PlotArea, outer_layout, side_by_side
from polyprobe.drawing.theme import Spec

TRANSFER_NOTE = (
    "Accuracy in percent on the labels that both languages have, and for trees UUAS, in the layer that the fitted "
    "language's dev set chose. Below it, and as the colour, is the gain in points over the commonest of those labels, "
    "or over the neighbour chain: blue for a gain, and red for a loss."
)
TRANSFER_COLOURS = {"cmin": -80, "cmax": 80, "colorscale": get_colorscale("RdBu"), "showscale": False}
NO_SHARED_LABEL = "the two languages have no label in common"
_MODELS_PER_ROW = 2

# All in pixels.
_ROW_HEIGHT = 32
_GAP_BETWEEN_ROWS = 85


def transfer_matrices(transfer: pd.DataFrame, title: str, source: str) -> go.Figure:
    """Draw how well probes transfer between languages, with a matrix for each task and model.

    A row is the language that the probe was fitted on, and a column the one that it is scored on. A cell gives its
    score in percent, and its gain over the baseline that needs no model. The gain is also its colour: blue above 0,
    and red below. Each cell has a baseline of its own, since each pair of languages shares other labels.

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
        ('en', 'de', 'fi', 'tr')
    """
    check_table(
        transfer,
        "transfer",
        ["model", "task", "fitted_on", "scored_on", "layer", "score", "low", "high", "own_baseline"],
    )
    models = list(transfer.model.unique())
    per_row = min(len(models), _MODELS_PER_ROW)
    rows = [
        (task, models[start : start + per_row])
        for task in transfer.task.unique()
        for start in range(0, len(models), per_row)
    ]
    heights = [_ROW_HEIGHT * transfer.fitted_on[transfer.task == task].nunique() for task, _ in rows]
    total_height = sum(heights) + _GAP_BETWEEN_ROWS * (len(rows) - 1)
    margin = Margin(left=label_margin(transfer.fitted_on), right=20, top=70, bottom=50)
    width = (FIGURE_WIDTH - margin.right - per_row * margin.left) / per_row
    layout = outer_layout(FIGURE_WIDTH, total_height, title, [TRANSFER_NOTE, source], margin)
    layout["coloraxis2"] = TRANSFER_COLOURS

    traces: list[Spec] = []
    top = total_height
    for (task, models_of_row), height in zip(rows, heights, strict=True):
        areas = side_by_side(per_row, width, gap=margin.left, first_axes=1 + len(traces))
        domain = [(top - height) / total_height, top / total_height]
        for model, area in zip(models_of_row, areas, strict=False):
            trace = transfer_trace(transfer[(transfer.task == task) & (transfer.model == model)], area)
            traces.append(trace)
            layout |= transfer_axes(trace, area, width, height, domain)
            heading = area.heading(f"{task}, {model}", top=domain[1])
            heading["text"] = "<br>".join(
                map(escape_for_plotly, wrap(f"{task}, {model}", int(width / CHARACTER_WIDTH)))
            )
            layout["annotations"].append(heading)
        top -= height + _GAP_BETWEEN_ROWS
    return go.Figure({"data": traces, "layout": layout})


def transfer_trace(rows: pd.DataFrame, area: PlotArea) -> Spec:
    """The heat map of one model and task. Its colours are `TRANSFER_COLOURS`, as the layout's second colour axis."""
    sources = list(rows.fitted_on.unique())
    targets = list(rows.scored_on.unique())
    gains = 100 * (rows.score - rows.own_baseline)
    texts = [f"{100 * score:.0f}<br>{round(gain):+d}" for score, gain in zip(rows.score, gains, strict=True)]
    cells = rows.assign(gain=gains.round(2), text=texts, hover=[_describe_cell(row) for _, row in rows.iterrows()])

    def matrix(column: str, if_missing: object) -> list[list[object]]:
        table = cells.pivot(index="fitted_on", columns="scored_on", values=column).loc[sources, targets]
        return table.fillna(if_missing).to_numpy().tolist()

    return {
        "type": "heatmap",
        "x": distinct_names(targets),
        "y": distinct_names(sources),
        "z": matrix("gain", 0),
        "xaxis": area.x,
        "yaxis": area.y,
        "xgap": 1,
        "ygap": 1,
        "coloraxis": "coloraxis2",
        "text": matrix("text", "–"),
        "texttemplate": "%{text}",
        "textfont": {"size": 10},
        "hovertext": matrix("hover", NO_SHARED_LABEL),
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
    if row.get("coverage", 1) < 1:
        description += f", on the {row.coverage:.0%} of the words whose label {row.fitted_on} has"
    return escape_for_plotly(description)
