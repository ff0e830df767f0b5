"""The learning curves of the translation models."""

import math

import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.drawing.labels import escape_for_plotly
from polyprobe.drawing.layout import add_title_and_notes
from polyprobe.drawing.panels import grid_place, is_in_legend, panel_grid
from polyprobe.drawing.theme import targets_style

_DOT_SIZE = 4
_SELECTED_DOT_SIZE = 11
_NOTE = (
    "Solid: dev loss; the large dot is the checkpoint kept. "
    "Dotted: training loss since the last evaluation, with any dropout and label smoothing."
)


def learning_curves(history: pd.DataFrame, title: str, source: str) -> go.Figure:
    """Draw the loss of translation models during training, with a panel for each size of bridge.

    The x axis is the number of updates, and the y axis is the loss in nats. Each model has a solid line for its dev
    loss, on which a large dot marks the checkpoint that was kept, and a dotted line for its training loss. The colour
    stands for the number of target languages.

    Args:
        history: From `studies.training_history`, with a row for each model and evaluation. It needs the columns model,
            targets, bridge_heads (0 for a Transformer), update, dev_loss, train_loss and selected.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The figure.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> history = pd.DataFrame(
        ...     {
        ...         "model": "de",
        ...         "targets": 1,
        ...         "bridge_heads": 0,
        ...         "update": [100, 200, 300],
        ...         "dev_loss": [4.0, 3.0, 3.2],
        ...         "train_loss": [4.5, 3.1, 2.4],
        ...         "selected": [False, True, False],
        ...     }
        ... )
        >>> dev, train = views.learning_curves(history, "Training", "Made-up numbers.").data
        >>> dev.name, dev.y
        ('1 target', (4.0, 3.0, 3.2))
    """
    check_table(
        history, "history", ["model", "targets", "bridge_heads", "update", "dev_loss", "train_loss", "selected"]
    )
    panels = list(history.groupby("bridge_heads"))
    columns = min(2, len(panels))
    rows = math.ceil(len(panels) / columns)
    headings = [f"{heads} heads" if heads else "" for heads, _ in panels]
    figure = panel_grid(rows, columns, headings, panel_height=260 if rows == 1 else 200)
    for index, (_, panel) in enumerate(panels):
        for model, run in panel.groupby("model", sort=False):
            _add_losses(figure, model, run, **grid_place(index, columns))
    figure.update_xaxes(title_text="updates", row=rows)
    figure.update_yaxes(title_text="loss (nats)", col=1)
    return add_title_and_notes(figure, title, source, _NOTE)


def _add_losses(figure: go.Figure, model: object, run: pd.DataFrame, **place: int) -> None:
    """Draw one model's dev loss and training loss."""
    name, colour = targets_style(int(run.targets.iloc[0]))
    both_lines = {"x": run["update"].tolist(), "name": name, "legendgroup": name, "text": escape_for_plotly(model)}
    dot_sizes = [_SELECTED_DOT_SIZE if is_selected else _DOT_SIZE for is_selected in run.selected]
    figure.add_scatter(
        y=run.dev_loss.round(3).tolist(),
        mode="lines+markers",
        line_color=colour,
        marker={"size": dot_sizes, "opacity": 1},
        showlegend=not is_in_legend(figure, name),
        **both_lines,
        **place,
    )
    figure.add_scatter(
        y=run.train_loss.round(3).tolist(),
        mode="lines",
        line={"color": colour, "dash": "dot", "width": 1},
        showlegend=False,
        **both_lines,
        **place,
    )
