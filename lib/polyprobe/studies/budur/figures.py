"""Accuracy on natural language inference: Budur's Tables 4, 5, 6, 8 and 9, and Figures 1 and 2."""

import math

import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.drawing.labels import escape_for_plotly
from polyprobe.drawing.layout import add_title_and_notes, notice
from polyprobe.drawing.panels import (
    add_control_level,
    add_control_line,
    add_mean_line,
    add_percent_line,
    grid_place,
    is_in_legend,
    mark_empty,
    panel_grid,
    spread_dots,
)
from polyprobe.drawing.tables import MISSING, Table, table
from polyprobe.drawing.theme import Spec, nth_colour, nth_marker

_CONTROL_NAMES = {"majority": "commonest label", "hypothesis_only": "hypothesis only"}  # column: name shown


def accuracy_table(accuracy: pd.DataFrame, title: str, source: str) -> Table:
    """Tabulate NLI accuracy, with a row for each model and a column for each training set and fold.

    A cell is a percentage, and the mean over seeds. The rows in brackets give the controls and the number of pairs
    scored. A run that could not be made has the start of its status in the cell, and the whole reason below the table.

    Args:
        accuracy: The `accuracy` of a `studies.Results`. It needs the columns model, trained_on, status ("run" for a
            finished run), fold, accuracy, pairs and truncated. The controls majority and hypothesis_only are optional.
        title: The table's title.
        source: The line below the table that says where the numbers come from.

    Returns:
        The table.

    Examples:
        Model A was run with two seeds.

        >>> import pandas as pd
        >>> from polyprobe import views
        >>> accuracy = pd.DataFrame(
        ...     {
        ...         "model": ["A", "A", "B"],
        ...         "trained_on": "mine",
        ...         "status": "run",
        ...         "fold": "test",
        ...         "accuracy": [0.80, 0.82, 0.75],
        ...         "majority": 0.34,
        ...         "pairs": 100,
        ...         "truncated": 0,
        ...     }
        ... )
        >>> views.accuracy_table(accuracy, "Accuracy (%)", "Made-up numbers.")
        Accuracy (%)
        model              mine: test
        A                  81.00
        B                  75.00
        (commonest label)  34.00
        (pairs scored)     100
        Made-up numbers.
    """
    check_table(accuracy, "accuracy", ["model", "trained_on", "status"], may_be_empty=True)
    models = list(accuracy.model.unique())
    controls = _control_columns(accuracy)
    control_rows = [f"({_CONTROL_NAMES[control]})" for control in controls]
    row_names = pd.Index([*models, *control_rows, "(pairs scored)"], name="model")

    columns: dict[str, list[str]] = {}
    for trained_on in accuracy.trained_on.unique():
        runs = accuracy[accuracy.trained_on == trained_on]
        finished = runs[runs.status == "run"]
        placeholders = _placeholders(runs, models)
        if finished.empty:
            columns[trained_on] = [*placeholders.values()] + [MISSING] * (len(row_names) - len(models))
        for fold, fold_runs in finished.groupby("fold", sort=False):
            columns[f"{trained_on}: {fold}"] = _fold_column(fold_runs, placeholders, controls)
    return table(pd.DataFrame(columns, row_names), title, " ".join([*_table_notes(accuracy), source]))


def _control_columns(scores: pd.DataFrame) -> list[str]:
    return [column for column in _CONTROL_NAMES if column in scores]


def _placeholders(runs: pd.DataFrame, models: list[str]) -> dict[str, str]:
    """What each model's cell says if it has no score among these runs: its status up to the first colon."""
    placeholders = dict.fromkeys(models, "not run")
    unfinished = runs[runs.status != "run"]
    for model, status in zip(unfinished.model, unfinished.status, strict=True):
        placeholders[model] = status.partition(":")[0]
    return placeholders


