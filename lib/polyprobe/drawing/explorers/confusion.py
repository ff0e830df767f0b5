"""The explorer of a confusion matrix, in which a click on a cell lists its examples.

A run is the predictions of one model, at one layer and with one seed. The explorer shows one run, or two side by side.
It never pools runs, since that would count an example twice.
"""

from collections.abc import Mapping

import ipywidgets as widgets
import pandas as pd

from polyprobe.checks import check_table, check_type
from polyprobe.drawing.confusion import Cell, classes_of, confusion_spec
from polyprobe.drawing.explorers.base import Drawing, Explorer, Source, source_of
from polyprobe.drawing.explorers.cell_menus import CellMenus
from polyprobe.drawing.explorers.controls import checkbox, menu, row, set_options, set_visible, switch
from polyprobe.drawing.explorers.example_table import ID_COLUMNS, TEXT_COLUMNS, ExampleTable
from polyprobe.encoders.loading import EncoderSource
from polyprobe.errors import InputError, NotAvailable

_EXAMPLES_PER_PAGE = 8
# Each of these columns gets a menu, if the predictions have it. Only the menus of the second kind offer "all".
_NEVER_POOLED = ("task", "trained_on")
_POOLED_BY_DEFAULT = ("fold", "genre")
_RUN_NAME_PARTS = {"model": "{}", "layer": "layer {}", "seed": "seed {}"}  # column: how its value is written


def confusion_explorer(
    predictions: pd.DataFrame,
    title: str = "Confusion matrix",
    source: Source = "",
    predicted: str = "predicted label",
    *,
    models: Mapping[str, EncoderSource] | None = None,
) -> Explorer:
    """Explore a confusion matrix and the examples behind each of its cells.

    The figure is that of `confusion`: gold labels in the rows, predicted labels in the columns, and a darker blue for
    more examples. A click on a cell outlines it and lists its examples, the most confident first. The menu "against"
    adds the matrix of a second run, if that was scored on the same examples. Models, layers, seeds, tasks and training
    sets are never pooled.

    Args:
        predictions: A row for each run and example, as from `studies.nli_examples` or `studies.probing_examples`. It
            needs the columns label and predicted. The others are optional: the text, as sentence or as premise and
            hypothesis, with the English in premise_en and hypothesis_en; index, which marks a word of the sentence;
            confidence; model, layer and seed, which name a run; task, trained_on, fold and genre, which get menus; and
            folder, where the run's model is saved.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from, or a line for each model.
        predicted: The title of the x axis.
        models: Encoders or their paths, by the names in the column model. An example is listed with its subwords if its
            model is here or has a folder.

    Returns:
        The explorer. Show it as the value of a cell. Its `figure` is what it shows now, and its `save` writes that.

    Raises:
        InputError: If the column label or predicted is missing.
        NotAvailable: If the table has no rows.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> predictions = pd.DataFrame(
        ...     {
        ...         "sentence": ["Dogs barked.", "Dogs slept.", "Dogs bark."],
        ...         "label": ["past", "past", "present"],
        ...         "predicted": ["past", "present", "present"],
        ...     }
        ... )
        >>> views.confusion_explorer(predictions, "Tense").figure.data[0].z
        ([1, 1], [0, 1])
    """
    check_table(predictions, "predictions", ["label", "predicted"], may_be_empty=True)
    check_type(models, Mapping | None, "models", "a dict of models by name")
    for column in ("label", "predicted"):
        if column not in predictions:
            raise InputError(f"The predictions have no column '{column}'. Give each example a label and a predicted.")
    if predictions.empty:
        raise NotAvailable("there are no predictions to explore")
    return ConfusionExplorer(predictions, title, source, predicted, ExampleTable(models or {}))


