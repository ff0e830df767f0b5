"""What a model holds beside what it uses: by layer, and by head."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.drawing.layers import set_layer_ticks
from polyprobe.drawing.layout import add_title_and_notes
from polyprobe.drawing.panels import accuracy_range, add_control_level, is_in_legend, mark_empty, panel_grid
from polyprobe.drawing.theme import BLUE, GREEN, GREY, NEAR_BLACK, ORANGE, RED, SCORE_SCALE, Spec
from polyprobe.stats.many_tests import FAMILY_ERROR_RATE, corrected_p

_EDIT_STYLES = {  # the name in the legend, the colour and the marker
    "erase": ("erased", ORANGE, "square"),
    "flip": ("flipped", RED, "circle"),
    "steer": ("flipped in the first language's direction", GREEN, "diamond"),
    "random": ("moved as far at random", GREY, "x"),
}
_GROUPS = ("model", "language")
_SHIFT = 0.08  # between the points of two edits, in layers, so that their bars stay apart
_BY_LAYER_NOTE = (
    "Left: a linear probe's accuracy. Right: the change in the model's accuracy on the minimal pairs when that layer "
    "is edited, in points; the heading has its accuracy unedited. Bars are 95% intervals over sentences. Layer 0 is "
    "the embeddings."
)
_BY_HEAD_NOTE = (
    "Left: the change in accuracy on the minimal pairs when one head is silenced, in points. A dot marks a change "
    "whose p is below 0.05 after Bonferroni's correction for all heads. Right: the share of the head's attention "
    "that runs along the dependency tree."
)


def readable_and_used(readable: pd.DataFrame, used: pd.DataFrame, title: str, source: str) -> go.Figure:
    """Draw, layer by layer, how well a feature can be read, beside what editing it does to the model's choices.

    Args:
        readable: The table of `probes.words`, or of `studies.use_probes`.
        used: The table of `behaviour.use`, or of `studies.use_effects`. Each `model` and `language` that it has gets
            a row of two panels.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The figure.

    Examples:
        >>> from polyprobe import studies, views
        >>> study = studies.load("quick")
        >>> figure = views.readable_and_used(studies.use_probes(study), studies.use_effects(study), "Number", "A demo.")
        >>> [line.name for line in figure.data if line.showlegend]
        ['probe', 'word form', 'erased', 'flipped', 'moved as far at random']
    """
    check_table(readable, "readable", ["layer", "accuracy", "low", "high", "word_form"])
    check_table(used, "used", ["layer", "edit", "change", "low", "high", "unedited"])
    used_by_name = _by_group(used, used)
    readable_by_name = _by_group(readable, used)
    headings = []
    for name, rows in used_by_name.items():
        headings += [f"{name}readable", f"{name}used (unedited: {rows.unedited.iloc[0]:.0%})"]
    figure = panel_grid(len(used_by_name), 2, headings, panel_height=260 if len(used_by_name) == 1 else 125)

    for row, (name, rows) in enumerate(used_by_name.items(), start=1):
        if name in readable_by_name:
            _add_probe(figure, readable_by_name[name].sort_values("layer"), row=row, col=1)
        else:
            mark_empty(figure, "not run", row=row, col=1)
        figure.add_hline(y=0, line={"color": NEAR_BLACK, "width": 1}, exclude_empty_subplots=False, row=row, col=2)
        for place, (edit, (legend_name, colour, symbol)) in enumerate(_EDIT_STYLES.items()):
            points = rows[rows.edit == edit].sort_values("layer")
            if len(points):
                shifted = points.assign(layer=points.layer + _SHIFT * (place - 1.5))
                _add_points(figure, shifted, "change", legend_name, {"color": colour, "symbol": symbol}, row=row, col=2)

    figure.update_yaxes(
        title_text="accuracy (%)", range=accuracy_range(readable.low, readable.high, readable.word_form), col=1
    )
    figure.update_yaxes(title_text="change (points)", range=accuracy_range(used.low, used.high, used.change), col=2)
    figure.update_xaxes(title_text="layer", row=len(used_by_name))
    set_layer_ticks(figure, pd.concat([readable.layer, used.layer]), max_ticks=13)
    figure.update_layout(legend={"orientation": "h", "x": 0, "y": 1 + 22 / figure.layout.height, "yanchor": "bottom"})
    return add_title_and_notes(figure, title, source, _BY_LAYER_NOTE, top=115)


def _by_group(table: pd.DataFrame, like: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of each model and language that `like` tells apart, by how their heading starts."""
    columns = [name for name in _GROUPS if name in table and name in like]
    if not columns:
        return {"": table}
    return {f"{', '.join(map(str, names))}: ": rows for names, rows in table.groupby(columns, sort=False)}


