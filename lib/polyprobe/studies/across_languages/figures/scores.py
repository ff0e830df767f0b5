"""Word and tree probes in many languages: their scores by layer, and a grid of each one's best layer."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from polyprobe.checks import check_table
from polyprobe.drawing.labels import distinct_names, escape_for_plotly, label_margin
from polyprobe.drawing.layers import RELATIVE_DEPTH, set_layer_ticks, with_relative_depth
from polyprobe.drawing.layout import add_title_and_notes, legend_below_title, legend_height
from polyprobe.drawing.panels import (
    accuracy_range,
    add_control_level,
    add_control_line,
    add_percent_line,
    is_in_legend,
    mark_empty,
    panel_grid,
)
from polyprobe.drawing.theme import nth_colour

_NOT_RUN = "not run"
_GRID_ROW_HEIGHT = 40  # pixels
_BY_LAYER_NOTE = (
    "Accuracy, and for trees UUAS. Layer 0 is the embeddings. A band is the 95% interval over test sentences, and a "
    "ring marks the layer that dev chose, where a tree score is the mean of its seeds. "
    "Broken lines and crosses are controls."
)
_GRID_NOTE = (
    "A cell gives the accuracy in percent, or for trees the UUAS, and the layer that dev chose. Its colour is the gain "
    "over the commonest label of the word form, or over the neighbour chain."
)


def words_by_layer(
    scores: pd.DataFrame, title: str, source: str, *, depths: Mapping[str, int] | None = None
) -> go.Figure:
    """Draw a word or tree probe's score by layer, with its interval and its controls.

    There is a row of panels for each language, and a column for each task. Each model has a solid line in a band, which
    is the 95% interval, and a ring at the layer that dev chose. Its untrained copy is a dashed line in the same colour,
    or a cross if it has one layer. The dotted level needs no model. A single panel also shows the control task.

    Args:
        scores: Rows of `studies.language_scores`, or of `probes.words`, to which you may add the columns model,
            language and task.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.
        depths: Each model's number of layers above the embeddings, by its name. The x axis is then the relative depth,
            from 0 to 1, which models of different depths can share.

    Returns:
        The figure.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> scores = pd.DataFrame({"layer": [0, 1], "accuracy": [0.7, 0.9], "low": [0.6, 0.8], "high": [0.8, 1.0]})
        >>> scores = scores.assign(best=[False, True], word_form=0.75)
        >>> figure = views.words_by_layer(scores, "Case", "Made-up numbers.")
        >>> [(line.name, line.y) for line in figure.data if line.showlegend]
        [('probe', (70.0, 90.0)), ('word form or neighbour chain', (75.0, 75.0))]
    """
    check_table(scores, "scores", ["layer"], may_be_empty=True)
    scores = _with_common_columns(scores)
    if depths is not None:
        scores = with_relative_depth(scores, depths)
    languages = list(scores.language.unique())
    tasks = _tasks_in_order(scores)
    colours = {model: nth_colour(number) for number, model in enumerate(scores.model.unique(), start=1)}
    is_single_panel = len(languages) * len(tasks) == 1
    headings = [f"{language} {task}".strip() for language in languages for task in tasks]
    figure = panel_grid(len(languages), len(tasks), headings, panel_height=280 if is_single_panel else 115)

    for row, language in enumerate(languages, start=1):
        for column, task in enumerate(tasks, start=1):
            panel = scores[(scores.language == language) & (scores.task == task)]
            if panel.empty:
                mark_empty(figure, _NOT_RUN, row=row, col=column)
            else:
                _add_panel(figure, panel, colours, with_control_task=is_single_panel, row=row, col=column)
    figure.update_xaxes(title_text="layer" if depths is None else RELATIVE_DEPTH, row=len(languages))
    figure.update_yaxes(title_text="score (%)", col=1)
    if depths is None:
        set_layer_ticks(figure, scores.layer, max_ticks=25 if is_single_panel else 7)
    add_title_and_notes(figure, title, source, _BY_LAYER_NOTE, top=65 + legend_height(figure))
    return figure.update_layout(legend=legend_below_title(figure.layout.height) | {"tracegroupgap": 0})


def _with_common_columns(scores: pd.DataFrame) -> pd.DataFrame:
    """Give the table of a single probe the columns of `studies.language_scores`."""
    is_of_trees = "uuas" in scores
    defaults = {
        "model": "probe",
        "language": "",
        "task": "",
        "score": scores.get("uuas" if is_of_trees else "accuracy"),
        "baseline": scores.get("chain_uuas" if is_of_trees else "word_form"),
        "untrained": np.nan,
        "control_task": np.nan,
    }
    return scores.assign(**{column: value for column, value in defaults.items() if column not in scores})


def _tasks_in_order(scores: pd.DataFrame) -> list[str]:
    """The tasks in the order of the language that has the most, since the first language may lack some."""
    fullest = scores.groupby("language", sort=False).task.nunique().idxmax()
    return list(dict.fromkeys([*scores.task[scores.language == fullest], *scores.task]))


def _add_panel(
    figure: go.Figure, panel: pd.DataFrame, colours: dict[str, str], with_control_task: bool, **place: int
) -> None:
    shown = [panel.low, panel.high, panel.baseline, panel.untrained]
    for model, rows in panel.groupby("model", sort=False):
        _add_model(figure, rows.sort_values("layer"), str(model), colours[str(model)], **place)
        if with_control_task and rows.control_task.notna().any():
            add_control_line(figure, "control task", rows.layer.tolist(), (100 * rows.control_task).tolist(), **place)
            shown.append(rows.control_task)
    baseline = 100 * panel.baseline.iloc[0]
    add_control_level(figure, "word form or neighbour chain", panel.layer.tolist(), baseline, **place)
    figure.update_yaxes(range=accuracy_range(*shown), **place)


def _add_model(figure: go.Figure, rows: pd.DataFrame, model: str, colour: str, **place: int) -> None:
    """One model's line, band and ring, and its untrained copy."""
    add_percent_line(figure, rows.set_index("layer").score, model, colour, legend_group=model, **place)
    unlisted = {"legendgroup": model, "showlegend": False, "hoverinfo": "skip"}
    red, green, blue = hex_to_rgb(colour)
    figure.add_scatter(
        x=[*rows.layer, *rows.layer[::-1]],
        y=_percentages(pd.concat([rows.high, rows.low[::-1]])),
        mode="none",
        fill="toself",
        fillcolor=f"rgba({red},{green},{blue},0.2)",
        **unlisted,
        **place,
    )
    if len(rows) == 1:  # A band would have no width.
        ends = _percentages(pd.concat([rows.low, rows.high]))
        bar = {"mode": "lines+markers", "marker": {"symbol": "line-ew-open", "color": colour}}
        figure.add_scatter(x=[*rows.layer] * 2, y=ends, **bar, **unlisted, **place)
    best = rows[rows.best]
    ring = {"symbol": "circle-open", "size": 11, "color": colour, "line": {"width": 1.5}}
    figure.add_scatter(
        x=best.layer.tolist(), y=_percentages(best.score), mode="markers", marker=ring, **unlisted, **place
    )

    untrained = rows.dropna(subset="untrained")
    if len(untrained):
        name = f"{model}, untrained"
        figure.add_scatter(
            x=untrained.layer.tolist(),
            y=_percentages(untrained.untrained),
            mode="lines" if len(untrained) > 1 else "markers",
            line={"color": colour, "dash": "5px,3px", "width": 1.2},
            marker={"symbol": "x-thin", "size": 7, "line": {"color": colour, "width": 1.5}},
            name=escape_for_plotly(name),
            legendgroup=name,
            showlegend=not is_in_legend(figure, name),
            **place,
        )


