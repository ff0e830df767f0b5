"""Attention on one sentence, drawn against its syntax: Mareček's Figures 2 and 3, and an overview of all heads.

A figure is made in three steps: `gather_heads` prepares the weights, `pick_head` adds the overlays to one head, and
`head_maps_spec` draws it.
"""

from collections.abc import Sequence
from numbers import Integral

import plotly.graph_objects as go

from polyprobe.checks import check_type, check_whole
from polyprobe.data import Sentence
from polyprobe.drawing._head_grids import score_figure
from polyprobe.drawing._head_maps import COLOUR_BAR_ROOM, head_maps_spec
from polyprobe.drawing._heads import SELF, gather_heads, score_heads
from polyprobe.drawing._overlays import ShownHead, pick_head
from polyprobe.drawing.theme import Spec
from polyprobe.encoders import Attended, Encoded

_MENU_WIDTH = 170  # pixels


def attention_head(
    encoded: Encoded | Attended,
    sentence: Sentence | Sequence[str] | None = None,
    layer: int | None = None,
    head: int = 1,
    source: str = "",
    *,
    title: str = "",
    name: str = "",
    sharpened: bool = False,
    words: bool = False,
    specials: bool = True,
    threshold: float = 0.1,
    against: tuple[str, Encoded, int, int] | None = None,
) -> go.Figure:
    """Draw one attention head on one sentence, against the sentence's trees: Mareček's Figures 2 and 3.

    A row is an attending token, with the first at the top, and a column is an attended one. A cell's colour is the
    weight, from white at 0 to dark blue at the largest weight shown. Past 60 tokens the scale ends lower, and the
    figure says where. These marks lie over the cells:

    - A black square on the diagonal is a phrase of the tree.
    - An orange ring is the edge from a word to its head, and an orange diamond is the same edge reversed.
    - A coloured outline is a phrase that the attention gives. It is green if it matches a phrase of the tree or one
      whole word, and dashed red if it crosses one. It is dotted pink if it does neither, is the whole sentence, or has
      no phrase tree to be judged by.

    For a bridge, the rows are all its heads, the tree's phrases are bars above them, and no edges are marked. Attention
    between two sequences has no marks.

    Args:
        encoded: One result of `encoder.encode(sentences, attention=True)`, or the result of
            `encoders.decoder_attention` or `encoders.pair_attention`.
        sentence: The sentence that was encoded. A `data.Sentence` adds its trees, and plain words do not. It may be
            left out if `encoded` has its words.
        layer: The layer, counted from 1. By default it is the last one in `encoded`.
        head: The head within the layer, counted from 1.
        source: The line below the figure that says where the numbers come from.
        title: The figure's title. By default it names the layer and the head.
        name: The model's name, to put before the layer and the head.
        sharpened: Whether to show only each row's largest weight (Eq. 1). It has no effect on a bridge.
        words: Whether to merge subwords into words. A word receives the sum of its subwords' weights and gives their
            mean, so the rows still sum to 1.
        specials: Whether to show tokens such as [CLS]. Without them, the rows are not scaled up again.
        threshold: The weight that a token must pass to be in a bridge head's phrase.
        against: A second head on the same sentence, as (name, encoded, layer, head). It is drawn to the right of the
            first, on the same colour scale.

    Returns:
        The figure.

    Raises:
        InputError: If `encoded` has no attention or no such head, or is not of this sentence.

    Examples:
        >>> from polyprobe import data, studies, views
        >>> encoder = studies.your_model(studies.load("quick")).encoder
        >>> sentence = data.Sentence(["The", "dogs", "bark"], ["DET", "NOUN", "VERB"], heads=[2, 3, 0])
        >>> [encoded] = encoder.encode([sentence], attention=True)
        >>> figure = views.attention_head(encoded, sentence, layer=1, head=2, words=True)
        >>> figure.layout.title.text, figure.data[0].x
        ('Layer 1, head 2', ('[CLS]', 'The', 'dogs', 'bark', '[SEP]'))
    """
    check_type(layer, Integral | None, "layer", "a whole number")
    check_whole(head=head)

    def prepare(name: str, encoded: Encoded | Attended, layer: int | None, head: int) -> ShownHead:
        heads = gather_heads(encoded, sentence, words=words, specials=specials)
        if layer is None:
            layer = heads.layers[-1]
        return pick_head(heads, layer, head, name=name, sharpened=sharpened, threshold=threshold)

    shown = [prepare(name, encoded, layer, head)]
    if against:
        shown.append(prepare(*against))
    outcome = encoded.outcome if isinstance(encoded, Attended) else ""
    return go.Figure(head_maps_spec(shown, [outcome, source], title))


