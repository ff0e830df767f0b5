"""What the three explorers of attention share: choosing a model and a head, and comparing them with a second.

A `HeadExplorer` has two `Side`s, of which the second is shown only when the reader picks something to compare with. A
subclass says what the reader has entered (`_read_input`) and how a model attends to it (`_attend`). Models, their
attention and the heads' scores are all cached, so that a click on another head only draws.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import ipywidgets as widgets
import numpy as np

from polyprobe import encoders
from polyprobe.data import Sentence
from polyprobe.drawing._head_grids import highest_score, overview_spec
from polyprobe.drawing._head_maps import head_maps_spec
from polyprobe.drawing._heads import BRIDGE, Heads, gather_heads, score_heads
from polyprobe.drawing._overlays import ShownHead, pick_head
from polyprobe.drawing.explorers.base import Drawing, ErrorTypes, Explorer, Source, source_of
from polyprobe.drawing.explorers.controls import checkbox, menu, row, set_options, set_visible, switch
from polyprobe.drawing.explorers.plot import Plot
from polyprobe.encoders import Attended, Encoded, Encoder
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.encoders.loading import EncoderSource, as_encoder
from polyprobe.errors import InputError

Models = Mapping[str, EncoderSource] | EncoderSource  # several models by name, or one

# The menu "against" starts with these two, before the names of the models. It is read by position, since a model may
# have any name.
_COMPARISONS = ("nothing", "the same, untrained")
_NO_COMPARISON = 0
_UNTRAINED_COMPARISON = 1

_ZOOM_HINT = "Drag over the map to zoom in; double-click to zoom out."
_ZOOM_HINT_ABOVE = 40  # columns


class ModelChoice(NamedTuple):
    """One of an explorer's models, or its untrained copy."""

    name: str
    untrained: bool = False

    @property
    def label(self) -> str:
        return f"{self.name}, untrained (seed 1)" if self.untrained else self.name


class ReaderInput(NamedTuple):
    """What the reader has typed or picked."""

    request: Hashable  # all that `_attend` needs besides the model; the attention is cached by it
    sentence: Sentence | list[str] | None = None  # to draw over the attention
    note: str = ""


class Side:
    """One model's part of an explorer: a menu of models, a grid of its heads to click on, and menus of the same.

    The explorer must call `load` before it reads anything about the heads.
    """

    def __init__(self, model_menu: widgets.Dropdown, one_redraw: Callable[[], AbstractContextManager[None]]) -> None:
        self.model_menu = model_menu
        self.layer_menu = menu("Layer")
        self.head_menu = menu("Head")
        self.overview = Plot("overview", on_click=self._click_head, has_toolbar=False)
        self.head_chooser = widgets.VBox([self.overview, row(self.layer_menu, self.head_menu)])
        self._one_redraw = one_redraw

        self.label = ""  # the model's
        self.heads: Heads
        self._made_from: object = None  # all that `heads` was made from, to tell when it is out of date
        self._scores: dict[str, np.ndarray] = {}

    def load(
        self, model: ModelChoice, attention: Encoded | Attended, reader_input: ReaderInput, words: bool, specials: bool
    ) -> None:
        """Gather the model's heads in the units that the reader has chosen, unless they are here already."""
        made_from = (model, reader_input.request, reader_input.sentence, words, specials)
        if made_from != self._made_from:
            self.heads = gather_heads(attention, reader_input.sentence, words=words, specials=specials)
            self.label = model.label
            self._made_from = made_from
            self._scores = {}

    def scores(self, measure: str) -> np.ndarray:
        """Each head's score, `[layer, head]`."""
        if measure not in self._scores:
            self._scores[measure] = score_heads(self.heads, measure)
        return self._scores[measure]

    @property
    def has_several_heads(self) -> bool:
        """False for a bridge, whose heads are all in one map."""
        return len(self.heads.layers) * self.heads.heads_per_layer > 1

    @property
    def chosen(self) -> tuple[int, int]:
        """The layer and the head to show."""
        if self.has_several_heads:
            return self.layer_menu.value, self.head_menu.value
        return self.heads.layers[0], 1

    def update_menus(self, measure: str) -> None:
        """List this model's layers and heads. If the head that was chosen is not among them, choose the best one."""
        if not self.has_several_heads:
            return
        head_numbers = range(1, self.heads.heads_per_layer + 1)
        has_chosen_head = self.layer_menu.value in self.heads.layers and self.head_menu.value in head_numbers
        set_options(self.layer_menu, self.heads.layers)
        set_options(self.head_menu, head_numbers)
        if not has_chosen_head:
            best_cell = int(np.nan_to_num(self.scores(measure)).argmax())
            layer_index, head_index = divmod(best_cell, self.heads.heads_per_layer)
            self._choose(layer_index, head_index)

    def _click_head(self, _trace: int, layer_index: int, head_index: int) -> None:
        # The menus hold their new values back, so that the browser gets the head first.
        with self.layer_menu.hold_sync(), self.head_menu.hold_sync(), self._one_redraw():
            self._choose(layer_index, head_index)

    def _choose(self, layer_index: int, head_index: int) -> None:
        self.layer_menu.value = self.heads.layers[layer_index]
        self.head_menu.value = head_index + 1