def _add_probe(figure: go.Figure, scores: pd.DataFrame, **place: int) -> None:
    _add_points(figure, scores, "accuracy", "probe", {"color": BLUE}, **place)
    baseline = 100 * scores.word_form.iloc[0]
    add_control_level(figure, "word form", scores.layer.tolist(), baseline, **place)


def _add_points(figure: go.Figure, rows: pd.DataFrame, column: str, name: str, marker: Spec, **place: int) -> None:
    above, below = ((100 * side).round(2).tolist() for side in (rows.high - rows[column], rows[column] - rows.low))
    figure.add_scatter(
        x=rows.layer.round(2).tolist(),
        y=(100 * rows[column]).round(2).tolist(),
        error_y={"array": above, "arrayminus": below, "thickness": 1, "width": 0},
        mode="lines+markers",
        line={"width": 1.5},
        marker=marker | {"size": 6},
        name=name,
        legendgroup=name,
        showlegend=not is_in_legend(figure, name),
        **place,
    )


def silenced_heads(heads: pd.DataFrame, title: str, source: str) -> go.Figure:
    """Draw each head's effect when it is silenced, beside how closely its attention follows the dependency tree.

    Args:
        heads: The table of `studies.use_heads`. Or that of `behaviour.head_effects`, merged on `layer` and `head` with
            one reading's `precision` from `probes.attention`.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The figure, with two grids for each `model` and `language`.

    Examples:
        >>> from polyprobe import studies, views
        >>> figure = views.silenced_heads(studies.use_heads(studies.load("quick")), "Heads", "A demonstration.")
        >>> [grid.y for grid in figure.data]
        [(1, 2), (1, 2)]
    """
    check_table(heads, "heads", ["layer", "head", "change", "p", "precision"])
    by_name = _by_group(heads, heads)
    headings = [f"{name}{part}" for name in by_name for part in ("change when silenced", "dependency precision")]
    figure = panel_grid(len(by_name), 2, headings, panel_height=max(120, 20 * heads.layer.nunique()))
    for row, rows in enumerate(by_name.values(), start=1):
        cells = rows.assign(dot=np.where(corrected_p(rows.p) < FAMILY_ERROR_RATE, "•", "")).pivot(
            index="layer", columns="head"
        )
        for column, (measure, axis) in enumerate((("change", "coloraxis"), ("precision", "coloraxis2")), start=1):
            grid = (100 * cells[measure]).round(1)
            dots = {"text": cells["dot"].to_numpy().tolist(), "texttemplate": "%{text}"} if column == 1 else {}
            figure.add_heatmap(
                x=grid.columns.tolist(),
                y=grid.index.tolist(),
                z=grid.to_numpy().tolist(),
                coloraxis=axis,
                hovertemplate="layer %{y}, head %{x}: %{z}<extra></extra>",
                xgap=1,
                ygap=1,
                row=row,
                col=column,
                **dots,
            )
    figure.update_xaxes(type="category", showgrid=False)
    figure.update_xaxes(title_text="head", row=len(by_name))
    figure.update_yaxes(type="category", showgrid=False, autorange="reversed")
    figure.update_yaxes(title_text="layer", col=1)
    reach = max(10.0, 100 * heads.change.abs().max())  # On a narrower scale, noise would look like an effect.
    bar = {"thickness": 10}
    of_change = bar | {"title": {"text": "change (points)", "side": "right"}, "x": 1.01}
    of_precision = bar | {"title": {"text": "precision (%)", "side": "right"}, "x": 1.12}
    figure.update_layout(
        coloraxis={"colorscale": "RdBu", "cmin": -reach, "cmax": reach, "colorbar": of_change},
        coloraxis2={
            "colorscale": SCORE_SCALE,
            "cmin": 0,
            "cmax": 100 * heads.precision.max(),
            "colorbar": of_precision,
        },
    )
    return add_title_and_notes(figure, title, source, _BY_HEAD_NOTE)