def _fold_column(runs: pd.DataFrame, placeholders: dict[str, str], controls: list[str]) -> list[str]:
    """The cells of one training set and fold, from the top: the models, the controls and the number of pairs."""
    means = 100 * runs.groupby("model").accuracy.mean()
    model_cells = [f"{means[model]:.2f}" if model in means else text for model, text in placeholders.items()]
    control_cells = [f"{100 * runs[control].iloc[0]:.2f}" for control in controls]
    return [*model_cells, *control_cells, str(int(runs.pairs.iloc[0]))]


def _table_notes(accuracy: pd.DataFrame) -> list[str]:
    """Sentences that say which models were not run and why, and how many pairs were too long."""
    notes = []
    unfinished = accuracy[accuracy.status != "run"]
    for status, models in unfinished.groupby("status", sort=False).model.unique().items():
        notes.append(f"{', '.join(models)}: {status.rstrip('.')}.")
    finished = accuracy[accuracy.status == "run"]
    most_truncated = 0 if finished.empty else int(finished.truncated.max())
    if most_truncated:
        notes.append(f"Pairs cut to the maximum length: at most {most_truncated} in a fold.")
    return notes


def accuracy_curves(curves: pd.DataFrame, title: str, source: str, axis: str = "training examples seen") -> go.Figure:
    """Draw NLI accuracy during fine-tuning, with a panel for each training set and fold.

    The x axis is the number of training examples, and the y axis, which all panels share, is accuracy in percent. Each
    model has a solid line in a colour of its own, which is its mean over seeds. The dotted grey line is the commonest
    label, and the dashed brown one is a classifier that sees the hypothesis only.

    Args:
        curves: The `curves` of a `studies.Results`. It needs the columns model, trained_on, fold, examples and
            accuracy. The controls majority and hypothesis_only, and the number of pairs scored, are optional.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.
        axis: The title of the x axis, which says what the column examples counts.

    Returns:
        The figure. If the table has no rows, its only panel says "not run".

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> curves = pd.DataFrame(
        ...     {
        ...         "model": "A",
        ...         "trained_on": "mine",
        ...         "fold": "dev",
        ...         "examples": [0, 500, 1000],
        ...         "accuracy": [0.33, 0.60, 0.70],
        ...     }
        ... )
        >>> views.accuracy_curves(curves, "Fine-tuning", "Made-up numbers.").data[0].y
        (33.0, 60.0, 70.0)
    """
    check_table(curves, "curves", ["model", "trained_on", "fold", "examples", "accuracy"], may_be_empty=True)
    models = list(curves.model.unique())
    panels = list(curves.groupby(["trained_on", "fold"], sort=False))
    columns = 2 if len(panels) > 1 else 1
    rows = max(1, math.ceil(len(panels) / columns))
    headings = [f"{trained_on}: {fold}" for (trained_on, fold), _ in panels]
    figure = panel_grid(rows, columns, headings, panel_height=200)
    if not panels:
        mark_empty(figure, "not run", row=1, col=1)
    for index, (_, panel) in enumerate(panels):
        _add_curves(figure, panel, models, **grid_place(index, columns))
    figure.update_xaxes(title_text=escape_for_plotly(axis), row=rows)
    figure.update_yaxes(matches="y")
    figure.update_yaxes(title_text="accuracy (%)", col=1)

    note = "Means over seeds."
    if panels and "pairs" in curves:
        note += f" A point scores up to {int(curves.pairs.max()):,} pairs."
    return add_title_and_notes(figure, title, source, note)


def _add_curves(figure: go.Figure, curves: pd.DataFrame, all_models: list[str], **place: int) -> None:
    """Draw the models and controls of one panel. A model's colour comes from its position in `all_models`."""
    for model, runs in curves.groupby("model", sort=False):
        means = runs.groupby("examples").accuracy.mean()
        colour = nth_colour(all_models.index(model) + 1)
        add_percent_line(figure, means, model, colour, legend_group=escape_for_plotly(model), **place)
    for control in _control_columns(curves):
        percentages = 100 * curves.groupby("examples")[control].mean()
        add_control_line(figure, _CONTROL_NAMES[control], percentages.index.tolist(), percentages.tolist(), **place)


