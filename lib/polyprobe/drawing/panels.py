"""Grids of line plots, and the broken lines of the controls in them.

A function that draws into one panel takes `**place`, which is plotly's `row` and `col`, both counted from 1. A figure
with a single panel needs neither.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from polyprobe.drawing.labels import escape_for_plotly
from polyprobe.drawing.theme import NEAR_BLACK, control_line

_ROW_GAP = 62  # pixels, for one row's axis labels and the next row's headings
_AFTER_ALL_MODELS = 2000  # a rank in the legend; plotly's default is 1000
_LONE_LEVEL_REACH = 0.3  # how far a level reaches to each side where there is only one x, in units of x
_DOTS_REACH = 0.3  # how far a group of dots reaches to each side, where groups are 1 apart
_ACCURACY_PADDING = 3  # percentage points below the lowest score and above the highest


def panel_grid(rows: int, columns: int, headings: Sequence[str], panel_height: int) -> go.Figure:
    """An empty grid whose panels are `panel_height` pixels high. The headings go to the panels row by row."""
    height = rows * panel_height + (rows - 1) * _ROW_GAP
    figure = make_subplots(
        rows,
        columns,
        subplot_titles=[escape_for_plotly(heading) for heading in headings],
        vertical_spacing=_ROW_GAP / height if rows > 1 else 0,
        horizontal_spacing=0.07,
    )
    figure.update_annotations(font_size=12)
    return figure.update_layout(height=height)


def single_panel(height: int) -> go.Figure:
    return panel_grid(rows=1, columns=1, headings=[], panel_height=height)


def grid_place(index: int, columns: int) -> dict[str, int]:
    """The place of a panel, given its index from 0 in a grid that is filled row by row."""
    row, column = divmod(index, columns)
    return {"row": row + 1, "col": column + 1}


def mark_empty(figure: go.Figure, reason: str, **place: int) -> None:
    """Hide a panel's axes, and write in it why it is empty."""
    figure.add_scatter(x=[0], y=[0], mode="text", text=[reason], showlegend=False, hoverinfo="skip", **place)
    figure.update_xaxes(visible=False, **place)
    figure.update_yaxes(visible=False, **place)


def is_in_legend(figure: go.Figure, legend_group: str) -> bool:
    """Whether the figure has a trace of this group. The legend lists only the first, and a click there hides all."""
    return any(trace.legendgroup == legend_group for trace in figure.data)


def accuracy_range(*accuracies: pd.Series) -> list[float]:
    """The ends, in percent, of an axis that holds all these accuracies, which are shares from 0 to 1."""
    percentages = 100 * pd.concat(accuracies)
    return [percentages.min() - _ACCURACY_PADDING, percentages.max() + _ACCURACY_PADDING]


def add_percent_line(
    figure: go.Figure, shares: pd.Series, name: str, colour: str, legend_group: str, **place: int
) -> None:
    """Draw shares from 0 to 1, in percent, against their index: a solid line with a dot at each value."""
    figure.add_scatter(
        x=shares.index.tolist(),
        y=(100 * shares).round(2).tolist(),
        mode="lines+markers",
        marker={"color": colour, "size": 5},
        name=escape_for_plotly(name),
        legendgroup=legend_group,
        showlegend=not is_in_legend(figure, legend_group),
        **place,
    )


def add_control_line(
    figure: go.Figure, control: str, x: Sequence[float], percentages: Sequence[float], **place: int
) -> None:
    """Draw a control's broken line through the given points."""
    figure.add_scatter(
        x=list(x),
        y=[round(float(percentage), 2) for percentage in percentages],
        mode="lines",
        line=control_line(control),
        name=control,
        legendgroup=control,
        showlegend=not is_in_legend(figure, control),
        legendrank=_AFTER_ALL_MODELS,
        **place,
    )


def add_control_level(figure: go.Figure, control: str, x: Sequence[float], percentage: float, **place: int) -> None:
    """Draw a control as a level line from the least of `x` to the greatest."""
    start = float(min(x))
    end = float(max(x))
    if start == end:
        start -= _LONE_LEVEL_REACH
        end += _LONE_LEVEL_REACH
    add_control_line(figure, control, [start, end], [percentage, percentage], **place)


def spread_dots(position: int, count: int) -> list[float]:
    """The x of each of `count` dots, which stand side by side around `position` so that none hides another."""
    if count == 1:
        return [position]
    return np.linspace(position - _DOTS_REACH, position + _DOTS_REACH, count).round(3).tolist()


def add_mean_line(figure: go.Figure, position: int, mean: float, **place: int) -> None:
    """Draw a level line through the dots around `position`."""
    figure.add_scatter(
        x=[position - 1.2 * _DOTS_REACH, position + 1.2 * _DOTS_REACH],
        y=[round(float(mean), 2)] * 2,
        mode="lines",
        line={"color": NEAR_BLACK, "width": 2},
        showlegend=False,
        hovertemplate="mean: %{y}<extra></extra>",
        **place,
    )