class HeadExplorer(Explorer):
    """An explorer that draws `attention_head`. A subclass ends its `__init__` with a call of `_start_below`."""

    def __init__(self, models: Models, source: Source, threshold: float = 0.1) -> None:
        super().__init__("attention")
        self._models = _models_by_name(models)
        self._source = source
        # Two sides need two results, and at most three models: an untrained copy is made from its trained model.
        self._encoder = lru_cache(maxsize=3)(self._load_encoder)
        self._attend_cached = lru_cache(maxsize=2)(self._attend)

        self._sides = [
            Side(menu("Model", list(self._models)), self._one_redraw),
            Side(menu("against", [*_COMPARISONS, *self._models]), self._one_redraw),
        ]
        self._weights_switch = switch("raw", "sharpened")
        self._unit_switch = switch("subwords", "words")
        self._specials_box = checkbox("special tokens", checked=True)
        self._measure_menu = menu("Colour heads by")
        self._threshold_slider = widgets.FloatSlider(
            threshold, min=0, max=max(0.6, threshold), step=0.01, description="Threshold"
        )
        # A sentence with no tree lacks most measures. The reader's choice comes back with the next one that has it.
        self._preferred_measure: str | None = None
        self._measure_menu.observe(lambda _: self._remember_measure(), "value")

    def _read_input(self) -> ReaderInput:
        raise NotImplementedError

    def _attend(self, model: ModelChoice, request: Any) -> Encoded | Attended:
        """Run a model on the `request` of a `ReaderInput`."""
        raise NotImplementedError

    def _start_below(
        self,
        input_rows: Sequence[widgets.Widget],
        input_controls: Sequence[widgets.Widget],
        errors_to_show: ErrorTypes = (),
    ) -> None:
        """As `_start`, with the shared controls and the plots below the subclass's own."""
        first, second = self._sides
        settings = [
            self._weights_switch,
            self._unit_switch,
            self._specials_box,
            self._measure_menu,
            self._threshold_slider,
        ]
        controls = [*input_controls, *settings]
        for side in self._sides:
            controls += [side.model_menu, side.layer_menu, side.head_menu]
        rows = [
            *input_rows,
            row(first.model_menu, second.model_menu),
            row(*settings),
            self._message,
            row(first.head_chooser, second.head_chooser, self._plot),
        ]
        self._start(controls, rows, errors_to_show)

    def _remember_measure(self) -> None:
        is_readers_choice = not self._is_paused  # `_draw` sets the menu too, while redrawing is paused
        if is_readers_choice:
            self._preferred_measure = self._measure_menu.value

    def _load_encoder(self, model: ModelChoice) -> Encoder:
        if model.untrained:
            return encoders.untrained(self._encoder(ModelChoice(model.name)))
        return as_encoder(self._models[model.name])

    def _chosen_models(self) -> list[ModelChoice]:
        """The model of the first side and, if the reader has asked for a comparison, that of the second."""
        first, second = self._sides
        model = ModelChoice(first.model_menu.value)
        if second.model_menu.index == _NO_COMPARISON:
            return [model]
        if second.model_menu.index == _UNTRAINED_COMPARISON:
            return [model, ModelChoice(model.name, untrained=True)]
        return [model, ModelChoice(second.model_menu.value)]

    def _draw(self) -> Drawing:
        reader_input = self._read_input()
        models = self._chosen_models()
        sides = self._sides[: len(models)]
        words = self._unit_switch.value == "words"
        notes = [reader_input.note]
        for side, model in zip(sides, models, strict=True):
            attention = self._attend_cached(model, reader_input.request)
            side.load(model, attention, reader_input, words, self._specials_box.value)
            if isinstance(attention, Attended):
                notes.append(f"{model.label} gives: {attention.outcome}")

        measure = self._update_measure_menu(sides)
        for side in sides:
            side.update_menus(measure)
        shown = [self._shown_head(side) for side in sides]
        spec = head_maps_spec(shown, [*notes, source_of(self._source, [model.name for model in models])])
        zoom_key = tuple((tuple(side.heads.rows.tokens), tuple(side.heads.columns.tokens)) for side in sides)
        self._plot.draw(spec, zoom_key)  # before the overviews, since the head is what the reader waits for
        self._draw_overviews(sides, measure)
        self._hide_idle_settings(sides)

        if shown[0].weights.shape[1] > _ZOOM_HINT_ABOVE:
            notes.append(_ZOOM_HINT)
        return Drawing(spec, zoom_key, message=" ".join(note for note in notes if note))

    def _clear(self) -> None:
        for side in self._sides:
            set_visible(side.head_chooser, visible=False)

    def _update_measure_menu(self, sides: list[Side]) -> str:
        """List the measures of the side that has the most, and return the one to colour the heads by."""
        measures = max((side.heads.measures for side in sides), key=len)
        set_options(self._measure_menu, measures)
        self._measure_menu.value = self._preferred_measure if self._preferred_measure in measures else measures[0]
        return self._measure_menu.value

    def _shown_head(self, side: Side) -> ShownHead:
        layer, head = side.chosen
        sharpened = self._weights_switch.value == "sharpened"
        threshold = round(self._threshold_slider.value, 4)  # a slider's steps give values such as 0.30000000000000004
        return pick_head(side.heads, layer, head, name=side.label, sharpened=sharpened, threshold=threshold)

    def _draw_overviews(self, sides: list[Side], measure: str) -> None:
        """Draw a grid for each side that has heads to choose from, all on one colour scale, and hide the others."""
        sides_with_grid = [side for side in sides if side.has_several_heads]
        for side in self._sides:
            set_visible(side.head_chooser, side in sides_with_grid)
        highest = max((highest_score(side.scores(measure)) for side in sides_with_grid), default=0)
        for side in sides_with_grid:
            spec = overview_spec(side.scores(measure), side.heads.layers, measure, side.label, highest, side.chosen)
            side.overview.draw(spec, zoom_key=(tuple(side.heads.layers), side.heads.heads_per_layer))

    def _hide_idle_settings(self, sides: list[Side]) -> None:
        """Show only the settings that change something for these models."""
        set_visible(self._measure_menu, any(side.has_several_heads for side in sides))
        set_visible(self._threshold_slider, any(side.heads.kind == BRIDGE for side in sides))
        set_visible(self._weights_switch, any(side.heads.kind != BRIDGE for side in sides))


def _models_by_name(models: Models) -> dict[str, EncoderSource]:
    if not isinstance(models, Mapping):
        return {_short_name(models): models}
    if not models:
        raise InputError("There is no model to explore. Give an encoder, or several by name.")
    return {str(name): model for name, model in models.items()}


def _short_name(model: EncoderSource) -> str:
    """What the menus call a model that was given no name: the last part of its path, or of its name on the hub."""
    if isinstance(model, str | Path):
        return Path(model).name
    if isinstance(model, BatchedEncoder):
        return Path(model.name).name
    return "model"
