"""One look for all figures, safe for colour-blind readers, with the provenance on the figure itself."""

import html
import textwrap
from collections.abc import Iterable, Sequence

import plotly.graph_objects as go
from plotly.colors import sample_colorscale
from plotly.subplots import make_subplots

WIDTH = 900
GREY = "#6b6b6b"
_OKABE_ITO = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
_AXIS = {"gridcolor": "#ebebeb", "linecolor": "#999999", "showline": True, "zeroline": False, "title": {"standoff": 6}}
_TEMPLATE = go.layout.Template(layout={"font": {"family": "sans-serif", "size": 12}, "xaxis": _AXIS, "yaxis": _AXIS})


def literal(text: object) -> str:
    """plotly reads a subset of HTML, and `$...$` as TeX."""
    return html.escape(str(text), quote=False).replace("$", "&#36;")


def colour(number: int) -> str:
    """For the nth of several things, from 1: a number of targets, or a model."""
    return _OKABE_ITO[(number - 1) % len(_OKABE_ITO)]


def _ramp(values: Iterable[int], scale: str, start: float, end: float) -> dict[int, str]:
    ordered = sorted(set(values))
    steps = [start + (end - start) * index / max(1, len(ordered) - 1) for index in range(len(ordered))]
    return dict(
        zip(ordered, sample_colorscale(scale, steps if len(ordered) > 1 else [end] * len(ordered)), strict=True)
    )


def layer_styles(layers: Iterable[int]) -> dict[int, tuple[str, str]]:
    """A name and a colour for each Transformer layer. The paper counts blocks from 0."""
    blocks = _ramp((layer for layer in layers if layer), "Blues", 0.55, 1.0)
    return {0: ("embeddings", "#b5b5b5")} | {
        n: (f"layer {n} (paper's {n - 1})", colour) for n, colour in blocks.items()
    }


def bridge_styles(heads: Iterable[int]) -> dict[int, tuple[str, str]]:
    return {k: (f"bridge, {k} heads", colour) for k, colour in _ramp(filter(None, heads), "Oranges", 0.35, 1.0).items()}


def panels(rows: int, columns: int, titles: Sequence[str], height: int) -> go.Figure:
    """A grid with `height` pixels for each row's plot."""
    gap = 62
    total = rows * height + (rows - 1) * gap
    figure = make_subplots(
        rows,
        columns,
        subplot_titles=[literal(title) for title in titles],
        vertical_spacing=gap / total if rows > 1 else 0,
        horizontal_spacing=0.07,
    )
    return figure.update_annotations(font_size=12).update_layout(height=total)


def blank(figure: go.Figure, text: str, row: int, column: int) -> None:
    """A panel with only a word on why it is empty."""
    figure.add_scatter(x=[0], y=[0], mode="text", text=[text], showlegend=False, hoverinfo="skip", row=row, col=column)
    figure.update_xaxes(visible=False, row=row, col=column).update_yaxes(visible=False, row=row, col=column)


def finish(figure: go.Figure, title: str, source: str, note: str = "", below: int = 50, left: int = 65) -> go.Figure:
    """Grow the figure, so far as high as its plots, by a title, `below` pixels for labels, and the small print."""
    lines = [line for text in (note, source) for line in textwrap.wrap(text, 125)]
    top, bottom = 75, below + 15 * len(lines) + 12
    figure.add_annotation(
        text="<br>".join(map(literal, lines)), font={"size": 11, "color": GREY}, align="left", showarrow=False,
        xref="paper", yref="paper", x=0, y=0, xanchor="left", yanchor="top", xshift=10 - left, yshift=-below,
    )  # fmt: skip
    return figure.update_layout(
        template=_TEMPLATE,
        title={"text": literal(title), "x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 14}, "font": {"size": 15}},
        width=WIDTH,
        height=figure.layout.height + top + bottom,
        margin={"l": left, "r": 20, "t": top, "b": bottom},
    )
