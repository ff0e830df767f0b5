"""Heat maps: attention (Mareček's Figures 2 and 3) and confusion matrices."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from polyprobe._errors import InputError
from polyprobe.data._nli import LABELS
from polyprobe.views import _theme

_OUTLINE = "#D55E00"


def _heat_map(values: np.ndarray, rows: Sequence[str], columns: Sequence[str], scale: str, cell: int) -> go.Figure:
    """Cells are placed by position, so that repeated labels stay apart."""
    row_names, column_names = ([_theme.literal(label) for label in labels] for labels in (rows, columns))
    heat = go.Heatmap(
        z=values.round(3).tolist(), zmin=0, zmax=1, colorscale="Blues", colorbar={"title": scale, "thickness": 14},
        hovertext=[[f"{row} → {column}" for column in column_names] for row in row_names],
        hovertemplate="%{hovertext}: %{z}<extra></extra>",
    )  # fmt: skip
    figure = go.Figure(heat, {"height": min(900, max(200, cell * len(rows)))})
    figure.update_xaxes(tickvals=list(range(len(columns))), ticktext=column_names, showgrid=False)
    return figure.update_yaxes(
        tickvals=list(range(len(rows))), ticktext=row_names, autorange="reversed", showgrid=False
    )


def attention(
    weights: ArrayLike,
    rows: Sequence[str],
    columns: Sequence[str],
    title: str,
    source: str,
    boxes: Iterable[tuple[int, int, int, int]] = (),
) -> go.Figure:
    """One head [row, column]. Each box to outline is (first row, last row, first column, last column)."""
    matrix = np.asarray(weights, dtype=float)
    if matrix.shape != (len(rows), len(columns)):
        raise InputError(
            f"The weights are {matrix.shape}, but there are {len(rows)} and {len(columns)} labels. Give one head."
        )
    figure = _heat_map(matrix, rows, columns, "weight", 28)
    for top, bottom, first, last in boxes:
        figure.add_shape(
            type="rect",
            x0=first - 0.5,
            x1=last + 0.5,
            y0=top - 0.5,
            y1=bottom + 0.5,
            line={"color": _OUTLINE, "width": 2},
        )
    figure.update_xaxes(title_text="attended subword", tickangle=-45).update_yaxes(title_text="attending")
    note = "Outlines mark the extracted phrases." if figure.layout.shapes else ""
    return _theme.finish(figure, title, source, note, below=105, left=120)


def confusion(predictions: pd.DataFrame, title: str, source: str, predicted: str = "predicted label") -> go.Figure:
    """Gold `label` against `predicted`, matched by name, as counts and as shares of each gold label."""
    if predictions.empty:
        _theme.blank(figure := _theme.panels(1, 1, [], 60), "no pairs to show", 1, 1)
        return _theme.finish(figure, title, source)
    gold = list(LABELS) if set(predictions.label) <= set(LABELS) else sorted(set(predictions.label))
    given = gold + sorted(set(predictions.predicted) - set(gold))
    counts = pd.crosstab(predictions.label.to_numpy(), predictions.predicted.to_numpy())
    counts = counts.reindex(index=gold, columns=given, fill_value=0).to_numpy()
    shares = counts / counts.sum(1, keepdims=True).clip(min=1)
    figure = _heat_map(shares, gold, given, "share", 70 if len(gold) < 8 else 40)
    text = [[f"{n}<br>{share:.0%}" for n, share in zip(*row, strict=True)] for row in zip(counts, shares, strict=True)]
    figure.update_traces(text=text, texttemplate="%{text}")
    figure.update_xaxes(title_text=_theme.literal(predicted)).update_yaxes(title_text="gold label")
    return _theme.finish(figure, title, source, "Each cell gives its count and its share of the row.", left=120)
