"""The explorer of one minimal pair: each token's surprisal, and how a flipped feature or a silenced head moves it."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from polyprobe.behaviour.fitting import flip, silence
from polyprobe.behaviour.scores import TokenScore, texts_of_pairs, token_scores
from polyprobe.checks import check_text
from polyprobe.drawing.explorers.base import Drawing, Explorer
from polyprobe.drawing.explorers.controls import menu, row, set_options, set_visible, switch, text_box
from polyprobe.drawing.explorers.sentences import normalising_note
from polyprobe.drawing.labels import column_axis, distinct_names, row_axis
from polyprobe.drawing.layout import FIGURE_WIDTH, Margin, PlotArea, chosen_cell_shapes, outer_layout
from polyprobe.drawing.theme import BLUE, GREY, HORIZONTAL_LEGEND, RED, Spec
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.encoders.edits import Edit
from polyprobe.encoders.protocol import Encoder
from polyprobe.errors import InputError
from polyprobe.probes.states import States
from polyprobe.text.written import split_into_words_and_marks

_NO_EDIT = "no edit"
_FLIP = "flip"
_SILENCE = "silence"
_WORD_GRID = PlotArea("", [0.0, 0.56])
_HEAD_GRID = PlotArea("2", [0.66, 1.0])
_BAR_AREAS = (PlotArea("3", [0.0, 0.47]), PlotArea("4", [0.53, 1.0]))
_BAR_COLOURS = {"unedited": BLUE, "edited": RED, "random edit": GREY}
# All in pixels.
_PLOTS_WIDTH = 800
_BARS_HEIGHT = 170
_GAP = 115
_CELL_HEIGHT = 18
_LEAST_GRID_HEIGHT = 80
_NOTE = (
    "Surprisal is −log p in nats, and the preference is the bad sentence's total minus the good one's. A flip applies "
    "to the word in that place in both sentences. The random edit moves its states as far. One pair is no evidence."
)


def use_explorer(encoder: Encoder, task: pd.DataFrame, good: str, bad: str, source: str = "") -> Explorer:
    """Explore what a model's preference between two sentences rests on.

    The reader types a pair, and sees each token's surprisal by the model's default method. A click in the left grid
    flips the task's label at that word and layer, and one in the right grid silences that head. Menus do the same.

    Args:
        encoder: A causal or masked model from `encoders.load`.
        task: A word task of two labels, as for `behaviour.flip`. The model reads it at the first flip.
        good: The good sentence to start with.
        bad: The bad one.
        source: The line below the figure that says where the model and the task come from.

    Returns:
        The explorer. Show it as the value of a cell. Its `figure` is what it shows now, and its `save` writes that.

    Raises:
        InputError: If the sentences are equal, or the model cannot score them or be edited.

    Examples:
        >>> from polyprobe import studies, views
        >>> encoder, task, _ = studies.use_inputs(studies.load("quick"))
        >>> explorer = views.use_explorer(encoder, task, "The dogs sleep.", "The dogs sleeps.")
        >>> explorer.figure.layout.xaxis.categoryarray
        ('The', 'dogs', 'sleep', '.')
    """
    check_text(good=good, bad=bad)
    if not isinstance(encoder, BatchedEncoder):
        raise InputError("This explorer needs the whole model, not only its states. Open it with encoders.load.")
    return UseExplorer(encoder, task, good, bad, source)


class _Pair(NamedTuple):
    good: list[TokenScore]
    bad: list[TokenScore]

    @property
    def preference(self) -> float:
        return sum(token.score for token in self.good) - sum(token.score for token in self.bad)


class UseExplorer(Explorer):
    def __init__(self, encoder: BatchedEncoder, task: pd.DataFrame, good: str, bad: str, source: str) -> None:
        super().__init__("use", on_click=self._click_cell)
        self._encoder = encoder
        self._source = source
        states = States(encoder)
        self._flip = cache(lambda layer: flip(states, task, layer))
        self._good_box = text_box("Good")
        self._good_box.value = good
        self._bad_box = text_box("Bad")
        self._bad_box.value = bad
        self._kind = switch(_NO_EDIT, _FLIP, _SILENCE)
        self._word_menu = menu("Word")
        self._layer_menu = menu("Layer", encoder.layers)
        self._block_menu = menu("Block", encoder.layers[1:])
        self._head_menu = menu("Head", range(1, max(1, encoder.sites.head_count) + 1))
        self._flip_menus = row(self._word_menu, self._layer_menu)
        self._silence_menus = row(self._block_menu, self._head_menu)
        menus = [self._kind, self._word_menu, self._layer_menu, self._block_menu, self._head_menu]
        edit_row = row(self._kind, self._flip_menus, self._silence_menus)
        self._start(
            controls=[self._good_box, self._bad_box, *menus],
            rows=[self._good_box, self._bad_box, edit_row, self._message, self._plot],
        )

    def _click_cell(self, grid: int, row_index: int, column_index: int) -> None:
        with self._one_redraw():
            if grid == 0:
                self._kind.value = _FLIP
                self._layer_menu.index = row_index
                self._word_menu.index = column_index
            else:
                self._kind.value = _SILENCE
                self._block_menu.index = row_index
                self._head_menu.index = column_index

    def _draw(self) -> Drawing:
        texts = (self._good_box.value, self._bad_box.value)
        set_visible(self._flip_menus, self._kind.value == _FLIP)
        set_visible(self._silence_menus, self._kind.value == _SILENCE)
        texts_of_pairs(pd.DataFrame([texts], columns=["good", "bad"]))
        words = split_into_words_and_marks(texts[0])
        set_options(self._word_menu, [f"{number}. {word}" for number, word in enumerate(words, start=1)])

        description, edits = self._chosen_edits(words)
        description += normalising_note(*texts)
        models = {"unedited": self._encoder} | {name: self._encoder.edited(edit) for name, edit in edits.items()}
        pairs = {name: _Pair(*(token_scores(model, text) for text in texts)) for name, model in models.items()}
        preferences = "; ".join(f"{name} {pair.preference:+.2f}" for name, pair in pairs.items())
        title = f"Preference for the good sentence: {preferences}"
        return Drawing(self._spec(words, pairs, title, description), zoom_key=texts, message=description)

    def _chosen_edits(self, words: list[str]) -> tuple[str, dict[str, Edit]]:
        if self._kind.value == _SILENCE:
            layer, head = self._block_menu.value, self._head_menu.value
            return f"Head {head} of layer {layer} is silenced.", {"edited": silence([(layer, head)])}
        if self._kind.value == _FLIP:
            edit = self._flip(self._layer_menu.value).only(self._word_menu.index)
            description = (
                f"{'/'.join(edit.labels)} is flipped at “{words[self._word_menu.index]}” in layer {edit.layer}."
            )
            return description, {"edited": edit, "random edit": edit.random()}
        return "The model is not edited.", {}

    def _spec(self, words: list[str], pairs: dict[str, _Pair], title: str, description: str) -> Spec:
        grid_height = max(_LEAST_GRID_HEIGHT, _CELL_HEIGHT * len(self._encoder.layers))
        height = grid_height + _GAP + _BARS_HEIGHT
        margin = Margin(left=65, right=20, top=95, bottom=70)
        layout = outer_layout(FIGURE_WIDTH, height, title, [description, _NOTE, self._source], margin)
        layout["legend"] = HORIZONTAL_LEGEND | {"y": 1 - 38 / layout["height"]}
        layout["coloraxis"] = {"colorscale": [[0, "#e8eef4"], [1, RED]], "cmin": 0, "cmax": 1, "showscale": False}
        layout["shapes"] = []
        spec = {"data": [], "layout": layout}

        grid_domain = [1 - grid_height / height, 1]
        word_cell = (self._layer_menu.index, self._word_menu.index) if self._kind.value == _FLIP else None
        head_cell = (self._block_menu.index, self._head_menu.index) if self._kind.value == _SILENCE else None
        _add_grid(spec, _WORD_GRID, "click to flip", self._encoder.layers, words, word_cell, grid_domain)
        heads = self._head_menu.options
        _add_grid(spec, _HEAD_GRID, "click to silence a head", self._encoder.layers[1:], heads, head_cell, grid_domain)
        for side, area in enumerate(_BAR_AREAS):
            _add_bars(spec, area, side, pairs, top=_BARS_HEIGHT / height)
        return spec


def _add_grid(
    spec: Spec,
    area: PlotArea,
    heading: str,
    layers: Iterable[int],
    columns: Iterable[object],
    cell: tuple[int, int] | None,
    domain: list[float],
) -> None:
    """A grid with a row for each layer, in which the chosen cell is marked."""
    row_names = distinct_names(layers)
    column_names = distinct_names(columns)
    is_chosen = np.zeros((len(row_names), len(column_names)))
    if cell:
        is_chosen[cell] = 1
        spec["layout"]["shapes"] += chosen_cell_shapes(*cell, area.x, area.y)
    spec["data"].append(area.heat_map(is_chosen, row_names, column_names, "layer %{y}: %{x}") | {"xgap": 2, "ygap": 2})
    width = _PLOTS_WIDTH * (area.domain[1] - area.domain[0])
    rows = row_axis(row_names, "layer", _CELL_HEIGHT * len(row_names), domain=domain)
    spec["layout"] |= area.axes(column_axis(column_names, "", width), rows)
    spec["layout"]["annotations"].append(area.heading(heading))


def _add_bars(spec: Spec, area: PlotArea, side: int, pairs: dict[str, _Pair], top: float) -> None:
    """The surprisal of each token of the good sentence, which is side 0, or of the bad one."""
    names = distinct_names(token.token for token in pairs["unedited"][side])
    for name, pair in pairs.items():
        bars = {"type": "bar", "x": names, "y": [round(-token.score, 3) for token in pair[side]]}
        style = {"name": name, "legendgroup": name, "showlegend": side == 0, "marker": {"color": _BAR_COLOURS[name]}}
        spec["data"].append(bars | style | {"xaxis": area.x, "yaxis": area.y})
    highest = max(-token.score for pair in pairs.values() for tokens in pair for token in tokens)
    y_axis = {"domain": [0, top], "range": [0, 1.05 * highest], "title": {"text": "" if side else "surprisal"}}
    spec["layout"] |= area.axes(column_axis(names, "", _PLOTS_WIDTH * 0.47), y_axis)
    spec["layout"]["annotations"].append(area.heading(_Pair._fields[side], top))