def attention_overview(
    encoded: Encoded | Attended,
    sentence: Sentence | Sequence[str] | None = None,
    measure: str | None = None,
    source: str = "",
    *,
    words: bool = False,
) -> go.Figure:
    """Draw a score for every attention head on one sentence, to find the heads that are worth a look.

    The figure is a grid with a row for each layer, the lowest at the top, and a column for each head. A cell gives its
    score as a number and as a colour, from dark blue at 0 to yellow at the highest score. A cell is blank if the score
    is undefined, as the phrase precision is for a head that gives no phrase.

    Args:
        encoded: As for `attention_head`.
        sentence: The sentence that was encoded. Precision and recall need a `data.Sentence`, for its trees.
        measure: "dependency precision", "dependency recall", "phrase precision" or "phrase recall", which are Mareček's
            Eq. 3-6 on this sentence alone; or "largest weight", the mean of the rows' largest weights. By default it is
            the first of these that the sentence allows.
        source: The line below the figure that says where the numbers come from.
        words: Whether to merge subwords into words before scoring.

    Returns:
        The figure.

    Raises:
        InputError: If the measure is unknown, or needs a tree that the sentence lacks.

    Examples:
        >>> from polyprobe import data, studies, views
        >>> encoder = studies.your_model(studies.load("quick")).encoder
        >>> sentence = data.examples()[0]
        >>> [encoded] = encoder.encode([sentence], attention=True)
        >>> views.attention_overview(encoded, sentence).layout.title.text
        'Dependency precision by head'
        >>> views.attention_overview(encoded, sentence.words).layout.title.text
        'Largest weight by head'
    """
    check_type(measure, str | None, "measure", "a string")
    heads = gather_heads(encoded, sentence, words=words, specials=True)
    if not measure:
        measure = heads.measures[0]
    return score_figure(score_heads(heads, measure), heads.layers, measure, f"{measure.capitalize()} by head", source)


def attention_selector(encoded: Encoded, sentence: Sentence | Sequence[str], title: str, source: str) -> go.Figure:
    """Draw the figure of `attention_head`, with a menu on the right that switches between all heads.

    The axes, marks and colours are those of `attention_head`. The menu needs no Python kernel, so it works in a saved
    HTML file. For that, the figure holds the weights of every head: keep the sentence short. A bridge gets no menu,
    since all its heads are in one map.

    Args:
        encoded: One result of `encoder.encode(sentences, attention=True)`.
        sentence: The sentence that was encoded. A `data.Sentence` adds its trees, and plain words do not.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The figure, which shows the first head of the first layer until another is chosen.

    Examples:
        >>> from polyprobe import data, studies, views
        >>> encoder = studies.your_model(studies.load("quick")).encoder
        >>> sentence = data.examples()[0]
        >>> [encoded] = encoder.encode([sentence], attention=True)
        >>> figure = views.attention_selector(encoded, sentence, "Any head", "A tiny BERT.")
        >>> [button.label for button in figure.layout.updatemenus[0].buttons[:2]]
        ['Layer 1, head 1', 'Layer 1, head 2']
    """
    heads = gather_heads(encoded, sentence, words=False, specials=True)
    specs = []
    buttons = []
    for layer in heads.layers:
        for number in range(1, heads.heads_per_layer + 1):
            head = pick_head(heads, layer, number)
            spec = head_maps_spec([head], [source], title)
            specs.append(spec)
            buttons.append(_menu_button(head, spec["layout"]))

    first = specs[0]
    layout = first["layout"]
    layout["width"] += _MENU_WIDTH
    layout["margin"]["r"] += _MENU_WIDTH
    menu = {"buttons": buttons, "x": 1, "xanchor": "left", "y": 1, "yanchor": "top", "pad": {"l": COLOUR_BAR_ROOM}}
    layout["updatemenus"] = [menu] if heads.kind == SELF else []
    return go.Figure(first["data"], layout)


def _menu_button(head: ShownHead, layout: Spec) -> Spec:
    """An entry of the menu. It swaps in what differs between heads: weights, outlines, heading and colour scale."""
    trace_changes = {"z": [head.weights.astype(float).round(3).tolist()]}
    layout_changes = {
        "shapes": layout["shapes"],
        "annotations": layout["annotations"],
        "coloraxis.cmax": layout["coloraxis"]["cmax"],
    }
    changed_traces = [0]  # the heat map
    return {"label": head.title, "method": "update", "args": [trace_changes, layout_changes, changed_traces]}
