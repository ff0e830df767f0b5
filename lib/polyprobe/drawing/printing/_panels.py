"""Find a figure's panels, and arrange them in a given width, with room for each one's labels. Lengths are in pixels."""

import math
import textwrap
from dataclasses import dataclass
from itertools import groupby

from polyprobe.drawing.labels import escape_for_plotly, plain_text
from polyprobe.drawing.theme import Spec

FONT_SIZE = 10
LINE_HEIGHT = 13
_CHARACTER_WIDTH = 5.7
_CAPITAL_WIDTH = 7.6
_LABEL_PITCH = 10  # the least distance between the labels of two rows or columns
_NUMBER_PITCH = 42  # the same for numbers on an x axis
_NUMBERS_WIDTH = 26  # of the labels on a numeric y axis
_NARROWEST_PLOT = 88
_LOWEST_PLOT = 55
_GAP = 7
_LABELS_SHARE = 0.65  # of the width, beyond which a row's label is wrapped
_MANY_ROWS = 25  # More rows have no room for two lines each, so their labels get a greater share.
_GREATER_SHARE = 0.82


def text_width(text: object) -> float:
    lines = plain_text(str(text)).split("\n")
    return max(sum(_CAPITAL_WIDTH if letter.isupper() else _CHARACTER_WIDTH for letter in line) for line in lines)


@dataclass(eq=False)
class Panel:
    """An x axis, with the y axes, the traces and the heading that belong to it. They are changed in place."""

    x_axis: Spec
    y_axes: list[Spec]
    traces: list[Spec]
    heading: Spec | None
    width: float
    height: float
    top: float  # as shares of the height of all plots
    bottom: float

    @property
    def columns(self) -> list[str]:
        return _labels(self.x_axis, [trace.get("x") for trace in self.traces])

    @property
    def rows(self) -> list[str]:
        return _labels(self.y_axes[0], [trace.get("y") for trace in self.traces])

    @property
    def heat_maps(self) -> list[Spec]:
        return [trace for trace in self.traces if trace["type"] == "heatmap"]


def _labels(axis: Spec, values_of_traces: list[object]) -> list[str]:
    """The words along an axis. One that only has numbers has none."""
    if axis.get("ticktext") or axis.get("categoryarray"):
        return list(map(str, axis.get("ticktext") or axis["categoryarray"]))
    values = [value for values in values_of_traces if isinstance(values, list) for value in values]
    return list(dict.fromkeys(value for value in values if isinstance(value, str)))


def _shown_count(axis: Spec, labels: list[str]) -> int:
    """A zoom leaves some labels out."""
    if "categoryarray" in axis and "range" in axis:
        return min(len(labels), math.ceil(abs(axis["range"][1] - axis["range"][0])))
    return len(labels)


def find_panels(spec: Spec, spec_width: int, spec_height: int) -> list[Panel]:
    """Row by row. A pair of axes with no trace is no panel."""
    layout = spec["layout"]
    margin = {"l": 80, "r": 80, "t": 100, "b": 80} | layout.get("margin", {})
    panels = []
    for x_name in dict.fromkeys(trace.get("xaxis", "x") for trace in spec["data"]):
        traces = [trace for trace in spec["data"] if trace.get("xaxis", "x") == x_name]
        y_names = dict.fromkeys(trace.get("yaxis", "y") for trace in traces)
        x_axis, *y_axes = (layout.setdefault(f"{name[0]}axis{name[1:]}", {}) for name in [x_name, *y_names])
        left, right = x_axis.get("domain", [0, 1])
        edges = [edge for axis in y_axes for edge in axis.setdefault("domain", [0, 1])]
        width = (right - left) * (spec_width - margin["l"] - margin["r"])
        height = (max(edges) - min(edges)) * (spec_height - margin["t"] - margin["b"])
        heading = _annotation_at(layout, x=(left + right) / 2, y=max(edges))
        panels.append(Panel(x_axis, y_axes, traces, heading, width, height, max(edges), min(edges)))
    return sorted(panels, key=lambda panel: (-round(panel.top, 3), panel.x_axis.get("domain", [0])[0]))


def _annotation_at(layout: Spec, x: float, y: float) -> Spec | None:
    for annotation in layout.get("annotations", []):
        if annotation.get("yref") == "paper" and math.dist((annotation["x"], annotation["y"]), (x, y)) < 1e-3:
            return annotation
    return None


