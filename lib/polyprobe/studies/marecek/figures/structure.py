"""The structural probe's UAS, the share of words that get the right head: Mareček's Figures 6 and 7.

Both figures start from a table with a row for each test word. A word scores 100 if its predicted head is right and 0
if not, so the mean over any group of words is that group's UAS in percent.
"""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from polyprobe.checks import check_table
from polyprobe.drawing.labels import escape_for_plotly
from polyprobe.drawing.layout import add_title_and_notes
from polyprobe.drawing.panels import add_control_level, add_control_line, panel_grid, single_panel
from polyprobe.drawing.theme import layer_name, nth_colour, targets_style
from polyprobe.errors import InputError

_WORD_CLASSES = ("open", "closed", "other")
_LEVEL_OVERHANG = 0.7  # how far a control's level reaches past the outer boxes, in target languages
_HEADROOM = 8  # percentage points above the highest UAS
_HIGHEST_AXIS_END = 102  # percent, so that a dot at 100 is not cut


def uas_by_length(words: pd.DataFrame, layer: int, source: str, controls: pd.DataFrame | None = None) -> go.Figure:
    """Draw the structural probe's UAS by sentence length: Mareček's Figure 6.

    The x axis is the length in words, from 2, and the y axis is UAS in percent. The colour stands for the number of
    target languages. A dot pools the words of all sentences of one length, over all models with that number. A solid
    line is the least-squares fit to the words, so a length with more words weighs more. Broken lines are the same fit
    for each control.

    Args:
        words: From `studies.structural_words`, with a row for each model, layer and test word. It needs the columns
            targets, layer, length (of the word's sentence), head and predicted.
        layer: The layer to draw, where 0 is the embeddings.
        source: The line below the figure that says where the numbers come from.
        controls: From `studies.structural_controls`, with the columns control, length, head and predicted.

    Returns:
        The figure.

    Raises:
        InputError: If the table has no such layer.

    Examples:
        Both words from a sentence of two have the right head, and the word from a sentence of five does not.

        >>> import pandas as pd
        >>> from polyprobe import views
        >>> words = pd.DataFrame(
        ...     {"targets": 1, "layer": 1, "length": [2, 2, 5], "head": [2, 0, 3], "predicted": [2, 0, 4]}
        ... )
        >>> dots, fit = views.uas_by_length(words, 1, "Made-up numbers.").data
        >>> dots.x, dots.y
        ((2, 5), (100.0, 0.0))
    """
    check_table(words, "words", ["targets", "layer", "length", "head", "predicted"])
    figure = single_panel(height=320)
    # The head of a sentence's only word is right whatever the probe says.
    layer_words = _score_layer(words[words.length > 1], layer)
    for targets, group in layer_words.groupby("targets"):
        name, colour = targets_style(targets)
        style = {"name": name, "legendgroup": name, "marker_color": colour}
        uas = group.groupby("length").score.mean()
        figure.add_scatter(x=uas.index.tolist(), y=uas.round(2).tolist(), mode="markers", **style)
        lengths, fitted_uas = _fit_line(group)
        figure.add_scatter(x=lengths, y=fitted_uas, mode="lines", showlegend=False, **style)
    for control, control_words in _score_controls(controls).items():
        lengths, fitted_uas = _fit_line(control_words[control_words.length > 1])
        add_control_line(figure, control, lengths, fitted_uas)
    figure.update_xaxes(title_text="sentence length (words)")
    figure.update_yaxes(title_text="UAS (%)", range=[0, _HIGHEST_AXIS_END])  # A fitted line may run below 0.
    note = "Dots pool the words of sentences of one length, from 2; lines are least-squares fits, weighted by words."
    return add_title_and_notes(figure, f"Figure 6. UAS by sentence length, {layer_name(layer)}", source, note)


