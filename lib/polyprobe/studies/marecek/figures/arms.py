"""The arms of the planned comparison, with every model as a point."""

import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.drawing.labels import escape_for_plotly
from polyprobe.drawing.layout import add_title_and_notes
from polyprobe.drawing.panels import add_mean_line, is_in_legend, panel_grid, spread_dots
from polyprobe.drawing.theme import nth_marker

_ARMS = {
    "A": "one target",
    "M": "mixed targets,<br>one for each<br>sentence",
    "C": "one target,<br>trained longer",
    "B": "all targets",
}
_NOTE = "A dot is one model, and a line is an arm's mean. Each panel has its own scale."


def arms(models: pd.DataFrame, source: str) -> go.Figure:
    """Draw the primary measure of every model, by arm.

    There is a panel for each architecture. The arms with little training stand on the left, and those with much on the
    right. If more languages help, an arm with several targets lies above its neighbour with one. The heading gives the
    mean of the untrained models, which would lie far below.

    Args:
        models: The `models` of `studies.arms`. It needs the columns architecture, arm, model and primary. If it has
            `languages`, they give each dot its colour and shape.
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
    trained = models[models.arm.isin(_ARMS)]
    shown_arms = [arm for arm in _ARMS if arm in set(trained.arm)]
    target_sets = sorted(_targets(trained).unique(), key=lambda targets: "+" in targets)
    for column, (_, rows) in enumerate(panels, 1):
        for position, arm in enumerate(shown_arms):
            _add_arm(figure, rows[rows.arm == arm], position, target_sets, column)
    positions = list(range(len(shown_arms)))
    names = [_ARMS[arm] for arm in shown_arms]
    figure.update_xaxes(tickvals=positions, ticktext=names, tickangle=0, range=[-0.5, len(names) - 0.5], showgrid=False)
    figure.update_yaxes(title_text="primary measure (%)", col=1)
    figure.update_layout(legend_title_text="into", showlegend="languages" in models)
    return add_title_and_notes(figure, "More target languages, or more training?", source, _NOTE, bottom=60)


def _heading(architecture: str, models: pd.DataFrame) -> str:
    untrained = models.primary[models.arm == "untrained"]
    return architecture if untrained.empty else f"{architecture} (untrained: {untrained.mean():.1f})"


def _targets(models: pd.DataFrame) -> pd.Series:
    """Each model's target languages, joined by "+"."""
    return models.languages if "languages" in models else pd.Series("", models.index)


def _add_arm(figure: go.Figure, models: pd.DataFrame, position: int, target_sets: list[str], column: int) -> None:
    """A dot's colour and shape come from the place of its targets in `target_sets`."""
    models = models.assign(x=spread_dots(position, len(models)), languages=_targets(models).to_numpy())
    for targets, rows in models.groupby("languages", sort=False):
        name = escape_for_plotly(targets)
        number = target_sets.index(str(targets)) + 1
        figure.add_scatter(
            x=rows.x.tolist(),
            y=rows.primary.round(2).tolist(),
            hovertext=rows.model.map(escape_for_plotly).tolist(),
            hovertemplate="%{hovertext}: %{y}<extra></extra>",
            mode="markers",
            marker=nth_marker(number),
            name=name,
            legendgroup=name,
            legendrank=number,
            showlegend=not is_in_legend(figure, name),
            row=1,
            col=column,
        )
    add_mean_line(figure, position, models.primary.mean(), row=1, col=column)
