"""Any figure, laid out again for a paper: at a column's or a page's width, with its title and notes as a caption.

Shrinking a figure would shrink its type too. So the type keeps its size, and `_panels` arranges the panels anew, in
more rows if need be. `_greyscale` makes sure that no two series differ by their colour alone. Lengths are in pixels.
"""

import json
import math
from typing import Literal, NamedTuple

import plotly.graph_objects as go

from polyprobe.drawing.labels import plain_text
from polyprobe.drawing.layout import SMALL_PRINT
from polyprobe.drawing.printing._greyscale import tell_apart_without_colour
from polyprobe.drawing.printing._panels import FONT_SIZE, LINE_HEIGHT, Panel, arrange, find_panels, text_width
from polyprobe.drawing.theme import Spec
from polyprobe.errors import InputError

PrintWidth = Literal["column", "page"]
POINTS_PER_PIXEL = 0.7  # so the type has 7 points
_WIDTHS = {"column": 313, "page": 650}  # 7.7 and 16 cm, as in the ACL's papers
_GREATEST_HEIGHT = 860  # 21 cm
_LEGEND_SYMBOL_WIDTH = 45
_LEGEND_ROW_HEIGHT = 19
_COLOUR_BAR_WIDTH = 68


class Printed(NamedTuple):
    spec: Spec
    caption: str


def for_print(figure: go.Figure, width: PrintWidth) -> Printed:
    if width not in _WIDTHS:
        raise InputError(f'`width` cannot be {width!r}. Give "column" or "page".')
    spec = json.loads(figure.to_json())
    layout = spec["layout"]
    layout.pop("updatemenus", None)
    _drop_what_is_not_drawn(spec)
    tell_apart_without_colour(spec)
    panels = find_panels(spec, spec_width=layout.get("width", 900), spec_height=layout.get("height", 500))
    caption = _take_caption(layout, headings=[panel.heading for panel in panels])

    _set_type(spec)
    layout["font"] = {"size": FONT_SIZE, "color": "#000000"}
    for axis in (axis for panel in panels for axis in [panel.x_axis, *panel.y_axes]):
        axis.setdefault("title", {})["font"] = {"size": FONT_SIZE}
    top = _place_legend(spec, _WIDTHS[width])
    colour_scales = _shown_colour_scales(panels, layout)
    right = _COLOUR_BAR_WIDTH if colour_scales else 0
    height = arrange(panels, layout, _WIDTHS[width], _GREATEST_HEIGHT, top, right, may_thin_labels=width == "page")
    if height is None:
        remedy = 'Save it with width="page", or draw' if width == "column" else "Draw"
        raise InputError(f"This figure cannot be read at a {width}'s width. {remedy} a part of its table.")
    for scale, its_panels in colour_scales:
        _place_colour_bar(scale, its_panels)
    return Printed(spec, caption)


def _drop_what_is_not_drawn(spec: Spec) -> None:
    """A series that the reader has hidden goes, and one without a point leaves the legend."""
    layout = spec["layout"]
    spec["data"] = [trace for trace in spec["data"] if trace.get("visible", True) is True]
    layout["shapes"] = [shape for shape in layout.get("shapes", []) if shape.get("visible", True) is True]
    drawn_groups = {trace.get("legendgroup") for trace in spec["data"] if _has_points(trace)} - {None}
    for trace in spec["data"]:
        if not _has_points(trace) and trace.get("legendgroup") not in drawn_groups:
            trace["showlegend"] = False


def _has_points(trace: Spec) -> bool:
    values = trace.get("y", [0])
    return any(value is not None for value in values)


def _take_caption(layout: Spec, headings: list[Spec | None]) -> str:
    """Remove the title, and all text that belongs to no panel, and return them as sentences."""
    title = layout.pop("title", {})
    texts = [title.get("text", ""), title.get("subtitle", {}).get("text", "")]
    kept = []
    for annotation in sorted(layout.get("annotations", []), key=lambda part: part.get("name") == SMALL_PRINT):
        is_below_the_plots = annotation.get("yref") == "paper" and annotation.get("y") == 0
        if is_below_the_plots and annotation not in headings:
            texts.append(annotation["text"])
        else:
            kept.append(annotation)
    layout["annotations"] = kept
    sentences = [plain_text(text).replace("\n", " ").strip() for text in texts if text]
    return " ".join(sentence if sentence.endswith((".", "?", "!")) else f"{sentence}." for sentence in sentences)


def _set_type(part: object) -> None:
    """Give all text one size."""
    if isinstance(part, dict):
        for key, value in part.items():
            if key.endswith("font") and isinstance(value, dict):
                value["size"] = FONT_SIZE
            elif key not in ("x", "y", "z", "text"):
                _set_type(value)
    elif isinstance(part, list):
        for value in part:
            _set_type(value)


def _place_legend(spec: Spec, width: int) -> int:
    """Put the legend above the panels, and return its height."""
    layout = spec["layout"]
    traces = [trace for trace in spec["data"] if trace["type"] != "heatmap" and trace.get("showlegend", True)]
    shapes = [shape for shape in layout["shapes"] if shape.get("showlegend")]
    names = [part["name"] for part in [*traces, *shapes] if part.get("name")]
    layout["showlegend"] = bool(names) and layout.get("showlegend", True)
    if not layout["showlegend"]:
        return 0
    title = layout.get("legend", {}).get("title", {}).get("text") or ""
    place = {"x": 0, "xref": "container", "xanchor": "left", "y": 1, "yref": "container", "yanchor": "top"}
    layout["legend"] = place | {"orientation": "h", "tracegroupgap": 0, "traceorder": "normal", "maxheight": 400}
    layout["legend"]["title"] = {"text": title, "side": "top", "font": {"size": FONT_SIZE}}
    rows = 1
    if sum(_LEGEND_SYMBOL_WIDTH + text_width(name) for name in names) > 0.9 * width:
        entry_width = max(map(text_width, names))
        layout["legend"]["entrywidth"] = entry_width
        rows = math.ceil(len(names) / max(1, width // (_LEGEND_SYMBOL_WIDTH + entry_width)))
    return _LEGEND_ROW_HEIGHT * rows + LINE_HEIGHT * bool(title) + 5


def _shown_colour_scales(panels: list[Panel], layout: Spec) -> list[tuple[Spec, list[Panel]]]:
    """Each scale that has a colour bar, with the panels that use it. A scale is the layout's, or a heat map's own."""
    scales: dict[int, tuple[Spec, list[Panel]]] = {}
    for panel in panels:
        for trace in panel.heat_maps:
            scale = layout.setdefault(trace["coloraxis"], {}) if "coloraxis" in trace else trace
            if scale.get("showscale", True):
                scales.setdefault(id(scale), (scale, []))[1].append(panel)
    return list(scales.values())


def _place_colour_bar(scale: Spec, panels: list[Panel]) -> None:
    top = max(panel.top for panel in panels)
    bottom = min(panel.bottom for panel in panels)
    old_bar = scale.get("colorbar", {})
    bar = {"x": 1, "xpad": 4, "y": top, "ypad": 0, "yanchor": "top", "len": top - bottom, "thickness": 8}
    title = {"text": old_bar.get("title", {}).get("text", ""), "side": "right", "font": {"size": FONT_SIZE}}
    scale["colorbar"] = bar | {"title": title} | {key: old_bar[key] for key in old_bar if key.startswith("tick")}