def arrange(
    panels: list[Panel], layout: Spec, width: int, greatest_height: int, top: int, right: int, may_thin_labels: bool
) -> int | None:
    """Place the panels below `top` and to the left of `right`, and return the height. None if they do not fit."""
    room = width - right
    for panel in panels:
        _wrap_row_labels(panel, room * (_GREATER_SHARE if len(panel.rows) > _MANY_ROWS else _LABELS_SHARE))
    rows = _break_rows(panels, room)
    for row in rows:
        if not _fit_widths(row, room, has_colour_bar=right > 0) and not may_thin_labels:
            return None
    label_heights = sum(_room_above(row) + _room_below(row) for row in rows)
    if not _fit_heights(rows, greatest_height - top - label_heights):
        return None

    height = math.ceil(top + label_heights + sum(row[0].height for row in rows))
    layout |= {"width": width, "height": height}
    layout["margin"] = {"l": 0, "r": right, "t": top, "b": 0, "autoexpand": False}
    plots_height = height - top
    y = float(plots_height)
    for row in rows:
        y -= _room_above(row)
        x = 0.0
        for panel in row:
            x += _room_at_left(panel)
            _move(panel, [x / room, (x + panel.width) / room], [(y - panel.height) / plots_height, y / plots_height])
            x += panel.width + _GAP
        y -= row[0].height + _room_below(row)
    return height


def _wrap_row_labels(panel: Panel, width: float) -> None:
    labels = panel.rows
    if any(text_width(label) > width for label in labels):
        axis = panel.y_axes[0]
        axis |= {"tickvals": axis.get("tickvals", labels), "ticktext": [_wrapped(label, width) for label in labels]}


def _wrapped(text: str, width: float) -> str:
    if text_width(text) <= width:
        return text
    lines = [textwrap.fill(line, int(width / _CHARACTER_WIDTH)) for line in plain_text(text).split("\n")]
    return escape_for_plotly("\n".join(lines)).replace("\n", "<br>")


def _has_title(axis: Spec) -> bool:
    return bool(axis.get("title", {}).get("text"))


def _room_at_left(panel: Panel) -> float:
    labels_width = max(map(text_width, panel.rows), default=_NUMBERS_WIDTH)
    return labels_width + _GAP + (LINE_HEIGHT + _GAP) * any(map(_has_title, panel.y_axes))


def _cell_text_width(panel: Panel) -> float:
    """Of the widest text in the cells of a heat map. One that plotly formats is taken to have four characters."""
    widths = [0.0]
    for trace in panel.heat_maps:
        if trace.get("texttemplate") == "%{text}" and isinstance(trace["text"], list):
            widths += [text_width(text) + 2 for row in trace["text"] for text in row]
        elif trace.get("texttemplate"):
            widths.append(text_width("0.00") + 2)
    return max(widths)


def _least_width(panel: Panel) -> float:
    pitch = max(_LABEL_PITCH, _cell_text_width(panel))
    return max(min(_NARROWEST_PLOT, panel.width), pitch * _shown_count(panel.x_axis, panel.columns))