def uas_by_word_class(words: pd.DataFrame, layer: int, source: str, controls: pd.DataFrame | None = None) -> go.Figure:
    """Draw the structural probe's UAS by word class: Mareček's Figure 7.

    There is a panel for each class of the dependent word: open, closed and other. The x axis and the colour give the
    number of target languages, and the y axis is UAS in percent. A dot is one model, and a box gives the median and
    quartiles of the models. Broken level lines are the controls.

    Args:
        words: From `studies.structural_words`, with a row for each model, layer and test word. It needs the columns
            model, targets, layer, word_class, head and predicted.
        layer: The layer to draw, where 0 is the embeddings.
        source: The line below the figure that says where the numbers come from.
        controls: From `studies.structural_controls`, with the columns control, word_class, head and predicted.

    Returns:
        The figure.

    Raises:
        InputError: If the table has no such layer.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> words = pd.DataFrame(
        ...     {
        ...         "model": "de",
        ...         "targets": 1,
        ...         "layer": 1,
        ...         "word_class": ["closed", "open", "open"],
        ...         "head": [2, 3, 0],
        ...         "predicted": [2, 1, 0],
        ...     }
        ... )
        >>> open_class, closed_class = views.uas_by_word_class(words, 1, "Made-up numbers.").data
        >>> open_class.y, closed_class.y
        ((50.0,), (100.0,))
    """
    check_table(words, "words", ["model", "targets", "layer", "word_class", "head", "predicted"])
    layer_words = _score_layer(words, layer)
    models = layer_words.groupby(["word_class", "targets", "model"]).score.mean().reset_index()
    classes = [name for name in _WORD_CLASSES if name in set(models.word_class)]
    figure = panel_grid(rows=1, columns=len(classes), headings=[f"{name} class" for name in classes], panel_height=280)

    words_by_control = _score_controls(controls)
    level_ends = [models.targets.min() - _LEVEL_OVERHANG, models.targets.max() + _LEVEL_OVERHANG]
    highest_uas = models.score.max()
    for column, word_class in enumerate(classes, 1):
        _add_boxes(figure, models[models.word_class == word_class], row=1, col=column)
        for control, control_words in words_by_control.items():
            uas = control_words.score[control_words.word_class == word_class].mean()
            add_control_level(figure, control, level_ends, uas, row=1, col=column)
            highest_uas = max(highest_uas, uas)
    figure.update_xaxes(title_text="target languages", tickvals=sorted(set(models.targets.tolist())))
    figure.update_yaxes(range=[0, min(_HIGHEST_AXIS_END, highest_uas + _HEADROOM)])
    figure.update_yaxes(title_text="UAS (%)", col=1)
    note = (
        "Dots are single models; boxes give their median and quartiles. "
        "Classes are UD's, by the dependent's tag; other is punctuation, symbols and X."
    )
    return add_title_and_notes(figure, f"Figure 7. UAS by word class, {layer_name(layer)}", source, note)


def _add_boxes(figure: go.Figure, models: pd.DataFrame, **place: int) -> None:
    """Draw a box for each number of targets, with a dot in it for each model's `score`."""
    for targets, group in models.groupby("targets"):
        figure.add_box(
            x=group.targets.tolist(),
            y=group.score.round(2).tolist(),
            text=group.model.map(escape_for_plotly).tolist(),
            boxpoints="all",
            pointpos=0,
            marker_color=nth_colour(targets),
            name="",
            showlegend=False,
            **place,
        )


def _score_words(words: pd.DataFrame) -> pd.DataFrame:
    """Add the column `score`: 100 for a word whose predicted head is right, and 0 for any other."""
    is_right = words["head"] == words.predicted
    return words.assign(score=100 * is_right.astype(float))


def _score_layer(words: pd.DataFrame, layer: int) -> pd.DataFrame:
    if layer not in set(words.layer):
        raise InputError(f"Layer {layer} was not probed. Choose from {sorted(set(words.layer.tolist()))}.")
    return _score_words(words[words.layer == layer])


def _score_controls(controls: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
    """Each control's words with their scores, by the control's name."""
    if controls is None:
        return {}
    return {str(control): words for control, words in _score_words(controls).groupby("control", sort=False)}


def _fit_line(words: pd.DataFrame) -> tuple[list[int], list[float]]:
    """The x and the y of both ends of the least-squares line of score on length. One length alone gives no line."""
    if words.length.nunique() < 2:
        return [], []
    lengths = [int(words.length.min()), int(words.length.max())]
    coefficients = np.polyfit(words.length, words.score, deg=1)
    return lengths, np.polyval(coefficients, lengths).round(2).tolist()
