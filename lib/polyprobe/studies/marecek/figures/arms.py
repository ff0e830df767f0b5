"""The three arms of the planned comparison, with every model as a point."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.drawing.labels import escape_for_plotly
from polyprobe.drawing.layout import add_title_and_notes
from polyprobe.drawing.panels import panel_grid
from polyprobe.drawing.theme import BLUE, GREEN, NEAR_BLACK, ORANGE

_ARMS = {
    "A": ("A: one target", BLUE),
    "B": ("B: all targets", ORANGE),
    "C": ("C: one target,<br>B's updates", GREEN),
}
_SPREAD = 0.3  # how far the points of an arm reach to each side, where arms are 1 apart
_NOTE = "A dot is one model, with its language if it has one. A line is an arm's mean. Each panel has its own scale."


def arms(models: pd.DataFrame, source: str) -> go.Figure:
    """Draw the primary measure of every model, by arm.

    There is a panel for each architecture. If more languages help, B lies above both A and C. If only more training
    helps, C lies as high as B. The heading gives the mean of the untrained models, which would lie far below.

    Args:
        models: The `models` of `studies.arms`. It needs the columns architecture, arm, model and primary. If it has
            `languages`, each model with one target is labelled with it.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The figure.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> models = pd.DataFrame({"arm": list("AABC"), "model": list("wxyz"), "primary": [50, 52, 55, 54]})
        >>> figure = views.arms(models.assign(architecture="Transformer"), "Made-up numbers.")
        >>> figure.data[1].y  # the mean of arm A
        (51.0, 51.0)
    """
    check_table(models, "models", ["architecture", "arm", "model", "primary"])
    panels = list(models.groupby("architecture", sort=False))
    headings = [_heading(str(architecture), rows) for architecture, rows in panels]
    figure = panel_grid(rows=1, columns=len(panels), headings=headings, panel_height=420)
    for column, (_, rows) in enumerate(panels, 1):
        for position, arm in enumerate(_ARMS):
            _add_arm(figure, rows[rows.arm == arm], position, colour=_ARMS[arm][1], column=column)
    names = [name for name, _ in _ARMS.values()]
    figure.update_xaxes(tickvals=list(range(len(_ARMS))), ticktext=names, range=[-0.5, 2.5], showgrid=False)
    figure.update_yaxes(title_text="primary measure (%)", col=1)
    figure.update_layout(showlegend=False)
    return add_title_and_notes(figure, "More target languages, or more training?", source, _NOTE)


def _heading(architecture: str, models: pd.DataFrame) -> str:
    untrained = models.primary[models.arm == "untrained"]
    return architecture if untrained.empty else f"{architecture} (untrained: {untrained.mean():.1f})"


def _language_labels(models: pd.DataFrame) -> list[str]:
    """The target of each model that has only one. Several are joined by "+", and get no label."""
    return ["" if "+" in languages else escape_for_plotly(languages) for languages in models.get("languages", [])]


def _add_arm(figure: go.Figure, models: pd.DataFrame, position: int, colour: str, column: int) -> None:
    offsets = np.linspace(-_SPREAD, _SPREAD, len(models)) if len(models) > 1 else np.zeros(len(models))
    figure.add_scatter(
        x=(position + offsets).tolist(),
        y=models.primary.round(2).tolist(),
        text=_language_labels(models),
        textposition="top center",
        hovertext=models.model.map(escape_for_plotly).tolist(),
        mode="markers+text",
        marker={"color": colour, "size": 8},
        hovertemplate="%{hovertext}: %{y}<extra></extra>",
        row=1,
        col=column,
    )
    mean = round(float(models.primary.mean()), 2)
    figure.add_scatter(
        x=[position - 1.2 * _SPREAD, position + 1.2 * _SPREAD],
        y=[mean, mean],
        mode="lines",
        line={"color": NEAR_BLACK, "width": 2},
        hovertemplate="mean: %{y}<extra></extra>",
        row=1,
        col=column,
    )
