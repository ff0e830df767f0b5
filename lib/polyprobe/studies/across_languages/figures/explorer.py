"""The explorer of transfer between languages: from a matrix of scores to one cell's confusions, and on to sentences.

All three are one figure, so that a saved file has the sentences too.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from polyprobe.checks import check_table
from polyprobe.drawing.confusion import classes_of, count_examples, matrix_trace
from polyprobe.drawing.explorers.base import Drawing, Explorer
from polyprobe.drawing.explorers.cell_menus import CellMenus
from polyprobe.drawing.explorers.controls import menu, row, set_options, set_visible
from polyprobe.drawing.labels import column_axis, distinct_names, escape_for_plotly, label_margin, row_axis
from polyprobe.drawing.layout import FIGURE_WIDTH, Margin, PlotArea, chosen_cell_shapes, outer_layout
from polyprobe.drawing.marked_words import marked_sentence
from polyprobe.drawing.theme import WEIGHT_SCALE, Spec
from polyprobe.errors import NotAvailable
from polyprobe.probes.settings import TREES
from polyprobe.studies.across_languages.figures.transfer import (
    NO_SHARED_LABEL,
    TRANSFER_COLOURS,
    TRANSFER_NOTE,
    describe_score,
    transfer_axes,
    transfer_trace,
)

Examples = Callable[[str, str, str, str], pd.DataFrame]  # from a model, a task and two languages to the predictions

_EXAMPLES_PER_PAGE = 6
# All in pixels.
_TRANSFER_WIDTH = 285
_LEAST_CONFUSION_SIDE = 360
_LABEL_PITCH = 13
_LINE_HEIGHT = 16
_SENTENCE_GAP = 7
_LEFT_MARGIN = 90
_RIGHT_MARGIN = 20


class _Sizes(NamedTuple):
    """The confusion matrix grows with its labels, so that all of them are shown."""

    label_room: int  # beside that matrix, and below it
    width: int  # of that matrix
    height: int

    @property
    def plots_width(self) -> int:
        return _TRANSFER_WIDTH + self.label_room + self.width

    @property
    def transfer_area(self) -> PlotArea:
        return PlotArea("", [0, _TRANSFER_WIDTH / self.plots_width])

    @property
    def confusion_area(self) -> PlotArea:
        return PlotArea("2", [1 - self.width / self.plots_width, 1])


def _measure(predictions: pd.DataFrame | None) -> _Sizes:
    labels = [""] if predictions is None else distinct_names(classes_of([predictions]).columns)
    label_room = label_margin(labels)
    height = max(_LEAST_CONFUSION_SIDE, _LABEL_PITCH * len(labels))
    free_width = FIGURE_WIDTH - _LEFT_MARGIN - _TRANSFER_WIDTH - label_room - _RIGHT_MARGIN
    return _Sizes(label_room, max(free_width, height), height)


def transfer_explorer(transfer: pd.DataFrame, examples: Examples, source: str = "") -> Explorer:
    """Explore where a probe that was fitted on one language goes wrong in another.

    On the left is the matrix of `transfer_matrices` for one model and task. A click on a cell shows that pair's
    confusion matrix on the right. A click there lists sentences below, each with its word in red. Menus do the same.

    Args:
        transfer: Rows of `studies.language_transfer`.
        examples: A function from a model, a task, the language fitted on and the one scored on to those predictions,
            such as `functools.partial(studies.transfer_examples, study)`. It is called when a cell is chosen.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The explorer. Show it as the value of a cell. Its `figure` is what it shows now, and its `save` writes that.

    Raises:
        NotAvailable: If the table has no rows.

    Examples:
        >>> from functools import partial
        >>> from polyprobe import studies, views
        >>> study = studies.load("quick")
        >>> examples = partial(studies.transfer_examples, study)
        >>> views.transfer_explorer(studies.language_transfer(study), examples).figure.layout.title.text
        'tiny-En, upos: fitted on en, scored on de'
    """
    check_table(transfer, "transfer", ["model", "task", "fitted_on", "scored_on"], may_be_empty=True)
    if transfer.empty:
        raise NotAvailable("there are no scores to explore")
    return TransferExplorer(transfer, examples, source)


class TransferExplorer(Explorer):
    def __init__(self, transfer: pd.DataFrame, examples: Examples, source: str) -> None:
        super().__init__("transfer", on_click=self._click_cell)
        self._transfer = transfer
        self._examples = lru_cache(maxsize=1)(examples)
        self._source = source
        self._model_menu = menu("Model", list(transfer.model.unique()))
        self._task_menu = menu("Task", list(transfer.task.unique()))
        self._fitted_menu = menu("Fitted on")
        self._scored_menu = menu("Scored on", list(transfer.scored_on.unique()))
        self._scored_menu.index = min(1, len(self._scored_menu.options) - 1)  # open at two different languages
        self._cell = CellMenus(_EXAMPLES_PER_PAGE)
        self._cell_row = row(self._cell.label_menu, self._cell.predicted_menu)
        menus = [self._model_menu, self._task_menu, self._fitted_menu, self._scored_menu]
        self._start(
            controls=[*menus, *self._cell.controls],
            rows=[row(*menus), row(self._cell_row, self._cell.pager), self._message, self._plot],
        )

    def _click_cell(self, matrix: int, row_index: int, column_index: int) -> None:
        with self._one_redraw():
            if matrix == 1:
                self._cell.choose(row_index, column_index)
            else:
                self._fitted_menu.index = row_index
                self._scored_menu.index = column_index

    def _draw(self) -> Drawing:
        model = self._model_menu.value
        task = self._task_menu.value
        rows = self._transfer[(self._transfer.model == model) & (self._transfer.task == task)]
        set_options(self._fitted_menu, rows.fitted_on.unique())
        set_options(self._scored_menu, rows.scored_on.unique())
        pair = (self._fitted_menu.value, self._scored_menu.value)
        of_pair = rows[(rows.fitted_on == pair[0]) & (rows.scored_on == pair[1])]
        if of_pair.empty:
            raise NotAvailable(NO_SHARED_LABEL)
        score = of_pair.iloc[0]

        predictions = None if task == TREES else self._examples(model, task, *pair)
        on_page, message = self._choose_examples(predictions, task, settings=(model, pair))
        lines = [] if on_page is None else [marked_sentence(example) for example in on_page.to_dict("records")]
        title = f"{model}, {task}: fitted on {pair[0]}, scored on {pair[1]}"
        if lines:
            lines.insert(0, {"text": f"<b>{escape_for_plotly(message)}</b>", "xanchor": "left"})
        sizes = _measure(predictions)
        spec = self._transfer_spec(rows, title, sizes, lines_height=sum(map(_height_of, lines)))
        spec["layout"]["annotations"].append(sizes.confusion_area.heading(describe_score(score)))
        if predictions is not None:
            self._add_confusions(spec, predictions, sizes)
        _add_lines(spec, lines, below=sizes.label_room)
        # A click is read by its position, so it applies only while both matrices have the same labels.
        labels = str([(trace["x"], trace["y"]) for trace in spec["data"]])
        return Drawing(spec, zoom_key=labels, message="" if lines else message)

    def _clear(self) -> None:
        set_visible(self._cell_row, visible=False)
        set_visible(self._cell.pager, visible=False)

    def _choose_examples(
        self, predictions: pd.DataFrame | None, task: str, settings: object
    ) -> tuple[pd.DataFrame | None, str]:
        """The examples to list, if a cell of the confusion matrix is chosen, and a sentence for the reader."""
        if predictions is None:
            self._clear()
            return None, "Trees have no labels to confuse. views.tree_explorer shows a probe's trees."
        set_visible(self._cell_row, visible=True)
        self._cell.update(classes_of([predictions]), predictions, task, settings)
        if self._cell.chosen is None:
            set_visible(self._cell.pager, visible=False)
            return None, CellMenus.HINT
        label, predicted = self._cell.chosen
        return self._cell.page_of(predictions[(predictions.label == label) & (predictions.predicted == predicted)])

    def _transfer_spec(self, rows: pd.DataFrame, title: str, sizes: _Sizes, lines_height: int) -> Spec:
        """The figure with its left matrix, and with room for the sentences."""
        margin = Margin(left=_LEFT_MARGIN, right=_RIGHT_MARGIN, top=68, bottom=sizes.label_room + lines_height)
        width = _LEFT_MARGIN + sizes.plots_width + _RIGHT_MARGIN
        layout = outer_layout(width, sizes.height, title, [TRANSFER_NOTE, self._source], margin)
        trace = transfer_trace(rows, sizes.transfer_area)
        layout |= transfer_axes(trace, sizes.transfer_area, _TRANSFER_WIDTH, sizes.height, domain=[0, 1])
        layout["coloraxis2"] = TRANSFER_COLOURS
        layout["shapes"] = chosen_cell_shapes(self._fitted_menu.index, self._scored_menu.index)
        return {"data": [trace], "layout": layout}

    def _add_confusions(self, spec: Spec, predictions: pd.DataFrame, sizes: _Sizes) -> None:
        """The cells give counts, and are coloured by their share of the row."""
        area = sizes.confusion_area
        classes = classes_of([predictions])
        row_names = distinct_names(classes.rows)
        column_names = distinct_names(classes.columns)
        trace = matrix_trace(count_examples(predictions, classes), row_names, column_names, "shares", area)
        if "texttemplate" in trace:
            trace |= {"texttemplate": "%{text}", "textfont": {"size": 9 if len(column_names) > 10 else 12}}
        spec["data"].append(trace)

        layout = spec["layout"]
        x_axis = column_axis(
            column_names, "predicted label", sizes.width, tickangle=-60 if len(column_names) < 25 else -90
        )
        layout |= area.axes(x_axis, row_axis(row_names, "gold label", sizes.height))
        layout["coloraxis"] = {"cmin": 0, "cmax": 1, "colorscale": WEIGHT_SCALE, "showscale": False}
        if self._cell.chosen is not None:
            label, predicted = self._cell.chosen
            layout["shapes"] += chosen_cell_shapes(
                classes.rows.index(label), classes.columns.index(predicted), area.x, area.y
            )


def _height_of(line: Spec) -> int:
    return _LINE_HEIGHT * (line["text"].count("<br>") + 1) + _SENTENCE_GAP


def _add_lines(spec: Spec, lines: list[Spec], below: int) -> None:
    """Set annotations this far `below` the matrices, one under the other, each at the side where its script starts."""
    for line in lines:
        starts_at_right = line["xanchor"] == "right"
        place = {
            "xref": "paper",
            "yref": "paper",
            "x": 1 if starts_at_right else 0,
            "xshift": 0 if starts_at_right else 10 - _LEFT_MARGIN,
            "y": 0,
            "yanchor": "top",
            "yshift": -below,
            "showarrow": False,
        }
        spec["layout"]["annotations"].append(line | place)
        below += _height_of(line)