def accuracy_by_seed(accuracy: pd.DataFrame, title: str, source: str) -> go.Figure:
    """Draw every fine-tuned model as a dot, with a panel for each test set.

    The x axis has the pretrained models, and the y axis, which all panels share, is accuracy in percent. A dot's colour
    and shape give its training set, and a black line is the mean over seeds. The dashed line is the best classifier
    that sees the hypothesis only.

    Args:
        accuracy: The `accuracy` of a `studies.Results`, such as that of `studies.nli_transfer`. It needs the columns
            model, trained_on, fold, seed and accuracy. The control hypothesis_only is optional.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.

    Returns:
        The figure. If no model was run, it only says so.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> accuracy = pd.DataFrame({"trained_on": ["en", "en", "tr"], "seed": [1, 2, 1], "accuracy": [0.5, 0.6, 0.7]})
        >>> figure = views.accuracy_by_seed(accuracy.assign(model="A", fold="test"), "Transfer", "Made-up numbers.")
        >>> figure.data[0].name, figure.data[0].y
        ('trained on en', (50.0, 60.0))
    """
    check_table(accuracy, "accuracy", ["model", "trained_on", "fold", "seed", "accuracy"])
    finished = accuracy.dropna(subset="accuracy")
    if finished.empty:
        return go.Figure(notice(f"{title}: no model was run."))
    models = list(finished.model.unique())
    training_sets = list(finished.trained_on.unique())
    panels = list(finished.groupby("fold", sort=False))
    columns = min(2, len(panels))
    headings = [f"Tested on {fold}" for fold, _ in panels]
    figure = panel_grid(math.ceil(len(panels) / columns), columns, headings, panel_height=230)

    places_for_model = len(training_sets) + 1  # one of them is a gap
    last_position = len(models) * places_for_model - 2
    for index, (_, panel) in enumerate(panels):
        place = grid_place(index, columns)
        for _, runs in panel.groupby(["model", "trained_on"], sort=False):
            set_index = training_sets.index(runs.trained_on.iloc[0])
            position = models.index(runs.model.iloc[0]) * places_for_model + set_index
            _add_seeds(figure, runs, position, nth_marker(set_index + 1), **place)
        if "hypothesis_only" in panel:
            ends = [-1, last_position + 1]
            add_control_level(
                figure, _CONTROL_NAMES["hypothesis_only"], ends, 100 * panel.hypothesis_only.max(), **place
            )
    centres = [index * places_for_model + (len(training_sets) - 1) / 2 for index in range(len(models))]
    names = [escape_for_plotly(model) for model in models]
    figure.update_xaxes(tickvals=centres, ticktext=names, range=[-1, last_position + 1], showgrid=False)
    figure.update_yaxes(matches="y")
    figure.update_yaxes(title_text="accuracy (%)", col=1)
    return add_title_and_notes(
        figure, title, source, "A dot is one fine-tuned model, and a black line a mean over seeds."
    )


def _add_seeds(figure: go.Figure, runs: pd.DataFrame, position: int, marker: Spec, **place: int) -> None:
    """Draw the runs of one model and training set, and their mean."""
    name = escape_for_plotly(f"trained on {runs.trained_on.iloc[0]}")
    figure.add_scatter(
        x=spread_dots(position, len(runs)),
        y=(100 * runs.accuracy).round(2).tolist(),
        hovertext=[f"seed {seed}" for seed in runs.seed],
        hovertemplate="%{hovertext}: %{y}<extra></extra>",
        mode="markers",
        marker=marker,
        name=name,
        legendgroup=name,
        showlegend=not is_in_legend(figure, name),
        **place,
    )
    add_mean_line(figure, position, 100 * runs.accuracy.mean(), **place)
