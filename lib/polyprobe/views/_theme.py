"""One look for all figures, safe for colour-blind readers, with the provenance on the figure itself."""

import html
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import plotly.graph_objects as go
from plotly.colors import get_colorscale, sample_colorscale
from plotly.subplots import make_subplots

Spec = dict[str, Any]  # plotly's JSON. Explorers redraw from it, since building a Figure takes longer than drawing.

WIDTH = 900
GREY = "#6b6b6b"
_OKABE_ITO = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
_AXIS = {"gridcolor": "#ebebeb", "linecolor": "#999999", "showline": True, "zeroline": False, "title": {"standoff": 6}}
_TEMPLATE = {"layout": {"font": {"family": "sans-serif", "size": 12}, "xaxis": _AXIS, "yaxis": _AXIS}}

# One meaning each, in every figure. Lines differ in their dashes too.
WEIGHT, SCORE = get_colorscale("Blues"), get_colorscale("Cividis")
TREE = {"color": "#222222", "width": 1}
RIGHT = {"color": "#009E73", "width": 3}
WRONG = {"color": "#D55E00", "width": 2, "dash": "4px,2px"}
NEITHER = {"color": "#CC79A7", "width": 2, "dash": "2px,2px"}
YARDSTICK = {"color": GREY, "dash": "dot", "width": 1}
# Controls that share a style never share a figure.
_CONTROLS: dict[tuple[str, ...], Spec] = {
    ("majority class", "commonest label", "neighbour chain"): YARDSTICK,
    ("shuffled labels", "balanced tree"): {"color": "#CC79A7", "dash": "2px,2px"},
    ("length alone", "right-branching tree"): {"color": "#009E73", "dash": "8px,2px,2px,2px"},
    ("bag of embeddings", "layer 0", "hypothesis only", "previous-token head"): {"color": "#8c6d00", "dash": "4px,3px"},
    ("first word",): {"color": "#4b0082", "dash": "6px,2px,1px,2px,1px,2px"},
    ("next-token head", "word counts"): {"color": "#D55E00", "dash": "2px,5px"},
    ("untrained encoder", "untrained model"): {"color": "#000000", "dash": "9px,4px"},
}
EDGE = "#E69F00"
LEGEND = {"orientation": "h", "x": 0, "xref": "container", "yanchor": "top", "yref": "container", "font": {"size": 11}}


def literal(text: object) -> str:
    """plotly reads a subset of HTML, and `$...$` as TeX."""
    return html.escape(str(text), quote=False).replace("$", "&#36;")


def as_html(text: object) -> str:
    """For an HTML widget. JupyterLab reads `$...$` as TeX unless tags part the signs."""
    return html.escape(str(text)).replace("$", "<span>$</span>")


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


def control(figure: go.Figure, name: str, x: Sequence[Any], y: Sequence[float] | float, **place: int) -> None:
    """A control's line, in percent. A single `y` is a level from the least `x` to the greatest."""
    line = next(style for names, style in _CONTROLS.items() if name in names) | {"width": 1.3}
    if not isinstance(y, Sequence):
        x, y = [min(x) - 0.3 * (min(x) == max(x)), max(x) + 0.3 * (min(x) == max(x))], [y, y]
    is_new = all(trace.legendgroup != name for trace in figure.data)
    style = {"mode": "lines", "line": line, "name": name, "legendgroup": name, "showlegend": is_new, "legendrank": 2000}
    figure.add_scatter(x=list(x), y=[round(float(value), 2) for value in y], **style, **place)


def nearly_solved(controls: Any) -> dict[str, str]:
    """For each task in a table of controls that a shortcut nearly solves, the words that say so."""
    if controls is None or "nearly_solves" not in controls:
        return {}
    rows = controls[controls.nearly_solves.eq(True)]
    tasks = rows.get("task", [""] * len(rows))
    return {task: f"nearly solved by {name}" for task, name in zip(tasks, rows.control, strict=True)}


def under_heading(text: str | None) -> str:
    """A further line for a panel's heading, in the colour of a fault."""
    return f'<br><span style="color:{WRONG["color"]};font-size:10px">{literal(text)}</span>' if text else ""