def _break_rows(panels: list[Panel], room: int) -> list[list[Panel]]:
    """Break each row into equal parts, until those fit. A part's first panel gets the row's title of the y axis.

    Heat maps with different colour scales get a row each, since the colour bars stand at the right.
    """
    rows = []
    for _, group in groupby(panels, key=lambda panel: round(panel.top, 3)):
        row = list(group)
        widest = max(_room_at_left(panel) + _least_width(panel) + _GAP for panel in row)
        has_own_colours = len({trace.get("coloraxis") for panel in row for trace in panel.heat_maps}) > 1
        parts = len(row) if has_own_colours else math.ceil(len(row) / max(1, room // widest))
        per_row = math.ceil(len(row) / parts)
        for panel in row:
            panel.width = min(panel.width, room / per_row)  # also in a last part that has fewer
        for start in range(0, len(row), per_row):
            first_axis = row[start].y_axes[0]
            if not _has_title(first_axis):
                first_axis["title"] = row[0].y_axes[0].get("title", {})
            rows.append(row[start : start + per_row])
    return rows


def _fit_widths(row: list[Panel], room: int, has_colour_bar: bool) -> bool:
    """Share out the width, and say whether every column's label fits. No panel gets wider than it was."""
    free = room - sum(_room_at_left(panel) + _GAP for panel in row)
    scale = min(1.0, free / sum(panel.width for panel in row))
    fits = True
    for panel in row:
        panel.width *= scale
        panel.height = min(panel.height, max(panel.width, _NARROWEST_PLOT) * (1 if panel.heat_maps else 0.8))
        if panel.width < _least_width(panel) and has_colour_bar:
            for trace in panel.heat_maps:
                if "%{text}" not in trace.get("texttemplate", ""):  # It only repeats what the colours tell.
                    trace.pop("texttemplate", None)
        fits &= panel.width >= _least_width(panel) - _GAP * len(row)
        _turn_column_labels(panel)
        if panel.heading:
            panel.heading["text"] = _wrapped(panel.heading["text"], panel.width + 2 * _GAP)
    return fits


def _turn_column_labels(panel: Panel) -> None:
    axis = panel.x_axis
    count = _shown_count(axis, panel.columns)
    if count == 0:
        most_numbers = int(panel.width / _NUMBER_PITCH) + 1
        axis |= {"tickangle": 0, "nticks": most_numbers}
        if "tickvals" in axis:  # These are layers, or other short numbers.
            axis["tickvals"] = axis["tickvals"][:: math.ceil(len(axis["tickvals"]) / (2 * most_numbers))]
        return
    is_level = max(map(text_width, panel.columns)) < panel.width / count
    axis |= {"tickangle": 0 if is_level else -90, "nticks": int(panel.width / _LABEL_PITCH) + 2}


def _least_height(panel: Panel) -> float:
    texts = [
        text for trace in panel.heat_maps if trace.get("texttemplate") for row in trace.get("text", []) for text in row
    ]
    lines = max((str(text).count("<br>") + 1 for text in [*panel.rows, *texts]), default=1)
    pitch = _LABEL_PITCH + 1 + (LINE_HEIGHT + 1) * (lines - 1)
    labels_height: float = pitch * _shown_count(panel.y_axes[0], panel.rows)
    if panel.heat_maps and not texts:  # Its labels can be thinned out.
        labels_height = min(labels_height, 2 * panel.width)
    if len(panel.y_axes) > 1:
        return 2 * _LOWEST_PLOT + _column_labels_height(panel)
    return max(_LOWEST_PLOT, labels_height)


def _fit_heights(rows: list[list[Panel]], room: float) -> bool:
    """Give each row one height, between the least that it needs and what it would like, and say whether they fit."""
    least = [max(map(_least_height, row)) for row in rows]
    spare = [max(0.0, max(panel.height for panel in row) - height) for row, height in zip(rows, least, strict=True)]
    share = min(1.0, (room - sum(least)) / max(1, sum(spare)))
    for row, least_height, spare_height in zip(rows, least, spare, strict=True):
        for panel in row:
            panel.height = least_height + share * spare_height
            if panel.rows:
                panel.y_axes[0]["nticks"] = int(panel.height / _LABEL_PITCH) + 2
    return share >= 0


def _room_above(row: list[Panel]) -> float:
    lines = [panel.heading["text"].count("<br>") + 1 for panel in row if panel.heading]
    return _GAP + LINE_HEIGHT * max(lines, default=0)


def _column_labels_height(panel: Panel) -> float:
    if panel.x_axis["tickangle"]:
        return _GAP + max(map(text_width, panel.columns))
    return _GAP + LINE_HEIGHT * max((label.count("<br>") + 1 for label in panel.columns), default=1)


def _room_below(row: list[Panel]) -> float:
    heights = [_column_labels_height(panel) for panel in row if len(panel.y_axes) == 1]
    return max(heights, default=_GAP) + (LINE_HEIGHT + _GAP) * any(_has_title(panel.x_axis) for panel in row)


def _move(panel: Panel, x_domain: list[float], y_domain: list[float]) -> None:
    """A panel with two y axes, as that of a sentence's two trees, has its labels between them."""
    panel.x_axis["domain"] = x_domain
    panel.bottom, panel.top = y_domain
    if len(panel.y_axes) == 1:
        panel.y_axes[0]["domain"] = y_domain
    else:
        lower, upper = sorted(panel.y_axes, key=lambda axis: axis["domain"])
        each = (panel.top - panel.bottom) * (1 - _column_labels_height(panel) / panel.height) / 2
        lower["domain"] = [panel.bottom, panel.bottom + each]
        upper["domain"] = [panel.top - each, panel.top]
    if panel.heading:
        panel.heading |= {"x": sum(x_domain) / 2, "y": panel.top}
