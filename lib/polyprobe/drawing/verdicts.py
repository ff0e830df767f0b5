"""The verdicts on the papers' claims, from `studies.verdicts`: as a table, and as a figure of effects and intervals."""

from dataclasses import replace

import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.drawing.labels import escape_for_plotly, row_axis
from polyprobe.drawing.layout import add_title_and_notes, notice
from polyprobe.drawing.panels import single_panel
from polyprobe.drawing.tables import Table, table
from polyprobe.drawing.theme import BLUE, GREEN, HORIZONTAL_LEGEND, NEAR_BLACK, RED, YARDSTICK_LINE, Spec
from polyprobe.stats.estimates import CONTRADICTED, EXPLORATORY, INCONCLUSIVE, NEGLIGIBLE, NOT_RUN, SUPPORTED

_MARKERS: dict[str, Spec] = {
    SUPPORTED: {"color": GREEN, "symbol": "circle"},
    CONTRADICTED: {"color": RED, "symbol": "x"},
    NEGLIGIBLE: {"color": BLUE, "symbol": "square"},
    EXPLORATORY: {"color": NEAR_BLACK, "symbol": "triangle-up"},
    INCONCLUSIVE: {"color": NEAR_BLACK, "symbol": "circle-open"},
    NOT_RUN: {"color": "#aaaaaa", "symbol": "diamond-open"},
}
_METHOD_NOTE = (
    "Effects are in points, or on the claim's own scale. The intervals of a family of claims hold together at 95%."
)
_PUBLISHED_NOTE = (
    "The published figures are the paper's. Where a claim has a threshold, its effect is the excess over it."
)
_FIGURE_NOTE = "One that reaches the edge may go on. Inside its grey band, a claim's effect is too small to matter."
_LEGEND_ABOVE_RIGHT = {"xref": "paper", "x": 1, "xanchor": "right", "yref": "paper", "y": 1, "yanchor": "bottom"}

# All in pixels.
_ROW_HEIGHT = 19
_CHARACTER_WIDTH = 5.6  # the mean in a claim, which is running text
_WIDEST_LABEL = 560
_ROOM_FOR_EVERY_LABEL = 10_000  # an axis that is said to be this long leaves no claim unlabelled


def verdict_table(verdicts: pd.DataFrame, source: str) -> Table:
    """Tabulate each claim with its verdict, its effect and the ends of its interval. The report opens with these.

    Args:
        verdicts: From `studies.verdicts`. It needs the columns id, claim, section, published, verdict, effect, low,
            high, units and note. The column bound is optional, and published is left out if it is empty throughout.
        source: The line below the table that says where the numbers come from.

    Returns:
        The table, with a row for each claim.

    Examples:
        >>> from polyprobe import studies, views
        >>> study = studies.load("quick")
        >>> verdicts = studies.verdicts(study, "marecek")
        >>> shown = views.verdict_table(verdicts, study.source("parallel"))
        >>> shown.title, shown.header[:2]
        ('Verdicts at this scale', ['id', 'claim'])
    """
    check_table(
        verdicts,
        "verdicts",
        ["id", "claim", "section", "published", "verdict", "effect", "low", "high", "units", "note"],
    )
    columns = ["id", "claim"]
    notes = _METHOD_NOTE
    if verdicts.published.any():
        columns.append("published")
        notes += f" {_PUBLISHED_NOTE}"
    columns += ["verdict", "effect", "low", "high"]
    if "bound" in verdicts:
        columns.append("bound")
    columns += ["units", "note"]

    rows = verdicts.assign(
        claim=verdicts.claim + " (" + verdicts.section + ")",
        units=verdicts.units.replace(0, None).astype("Int64"),  # a claim that was not measured shows a dash
    )
    facts = verdicts.reindex(columns=["id", "claim", "verdict", "note", "remedy"]).fillna("")
    return replace(table(rows[columns], "Verdicts at this scale", f"{notes} {source}"), claims=facts.to_dict("records"))