def scale_note(scores: Any) -> str:
    """For the small print: whether a probe's features were scaled, and how many probes gave a warning."""
    if "scale" not in scores:
        return ""
    note = " Features are not scaled." if (scores.scale == "none").all() else " Features are scaled by train alone."
    doubtful = int(scores.warning.fillna("").ne("").sum()) if "warning" in scores else 0
    return f"{note} {doubtful} of {len(scores)} probes have a warning in their row." if doubtful else note


def finish(figure: go.Figure, title: str, source: str, note: str = "", below: int = 50, left: int = 65) -> go.Figure:
    """Grow the figure, so far as high as its plots, by a title, `below` pixels for labels, and the small print."""
    layout = frame(WIDTH, figure.layout.height, title, [note, source], {"l": left, "r": 20, "t": 75, "b": below})
    figure.layout.template = layout.pop("template")  # an update would merge it into plotly's default
    return figure.add_annotation(layout.pop("annotations")[0]).update_layout(layout)


def frame(width: int, height: int, title: str, notes: Sequence[str], margin: dict[str, int]) -> Spec:
    """The layout around plots of `height` pixels. `margin` is what their labels need."""
    lines = [line for text in notes for line in textwrap.wrap(text, round(125 * width / WIDTH))]
    bottom = margin["b"] + 15 * len(lines) + 12
    small_print = {
        "text": "<br>".join(map(literal, lines)), "font": {"size": 11, "color": GREY}, "align": "left",
        "showarrow": False, "xref": "paper", "yref": "paper", "x": 0, "y": 0, "xanchor": "left", "yanchor": "top",
        "xshift": 10 - margin["l"], "yshift": -margin["b"],
    }  # fmt: skip
    return {
        "template": _TEMPLATE,
        "title": {"text": literal(title), "x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 14}, "font": {"size": 15}},
        "width": width,
        "height": height + margin["t"] + bottom,
        "margin": margin | {"b": bottom},
        "annotations": [small_print],
    }


def notice(text: str) -> Spec:
    """A figure that only says why there is nothing to draw."""
    hidden = {axis: {"visible": False} for axis in ("xaxis", "yaxis")}
    return {"data": [], "layout": frame(WIDTH, 10, "Not shown", [text], {"l": 20, "r": 20, "t": 35, "b": 0}) | hidden}


def distinct(labels: Iterable[object]) -> list[str]:
    """Names for a category axis, which would fold equal ones into one: the, the (2), the (3)."""
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for label in map(str, labels):
        seen[label] += 1
        while (name := label if seen[label] == 1 else f"{label} ({seen[label]})") in names:
            seen[label] += 1
        names[name] = None
    return [literal(name) for name in names]


def categories(names: Sequence[str], title: str, pixels: float, **more: Any) -> Spec:
    """An axis of `distinct` names. Labels that do not fit appear on zooming in; shapes place themselves by number."""
    axis = {"type": "category", "categoryorder": "array", "categoryarray": list(names), "showgrid": False}
    ticks = {
        "nticks": max(2, round(pixels / (12 if 12 * len(names) <= pixels else 20)) + 1),
        "tickfont": {"size": 11},
        "range": [-0.5, len(names) - 0.5],
    }
    return axis | ticks | {"title": {"text": literal(title), "font": {"size": 12}}} | more


def room(names: Iterable[str], least: int = 60) -> int:
    """The pixels that these labels and an axis title need."""
    return min(190, max(least, 38 + 7 * max(len(html.unescape(name)) for name in names)))


def across(count: int, width: float, gap: float) -> list[list[float]]:
    """The domains of `count` plots of `width` pixels, side by side."""
    total = count * width + (count - 1) * gap
    return [[at * (width + gap) / total, min(1, (at * (width + gap) + width) / total)] for at in range(count)]


def heading(text: str, domain: Sequence[float], y: float = 1.0) -> Spec:
    """A plot's own title. `text` is already literal."""
    place = {"xref": "paper", "yref": "paper", "x": sum(domain) / 2, "y": y, "xanchor": "center", "yanchor": "bottom"}
    return {"text": text, "showarrow": False, "font": {"size": 12}, **place}


def outline(path: str, axes: str, name: str, line: Spec, listed: bool) -> Spec:
    """Many lines as one shape, on the axes with the suffix `axes`. A click in the legend hides it."""
    place = {"type": "path", "path": path, "xref": f"x{axes}", "yref": f"y{axes}"}
    return place | {"line": line, "name": name, "legendgroup": name, "showlegend": listed}