class ConfusionExplorer(Explorer):
    def __init__(
        self, predictions: pd.DataFrame, title: str, source: Source, x_title: str, example_table: ExampleTable
    ) -> None:
        super().__init__("confusion", on_click=self._click_cell)
        predictions = predictions.reset_index(drop=True)
        # Labels are compared as text, since one column may hold 1 and the other "1".
        labels = predictions[["label", "predicted"]].map(str, na_action="ignore")
        self._predictions = predictions.assign(
            run=_run_names(predictions), label=labels.label, predicted=labels.predicted
        )
        self._title = title
        self._source = source
        self._x_title = x_title
        self._example_table = example_table

        self._filter_menus = {}
        for column in (*_NEVER_POOLED, *_POOLED_BY_DEFAULT):
            if column in predictions:
                self._filter_menus[column] = menu(column.replace("_", " ").capitalize())
        self._run_menu = menu("Model")
        self._against_menu = menu("against")
        self._cell_switch = switch("counts", "shares")
        self._differing_box = checkbox("only where they differ", checked=False)
        self._matrix_menu = menu("in the matrix on the", ["left", "right"])
        self._cell = CellMenus(_EXAMPLES_PER_PAGE)
        self._examples = widgets.HTML()
        self._examples.add_class("polyprobe-examples")

        settings = [*self._filter_menus.values(), self._run_menu, self._against_menu, self._cell_switch]
        cell_settings = [self._matrix_menu, self._differing_box]
        self._start(
            controls=[*settings, *cell_settings, *self._cell.controls],
            rows=[
                row(*settings),
                self._plot,
                row(self._cell.label_menu, self._cell.predicted_menu, *cell_settings),
                self._message,
                self._examples,
                self._cell.pager,
            ],
        )

    def _click_cell(self, matrix: int, row_index: int, column_index: int) -> None:
        with self._one_redraw():
            self._matrix_menu.index = matrix
            self._cell.choose(row_index, column_index)

    def _draw(self) -> Drawing:
        predictions, filters = self._apply_filters()
        runs = self._chosen_runs(predictions)
        comparison = _compare_runs(runs)
        classes = classes_of(list(runs.values()))
        clicked_run = list(runs.values())[self._matrix_menu.index]
        task = [filters.get(column) for column in _NEVER_POOLED]
        self._cell.update(classes, clicked_run, task, settings=(filters, list(runs), self._differing_box.value))
        cell = Cell(self._matrix_menu.index, *self._cell.chosen) if self._cell.chosen else None

        title = f"{self._title} ({', '.join(filters.values())})" if filters else self._title
        models = [run.model.iloc[0] for run in runs.values() if "model" in run]
        source = source_of(self._source, models)
        spec = confusion_spec(runs, title, source, self._x_title, self._cell_switch.value, cell)
        message = comparison + self._list_examples(runs, cell)
        return Drawing(spec, zoom_key=(str(tuple(classes)), len(runs)), message=message)

    def _clear(self) -> None:
        self._examples.value = ""
        set_visible(self._cell.pager, visible=False)

    def _apply_filters(self) -> tuple[pd.DataFrame, dict[str, str]]:
        """The predictions that the menus let through, and the value of each menu that is not set to "all".

        Each menu is made to offer only the values that the menus before it leave.
        """
        predictions = self._predictions
        filter_values = {}
        for column, dropdown in self._filter_menus.items():
            values = list(predictions[column].dropna().unique())
            can_pool = column in _POOLED_BY_DEFAULT
            set_options(dropdown, ["all", *values] if can_pool else values)
            set_visible(dropdown, len(values) > 1)
            is_pooled = can_pool and dropdown.index == 0
            if not is_pooled:
                predictions = predictions[predictions[column] == dropdown.value]
                filter_values[column] = str(dropdown.value)
        return predictions, filter_values

    def _chosen_runs(self, predictions: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """List the runs in their menus, and return the predictions of the one or two that are chosen, by name."""
        names = list(predictions.run.unique())
        set_options(self._run_menu, names)
        other_names = [name for name in names if name != self._run_menu.value]
        set_options(self._against_menu, ["nothing", *other_names])
        chosen_names = [self._run_menu.value]
        if self._against_menu.index != 0:
            chosen_names.append(self._against_menu.value)
        set_visible(self._run_menu, len(names) > 1)
        set_visible(self._against_menu, len(names) > 1)
        set_visible(self._differing_box, len(chosen_names) > 1)
        set_visible(self._matrix_menu, len(chosen_names) > 1)
        if len(chosen_names) == 1:
            self._matrix_menu.index = 0
        return {name: _index_by_example(predictions[predictions.run == name]) for name in chosen_names}

    def _list_examples(self, runs: Mapping[str, pd.DataFrame], cell: Cell | None) -> str:
        """Show the present page of the cell's examples, and return a sentence about them."""
        if cell is None:
            self._clear()
            return CellMenus.HINT
        examples = _examples_in_cell(list(runs.values()), cell, only_differing=self._differing_box.value)
        on_page, description = self._cell.page_of(examples)
        page_by_run = {name: run.loc[on_page.index] for name, run in runs.items()}
        self._examples.value = self._example_table.html(page_by_run) if len(on_page) else ""
        return description


def _run_names(predictions: pd.DataFrame) -> pd.Series:
    """The name of each row's run: the model, followed by the layer and the seed if some model has several."""
    if "model" not in predictions:
        predictions = predictions.assign(model="predictions")
    columns = ["model"]
    for column in ("layer", "seed"):
        if column in predictions and predictions.groupby("model")[column].nunique().max() > 1:
            columns.append(column)
    runs = predictions.groupby(columns, sort=False, dropna=False)
    name_template = ", ".join(_RUN_NAME_PARTS[column] for column in columns)
    names = {number: name_template.format(*values) for number, (values, _) in enumerate(runs)}
    return runs.ngroup().map(names)


def _index_by_example(run: pd.DataFrame) -> pd.DataFrame:
    """Index a run by what names an example in every run: its ids if those are unique, and otherwise its position."""
    id_columns = [column for column in ID_COLUMNS if column in run]
    if id_columns:
        by_ids = run.set_index(id_columns, drop=False)
        if by_ids.index.is_unique:
            return by_ids
    return run.reset_index(drop=True)


def _compare_runs(runs: Mapping[str, pd.DataFrame]) -> str:
    """A sentence that counts the examples on which only one of two runs is right. A single run gives none."""
    if len(runs) == 1:
        return ""
    first_name, second_name = runs.keys()
    first, second = runs.values()
    if not _have_same_examples(first, second):
        raise InputError(f"{first_name} and {second_name} were not scored on the same examples. Look at one at a time.")
    first_is_right = first.label == first.predicted
    second_is_right = (second.label == second.predicted).reindex(first.index)
    only_first = (first_is_right & ~second_is_right).sum()
    only_second = (second_is_right & ~first_is_right).sum()
    return f"Only {first_name} is right on {only_first} examples, and only {second_name} on {only_second}. "


def _have_same_examples(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Whether two runs have the same gold label and the same text at each entry of their index."""
    if len(first) != len(second):
        return False
    columns = ["label"] + [column for column in TEXT_COLUMNS if column in first]
    return first[columns].equals(second[columns].reindex(first.index))


def _examples_in_cell(runs: list[pd.DataFrame], cell: Cell, *, only_differing: bool) -> pd.DataFrame:
    """The rows behind a cell. With `only_differing`, those for which the other run predicts the same are left out."""
    run = runs[cell.matrix]
    examples = run[(run.label == cell.label) & (run.predicted == cell.predicted)]
    if only_differing and len(runs) > 1:
        other_run = runs[1 - cell.matrix]
        examples = examples[examples.predicted != other_run.predicted.reindex(examples.index)]
    return examples