def _percentages(shares: pd.Series) -> list[float]:
    return (100 * shares).round(2).tolist()


def language_grid(scores: pd.DataFrame, title: str, source: str) -> go.Figure:
    """Draw each language's score on each task, in the layer that dev chose.

    Each model has a grid, with a row for each task and a column for each language. A cell gives the score and the
    layer. Its colour is the gain in points over the baseline that needs no model: blue above it, and red below.

    Args:
        scores: Rows of `studies.language_scores`. They need the columns model, language, task, layer, best, score and
            baseline.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The figure. A task that has no rows in a language reads "not run".

    Examples:
        >>> from polyprobe import studies, views
        >>> figure = views.language_grid(studies.language_scores(studies.load("quick")), "Tasks", "A demonstration.")
        >>> figure.data[0].y[1], figure.data[0].text[1][0]
        ('Case', 'not run')
    """
    check_table(scores, "scores", ["model", "language", "task", "layer", "best", "score", "baseline"])
    best = scores[scores.best]
    languages = list(best.language.unique())
    tasks = _tasks_in_order(best)
    models = list(best.model.unique())
    texts = [f"{100 * score:.1f}<br>layer {layer}" for score, layer in zip(best.score, best.layer, strict=True)]
    best = best.assign(gain=100 * (best.score - best.baseline), text=texts)

    figure = panel_grid(len(models), 1, models, panel_height=_GRID_ROW_HEIGHT * len(tasks))
    for row, model in enumerate(models, start=1):
        cells = best[best.model == model].pivot(index="task", columns="language")
        gains = cells["gain"].reindex(index=tasks, columns=languages)
        figure.add_heatmap(
            x=distinct_names(languages),
            y=distinct_names(tasks),
            z=gains.fillna(0).round(2).to_numpy().tolist(),
            text=cells["text"].reindex(index=tasks, columns=languages).fillna(_NOT_RUN).to_numpy().tolist(),
            texttemplate="%{text}",
            textfont={"size": 11},
            hovertemplate="%{x}, %{y}: %{text}<extra></extra>",
            coloraxis="coloraxis",
            xgap=2,
            ygap=2,
            row=row,
            col=1,
        )
    figure.update_xaxes(type="category", showgrid=False)
    figure.update_yaxes(type="category", showgrid=False, autorange="reversed")
    colour_bar = {"title": {"text": "gain (points)"}, "thickness": 12}
    figure.update_layout(coloraxis={"colorscale": "RdBu", "cmid": 0, "colorbar": colour_bar})
    return add_title_and_notes(figure, title, source, _GRID_NOTE, left=label_margin(tasks), bottom=35)
