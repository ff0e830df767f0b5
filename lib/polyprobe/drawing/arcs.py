"""A structural probe's tree against the treebank's, with both distance matrices.

From the top, the figure has the given tree's arcs, the words, the probe's arcs upside down, and the two matrices side
by side. The arcs share the axis x, along which the words lie; the given ones use y and the probe's use y2. The matrices
use the third and fourth pair of axes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from polyprobe.checks import check_type
from polyprobe.data import Sentence
from polyprobe.drawing.labels import column_axis, distinct_names, is_right_to_left, label_margin, row_axis
from polyprobe.drawing.layout import FIGURE_WIDTH, Margin, legend_below_title, outer_layout, path_shape, side_by_side
from polyprobe.drawing.theme import NEITHER_LINE, RIGHT_LINE, SCORE_SCALE, TREE_LINE, WRONG_LINE, Spec, colour_axis
from polyprobe.errors import InputError
from polyprobe.probes.fitted_trees import Parse
from polyprobe.probes.tree_metrics import tree_distances

# All in pixels.
_ARCS_HEIGHT = 110
_MATRIX_HEIGHT = 300
_GAP_ABOVE_MATRICES = 45
_COLOUR_BAR_ROOM = 90

# The kinds of arc, as the legend names them.
_GIVEN = "given tree"
_RIGHT = "probe: right head"
_WRONG = "probe: wrong head"
_UNJUDGED = "probe"
_LINES = {_GIVEN: TREE_LINE, _RIGHT: RIGHT_LINE, _WRONG: WRONG_LINE, _UNJUDGED: NEITHER_LINE}
_NOTE = "Arrows point from head to dependent; a straight one marks the root. The probe predicts squared distances."


class _Arc(NamedTuple):
    """An edge of a tree, between two words that are counted from 0."""

    dependent: int
    head: int | None  # None for the root

    @property
    def length(self) -> int:
        """In words."""
        return 0 if self.head is None else abs(self.head - self.dependent)


class _Sizes(NamedTuple):
    """The lengths, in pixels, that depend on the words."""

    label_room: int  # beside and below a matrix
    width: int  # of the arcs
    words_height: int  # between the two sets of arcs
    word_angle: int  # in degrees

    @property
    def height(self) -> int:
        """Of all plots together."""
        return 2 * _ARCS_HEIGHT + self.words_height + _GAP_ABOVE_MATRICES + _MATRIX_HEIGHT


def tree_arcs(parse: Parse, sentence: Sentence | Sequence[str], title: str, source: str) -> go.Figure:
    """Draw the tree that a structural probe predicts for a sentence, against the sentence's own tree.

    The words run in their script's direction. Above them is the given tree in black, and below them the probe's. An
    arrow points from a head to its dependent, and a straight one marks the root. A predicted arc is green if its head
    is right, dashed red if it is wrong, and dotted pink if there is no tree to judge it by.

    At the bottom are two matrices of words by words: the number of edges between two words in the given tree, and the
    probe's prediction of that number. They share one scale, from yellow at 0 to dark blue at the largest distance.

    Args:
        parse: What the `parse` of a tree probe returned for this sentence.
        sentence: A `data.Sentence`, or only its words. With words alone, only the probe's half is drawn.
        title: The figure's title. With a given tree, the number of right heads is added to it.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The figure.

    Raises:
        InputError: If the sentence and the parse differ in length.

    Examples:
        >>> from polyprobe import data, studies, views
        >>> probe = studies.your_model(studies.load("quick")).tree_probe()
        >>> sentence = data.Sentence(["The", "dogs", "bark"], ["DET", "NOUN", "VERB"], heads=[2, 3, 0])
        >>> figure = views.tree_arcs(probe.parse(sentence, 1), sentence, "Layer 1", "A tiny BERT.")
        >>> figure.data[0].hovertext  # the arrows of the given tree
        ('dogs → The', 'bark → dogs', 'root → bark')
    """
    check_type(parse, Parse, "parse", "the result of a tree probe's `parse`")
    return go.Figure(tree_spec(parse, sentence, title, [source]))


def tree_spec(parse: Parse, sentence: Sentence | Sequence[str], title: str, notes: Sequence[str]) -> Spec:
    """The figure of `tree_arcs`, with `notes` in its small print."""
    if isinstance(sentence, Sentence):
        words = sentence.words
        gold_heads = sentence.heads
    else:
        words = list(sentence)
        gold_heads = None
    if len(words) != len(parse.heads):
        raise InputError("The sentence is not the one that was parsed. Give the same words to both.")

    arcs = _arcs_by_kind(parse.heads, gold_heads)
    matrices = {}
    if gold_heads is not None:
        title = f"{title}: {len(arcs.get(_RIGHT, []))} of {len(words)} heads right"
        matrices["distances in the given tree"] = tree_distances(gold_heads)
    matrices["predicted distances"] = parse.distances

    sizes = _measure(words)
    margin = Margin(left=sizes.label_room, right=_COLOUR_BAR_ROOM, top=72, bottom=sizes.label_room)
    layout = outer_layout(FIGURE_WIDTH, sizes.height, title, [_NOTE, *notes], margin)
    layout["legend"] = legend_below_title(layout["height"])
    layout["showlegend"] = True
    spec = {"data": [], "layout": layout}
    names = distinct_names(words)
    _add_arcs(spec, arcs, names, sizes)
    _add_matrices(spec, matrices, names, sizes)
    return spec


def _arcs_by_kind(predicted_heads: Sequence[int], gold_heads: Sequence[int] | None) -> dict[str, list[_Arc]]:
    """The arcs of both trees, by their name in the legend. The heads come counted from 1, with 0 for the root."""
    arcs: dict[str, list[_Arc]] = {}
    if gold_heads is not None:
        arcs[_GIVEN] = [_arc(word, head) for word, head in enumerate(gold_heads)]
    for word, head in enumerate(predicted_heads):
        if gold_heads is None:
            kind = _UNJUDGED
        elif head == gold_heads[word]:
            kind = _RIGHT
        else:
            kind = _WRONG
        arcs.setdefault(kind, []).append(_arc(word, head))
    return arcs


def _arc(word: int, head_from_one: int) -> _Arc:
    return _Arc(dependent=word, head=None if head_from_one == 0 else head_from_one - 1)


def _measure(words: Sequence[str]) -> _Sizes:
    """The words are written level if they fit side by side, and are turned on end if not."""
    label_room = label_margin(words)
    width = FIGURE_WIDTH - label_room - _COLOUR_BAR_ROOM
    width_if_level = 6.5 * max(map(len, words)) * len(words)  # at 6.5 pixels for a letter
    if width_if_level < width + 60:  # few words are as long as the longest
        return _Sizes(label_room, width, words_height=26, word_angle=0)
    return _Sizes(label_room, width, words_height=label_room - 25, word_angle=-90)


def _add_arcs(spec: Spec, arcs_by_kind: dict[str, list[_Arc]], names: list[str], sizes: _Sizes) -> None:
    """Add the words and both trees. The arcs of one kind are one shape, and their arrowheads are one trace."""
    spec["layout"] |= _arc_axes(names, sizes)
    spec["layout"]["shapes"] = []
    longest = max(arc.length for arcs in arcs_by_kind.values() for arc in arcs)
    for kind, arcs in arcs_by_kind.items():
        y_axis = "y" if kind == _GIVEN else "y2"
        path = "".join(_arc_path(arc, longest) for arc in arcs)
        spec["layout"]["shapes"].append(path_shape(path, kind, _LINES[kind] | {"width": 1.5}, y=y_axis))
        spec["data"].append(_arrowheads(arcs, kind, names, y_axis))
    if _GIVEN not in arcs_by_kind:
        # The words label the upper axes, which plotly draws only if they have a trace. This one has no points.
        spec["data"].append({"type": "scatter", "x": names, "y": [None] * len(names), "showlegend": False})


def _arc_axes(names: list[str], sizes: _Sizes) -> Spec:
    """The axis of the words, and the two y axes. On both, 0 is next to the words and 1 is furthest from them."""
    upper_domain = [1 - _ARCS_HEIGHT / sizes.height, 1]
    lower_domain = [
        1 - (2 * _ARCS_HEIGHT + sizes.words_height) / sizes.height,
        1 - (_ARCS_HEIGHT + sizes.words_height) / sizes.height,
    ]
    bare = {"showticklabels": False, "showgrid": False, "showline": False, "fixedrange": True}
    word_axis = column_axis(names, "", sizes.width, tickangle=sizes.word_angle, showline=False)
    if is_right_to_left("".join(names)):
        word_axis["range"].reverse()
    return {
        "xaxis": word_axis,
        "yaxis": bare | {"domain": upper_domain, "range": [-0.06, 1], "title": {"text": "given tree"}},
        "yaxis2": bare | {"domain": lower_domain, "range": [1, -0.06], "title": {"text": "probe"}, "anchor": "x"},
    }


def _arc_path(arc: _Arc, longest: int) -> str:
    """An SVG path: a curve from the head to the dependent, or a straight line for the root."""
    dependent, head = arc
    if head is None:
        return f"M{dependent},1V0"
    # The curve rises to three quarters of the height of its control points, so the longest arc stays just below 1.
    # The power lifts the short arcs, which would otherwise be flat in a long sentence.
    height = 1.25 * (arc.length / max(1, longest)) ** 0.6
    return f"M{head},0C{head},{height:.3f} {dependent},{height:.3f} {dependent},0"


def _arrowheads(arcs: list[_Arc], kind: str, names: list[str], y_axis: str) -> Spec:
    """A trace with a triangle at each dependent, which names the arc when the mouse is over it."""
    descriptions = []
    for dependent, head in arcs:
        head_name = "root" if head is None else names[head]
        descriptions.append(f"{head_name} → {names[dependent]}")
    symbol = "triangle-down" if kind == _GIVEN else "triangle-up"
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [names[arc.dependent] for arc in arcs],
        "y": [0] * len(arcs),
        "yaxis": y_axis,
        "marker": {"symbol": symbol, "color": _LINES[kind]["color"], "size": 9},
        "hovertext": descriptions,
        "hoverinfo": "text",
        "legendgroup": kind,
        "showlegend": False,
    }


def _add_matrices(spec: Spec, matrices: dict[str, np.ndarray], names: list[str], sizes: _Sizes) -> None:
    """Add one or two matrices of distances `[word, word]`, each under its heading, on one colour scale."""
    layout = spec["layout"]
    width = (sizes.width - sizes.label_room) / 2
    top = _MATRIX_HEIGHT / sizes.height  # as a share of the height of all plots
    x_axis = column_axis(names, "word", width, tickangle=-60)
    y_axis = row_axis(names, "word", _MATRIX_HEIGHT, domain=[0, top])
    areas = side_by_side(2, width, gap=sizes.label_room, first_axes=3)
    for (heading, distances), area in zip(matrices.items(), areas, strict=False):
        values = np.abs(distances).astype(np.float32)
        spec["data"].append(area.heat_map(values, names, names, "%{y} to %{x}: %{z:.2f}"))
        layout |= area.axes(x_axis, y_axis)
        layout["annotations"].append(area.heading(heading, top))
    largest = max(float(distances.max()) for distances in matrices.values())
    colours = colour_axis(SCORE_SCALE, largest, "edges", y=0, yanchor="bottom", len=top)
    layout["coloraxis"] = colours | {"reversescale": True}
