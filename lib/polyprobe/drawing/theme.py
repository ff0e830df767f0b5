"""The colours and line styles of all figures.

Each style has one meaning in every figure. The colours are safe for colour-blind readers, and lines that differ in
colour differ in their dashes too.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from plotly.colors import get_colorscale, sample_colorscale

from polyprobe.errors import InputError, suggest

# A figure, or a part of one, in plotly's JSON format. The explorers redraw from such dicts, because building a
# `Figure` object takes longer than drawing it.
Spec = dict[str, Any]

_AXIS = {"gridcolor": "#ebebeb", "linecolor": "#999999", "showline": True, "zeroline": False, "title": {"standoff": 6}}
TEMPLATE = {"layout": {"font": {"family": "sans-serif", "size": 12}, "xaxis": _AXIS, "yaxis": _AXIS}}
HORIZONTAL_LEGEND = {
    "orientation": "h",
    "x": 0,
    "xref": "container",
    "yanchor": "top",
    "yref": "container",
    "font": {"size": 11},
}

BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
PINK = "#CC79A7"
RED = "#D55E00"
SKY_BLUE = "#56B4E9"
BLACK = "#000000"
_OKABE_ITO_PALETTE = (BLUE, ORANGE, GREEN, PINK, RED, SKY_BLUE, BLACK)
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x")
GREY = "#6b6b6b"
NEAR_BLACK = "#222222"

WEIGHT_SCALE = get_colorscale("Blues")  # for attention weights and counts: from white to dark blue
SCORE_SCALE = get_colorscale("Cividis")  # for scores and distances: from dark blue to yellow

TREE_LINE = {"color": NEAR_BLACK, "width": 1}  # a part of the given tree
RIGHT_LINE = {"color": GREEN, "width": 3}  # a prediction that agrees with the tree
WRONG_LINE = {"color": RED, "width": 2, "dash": "4px,2px"}  # a prediction that contradicts the tree
NEITHER_LINE = {"color": PINK, "width": 2, "dash": "2px,2px"}  # a prediction that does neither, or has no tree
YARDSTICK_LINE = {"color": GREY, "dash": "dot", "width": 1}  # a level that needs no model, such as the majority class

# The controls that share a style never appear in the same figure.
_CONTROL_LINES: dict[tuple[str, ...], Spec] = {
    (
        "majority class",
        "commonest label",
        "neighbour chain",
        "word form",
        "word form or neighbour chain",
    ): YARDSTICK_LINE,
    ("shuffled labels", "balanced tree", "control task"): {"color": PINK, "dash": "2px,2px"},
    ("length alone", "right-branching tree"): {"color": GREEN, "dash": "8px,2px,2px,2px"},
    ("bag of embeddings", "layer 0", "hypothesis only", "previous-token head"): {"color": "#8c6d00", "dash": "4px,3px"},
    ("first word",): {"color": "#4b0082", "dash": "6px,2px,1px,2px,1px,2px"},
    ("next-token head", "word counts"): {"color": RED, "dash": "2px,5px"},
    ("untrained encoder", "untrained model"): {"color": BLACK, "dash": "9px,4px"},
}


class SeriesStyle(NamedTuple):
    """How the legend names a series of points, and their colour."""

    name: str
    colour: str


def control_line(control: str) -> Spec:
    """The broken line that stands for the control of this name."""
    known: list[str] = []
    for names, line in _CONTROL_LINES.items():
        if control in names:
            return line | {"width": 1.3}
        known += names
    raise InputError(f"There is no line style for the control '{control}'. {suggest(control, known)}")


def scale_end(largest: float) -> float:
    """Where a colour scale that starts at 0 ends: at the largest value, or at 1 if every value is 0."""
    return 1 if largest == 0 else largest


def colour_axis(scale: list[Any], largest: float, title: str, **colour_bar: Any) -> Spec:
    """A layout's `coloraxis`: the scale that all its heat maps share, from 0 to their largest value."""
    bar = {"title": {"text": title}, "thickness": 12, **colour_bar}
    return {"colorscale": scale, "cmin": 0, "cmax": scale_end(largest), "colorbar": bar}


def nth_colour(number: int) -> str:
    """The colour of the nth of several things, counted from 1. After seven, the colours repeat."""
    return _OKABE_ITO_PALETTE[(number - 1) % len(_OKABE_ITO_PALETTE)]


def nth_marker(number: int) -> Spec:
    """The dot of the nth of several things. It has a shape of its own too, for a print without colour."""
    return {"color": nth_colour(number), "symbol": SYMBOLS[(number - 1) % len(SYMBOLS)], "size": 8}


def targets_style(targets: int) -> SeriesStyle:
    """The style of the models that were trained with this number of target languages."""
    name = f"{targets} targets" if targets > 1 else f"{targets} target"
    return SeriesStyle(name, nth_colour(targets))


def layer_name(layer: int) -> str:
    """We count a Transformer's blocks from 1 and Mareček et al. count from 0, so the name gives both numbers."""
    if layer == 0:
        return "embeddings"
    return f"layer {layer} (paper's {layer - 1})"


def layer_styles(layers: Iterable[int]) -> dict[int, SeriesStyle]:
    """A style for each layer of a Transformer: grey for the embeddings, and a darker blue for each higher block."""
    blocks = [layer for layer in layers if layer != 0]
    styles = {0: SeriesStyle(layer_name(0), "#b5b5b5")}
    for layer, colour in _shades(blocks, "Blues", lightest=0.55).items():
        styles[layer] = SeriesStyle(layer_name(layer), colour)
    return styles


def bridge_styles(head_counts: Iterable[int]) -> dict[int, SeriesStyle]:
    """A style for each size of bridge: a darker orange for more heads. A Transformer, which has 0, gets none."""
    sizes = [heads for heads in head_counts if heads != 0]
    shades = _shades(sizes, "Oranges", lightest=0.35)
    return {heads: SeriesStyle(f"bridge, {heads} heads", colour) for heads, colour in shades.items()}


def _shades(values: Iterable[int], scale: str, lightest: float) -> dict[int, str]:
    """A colour for each distinct value, evenly spaced on a plotly `scale` from `lightest` to its dark end at 1."""
    ordered = sorted(set(values))
    if len(ordered) == 1:
        positions = [1.0]
    else:
        positions = [lightest + (1.0 - lightest) * rank / (len(ordered) - 1) for rank in range(len(ordered))]
    return dict(zip(ordered, sample_colorscale(scale, positions), strict=True))
