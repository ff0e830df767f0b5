"""Learning curves."""

import math

import pandas as pd
import plotly.graph_objects as go

from polyprobe.views import _theme


def learning_curves(history: pd.DataFrame, title: str, source: str) -> go.Figure:
    """Dev and training loss, from `studies.training_history`. A panel per bridge size."""
    groups = list(history.groupby("bridge_heads"))
    columns = min(2, len(groups))
    rows = math.ceil(len(groups) / columns)
    figure = _theme.panels(
        rows, columns, [f"{heads} heads" if heads else "" for heads, _ in groups], 260 if rows == 1 else 200
    )
    for index, (_, panel) in enumerate(groups):
        for model, run in panel.groupby("model", sort=False):
            targets = int(run.targets.iloc[0])
            name = f"{targets} target{'s' * (targets > 1)}"
            colour, first = _theme.colour(targets), all(trace.name != name for trace in figure.data)
            common = {"x": run["update"].tolist(), "name": name, "legendgroup": name, "text": _theme.literal(model)}
            common |= {"row": index // columns + 1, "col": index % columns + 1}
            marker = {"size": [11 if chosen else 4 for chosen in run.selected], "opacity": 1}
            figure.add_scatter(
                y=run.dev_loss.round(3).tolist(),
                line_color=colour,
                marker=marker,
                mode="lines+markers",
                showlegend=first,
                **common,
            )
            line = {"color": colour, "dash": "dot", "width": 1}
            figure.add_scatter(y=run.train_loss.round(3).tolist(), line=line, mode="lines", showlegend=False, **common)
    figure.update_xaxes(title_text="updates", row=rows).update_yaxes(title_text="loss (nats)", col=1)
    note = (
        "Solid: dev loss; the large dot is the checkpoint kept. "
        "Dotted: training loss since the last evaluation, with any dropout and label smoothing."
    )
    return _theme.finish(figure, title, source, note)
