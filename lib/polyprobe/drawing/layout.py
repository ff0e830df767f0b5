"""What surrounds the plots of every figure: the title above, the margins, and the small print below.

The small print holds a note on how to read the figure, and the source of its numbers. A figure that is built as a
plotly `Figure` ends with `add_title_and_notes`. One that is built as a `Spec` starts from `outer_layout`. All lengths
are in pixels.
"""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import plotly.graph_objects as go
from numpy.typing import ArrayLike

from polyprobe.checks import check_text
from polyprobe.drawing.labels import CHARACTER_WIDTH, escape_for_plotly
from polyprobe.drawing.theme import GREY, HORIZONTAL_LEGEND, TEMPLATE, TREE_LINE, Spec

FIGURE_WIDTH = 900
SMALL_PRINT = "small print"  # the name of its annotation
_CHARACTERS_PER_LINE = 125  # of small print, at FIGURE_WIDTH
_LINE_HEIGHT = 15  # of small print
_BOTTOM_PADDING = 12
_TITLE_HEIGHT = 36
_LEGEND_SYMBOL_WIDTH = 45
_LEGEND_ROW_HEIGHT = 20


class Margin(NamedTuple):
    """The room for labels on each side of the plots, without the small print."""

    left: int
    right: int
    top: int
    bottom: int


def outer_layout(width: int, plot_height: int, title: str, notes: Sequence[str], margin: Margin) -> Spec:
    """The layout around the plots. Each note starts a line of the small print, and empty notes are left out."""
    lines = []
    for note in notes:
        check_text(source=note)
        lines += _wrap(note, width)
    bottom = margin.bottom + _LINE_HEIGHT * len(lines) + _BOTTOM_PADDING
    return {
        "template": TEMPLATE,
        "title": {
            "text": escape_for_plotly(title),
            "x": 0.01,
            "y": 1,
            "yanchor": "top",
            "pad": {"t": 14},
            "font": {"size": 15},
        },
        "width": width,
        "height": plot_height + margin.top + bottom,
        "margin": {"l": margin.left, "r": margin.right, "t": margin.top, "b": bottom},
        "annotations": [_small_print(lines, margin)],
    }


def _wrap(note: str, width: int) -> list[str]:
    """Lines end only at spaces, so that a caption can join them again."""
    length = round(_CHARACTERS_PER_LINE * width / FIGURE_WIDTH)
    return textwrap.wrap(note, length, break_on_hyphens=False)


def _small_print(lines: Sequence[str], margin: Margin) -> Spec:
    """An annotation that starts near the figure's left edge, below the labels of the plots."""
    return {
        "name": SMALL_PRINT,
        "text": "<br>".join(map(escape_for_plotly, lines)),
        "font": {"size": 11, "color": GREY},
        "align": "left",
        "showarrow": False,
        "xref": "paper",
        "yref": "paper",
        "x": 0,
        "y": 0,
        "xanchor": "left",
        "yanchor": "top",
        "xshift": 10 - margin.left,
        "yshift": -margin.bottom,
    }


def add_title_and_notes(
    figure: go.Figure, title: str, source: str, note: str = "", *, left: int = 65, bottom: int = 50, top: int = 75
) -> go.Figure:
    """Put the outer layout around a figure whose height is so far that of its plots alone, and return the figure.

    `left` and `bottom` are the room for the labels of the axes, and `top` is that for the title and a legend.
    """
    margin = Margin(left=left, right=20, top=top, bottom=bottom)
    layout = outer_layout(FIGURE_WIDTH, figure.layout.height, title, [note, source], margin)
    # `update_layout` would merge our template into plotly's default, and the small print into a panel's heading.
    figure.layout.template = layout.pop("template")
    [small_print] = layout.pop("annotations")
    figure.add_annotation(small_print)
    return figure.update_layout(layout)


def notice(reason: str) -> Spec:
    """A figure that only says why there is nothing to draw."""
    margin = Margin(left=20, right=20, top=35, bottom=0)
    layout = outer_layout(FIGURE_WIDTH, plot_height=10, title="Not shown", notes=[reason], margin=margin)
    layout["xaxis"] = {"visible": False}
    layout["yaxis"] = {"visible": False}
    return {"data": [], "layout": layout}


def with_last_note(spec: Spec, note: str) -> Spec:
    """A figure that started from `outer_layout`, with one more note at the end of its small print."""
    layout = spec["layout"]
    lines = _wrap(note, layout["width"])
    small_print, *other_annotations = layout["annotations"]
    text = "<br>".join([small_print["text"], *map(escape_for_plotly, lines)]).removeprefix("<br>")
    room = _LINE_HEIGHT * len(lines)
    changes = {
        "annotations": [small_print | {"text": text}, *other_annotations],
        "height": layout["height"] + room,
        "margin": layout["margin"] | {"b": layout["margin"]["b"] + room},
    }
    return spec | {"layout": layout | changes}


