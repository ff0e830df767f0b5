"""Confusion matrices: how often each gold label was taken for each predicted one.

`confusion` draws one run's predictions. `confusion_spec` does the drawing, and can set two runs side by side for the
confusion explorer.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.data.nli_pairs import LABELS
from polyprobe.drawing.labels import CHARACTER_WIDTH, column_axis, distinct_names, label_margin, row_axis
from polyprobe.drawing.layout import (
    FIGURE_WIDTH,
    Margin,
    PlotArea,
    add_title_and_notes,
    chosen_cell_shapes,
    notice,
    outer_layout,
    side_by_side,
)
from polyprobe.drawing.panels import mark_empty, single_panel
from polyprobe.drawing.theme import WEIGHT_SCALE, Spec, colour_axis
from polyprobe.errors import InputError, suggest


class _CellText(NamedTuple):
    template: str  # plotly's, in which `z` is the value that sets the colour and `text` is the count
    note: str  # for the small print


_CELL_TEXTS = {
    "both": _CellText("%{text}<br>%{z:.0%}", "Each cell gives its count and its share of the row."),
    "counts": _CellText("%{z}", ""),
    "shares": _CellText("%{z:.0%}", "Shares are of each row."),
}
_MOST_CLASSES_WITH_TEXT = 20  # with more columns than this, the cells are too small to write in
_COLOUR_BAR_ROOM = 90  # pixels


class Classes(NamedTuple):
    """The labels of a confusion matrix. The columns start with the rows, so the diagonal holds the right answers."""

    rows: list[str]
    columns: list[str]


class Cell(NamedTuple):
    """One cell of a figure's matrices."""

    matrix: int  # 0 for the left one, and 1 for the right
    label: str
    predicted: str


def confusion(
    predictions: pd.DataFrame, title: str, source: str, predicted: str = "predicted label", *, show: str = "both"
) -> go.Figure:
    """Draw a confusion matrix.

    A row is a gold label and a column is a predicted one, so the right answers lie on the diagonal. Labels are matched
    by name, and one that is only ever predicted gets a column at the end. A cell's colour runs from white to dark blue
    with its share of the row, or with its count if only counts are shown. Up to 20 classes, the numbers are written in
    the cells too.

    Args:
        predictions: A row for each example, with the columns label and predicted.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.
        predicted: The title of the x axis.
        show: What a cell gives: "counts", "shares" of its row, or "both".

    Returns:
        The figure. If the table has no rows, it only says so.

    Raises:
        InputError: If a row lacks its label or its prediction, or if `show` is unknown.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> predictions = pd.DataFrame({"label": ["noun", "noun", "verb"], "predicted": ["noun", "verb", "verb"]})
        >>> views.confusion(predictions, "Word classes", "Made-up answers.", show="counts").data[0].z
        ([1, 1], [0, 1])
    """
    check_table(predictions, "predictions", ["label", "predicted"], may_be_empty=True)
    if predictions.empty:
        figure = single_panel(height=60)
        mark_empty(figure, "no pairs to show", row=1, col=1)
        return add_title_and_notes(figure, title, source)
    return go.Figure(confusion_spec({"": predictions}, title, source, predicted, show))


def classes_of(runs: Sequence[pd.DataFrame]) -> Classes:
    """The classes in these predictions. NLI always has its three labels, in their usual order."""
    gold: set[str] = set()
    predicted: set[str] = set()
    for run in runs:
        gold.update(map(str, run["label"].unique()))
        predicted.update(map(str, run["predicted"].unique()))
    rows = list(LABELS) if gold <= set(LABELS) else sorted(gold, key=_numbers_by_value)
    only_predicted = sorted(predicted - set(rows))
    return Classes(rows, rows + only_predicted)


def _numbers_by_value(label: str) -> tuple[int, str]:
    """A sort key that puts "9" before "10", and orders other labels by the alphabet."""
    value = int(label) if label.isdecimal() else 0
    return value, label


