"""One model's syntax by layer: the structural probe's scores as lines, and the heads' scores as a grid.

The notes and ticks that every figure by layer has are here too.
"""

import math
from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table, check_text
from polyprobe.drawing._head_grids import score_figure
from polyprobe.drawing.layout import add_title_and_notes, notice
from polyprobe.drawing.panels import add_control_level, add_control_line, add_percent_line, single_panel
from polyprobe.drawing.theme import nth_colour
from polyprobe.errors import InputError, suggest

LAYERS_NOTE = "Layer 0 is the embeddings. Lines are means over seeds."
RELATIVE_DEPTH = "relative depth"
_STRUCTURE_MEASURES = {"uuas": "UUAS", "uas": "UAS", "root_accuracy": "root accuracy"}  # column: name in the legend
_HEAD_MEASURES = ("precision", "recall")


def set_layer_ticks(figure: go.Figure, layers: pd.Series, max_ticks: int) -> None:
    """Label the x axes at every layer, or at every nth one if that would be more than `max_ticks`."""
    ordered = sorted(set(layers.tolist()))
    step = math.ceil(len(ordered) / max_ticks)
    figure.update_xaxes(tickvals=ordered[::step])


def with_relative_depth(scores: pd.DataFrame, depths: Mapping[str, int]) -> pd.DataFrame:
    """Divide each row's layer by its model's depth. The scores cannot tell that, since some layers may be left out."""
    check_table(scores, "a table that is drawn by relative depth", ["model"])
    for model, top_layer in scores.groupby("model").layer.max().items():
        if not depths.get(str(model), 0) >= max(1, top_layer):
            raise InputError(f"`depths` must give '{model}' its number of layers, which is at least {top_layer}.")
    return scores.assign(layer=scores.layer / scores.model.map(depths))


def scaling_note(scores: pd.DataFrame) -> str:
    """Sentences to append to a note: whether the probes' features were scaled, and how many probes gave a warning."""
    if "scale" not in scores:
        return ""
    is_unscaled = (scores.scale == "none").all()
    note = " Features are not scaled." if is_unscaled else " Features are scaled by train alone."
    if "warning" in scores:
        warning_count = int(scores.warning.fillna("").ne("").sum())
        if warning_count:
            note += f" {warning_count} of {len(scores)} probes have a warning in their row."
    return note


def structure_by_layer(
    scores: pd.DataFrame, title: str, source: str, untrained: pd.DataFrame | None = None
) -> go.Figure:
    """Draw the structural probe's scores by layer.

    The x axis is the layer, where 0 is the embeddings, and the y axis is the score in percent. The solid lines are
    means over seeds: UUAS (undirected edges right) in blue, UAS (heads right) in orange, and root accuracy in green.
    The dotted grey level is the UUAS of the chain that links each word to its neighbour. The dashed black line is the
    UUAS of the untrained model.

    Args:
        scores: Rows of `probes.structural`. They need the columns layer, uuas, uas, root_accuracy and chain_uuas. All
            scores are shares from 0 to 1.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.
        untrained: The same for the model with random weights. Its line is a mean over seeds too.

    Returns:
        The figure.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> scores = pd.DataFrame(
        ...     {
        ...         "layer": [0, 1, 2],
        ...         "uuas": [0.45, 0.70, 0.65],
        ...         "uas": [0.30, 0.60, 0.55],
        ...         "root_accuracy": [0.50, 0.85, 0.80],
        ...         "chain_uuas": 0.42,
        ...     }
        ... )
        >>> figure = views.structure_by_layer(scores, "Trees in my model", "Made-up numbers.")
        >>> [line.name for line in figure.data]
        ['UUAS', 'UAS', 'root accuracy', 'neighbour chain']
    """
    check_table(scores, "scores", ["layer", "uuas", "uas", "root_accuracy", "chain_uuas"])
    if untrained is not None:
        check_table(untrained, "untrained", ["layer", "uuas"], may_be_empty=True)
    figure = single_panel(height=280)
    means = scores.groupby("layer").mean(numeric_only=True)
    for number, (column, name) in enumerate(_STRUCTURE_MEASURES.items(), 1):
        add_percent_line(figure, means[column], name, nth_colour(number), legend_group=name)
    add_control_level(figure, "neighbour chain", scores.layer.tolist(), 100 * scores.chain_uuas.iloc[0])
    if untrained is not None:
        untrained_uuas = 100 * untrained.groupby("layer").uuas.mean()
        add_control_line(figure, "untrained model", untrained_uuas.index.tolist(), untrained_uuas.tolist())
    figure.update_xaxes(title_text="layer")
    figure.update_yaxes(title_text="score (%)", range=[0, 102])
    set_layer_ticks(figure, scores.layer, max_ticks=25)
    note = f"{LAYERS_NOTE} Broken lines are the UUAS of controls.{scaling_note(scores)}"
    return add_title_and_notes(figure, title, source, note)


def attention_by_head(
    scores: pd.DataFrame, title: str, source: str, target: str = "dependencies", measure: str = "precision"
) -> go.Figure:
    """Draw how well each attention head of one model follows syntax on a treebank.

    The figure is a grid with a row for each layer, the lowest at the top, and a column for each head. A cell gives its
    score as a number and as a colour, from dark blue at 0 to yellow at the highest score. If the table has several
    models, sources of trees or readings, the first of each is drawn, and the line below the figure names them.

    Args:
        scores: Rows of `probes.attention`. They need the columns target, layer and head, and that of the `measure`.
        title: The figure's title.
        source: The line below the figure that says where the numbers come from.
        target: What the heads are compared with: "dependencies", "phrases" or "subwords".
        measure: "precision" or "recall".

    Returns:
        The figure. If there are no scores for the target, it only says so.

    Raises:
        InputError: If the measure is unknown.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> scores = pd.DataFrame(
        ...     {"target": "dependencies", "layer": 1, "head": [1, 2, 3], "precision": [0.1, 0.6, 0.2]}
        ... )
        >>> views.attention_by_head(scores, "Dependency precision", "Made-up numbers.").data[0].z
        ([0.1, 0.6, 0.2],)
    """
    check_table(scores, "scores", ["target", "layer", "head"], may_be_empty=True)
    check_text(target=target, measure=measure)
    if scores.empty:
        return go.Figure(notice(f"{title}: the model has no self-attention."))
    if measure not in _HEAD_MEASURES:
        raise InputError(f"Heads have no measure '{measure}'. {suggest(measure, _HEAD_MEASURES)}")
    rows = scores[scores.target == target]
    if rows.empty:
        return go.Figure(notice(f"{title}: no trees give {target}. {suggest(target, scores.target)}"))

    setting_columns = [column for column in ("model", "trees", "reading") if column in rows]
    first_setting = rows.iloc[0][setting_columns]
    has_first_setting = (rows[setting_columns] == first_setting).all(axis=1)
    grid = rows[has_first_setting].pivot(index="layer", columns="head", values=measure)
    setting = "; ".join(f"{column}: {value}" for column, value in first_setting.items())
    return score_figure(grid.to_numpy(), list(grid.index), measure, title, f"Shown for {setting}. {source}")