class Box(NamedTuple):
    """A block of cells: its first and last row, and its first and last column, counted from 0."""

    top: int
    bottom: int
    left: int
    right: int

    def svg_path(self) -> str:
        """The outline around the cells. A cell reaches half a unit to each side of its row and column."""
        left = self.left - 0.5
        return f"M{left},{self.top - 0.5}H{self.right + 0.5}V{self.bottom + 0.5}H{left}Z"


def chosen_cell_shapes(row: int, column: int, x: str = "x", y: str = "y") -> list[Spec]:
    """An outline around one cell of a heat map. A black line on a wider white one can be seen on any colour."""
    path = Box(top=row, bottom=row, left=column, right=column).svg_path()
    lines = [{"color": "#ffffff", "width": 5}, TREE_LINE | {"width": 2}]
    return [path_shape(path, "shown", line, x, y) | {"showlegend": False} for line in lines]


def legend_below_title(figure_height: int) -> Spec:
    return HORIZONTAL_LEGEND | {"y": 1 - _TITLE_HEIGHT / figure_height}


def legend_height(figure: go.Figure) -> int:
    """The room that a horizontal legend needs. If it takes several rows, plotly makes all entries equally wide."""
    widths = [_LEGEND_SYMBOL_WIDTH + CHARACTER_WIDTH * len(trace.name) for trace in figure.data if trace.showlegend]
    per_row = max(1, FIGURE_WIDTH // max(widths))
    return _LEGEND_ROW_HEIGHT * (1 if sum(widths) < FIGURE_WIDTH else math.ceil(len(widths) / per_row))


class PlotArea(NamedTuple):
    """Where one of several plots lies in a figure, and which pair of plotly's axes it has.

    Plotly calls the first pair x and y, and the later ones x2 and y2, x3 and y3, and so on.
    """

    suffix: str  # of the names of its axes: "", "2", "3", ...
    domain: list[float]  # its left and right edge, as shares of the width that all plots take together

    @property
    def x(self) -> str:
        return f"x{self.suffix}"

    @property
    def y(self) -> str:
        return f"y{self.suffix}"

    def axes(self, x_axis: Spec, y_axis: Spec) -> Spec:
        """The entries of a layout that put these two axes around this area."""
        return {
            f"xaxis{self.suffix}": x_axis | {"domain": self.domain, "anchor": self.y},
            f"yaxis{self.suffix}": y_axis | {"anchor": self.x},
        }

    def heat_map(self, values: ArrayLike, row_names: list[str], column_names: list[str], hover: str) -> Spec:
        """A trace of `values`, `[row, column]`, on the layout's `coloraxis`. `hover` is a template of plotly's."""
        return {
            "type": "heatmap",
            "x": column_names,
            "y": row_names,
            "z": values,
            "xaxis": self.x,
            "yaxis": self.y,
            "coloraxis": "coloraxis",
            "hovertemplate": f"{hover}<extra></extra>",
        }

    def heading(self, text: str, top: float = 1.0) -> Spec:
        """An annotation centred above this area. `top` is its upper edge, as a share of the height of all plots."""
        return {
            "text": escape_for_plotly(text),
            "showarrow": False,
            "font": {"size": 12},
            "xref": "paper",
            "yref": "paper",
            "x": sum(self.domain) / 2,
            "y": top,
            "xanchor": "center",
            "yanchor": "bottom",
        }


def side_by_side(count: int, width: float, gap: float, first_axes: int = 1) -> list[PlotArea]:
    """The areas of `count` plots in a row, each `width` wide. Their pairs of axes are numbered from `first_axes`."""
    total_width = count * width + (count - 1) * gap
    areas = []
    for index in range(count):
        number = first_axes + index
        suffix = "" if number == 1 else str(number)
        left = index * (width + gap)
        areas.append(PlotArea(suffix, [left / total_width, min(1, (left + width) / total_width)]))
    return areas


def path_shape(path: str, name: str, line: Spec, x: str = "x", y: str = "y") -> Spec:
    """Many lines as one shape, from an SVG `path` in the coordinates of the axes `x` and `y`.

    The legend lists the shape by its `name`, and a click there hides it.
    """
    return {
        "type": "path",
        "path": path,
        "xref": x,
        "yref": y,
        "line": line,
        "name": name,
        "legendgroup": name,
        "showlegend": True,
    }