def confusion_spec(
    runs: Mapping[str, pd.DataFrame], title: str, source: str, x_title: str, show: str, marked: Cell | None = None
) -> Spec:
    """One run's matrix, or two side by side on one colour scale. A run that has a name gets a heading."""
    if show not in _CELL_TEXTS:
        raise InputError(f"A cell cannot show '{show}'. {suggest(show, _CELL_TEXTS)}")
    if any(run[["label", "predicted"]].isna().any(axis=None) for run in runs.values()):
        raise InputError("Some rows have no label or no prediction. Drop them first, with data.labelled.")
    if all(run.empty for run in runs.values()):
        return notice(f"{title}: there are no examples. {source}")

    classes = classes_of(list(runs.values()))
    row_names = distinct_names(classes.rows)
    column_names = distinct_names(classes.columns)
    is_level = _labels_fit_level(classes.columns, matrices=len(runs))
    bottom = 50 if is_level else label_margin(column_names)
    margin = Margin(left=label_margin(row_names), right=_COLOUR_BAR_ROOM, top=68, bottom=bottom)
    width = (FIGURE_WIDTH - margin.right - len(runs) * margin.left) / len(runs)
    row_height = 70 if len(row_names) < 6 else 40
    height = min(640, max(200, row_height * len(row_names)))
    x_axis = column_axis(column_names, x_title, width, tickangle=0 if is_level else -60)
    y_axis = row_axis(row_names, "gold label", height)

    layout = outer_layout(FIGURE_WIDTH, height, title, [_CELL_TEXTS[show].note, source], margin)
    traces = []
    areas = side_by_side(len(runs), width, gap=margin.left)
    for (name, run), area in zip(runs.items(), areas, strict=True):
        counts = count_examples(run, classes)
        traces.append(matrix_trace(counts, row_names, column_names, show, area))
        layout |= area.axes(x_axis, y_axis)
        if name:
            layout["annotations"].append(area.heading(f"{name}: {_agreement(counts)}"))
    if marked is not None:
        area = areas[marked.matrix]
        row = classes.rows.index(marked.label)
        layout["shapes"] = chosen_cell_shapes(row, classes.columns.index(marked.predicted), area.x, area.y)
    if show == "counts":
        largest_count = max(int(np.max(trace["z"])) for trace in traces)
        layout["coloraxis"] = colour_axis(WEIGHT_SCALE, largest_count, "count")
    else:
        layout["coloraxis"] = colour_axis(WEIGHT_SCALE, 1, "share")
    return {"data": traces, "layout": layout}


def _labels_fit_level(labels: Sequence[str], matrices: int) -> bool:
    """Whether the column labels fit side by side without being tilted."""
    needed_pixels = CHARACTER_WIDTH * max(map(len, labels)) * len(labels)
    available_pixels = 600 / matrices + 30
    return needed_pixels < available_pixels


def count_examples(run: pd.DataFrame, classes: Classes) -> np.ndarray:
    """The number of examples in each cell, `[gold label, predicted label]`."""
    rows = pd.Index(classes.rows).get_indexer(run["label"].astype(str))
    columns = pd.Index(classes.columns).get_indexer(run["predicted"].astype(str))
    counts = np.zeros((len(classes.rows), len(classes.columns)), dtype=int)
    np.add.at(counts, (rows, columns), 1)
    return counts


def _agreement(counts: np.ndarray) -> str:
    agreeing = np.trace(counts)
    examples = counts.sum()
    return f"{agreeing:,} of {examples:,} agree ({agreeing / max(1, examples):.1%})"


def matrix_trace(counts: np.ndarray, row_names: list[str], column_names: list[str], show: str, area: PlotArea) -> Spec:
    if show == "counts":
        values = counts
    else:
        row_totals = counts.sum(axis=1, keepdims=True).clip(min=1)  # a row with no examples gets shares of 0
        values = (counts / row_totals).round(4)
    trace = area.heat_map(values.tolist(), row_names, column_names, "%{y} → %{x}: %{customdata}")
    trace["customdata"] = counts.tolist()
    if len(column_names) <= _MOST_CLASSES_WITH_TEXT:
        trace["texttemplate"] = _CELL_TEXTS[show].template
        trace["text"] = counts.tolist()  # a second copy, since the template of a cell cannot read customdata
    return trace
