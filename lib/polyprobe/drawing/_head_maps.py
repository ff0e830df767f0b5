"""The heat map of one attention head with its overlays, or of two heads side by side.

`head_maps_spec` sizes the figure and adds a panel for each head. All lengths are in pixels, unless they are said to
be in rows.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from polyprobe.data.phrase_trees import Span
from polyprobe.drawing._heads import BETWEEN, BRIDGE, Heads
from polyprobe.drawing._overlays import CROSSES, MATCHES, NEITHER, UNJUDGED, ShownHead
from polyprobe.drawing.labels import column_axis, distinct_names, label_margin, row_axis
from polyprobe.drawing.layout import Box, Margin, PlotArea, legend_below_title, outer_layout, path_shape, side_by_side
from polyprobe.drawing.theme import (
    NEITHER_LINE,
    ORANGE,
    RIGHT_LINE,
    TREE_LINE,
    WEIGHT_SCALE,
    WRONG_LINE,
    Spec,
    colour_axis,
    scale_end,
)

COLOUR_BAR_ROOM = 85
_BAR_SPACING = 7  # between the levels of the bars above a bridge
_TOP_OF_FIRST_ROW = -0.5  # in rows
_LABELLED_CELL = 12  # the side of a cell whose row and column have room for a label
_MOST_LABELS = 64  # A map grows so that up to this many tokens all have theirs.
_LONG_SENTENCE = 60  # tokens
_LONG_SENTENCE_QUANTILE = 0.8  # of the rows' largest weights, at which a long sentence's colour scale ends

_TREE_PHRASE = "phrase of the tree"
_EXTRACTED_LINES = {MATCHES: RIGHT_LINE, CROSSES: WRONG_LINE, NEITHER: NEITHER_LINE, UNJUDGED: NEITHER_LINE}
_WORDS_NOTE = "A word receives the sum of its subwords' weights and gives their mean; the paper scores subwords."


def head_maps_spec(shown: Sequence[ShownHead], notes: Sequence[str], title: str = "") -> Spec:
    """One head, or two side by side on one colour scale. Without a `title`, a single head's own title is used."""
    width, height = _panel_size(shown)
    margin = _margin(shown)
    figure_width = len(shown) * (margin.left + width) + margin.right
    darkest, scale_note = _darkest_weight(shown)
    words_note = _WORDS_NOTE if shown[0].heads.unit == "word" else ""
    has_headings = bool(title) or len(shown) > 1
    if not title:
        title = shown[0].title if len(shown) == 1 else "Two heads on one sentence"

    layout = outer_layout(figure_width, height, title, [words_note, scale_note, *notes], margin)
    layout["shapes"] = []
    spec: Spec = {"data": [], "layout": layout}
    for head, area in zip(shown, side_by_side(len(shown), width, gap=margin.left), strict=True):
        _add_panel(spec, head, area, width, height)
        if has_headings:
            layout["annotations"].append(area.heading(head.title))
    _list_each_name_once([*layout["shapes"], *spec["data"]])

    layout["coloraxis"] = colour_axis(WEIGHT_SCALE, darkest, "weight")
    layout["legend"] = legend_below_title(layout["height"]) | {"traceorder": "normal"}
    layout["showlegend"] = any(head.has_overlays for head in shown)
    return spec


def _panel_size(shown: Sequence[ShownHead]) -> tuple[int, int]:
    """The width and the height of each heat map."""
    rows = max(head.weights.shape[0] for head in shown)
    columns = max(head.weights.shape[1] for head in shown)
    if len(shown) > 1:
        width = 340
    elif columns <= 30:
        width = 430
    else:
        width = max(560, _LABELLED_CELL * min(columns, _MOST_LABELS))
    # A cell is square, as long as that makes it between 13 and 34 pixels high.
    row_height = min(34, max(13, width / columns))
    wanted_height = max(160, rows * row_height)
    # The map is no higher than it is wide, unless it needs more to give 8 pixels to each of up to 80 rows.
    greatest_height = max(width, 8 * min(rows, 80))
    return width, round(min(greatest_height, wanted_height))


def _margin(shown: Sequence[ShownHead]) -> Margin:
    has_legend = any(head.has_overlays for head in shown)
    top = 112 if has_legend else 60
    if len(shown) > 1:
        top += 14  # for the heading of each map
    return Margin(
        left=max(label_margin(distinct_names(head.heads.rows.tokens)) for head in shown),
        right=COLOUR_BAR_ROOM,
        top=top,
        bottom=max(label_margin(distinct_names(head.heads.columns.tokens)) for head in shown),
    )


def _darkest_weight(shown: Sequence[ShownHead]) -> tuple[float, str]:
    """The weight at which the colour scale ends, and a note if some weights lie above it.

    The scale ends at the largest weight, except in a long sentence. Among its many small cells, a few large weights
    would leave all the others white.
    """
    row_peaks = np.concatenate([head.weights.max(axis=1) for head in shown])
    is_long = any(head.weights.shape[1] > _LONG_SENTENCE for head in shown)
    quantile = _LONG_SENTENCE_QUANTILE if is_long else 1
    darkest = scale_end(float(np.quantile(row_peaks, quantile)))
    if darkest < row_peaks.max():
        return darkest, f"Weights above {darkest:.3f} share the darkest colour."
    return darkest, ""


