"""Grids of layers by heads, in which a cell's colour is that head's score.

`score_figure` is a figure of its own, with the scores written in. `overview_spec` is the small grid on which the reader
of an explorer clicks to choose a head. Both take `scores` as `[layer, head]`.
"""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from polyprobe.drawing.labels import column_axis, row_axis
from polyprobe.drawing.layout import Margin, add_title_and_notes, chosen_cell_shapes, outer_layout
from polyprobe.drawing.theme import SCORE_SCALE, Spec, scale_end

# All in pixels.
_OVERVIEW_WIDTH = 350
_OVERVIEW_MARGIN = Margin(left=48, right=62, top=40, bottom=40)
_OVERVIEW_GRID_WIDTH = _OVERVIEW_WIDTH - _OVERVIEW_MARGIN.left - _OVERVIEW_MARGIN.right
_OVERVIEW_ROW_HEIGHT = 30  # at most; the cells are square if they are narrower than this
_FIGURE_ROW_HEIGHT = 28


def highest_score(scores: np.ndarray) -> float:
    """The highest of the scores that are not NaN, or 0 if there is none."""
    return float(np.nanmax(scores, initial=0))


def score_figure(scores: np.ndarray, layers: Sequence[int], measure: str, title: str, source: str) -> go.Figure:
    """The grid as a whole figure. `measure` names the scores."""
    cells = go.Heatmap(
        _grid_cells(scores, layers),
        z=scores.round(10).tolist(),
        zmax=scale_end(highest_score(scores)),
        colorbar={"title": {"text": measure}, "thickness": 12},
        texttemplate="%{z:.2f}",
        hoverongaps=False,
        hovertemplate="layer %{y}, head %{x}: %{z:.3f}<extra></extra>",
    )
    height = max(120, _FIGURE_ROW_HEIGHT * len(layers))
    layout = {
        "xaxis": column_axis(cells.x, "head", pixels=700),
        "yaxis": row_axis(cells.y, "layer", pixels=height),
        "height": height,
    }
    note = "Layers count from 1; Mareček et al. count from 0."
    return add_title_and_notes(go.Figure(cells, layout), title, source, note)


def overview_spec(
    scores: np.ndarray, layers: Sequence[int], measure: str, model: str, highest: float, chosen: tuple[int, int]
) -> Spec:
    """The small grid, with an outline around the `chosen` (layer, head).

    The colour scale ends at `highest`, so that the grids of two models can share it.
    """
    cells: Spec = _grid_cells(scores, layers) | {
        "z": scores.astype(np.float32),
        "zmax": scale_end(highest),
        "colorbar": {"thickness": 10, "tickfont": {"size": 10}, "ypad": 0, "xpad": 6},
        "hovertemplate": "layer %{y}, head %{x}<br>" + measure + ": %{z:.3f}<extra></extra>",
    }
    cell_width = _OVERVIEW_GRID_WIDTH // scores.shape[1]
    height = max(70, min(cell_width, _OVERVIEW_ROW_HEIGHT) * len(layers))
    note = "Blank: the head gives no phrase." if np.isnan(scores).any() else ""
    layout = outer_layout(_OVERVIEW_WIDTH, height, measure.capitalize(), [model, note], _OVERVIEW_MARGIN)
    layout["xaxis"] = column_axis(cells["x"], "head", pixels=200, fixedrange=True, tickangle=0)
    layout["yaxis"] = row_axis(cells["y"], "layer", pixels=height, fixedrange=True)

    layer, head = chosen
    layout["shapes"] = chosen_cell_shapes(layers.index(layer), head - 1)
    return {"data": [cells], "layout": layout}


def _grid_cells(scores: np.ndarray, layers: Sequence[int]) -> Spec:
    """What the heat maps of both grids have in common. Heads are numbered from 1."""
    return {
        "type": "heatmap",
        "x": [str(head) for head in range(1, scores.shape[1] + 1)],
        "y": [str(layer) for layer in layers],
        "xgap": 1,
        "ygap": 1,
        "colorscale": SCORE_SCALE,
        "zmin": 0,
    }