def effects(verdicts: pd.DataFrame, title: str, source: str, bound: float = 1.0) -> go.Figure:
    """Draw each claim's effect and interval, against the band in which an effect is too small to matter.

    Each claim that has an effect gets a row, and the x axis is the effect in points. A horizontal line is the interval,
    a grey band is the claim's bound on both sides of 0, and a dotted line marks 0. The mark gives the verdict: a green
    dot for supported, a red cross for contradicted, a blue square for negligible, a black triangle for exploratory, a
    black ring for inconclusive, and a grey diamond for not run. An interval that is much wider than all effects is cut
    off at the edge.

    Args:
        verdicts: From `studies.verdicts`. It needs the columns id, claim, verdict, effect, low and high. The column
            bound is optional.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.
        bound: Half the width of every band, in points. It is used only if the table has no column bound.

    Returns:
        The figure. If no claim has an effect, it only says so.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> verdicts = pd.DataFrame(
        ...     {
        ...         "id": ["A1", "A2", "A3"],
        ...         "claim": ["Tense gains", "Depth gains", "Length gains"],
        ...         "verdict": ["supported", "inconclusive", "supported"],
        ...         "effect": [4.0, 0.5, 3.0],
        ...         "low": [2.0, -3.0, 1.5],
        ...         "high": [6.0, 4.0, 4.5],
        ...     }
        ... )
        >>> figure = views.effects(verdicts, "My claims", "Made-up numbers.")
        >>> [(marks.name, marks.x) for marks in figure.data]
        [('supported', (4.0, 3.0)), ('inconclusive', (0.5,))]
    """
    check_table(verdicts, "verdicts", ["id", "claim", "verdict", "effect", "low", "high"], may_be_empty=True)
    claims = verdicts.dropna(subset="effect")
    if claims.empty:
        return go.Figure(notice(f"{title}: no claim could be measured."))
    labels = (claims.id + " " + claims.claim).map(escape_for_plotly)
    if "bound" not in claims:
        claims = claims.assign(bound=bound)
    bounds = claims.bound.fillna(0)

    figure = single_panel(height=_ROW_HEIGHT * len(claims) + 20)
    for verdict in _MARKERS:
        group = claims[claims.verdict == verdict]
        if not group.empty:
            _add_effects(figure, group, labels[group.index], verdict)
    figure.add_shape(type="path", path=_bands_path(bounds), fillcolor="#dddddd", line_width=0, layer="below")
    figure.add_vline(0, line=YARDSTICK_LINE)
    figure.update_xaxes(title_text="effect (points)", range=_effect_range(claims, bounds.max()))
    figure.update_yaxes(row_axis(labels.tolist(), "", _ROOM_FOR_EVERY_LABEL, showgrid=True))
    figure.update_layout(legend=HORIZONTAL_LEGEND | _LEGEND_ABOVE_RIGHT)
    label_width = min(_WIDEST_LABEL, int(_CHARACTER_WIDTH * labels.str.len().max()))
    return add_title_and_notes(figure, title, source, f"{_METHOD_NOTE} {_FIGURE_NOTE}", left=label_width)


def _add_effects(figure: go.Figure, claims: pd.DataFrame, labels: pd.Series, verdict: str) -> None:
    """Draw the effects and intervals of the claims that have one verdict."""
    marker = _MARKERS[verdict]
    figure.add_scatter(
        x=claims.effect.round(2).tolist(),
        y=labels.tolist(),
        mode="markers",
        marker=marker | {"size": 8},
        error_x={
            "array": (claims.high - claims.effect).round(2).tolist(),
            "arrayminus": (claims.effect - claims.low).round(2).tolist(),
            "color": marker["color"],
            "thickness": 1.2,
            "width": 0,
        },
        name=verdict,
        showlegend=True,
    )


def _bands_path(bounds: pd.Series) -> str:
    """An SVG path with a rectangle in each row, from minus that row's bound to plus it."""
    rectangles = []
    for row, bound in enumerate(bounds):
        rectangles.append(f"M{-bound:.4g},{row - 0.5}H{bound:.4g}V{row + 0.5}H{-bound:.4g}Z")
    return "".join(rectangles)


def _effect_range(claims: pd.DataFrame, widest_bound: float) -> list[float]:
    """The ends of the x axis. It holds every effect and band, and the intervals up to a limit.

    An interval that rests on a few models can be so wide that showing it whole would squeeze all else together.
    """
    limit = max(1.3 * claims.effect.abs().max(), 3 * widest_bound)
    values = pd.concat([claims.effect, claims.low, claims.high, pd.Series([-widest_bound, widest_bound])])
    visible = values.clip(-limit, limit)
    padding = limit / 25
    return [visible.min() - padding, visible.max() + padding]
