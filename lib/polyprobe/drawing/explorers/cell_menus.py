"""The controls that choose one cell of a confusion matrix, and one page of its examples."""

import math

import ipywidgets as widgets
import pandas as pd

from polyprobe.drawing.confusion import Classes
from polyprobe.drawing.explorers.controls import menu, row, set_options, set_visible


class CellMenus:
    """Menus of the gold label, the predicted label and the page. A click on the matrix sets the first two.

    An explorer must watch the `controls`, and call `update` in each drawing before it reads `chosen`.
    """

    HINT = "Click a cell, or choose its two labels, to list its examples."

    def __init__(self, examples_per_page: int) -> None:
        self._examples_per_page = examples_per_page
        self.label_menu = menu("List the examples of")
        self.predicted_menu = menu("taken as")
        self._page_menu = menu("Page", [1])
        self._back_button = widgets.Button(description="Back")
        self._back_button.on_click(lambda _: self._turn_page(-1))
        self._next_button = widgets.Button(description="Next")
        self._next_button.on_click(lambda _: self._turn_page(1))
        self.pager = row(self._back_button, self._next_button, self._page_menu)
        self.controls = [self.label_menu, self.predicted_menu, self._page_menu]
        # What the last drawing showed, to tell which choices still apply.
        self._task: object = None
        self._settings: object = None
        self._last_chosen: tuple[str, str] | None = None

    @property
    def chosen(self) -> tuple[str, str] | None:
        """The gold and the predicted label, if both are chosen."""
        labels = (self.label_menu.value, self.predicted_menu.value)
        return None if None in labels else labels

    def choose(self, row_index: int, column_index: int) -> None:
        self.label_menu.index = row_index
        self.predicted_menu.index = column_index

    def update(self, classes: Classes, predictions: pd.DataFrame, task: object, settings: object) -> None:
        """List the matrix's labels, and drop the choices that no longer apply.

        Another `task` clears the cell, since its labels mean something else. Other `settings`, such as the model, clear
        it only if it has no examples now. Any change goes back to the first page.
        """
        set_options(self.label_menu, classes.rows, may_be_blank=True)
        set_options(self.predicted_menu, classes.columns, may_be_blank=True)
        has_changed = (task, settings) != (self._task, self._settings)
        is_in_cell = (predictions.label == self.label_menu.value) & (predictions.predicted == self.predicted_menu.value)
        if has_changed and (task != self._task or not is_in_cell.any()):
            self.label_menu.value = None
            self.predicted_menu.value = None
        if has_changed or self.chosen != self._last_chosen:
            self._page_menu.index = 0
        self._task = task
        self._settings = settings
        self._last_chosen = self.chosen

    def page_of(self, examples: pd.DataFrame) -> tuple[pd.DataFrame, str]:
        """The chosen page of the cell's examples, and a sentence that says what it holds."""
        order = ""
        if "confidence" in examples:
            examples = examples.sort_values("confidence", ascending=False, kind="stable")
            order = ", most confident first"
        page_count = max(1, math.ceil(len(examples) / self._examples_per_page))
        set_options(self._page_menu, range(1, page_count + 1))
        page = self._page_menu.value
        self._back_button.disabled = page == 1
        self._next_button.disabled = page == page_count
        set_visible(self.pager, page_count > 1)

        start = (page - 1) * self._examples_per_page
        cell = f"{self.label_menu.value} taken as {self.predicted_menu.value}"
        description = f"{len(examples)} examples of {cell}{order}; page {page} of {page_count}."
        return examples.iloc[start : start + self._examples_per_page], description

    def _turn_page(self, step: int) -> None:
        if self._page_menu.value + step in self._page_menu.options:
            self._page_menu.value += step