def _list_each_name_once(parts: Iterable[Spec]) -> None:
    """Take each shape or trace out of the legend if an earlier one has the same name."""
    names: set[str] = set()
    for part in parts:
        if "name" in part:
            part["showlegend"] = part["name"] not in names
            names.add(part["name"])


def _add_panel(spec: Spec, head: ShownHead, area: PlotArea, width: int, height: int) -> None:
    row_names = distinct_names(head.heads.rows.tokens)
    column_names = distinct_names(head.heads.columns.tokens)
    weights = head.weights.astype(np.float32)
    spec["data"].append(area.heat_map(weights, row_names, column_names, "%{y} → %{x}: %{z:.3f}"))
    for marks in _edge_marks(head.tree_edges, row_names, column_names, width):
        spec["data"].append(marks | {"xaxis": area.x, "yaxis": area.y})

    shapes = spec["layout"]["shapes"]
    top = _TOP_OF_FIRST_ROW
    if head.tree_phrases:
        if head.heads.kind == BRIDGE:
            path, top = _phrase_bars(head.tree_phrases, len(row_names), height)
        else:  # a square on the diagonal for each phrase
            path = "".join(Box(first, last, first, last).svg_path() for first, last in head.tree_phrases)
        shapes.append(path_shape(path, _TREE_PHRASE, TREE_LINE, area.x, area.y))
    for judgement, line in _EXTRACTED_LINES.items():
        if judgement in head.extracted:
            path = "".join(box.svg_path() for box in head.extracted[judgement])
            shapes.append(path_shape(path, judgement, line, area.x, area.y))

    is_crowded = width / len(column_names) < 1.2 * _LABELLED_CELL  # tilted labels would touch
    x_axis = column_axis(column_names, _column_title(head.heads), width, tickangle=-90 if is_crowded else -60)
    row_title = "bridge head" if head.heads.kind == BRIDGE else f"attending {head.heads.unit}"
    y_axis = row_axis(row_names, row_title, height, top)
    spec["layout"] |= area.axes(x_axis, y_axis)


def _column_title(heads: Heads) -> str:
    # The decoder of a bridge model attends to the bridge's heads, and never to the source.
    attends_to_bridge = heads.kind == BETWEEN and heads.columns.tokens[0] == "head 1"
    return "bridge head" if attends_to_bridge else f"attended {heads.unit}"


def _edge_marks(edges: list[tuple[int, int]], row_names: list[str], column_names: list[str], width: int) -> list[Spec]:
    """Two traces for the dependency edges: a ring in each dependent's row, and a diamond in each head's."""
    if not edges:
        return []
    size = min(11, max(4, 0.45 * width / len(column_names)))  # just under half a cell, from 4 to 11 pixels
    ring = {"symbol": "circle-open", "size": size, "color": ORANGE, "line": {"width": 2}}
    diamond = {"symbol": "diamond", "size": 0.6 * size, "color": ORANGE, "line": {"width": 0}}

    def mark_cells(cells: list[tuple[int, int]], name: str, marker: Spec) -> Spec:
        return {
            "type": "scatter",
            "mode": "markers",
            "x": [column_names[column] for _, column in cells],
            "y": [row_names[row] for row, _ in cells],
            "marker": marker,
            "hoverinfo": "skip",
            "name": name,
            "legendgroup": name,
        }

    reversed_edges = [(head, dependent) for dependent, head in edges]
    return [mark_cells(edges, "word → its head", ring), mark_cells(reversed_edges, "head → its dependent", diamond)]


def _phrase_bars(phrases: list[Span], rows: int, height: int) -> tuple[str, float]:
    """An SVG path with a bar for each phrase, in a band above the first row, and the top of that band in rows.

    A bridge's rows are not tokens, so its map has no diagonal on which to draw squares. The bar of a phrase lies above
    the bars of all the phrases inside it. The band takes at most a third of the map's `height`.
    """
    levels = _nesting_levels(phrases)
    steps = max(levels.values()) + 1
    band_height = min(height / 3, _BAR_SPACING * steps)
    step = band_height / steps * rows / (height - band_height)  # from one level to the next, in rows
    bars = []
    for (first, last), level in levels.items():
        y = _TOP_OF_FIRST_ROW - step * level
        hook = y + step / 2  # both ends of a bar bend down to here
        bars.append(f"M{first - 0.4},{hook}V{y}H{last + 0.4}V{hook}")
    return "".join(bars), _TOP_OF_FIRST_ROW - step * steps


def _nesting_levels(phrases: list[Span]) -> dict[Span, int]:
    """1 for a phrase that holds no other, and otherwise one more than the highest level inside it."""
    levels: dict[Span, int] = {}
    shortest_first = sorted(phrases, key=lambda span: span[1] - span[0])
    for first, last in shortest_first:
        inner_levels = [level for (start, end), level in levels.items() if first <= start and end <= last]
        levels[first, last] = 1 + max(inner_levels, default=0)
    return levels
