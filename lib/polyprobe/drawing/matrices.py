"""Any matrix of weights as a heat map. It needs no encoder and no tree, unlike the figures in `attention`."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from polyprobe.checks import check_type, checked_numbers
from polyprobe.drawing.labels import escape_for_plotly
from polyprobe.drawing.layout import add_title_and_notes
from polyprobe.drawing.theme import NEITHER_LINE, WEIGHT_SCALE
from polyprobe.errors import InputError

# All in pixels.
_ROW_HEIGHT = 28
_LEAST_HEIGHT = 200
_GREATEST_HEIGHT = 900


def attention(
    weights: ArrayLike,
    rows: Sequence[str],
    columns: Sequence[str],
    title: str,
    source: str,
    boxes: Iterable[tuple[int, int, int, int]] = (),
) -> go.Figure:
    """Draw one matrix of attention weights as a heat map.

    A row is an attending token, with the first at the top, and a column is an attended one. A cell's colour is the
    weight, from white at 0 to dark blue at 1. Each box is a dotted pink outline.

    Args:
        weights: One head's weights, `[row, column]`.
        rows: The label of each row. Labels may repeat.
        columns: The label of each column.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.
        boxes: The blocks of cells to outline, each as (first row, last row, first column, last column), counted from 0
            and inclusive.

    Returns:
        The figure.

    Raises:
        InputError: If the shape of the weights is not that of the labels.

    Examples:
        The first two words both look at "dogs", and a box marks that.

        >>> from polyprobe import views
        >>> words = ["The", "dogs", "bark"]
        >>> weights = [[0.1, 0.8, 0.1], [0.2, 0.7, 0.1], [0.3, 0.3, 0.4]]
        >>> figure = views.attention(weights, words, words, "One head", "Made-up numbers.", boxes=[(0, 1, 1, 1)])
        >>> figure.layout.xaxis.ticktext, len(figure.layout.shapes)
        (('The', 'dogs', 'bark'), 1)
    """
    matrix = checked_numbers(weights, "weights")
    check_type(rows, Collection, "rows", "a list of labels")
    check_type(columns, Collection, "columns", "a list of labels")
    if matrix.shape != (len(rows), len(columns)):
        raise InputError(
            f"The weights are {matrix.shape}, but there are {len(rows)} and {len(columns)} labels. Give one head."
        )
    figure = _heat_map(matrix, rows, columns)
    for top, bottom, left, right in boxes:
        figure.add_shape(type="rect", x0=left - 0.5, x1=right + 0.5, y0=top - 0.5, y1=bottom + 0.5, line=NEITHER_LINE)
    figure.update_xaxes(title_text="attended subword", tickangle=-45)
    figure.update_yaxes(title_text="attending")
    note = "Outlines mark the extracted phrases." if figure.layout.shapes else ""
    return add_title_and_notes(figure, title, source, note, left=120, bottom=105)


def _heat_map(matrix: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> go.Figure:
    """The cells are placed by their position and not by their label, so that repeated labels stay apart."""
    row_names = [escape_for_plotly(label) for label in rows]
    column_names = [escape_for_plotly(label) for label in columns]
    cell_names = []
    for row in row_names:
        cell_names.append([f"{row} → {column}" for column in column_names])
    cells = go.Heatmap(
        z=matrix.round(3).tolist(),
        zmin=0,
        zmax=1,
        colorscale=WEIGHT_SCALE,
        colorbar={"title": {"text": "weight"}, "thickness": 14},
        hovertext=cell_names,
        hovertemplate="%{hovertext}: %{z}<extra></extra>",
    )
    height = min(_GREATEST_HEIGHT, max(_LEAST_HEIGHT, _ROW_HEIGHT * len(rows)))
    figure = go.Figure(cells, {"height": height})
    figure.update_xaxes(tickvals=list(range(len(columns))), ticktext=column_names, showgrid=False)
    figure.update_yaxes(tickvals=list(range(len(rows))), ticktext=row_names, autorange="reversed", showgrid=False)
    return figure
