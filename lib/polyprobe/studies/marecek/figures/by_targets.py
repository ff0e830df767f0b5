"""One panel of a measure against the number of target languages. Mareček's Figures 4, 5 and 8 are grids of these."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from polyprobe.drawing.labels import escape_for_plotly
from polyprobe.drawing.panels import add_control_level, is_in_legend
from polyprobe.drawing.theme import SeriesStyle

DOTS_NOTE = "Dots are single models; lines join their means."


def add_models(
    figure: go.Figure,
    scores: pd.DataFrame,
    values: pd.Series,
    series_column: str,
    styles: Mapping[int, SeriesStyle],
    **place: int,
) -> None:
    """Draw a dot for each row of `scores`, at its number of `targets` and its entry of `values`.

    The rows that agree in `series_column`, which is a layer or a size of bridge, form a series. A series has one of
    the `styles`, and a line through its mean at each number of targets.
    """
    for key, series in scores.assign(value=values).groupby(series_column):
        name, colour = styles[key]
        means = series.groupby("targets").value.mean()
        figure.add_scatter(
            x=means.index.tolist(),
            y=means.round(2).tolist(),
            mode="lines",
            line={"color": colour, "width": 2},
            name=name,
            legendgroup=name,
            showlegend=not is_in_legend(figure, name),
            **place,
        )
        figure.add_scatter(
            x=series.targets.tolist(),
            y=series.value.round(2).tolist(),
            text=series.model.map(escape_for_plotly).tolist(),
            mode="markers",
            marker={"color": colour, "size": 5},
            name=name,
            legendgroup=name,
            showlegend=False,
            **place,
        )
    figure.update_xaxes(tickvals=sorted(set(scores.targets.tolist())), **place)


def add_mean_controls(
    figure: go.Figure, controls: pd.DataFrame, measure: str, targets: pd.Series, **place: int
) -> None:
    """Draw each `control` as a level across all `targets`, at its mean of the column `measure`, in percent."""
    means = controls.groupby("control", sort=False)[measure].mean().dropna()
    for control, mean in means.items():
        add_control_level(figure, str(control), targets.tolist(), 100 * mean, **place)
